// `__device__` lambdas that host code gives to kernel templates.
#include <cstdio>
#include <functional>
#include <vector>

#define LAMBDA [=] __host__ __device__
#define FOR_EACH(n, i, ...) parallel_for(n, [=] __device__(int i) { __VA_ARGS__; })

template <class F> __global__ void each(int n, F f) {
    if (threadIdx.x < n) f(threadIdx.x);
}
template <class F> void parallel_for(int n, F f) {
    each<<<1, 32>>>(n, f);
    cudaDeviceSynchronize();
}
template <class F> struct Shifted {
    F f;
    int by;
    __device__ auto operator()(int i) const -> decltype(f(i)) { return f(i + by); }
};

int *v;
const int scale = 1000, WIDTH = 2;
void show(const char *what) { printf("%s: %d %d %d %d\n", what, v[0], v[1], v[2], v[3]); }

struct Point { char tag; double x, y; };
enum class Sign { plus = 1, minus = -1 };

namespace maths {
__device__ int square(int x) { return x * x; }

template <class T, int N, Sign sign> void fill(T *__restrict__ out, std::vector<T> from) {
    typedef typename std::vector<T>::value_type Element;
    using Wide = long long;
    constexpr int TWICE = 2 * N;
    constexpr float HALF = 0.5f, QUARTER = HALF * HALF;
    const int count = WIDTH + N, last = from.back();
    enum { BIAS = 7 };
    parallel_for(4, [=] __device__(int i) {
        Element from[TWICE + count] = {};
        constexpr float EIGHTH = QUARTER / 2;
        from[i] = T(square(i) + Wide(sizeof from) * EIGHTH);
        out[i] = int(sign) * (from[i] + last + BIAS);
    });
}
}

struct Base {
protected:
    int offset = 100;
};
template <class T> class Solver : Base {
    typedef T Value;
    static constexpr int STEP = 3;
    enum class Mode { off, on };
    struct Pair { int a, b; };
    Value *data;
    int gain;
    __host__ __device__ int boosted(int i) const { return gain * i; }
    static __device__ int negated(int i) { return -i; }

public:
    Solver(T *data, int gain) : data(data), gain(gain) {}
    void copied() {
        parallel_for(4, [*this] __device__(int i) { data[i] = Value(boosted(i) + offset + STEP); });
    }
    void mixed(int extra) const;
    void shared() {
        parallel_for(1, [this] __device__(int) { gain++; });
        parallel_for(4, [=] __device__(int i) { this->data[i] = negated(gain * i); });
    }
    void hidden() {
        auto data = this->data;
        parallel_for(4, [=] __device__(int i) {
            Pair pair = {2, int(Mode::on)};
            int gain = pair.a * pair.b;
            data[i] = gain * i;
        });
    }
};
template <class U> void Solver<U>::mixed(int extra) const {
    parallel_for(4, [=, *this] __device__(int i) { data[i] = U(gain + extra * i); });
}

int main(int argc, char **) {
    cudaMallocManaged(&v, 4 * sizeof(int));
    int *out = v, k = 3, scale = 10;
    each<<<1, 32>>>(4, [=] __device__(int i) { out[i] = k * i * scale; });
    cudaDeviceSynchronize();
    show("default");
    parallel_for(4, [out, k = k * 2, n{argc}] __device__(int i) mutable { out[i] = (k += i) + n; });
    show("listed");

    Point point = {'p', 1.5, 2.5};
    short table[2][2] = {{4, 5}, {6, 7}};
    auto weight = [=] __device__(int i) -> double { return point.x * table[i / 2][i % 2]; };
    static_assert(sizeof(decltype(weight(0))) == sizeof(double), "");
    auto store = [=] __device__(auto i) { out[i % 4] = 2 * weight(i % 4) + i; };
    parallel_for(4, Shifted<decltype(store)>{store, 4});
    show("nested");

    int calls = 0;
    auto both = [k, first = ++calls] __host__ __device__(int i) {
#ifdef __CUDA_ARCH__
        return k * i + first;
#else
        return -k * i - first;
#endif
    };
    parallel_for(4, LAMBDA(int i) { out[i] = both(i); });
    show("both");
    printf("host: %d %d %d\n", both(1), std::function<int(int)>(both)(2), calls);

    for (int round = 1; round < 3; round++)
        if (auto [low, high] = std::make_pair(round, 5); high > low) {
            const int limit = high;
            FOR_EACH(4, j,
                     out[j] += round * limit);
        }
    show("macro");
    parallel_for(4, [=] __device__(int i) {
        __shared__ int all[4];
        auto add = [k](int x) { return x + k + 1; };
        decltype(k) own = add(i);
        all[i] = own += k;
        __syncwarp(15);
        out[i] = all[3 - i];
    });
    show("inner");
    parallel_for(1, [] __device__(int i) { printf("no captures %d\n", i); });

    maths::fill<int, 3, Sign::minus>(v, {1, 2});
    show("template");

    Solver<int> solver(v, 5), *managed;
    solver.copied(), show("*this");
    solver.mixed(2), show("=, *this");
    solver.hidden(), show("hidden");
    cudaMallocManaged(&managed, sizeof solver);
    *managed = solver;
    managed->shared(), show("this");
    cudaFree(managed);
    cudaFree(v);
}
