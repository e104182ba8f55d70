// The 16-bit floats' maths functions. Each gives the nearest number to the exact result.

#define GPU2CPU_MATHS_OF(One, Two, name, result)                                                       \
    __device__ One h##name(One a) { float x = a; return result; }                                      \
    __device__ Two h2##name(Two v) { return Two(h##name(v.x), h##name(v.y)); }
#define GPU2CPU_MATHS(name, result)                                                                    \
    GPU2CPU_MATHS_OF(__half, __half2, name, result)                                                    \
    GPU2CPU_MATHS_OF(__nv_bfloat16, __nv_bfloat162, name, result)

GPU2CPU_MATHS(floor, floorf(x))
GPU2CPU_MATHS(ceil, ceilf(x))
GPU2CPU_MATHS(rint, rintf(x))
GPU2CPU_MATHS(trunc, truncf(x))
GPU2CPU_MATHS(rcp, 1 / x)
GPU2CPU_MATHS(sqrt, sqrtf(x))
GPU2CPU_MATHS(rsqrt, 1 / sqrtf(x))
GPU2CPU_MATHS(log2, log2f(x))
GPU2CPU_MATHS(tanh, tanhf(x))
GPU2CPU_MATHS(tanh_approx, tanhf(x))

// For a few numbers, a float's error would carry these across a tie.
GPU2CPU_MATHS(exp, exp((double)x))
GPU2CPU_MATHS(exp2, x == rintf(x) ? exp2f(x) : exp(x * M_LN2))
GPU2CPU_MATHS(exp10, exp(x * M_LN10))
GPU2CPU_MATHS(log, log((double)x))
GPU2CPU_MATHS(log10, log((double)x) * M_LOG10E)
GPU2CPU_MATHS(sin, sin((double)x))
GPU2CPU_MATHS(cos, cos((double)x))
