// Of <functional>: invoke, and the operators as objects. Each `void` form deduces the types of its operands.

namespace std {

template <class F, class... A> __device__ constexpr invoke_result_t<F, A...> invoke(F &&function, A &&...arguments) {
    return std::__invoke(static_cast<F &&>(function), static_cast<A &&>(arguments)...);
}

struct identity {
    template <class T> __device__ constexpr T &&operator()(T &&x) const noexcept { return static_cast<T &&>(x); }
};

#define RETURNS(...) ->decltype(__VA_ARGS__) { return __VA_ARGS__; }

#define BINARY(name, Result, op)                                                                      \
    template <class T = void> struct name {                                                           \
        __device__ constexpr Result operator()(const T &a, const T &b) const { return a op b; }       \
    };                                                                                                \
    template <> struct name<void> {                                                                   \
        using is_transparent = void;                                                                  \
        template <class A, class B> __device__ constexpr auto operator()(A &&a, B &&b) const          \
            RETURNS(static_cast<A &&>(a) op static_cast<B &&>(b))                                     \
    };

#define UNARY(name, Result, op)                                                                       \
    template <class T = void> struct name {                                                           \
        __device__ constexpr Result operator()(const T &a) const { return op a; }                     \
    };                                                                                                \
    template <> struct name<void> {                                                                   \
        using is_transparent = void;                                                                  \
        template <class A> __device__ constexpr auto operator()(A &&a) const RETURNS(op static_cast<A &&>(a)) \
    };

BINARY(plus, T, +)
BINARY(minus, T, -)
BINARY(multiplies, T, *)
BINARY(divides, T, /)
BINARY(modulus, T, %)
UNARY(negate, T, -)

BINARY(equal_to, bool, ==)
BINARY(not_equal_to, bool, !=)
BINARY(less, bool, <)
BINARY(greater, bool, >)
BINARY(less_equal, bool, <=)
BINARY(greater_equal, bool, >=)

BINARY(logical_and, bool, &&)
BINARY(logical_or, bool, ||)
UNARY(logical_not, bool, !)

BINARY(bit_and, T, &)
BINARY(bit_or, T, |)
BINARY(bit_xor, T, ^)
UNARY(bit_not, T, ~)

}
