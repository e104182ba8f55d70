// The twin of scenes.cu: its own code, with OpenMP's threads in place of a launch.
#include <math.h>

#define __device__ inline
#define __global__ extern "C"
#include "scenes.cu"

extern "C" void render(int n, Shape **world, float *picture) {
#pragma omp parallel for schedule(dynamic)
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) picture[y * n + x] = pixel(x, y, n, *world);
}
