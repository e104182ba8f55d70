#include <cstdio>
#include <initializer_list>
struct V {
    int which;
    __device__ V(int, int) : which(1) {}
    __device__ V(std::initializer_list<int>) : which(2) {}
};
__global__ void k() { V v{3, 4}; printf("%d\n", v.which); }
int main() { k<<<1, 1>>>(); cudaDeviceSynchronize(); }
