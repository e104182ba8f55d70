// Interval arithmetic. An interval holds every value that an expression takes within a span of time.
// Its flags say what may happen in that span that a step must not pass over, as decorations do in IEEE 1788.
constexpr int SWITCH = 1, BEND = 2;  // A switch is a jump or a corner.
struct Interval {
    double low, high;
    int flags;
};

// The ends may come in either order. What has only one value is constant, whatever its parts do.
__device__ Interval between(double one, double other, int flags) {
    return Interval{fmin(one, other), fmax(one, other), one == other ? 0 : flags};
}
__device__ Interval exactly(double value) { return Interval{value, value, 0}; }
// An input that a guard reads needs no flags, as the steps already stop at its switches.
__device__ Interval trusted(Interval x) { return Interval{x.low, x.high, 0}; }
__device__ Interval anything(int flags) { return Interval{-double(INFINITY), double(INFINITY), flags}; }
__device__ Interval spanning(double a, double b, double c, double d, int flags) {
    return between(fmin(fmin(a, b), fmin(c, d)), fmax(fmax(a, b), fmax(c, d)), flags);
}
__device__ bool is_zero(Interval x) { return x.low == 0 && x.high == 0; }
__device__ bool has_zero(Interval x) { return x.low <= 0 && x.high >= 0; }
__device__ double least_size(Interval x) { return has_zero(x) ? 0 : fmin(fabs(x.low), fabs(x.high)); }
__device__ double most_size(Interval x) { return fmax(fabs(x.low), fabs(x.high)); }

// A function bends unless its argument changes so little that a parabola can follow it. Far from zero, functions
// such as exp(-x) and tanh(x) are flat, and so is 1/x.
__device__ int bend_by_width(Interval x, double tolerance) {
    return least_size(x) < 60 && x.high - x.low > tolerance * (2 + least_size(x)) / 8 ? BEND : 0;
}
__device__ int bend_by_ratio(Interval x, double tolerance) {
    return least_size(x) < 1e26 && x.high - x.low > tolerance * least_size(x) ? BEND : 0;
}
__device__ int bend_near_zero(Interval x, double tolerance) {
    return x.high - x.low > tolerance * (1 + least_size(x)) ? BEND : 0;
}

__device__ Interval negated(Interval x) { return Interval{-x.high, -x.low, x.flags}; }
__device__ Interval sum(Interval x, Interval y) { return between(x.low + y.low, x.high + y.high, x.flags | y.flags); }
__device__ Interval product(Interval x, Interval y) {
    return spanning(x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high, x.flags | y.flags);
}
__device__ Interval reciprocal(Interval x, double tolerance) {
    int flags = x.flags | bend_by_ratio(x, tolerance);
    if (x.low < 0 && x.high >= 0) return anything(flags);
    return between(1 / x.high, 1 / (x.low == 0 ? 0 : x.low), flags);  // A zero may have a minus sign.
}

// A condition's ends say whether it is surely true, and whether it is possibly true. If those differ, it may jump.
__device__ Interval staircase(double low, double high, int flags) {
    return Interval{low, high, low < high ? flags | SWITCH : 0};
}
__device__ Interval less(Interval x, Interval y) {
    return staircase(x.high < y.low, x.low < y.high, x.flags | y.flags);
}
__device__ Interval at_most(Interval x, Interval y) {
    return staircase(x.high <= y.low, x.low <= y.high, x.flags | y.flags);
}
__device__ Interval equal(Interval x, Interval y) {
    return staircase(x.high <= y.low && y.high <= x.low, x.low <= y.high && y.low <= x.high, x.flags | y.flags);
}
__device__ Interval opposite(Interval x) { return staircase(is_zero(x), has_zero(x), x.flags); }
__device__ Interval both(Interval x, Interval y) {
    return staircase(!has_zero(x) && !has_zero(y), !is_zero(x) && !is_zero(y), x.flags | y.flags);
}
__device__ Interval either(Interval x, Interval y) {
    return staircase(!has_zero(x) || !has_zero(y), !is_zero(x) || !is_zero(y), x.flags | y.flags);
}
__device__ Interval choice(Interval condition, Interval x, Interval y) {
    if (!has_zero(condition)) return x;
    if (is_zero(condition)) return y;
    return spanning(x.low, x.high, y.low, y.high, condition.flags | x.flags | y.flags | SWITCH);
}

__device__ Interval absolute(Interval x) {
    return between(least_size(x), most_size(x), x.flags | (has_zero(x) ? SWITCH : 0));
}
__device__ Interval maximum(Interval x, Interval y) {
    if (x.low > y.high || isnan(y.low)) return x;
    if (y.low > x.high || isnan(x.low)) return y;
    return between(fmax(x.low, y.low), fmax(x.high, y.high), x.flags | y.flags | SWITCH);
}

// A function is NaN outside its domain, so its `result` means nothing if `x` lies across an edge of that.
__device__ Interval in_domain(Interval result, Interval x, double least, double most) {
    bool crosses = (x.low < least && x.high >= least) || (x.low <= most && x.high > most);
    return crosses ? anything(x.flags | SWITCH) : result;
}

// A wave has these values at the ends of `angle`, and a crest at `crest`.
__device__ Interval wave(Interval angle, double at_low, double at_high, double crest, double tolerance) {
    const double turn = 6.283185307179586;
    double first = (angle.low - crest) / turn, last = (angle.high - crest) / turn;
    double high = floor(first) < floor(last) ? 1 : fmax(at_low, at_high);
    double low = floor(first + 0.5) < floor(last + 0.5) ? -1 : fmin(at_low, at_high);
    return between(low, high, angle.flags | (angle.high - angle.low > tolerance ? BEND : 0));
}
__device__ Interval sine(Interval x, double tolerance) {
    return wave(x, sin(x.low), sin(x.high), 1.5707963267948966, tolerance);
}
__device__ Interval cosine(Interval x, double tolerance) { return wave(x, cos(x.low), cos(x.high), 0, tolerance); }
__device__ Interval hyperbolic_cosine(Interval x, double tolerance) {
    return between(cosh(least_size(x)), cosh(most_size(x)), x.flags | bend_by_width(x, tolerance));
}

// It has a pole at 0 and at each negative whole number, and its least positive value near 1.46.
__device__ Interval gamma_function(Interval x, double tolerance) {
    int flags = x.flags | bend_by_width(x, tolerance) | bend_by_ratio(x, tolerance);
    if (x.low < 0 && x.low < x.high) return anything(flags);
    double at_low = tgamma(x.low), at_high = tgamma(x.high);
    bool has_least = x.low < 1.4616321449683623 && x.high > 1.4616321449683623;
    return spanning(at_low, at_high, at_low, has_least ? 0.8856031944108887 : at_low, flags);
}

// A low power, which needs no more care than a product does.
__device__ Interval multiplied_out(Interval x, int exponent) {
    double one = exponent % 2 ? x.low : least_size(x), other = exponent % 2 ? x.high : most_size(x);
    double low = one, high = other;
    for (int factors = 1; factors < exponent; factors++) {
        low *= one;
        high *= other;
    }
    return between(low, high, x.flags);
}

// Any other power bends as exp(y log |x|) does. It is extreme at the corners, or where x is zero.
__device__ Interval raised(Interval x, Interval y, double tolerance) {
    bool is_whole = y.low == y.high && y.low == trunc(y.low);
    Interval logarithm = between(log(least_size(x)), log(most_size(x)), 0);
    int flags = x.flags | y.flags | bend_by_width(product(y, logarithm), tolerance);
    if (!is_whole || y.low < 0) flags |= bend_by_ratio(x, tolerance);
    bool alternates = x.low < 0 && y.low < y.high;  // As pow(-1, floor(t)) does.
    bool crosses_zero = x.low < 0 && x.high >= 0;
    if (crosses_zero && !is_whole) return anything(flags | SWITCH);
    if (alternates || (crosses_zero && y.low < 0)) return anything(flags);
    Interval corners = spanning(pow(x.low, y.low), pow(x.low, y.high), pow(x.high, y.low), pow(x.high, y.high), flags);
    return crosses_zero && y.low > 0 ? spanning(corners.low, corners.high, 0, 0, flags) : corners;
}
