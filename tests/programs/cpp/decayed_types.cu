#include <cstdio>
#include <type_traits>
template <class T> __device__ int f(T &&) { return std::is_same_v<std::decay_t<T>, int>; }
__global__ void k() { printf("%d\n", f(1)); }
int main() { k<<<1, 1>>>(); cudaDeviceSynchronize(); }
