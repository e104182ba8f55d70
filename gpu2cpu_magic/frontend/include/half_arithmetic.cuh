// The 16-bit floats' arithmetic functions. Each has a form for pairs, with a 2 in its name.

// a * b + c, rounded to odd, for numbers whose product is exact. Knuth's TwoSum finds what the sum lost.
__device__ float __hfma_to_odd(float a, float b, float c) {
    float product = a * b, sum = fmaf(a, b, c);
    float part_of_c = sum - product;
    float lost = (product - (sum - part_of_c)) + (c - part_of_c);
    unsigned bits = __float_as_uint(sum), is_too_far = (bits ^ __float_as_uint(lost)) >> 31;
    return fabsf(lost) > 0 ? __uint_as_float((bits - is_too_far) | 1) : sum;
}

// What `_sat` and `_relu` do to a result. The first turns a NaN into 0, and the second keeps it.
__device__ float __hwithin_unit(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }
__device__ float __hnot_negative(float x) { return x <= 0 ? 0 : x; }

// These pass over a NaN, and count -0 as less than 0.
__device__ float __hlarger(float a, float b) {
    return a == b ? __uint_as_float(__float_as_uint(a) & __float_as_uint(b)) : a > b || b != b ? a : b;
}
__device__ float __hsmaller(float a, float b) { return -__hlarger(-a, -b); }

#define GPU2CPU_UNARY(One, Two, one, two, result)                                                      \
    __device__ One one(One a) { return result; }                                                       \
    __device__ Two two(Two a) { return Two(one(a.x), one(a.y)); }
#define GPU2CPU_BINARY(One, Two, one, two, result)                                                     \
    __device__ One one(One a, One b) { return result; }                                                \
    __device__ Two two(Two a, Two b) { return Two(one(a.x, b.x), one(a.y, b.y)); }
#define GPU2CPU_TERNARY(One, Two, one, two, result)                                                    \
    __device__ One one(One a, One b, One c) { return result; }                                         \
    __device__ Two two(Two a, Two b, Two c) { return Two(one(a.x, b.x, c.x), one(a.y, b.y, c.y)); }
#define GPU2CPU_OPERATION(One, Two, name, symbol)                                                      \
    GPU2CPU_BINARY(One, Two, __h##name, __h##name##2, a symbol b)                                      \
    GPU2CPU_BINARY(One, Two, __h##name##_rn, __h##name##2_rn, a symbol b)                              \
    GPU2CPU_BINARY(One, Two, __h##name##_sat, __h##name##2_sat, __hwithin_unit(a symbol b))
#define GPU2CPU_EXTREME(One, Two, name, choose)                                                        \
    GPU2CPU_BINARY(One, Two, __h##name, __h##name##2, choose(a, b))                                    \
    GPU2CPU_BINARY(One, Two, __h##name##_nan, __h##name##2_nan, a != a || b != b ? NAN : choose(a, b))

#define GPU2CPU_FUNCTIONS(One, Two)                                                                    \
    GPU2CPU_UNARY(One, Two, __hneg, __hneg2, -a)                                                       \
    GPU2CPU_UNARY(One, Two, __habs, __habs2, fabsf(a))                                                 \
    GPU2CPU_OPERATION(One, Two, add, +)                                                                \
    GPU2CPU_OPERATION(One, Two, sub, -)                                                                \
    GPU2CPU_OPERATION(One, Two, mul, *)                                                                \
    GPU2CPU_BINARY(One, Two, __hdiv, __h2div, a / b)                                                   \
    GPU2CPU_EXTREME(One, Two, max, __hlarger)                                                          \
    GPU2CPU_EXTREME(One, Two, min, __hsmaller)                                                         \
    GPU2CPU_TERNARY(One, Two, __hfma, __hfma2, __hfma_to_odd(a, b, c))                                 \
    GPU2CPU_TERNARY(One, Two, __hfma_sat, __hfma2_sat, __hwithin_unit(__hfma_to_odd(a, b, c)))         \
    GPU2CPU_TERNARY(One, Two, __hfma_relu, __hfma2_relu, __hnot_negative(__hfma_to_odd(a, b, c)))      \
    /* a * b + c, where each pair is a complex number. */                                              \
    __device__ Two __hcmadd(Two a, Two b, Two c) {                                                     \
        return Two(__hfma(-a.y, b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))); \
    }

GPU2CPU_FUNCTIONS(__half, __half2)
GPU2CPU_FUNCTIONS(__nv_bfloat16, __nv_bfloat162)

// The integers' halving add has the same name, so it must be in the same header.
__device__ int __hadd(int a, int b) { return (a & b) + ((a ^ b) >> 1); }
