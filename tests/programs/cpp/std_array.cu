#include <cuda/std/array>
#include <cstdio>
__global__ void show() {
    cuda::std::array<int, 3> a{1, 2, 3};
    printf("%d\n", a[threadIdx.x + 1]);
}
int main() {
    show<<<1, 1>>>();
    cudaDeviceSynchronize();
}
