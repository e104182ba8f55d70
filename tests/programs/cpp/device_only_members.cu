// The host's compiler sees these classes, though it can run none of their functions.
#include <cstdio>
#include <cuda/std/array>
#include <cuda/std/complex>

__device__ int bits(int x) { return __popc(x); }

struct Count {
    int value;
    __device__ Count() {}
    __device__ Count(int x);
    __device__ Count(float x) : value{__float2int_rn(x) + int(threadIdx.x)} {}
    __device__ auto &get() { return value; }
};
__device__ Count::Count(int x) : value(bits(x)) {}
__device__ Count counts[2];

__global__ void show() {
    counts[0] = Count(7), counts[1] = Count(1.75f);
    printf("%d %d\n", counts[0].get(), counts[1].get());
}

int main() {
    show<<<1, 1>>>();
    cudaDeviceSynchronize();
    cuda::std::array<cuda::std::complex<float>, 1> z = {{{3, 4}}};
    printf("%g\n", cuda::std::abs(z[0]));
}
