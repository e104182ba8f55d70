// Arrays, pairs, tuples, lists in braces, and the operators as objects.
#include <algorithm>
#include <array>
#include <functional>
#include <tuple>
#include <utility>

struct Empty {};
struct Counted {
    int copies = 0;
    Counted() = default;
    __device__ Counted(const Counted &o) : copies(o.copies + 1) {}
    __device__ Counted(Counted &&o) : copies(o.copies) {}
};
struct Shy { __device__ int operator&() const { return 0; } };

template <class A, class B> constexpr bool same = std::is_same_v<A, B>;
template <class Whole, class Part> __device__ long offset(Whole &whole, Part &part) { return (char *)&part - (char *)&whole; }
__device__ std::tuple<int, int> divide(int a, int b) { return {a / b, a % b}; }

__device__ void arrays() {
    std::array<int, 3> a = {1, 2, 3}, b{};
    std::array<double, 0> none{};
    std::array deduced{1.0f, 2.0f};
    CHECK(a.size() == 3 && a.front() == 1 && a.at(1) == 2 && a.back() == 3 && b[2] == 0 && sizeof a == 12);
    CHECK(none.empty() && none.begin() == none.end() && sizeof none == 1 && same<decltype(deduced), std::array<float, 2>>);
    b.fill(2);
    CHECK(a < b && a != b && b >= a && a == a);
    swap(a, b);
    auto [x, y, z] = b;
    CHECK(x == 1 && y == 2 && z == 3 && std::get<0>(a) == 2);
    int plain[4] = {};
    CHECK(std::size(plain) == 4 && std::end(plain) - std::cbegin(plain) == 4 && std::data(a) == &a[0] && !std::empty(a));
}

__device__ void pairs() {
    auto p = std::make_pair('a', 2.5);
    std::pair<int, float> q = p, zero;
    CHECK(q.first == 'a' && std::get<float>(q) == 2.5f && std::get<1>(zero) == 0 && sizeof p == 16 && offset(p, p.second) == 8);
    CHECK(std::pair(1, 2) < std::pair(1, 3) && std::pair(2, 0) > std::pair(1, 3) && zero != q);
    zero = {4, 5};
    swap(q, zero);
    const auto [first, second] = q;
    CHECK(first == 4 && second == 5 && zero.first == 'a');
    int i = 1, j = 2;
    std::pair<int &, int> to(i, 0);
    const std::pair<int &, int> from(j, 7);
    to = from;
    CHECK(i == 2 && to.second == 7 && &to.first == &i);
    Shy shy;
    CHECK(std::exchange(i, 9) == 2 && i == 9 && std::addressof(shy) != nullptr && same<decltype(std::as_const(i)), const int &>);
}

__device__ void tuples() {
    std::tuple<char, short, double> t('a', 2, 3.5);
    CHECK(sizeof t == 16 && offset(t, std::get<2>(t)) == 0 && offset(t, std::get<1>(t)) == 8 && offset(t, std::get<0>(t)) == 10);
    CHECK(sizeof(std::tuple<Empty, int>) == 4 && sizeof(std::tuple<int, Empty>) == 4 && std::get<0>(std::tuple<int>()) == 0);
    CHECK(sizeof(std::tuple<char, char, int>) == 8 && sizeof(std::tuple<char, std::tuple<char, int>>) == 12);
    CHECK(std::get<double>(t) == 3.5 && std::tuple_size_v<const decltype(t)> == 3 && same<std::tuple_element_t<1, decltype(t)>, short>);
    auto [quotient, remainder] = divide(7, 2);
    CHECK(quotient == 3 && remainder == 1);
    int i = 0, j = 0;
    std::tie(i, std::ignore) = divide(9, 2);
    std::tie(std::ignore, j) = std::make_pair(1, 6);
    CHECK(i == 4 && j == 6);
    std::tie(i, j) = std::tie(quotient, remainder);
    CHECK(i == 3 && j == 1);
    auto left = std::tie(i), right = std::tie(j);
    swap(left, right);
    CHECK(i == 1 && j == 3 && same<decltype(std::forward_as_tuple(i, 1)), std::tuple<int &, int &&>>);
    std::tuple<long, float> wider = divide(7, 2), from_pair = std::pair(3, 1);
    CHECK(wider == from_pair && wider < std::tuple(3, 2) && !(wider < std::tuple(2, 9)) && std::tuple<>() <= std::tuple<>());
    auto joined = std::tuple_cat(t, std::pair(4, 5), std::tuple<>(), std::tie(i), std::array<int, 1>{6});
    CHECK(same<decltype(joined), std::tuple<char, short, double, int, int, int &, int>> && &std::get<5>(joined) == &i);
    CHECK(std::apply([](auto... parts) { return (parts + ...); }, joined) == 'a' + 21.5);
    std::tuple<Counted> one;
    CHECK(std::get<0>(std::tuple_cat(one, t, t)).copies == 1 && std::get<0>(std::make_tuple(Counted())).copies == 0);
    auto nested = std::make_tuple(std::make_tuple(8));
    auto copy = nested;
    CHECK(std::get<0>(std::get<0>(copy)) == 8 && std::make_from_tuple<std::pair<int, int>>(divide(7, 2)).second == 1);
}

__global__ void test() {
    arrays();
    pairs();
    tuples();
    std::initializer_list<int> list = {3, 1, 4}, none;
    CHECK(list.size() == 3 && *std::begin(list) == 3 && list.end()[-1] == 4 && std::empty(none));
    CHECK(std::min(list) == 1 && std::max({2, 7, 5}) == 7 && std::max({2, 7, 5}, std::greater<int>()) == 2);
    CHECK(std::minmax(list) == std::pair(1, 4) && std::minmax(5, 2).first == 2);
    CHECK(std::plus<int>()(2, 3) == 5 && std::multiplies<>()(2, 1.5) == 3 && std::negate<>()(2) == -2);
    CHECK(std::less<>()(1, 1.5) && std::bit_xor<int>()(6, 3) == 5 && std::invoke(std::modulus<int>(), 7, 4) == 3);
}
