// <numeric>. Each algorithm runs in the one thread that calls it.

namespace std {

template <class A, class B> __device__ constexpr common_type_t<A, B> gcd(A first, B second) {
    make_unsigned_t<common_type_t<A, B>> a = first < 0 ? -first : first, b = second < 0 ? -second : second;
    while (b) a = std::exchange(b, a % b);
    return a;
}
template <class A, class B> __device__ constexpr common_type_t<A, B> lcm(A first, B second) {
    common_type_t<A, B> a = first < 0 ? -first : first, b = second < 0 ? -second : second;
    return a && b ? a / std::gcd(a, b) * b : 0;
}

template <class Iterator, class T> __device__ constexpr void iota(Iterator item, Iterator end, T value) {
    for (; item != end; ++item, ++value) *item = value;
}

template <class Iterator, class T, class Add = plus<>>
__device__ constexpr T accumulate(Iterator item, Iterator end, T total, Add add = {}) {
    for (; item != end; ++item) total = add(total, *item);
    return total;
}

template <class Left, class Right, class T, class Add = plus<>, class Multiply = multiplies<>>
__device__ constexpr T inner_product(Left left, Left end, Right right, T total, Add add = {}, Multiply multiply = {}) {
    for (; left != end; ++left, ++right) total = add(total, multiply(*left, *right));
    return total;
}

template <class In, class Out, class Add = plus<>>
__device__ constexpr Out partial_sum(In item, In end, Out out, Add add = {}) {
    if (item == end) return out;
    auto total = *item;
    for (*out = total; ++item != end; *++out = total) total = add(total, *item);
    return ++out;
}

}
