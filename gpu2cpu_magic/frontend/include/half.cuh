// The 16-bit floats, their operators, and their conversions to the nearest. Each operation is done in `float`
// and rounded once more, which gives the right bits for + - * / and the square root. The host's cuda_fp16.h
// and cuda_bf16.h are the text of this header and of the other `half_` ones.

__device__ float __half_bits_to_float(unsigned bits) {
    unsigned rest = (bits & 0x7fff) << 13;
    float tiny = __uint_as_float(rest + 0x38800000) - __uint_as_float(0x38800000);
    unsigned not_finite = rest | (rest > 0x0f800000 ? 0x7fc00000 : 0x7f800000);  // A NaN comes out quiet.
    unsigned finite = rest >= 0x00800000 ? rest + 0x38000000 : __float_as_uint(tiny);
    return __uint_as_float((rest >= 0x0f800000 ? not_finite : finite) | (bits & 0x8000) << 16);
}

__device__ unsigned short __float_to_half_bits(float x) {
    unsigned all = __float_as_uint(x), size = all & 0x7fffffff;
    unsigned tiny = __float_as_uint(__uint_as_float(size) + 0.5f) - 0x3f000000;
    unsigned usual = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
    unsigned rest = size >= 0x477ff000 ? 0x7c00 : size >= 0x38800000 ? usual : tiny;
    return size > 0x7f800000 ? 0x7fff : rest | (all >> 16 & 0x8000);
}

__device__ float __bfloat16_bits_to_float(unsigned bits) { return __uint_as_float(bits << 16); }

__device__ unsigned short __float_to_bfloat16_bits(float x) {
    unsigned all = __float_as_uint(x);
    return x != x ? 0x7fff : (all + 0x7fff + (all >> 16 & 1)) >> 16;
}

// Round to odd: an inexact result gets an odd last bit, so rounding it again is as good as rounding once.
__device__ float __odd_float(double x) {
    float near = (float)x;
    unsigned toward_zero = __float_as_uint(near) - (x < 0 ? near < x : near > x);
    return near == x || x != x ? near : __uint_as_float(toward_zero | 1);
}

// An integer that may be too long to convert exactly first has its low bits folded into the next one.
#define GPU2CPU_FOLDED(x, low) ((x | ((x & low) + low)) & ~low)
__device__ float __odd_float(int x) { return x > -(1 << 24) && x < 1 << 24 ? x : GPU2CPU_FOLDED(x, 0xff); }
__device__ float __odd_float(unsigned x) { return x < 1 << 24 ? x : GPU2CPU_FOLDED(x, 0xff); }
__device__ float __odd_float(unsigned long long x) {
    return __odd_float(double(x < 1ull << 53 ? x : GPU2CPU_FOLDED(x, 0x7ff)));
}
__device__ float __odd_float(long long x) {
    float size = __odd_float(x < 0 ? 0ull - x : 0ull + x);
    return x < 0 ? -size : size;
}

#define GPU2CPU_ARITHMETIC(Type, symbol, result)                                                       \
    __device__ friend Type operator symbol(Type a, Type b) { return result; }                          \
    __device__ friend Type &operator symbol##=(Type &a, Type b) { return a = a symbol b; }
#define GPU2CPU_OF_ONE(Type, symbol) GPU2CPU_ARITHMETIC(Type, symbol, float(a) symbol float(b))
#define GPU2CPU_OF_TWO(Type, symbol) GPU2CPU_ARITHMETIC(Type, symbol, Type(a.x symbol b.x, a.y symbol b.y))
#define GPU2CPU_COMPARISON(Type, symbol) \
    __device__ friend bool operator symbol(Type a, Type b) { return float(a) symbol float(b); }
#define GPU2CPU_BOTH(Type, symbol) \
    __device__ friend bool operator symbol(Type a, Type b) { return a.x symbol b.x && a.y symbol b.y; }
#define GPU2CPU_COMPARISONS(EACH, Type) \
    EACH(Type, ==) EACH(Type, !=) EACH(Type, <) EACH(Type, <=) EACH(Type, >) EACH(Type, >=)
#define GPU2CPU_STEP(Type, symbol, step)                                                               \
    __device__ Type &operator symbol() { return *this += step; }                                       \
    __device__ Type operator symbol(int) { Type old = *this; symbol *this; return old; }
#define GPU2CPU_FROM(Type, Number, As) __device__ Type(Number x) : Type(__odd_float((As)x)) {}

// A cast to an integer stops at the limits of its type. In a kernel the compiler sees to that.
#ifdef __CUDA_ARCH__
#define GPU2CPU_CASTS
#else
#define GPU2CPU_CAST(Whole) explicit operator Whole() const { return gpu2cpu::saturated<Whole>(*this); }
#define GPU2CPU_CASTS                                                                                  \
    GPU2CPU_CAST(char) GPU2CPU_CAST(signed char) GPU2CPU_CAST(unsigned char) GPU2CPU_CAST(short)       \
    GPU2CPU_CAST(unsigned short) GPU2CPU_CAST(int) GPU2CPU_CAST(unsigned) GPU2CPU_CAST(long)           \
    GPU2CPU_CAST(unsigned long) GPU2CPU_CAST(long long) GPU2CPU_CAST(unsigned long long)
#endif

// Shuffles, atomics and cache hints take any type that has these members. As they name none of the four,
// a kernel that uses them on other types does not wait for this header to be read.
#define GPU2CPU_IN_ONE_WORD(Type, Word, packed, unpack)                                                \
    typedef Type __half_type;                                                                          \
    typedef Word __word;                                                                               \
    __device__ Word __to_word() const { return packed; }                                               \
    __device__ Type &__set_word(Word bits) { unpack; return *this; }

// As in CUDA, a `volatile` number is read and written by way of its `_raw` struct.
#define GPU2CPU_TYPES(One, Two, word)                                                                  \
    struct One##_raw { unsigned short x; };                                                            \
    struct __attribute__((aligned(4))) Two##_raw { unsigned short x, y; };                             \
    struct One {                                                                                       \
        unsigned short __bits;                                                                         \
        GPU2CPU_IN_ONE_WORD(One, unsigned short, __bits, __bits = bits)                                \
        One() = default;                                                                               \
        __device__ constexpr One(One##_raw raw) : __bits(raw.x) {}                                     \
        __device__ One(float x) : __bits(__float_to_##word##_bits(x)) {}                               \
        GPU2CPU_FROM(One, double, double) GPU2CPU_FROM(One, int, int) GPU2CPU_FROM(One, unsigned, unsigned) \
        GPU2CPU_FROM(One, long, long long) GPU2CPU_FROM(One, unsigned long, unsigned long long)        \
        GPU2CPU_FROM(One, long long, long long) GPU2CPU_FROM(One, unsigned long long, unsigned long long) \
        __device__ One &operator=(One##_raw raw) { return __set_word(raw.x); }                         \
        __device__ void operator=(One##_raw raw) volatile { __bits = raw.x; }                          \
        __device__ operator One##_raw() const { return {__bits}; }                                     \
        __device__ operator One##_raw() const volatile { return {__bits}; }                            \
        __device__ operator float() const { return __##word##_bits_to_float(__bits); }                 \
        GPU2CPU_CASTS                                                                                  \
        __device__ One operator+() const { return *this; }                                             \
        __device__ One operator-() const { return -float(*this); }                                     \
        GPU2CPU_STEP(One, ++, One(1.0f)) GPU2CPU_STEP(One, --, One(-1.0f))                             \
        GPU2CPU_OF_ONE(One, +) GPU2CPU_OF_ONE(One, -) GPU2CPU_OF_ONE(One, *) GPU2CPU_OF_ONE(One, /)    \
        GPU2CPU_COMPARISONS(GPU2CPU_COMPARISON, One)                                                   \
    };                                                                                                 \
    struct __attribute__((aligned(4))) Two {                                                           \
        One x, y;                                                                                      \
        GPU2CPU_IN_ONE_WORD(Two, unsigned, x.__bits | unsigned(y.__bits) << 16,                        \
                            (x.__bits = bits, y.__bits = bits >> 16))                                  \
        Two() = default;                                                                               \
        __device__ constexpr Two(One x, One y) : x(x), y(y) {}                                         \
        __device__ Two(Two##_raw raw) : x(One##_raw{raw.x}), y(One##_raw{raw.y}) {}                    \
        __device__ operator Two##_raw() const { return {x.__bits, y.__bits}; }                         \
        __device__ Two operator+() const { return *this; }                                             \
        __device__ Two operator-() const { return Two(-x, -y); }                                       \
        GPU2CPU_STEP(Two, ++, Two(1.0f, 1.0f)) GPU2CPU_STEP(Two, --, Two(-1.0f, -1.0f))                \
        GPU2CPU_OF_TWO(Two, +) GPU2CPU_OF_TWO(Two, -) GPU2CPU_OF_TWO(Two, *) GPU2CPU_OF_TWO(Two, /)    \
        GPU2CPU_COMPARISONS(GPU2CPU_BOTH, Two)                                                         \
    };

GPU2CPU_TYPES(__half, __half2, half)
GPU2CPU_TYPES(__nv_bfloat16, __nv_bfloat162, bfloat16)
typedef __half half, nv_half, __nv_half;
typedef __half2 half2, nv_half2, __nv_half2;
typedef __half_raw __nv_half_raw;
typedef __half2_raw __nv_half2_raw;
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define GPU2CPU_CONVERSIONS(One, Two, word, words)                                                     \
    __device__ One __float2##word(float x) { return x; }                                               \
    __device__ One __float2##word##_rn(float x) { return x; }                                          \
    __device__ One __double2##word(double x) { return x; }                                             \
    __device__ float __##word##2float(One x) { return x; }                                             \
    __device__ unsigned short __##word##_as_ushort(One x) { return x.__bits; }                         \
    __device__ short __##word##_as_short(One x) { return x.__bits; }                                   \
    __device__ One __ushort_as_##word(unsigned short bits) { One x; x.__bits = bits; return x; }       \
    __device__ One __short_as_##word(short bits) { return __ushort_as_##word(bits); }                  \
    __device__ Two make_##words(One x, One y) { return Two(x, y); }                                    \
    __device__ Two __halves2##words(One x, One y) { return Two(x, y); }                                \
    __device__ Two __##word##2##words(One x) { return Two(x, x); }                                     \
    __device__ Two __float2##words##_rn(float x) { return Two(x, x); }                                 \
    __device__ Two __floats2##words##_rn(float x, float y) { return Two(x, y); }                       \
    __device__ Two __float22##words##_rn(float2 v) { return Two(v.x, v.y); }                           \
    __device__ float2 __##words##2float2(Two v) { return make_float2(v.x, v.y); }                      \
    __device__ One __low2##word(Two v) { return v.x; }                                                 \
    __device__ One __high2##word(Two v) { return v.y; }                                                \
    __device__ float __low2float(Two v) { return v.x; }                                                \
    __device__ float __high2float(Two v) { return v.y; }                                               \
    __device__ Two __low2##words(Two v) { return Two(v.x, v.x); }                                      \
    __device__ Two __high2##words(Two v) { return Two(v.y, v.y); }                                     \
    __device__ Two __lows2##words(Two a, Two b) { return Two(a.x, b.x); }                              \
    __device__ Two __highs2##words(Two a, Two b) { return Two(a.y, b.y); }                             \
    __device__ Two __lowhigh2highlow(Two v) { return Two(v.y, v.x); }

GPU2CPU_CONVERSIONS(__half, __half2, half, half2)
GPU2CPU_CONVERSIONS(__nv_bfloat16, __nv_bfloat162, bfloat16, bfloat162)
