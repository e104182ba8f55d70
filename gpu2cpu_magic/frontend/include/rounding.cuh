// Conversions and arithmetic that name their rounding: nearest (rn), towards zero (rz), up (ru), down (rd).
//
// We never change the processor's rounding mode. We round to nearest, find out on which side of the exact
// answer that fell, and step to the neighbouring number if it is the wrong side.

// ---- The same bits as another type

__device__ int __float_as_int(float x) { return __ir_bitcast_i32(x); }
__device__ unsigned __float_as_uint(float x) { return __ir_bitcast_u32(x); }
__device__ float __int_as_float(int x) { return __ir_bitcast_f32(x); }
__device__ float __uint_as_float(unsigned x) { return __ir_bitcast_f32(x); }
__device__ long long __double_as_longlong(double x) { return __ir_bitcast_i64(x); }
__device__ double __longlong_as_double(long long x) { return __ir_bitcast_f64(x); }
__device__ int __double2hiint(double x) { return __ir_bitcast_i64(x) >> 32; }
__device__ int __double2loint(double x) { return __ir_bitcast_i64(x); }
__device__ double __hiloint2double(int high, int low) { return __ir_bitcast_f64(__join(high, low)); }

// ---- To integers. The conversion itself truncates and saturates.
// A GPU turns NaN into 0, or into just the top bit if either type has 64 bits.

#define TO_INTEGER(name, From, To, of_nan)                                                              \
    __device__ To name##_rz(From x) { return __ir_select(x == x, __ir_convert((To)0, x), (To)of_nan); } \
    __device__ To name##_rn(From x) { return name##_rz(rint(x)); }                                      \
    __device__ To name##_ru(From x) { return name##_rz(ceil(x)); }                                      \
    __device__ To name##_rd(From x) { return name##_rz(floor(x)); }

TO_INTEGER(__float2int, float, int, 0)
TO_INTEGER(__float2uint, float, unsigned, 0)
TO_INTEGER(__float2ll, float, long long, LLONG_MIN)
TO_INTEGER(__float2ull, float, unsigned long long, LLONG_MIN)
TO_INTEGER(__double2int, double, int, INT_MIN)
TO_INTEGER(__double2uint, double, unsigned, INT_MIN)
TO_INTEGER(__double2ll, double, long long, LLONG_MIN)
TO_INTEGER(__double2ull, double, unsigned long long, LLONG_MIN)

// ---- Doubles

// The next number up, if x is too low. Neighbouring numbers have neighbouring bit patterns.
__device__ float __raise(float x, bool too_low) {
    int bits = __ir_bitcast_i32(x);
    return __ir_select(too_low, __ir_bitcast_f32(bits + (bits >> 31 | 1)), x);
}
__device__ double __raise(double x, bool too_low) {
    long bits = __ir_bitcast_i64(x);
    return __ir_select(too_low, __ir_bitcast_f64(bits + (bits >> 63 | 1)), x);
}

// Whether a * b < c exactly. A difference that is too small to represent still keeps its sign.
__device__ bool __product_is_below(double a, double b, double c) {
    double difference = __ir_fma(a, b, -c);
    return signbit(difference) & !isnan(difference);
}

// Taking the larger term back out of the sum is exact.
__device__ double __dadd_ru(double a, double b) { return __raise(a + b, (a + b - a < b) | (a + b - b < a)); }
__device__ double __dmul_ru(double a, double b) {
    return __raise(a * b, __product_is_below(-a, b, -(a * b)));
}
__device__ double __ddiv_ru(double a, double b) {
    return __raise(a / b, __product_is_below(a / b, fabs(b), __ir_select(signbit(b), -a, a)));
}
__device__ double __dsqrt_ru(double x) { return __raise(sqrt(x), __product_is_below(sqrt(x), sqrt(x), x)); }
__device__ float __double2float_ru(double x) { return __raise((float)x, (float)x < x); }

// Rounding x down is the same as rounding -x up, and negating the result.
__device__ double __dadd_rd(double a, double b) { return -__dadd_ru(-a, -b); }
__device__ double __dmul_rd(double a, double b) { return -__dmul_ru(-a, b); }
__device__ double __ddiv_rd(double a, double b) { return -__ddiv_ru(-a, b); }
__device__ double __dsqrt_rd(double x) {
    return -__raise(-sqrt(x), (x > 0) & __product_is_below(-sqrt(x), sqrt(x), -x));
}
__device__ float __double2float_rd(double x) { return -__double2float_ru(-x); }

__device__ double __dadd_rz(double a, double b) {
    return __ir_select(a + b > 0, __dadd_rd(a, b), __dadd_ru(a, b));
}
__device__ double __dmul_rz(double a, double b) { return copysign(__dmul_rd(fabs(a), fabs(b)), a * b); }
__device__ double __ddiv_rz(double a, double b) { return copysign(__ddiv_rd(fabs(a), fabs(b)), a / b); }
__device__ double __dsqrt_rz(double x) { return __dsqrt_rd(x); }
__device__ float __double2float_rz(double x) { return copysignf(__double2float_rd(fabs(x)), x); }

// ---- To nearest. Unlike `*` and `+`, these are never fused into a multiply-add.

#define TO_NEAREST(T, prefix)                                        \
    __device__ T prefix##add_rn(T a, T b) { return __ir_add(a, b); } \
    __device__ T prefix##sub_rn(T a, T b) { return __ir_sub(a, b); } \
    __device__ T prefix##mul_rn(T a, T b) { return __ir_mul(a, b); } \
    __device__ T prefix##div_rn(T a, T b) { return a / b; }          \
    __device__ T prefix##rcp_rn(T x) { return 1 / x; }               \
    __device__ T prefix##sqrt_rn(T x) { return __ir_sqrt(x); }

TO_NEAREST(float, __f)
TO_NEAREST(double, __d)

__device__ float __fmaf_rn(float a, float b, float c) { return __ir_fma(a, b, c); }
__device__ double __fma_rn(double a, double b, double c) { return __ir_fma(a, b, c); }
__device__ float __frsqrt_rn(float x) { return 1 / __ir_sqrt((double)x); }
__device__ float __double2float_rn(double x) { return x; }
__device__ float __int2float_rn(int x) { return x; }
__device__ float __uint2float_rn(unsigned x) { return x; }
__device__ float __ll2float_rn(long long x) { return x; }
__device__ float __ull2float_rn(unsigned long long x) { return x; }
__device__ double __int2double_rn(int x) { return x; }
__device__ double __uint2double_rn(unsigned x) { return x; }
__device__ double __ll2double_rn(long long x) { return x; }
__device__ double __ull2double_rn(unsigned long long x) { return x; }

// ---- The rest goes through doubles: rounding twice in one direction is the same as rounding once.
// The product of two floats is exact as a double. Their quotient, or a root, is never so close to a float
// that rounding it to the nearest double could land on that float.

#define DIRECTED(r)                                                                                   \
    __device__ double __dsub_##r(double a, double b) { return __dadd_##r(a, -b); }                    \
    __device__ double __drcp_##r(double x) { return __ddiv_##r(1, x); }                               \
    __device__ float __fadd_##r(float a, float b) { return __double2float_##r(__dadd_##r(a, b)); }    \
    __device__ float __fsub_##r(float a, float b) { return __fadd_##r(a, -b); }                       \
    __device__ float __fmul_##r(float a, float b) { return __double2float_##r((double)a * b); }       \
    __device__ float __fdiv_##r(float a, float b) { return __double2float_##r((double)a / b); }       \
    __device__ float __frcp_##r(float x) { return __fdiv_##r(1, x); }                                 \
    __device__ float __fsqrt_##r(float x) { return __double2float_##r(sqrt((double)x)); }             \
    __device__ float __fmaf_##r(float a, float b, float c) {                                          \
        return __double2float_##r(__dadd_##r((double)a * b, c));                                      \
    }                                                                                                 \
    __device__ double __ll2double_##r(long long x) { return __dadd_##r(x >> 32 << 32, (unsigned)x); } \
    __device__ double __ull2double_##r(unsigned long long x) {                                        \
        return __dadd_##r(x >> 32 << 32, (unsigned)x);                                                \
    }                                                                                                 \
    __device__ float __int2float_##r(int x) { return __double2float_##r(x); }                         \
    __device__ float __uint2float_##r(unsigned x) { return __double2float_##r(x); }                   \
    __device__ float __ll2float_##r(long long x) { return __double2float_##r(__ll2double_##r(x)); }   \
    __device__ float __ull2float_##r(unsigned long long x) { return __double2float_##r(__ull2double_##r(x)); }

DIRECTED(rz)
DIRECTED(ru)
DIRECTED(rd)
