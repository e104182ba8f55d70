#include <cstdio>
__global__ void hello() { printf("hello\n"); }
void greet() { hello<<<1, 1>>>(); cudaDeviceSynchronize(); }
