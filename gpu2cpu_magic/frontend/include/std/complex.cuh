// <complex>. The real part comes first, and the whole is aligned as one part is.
//
// Signs of zero choose the side of a branch cut, as in C. Infinite parts get less care than C's Annex G asks:
// a product is the schoolbook one, with no branch, and may be NaN where C recovers an infinity.

namespace std {

// The overloads below would otherwise hide the real functions.
using ::abs; using ::sqrt; using ::exp; using ::log; using ::log10; using ::pow;
using ::sin; using ::cos; using ::tan; using ::asin; using ::acos; using ::atan;
using ::sinh; using ::cosh; using ::tanh; using ::asinh; using ::acosh; using ::atanh;

template <class T> class complex {
    T __re, __im;

    __device__ constexpr complex &__set(T re, T im) {
        __re = re;
        __im = im;
        return *this;
    }

public:
    using value_type = T;

    __device__ constexpr complex(T re = T(), T im = T()) : __re(re), __im(im) {}

    // Only a conversion that loses nothing is implicit.
    template <class U, enable_if_t<__is_same(decltype(T() + U()), T), int> = 0>
    __device__ constexpr complex(const complex<U> &z) : __re(z.real()), __im(z.imag()) {}
    template <class U, enable_if_t<!__is_same(decltype(T() + U()), T), int> = 0>
    __device__ explicit constexpr complex(const complex<U> &z) : __re(z.real()), __im(z.imag()) {}

    __device__ constexpr T real() const { return __re; }
    __device__ constexpr T imag() const { return __im; }
    __device__ constexpr void real(T re) { __re = re; }
    __device__ constexpr void imag(T im) { __im = im; }

    __device__ constexpr complex &operator=(T x) { return __set(x, T()); }
    __device__ constexpr complex &operator+=(T x) { return __set(__re + x, __im); }
    __device__ constexpr complex &operator-=(T x) { return __set(__re - x, __im); }
    __device__ constexpr complex &operator*=(T x) { return __set(__re * x, __im * x); }
    __device__ constexpr complex &operator/=(T x) { return __set(__re / x, __im / x); }

    template <class U> __device__ constexpr complex &operator=(const complex<U> &z) { return __set(z.real(), z.imag()); }
    template <class U> __device__ constexpr complex &operator+=(const complex<U> &z) {
        return __set(__re + z.real(), __im + z.imag());
    }
    template <class U> __device__ constexpr complex &operator-=(const complex<U> &z) {
        return __set(__re - z.real(), __im - z.imag());
    }
    template <class U> __device__ constexpr complex &operator*=(const complex<U> &z) {
        return __set(__re * z.real() - __im * z.imag(), __re * z.imag() + __im * z.real());
    }

    // Smith's method divides through by the divisor's larger part, so that no square overflows.
    template <class U> __device__ constexpr complex &operator/=(const complex<U> &z) {
        T a = __re, b = __im, c = z.real(), d = z.imag();
        bool is_integer = T(1) / T(2) == T();
        if (is_integer) return __set((a * c + b * d) / (c * c + d * d), (b * c - a * d) / (c * c + d * d));
        if (d == T()) return __set(a / c, b / c);
        if ((c < T() ? -c : c) >= (d < T() ? -d : d)) {
            T ratio = d / c, divisor = c + d * ratio;
            return __set((a + b * ratio) / divisor, (b - a * ratio) / divisor);
        }
        T ratio = c / d, divisor = c * ratio + d;
        return __set((a * ratio + b) / divisor, (b * ratio - a) / divisor);
    }
};

// ---- Arithmetic

#define OPERATOR(Result, op, A, B) template <class T> __device__ constexpr Result operator op(const A &a, const B &b)
#define ARITHMETIC(op, compound, ...)                                                   \
    OPERATOR(complex<T>, op, complex<T>, complex<T>) { return complex<T>(a) compound b; } \
    OPERATOR(complex<T>, op, complex<T>, T) { return complex<T>(a) compound b; }          \
    OPERATOR(complex<T>, op, T, complex<T>) { return __VA_ARGS__; }
ARITHMETIC(+, +=, {a + b.real(), b.imag()})
ARITHMETIC(-, -=, {a - b.real(), -b.imag()})
ARITHMETIC(*, *=, {a * b.real(), a * b.imag()})
ARITHMETIC(/, /=, complex<T>(a) /= b)

template <class T> __device__ constexpr complex<T> operator+(const complex<T> &z) { return z; }
template <class T> __device__ constexpr complex<T> operator-(const complex<T> &z) { return {-z.real(), -z.imag()}; }

OPERATOR(bool, ==, complex<T>, complex<T>) { return a.real() == b.real() && a.imag() == b.imag(); }
OPERATOR(bool, ==, complex<T>, T) { return a == complex<T>(b); }
OPERATOR(bool, ==, T, complex<T>) { return complex<T>(a) == b; }
OPERATOR(bool, !=, complex<T>, complex<T>) { return !(a == b); }
OPERATOR(bool, !=, complex<T>, T) { return !(a == b); }
OPERATOR(bool, !=, T, complex<T>) { return !(a == b); }

// ---- Parts

#define FUNCTION(name) template <class T> __device__ complex<T> name(const complex<T> &z)

template <class T> __device__ constexpr T real(const complex<T> &z) { return z.real(); }
template <class T> __device__ constexpr T imag(const complex<T> &z) { return z.imag(); }
template <class T> __device__ constexpr T norm(const complex<T> &z) { return z.real() * z.real() + z.imag() * z.imag(); }
template <class T> __device__ constexpr complex<T> conj(const complex<T> &z) { return {z.real(), -z.imag()}; }
template <class T> __device__ T arg(const complex<T> &z) { return ::atan2(z.imag(), z.real()); }

// The square of a float always fits in a double, and a square root runs in lanes where hypot does not.
template <class T> __device__ T abs(const complex<T> &z) {
    if constexpr (__is_same(T, float)) {
        double x = z.real(), y = z.imag();
        return ::isinf(x) || ::isinf(y) ? INFINITY : (float)::sqrt(x * x + y * y);
    } else return ::hypot(z.real(), z.imag());
}

template <class T> __device__ complex<T> polar(const T &radius, const T &angle = T()) {
    return {radius * ::cos(angle), radius * ::sin(angle)};
}

FUNCTION(proj) {
    if (::isinf(z.real()) || ::isinf(z.imag())) return {INFINITY, ::copysign(T(), z.imag())};
    return z;
}

// A real argument counts as a complex one, and an integer as a double.
template <class T> using __real_for = enable_if_t<is_arithmetic<T>::value, conditional_t<is_integral<T>::value, double, T>>;
template <class T> __device__ constexpr __real_for<T> real(T x) { return x; }
template <class T> __device__ constexpr __real_for<T> imag(T) { return 0; }
template <class T> __device__ constexpr __real_for<T> norm(T x) { return std::norm(complex<__real_for<T>>(x)); }
template <class T> __device__ __real_for<T> arg(T x) { return std::arg(complex<__real_for<T>>(x)); }
template <class T> __device__ constexpr complex<__real_for<T>> conj(T x) { return std::conj(complex<__real_for<T>>(x)); }
template <class T> __device__ complex<__real_for<T>> proj(T x) { return std::proj(complex<__real_for<T>>(x)); }

// ---- Powers and logarithms

FUNCTION(exp) {
    if (z.imag() == 0) return {::exp(z.real()), z.imag()};  // An infinite radius times sin(0) would be NaN.
    return std::polar<T>(::exp(z.real()), z.imag());
}
FUNCTION(log) { return {::log(std::abs(z)), std::arg(z)}; }
FUNCTION(log10) { return std::log(z) / T(M_LN10); }

// The larger part comes from a sum, which cannot cancel, and the smaller from the larger.
FUNCTION(sqrt) {
    T x = z.real(), y = z.imag();
    if (x == 0 && y == 0) return {T(), y};
    if (::isinf(y)) return {INFINITY, y};
    T scale = ::fabs(x) > 1 || ::fabs(y) > 1 ? 2 : T(0.5);  // Its square keeps the sum in range.
    complex<T> scaled = z / (scale * scale);
    T larger = scale * ::sqrt((::fabs(scaled.real()) + std::abs(scaled)) / 2);
    T smaller = ::fabs(y) / (2 * larger);
    if (x < 0) return {smaller, ::copysign(larger, y)};
    return {larger, ::copysign(smaller, y)};
}

template <class T, class U> using __common_complex = complex<decltype(__real_for<T>() + __real_for<U>())>;

template <class T, class U> __device__ __common_complex<T, U> pow(const complex<T> &z, const complex<U> &power) {
    using Result = __common_complex<T, U>;
    if (z == T()) return Result(power == U() ? 1 : 0);
    return std::exp(Result(power) * std::log(Result(z)));
}
template <class T, class U> __device__ __common_complex<T, U> pow(const complex<T> &z, const U &power) {
    return std::pow(z, __common_complex<T, U>(power));
}
template <class T, class U> __device__ __common_complex<T, U> pow(const T &x, const complex<U> &power) {
    return std::pow(__common_complex<T, U>(x), power);
}

// By repeated squaring. As in libstdc++, the result keeps the type of z.
template <class T> __device__ complex<T> pow(const complex<T> &z, int power) {
    complex<T> result(1), square = z;
    for (unsigned bits = power < 0 ? 0u - power : power; bits; bits >>= 1) {
        if (bits & 1) result *= square;
        square *= square;
    }
    return power < 0 ? T(1) / result : result;
}

// ---- Trigonometry. Each circular function is its hyperbolic twin, a quarter turn away.

FUNCTION(__times_i) { return {-z.imag(), z.real()}; }
FUNCTION(__over_i) { return {z.imag(), -z.real()}; }

FUNCTION(sinh) { return {::sinh(z.real()) * ::cos(z.imag()), ::cosh(z.real()) * ::sin(z.imag())}; }
FUNCTION(cosh) { return {::cosh(z.real()) * ::cos(z.imag()), ::sinh(z.real()) * ::sin(z.imag())}; }
FUNCTION(tanh) {
    T x = z.real(), sine = ::sin(z.imag()), cosine = ::cos(z.imag());
    if (::fabs(x) > 20) return {::copysign(T(1), x), 4 * sine * cosine * ::exp(-2 * ::fabs(x))};  // sinh may overflow.
    T s = ::sinh(x);
    return complex<T>(s * ::cosh(x), sine * cosine) / (s * s + cosine * cosine);
}
FUNCTION(sin) { return std::__over_i(std::sinh(std::__times_i(z))); }
FUNCTION(cos) { return std::cosh(std::__times_i(z)); }
FUNCTION(tan) { return std::__over_i(std::tanh(std::__times_i(z))); }

// The inverses use Kahan's products of two square roots, which keep the branch cuts and do not cancel.
FUNCTION(asin) {
    complex<T> a = std::sqrt(T(1) - z), b = std::sqrt(T(1) + z);
    return {::atan2(z.real(), (a * b).real()), ::asinh((std::conj(a) * b).imag())};
}
FUNCTION(acos) {
    complex<T> a = std::sqrt(T(1) - z), b = std::sqrt(T(1) + z);
    return {2 * ::atan2(a.real(), b.real()), ::asinh((std::conj(b) * a).imag())};
}
FUNCTION(acosh) {
    complex<T> a = std::sqrt(z - T(1)), b = std::sqrt(z + T(1));
    return {::asinh((std::conj(a) * b).real()), 2 * ::atan2(a.imag(), b.real())};
}
FUNCTION(atanh) {
    T x = ::fabs(z.real()), y = z.imag();
    T size = ::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    return {::copysign(size, z.real()), ::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}
FUNCTION(asinh) { return std::__over_i(std::asin(std::__times_i(z))); }
FUNCTION(atan) { return std::__over_i(std::atanh(std::__times_i(z))); }

}
