// <utility>. The library casts to `T &&` where a program would call move or forward: a cast needs no instance.

namespace std {

template <class T> __device__ constexpr remove_reference_t<T> &&move(T &&x) noexcept {
    return static_cast<remove_reference_t<T> &&>(x);
}

template <class T> __device__ constexpr T &&forward(remove_reference_t<T> &x) noexcept { return static_cast<T &&>(x); }
template <class T> __device__ constexpr T &&forward(remove_reference_t<T> &&x) noexcept { return static_cast<T &&>(x); }

template <class T> __device__ add_rvalue_reference_t<T> declval() noexcept;

template <class T> __device__ constexpr const T &as_const(T &x) noexcept { return x; }
template <class T> __device__ void as_const(const T &&) = delete;

// A `char` has no operator& of its own.
template <class T> __device__ constexpr T *addressof(T &x) noexcept {
    if constexpr (__is_class(T) || __is_union(T)) return (T *)&reinterpret_cast<const volatile char &>(x);
    else return &x;
}

template <class T, class U = T> __device__ constexpr T exchange(T &x, U &&replacement) {
    T old = static_cast<T &&>(x);
    x = static_cast<U &&>(replacement);
    return old;
}

template <class T, class = enable_if_t<__is_constructible(T, T &&) && __is_assignable(T &, T &&)>>
__device__ constexpr void swap(T &a, T &b) noexcept(__is_nothrow_constructible(T, T &&) && __is_nothrow_assignable(T &, T &&)) {
    T old = static_cast<T &&>(a);
    a = static_cast<T &&>(b);
    b = static_cast<T &&>(old);
}

template <class T, size_t N>
__device__ constexpr enable_if_t<is_swappable<T>::value> swap(T (&a)[N], T (&b)[N]) noexcept(is_nothrow_swappable<T>::value) {
    for (size_t element = 0; element < N; element++) swap(a[element], b[element]);
}

// For classes whose own `swap` hides the free ones.
template <class T> __device__ constexpr void __swap_parts(T &a, T &b) { swap(a, b); }

// ---- Sequences of integers

template <class T, T... Values> struct integer_sequence {
    using value_type = T;
    __device__ static constexpr size_t size() noexcept { return sizeof...(Values); }
};
template <size_t... Values> using index_sequence = integer_sequence<size_t, Values...>;
template <class T, T N> using make_integer_sequence = integer_sequence<T, __integer_pack(N)...>;
template <size_t N> using make_index_sequence = make_integer_sequence<size_t, N>;
template <class... T> using index_sequence_for = make_integer_sequence<size_t, sizeof...(T)>;

// ---- What structured bindings ask of a class

template <class T> struct tuple_size;
template <class T, class = void> struct __size_if_any {};
template <class T> struct __size_if_any<T, void_t<decltype(tuple_size<T>::value)>>
    : integral_constant<size_t, tuple_size<T>::value> {};
template <class T> struct tuple_size<const T> : __size_if_any<T> {};
template <class T> constexpr size_t tuple_size_v = tuple_size<T>::value;

template <size_t I, class T> struct tuple_element;
template <size_t I, class T> using tuple_element_t = typename tuple_element<I, T>::type;
template <size_t I, class T> struct tuple_element<I, const T> { using type = const tuple_element_t<I, T>; };

// ---- Pairs

#define IF_CONSTRUCTIBLE(U, V) enable_if_t<__is_constructible(A, U) && __is_constructible(B, V), int> = 0
#define IF_ASSIGNABLE(U, V) enable_if_t<__is_assignable(A &, U) && __is_assignable(B &, V), int> = 0

struct __no_pair;

template <class A, class B> struct pair {
    using first_type = A;
    using second_type = B;

    A first;
    B second;

    template <class U = A, class V = B, enable_if_t<__is_constructible(U) && __is_constructible(V), int> = 0>
    __device__ constexpr pair() : first(), second() {}
    __device__ constexpr pair(const A &a, const B &b) : first(a), second(b) {}
    template <class U = A, class V = B, IF_CONSTRUCTIBLE(U &&, V &&)>
    __device__ constexpr pair(U &&a, V &&b) : first(static_cast<U &&>(a)), second(static_cast<V &&>(b)) {}
    template <class U, class V, IF_CONSTRUCTIBLE(const U &, const V &)>
    __device__ constexpr pair(const pair<U, V> &other) : first(other.first), second(other.second) {}
    template <class U, class V, IF_CONSTRUCTIBLE(U &&, V &&)>
    __device__ constexpr pair(pair<U, V> &&other)
        : first(static_cast<U &&>(other.first)), second(static_cast<V &&>(other.second)) {}

    // A pair of references assigns through them. Any other pair keeps the implicit assignment, and so stays trivial.
    using __Copied = conditional_t<__is_same(A, A &) || __is_same(B, B &), pair, __no_pair>;
    __device__ constexpr pair &operator=(const __Copied &other) { return this->template operator=<A, B>(other); }

    template <class U, class V, IF_ASSIGNABLE(const U &, const V &)>
    __device__ constexpr pair &operator=(const pair<U, V> &other) {
        first = other.first;
        second = other.second;
        return *this;
    }
    template <class U, class V, IF_ASSIGNABLE(U &&, V &&)> __device__ constexpr pair &operator=(pair<U, V> &&other) {
        first = static_cast<U &&>(other.first);
        second = static_cast<V &&>(other.second);
        return *this;
    }

    __device__ constexpr void swap(pair &other) {
        std::__swap_parts(first, other.first);
        std::__swap_parts(second, other.second);
    }
};
template <class A, class B> pair(A, B) -> pair<A, B>;

template <class A, class B> __device__ constexpr pair<decay_t<A>, decay_t<B>> make_pair(A &&a, B &&b) {
    return pair<decay_t<A>, decay_t<B>>(static_cast<A &&>(a), static_cast<B &&>(b));
}

template <class A, class B> __device__ constexpr void swap(pair<A, B> &a, pair<A, B> &b) { a.swap(b); }

#define COMPARISON(op, result) \
    template <class A, class B> __device__ constexpr bool operator op(const pair<A, B> &a, const pair<A, B> &b) { return result; }
COMPARISON(==, a.first == b.first && a.second == b.second)
COMPARISON(<, a.first < b.first || (!(b.first < a.first) && a.second < b.second))
COMPARISON(!=, !(a == b))
COMPARISON(>, b < a)
COMPARISON(<=, !(b < a))
COMPARISON(>=, !(a < b))

template <class A, class B> struct tuple_size<pair<A, B>> : integral_constant<size_t, 2> {};
template <class A, class B> struct tuple_element<0, pair<A, B>> { using type = A; };
template <class A, class B> struct tuple_element<1, pair<A, B>> { using type = B; };

#define GET(CONST, REF)                                                                                   \
    template <size_t I, class A, class B>                                                                 \
    __device__ constexpr CONST tuple_element_t<I, pair<A, B>> REF get(CONST pair<A, B> REF p) noexcept {  \
        if constexpr (I == 0) return static_cast<CONST A REF>(p.first);                                   \
        else return static_cast<CONST B REF>(p.second);                                                   \
    }                                                                                                     \
    template <class A, class B> __device__ constexpr CONST A REF get(CONST pair<A, B> REF p) noexcept {   \
        return static_cast<CONST A REF>(p.first);                                                         \
    }                                                                                                     \
    template <class B, class A> __device__ constexpr CONST B REF get(CONST pair<A, B> REF p) noexcept {   \
        return static_cast<CONST B REF>(p.second);                                                        \
    }
GET(, &) GET(const, &) GET(, &&) GET(const, &&)

}
