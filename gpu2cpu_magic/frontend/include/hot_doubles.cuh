// The commonest double functions, written as those of hot_maths.cuh are, so that they vectorise too.
// The polynomials are Taylor series, cut off where the next term is far below the last place.

// Adding 1.5 * 2^52 rounds a double to a whole number, which is then in the low bits of the sum.
#define ROUNDER 6755399441055744.0

// log(2), in two parts. The first ends in zeros, so that its product with an exponent is exact.
#define LOG_2_HIGH 0.6931471803691238
#define LOG_2_LOW 1.9082149292705877e-10

// e^x = 2^n * e^r, where |r| <= log(2) / 2.
__device__ double __double_exp(double x) {
    x = __ir_select(x > 710.0, 710.0, x);
    x = __ir_select(x < -746.0, -746.0, x);
    double rounded = x * 1.4426950408889634 + (ROUNDER + 2046.0), n = rounded - (ROUNDER + 2046.0);
    double r = n * -LOG_2_LOW + (n * -LOG_2_HIGH + x);
    double p = r * (1.0 / 6227020800) + 1.0 / 479001600;
    p = p * r + 1.0 / 39916800;
    p = p * r + 1.0 / 3628800;
    p = p * r + 1.0 / 362880;
    p = p * r + 1.0 / 40320;
    p = p * r + 1.0 / 5040;
    p = p * r + 1.0 / 720;
    p = p * r + 1.0 / 120;
    p = p * r + 1.0 / 24;
    p = p * r + 1.0 / 6;
    p = p * r + 1.0 / 2;
    // Two half steps, each with the bias of 1023, reach the subnormals and infinity.
    unsigned long biased = __ir_bitcast_u64(rounded), half = biased >> 1 << 52;
    return (1.0 + __ir_fma(p, r * r, r)) * __ir_bitcast_f64(half) * __ir_bitcast_f64((biased << 52) - half);
}

#define SQRT_HALF_BITS 0x3fe6a09e667f3bcdl

// x = 2^n * (1 + f). With s = f / (2 + f), log(1 + f) = 2s + 2s^3 / 3 + ..., and 2s = f - f^2 / 2 + s f^2 / 2.
__device__ double __double_log(double x) {
    long split = __ir_select(x < DBL_MIN, __ir_bitcast_i64(x * 18014398509481984.0) - (54l << 52),
                             __ir_bitcast_i64(x)) - SQRT_HALF_BITS;
    double f = __ir_bitcast_f64((split & 0xfffffffffffffl) + SQRT_HALF_BITS) - 1.0, n = (int)(split >> 52);
    double s = f / (2.0 + f), square = s * s, half_square = 0.5 * f * f;
    double p = square * (2.0 / 21) + 2.0 / 19;
    p = p * square + 2.0 / 17;
    p = p * square + 2.0 / 15;
    p = p * square + 2.0 / 13;
    p = p * square + 2.0 / 11;
    p = p * square + 2.0 / 9;
    p = p * square + 2.0 / 7;
    p = p * square + 2.0 / 5;
    p = p * square + 2.0 / 3;
    double small_terms = __ir_fma(s, p * square + half_square, n * LOG_2_LOW) - half_square;
    double logarithm = __ir_select(x < INFINITY, n * LOG_2_HIGH + (f + small_terms), x);
    return __ir_select(x < 0.0, (double)NAN, __ir_select(x == 0.0, (double)-INFINITY, logarithm));
}

// Past this, three doubles do not hold enough of pi.
#define HUGE_ANGLE 1e9

// sin(angle + quarters * pi / 2). The angle is n pi / 2 + r, and n chooses between +-sin(r) and +-cos(r).
__device__ double __turned_sine(double angle, unsigned long quarters) {
    double rounded = angle * 0.6366197723675814 + ROUNDER, n = rounded - ROUNDER;
    double r = n * -1.5707963267948966 + angle;
    r = n * -6.123233995736766e-17 + r;
    r = n * 1.4973849048591698e-33 + r;
    double square = r * r;
    double p = square * (1.0 / 355687428096000) - 1.0 / 1307674368000;
    p = p * square + 1.0 / 6227020800;
    p = p * square - 1.0 / 39916800;
    p = p * square + 1.0 / 362880;
    p = p * square - 1.0 / 5040;
    p = p * square + 1.0 / 120;
    p = p * square - 1.0 / 6;
    double q = square * (1.0 / 20922789888000) - 1.0 / 87178291200;
    q = q * square + 1.0 / 479001600;
    q = q * square - 1.0 / 3628800;
    q = q * square + 1.0 / 40320;
    q = q * square - 1.0 / 720;
    q = q * square + 1.0 / 24;
    quarters += __ir_bitcast_u64(rounded);
    double sine = __ir_fma(p, square * r, r), cosine = (q * square - 0.5) * square + 1.0;
    double size = __ir_select((quarters & 1) != 0, cosine, sine);
    return __ir_bitcast_f64(__ir_bitcast_u64(size) ^ quarters >> 1 << 63);
}

__device__ double __double_sin(double x) {
    double sine = __turned_sine(__ir_abs(x), __ir_bitcast_u64(x) >> 63 << 1);
    sine = __ir_select(x == 0.0, x, sine);
    if (__ir_abs(x) > HUGE_ANGLE) sine = __ir_libm("sin", x);
    return sine;
}

__device__ double __double_cos(double x) {
    double cosine = __turned_sine(__ir_abs(x), 1);
    if (__ir_abs(x) > HUGE_ANGLE) cosine = __ir_libm("cos", x);
    return cosine;
}
