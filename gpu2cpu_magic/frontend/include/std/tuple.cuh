// <tuple>. Host code passes tuples to kernels, so the layout is libstdc++'s: the last element comes first,
// and an element of an empty class takes no room.

namespace std {

struct __from_values {};  // Keeps the constructors below from being taken for copies.

// An empty tuple is never a base, as its leaves would be taken for those of the tuple that holds it.
template <class... T> class tuple;
template <class T> constexpr bool __may_be_base = __is_empty(T) && !__is_final(T);
template <class... T> constexpr bool __may_be_base<tuple<T...>> = false;

// A leaf holds the element at index I.
template <size_t I, class T, bool IsBase = __may_be_base<T>> struct __leaf {
    T __value;
    __device__ constexpr __leaf() : __value() {}
    template <class U> __device__ constexpr __leaf(__from_values, U &&value) : __value(static_cast<U &&>(value)) {}
    __device__ constexpr T &__held() { return __value; }
};

template <size_t I, class T> struct __leaf<I, T, true> : private T {
    __device__ constexpr __leaf() : T() {}
    template <class U> __device__ constexpr __leaf(__from_values, U &&value) : T(static_cast<U &&>(value)) {}
    __device__ constexpr T &__held() { return *this; }
};

// Assignment goes through a reference.
template <size_t I, class T> struct __leaf<I, T &, false> {
    T &__value;
    template <class U> __device__ constexpr __leaf(__from_values, U &&value) : __value(static_cast<U &&>(value)) {}
    __leaf(const __leaf &) = default;
    __device__ constexpr __leaf &operator=(const __leaf &other) {
        __value = other.__value;
        return *this;
    }
    __device__ constexpr T &__held() { return __value; }
};

// The leaves from index I onward.
template <size_t I, class... T> struct __leaves;
template <size_t I, class T> struct __leaves<I, T> : __leaf<I, T> {
    __device__ constexpr __leaves() {}
    template <class U> __device__ constexpr __leaves(__from_values tag, U &&value) : __leaf<I, T>(tag, static_cast<U &&>(value)) {}
};
template <size_t I, class T, class... Rest> struct __leaves<I, T, Rest...> : __leaves<I + 1, Rest...>, __leaf<I, T> {
    __device__ constexpr __leaves() {}
    template <class U, class... Others>
    __device__ constexpr __leaves(__from_values tag, U &&value, Others &&...others)
        : __leaves<I + 1, Rest...>(tag, static_cast<Others &&>(others)...), __leaf<I, T>(tag, static_cast<U &&>(value)) {}
};

// Deduction finds the one leaf among a tuple's bases that has the index, or the type.
#define GET(CONST, REF, ...)                                                                                       \
    template <__VA_ARGS__, bool IsBase> __device__ constexpr CONST T REF get(CONST __leaf<I, T, IsBase> REF leaf) noexcept { \
        return static_cast<CONST T REF>(const_cast<__leaf<I, T, IsBase> &>(leaf).__held());                        \
    }
#define EVERY_GET(...) GET(, &, __VA_ARGS__) GET(const, &, __VA_ARGS__) GET(, &&, __VA_ARGS__) GET(const, &&, __VA_ARGS__)
EVERY_GET(size_t I, class T)
EVERY_GET(class T, size_t I)
template <size_t I, class... T, enable_if_t<(I >= sizeof...(T)), int> = 0> __device__ auto get(const tuple<T...> &) {
    static_assert(I < sizeof...(T), "the index of `get` is past the end of the tuple");
}

#define IF_EACH(test, ...) enable_if_t<sizeof...(U) == sizeof...(T), int> = 0, enable_if_t<(test(__VA_ARGS__) && ...), int> = 0

template <class... T> class tuple : public __leaves<0, T...> {
    using __Leaves = __leaves<0, T...>;

    template <size_t... I, class Other>
    __device__ constexpr tuple(__from_values tag, index_sequence<I...>, Other &&other)
        : __Leaves(tag, std::get<I>(static_cast<Other &&>(other))...) {}

    template <size_t... I, class Other> __device__ constexpr tuple &__assign(index_sequence<I...>, Other &&other) {
        ((void)(std::get<I>(*this) = std::get<I>(static_cast<Other &&>(other))), ...);
        return *this;
    }

    template <size_t... I> __device__ constexpr void __swap(index_sequence<I...>, tuple &other) {
        (std::__swap_parts(std::get<I>(*this), std::get<I>(other)), ...);
    }

public:
    template <bool Yes = true, enable_if_t<(Yes && ... && __is_constructible(T)), int> = 0> __device__ constexpr tuple() {}
    __device__ constexpr tuple(const T &...values) : __Leaves(__from_values(), values...) {}

    // With one element, a tuple that is not const would match this better than the copy constructor.
    template <class... U, enable_if_t<sizeof...(U) != 1 || !(__is_same(U, tuple &) || ...), int> = 0,
              IF_EACH(__is_constructible, T, U &&)>
    __device__ constexpr tuple(U &&...values) : __Leaves(__from_values(), static_cast<U &&>(values)...) {}

    // With one element that can be made from the whole of the other tuple, the constructor above is meant.
#define FROM_TUPLE(CONST, REF)                                                                                    \
    template <class... U, IF_EACH(__is_constructible, T, CONST U REF),                                            \
              enable_if_t<sizeof...(U) != 1 || !(__is_constructible(T, CONST tuple<U> REF) && ...), int> = 0>     \
    __device__ constexpr tuple(CONST tuple<U...> REF other)                                                       \
        : tuple(__from_values(), index_sequence_for<T...>(), static_cast<CONST tuple<U...> REF>(other)) {}
#define FROM_PAIR(CONST, REF)                                                                                     \
    template <class A, class B, enable_if_t<__is_constructible(tuple, CONST A REF, CONST B REF), int> = 0>        \
    __device__ constexpr tuple(CONST pair<A, B> REF other)                                                        \
        : __Leaves(__from_values(), static_cast<CONST A REF>(other.first), static_cast<CONST B REF>(other.second)) {}
#define ASSIGNMENTS(CONST, REF)                                                                                   \
    template <class... U, IF_EACH(__is_assignable, T &, CONST U REF)>                                             \
    __device__ constexpr tuple &operator=(CONST tuple<U...> REF other) {                                          \
        return __assign(index_sequence_for<T...>(), static_cast<CONST tuple<U...> REF>(other));                   \
    }                                                                                                             \
    template <class A, class B> __device__ constexpr tuple &operator=(CONST pair<A, B> REF other) {               \
        static_assert(sizeof...(T) == 2, "only a tuple of two elements can be assigned a pair");                  \
        return __assign(index_sequence_for<T...>(), static_cast<CONST pair<A, B> REF>(other));                    \
    }
    FROM_TUPLE(const, &) FROM_TUPLE(, &&)
    FROM_PAIR(const, &) FROM_PAIR(, &&)
    ASSIGNMENTS(const, &) ASSIGNMENTS(, &&)

    __device__ constexpr void swap(tuple &other) { __swap(index_sequence_for<T...>(), other); }
};

template <> class tuple<> {
public:
    __device__ constexpr void swap(tuple &) {}
};

template <class... T> tuple(T...) -> tuple<T...>;
template <class A, class B> tuple(pair<A, B>) -> tuple<A, B>;

template <class... T> __device__ constexpr void swap(tuple<T...> &a, tuple<T...> &b) { a.swap(b); }

template <class... T> struct tuple_size<tuple<T...>> : integral_constant<size_t, sizeof...(T)> {};
template <class T, class... Rest> struct tuple_element<0, tuple<T, Rest...>> { using type = T; };
template <size_t I, class T, class... Rest>
struct tuple_element<I, tuple<T, Rest...>> : tuple_element<I - 1, tuple<Rest...>> {};

// ---- Making tuples

template <class... T> __device__ constexpr tuple<decay_t<T>...> make_tuple(T &&...values) {
    return tuple<decay_t<T>...>(static_cast<T &&>(values)...);
}
template <class... T> __device__ constexpr tuple<T &...> tie(T &...targets) noexcept { return tuple<T &...>(targets...); }
template <class... T> __device__ constexpr tuple<T &&...> forward_as_tuple(T &&...values) noexcept {
    return tuple<T &&...>(static_cast<T &&>(values)...);
}

struct __ignored {
    template <class T> __device__ constexpr const __ignored &operator=(const T &) const { return *this; }
};
__device__ constexpr __ignored ignore = {};

// ---- Taking apart a tuple, a pair or an array

#define INDICES(Tuple) make_index_sequence<tuple_size<remove_reference_t<Tuple>>::value>()
#define ELEMENTS(Tuple, name, I) std::get<I>(static_cast<Tuple &&>(name))...

template <class F, class Tuple, size_t... I>
__device__ constexpr decltype(auto) __apply(F &&function, Tuple &&arguments, index_sequence<I...>) {
    return std::__invoke(static_cast<F &&>(function), ELEMENTS(Tuple, arguments, I));
}
template <class F, class Tuple> __device__ constexpr decltype(auto) apply(F &&function, Tuple &&arguments) {
    return std::__apply(static_cast<F &&>(function), static_cast<Tuple &&>(arguments), INDICES(Tuple));
}

template <class T, class Tuple, size_t... I> __device__ constexpr T __make_from(Tuple &&arguments, index_sequence<I...>) {
    return T(ELEMENTS(Tuple, arguments, I));
}
template <class T, class Tuple> __device__ constexpr T make_from_tuple(Tuple &&arguments) {
    return std::__make_from<T>(static_cast<Tuple &&>(arguments), INDICES(Tuple));
}

// tuple_cat gathers the elements' types in T, and references to them in `gathered`. So each is copied only once.
template <class... T> struct __concatenation {
    template <class References> __device__ static constexpr tuple<T...> with(References &&gathered) {
        return std::make_from_tuple<tuple<T...>>(static_cast<References &&>(gathered));
    }

    template <class References, class Next, class... Rest>
    __device__ static constexpr auto with(References &&gathered, Next &&next, Rest &&...rest) {
        return step(index_sequence_for<T...>(), INDICES(Next), static_cast<References &&>(gathered),
                    static_cast<Next &&>(next), static_cast<Rest &&>(rest)...);
    }

    template <size_t... I, size_t... J, class References, class Next, class... Rest>
    __device__ static constexpr auto step(index_sequence<I...>, index_sequence<J...>, References &&gathered, Next &&next,
                                          Rest &&...rest) {
        return __concatenation<T..., tuple_element_t<J, remove_cvref_t<Next>>...>::with(
            std::forward_as_tuple(ELEMENTS(References, gathered, I), ELEMENTS(Next, next, J)), static_cast<Rest &&>(rest)...);
    }
};
template <class... Tuples> __device__ constexpr auto tuple_cat(Tuples &&...tuples) {
    return __concatenation<>::with(tuple<>(), static_cast<Tuples &&>(tuples)...);
}

// ---- Comparisons

template <class A, class B, size_t... I> __device__ constexpr bool __all_equal(const A &a, const B &b, index_sequence<I...>) {
    return (bool(std::get<I>(a) == std::get<I>(b)) && ...);
}

// The fold stops at the first element that differs.
template <class A, class B, size_t... I> __device__ constexpr bool __precedes(const A &a, const B &b, index_sequence<I...>) {
    bool is_less = false;
    (void)(((is_less = bool(std::get<I>(a) < std::get<I>(b))) || bool(std::get<I>(b) < std::get<I>(a))) || ...);
    return is_less;
}

#define COMPARISON(op, ...)                                                                                       \
    template <class... T, class... U> __device__ constexpr bool operator op(const tuple<T...> &a, const tuple<U...> &b) { \
        static_assert(sizeof...(T) == sizeof...(U), "only tuples of the same size can be compared");              \
        return __VA_ARGS__;                                                                                       \
    }
COMPARISON(==, std::__all_equal(a, b, index_sequence_for<T...>()))
COMPARISON(<, std::__precedes(a, b, index_sequence_for<T...>()))
COMPARISON(!=, !(a == b))
COMPARISON(>, b < a)
COMPARISON(<=, !(b < a))
COMPARISON(>=, !(a < b))

}
