// Thrust's pair and tuple. Unlike `std`'s tuple, this one has its first element first, as it has on the host.

namespace thrust {

using std::pair;
using std::make_pair;
using std::get;
using std::tuple_size;
using std::tuple_element;

namespace detail {

template <class Indices, class... T> struct Leaves;
template <size_t... I, class... T> struct Leaves<std::index_sequence<I...>, T...> : std::__leaf<I, T>... {
    __device__ constexpr Leaves() {}
    template <class... U>
    __device__ constexpr Leaves(std::__from_values tag, U &&...values)
        : std::__leaf<I, T>(tag, static_cast<U &&>(values))... {}
    template <class... U>
    __device__ constexpr Leaves(const Leaves<std::index_sequence<I...>, U...> &other)
        : std::__leaf<I, T>(std::__from_values(), std::get<I>(other))... {}

    template <class Other> __device__ constexpr void assign(const Other &other) {
        ((void)(std::get<I>(*this) = std::get<I>(other)), ...);
    }
    __device__ constexpr auto tied() const { return std::tie(std::get<I>(*this)...); }
};

}

template <class... T> struct tuple : detail::Leaves<std::index_sequence_for<T...>, T...> {
    using Base = detail::Leaves<std::index_sequence_for<T...>, T...>;
    __device__ constexpr tuple() {}
    __device__ constexpr tuple(const T &...values) : Base(std::__from_values(), values...) {}
    template <class... U> __device__ constexpr tuple(const tuple<U...> &other) : Base(other) {}
    template <class A, class B>
    __device__ constexpr tuple(const pair<A, B> &other)
        : Base(std::__from_values(), other.first, other.second) {}

    template <class... U> __device__ constexpr tuple &operator=(const tuple<U...> &other) {
        this->assign(other);
        return *this;
    }
    template <class A, class B> __device__ constexpr tuple &operator=(const pair<A, B> &other) {
        this->assign(other);
        return *this;
    }
};

template <class... T> __device__ constexpr tuple<T...> make_tuple(T... values) {
    return tuple<T...>(values...);
}
template <class... T> __device__ constexpr tuple<T &...> tie(T &...targets) {
    return tuple<T &...>(targets...);
}

#define COMPARISON(op)                                                                  \
    template <class... T, class... U>                                                   \
    __device__ constexpr bool operator op(const tuple<T...> &a, const tuple<U...> &b) { \
        return a.tied() op b.tied();                                                    \
    }
COMPARISON(==)
COMPARISON(!=)
COMPARISON(<)
COMPARISON(>)
COMPARISON(<=)
COMPARISON(>=)

}

namespace std {
template <class... T> struct tuple_size<thrust::tuple<T...>> : integral_constant<size_t, sizeof...(T)> {};
template <size_t I, class... T>
struct tuple_element<I, thrust::tuple<T...>> : tuple_element<I, tuple<T...>> {};
}
