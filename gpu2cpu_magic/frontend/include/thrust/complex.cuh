// Thrust's complex numbers are `std`'s, but are aligned to their whole size, and mix with numbers of other
// types.

namespace thrust {

template <class T> struct alignas(2 * sizeof(T)) complex : std::complex<T> {
    __device__ constexpr complex(T re = T(), T im = T()) : std::complex<T>(re, im) {}
    template <class U>
    __device__ constexpr complex(const std::complex<U> &z) : std::complex<T>(z.real(), z.imag()) {}
};

namespace detail {
// The `std::complex` in which a complex number and another number are combined.
template <class T, class U>
using Common = std::complex<std::enable_if_t<std::is_arithmetic_v<U>, decltype(T() + U())>>;
template <class T> __device__ constexpr complex<T> from_std(const std::complex<T> &z) { return z; }
__device__ constexpr bool from_std(bool truth) { return truth; }
}

#define BINARY(name, call)                                                                       \
    template <class T, class U> __device__ auto name(const complex<T> &x, const complex<U> &y) { \
        detail::Common<T, U> a(x.real(), x.imag()), b(y.real(), y.imag());                       \
        return detail::from_std(call);                                                           \
    }                                                                                            \
    template <class T, class U, class Both = detail::Common<T, U>>                               \
    __device__ auto name(const complex<T> &x, const U &y) {                                      \
        Both a(x.real(), x.imag());                                                              \
        typename Both::value_type b = y;                                                         \
        return detail::from_std(call);                                                           \
    }                                                                                            \
    template <class T, class U, class Both = detail::Common<T, U>>                               \
    __device__ auto name(const U &x, const complex<T> &y) {                                      \
        typename Both::value_type a = x;                                                         \
        Both b(y.real(), y.imag());                                                              \
        return detail::from_std(call);                                                           \
    }
BINARY(operator+, a + b)
BINARY(operator-, a - b)
BINARY(operator*, a *b)
BINARY(operator/, a / b)
BINARY(operator==, a == b)
BINARY(operator!=, a != b)
BINARY(pow, std::pow(a, b))

template <class T> __device__ complex<T> operator+(const complex<T> &z) { return z; }
template <class T> __device__ complex<T> operator-(const complex<T> &z) { return {-z.real(), -z.imag()}; }
template <class T, class U = T> __device__ auto polar(const T &radius, const U &angle = U()) {
    return detail::from_std(std::polar<decltype(radius + angle)>(radius, angle));
}

#define FUNCTION(Result, name)                                       \
    template <class T> __device__ Result name(const complex<T> &z) { \
        return std::name(std::complex<T>(z.real(), z.imag()));       \
    }
FUNCTION(T, abs)
FUNCTION(T, arg)
FUNCTION(T, norm)
FUNCTION(complex<T>, conj)
FUNCTION(complex<T>, proj)
FUNCTION(complex<T>, sqrt)
FUNCTION(complex<T>, exp)
FUNCTION(complex<T>, log)
FUNCTION(complex<T>, log10)
FUNCTION(complex<T>, sin)
FUNCTION(complex<T>, cos)
FUNCTION(complex<T>, tan)
FUNCTION(complex<T>, sinh)
FUNCTION(complex<T>, cosh)
FUNCTION(complex<T>, tanh)
FUNCTION(complex<T>, asin)
FUNCTION(complex<T>, acos)
FUNCTION(complex<T>, atan)
FUNCTION(complex<T>, asinh)
FUNCTION(complex<T>, acosh)
FUNCTION(complex<T>, atanh)

}
