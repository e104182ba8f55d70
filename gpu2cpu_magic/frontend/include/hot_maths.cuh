// The float functions that kernels spend their time in. They use no tables and (but for the sine of a huge
// angle) no branches, so they are inlined and vectorised with their caller like any other arithmetic.
//
// Each reduces its argument to a short interval, and evaluates a polynomial there by Horner's rule.
// The polynomials are minimax fits, weighted by the result's last place, of the lowest degree that keeps
// within CUDA's error bounds. docs/library.md has the measured errors.

// Adding 1.5 * 2^23 pushes a float's fraction off its end. That rounds it to a whole number, which can then
// be read from the low bits of the sum, or recovered as a float by subtracting again.
#define ROUNDER 12582912.0f

// Unlike fminf and fmaxf, these let a NaN through, and are one instruction each.
#define AT_MOST(limit, x) __ir_select(x > limit, limit, x)
#define AT_LEAST(limit, x) __ir_select(x < limit, limit, x)

// ---- Exponentials: b^x = 2^n * b^r, where n is whole and r is small.

// A float's exponent is stored with 127 added. Rounding with this adds that twice, for __scale.
#define BIASED_ROUNDER (ROUNDER + 254.0f)

// p * 2^n, given n + BIASED_ROUNDER. Two half steps reach the subnormals and infinity, which one could not.
__device__ float __scale(float p, float rounded) {
    unsigned biased = __ir_bitcast_u32(rounded), half = biased >> 1 << 23;
    return p * __ir_bitcast_f32(half) * __ir_bitcast_f32((biased << 23) - half);
}

// 2^r on [-1/2, 1/2]
__device__ float __exp2_near_zero(float r) {
    float p = 0.0013224565f * r + 0.009671722f;
    p = p * r + 0.05550896f;
    p = p * r + 0.24022238f;
    p = p * r + 0.6931468f;
    return p * r + 1.0f;
}

__device__ float exp2f(float x) {
    x = AT_MOST(129.0f, x);
    x = AT_LEAST(-152.0f, x);
    float rounded = x + BIASED_ROUNDER, n = rounded - BIASED_ROUNDER;
    return __scale(__exp2_near_zero(x - n), rounded);
}

__device__ float expf(float x) {
    x = AT_MOST(89.0f, x);
    x = AT_LEAST(-105.0f, x);
    float rounded = x * 1.442695f + BIASED_ROUNDER, n = rounded - BIASED_ROUNDER;
    float r = n * -0.6931472f + x;  // Take off n log(2), in two parts: one float does not hold enough of it.
    r = n * 1.9046542e-9f + r;
    float p = 0.008300756f * r + 0.04188385f;  // e^r on [-log(2)/2, log(2)/2]
    p = p * r + 0.16667248f;
    p = p * r + 0.499993f;
    p = p * r + 1.0f;
    return __scale(p * r + 1.0f, rounded);
}

__device__ float exp10f(float x) {
    x = AT_MOST(39.0f, x);
    x = AT_LEAST(-46.0f, x);
    float rounded = x * 3.321928f + BIASED_ROUNDER, n = rounded - BIASED_ROUNDER;
    float r = n * -0.30103f + x;
    r = n * 1.4320989e-8f + r;
    float p = 0.20552042f * r + 0.541826f;  // 10^r on [-log10(2)/2, log10(2)/2]
    p = p * r + 1.1713203f;
    p = p * r + 2.034656f;
    p = p * r + 2.6509485f;
    p = p * r + 2.3025851f;
    return __scale(p * r + 1.0f, rounded);
}

// ---- Logarithms: x = 2^n * (1 + f), where 1 + f lies between sqrt(1/2) and sqrt(2).

#define SQRT_HALF_BITS 0x3f3504f3

// An integer with n in its top nine bits, and f's place in its interval in the rest.
// Subnormals are scaled up first.
__device__ int __log_split(float x) {
    return __ir_select(x < FLT_MIN, __ir_bitcast_i32(x * 8388608.0f) - (SQRT_HALF_BITS + (23 << 23)),
                       __ir_bitcast_i32(x) - SQRT_HALF_BITS);
}

__device__ float __log_fraction(int split) {
    return __ir_bitcast_f32((split & 0x7fffff) + SQRT_HALF_BITS) - 1.0f;
}

// f is finite whatever x is, so where the logarithm is infinite or NaN, it is enough that n be so.
__device__ float __log_exponent(int split, float x) {
    float n = __ir_select(x < INFINITY, (float)(split >> 23), x);
    n = __ir_select(x == 0.0f, -INFINITY, n);
    return __ir_select(x < 0.0f, NAN, n);
}

// (log(1 + f) - f) / f^2 on [sqrt(1/2) - 1, sqrt(2) - 1]
__device__ float __log_curvature(float f) {
    float p = 0.08844647f * f - 0.1432123f;
    p = p * f + 0.14880668f;
    p = p * f - 0.16565454f;
    p = p * f + 0.19965404f;
    p = p * f - 0.25002137f;
    p = p * f + 0.33333874f;
    return p * f - 0.49999985f;
}

__device__ float logf(float x) {
    int split = __log_split(x);
    float f = __log_fraction(split), n = __log_exponent(split, x);
    return n * 0.6931472f + __ir_fma(__log_curvature(f), f * f, f);
}

// With log10(2) in two parts, 10, 100, 1000, ... have whole logarithms.
__device__ float log10f(float x) {
    int split = __log_split(x);
    float f = __log_fraction(split), n = __log_exponent(split, x);
    float small_terms = __ir_fma(__log_curvature(f), f * f * 0.4342945f, n * 1.5481334e-8f);
    return n * 0.30102998f + __ir_fma(f, 0.4342945f, small_terms);
}

__device__ float log2f(float x) {
    int split = __log_split(x);
    float f = __log_fraction(split), n = __log_exponent(split, x);
    float p = 0.12599061f * f - 0.20727472f;  // log2(1 + f) on the same interval
    p = p * f + 0.21562143f;
    p = p * f - 0.2389553f;
    p = p * f + 0.28793827f;
    p = p * f - 0.36070246f;
    p = p * f + 0.48090914f;
    p = p * f - 0.7213474f;
    return n + __ir_fma(f, 1.442695f, p * (f * f));
}

// ---- Powers: 2^(y log2 x). The exponential magnifies the logarithm's error, so both are done in doubles.
// That also makes the result exact whenever it is a whole number that a float can hold, as in powf(10, 3).

__device__ double __wide_log2(float x) {
    int split = __log_split(x);
    double f = __log_fraction(split), s = f / (f + 2.0), square = s * s;
    double p = 0.4317369626354304 * square + 0.5767143527634687;  // log2((1 + s) / (1 - s)) for |s| < 0.1716
    p = p * square + 0.9617988477394531;
    p = p * square + 2.885390079789889;
    return p * s + __log_exponent(split, x);
}

__device__ float __wide_exp2(double x) {
    x = AT_MOST(129.0, x);
    x = AT_LEAST(-152.0, x);
    double rounder = 6755399441055744.0 + 1023.0, rounded = x + rounder, r = x - (rounded - rounder);
    double p = 0.00015353362157008872 * r + 0.0013398874425952945;  // 2^r on [-1/2, 1/2]
    p = p * r + 0.009618437356729336;
    p = p * r + 0.055503324710832136;
    p = p * r + 0.24022647913637224;
    p = p * r + 0.6931472028551012;
    return (p * r + 1.0) * __ir_bitcast_f64(__ir_bitcast_u64(rounded) << 52);
}

// When y is a constant, most of the special cases fold away; when it is 2, everything else does.
__device__ float powf(float x, float y) {
    float size = __ir_abs(x), power = __wide_exp2(y * __wide_log2(size));
    power = __ir_select(size == 1.0f, __ir_select(y == y, 1.0f, __ir_select(x > 0.0f, x, y)), power);
    bool whole = __ir_trunc(y) == y, even = __ir_trunc(0.5f * y) * 2.0f == y;
    float odd_power = __ir_copysign(power, x);
    float fractional_power = __ir_select(x < 0.0f, __ir_select(size < INFINITY, NAN, power), power);
    power = __ir_select(even, power, __ir_select(whole, odd_power, fractional_power));
    return __ir_select(y == 2.0f, x * x, __ir_select(y == 0.0f, 1.0f, power));
}

// ---- Sine and cosine: |x| = n pi + r, and the sign alternates with n.

// Past this, three floats do not hold enough of pi.
#define HUGE_ANGLE 100000.0f

// sin(angle - n pi), with its sign flipped if the top bit of `flip` is set.
// The last bits of the coefficients are chosen so that the result reaches 1 at pi/2 and never passes it.
__device__ float __reduced_sine(float angle, float n, unsigned flip) {
    float r = n * -3.1415927f + angle;
    r = n * 8.742278e-8f + r;
    r = n * 3.430249e-15f + r;
    float square = r * r;
    float p = 2.6036178e-6f * square - 0.00019809479f;  // sin(r) on [-pi/2, pi/2], and a little beyond
    p = p * square + 0.008333076f;
    p = p * square - 0.1666666f;
    return __ir_bitcast_f32(__ir_bitcast_u32(__ir_fma(p, square * r, r)) ^ flip);
}

__device__ float sinf(float x) {
    float angle = __ir_abs(x), rounded = angle * 0.31830987f + ROUNDER;
    unsigned flip = (__ir_bitcast_u32(rounded) << 31) ^ (__ir_bitcast_u32(x) & 0x80000000u);
    float sine = __reduced_sine(angle, rounded - ROUNDER, flip);
    if (angle > HUGE_ANGLE) sine = __ir_libm("sinf", x);
    return sine;
}

// cos(x) = sin(x + pi/2), so n falls half way between whole numbers.
__device__ float cosf(float x) {
    float angle = __ir_abs(x), rounded = (angle * 0.31830987f + 0.5f) + ROUNDER;
    float cosine = __reduced_sine(angle, (rounded - ROUNDER) - 0.5f, __ir_bitcast_u32(rounded) << 31);
    if (angle > HUGE_ANGLE) cosine = __ir_libm("cosf", x);
    return cosine;
}

__device__ void sincosf(float x, float *sine, float *cosine) { *sine = sinf(x); *cosine = cosf(x); }

// ---- Two S-shaped curves. Each lane works out a formula for the middle and one for the tails, and picks.

__device__ float tanhf(float x) {
    float size = __ir_abs(x), square = x * x;
    float p = 0.0164158f * square - 0.052665062f;  // tanh(x) on [0, 0.55]
    p = p * square + 0.13320798f;
    p = p * square - 0.3333297f;
    float middle = __ir_fma(p * square, size, size);

    // 1 - 2 / (e^2x + 1), where e^2x = 2^n * 2^r is never too large for one step of scaling.
    float clamped = AT_MOST(10.0f, size), rounded = clamped * 2.88539f + (ROUNDER + 127.0f);
    float r = clamped * 2.88539f + ((ROUNDER + 127.0f) - rounded);
    float two_to_the_n = __ir_bitcast_f32(__ir_bitcast_u32(rounded) << 23);
    float tail = 1.0f - 2.0f / (__exp2_near_zero(r) * two_to_the_n + 1.0f);
    return __ir_copysign(__ir_select(size < 0.55f, middle, tail), x);
}

__device__ float erff(float x) {
    float size = __ir_abs(x), square = x * x;
    float p = -0.00056586653f * square + 0.0049251025f;  // erf(x) / x - 1 on [0, 1]
    p = p * square - 0.02671874f;
    p = p * square + 0.11280482f;
    p = p * square - 0.3761237f;
    p = p * square + 0.12837914f;
    float middle = p * x + x;

    // 1 - erf(x) falls too steeply for a polynomial, but its fourth root does not. That saves an exponential.
    float t = AT_MOST(4.0f, size) - 1.0f;
    float q = -0.00019236212f * t + 0.002020588f;  // (1 - erf(1 + t))^(1/4) on [0, 3]
    q = q * t - 0.0065819584f;
    q = q * t - 0.0028378228f;
    q = q * t + 0.050438497f;
    q = q * t + 0.004395837f;
    q = q * t - 0.41549042f;
    q = q * t + 0.62976956f;
    q = q * q;
    return __ir_select(size < 1.0f, middle, __ir_copysign(__ir_fma(-q, q, 1.0f), x));
}

// ---- CUDA's fast forms trade accuracy for a GPU's special hardware, which a CPU does not have.

__device__ float __expf(float x) { return expf(x); }
__device__ float __exp10f(float x) { return exp10f(x); }
__device__ float __logf(float x) { return logf(x); }
__device__ float __log2f(float x) { return log2f(x); }
__device__ float __log10f(float x) { return log10f(x); }
__device__ float __sinf(float x) { return sinf(x); }
__device__ float __cosf(float x) { return cosf(x); }
__device__ float __tanhf(float x) { return tanhf(x); }
__device__ void __sincosf(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }

// This is how CUDA defines it, so a negative x gives NaN here as it does there.
__device__ float __powf(float x, float y) { return exp2f(y * log2f(x)); }

// The CPU's divider does both steps, while the rest of the core gets on with the caller's arithmetic.
__device__ float rsqrtf(float x) { return 1 / __ir_sqrt(x); }
__device__ float rsqrt(float x) { return rsqrtf(x); }
__device__ double rsqrt(double x) { return 1 / __ir_sqrt(x); }
