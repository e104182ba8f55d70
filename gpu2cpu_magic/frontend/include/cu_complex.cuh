// CUDA's complex numbers for C: `x` is the real part and `y` the imaginary.
// The host's `cuComplex.h` is this text too.

typedef float2 cuFloatComplex;
typedef float2 cuComplex;
typedef double2 cuDoubleComplex;

// The names of the float functions end in `f`.
#define GPU2CPU_COMPLEX(Complex, Real, f)                                                       \
    __device__ Complex make_##Complex(Real real, Real imaginary) {                              \
        Complex z = {real, imaginary};                                                          \
        return z;                                                                               \
    }                                                                                           \
    __device__ Real cuCreal##f(Complex z) { return z.x; }                                       \
    __device__ Real cuCimag##f(Complex z) { return z.y; }                                       \
    __device__ Complex cuConj##f(Complex z) { return make_##Complex(z.x, -z.y); }               \
    __device__ Complex cuCadd##f(Complex a, Complex b) { return make_##Complex(a.x + b.x, a.y + b.y); } \
    __device__ Complex cuCsub##f(Complex a, Complex b) { return make_##Complex(a.x - b.x, a.y - b.y); } \
    __device__ Complex cuCmul##f(Complex a, Complex b) {                                        \
        return make_##Complex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);                    \
    }                                                                                           \
    __device__ Complex cuCfma##f(Complex a, Complex b, Complex c) {                             \
        return make_##Complex(a.x * b.x + c.x - a.y * b.y, a.x * b.y + c.y + a.y * b.x);        \
    }                                                                                           \
    /* These two scale their operands first, so that no square overflows. */                    \
    __device__ Complex cuCdiv##f(Complex a, Complex b) {                                        \
        Real scale = 1 / (fabs##f(b.x) + fabs##f(b.y));                                         \
        Complex above = make_##Complex(a.x * scale, a.y * scale);                               \
        Complex below = make_##Complex(b.x * scale, b.y * scale);                               \
        Complex product = cuCmul##f(above, cuConj##f(below));                                   \
        Real inverse = 1 / (below.x * below.x + below.y * below.y);                             \
        return make_##Complex(product.x * inverse, product.y * inverse);                        \
    }                                                                                           \
    __device__ Real cuCabs##f(Complex z) {                                                      \
        Real x = fabs##f(z.x), y = fabs##f(z.y);                                                \
        Real larger = x > y ? x : y, smaller = x > y ? y : x;                                   \
        Real ratio = smaller / larger; /* NaN if both are 0, or both are infinite. */           \
        return ratio == ratio ? larger * sqrt##f(1 + ratio * ratio) : larger + smaller;         \
    }

GPU2CPU_COMPLEX(cuFloatComplex, float, f)
GPU2CPU_COMPLEX(cuDoubleComplex, double, )

__device__ cuComplex make_cuComplex(float real, float imaginary) {
    return make_cuFloatComplex(real, imaginary);
}
__device__ cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z) { return make_cuDoubleComplex(z.x, z.y); }
__device__ cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z) {
    return make_cuFloatComplex((float)z.x, (float)z.y);
}
