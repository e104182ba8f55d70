// The float functions that kernels spend their time in.

#define HOT(name)                                                  \
    __device__ float name(float x) { return __ir_libm(#name, x); } \
    __device__ float __##name(float x) { return name(x); }

HOT(expf)
HOT(exp2f)
HOT(logf)
HOT(log2f)
HOT(log10f)
HOT(sinf)
HOT(cosf)
HOT(tanhf)
HOT(erff)

__device__ float powf(float x, float y) { return __ir_libm("powf", x, y); }
__device__ float __powf(float x, float y) { return powf(x, y); }
__device__ float exp10f(float x) { return powf(10.0f, x); }
__device__ float __exp10f(float x) { return exp10f(x); }
__device__ void sincosf(float x, float *sine, float *cosine) { *sine = sinf(x); *cosine = cosf(x); }
__device__ void __sincosf(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
