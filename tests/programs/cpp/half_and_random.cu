// Halves and random numbers, made on the host and used on the device, with a tile's reduction.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cstdio>
#include <cuda_fp16.h>
#include <curand.h>
#include <curand_kernel.h>

namespace cg = cooperative_groups;

__device__ float sum(const cg::thread_block_tile<32> &warp, float x) { return cg::reduce(warp, x, cg::plus<float>()); }

__global__ void dot(const half2 *a, const float *random, curandState *states, float *out) {
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    curand_init(7, threadIdx.x, 0, states + threadIdx.x);
    half2 square = a[threadIdx.x] * a[threadIdx.x];
    float total = sum(warp, __low2float(square) + __high2float(square));
    int same = warp.all(curand_uniform(states + threadIdx.x) == random[threadIdx.x]);
    if (warp.thread_rank() == 0) out[0] = total, out[1] = same;
}

int main() {
    half2 *a;
    float *random, *out;
    curandState *states;
    cudaMallocManaged(&a, 32 * sizeof(half2));
    cudaMallocManaged(&out, 2 * sizeof(float));
    cudaMalloc(&random, 32 * sizeof(float));
    cudaMalloc(&states, 32 * sizeof(curandState));
    for (int i = 0; i < 32; i++) a[i] = __floats2half2_rn(i, 0.5f);

    curandGenerator_t generator;
    curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
    curandSetPseudoRandomGeneratorSeed(generator, 7);
    printf("%d ", curandGenerateNormal(generator, random, 31, 0, 1) == CURAND_STATUS_LENGTH_NOT_MULTIPLE);
    curandGenerateUniform(generator, random, 32);
    dot<<<1, 32>>>(a, random, states, out);
    cudaDeviceSynchronize();
    printf("%g %g %g\n", out[0], out[1], __half2float(half(0.1)));
}
