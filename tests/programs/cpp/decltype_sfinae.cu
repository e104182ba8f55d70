#include <cstdio>
struct P { int x; };
template <class T> __device__ auto first(T t, int) -> decltype(t.x) { return t.x; }
template <class T> __device__ T first(T t, long) { return t; }
__global__ void k() { printf("%d %d\n", first(P{1}, 0), first(2, 0)); }
int main() { k<<<1, 1>>>(); cudaDeviceSynchronize(); }
