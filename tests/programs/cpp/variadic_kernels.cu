// Kernel templates with parameter packs, and ones that take templates.
#include <cstdio>

struct Pair { char tag; double value; };

template <class... Args> __global__ void total(double *out, Args... args) { *out = (0.0 + ... + args); }
template <int... N> __global__ void digits(double *out) { ((*out = *out * 10 + N), ...); }
template <class... Args> __global__ void count(double *out, Args...) { *out = sizeof...(Args); }
template <class... Args> __global__ void bump(Args &...args) { (++args, ...); }
template <class F, class... A> __global__ void run(F f, A... a) { f(a...); }
template <class F, class... A> void launch(F f, A... a) { run<<<1, 1>>>(f, a...); }

namespace ops {
template <class T> struct Twice { __device__ T operator()(T x) const { return 2 * x; } };
}
template <int N> struct Plus { __device__ double operator()(double x) const { return x + N; } };
template <template <class> class First, template <int> class Second, class T> __global__ void apply(T *x) {
    *x = Second<3>()(First<T>()(*x));
}

int main() {
    double *x;
    cudaMallocManaged(&x, 8 * sizeof(double));
    cudaMemset(x, 0, 8 * sizeof(double));
    total<<<1, 1>>>(x, 1, 2.5f, 'a', 4ll);
    total<<<1, 1>>>(x + 1);
    digits<1, 2, 3><<<1, 1>>>(x + 2);
    count<<<1, 1>>>(x + 3, 1, x, Pair{});
    launch([] __device__(double *to, Pair pair, short by) { *to = pair.value * by; }, x + 4, Pair{'p', 1.5}, 3);
    launch([=] __device__(auto... values) { x[5] = (values * ...); }, 2, 3.5);
    bump<<<1, 1>>>(x[6], x[7]);
    apply<ops::Twice, Plus><<<1, 1>>>(x + 7);
    cudaDeviceSynchronize();
    for (int i = 0; i < 8; i++) printf("%g\n", x[i]);
    cudaFree(x);
}
