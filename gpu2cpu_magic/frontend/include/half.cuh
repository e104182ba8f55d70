// 16-bit floats. Each operation is done in `float` and rounded once more, which gives the right bits for
// + - * / and the square root. The host's cuda_fp16.h and cuda_bf16.h are this same text.

__device__ float __half_bits_to_float(unsigned bits) {
    unsigned rest = (bits & 0x7fff) << 13;
    float tiny = __uint_as_float(rest + 0x38800000) - 0x1p-14f;
    unsigned not_finite = rest | (rest > 0x0f800000 ? 0x7fc00000 : 0x7f800000);  // A NaN comes out quiet.
    unsigned size = rest >= 0x0f800000 ? not_finite : rest >= 0x00800000 ? rest + 0x38000000 : __float_as_uint(tiny);
    return __uint_as_float(size | (bits & 0x8000) << 16);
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

// Round to odd: an inexact result gets an odd last bit, so that rounding it again is as good as rounding once.
__device__ float __double_to_odd_float(double x) {
    float near = (float)x;
    unsigned toward_zero = __float_as_uint(near) - (x < 0 ? near < x : near > x);
    return near == x || x != x ? near : __uint_as_float(toward_zero | 1);
}

// Turns the bits of the nearest 16-bit float into those of the next one toward zero, or away from it.
__device__ unsigned short __directed_bits(unsigned short bits, float nearest, float x, bool is_away) {
    return is_away ? bits + (fabsf(nearest) < fabsf(x)) : bits - (fabsf(nearest) > fabsf(x));
}

// A conversion to an integer stops at the limits of its type, and a NaN gives 0.
__device__ long long __whole_within(float x, long long least, long long most) {
    return x != x ? 0 : x <= least ? least : x >= most ? most : (long long)x;
}

// What `_sat` and `_relu` do to a result. The first turns a NaN into 0, and the second keeps it.
__device__ float __within_unit(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }
__device__ float __not_negative(float x) { return x <= 0 ? 0 : x; }

#define GPU2CPU_ARITHMETIC(Type, symbol, result)                                                       \
    __device__ friend Type operator symbol(Type a, Type b) { return result; }                          \
    __device__ friend Type &operator symbol##=(Type &a, Type b) { return a = a symbol b; }
#define GPU2CPU_OF_ONE(Type, symbol) GPU2CPU_ARITHMETIC(Type, symbol, float(a) symbol float(b))
#define GPU2CPU_OF_TWO(Type, symbol) GPU2CPU_ARITHMETIC(Type, symbol, Type(a.x symbol b.x, a.y symbol b.y))
#define GPU2CPU_COMPARISON(Type, symbol) \
    __device__ friend bool operator symbol(Type a, Type b) { return float(a) symbol float(b); }
#define GPU2CPU_FROM(Type, Whole) __device__ Type(Whole x) : Type(double(x)) {}

// Shuffles, atomics and cache hints take any type that has these members. As they name none of the four,
// a kernel that uses them on other types does not wait for this header to be read.
#define GPU2CPU_IN_ONE_WORD(Type, Word, packed, unpack)                                                \
    typedef Type __half_type;                                                                          \
    typedef Word __word;                                                                               \
    __device__ Word __to_word() const { return packed; }                                               \
    __device__ Type &__set_word(Word bits) { unpack; return *this; }

#define GPU2CPU_TYPES(One, Two, word)                                                                  \
    struct One {                                                                                       \
        unsigned short __bits;                                                                         \
        GPU2CPU_IN_ONE_WORD(One, unsigned short, __bits, __bits = bits)                                \
        One() = default;                                                                               \
        __device__ One(float x) : __bits(__float_to_##word##_bits(x)) {}                               \
        __device__ One(double x) : One(__double_to_odd_float(x)) {}                                    \
        GPU2CPU_FROM(One, int) GPU2CPU_FROM(One, long) GPU2CPU_FROM(One, long long)                    \
        GPU2CPU_FROM(One, unsigned) GPU2CPU_FROM(One, unsigned long) GPU2CPU_FROM(One, unsigned long long) \
        __device__ operator float() const { return __##word##_bits_to_float(__bits); }                 \
        __device__ One operator-() const { return -float(*this); }                                     \
        GPU2CPU_OF_ONE(One, +) GPU2CPU_OF_ONE(One, -) GPU2CPU_OF_ONE(One, *) GPU2CPU_OF_ONE(One, /)    \
        GPU2CPU_COMPARISON(One, ==) GPU2CPU_COMPARISON(One, !=) GPU2CPU_COMPARISON(One, <)             \
        GPU2CPU_COMPARISON(One, <=) GPU2CPU_COMPARISON(One, >) GPU2CPU_COMPARISON(One, >=)             \
    };                                                                                                 \
    struct __attribute__((aligned(4))) Two {                                                           \
        One x, y;                                                                                      \
        GPU2CPU_IN_ONE_WORD(Two, unsigned, x.__bits | unsigned(y.__bits) << 16,                        \
                            (x.__bits = bits, y.__bits = bits >> 16))                                  \
        Two() = default;                                                                               \
        __device__ Two(One x, One y) : x(x), y(y) {}                                                   \
        __device__ Two operator-() const { return Two(-x, -y); }                                       \
        GPU2CPU_OF_TWO(Two, +) GPU2CPU_OF_TWO(Two, -) GPU2CPU_OF_TWO(Two, *) GPU2CPU_OF_TWO(Two, /)    \
    };

GPU2CPU_TYPES(__half, __half2, half)
GPU2CPU_TYPES(__nv_bfloat16, __nv_bfloat162, bfloat16)
typedef __half half;
typedef __half2 half2;
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define GPU2CPU_DIRECTED(One, name, is_away)                                                           \
    __device__ One name(float x) { One y = x; y.__bits = __directed_bits(y.__bits, y, x, is_away); return y; }
#define GPU2CPU_TO_WHOLE(One, name, Whole, least, most)                                                \
    __device__ Whole name##_rz(One x) { return __whole_within(x, least, most); }                       \
    __device__ Whole name##_rn(One x) { return __whole_within(rintf(x), least, most); }                \
    __device__ Whole name##_rd(One x) { return __whole_within(floorf(x), least, most); }               \
    __device__ Whole name##_ru(One x) { return __whole_within(ceilf(x), least, most); }

#define GPU2CPU_CONVERSIONS(One, Two, word, words)                                                     \
    __device__ One __float2##word(float x) { return x; }                                               \
    __device__ One __float2##word##_rn(float x) { return x; }                                          \
    __device__ One __double2##word(double x) { return x; }                                             \
    __device__ One __int2##word##_rn(int x) { return x; }                                              \
    __device__ One __uint2##word##_rn(unsigned x) { return x; }                                        \
    __device__ float __##word##2float(One x) { return x; }                                             \
    __device__ One __short2##word##_rn(short x) { return x; }                                          \
    __device__ One __ushort2##word##_rn(unsigned short x) { return x; }                                \
    GPU2CPU_DIRECTED(One, __float2##word##_rz, false)                                                  \
    GPU2CPU_DIRECTED(One, __float2##word##_rd, x < 0)                                                  \
    GPU2CPU_DIRECTED(One, __float2##word##_ru, x > 0)                                                  \
    GPU2CPU_TO_WHOLE(One, __##word##2int, int, -2147483648, 2147483647)                                \
    GPU2CPU_TO_WHOLE(One, __##word##2uint, unsigned, 0, 4294967295)                                    \
    GPU2CPU_TO_WHOLE(One, __##word##2short, short, -32768, 32767)                                      \
    GPU2CPU_TO_WHOLE(One, __##word##2ushort, unsigned short, 0, 65535)                                 \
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

#define GPU2CPU_BINARY(One, Two, one, two, result)                                                     \
    __device__ One one(One a, One b) { return result; }                                                \
    __device__ Two two(Two a, Two b) { return Two(one(a.x, b.x), one(a.y, b.y)); }
#define GPU2CPU_TERNARY(One, Two, one, two, result)                                                    \
    __device__ One one(One a, One b, One c) { return result; }                                         \
    __device__ Two two(Two a, Two b, Two c) { return Two(one(a.x, b.x, c.x), one(a.y, b.y, c.y)); }
#define GPU2CPU_OPERATION(One, Two, name, symbol)                                                      \
    GPU2CPU_BINARY(One, Two, __h##name, __h##name##2, a symbol b)                                      \
    GPU2CPU_BINARY(One, Two, __h##name##_rn, __h##name##2_rn, a symbol b)                              \
    GPU2CPU_BINARY(One, Two, __h##name##_sat, __h##name##2_sat, __within_unit(a symbol b))
#define GPU2CPU_EXTREME(One, Two, name)                                                                \
    GPU2CPU_BINARY(One, Two, __h##name, __h##name##2, f##name##f(a, b))                                \
    GPU2CPU_BINARY(One, Two, __h##name##_nan, __h##name##2_nan, a != a || b != b ? NAN : f##name##f(a, b))
#define GPU2CPU_UNARY(One, Two, one, two, function)                                                    \
    __device__ One one(One x) { return function(float(x)); }                                           \
    __device__ Two two(Two v) { return Two(one(v.x), one(v.y)); }
#define GPU2CPU_MATHS(One, Two, name, function) GPU2CPU_UNARY(One, Two, h##name, h2##name, function)
#define GPU2CPU_TEST(One, Two, name, result)                                                           \
    __device__ bool __h##name(One a, One b) { return result; }                                         \
    __device__ Two __h##name##2(Two a, Two b) { return Two(__h##name(a.x, b.x), __h##name(a.y, b.y)); } \
    __device__ bool __hb##name##2(Two a, Two b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
// A test whose name ends in `u` also holds if either side is a NaN.
#define GPU2CPU_UNORDERED(One, name, result) __device__ bool __h##name(One a, One b) { return result; }

#define GPU2CPU_FUNCTIONS(One, Two)                                                                    \
    GPU2CPU_OPERATION(One, Two, add, +) GPU2CPU_OPERATION(One, Two, sub, -) GPU2CPU_OPERATION(One, Two, mul, *) \
    GPU2CPU_EXTREME(One, Two, max) GPU2CPU_EXTREME(One, Two, min)                                      \
    GPU2CPU_BINARY(One, Two, __hdiv, __h2div, a / b)                                                   \
    GPU2CPU_TERNARY(One, Two, __hfma, __hfma2, (double)float(a) * float(b) + float(c))                 \
    GPU2CPU_TERNARY(One, Two, __hfma_sat, __hfma2_sat, __within_unit(__hfma(a, b, c)))                 \
    GPU2CPU_TERNARY(One, Two, __hfma_relu, __hfma2_relu, __not_negative(__hfma(a, b, c)))              \
    __device__ bool __hisnan(One x) { return x != x; }                                                 \
    __device__ Two __hisnan2(Two v) { return Two(v.x != v.x, v.y != v.y); }                            \
    __device__ int __hisinf(One x) { return (float(x) == INFINITY) - (float(x) == -INFINITY); }        \
    GPU2CPU_TEST(One, Two, eq, a == b) GPU2CPU_TEST(One, Two, ne, a < b || a > b)                      \
    GPU2CPU_TEST(One, Two, lt, a < b) GPU2CPU_TEST(One, Two, le, a <= b)                               \
    GPU2CPU_TEST(One, Two, gt, a > b) GPU2CPU_TEST(One, Two, ge, a >= b)                               \
    GPU2CPU_UNORDERED(One, equ, !__hne(a, b)) GPU2CPU_UNORDERED(One, neu, a != b)                      \
    GPU2CPU_UNORDERED(One, ltu, !(a >= b)) GPU2CPU_UNORDERED(One, leu, !(a > b))                       \
    GPU2CPU_UNORDERED(One, gtu, !(a <= b)) GPU2CPU_UNORDERED(One, geu, !(a < b))                       \
    GPU2CPU_UNARY(One, Two, __hneg, __hneg2, -) GPU2CPU_UNARY(One, Two, __habs, __habs2, fabsf)        \
    GPU2CPU_MATHS(One, Two, sqrt, sqrtf) GPU2CPU_MATHS(One, Two, rsqrt, 1 / sqrtf)                     \
    GPU2CPU_MATHS(One, Two, rcp, 1 /) GPU2CPU_MATHS(One, Two, exp, expf) GPU2CPU_MATHS(One, Two, exp2, exp2f) \
    GPU2CPU_MATHS(One, Two, log, logf) GPU2CPU_MATHS(One, Two, log2, log2f) GPU2CPU_MATHS(One, Two, sin, sinf) \
    GPU2CPU_MATHS(One, Two, cos, cosf) GPU2CPU_MATHS(One, Two, floor, floorf) GPU2CPU_MATHS(One, Two, ceil, ceilf) \
    GPU2CPU_MATHS(One, Two, rint, rintf) GPU2CPU_MATHS(One, Two, trunc, truncf)

GPU2CPU_CONVERSIONS(__half, __half2, half, half2)
GPU2CPU_CONVERSIONS(__nv_bfloat16, __nv_bfloat162, bfloat16, bfloat162)
GPU2CPU_FUNCTIONS(__half, __half2)
GPU2CPU_FUNCTIONS(__nv_bfloat16, __nv_bfloat162)

// The integers' halving add has the same name, so it must be in the same header.
__device__ int __hadd(int a, int b) { return (a & b) + ((a ^ b) >> 1); }
