// The work on `__int128` that is too long for lowering/wide.py to write out. Each takes either sign, as bits.

// Long division, a bit at a time, unless both numbers fit in one word.
__device__ constexpr __uint128_t __wide_divide(__uint128_t a, __uint128_t b, bool is_signed, bool wants_remainder) {
    bool a_is_negative = is_signed && (__int128)a < 0, b_is_negative = is_signed && (__int128)b < 0;
    if (a_is_negative) a = -a;
    if (b_is_negative) b = -b;
    __uint128_t quotient = 0, remainder = 0;
    if ((a | b) >> 64 == 0 || b == 0) {
        quotient = (unsigned long)a / (unsigned long)b;
        remainder = a - quotient * b;
    } else {
        for (int bit = 127; bit >= 0; bit--) {
            bool overflows = (__int128)remainder < 0;
            remainder = remainder << 1 | (a >> bit & 1);
            quotient <<= 1;
            if (overflows || remainder >= b) {
                remainder -= b;
                quotient |= 1;
            }
        }
    }
    if (wants_remainder) return a_is_negative ? -remainder : remainder;
    return a_is_negative != b_is_negative ? -quotient : quotient;
}

// Keeps the top 64 bits, of which the last says whether any lower one is set, so that it is rounded only once.
template <class Real> __device__ constexpr Real __wide_to_real(__uint128_t a, bool is_signed) {
    bool is_negative = is_signed && (__int128)a < 0;
    if (is_negative) a = -a;
    unsigned long high = a >> 64;
    int dropped = high ? 64 - __ir_leading_zeros(high) : 0;
    unsigned long top = (unsigned long)(a >> dropped) | (a >> dropped << dropped != a);
    Real size = dropped ? (Real)top * (Real)(1ul << (dropped - 1)) * 2 : (Real)top;
    return is_negative ? -size : size;
}

__device__ constexpr float __wide_to_float(__uint128_t a, bool is_signed) { return __wide_to_real<float>(a, is_signed); }
__device__ constexpr double __wide_to_double(__uint128_t a, bool is_signed) { return __wide_to_real<double>(a, is_signed); }

__device__ constexpr __uint128_t __wide_from_double(double x) {
    double size = x < 0 ? -x : x;
    unsigned long high = size * 0x1p-64;
    __uint128_t whole = (__uint128_t)high << 64 | (unsigned long)(size - (double)high * 0x1p64);
    return x < 0 ? -whole : whole;
}
