// Compares pairs of halves, one of them subnormal.
#include <cstdio>
#include <cuda_fp16.h>
__global__ void show() {
    half2 a = __floats2half2_rn(4.6e-6f, 2), b = __floats2half2_rn(4.6e-6f, 3);
    half2 same = __heq2(a, b), above = __hge2(b, a);
    printf("%g %g %g %g %d\n", __low2float(same), __high2float(same), __low2float(above), __high2float(above), __hbeq2(a, b));
}
int main() {
    show<<<1, 1>>>();
    cudaDeviceSynchronize();
}
