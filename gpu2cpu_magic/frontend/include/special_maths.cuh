// Functions that CUDA has and the C library lacks. They are rare, so they aim to be short, not fast.
// Each float form is the double form, rounded.

#define FLOAT_FORMS(name)                                         \
    __device__ float name##f(float x) { return name((double)x); } \
    __device__ float name(float x) { return name##f(x); }

#define HALF_SQRT_PI 0.886226925452758

// One Newton step on y^-3 = x repairs the two roundings.
__device__ double rcbrt(double x) {
    double y = 1 / cbrt(x), square = y * y, error = fma(x * y, square, -1.0);
    error += fma(x, y, -(x * y)) * square + x * y * fma(y, y, -square);
    return isfinite(error) ? y - y * (error / 3) : y;
}

FLOAT_FORMS(rcbrt)

// ---- sin(pi x) and cos(pi x). Unlike 2 pi, a period of 2 can be taken off exactly.

__device__ double __within_one_period(double x) { return x - 2 * rint(x / 2); }

// The second constant is what M_PI lacks of pi.
__device__ double __sin_of_pi_times(double x) { return sin(fma(x, M_PI, x * 1.2246467991473532e-16)); }

__device__ double sinpi(double x) {
    double r = __within_one_period(x), size = __sin_of_pi_times(fmin(fabs(r), 1 - fabs(r)));
    return copysign(size, size == 0 ? x : r);
}

__device__ double cospi(double x) { return __sin_of_pi_times(0.5 - fabs(__within_one_period(x))); }

FLOAT_FORMS(sinpi)
FLOAT_FORMS(cospi)

__device__ void sincospi(double x, double *sine, double *cosine) { *sine = sinpi(x); *cosine = cospi(x); }
__device__ void sincospif(float x, float *sine, float *cosine) { *sine = sinpif(x); *cosine = cospif(x); }
__device__ void sincospi(float x, float *sine, float *cosine) { sincospif(x, sine, cosine); }

// ---- The error function's family

// exp(x^2) erfc(x). For a large x, where one factor overflows and the other vanishes, Laplace's continued
// fraction converges quickly.
__device__ double erfcx(double x) {
    if (x > 8) {
        double denominator = x;
        for (int k = 12; k > 0; k--) denominator = x + 0.5 * k / denominator;
        return M_2_SQRTPI / 2 / denominator;
    }
    double square = x * x, product = exp(square) * erfc(x);
    return isinf(product) ? product : product + product * fma(x, x, -square);
}

// Newton's method, for |p| <= 1/2.
__device__ double __erfinv_near_zero(double p) {
    double x = HALF_SQRT_PI * p * (1 + M_PI / 12 * p * p);
    for (int step = 0; step < 3; step++) x -= (erf(x) - p) * HALF_SQRT_PI * exp(x * x);
    return copysign(x, p);
}

// Newton's method on log(erfc(x)), which is nearly a parabola and never underflows, for q <= 1/2.
__device__ double __erfcinv_in_the_tail(double q) {
    double depth = -log(q), x = sqrt(depth - log(M_PI * depth) / 2);
    for (int step = 0; step < 4; step++) {
        double scaled = erfcx(x);
        x += (log(scaled) + fma(-x, x, depth)) * HALF_SQRT_PI * scaled;
    }
    return q == 0 ? HUGE_VAL : x;
}

__device__ double erfinv(double p) {
    return fabs(p) <= 0.5 ? __erfinv_near_zero(p) : copysign(__erfcinv_in_the_tail(1 - fabs(p)), p);
}

__device__ double erfcinv(double q) {
    if (fabs(1 - q) < 0.5) return __erfinv_near_zero(1 - q);
    return copysign(__erfcinv_in_the_tail(fmin(q, 2 - q)), 1 - q);
}

// Far down the tail, erfc magnifies the rounding error of its argument z by 2 z^2, so we put that back.
__device__ double normcdf(double x) {
    double z = -x * M_SQRT1_2, lost = fma(-x, M_SQRT1_2, -z) + x * 4.833646656726457e-17, p = erfc(z) / 2;
    return z > 0 && p > 0 ? p - p * ((z + sqrt(z * z + 1.5)) * lost) : p;
}

__device__ double normcdfinv(double p) { return 0 - M_SQRT2 * erfcinv(2 * p); }

FLOAT_FORMS(erfcx)
FLOAT_FORMS(erfinv)
FLOAT_FORMS(erfcinv)
FLOAT_FORMS(normcdf)
FLOAT_FORMS(normcdfinv)

// ---- Bessel functions

__device__ double j0(double x) { return __ir_libm("j0", x); }
__device__ double j1(double x) { return __ir_libm("j1", x); }
__device__ double y0(double x) { return __ir_libm("y0", x); }
__device__ double y1(double x) { return __ir_libm("y1", x); }

// Order n from orders 0 and 1. This is stable for Y always, and for J while n < |x|.
__device__ double __bessel_upwards(int n, double x, double current, double next) {
    for (int k = 1; k <= n; k++) {
        double after = isinf(next) ? next : 2.0 * k / x * next - current;
        current = next;
        next = after;
    }
    return current;
}

__device__ double yn(int n, double x) { return n < 0 ? NAN : __bessel_upwards(n, x, y0(x), y1(x)); }

// Past |x|, the ratios J(k) / J(k - 1) are stable downwards, and soon forget where they began.
__device__ double jn(int n, double x) {
    if (n < 0) return NAN;
    int last_stable = fmin((double)n, fabs(x));
    double result = __bessel_upwards(last_stable, x, j0(x), j1(x)), ratio = 0;
    if (last_stable == n) return result;
    for (long k = n + 20l + (long)(10 * cbrt((double)n)); k > last_stable; k--) {
        ratio = x / (2.0 * k - x * ratio);
        if (k <= n) result *= ratio;
    }
    return result;
}

// I0 or I1 for x >= 0: the power series, or for a large x the asymptotic one.
__device__ double __modified_bessel(int order, double x) {
    double sum = 1;
    if (x < 20) {
        for (int k = 40; k > 0; k--) sum = 1 + sum * x / (4 * k * (k + order)) * x;
        return order ? sum * x / 2 : sum;
    }
    for (int k = 30; k > 0; k--) sum = 1 + sum * ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
    double root = exp(x / 2);  // exp(x) overflows before the result does.
    return isinf(root) ? root : sum * root / sqrt(2 * M_PI * x) * root;
}

__device__ double cyl_bessel_i0(double x) { return __modified_bessel(0, fabs(x)); }
__device__ double cyl_bessel_i1(double x) { return copysign(__modified_bessel(1, fabs(x)), x); }

FLOAT_FORMS(j0)
FLOAT_FORMS(j1)
FLOAT_FORMS(y0)
FLOAT_FORMS(y1)
FLOAT_FORMS(cyl_bessel_i0)
FLOAT_FORMS(cyl_bessel_i1)

__device__ float jnf(int n, float x) { return jn(n, (double)x); }
__device__ float ynf(int n, float x) { return yn(n, (double)x); }
__device__ float jn(int n, float x) { return jnf(n, x); }
__device__ float yn(int n, float x) { return ynf(n, x); }
