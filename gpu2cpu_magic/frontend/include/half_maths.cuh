// The 16-bit floats' maths functions. Each gives the nearest number to the exact result.

#define GPU2CPU_MATHS_OF(One, Two, name, body)                                                         \
    __device__ One h##name(One a) { float x = a; body }                                                \
    __device__ Two h2##name(Two v) { return Two(h##name(v.x), h##name(v.y)); }
#define GPU2CPU_MATHS(name, body)                                                                      \
    GPU2CPU_MATHS_OF(__half, __half2, name, body)                                                      \
    GPU2CPU_MATHS_OF(__nv_bfloat16, __nv_bfloat162, name, body)

GPU2CPU_MATHS(floor, return floorf(x);)
GPU2CPU_MATHS(ceil, return ceilf(x);)
GPU2CPU_MATHS(rint, return rintf(x);)
GPU2CPU_MATHS(trunc, return truncf(x);)
GPU2CPU_MATHS(rcp, return 1 / x;)
GPU2CPU_MATHS(sqrt, return sqrtf(x);)
GPU2CPU_MATHS(rsqrt, return 1 / sqrtf(x);)
GPU2CPU_MATHS(tanh_approx, return tanhf(x);)

// Ziv's method: a `float` will do unless its error could carry it across a tie. Then a `double` decides.
#define GPU2CPU_NEAREST(name)                                                                          \
    GPU2CPU_MATHS(name,                                                                                \
        float quick = name##f(x);                                                                      \
        a = quick * (1 + 4e-7f);                                                                       \
        if (a.__bits != decltype(a)(quick * (1 - 4e-7f)).__bits) a = name((double)x);                  \
        return a;)

GPU2CPU_NEAREST(exp)
GPU2CPU_NEAREST(exp2)
GPU2CPU_NEAREST(exp10)
GPU2CPU_NEAREST(log)
GPU2CPU_NEAREST(log2)
GPU2CPU_NEAREST(log10)
GPU2CPU_NEAREST(sin)
GPU2CPU_NEAREST(cos)
GPU2CPU_NEAREST(tanh)
