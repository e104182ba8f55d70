#include <cstdio>
template <class F> __global__ void each(int n, F f) {
    if (threadIdx.x < n) f(threadIdx.x);
}
int main() {
    int *v, k = 3;
    cudaMallocManaged(&v, 4 * sizeof(int));
    each<<<1, 32>>>(4, [=] __device__(int i) { v[i] = k * i; });
    cudaDeviceSynchronize();
    printf("%d %d\n", v[1], v[3]);
    cudaFree(v);
}
