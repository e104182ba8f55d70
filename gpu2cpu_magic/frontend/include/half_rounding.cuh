// Conversions of 16-bit floats that name a rounding: nearest (rn), toward zero (rz), up (ru), down (rd).

// Turns the bits of the nearest 16-bit float into those of the next one toward zero, or away from it.
__device__ unsigned short __directed_bits(unsigned short bits, float nearest, float x, bool is_away) {
    return is_away ? bits + (fabsf(nearest) < fabsf(x)) : bits - (fabsf(nearest) > fabsf(x));
}

#define GPU2CPU_DIRECTED(One, word, r, is_away)                                                        \
    __device__ One __float2##word##_##r(float x) {                                                     \
        One nearest = x;                                                                               \
        return nearest.__set_word(__directed_bits(nearest.__bits, nearest, x, is_away));               \
    }

// A conversion to an integer stops at the limits of its type. A NaN gives 0, or the top bit of 64.
#define GPU2CPU_INTEGER(One, word, name, Whole, Wide)                                                  \
    __device__ One __##name##2##word##_rn(Whole x) { return x; }                                       \
    __device__ One __##name##2##word##_rz(Whole x) { return __float2##word##_rz(__odd_float((Wide)x)); } \
    __device__ One __##name##2##word##_rd(Whole x) { return __float2##word##_rd(__odd_float((Wide)x)); } \
    __device__ One __##name##2##word##_ru(Whole x) { return __float2##word##_ru(__odd_float((Wide)x)); } \
    __device__ Whole __##word##2##name##_rz(One x) { return (Whole)x; }                                \
    __device__ Whole __##word##2##name##_rn(One x) { return (Whole)One(rintf(x)); }                    \
    __device__ Whole __##word##2##name##_rd(One x) { return (Whole)One(floorf(x)); }                   \
    __device__ Whole __##word##2##name##_ru(One x) { return (Whole)One(ceilf(x)); }

#define GPU2CPU_ROUNDINGS(One, word)                                                                   \
    GPU2CPU_DIRECTED(One, word, rz, false)                                                             \
    GPU2CPU_DIRECTED(One, word, rd, x < 0)                                                             \
    GPU2CPU_DIRECTED(One, word, ru, x > 0)                                                             \
    GPU2CPU_INTEGER(One, word, short, short, int)                                                      \
    GPU2CPU_INTEGER(One, word, ushort, unsigned short, int)                                            \
    GPU2CPU_INTEGER(One, word, int, int, int)                                                          \
    GPU2CPU_INTEGER(One, word, uint, unsigned, unsigned)                                               \
    GPU2CPU_INTEGER(One, word, ll, long long, long long)                                               \
    GPU2CPU_INTEGER(One, word, ull, unsigned long long, unsigned long long)                            \
    __device__ signed char __##word##2char_rz(One x) { return (signed char)x; }                        \
    __device__ unsigned char __##word##2uchar_rz(One x) { return (unsigned char)x; }

GPU2CPU_ROUNDINGS(__half, half)
GPU2CPU_ROUNDINGS(__nv_bfloat16, bfloat16)
