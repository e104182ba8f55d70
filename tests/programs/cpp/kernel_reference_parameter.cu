#include <cstdio>
struct Data { int value; };
__global__ void k(Data &d) { d.value++; }
int main() { Data *d; cudaMallocManaged(&d, sizeof *d); d->value = 7; k<<<1, 1>>>(*d); cudaDeviceSynchronize(); printf("%d\n", d->value); cudaFree(d); }
