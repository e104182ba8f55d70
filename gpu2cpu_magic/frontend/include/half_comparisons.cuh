// The 16-bit floats' comparisons. Those of pairs give 1 or 0 in each half, or a mask, or whether both hold.

#define GPU2CPU_TEST(One, Two, name, result)                                                           \
    __device__ bool __h##name(One a, One b) { return result; }                                         \
    __device__ Two __h##name##2(Two a, Two b) {                                                        \
        return Two(float(__h##name(a.x, b.x)), float(__h##name(a.y, b.y)));                            \
    }                                                                                                  \
    __device__ unsigned __h##name##2_mask(Two a, Two b) {                                              \
        return 0xffffu * __h##name(a.x, b.x) | 0xffff0000u * __h##name(a.y, b.y);                      \
    }                                                                                                  \
    __device__ bool __hb##name##2(Two a, Two b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }

// A test whose name ends in `u`, for "unordered", also holds if either side is a NaN.
#define GPU2CPU_TESTS(One, Two)                                                                        \
    GPU2CPU_TEST(One, Two, ne, a < b || a > b) GPU2CPU_TEST(One, Two, neu, a != b)                     \
    GPU2CPU_TEST(One, Two, eq, a == b)         GPU2CPU_TEST(One, Two, equ, !__hne(a, b))               \
    GPU2CPU_TEST(One, Two, lt, a < b)          GPU2CPU_TEST(One, Two, ltu, !(a >= b))                  \
    GPU2CPU_TEST(One, Two, le, a <= b)         GPU2CPU_TEST(One, Two, leu, !(a > b))                   \
    GPU2CPU_TEST(One, Two, gt, a > b)          GPU2CPU_TEST(One, Two, gtu, !(a <= b))                  \
    GPU2CPU_TEST(One, Two, ge, a >= b)         GPU2CPU_TEST(One, Two, geu, !(a < b))                   \
    __device__ bool __hisnan(One x) { return x != x; }                                                 \
    __device__ Two __hisnan2(Two v) { return __hneu2(v, v); }                                          \
    __device__ int __hisinf(One x) { return (float(x) == INFINITY) - (float(x) == -INFINITY); }

GPU2CPU_TESTS(__half, __half2)
GPU2CPU_TESTS(__nv_bfloat16, __nv_bfloat162)
