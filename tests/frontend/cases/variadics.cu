// Packs, folds, and deduction of a class's arguments.

template <class... T> struct List { static constexpr int size = sizeof...(T); };
template <class L> struct Front;
template <class H, class... T> struct Front<List<H, T...>> { using type = H; };
template <class A, class B> struct Joined;
template <class... A, class... B> struct Joined<List<A...>, List<B...>> { using type = List<A..., B...>; };
template <int... N> constexpr int product = (N * ... * 1);
template <template <class...> class Holder, class... T> using Pointers = Holder<T *...>;
template <class F> struct Arity;
template <class R, class... A> struct Arity<R(A...)> { static constexpr int value = sizeof...(A); };

__device__ int total() { return 0; }
template <class H, class... T> __device__ int total(H head, T... tail) { return head + total(tail...); }
template <class... T> __device__ int from_left(T... x) { return (... - x); }
template <class... T> __device__ int from_right(T... x) { return (x - ...); }
template <class... T> __device__ bool all(T... x) { return (x && ...); }
template <class... T> __device__ int nested(T... x) { return total(total(x...) * x...); }
template <class... T> __device__ int captured(T... x) { return [x...] { return total(x...); }() + [&] { return total(2 * x...); }(); }
template <class F, class... T> __device__ decltype(auto) call(F &&f, T &&...x) { return f(std::forward<T>(x)...); }
template <class T> __device__ int which(T) { return 1; }
template <class... T> __device__ int which(T...) { return 2; }
__device__ int anything(...) { return 3; }

template <class... F> struct Overloaded : F... { using F::operator()...; };
template <class... F> Overloaded(F...) -> Overloaded<F...>;
template <class T> struct Box {
    T held;
    __device__ Box(const T &held) : held(held) {}
};
template <class... Base> struct Both : Base... {
    __device__ Both(const Base &...parts) : Base(parts)... {}
};

__global__ void test() {
    CHECK(List<>::size == 0 && Joined<List<int>, List<char, long>>::type::size == 3 && product<2, 3, 4> == 24 && product<> == 1);
    CHECK(std::is_same_v<Front<Pointers<List, int, char>>::type, int *> && Arity<void(int, float)>::value == 2);
    CHECK(total(1, 2.5, 'a') == 100 && from_left(10, 3, 2) == 5 && from_right(10, 3, 2) == 9 && all() && !all(1, 0));
    CHECK(nested(1, 2) == 9 && captured(1, 2) == 9 && which(0) == 1 && which() == 2 && which(0, 0) == 2);
    int v = 0;
    call([](int &x) -> int & { return x; }, v) = 4;
    CHECK(v == 4 && call([](auto... x) { return (0 + ... + x); }, 1, 2, 3) == 6 && anything(v++, 1.5) == 3 && v == 5);
    Overloaded both{[](int) { return 1; }, [](float) { return 2; }};
    CHECK(both(0) == 1 && both(0.f) == 2);
    Box box(2.5f), same = box;
    CHECK(std::is_same_v<decltype(same), Box<float>> && same.held == 2.5f);
    CHECK(Both<Box<int>, Box<char>>(1, 'a').Box<char>::held == 'a');
}
