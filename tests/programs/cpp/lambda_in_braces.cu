#include <cstdio>
using F = int (*)(int);
__global__ void k() { F table[] = {[](int x) { return -x; }, [](int x) { return x * x; }}; printf("%d\n", table[1](3)); }
int main() { k<<<1, 1>>>(); cudaDeviceSynchronize(); }
