// Interval arithmetic. A range holds every value that an expression takes within a span of time.
// Its doubts say what may happen in that span that a step must not pass over.
constexpr int SWITCH = 1, BEND = 2;  // A switch is a jump or a corner.
struct Range {
    double low, high;
    int doubts;
};

// The ends may come in either order. What has only one value is constant, whatever its parts do.
__device__ Range between(double one, double other, int doubts) {
    return Range{fmin(one, other), fmax(one, other), one == other ? 0 : doubts};
}
__device__ Range exactly(double value) { return Range{value, value, 0}; }
__device__ Range trusted(Range x) { return Range{x.low, x.high, 0}; }
__device__ Range anything(int doubts) { return Range{-double(INFINITY), double(INFINITY), doubts}; }
__device__ Range spanning(double a, double b, double c, double d, int doubts) {
    return between(fmin(fmin(a, b), fmin(c, d)), fmax(fmax(a, b), fmax(c, d)), doubts);
}
__device__ bool is_zero(Range x) { return x.low == 0 && x.high == 0; }
__device__ bool has_zero(Range x) { return x.low <= 0 && x.high >= 0; }
__device__ double least_size(Range x) { return has_zero(x) ? 0 : fmin(fabs(x.low), fabs(x.high)); }
__device__ double most_size(Range x) { return fmax(fabs(x.low), fabs(x.high)); }

// A function bends unless its argument changes so little that a parabola can follow it. Far from zero, functions
// such as exp(-x) and tanh(x) are flat, and so is 1/x.
__device__ int bend_by_width(Range x, double tolerance) {
    return least_size(x) < 60 && x.high - x.low > tolerance * (2 + least_size(x)) / 8 ? BEND : 0;
}
__device__ int bend_by_ratio(Range x, double tolerance) {
    return least_size(x) < 1e26 && x.high - x.low > tolerance * least_size(x) ? BEND : 0;
}
__device__ int bend_near_zero(Range x, double tolerance) {
    return x.high - x.low > tolerance * (1 + least_size(x)) ? BEND : 0;
}

__device__ Range negated(Range x) { return Range{-x.high, -x.low, x.doubts}; }
__device__ Range sum(Range x, Range y) { return between(x.low + y.low, x.high + y.high, x.doubts | y.doubts); }
__device__ Range product(Range x, Range y) {
    return spanning(x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high, x.doubts | y.doubts);
}
__device__ Range reciprocal(Range x, double tolerance) {
    int doubts = x.doubts | bend_by_ratio(x, tolerance);
    if (x.low < 0 && x.high >= 0) return anything(doubts);
    return between(1 / x.high, 1 / (x.low == 0 ? 0 : x.low), doubts);  // A zero may have a minus sign.
}

// A condition that is true in only a part of the span has the range 0 to 1, and jumps.
__device__ Range staircase(double low, double high, int doubts) {
    return Range{low, high, low < high ? doubts | SWITCH : 0};
}
__device__ Range less(Range x, Range y) { return staircase(x.high < y.low, x.low < y.high, x.doubts | y.doubts); }
__device__ Range at_most(Range x, Range y) { return staircase(x.high <= y.low, x.low <= y.high, x.doubts | y.doubts); }
__device__ Range equal(Range x, Range y) {
    return staircase(x.high <= y.low && y.high <= x.low, x.low <= y.high && y.low <= x.high, x.doubts | y.doubts);
}
__device__ Range opposite(Range x) { return staircase(is_zero(x), has_zero(x), x.doubts); }
__device__ Range both(Range x, Range y) {
    return staircase(!has_zero(x) && !has_zero(y), !is_zero(x) && !is_zero(y), x.doubts | y.doubts);
}
__device__ Range either(Range x, Range y) {
    return staircase(!has_zero(x) || !has_zero(y), !is_zero(x) || !is_zero(y), x.doubts | y.doubts);
}
__device__ Range choice(Range condition, Range x, Range y) {
    if (!has_zero(condition)) return x;
    if (is_zero(condition)) return y;
    return spanning(x.low, x.high, y.low, y.high, condition.doubts | x.doubts | y.doubts | SWITCH);
}

__device__ Range absolute(Range x) {
    return between(least_size(x), most_size(x), x.doubts | (has_zero(x) ? SWITCH : 0));
}
__device__ Range larger(Range x, Range y) {
    if (x.low > y.high || isnan(y.low)) return x;
    if (y.low > x.high || isnan(x.low)) return y;
    return between(fmax(x.low, y.low), fmax(x.high, y.high), x.doubts | y.doubts | SWITCH);
}

// A function is NaN outside its domain, so its `result` means nothing if `x` lies across an edge of that.
__device__ Range in_domain(Range result, Range x, double least, double most) {
    bool crosses = (x.low < least && x.high >= least) || (x.low <= most && x.high > most);
    return crosses ? anything(x.doubts | SWITCH) : result;
}

// A wave has these values at the ends of `angle`, and a crest at `crest`.
__device__ Range wave(Range angle, double at_low, double at_high, double crest, double tolerance) {
    const double turn = 6.283185307179586;
    double first = (angle.low - crest) / turn, last = (angle.high - crest) / turn;
    double high = floor(first) < floor(last) ? 1 : fmax(at_low, at_high);
    double low = floor(first + 0.5) < floor(last + 0.5) ? -1 : fmin(at_low, at_high);
    return between(low, high, angle.doubts | (angle.high - angle.low > tolerance ? BEND : 0));
}
__device__ Range sine(Range x, double tolerance) {
    return wave(x, sin(x.low), sin(x.high), 1.5707963267948966, tolerance);
}
__device__ Range cosine(Range x, double tolerance) { return wave(x, cos(x.low), cos(x.high), 0, tolerance); }
__device__ Range hyperbolic_cosine(Range x, double tolerance) {
    return between(cosh(least_size(x)), cosh(most_size(x)), x.doubts | bend_by_width(x, tolerance));
}

// It has a pole at 0 and at each negative whole number, and its least positive value near 1.46.
__device__ Range gamma_function(Range x, double tolerance) {
    int doubts = x.doubts | bend_by_width(x, tolerance) | bend_by_ratio(x, tolerance);
    if (x.low < 0 && x.low < x.high) return anything(doubts);
    double at_low = tgamma(x.low), at_high = tgamma(x.high);
    bool has_least = x.low < 1.4616321449683623 && x.high > 1.4616321449683623;
    return spanning(at_low, at_high, at_low, has_least ? 0.8856031944108887 : at_low, doubts);
}

// A low power, which needs no more care than a product does.
__device__ Range multiplied_out(Range x, int exponent) {
    double one = exponent % 2 ? x.low : least_size(x), other = exponent % 2 ? x.high : most_size(x);
    double low = one, high = other;
    for (int factors = 1; factors < exponent; factors++) {
        low *= one;
        high *= other;
    }
    return between(low, high, x.doubts);
}

// Any other power bends as exp(y log |x|) does. It is extreme at the corners, or where x is zero.
__device__ Range raised(Range x, Range y, double tolerance) {
    bool is_whole = y.low == y.high && y.low == trunc(y.low);
    Range logarithm = between(log(least_size(x)), log(most_size(x)), 0);
    int doubts = x.doubts | y.doubts | bend_by_width(product(y, logarithm), tolerance);
    if (!is_whole || y.low < 0) doubts |= bend_by_ratio(x, tolerance);
    bool alternates = x.low < 0 && y.low < y.high;  // As pow(-1, floor(t)) does.
    bool crosses_zero = x.low < 0 && x.high >= 0;
    if (crosses_zero && !is_whole) return anything(doubts | SWITCH);
    if (alternates || (crosses_zero && y.low < 0)) return anything(doubts);
    Range corners = spanning(pow(x.low, y.low), pow(x.low, y.high), pow(x.high, y.low), pow(x.high, y.high), doubts);
    return crosses_zero && y.low > 0 ? spanning(corners.low, corners.high, 0, 0, doubts) : corners;
}
