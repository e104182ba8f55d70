// min, max and abs, and the integer intrinsics.

// With mixed arguments, C's usual conversions apply: min(-1, 1u) is 1.
#define MIN_AND_MAX(Result, A, B)                                              \
    __device__ Result min(A a, B b) { return __ir_min((Result)a, (Result)b); } \
    __device__ Result max(A a, B b) { return __ir_max((Result)a, (Result)b); }

#define EVERY_MIX(Weak, Strong)       \
    MIN_AND_MAX(Weak, Weak, Weak)     \
    MIN_AND_MAX(Strong, Weak, Strong) \
    MIN_AND_MAX(Strong, Strong, Weak) \
    MIN_AND_MAX(Strong, Strong, Strong)

EVERY_MIX(int, unsigned)
EVERY_MIX(long, unsigned long)
EVERY_MIX(long long, unsigned long long)
EVERY_MIX(float, double)

__device__ unsigned umin(unsigned a, unsigned b) { return __ir_min(a, b); }
__device__ unsigned umax(unsigned a, unsigned b) { return __ir_max(a, b); }
__device__ long long llmin(long long a, long long b) { return __ir_min(a, b); }
__device__ long long llmax(long long a, long long b) { return __ir_max(a, b); }
__device__ unsigned long long ullmin(unsigned long long a, unsigned long long b) { return __ir_min(a, b); }
__device__ unsigned long long ullmax(unsigned long long a, unsigned long long b) { return __ir_max(a, b); }

__device__ int abs(int x) { return __ir_abs(x); }
__device__ long abs(long x) { return __ir_abs(x); }
__device__ long long abs(long long x) { return __ir_abs(x); }
__device__ float abs(float x) { return __ir_abs(x); }
__device__ double abs(double x) { return __ir_abs(x); }
__device__ long labs(long x) { return __ir_abs(x); }
__device__ long long llabs(long long x) { return __ir_abs(x); }

// ---- Bits

__device__ int __popc(unsigned x) { return __ir_count_ones(x); }
__device__ int __popcll(unsigned long long x) { return __ir_count_ones(x); }
__device__ int __clz(int x) { return __ir_leading_zeros(x); }
__device__ int __clzll(long long x) { return __ir_leading_zeros(x); }
__device__ unsigned __brev(unsigned x) { return __ir_reverse_bits(x); }
__device__ unsigned long long __brevll(unsigned long long x) { return __ir_reverse_bits(x); }

// The position of the lowest set bit, counting from 1. x & -x keeps only that bit.
__device__ int __ffs(int x) { return 32 - __clz(x & -x); }
__device__ int __ffsll(long long x) { return 64 - __clzll(x & -x); }

// The position of the `offset`th set bit, looking up or down from `base`; all ones if there is none.
__device__ unsigned __fns(unsigned mask, unsigned base, int offset) {
    if (offset == 0) return mask >> base & 1 ? base : 0xffffffffu;
    int step = offset > 0 ? 1 : -1;
    for (unsigned position = base; position < 32; position += step) {
        if (mask >> position & 1) offset -= step;
        if (offset == 0) return position;
    }
    return 0xffffffffu;
}

__device__ unsigned long __join(unsigned high, unsigned low) { return (unsigned long)high << 32 | low; }

// Shift the 64 bits high:low, and keep the half that they move towards. The count wraps, or is clamped (c).
// The second shift is made in two steps, so that neither is by 32. Lanes of 32 bits are twice as quick as 64.
__device__ unsigned __funnelshift_l(unsigned low, unsigned high, unsigned count) {
    return high << (count & 31) | low >> 1 >> (~count & 31);
}
__device__ unsigned __funnelshift_r(unsigned low, unsigned high, unsigned count) {
    return low >> (count & 31) | high << 1 << (~count & 31);
}
__device__ unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned count) {
    return __ir_select(count < 32, __funnelshift_l(low, high, count), low);
}
__device__ unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned count) {
    return __ir_select(count < 32, __funnelshift_r(low, high, count), high);
}

// Each hexadecimal digit of `selector` picks one of the eight bytes of y:x.
__device__ unsigned __pick_byte(unsigned x, unsigned y, unsigned digit) {
    return __ir_select((digit & 4) != 0, y, x) >> 8 * (digit & 3) & 255;
}
__device__ unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
    return __pick_byte(x, y, selector) | __pick_byte(x, y, selector >> 4) << 8 |
           __pick_byte(x, y, selector >> 8) << 16 | __pick_byte(x, y, selector >> 12) << 24;
}

// ---- Arithmetic

__device__ int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
__device__ unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffffu) * (b & 0xffffffu); }
__device__ int __mulhi(int a, int b) { return __ir_mul_high(a, b); }
__device__ unsigned __umulhi(unsigned a, unsigned b) { return __ir_mul_high(a, b); }
__device__ long long __mul64hi(long long a, long long b) { return __ir_mul_high(a, b); }
__device__ unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return __ir_mul_high(a, b);
}

// |a - b| + sum
__device__ unsigned __sad(int a, int b, unsigned sum) { return __ir_max(a, b) - __ir_min(a, b) + sum; }
__device__ unsigned __usad(unsigned a, unsigned b, unsigned sum) {
    return __ir_max(a, b) - __ir_min(a, b) + sum;
}

// Averages that cannot overflow, rounded down or (r) up.
__device__ int __rhadd(int a, int b) { return (a | b) - ((a ^ b) >> 1); }
__device__ unsigned __uhadd(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }
__device__ unsigned __urhadd(unsigned a, unsigned b) { return (a | b) - ((a ^ b) >> 1); }

// Dot products of four bytes with four bytes, or of two shorts with the low or the high two bytes.
#define DOT_PRODUCTS(T, Byte, Short, Bytes, Shorts)                                          \
    __device__ T __dp4a(T a, T b, T sum) {                                                   \
        return sum + (Byte)a * (Byte)b + (Byte)(a >> 8) * (Byte)(b >> 8) +                   \
               (Byte)(a >> 16) * (Byte)(b >> 16) + (a >> 24) * (b >> 24);                    \
    }                                                                                        \
    __device__ T __dp2a_lo(T a, T b, T sum) {                                                \
        return sum + (Short)a * (Byte)b + (a >> 16) * (Byte)(b >> 8);                        \
    }                                                                                        \
    __device__ T __dp2a_hi(T a, T b, T sum) { return __dp2a_lo(a, b >> 16, sum); }           \
    __device__ T __dp4a(Bytes a, Bytes b, T sum) {                                           \
        return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;                          \
    }                                                                                        \
    __device__ T __dp2a_lo(Shorts a, Bytes b, T sum) { return sum + a.x * b.x + a.y * b.y; } \
    __device__ T __dp2a_hi(Shorts a, Bytes b, T sum) { return sum + a.x * b.z + a.y * b.w; }

DOT_PRODUCTS(int, signed char, short, char4, short2)
DOT_PRODUCTS(unsigned, unsigned char, unsigned short, uchar4, ushort2)
