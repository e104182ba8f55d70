// The ways to write a launch, and what the runtime says about kernels.
#include <cuda_profiler_api.h>
#include <device_launch_parameters.h>
#include <math_constants.h>
#include <nvtx3/nvToolsExt.h>

#include <thread>
#include <vector>

#define DEFINE(name, value) __global__ void name(int *out) { *out = value; }
#define RUN(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)

DEFINE(one, 1)
namespace { static DEFINE(two, 2) }
extern "C" __global__ void __launch_bounds__(64) set(int *__restrict__ out, char, short value = 3, bool = true);
__global__ void set(int *__restrict__ out, char, short value, bool negate) { *out = negate ? -value : value; }
__global__ void twin(int *out, double x, float y, long long z) { *out = x + y + (z >> 40); }
int twin(int x) { return x; }

__global__ void total(const int *x, int *sum) { for (int k = 0; k < 4; k++) *sum += x[k]; }

struct Helper {
    int n;
    __device__ int rank() { return threadIdx.x; }
    __host__ __device__ int twice() const { return 2 * n; }
};

__device__ __noinline__ int width() { return warpSize; }
__device__ __forceinline__ int lane() { return threadIdx.x % width(); }

__noinline__ __host__ __device__ int side() {
#ifdef __CUDA_ARCH__
    return 1 + lane();
#else
    return 0;
#endif
}

__global__ void which(int *out) { *out = side(); }
__global__ void count(int *out) { atomicAdd(out, 1); }

__global__ void far_end(int *out, int last) {
    extern __shared__ int memory[];
    __shared__ int fixed[256];
    memory[last] = fixed[255] = 8;
    *out = memory[last] + fixed[255];
}

template <class Kernel> void through(Kernel kernel, int *out) { kernel<<<1, 1>>>(out); }
template <int N> struct Blocks { static const int value = N; };

static struct Early {
    int *result;
    Early() { cudaMallocManaged(&result, 4), two<<<1, 1>>>(result); }
    ~Early() { one<<<1, 1>>>(result), cudaFree(result); }
} early;

int main() {
    int *out = early.result;
    auto result = [&] { return cudaDeviceSynchronize(), *out; };
    CHECK(result() == 2);
    CHECK((RUN(one, out), result() == 1));
    CHECK((through(two, out), result() == 2));
    struct { void (*run)(int *); } table[] = {{one}, {two}}, *second = table + 1;
    if (out) (*table[0].run)<<<1, 1>>>(out); else ::one<<<1, 1>>>(nullptr);
    CHECK(result() == 1);
    CHECK((second->run << < 1, 1 >> > (out), result() == 2));
    set<<<dim3(1, 1), 8 >> 3, 0,
          NULL>>>(out, 'x');
    CHECK(result() == -3);
    twin<<<Blocks<1>::value, ceil(0.5)>>>(out, 1, 2.5, 1ll << 42);
    CHECK(result() == twin(7));
    CHECK((which<<<1, 1>>>(out), result() == 1 && side() == 0 && Helper{4}.twice() == 8));
    CHECK(min(1, 2u) == 1 && max(1.5, 2.0f) == 2 && rsqrtf(4) == 0.5f && CUDART_PI_F > 3.14f);

    short value = 6;
    bool negate = false;
    void *arguments[] = {&out, &negate, &value, &negate};
    OK(cudaLaunchKernel((void *)set, 1, 1, arguments, 0, 0));
    CHECK(result() == 6);
    GIVES(cudaErrorInvalidValue, cudaLaunchKernel(set, 1, 65, arguments));
    GIVES(cudaErrorInvalidConfiguration, cudaLaunchKernel(one, dim3(1, 65536), 1, arguments));
    GIVES(cudaErrorInvalidDeviceFunction, cudaLaunchKernel(side, 1, 1, arguments));

    far_end<<<1, 1, 48 << 10>>>(out, 0);
    CHECK(cudaGetLastError() == cudaErrorInvalidValue);
    OK(cudaFuncSetAttribute(far_end, cudaFuncAttributeMaxDynamicSharedMemorySize, 96 << 10));
    GIVES(cudaErrorInvalidValue, cudaFuncSetAttribute(far_end, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    far_end<<<1, 1, 96 << 10>>>(out, (24 << 10) - 1);
    CHECK(result() == 16);

    cudaFuncAttributes attributes;
    int blocks, threads;
    CHECK(cudaFuncGetAttributes(&attributes, far_end) == cudaSuccess && attributes.sharedSizeBytes == 1024);
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, one, 256, 0) == cudaSuccess && blocks == 8);
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, far_end, 32, 40 << 10) == cudaSuccess && blocks == 3);
    CHECK(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, set) == cudaSuccess && threads == 64);

    // A kernel may keep `*sum` in a register only while it is apart from `x`.
    int *x, ones[4] = {1, 1, 1, 1};
    cudaMalloc(&x, sizeof ones);
    cudaMemcpy(x, ones, sizeof ones, cudaMemcpyDefault);
    *out = 0;
    total<<<1, 1>>>(x, out);
    total<<<1, 1>>>(x, x + 3);
    CHECK(result() == 4 && fetch(x + 3) == 8);

    *out = 0;
    nvtxRangePush("threads");
    OK(cudaProfilerStart());
    std::vector<std::thread> launchers;
    for (int i = 0; i < 4; i++)
        launchers.emplace_back([=] { for (int k = 0; k < 50; k++) count<<<100, 32>>>(out); });
    for (auto &each : launchers) each.join();
    nvtxRangePop();
    CHECK(result() == 4 * 50 * 100 * 32);
}
