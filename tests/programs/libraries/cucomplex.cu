// A product of complex numbers, from cuComplex.h.
#include <cstdio>
#include <cuComplex.h>
__global__ void show() {
    cuFloatComplex z = cuCmulf(make_cuFloatComplex(1, 2), make_cuFloatComplex(3, 4));
    printf("%g %g\n", cuCrealf(z), cuCimagf(z));
}
int main() {
    show<<<1, 1>>>();
    cudaDeviceSynchronize();
}
