#include "offset.h"
__device__ int scaled(int x);
template <class T> __global__ void fill(T *x) { x[threadIdx.x] = scaled(threadIdx.x) + OFFSET; }
void fill_on_device(float *x, int n) { fill<<<1, n>>>(x); }
