// <limits>. `long double` has the precision of `double`.

namespace std {

enum float_round_style {
    round_indeterminate = -1, round_toward_zero, round_to_nearest, round_toward_infinity, round_toward_neg_infinity
};
enum float_denorm_style { denorm_indeterminate = -1, denorm_absent, denorm_present };

#define LIMIT(name, value) __device__ static constexpr T name() noexcept { return value; }

template <class T> struct __no_limits {
    static constexpr bool is_specialized = false, is_signed = false, is_integer = false, is_exact = false,
                          is_bounded = false, is_modulo = false, is_iec559 = false, traps = false,
                          has_infinity = false, has_quiet_NaN = false, has_signaling_NaN = false,
                          has_denorm_loss = false, tinyness_before = false;
    static constexpr int radix = 0, digits = 0, digits10 = 0, max_digits10 = 0,
                         min_exponent = 0, min_exponent10 = 0, max_exponent = 0, max_exponent10 = 0;
    static constexpr float_denorm_style has_denorm = denorm_absent;
    static constexpr float_round_style round_style = round_toward_zero;
    LIMIT(min, T()) LIMIT(max, T()) LIMIT(lowest, T()) LIMIT(epsilon, T()) LIMIT(round_error, T())
    LIMIT(infinity, T()) LIMIT(quiet_NaN, T()) LIMIT(signaling_NaN, T()) LIMIT(denorm_min, T())
};

template <class T> struct __integer_limits : __no_limits<T> {
    static constexpr bool is_specialized = true, is_integer = true, is_exact = true, is_bounded = true, traps = true;
    static constexpr bool is_signed = (T)-1 < (T)0;
    static constexpr bool is_modulo = !is_signed && !__is_same(T, bool);
    static constexpr int radix = 2;
    static constexpr int digits = __is_same(T, bool) ? 1 : 8 * (int)sizeof(T) - is_signed;
    static constexpr int digits10 = digits * 30103 / 100000;  // log10(2)
    LIMIT(max, (T)((((T)1 << (digits - 1)) - 1) * 2 + 1))     // 2^digits - 1, with no overflow on the way
    LIMIT(min, (T)(is_signed ? -max() - 1 : 0))
    LIMIT(lowest, min())
};

#define BY_WIDTH(of_float, of_double) (sizeof(T) == 4 ? of_float : of_double)

template <class T> struct __floating_limits {
    static constexpr bool is_specialized = true, is_signed = true, is_integer = false, is_exact = false,
                          is_bounded = true, is_modulo = false, is_iec559 = true, traps = false,
                          has_infinity = true, has_quiet_NaN = true, has_signaling_NaN = true,
                          has_denorm_loss = false, tinyness_before = false;
    static constexpr int radix = 2, digits = BY_WIDTH(24, 53), digits10 = BY_WIDTH(6, 15), max_digits10 = BY_WIDTH(9, 17),
                         min_exponent = BY_WIDTH(-125, -1021), min_exponent10 = BY_WIDTH(-37, -307),
                         max_exponent = BY_WIDTH(128, 1024), max_exponent10 = BY_WIDTH(38, 308);
    static constexpr float_denorm_style has_denorm = denorm_present;
    static constexpr float_round_style round_style = round_to_nearest;
    LIMIT(min, (T)BY_WIDTH(FLT_MIN, DBL_MIN))
    LIMIT(max, (T)BY_WIDTH(FLT_MAX, DBL_MAX))
    LIMIT(lowest, -max())
    LIMIT(epsilon, (T)BY_WIDTH(FLT_EPSILON, DBL_EPSILON))
    LIMIT(denorm_min, (T)BY_WIDTH(1.40129846e-45f, 4.9406564584124654e-324))
    LIMIT(round_error, 0.5f)
    LIMIT(infinity, INFINITY)
    LIMIT(quiet_NaN, NAN)

    // A conversion would make it quiet, so each width has its own bits.
    __device__ static constexpr T signaling_NaN() noexcept {
        if constexpr (sizeof(T) == 4) return __ir_bitcast_f32(0x7fa00000);
        else return __ir_bitcast_f64(0x7ff4000000000000ul);
    }
};

template <class T> struct numeric_limits : __no_limits<T> {};
template <class T> struct numeric_limits<const T> : numeric_limits<T> {};
template <class T> struct numeric_limits<volatile T> : numeric_limits<T> {};
template <class T> struct numeric_limits<const volatile T> : numeric_limits<T> {};

#define INTEGER(T) template <> struct numeric_limits<T> : __integer_limits<T> {};
#define BOTH_SIGNS(T) INTEGER(signed T) INTEGER(unsigned T)
#define FLOATING(T) template <> struct numeric_limits<T> : __floating_limits<T> {};

INTEGER(bool) INTEGER(char)
BOTH_SIGNS(char) BOTH_SIGNS(short) BOTH_SIGNS(int) BOTH_SIGNS(long) BOTH_SIGNS(long long) BOTH_SIGNS(__int128)
FLOATING(float) FLOATING(double) FLOATING(long double)

}
