// Kernels that share a name, and kernels that take references.
#include <cstdio>
#include <type_traits>

struct Data { int value; double weight; };
template <class T> struct Box { T content; };

__global__ void scale(float *, int by = 2);
__global__ void scale(float *x, int by) { x[threadIdx.x] *= by; }
__global__ void scale(int *__restrict__ x, const int by) { x[threadIdx.x] *= by + 100; }
__global__ void scale(Box<int> *box) { box->content = -1; }
void scale(const char *text) { printf("host %s\n", text); }

#define SHOW(T, format) __global__ void show(T x) { printf(format "\n", x); }
namespace inner { SHOW(int, "int %d") SHOW(double, "double %g") }

template <class T> __global__ void fill(T *x) { x[0] = 1; }
template <class T> __global__ void fill(T *x, T with) { x[1] = with; }
template <> __global__ void fill<int>(int *x, int with) { x[1] = with - 1; }

__global__ void bump(Data &data, const int &by, int (&pair)[2]) { data.value += by + pair[1]; }
template <class T, std::enable_if_t<std::is_class<T>::value, int> = 0>
__global__ void weigh(T &data, double weight) { data.weight = weight; }

int main() {
    float *x;
    int *n;
    Data *data;
    cudaMallocManaged(&x, 8), cudaMallocManaged(&n, 8), cudaMallocManaged(&data, sizeof *data);
    fill<<<1, 1>>>(x), fill<<<1, 1>>>(x, 2.5f);
    fill<<<1, 1>>>(n), fill<<<1, 1>>>(n, 8);
    scale<<<1, 2>>>(x);
    scale<<<1, 2>>>(n, 3);
    int by = 3;
    void *arguments[] = {&x, &by};
    cudaLaunchKernel((void *)(void (*)(float *, int))scale, 1, 1, arguments);
    inner::show<<<1, 1>>>(1), inner::show<<<1, 1>>>(1.5);
    cudaDeviceSynchronize();
    printf("%g %g %d %d\n", x[0], x[1], n[0], n[1]);
    scale("too");

    *data = {7, 0};
    scale<<<1, 1>>>((Box<int> *)n);
    bump<<<1, 1>>>(*data, n[0], *(int (*)[2])n);
    weigh<<<1, 1>>>(*data, 0.25);
    cudaDeviceSynchronize();
    printf("%d %g\n", data->value, data->weight);
    cudaFree(x), cudaFree(n), cudaFree(data);
}
