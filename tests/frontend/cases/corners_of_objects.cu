// Which function or which object is meant, where that is easy to get wrong.
__device__ int log_of_calls;

struct Pooled {
    __device__ virtual ~Pooled() {}
    __device__ static void operator delete(void *block) { log_of_calls++, free(block); }
};
struct Counted {
    int x;
    __device__ static void operator delete[](void *block, size_t bytes) { log_of_calls = bytes, free(block); }
};

struct Derived;
struct Base { __device__ virtual Derived &operator=(const Derived &); };
struct Derived : Base { int x; };
__device__ Derived &Base::operator=(const Derived &) { return static_cast<Derived &>(*this); }

__device__ int safe(int x) noexcept { return x + 1; }
__device__ int risky(int x) { return x + 2; }
template <class F> struct Throws;
template <class R, class... A> struct Throws<R (*)(A...)> { static constexpr bool value = true; };
template <class R, class... A> struct Throws<R (*)(A...) noexcept> { static constexpr bool value = false; };
__device__ int kind(int (*)(int)) { return 1; }
__device__ int kind(int (*)(int) noexcept) { return 2; }
template <class T> __device__ T call(T (*function)(T)) { return function(1); }

struct __attribute__((packed)) Tight { char tag; int number; };
__device__ int by_reference(const int &number) { return number; }

__device__ constexpr int checked(int x) { return x < 0 ? printf("negative") : x; }
struct Always { int unread; __device__ constexpr operator bool() const { return true; } };
__device__ Always always;

template <class... T> __device__ int each_and_all(T... a) {
    return ([&](auto x) { return x * (a + ...); }(a) + ...);
}

struct Seven { int value; __device__ Seven(int a = 7, int b = 0) : value(a + b) {} };
struct Heir : Seven { using Seven::Seven; };
struct Rebel : Seven { using Seven::Seven; __device__ Rebel(int a) : Seven(a, 100) {} };

template <class...> struct List {};
template <class T> __device__ int count(List<T>) { return 1; }
template <class T, class... Rest> __device__ int count(List<T, Rest...>) { return 1 + count(List<Rest...>()); }

struct Nothing {};

__global__ void test() {
    Heir heir;
    CHECK(heir.value == 7 && Rebel(1).value == 101 && Rebel(1, 2).value == 3);
    CHECK(count(List<int, char, int>()) == 3);
    std::tuple<std::tuple<Nothing, List<>>, int> nested(std::tuple<Nothing, List<>>(), 5);
    CHECK(std::get<1>(nested) == 5 && sizeof(nested) == 8);

    ::delete new Pooled;
    CHECK(log_of_calls == 0);
    delete new Pooled;
    CHECK(log_of_calls == 1);
    delete[] new Counted[3];
    CHECK(log_of_calls == 20);

    Derived target, source;
    target.x = 1, source.x = 2;
    static_cast<Base &>(target) = source;
    CHECK(target.x == 2);

    CHECK(Throws<decltype(&risky)>::value && !Throws<decltype(&safe)>::value);
    CHECK(kind(risky) == 1 && kind(safe) == 2 && call(safe) == 2);
    int (*either)(int) = log_of_calls == 0 ? risky : safe;
    int (&same)(int) = safe;
    CHECK(either(1) == 2 && either == safe && same(2) == 3);

    Tight tight{'a', 9};
    CHECK(by_reference(tight.number) == 9);

    const int four = 4;
    CHECK([&](const int *address) { return &four == address && sizeof(char[four]) == 4; }(&four));
    CHECK([=](const int *address) { return &four != address; }(&four));
    CHECK(each_and_all(1, 2) == 9);

    constexpr bool holds = always;
    CHECK(holds && sizeof(char[checked(3)]) == 3);

    std::array<int, 3> row{1, 2, 3};
    int digits = 0;
    for (auto at = row.crbegin(); at != row.rend(); ++at) digits = 10 * digits + *at;
    CHECK(digits == 321 && row.rend() - row.rbegin() == 3 && row.rbegin()[2] == 1);
}
