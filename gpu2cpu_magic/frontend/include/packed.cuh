// CUDA's "SIMD intrinsics", which treat an unsigned int as two 16-bit elements or four 8-bit ones.
// They all share one loop. Its last three arguments are always constants, so inlining leaves only one case.

__device__ int __element(unsigned word, int start, int bits, bool is_signed) {
    unsigned at_the_top = word << (32 - bits - start);
    return is_signed ? (int)at_the_top >> (32 - bits) : at_the_top >> (32 - bits);
}

__device__ int __saturate_to(int x, int bits, bool is_signed) {
    int lowest = is_signed ? -(1 << (bits - 1)) : 0;
    return max(lowest, min(lowest + (1 << bits) - 1, x));
}

enum __packed_operation {
    __ADD, __SUBTRACT, __ADD_SATURATING, __SUBTRACT_SATURATING, __DISTANCE, __DISTANCE_SATURATING,
    __AVERAGE, __HALF_SUM, __SMALLER, __LARGER, __EQUAL, __LESS
};

__device__ int __combine(int x, int y, int operation, int bits, bool is_signed) {
    return operation == __ADD                   ? x + y
         : operation == __SUBTRACT              ? x - y
         : operation == __ADD_SATURATING        ? __saturate_to(x + y, bits, is_signed)
         : operation == __SUBTRACT_SATURATING   ? __saturate_to(x - y, bits, is_signed)
         : operation == __DISTANCE              ? abs(x - y)
         : operation == __DISTANCE_SATURATING   ? __saturate_to(abs(x - y), bits, is_signed)
         : operation == __AVERAGE               ? (x + y + (x + y >= 0)) >> 1  // Halves go away from zero.
         : operation == __HALF_SUM              ? (x + y) >> 1
         : operation == __SMALLER               ? min(x, y)
         : operation == __LARGER                ? max(x, y)
         : operation == __EQUAL                 ? -(x == y)
                                                : -(x < y);
}

__device__ unsigned __packed(unsigned a, unsigned b, int operation, int bits, bool is_signed) {
    unsigned result = 0;
    for (int start = 0; start < 32; start += bits) {
        int x = __element(a, start, bits, is_signed), y = __element(b, start, bits, is_signed);
        result |= (__combine(x, y, operation, bits, is_signed) & ((1u << bits) - 1)) << start;
    }
    return result;
}

__device__ unsigned __sum_of_2(unsigned word) { return (word & 0xffff) + (word >> 16); }
__device__ unsigned __sum_of_4(unsigned word) {
    return __sum_of_2((word & 0xff00ff) + (word >> 8 & 0xff00ff));
}

#define OF_ONE(name, result) __device__ unsigned name(unsigned a) { return result; }
#define OF_TWO(name, result) __device__ unsigned name(unsigned a, unsigned b) { return result; }

// Where a comparison holds, __vcmp sets every bit of the element, and __vset sets it to 1.
#define COMPARISON(name, ones, result) \
    OF_TWO(__vcmp##name, result)       \
    OF_TWO(__vset##name, __vcmp##name(a, b) & ones)

// `t` is s for signed elements or u for unsigned ones, and `n` is how many there are.
#define WITH_SIGN(t, is_signed, n, bits, ones)                                      \
    OF_TWO(__vadd##t##s##n, __packed(a, b, __ADD_SATURATING, bits, is_signed))      \
    OF_TWO(__vsub##t##s##n, __packed(a, b, __SUBTRACT_SATURATING, bits, is_signed)) \
    OF_TWO(__vabsdiff##t##n, __packed(a, b, __DISTANCE, bits, is_signed))           \
    OF_TWO(__vsad##t##n, __sum_of_##n(__vabsdiff##t##n(a, b)))                      \
    OF_TWO(__vavg##t##n, __packed(a, b, __AVERAGE, bits, is_signed))                \
    OF_TWO(__vmin##t##n, __packed(a, b, __SMALLER, bits, is_signed))                \
    OF_TWO(__vmax##t##n, __packed(a, b, __LARGER, bits, is_signed))                 \
    COMPARISON(lt##t##n, ones, __packed(a, b, __LESS, bits, is_signed))             \
    COMPARISON(gt##t##n, ones, __vcmplt##t##n(b, a))                                \
    COMPARISON(le##t##n, ones, ~__vcmplt##t##n(b, a))                               \
    COMPARISON(ge##t##n, ones, ~__vcmplt##t##n(a, b))

#define WITH_COUNT(n, bits, ones)                                 \
    WITH_SIGN(s, true, n, bits, ones)                             \
    WITH_SIGN(u, false, n, bits, ones)                            \
    OF_TWO(__vadd##n, __packed(a, b, __ADD, bits, false))         \
    OF_TWO(__vsub##n, __packed(a, b, __SUBTRACT, bits, false))    \
    OF_TWO(__vhaddu##n, __packed(a, b, __HALF_SUM, bits, false))  \
    COMPARISON(eq##n, ones, __packed(a, b, __EQUAL, bits, false)) \
    COMPARISON(ne##n, ones, ~__vcmpeq##n(a, b))                   \
    OF_ONE(__vneg##n, __vsub##n(0, a))                            \
    OF_ONE(__vnegss##n, __vsubss##n(0, a))                        \
    OF_ONE(__vabs##n, __vabsdiffs##n(a, 0))                       \
    OF_ONE(__vabsss##n, __packed(a, 0, __DISTANCE_SATURATING, bits, true))

WITH_COUNT(2, 16, 0x00010001u)
WITH_COUNT(4, 8, 0x01010101u)
