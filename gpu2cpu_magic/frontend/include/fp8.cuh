// The 8-bit floats, which are only stored and converted. The host's cuda_fp8.h is this same text.
//
//     e4m3   4 bits of exponent and 3 of mantissa. It reaches 448, and has a NaN but no infinity
//     e5m2   the upper byte of a `half`. It reaches 57,344
//     e8m0   the exponent of a `float`, with no sign and no zero: a scale for a block of the others

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };
enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };

// ---- The bytes

__device__ unsigned char __nv_cvt_float_to_fp8(
    float x, __nv_saturation_t saturation, __nv_fp8_interpretation_t kind) {
    bool is_e4m3 = kind == __NV_E4M3;
    unsigned dropped = is_e4m3 ? 20 : 21, largest = is_e4m3 ? 0x7e : 0x7b;
    unsigned rebias = (127 - (is_e4m3 ? 7 : 15)) << 23, least_normal = rebias + (1 << 23);
    unsigned all = __float_as_uint(x), size = all & 0x7fffffff;
    // Adding a number whose last bit is worth the least subnormal leaves the rounded count of those.
    unsigned shifter = least_normal + (dropped << 23);
    unsigned tiny = __float_as_uint(__uint_as_float(size) + __uint_as_float(shifter)) - shifter;
    unsigned usual = (size - rebias + (1 << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
    unsigned rounded = size >= least_normal ? usual : tiny, limit = largest + (saturation == __NV_NOSAT);
    return x != x ? 0x7f : (rounded < limit ? rounded : limit) | (all >> 24 & 0x80);
}

__device__ float __fp8_to_float(unsigned byte, __nv_fp8_interpretation_t kind) {
    if (kind == __NV_E5M2) return __half_bits_to_float(byte << 8);
    float scaled_down = __half_bits_to_float((byte & 0x7f) << 7 | (byte & 0x80) << 8);
    return (byte & 0x7f) == 0x7f ? NAN : scaled_down * 256;
}

// It rounds toward zero or up.
__device__ unsigned char __nv_cvt_float_to_e8m0(
    float x, __nv_saturation_t saturation, cudaRoundMode rounding) {
    unsigned size = __float_as_uint(x) & 0x7fffffff, limit = saturation == __NV_NOSAT ? 0xff : 0xfe;
    bool goes_up = rounding == cudaRoundPosInf && size > 0x400000;
    unsigned rounded = (goes_up ? size + 0x7fffff : size) >> 23;
    return x != x ? 0xff : rounded < limit ? rounded : limit;
}

__device__ float __e8m0_to_float(unsigned byte) {
    return byte == 0xff ? NAN : __uint_as_float(byte ? byte << 23 : 0x400000);
}

// From another type, whose `x` is made a float as given. The first of a pair goes in the low byte.
#define GPU2CPU_TO_BYTES(to, How, one, One, two, Two, as_float)                                        \
    __device__ unsigned char __nv_cvt_##one##_to_##to(One x, __nv_saturation_t saturation, How how) {  \
        return __nv_cvt_float_to_##to(as_float, saturation, how);                                      \
    }                                                                                                  \
    GPU2CPU_PAIR_TO_BYTES(to, How, one, One, two, Two)
#define GPU2CPU_PAIR_TO_BYTES(to, How, one, One, two, Two)                                             \
    __device__ unsigned short __nv_cvt_##two##_to_##to##x2(Two v, __nv_saturation_t saturation, How how) { \
        One low = {v.x}, high = {v.y};                                                                 \
        unsigned high_byte = __nv_cvt_##one##_to_##to(high, saturation, how);                          \
        return __nv_cvt_##one##_to_##to(low, saturation, how) | high_byte << 8;                        \
    }
#define GPU2CPU_FROM_WIDER(to, How, bfloat16_pair)                                                     \
    GPU2CPU_PAIR_TO_BYTES(to, How, float, float, float2, float2)                                       \
    GPU2CPU_TO_BYTES(to, How, double, double, double2, double2, __odd_float(x))                        \
    GPU2CPU_TO_BYTES(to, How, bfloat16raw, __nv_bfloat16_raw, bfloat16_pair, __nv_bfloat162_raw,       \
                     __nv_bfloat16(x))

GPU2CPU_FROM_WIDER(fp8, __nv_fp8_interpretation_t, bfloat16raw2)
GPU2CPU_FROM_WIDER(e8m0, cudaRoundMode, bfloat162raw)
GPU2CPU_TO_BYTES(fp8, __nv_fp8_interpretation_t, halfraw, __half_raw, halfraw2, __half2_raw, __half(x))

__device__ __half_raw __nv_cvt_fp8_to_halfraw(unsigned char byte, __nv_fp8_interpretation_t kind) {
    return __half(__fp8_to_float(byte, kind));
}
__device__ __half2_raw __nv_cvt_fp8x2_to_halfraw2(unsigned short bytes, __nv_fp8_interpretation_t kind) {
    return __half2(__fp8_to_float(bytes & 0xff, kind), __fp8_to_float(bytes >> 8, kind));
}
__device__ __nv_bfloat16_raw __nv_cvt_e8m0_to_bf16raw(unsigned char byte) {
    return __nv_bfloat16(__e8m0_to_float(byte));
}
__device__ __nv_bfloat162_raw __nv_cvt_e8m0x2_to_bf162raw(unsigned short bytes) {
    return __nv_bfloat162(__e8m0_to_float(bytes & 0xff), __e8m0_to_float(bytes >> 8));
}

// ---- The types. Every conversion is explicit, and stops at the largest finite number.

#define GPU2CPU_FP8_NUMBER(One, Number, As)                                                            \
    __device__ explicit One(Number x) : One(__odd_float((As)x)) {}                                     \
    GPU2CPU_FP8_CAST(Number)
#define GPU2CPU_FP8_CAST(Number) \
    __device__ explicit operator Number() const { return (Number)__nv_bfloat16(float(*this)); }

#define GPU2CPU_FP8_PAIR(Two, One, Vector) \
    __device__ explicit Two(Vector v) : __x(One(v.x).__x | One(v.y).__x << 8) {}
#define GPU2CPU_FP8_PAIRS(Four, Two, Vector) \
    __device__ explicit Four(Vector low, Vector high) : __x(Two(low).__x | unsigned(Two(high).__x) << 16) {}

#define GPU2CPU_FP8_TYPES(One, Two, Four, encoded, decoded)                                            \
    struct One {                                                                                       \
        unsigned char __x;                                                                             \
        One() = default;                                                                               \
        __device__ explicit One(float x) : __x(encoded) {}                                             \
        __device__ explicit One(__half x) : One(float(x)) {}                                           \
        __device__ explicit One(__nv_bfloat16 x) : One(float(x)) {}                                    \
        __device__ static float __value(unsigned byte) { return decoded; }                             \
        __device__ explicit operator float() const { return __value(__x); }                            \
        __device__ explicit operator __half() const { return __value(__x); }                           \
        __device__ explicit operator __nv_bfloat16() const { return __value(__x); }                    \
        GPU2CPU_FP8_NUMBER(One, double, double)                                                        \
        GPU2CPU_FP8_NUMBER(One, int, int) GPU2CPU_FP8_NUMBER(One, unsigned, unsigned)                  \
        GPU2CPU_FP8_NUMBER(One, long, long long) GPU2CPU_FP8_NUMBER(One, unsigned long, unsigned long long) \
        GPU2CPU_FP8_NUMBER(One, long long, long long)                                                  \
        GPU2CPU_FP8_NUMBER(One, unsigned long long, unsigned long long)                                \
        GPU2CPU_FP8_CAST(short) GPU2CPU_FP8_CAST(unsigned short) GPU2CPU_FP8_CAST(bool)                \
        GPU2CPU_FP8_CAST(char) GPU2CPU_FP8_CAST(signed char) GPU2CPU_FP8_CAST(unsigned char)           \
    };                                                                                                 \
    struct Two {                                                                                       \
        unsigned short __x;                                                                            \
        Two() = default;                                                                               \
        GPU2CPU_FP8_PAIR(Two, One, float2) GPU2CPU_FP8_PAIR(Two, One, double2)                         \
        GPU2CPU_FP8_PAIR(Two, One, __half2) GPU2CPU_FP8_PAIR(Two, One, __nv_bfloat162)                 \
        __device__ float __at(int at) const { return One::__value(__x >> 8 * at & 0xff); }             \
        __device__ explicit operator float2() const { return {__at(0), __at(1)}; }                     \
        __device__ explicit operator __half2() const { return {__at(0), __at(1)}; }                    \
        __device__ explicit operator __nv_bfloat162() const { return {__at(0), __at(1)}; }             \
    };                                                                                                 \
    struct Four {                                                                                      \
        unsigned __x;                                                                                  \
        Four() = default;                                                                              \
        GPU2CPU_FP8_PAIRS(Four, Two, float2) GPU2CPU_FP8_PAIRS(Four, Two, double2)                     \
        GPU2CPU_FP8_PAIRS(Four, Two, __half2) GPU2CPU_FP8_PAIRS(Four, Two, __nv_bfloat162)             \
        __device__ explicit Four(float4 v) : Four(float2{v.x, v.y}, float2{v.z, v.w}) {}               \
        __device__ explicit Four(double4 v) : Four(double2{v.x, v.y}, double2{v.z, v.w}) {}            \
        __device__ float __at(int at) const { return One::__value(__x >> 8 * at & 0xff); }             \
        __device__ explicit operator float4() const { return {__at(0), __at(1), __at(2), __at(3)}; }   \
    };

GPU2CPU_FP8_TYPES(__nv_fp8_e4m3, __nv_fp8x2_e4m3, __nv_fp8x4_e4m3,
                  __nv_cvt_float_to_fp8(x, __NV_SATFINITE, __NV_E4M3), __fp8_to_float(byte, __NV_E4M3))
GPU2CPU_FP8_TYPES(__nv_fp8_e5m2, __nv_fp8x2_e5m2, __nv_fp8x4_e5m2,
                  __nv_cvt_float_to_fp8(x, __NV_SATFINITE, __NV_E5M2), __fp8_to_float(byte, __NV_E5M2))
GPU2CPU_FP8_TYPES(__nv_fp8_e8m0, __nv_fp8x2_e8m0, __nv_fp8x4_e8m0,
                  __nv_cvt_float_to_e8m0(x, __NV_SATFINITE, cudaRoundPosInf), __e8m0_to_float(byte))
