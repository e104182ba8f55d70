// What every .cu file starts with: CUDA's keywords, and the C++ forms of the runtime API.
// No name here is in capitals alone, as a user's `-DT=float` would replace it.
#pragma once
#define __CUDA_RUNTIME_H__  // Helper headers test for this.

#include "cuda_runtime_api.h"
#ifdef __cplusplus
#include <initializer_list>  // nvcc's own headers bring it in.
#endif

#ifdef __CUDACC__
// These pass through the preprocessor, for `rewriting.py` to find.
#define __global__ __global__
#define __device__ __device__
#define __host__ __host__
#define __shared__ __shared__
#define __constant__ __constant__
#define __managed__ __managed__
#include "gpu2cpu_maths.h"

// An inline __host__ __device__ function may name these. Host code that does use one fails to link.
extern "C" const uint3 threadIdx, blockIdx;
extern "C" const dim3 blockDim, gridDim;
extern "C" const int warpSize;

// Once this is inlined, the compiler often knows how large the host's array is.
#if defined __has_builtin && !defined __clang__
#if __has_builtin(__builtin_dynamic_object_size)
extern "C" inline __attribute__((gnu_inline, always_inline)) cudaError_t
cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    return gpu2cpu_measured_copy(to, from, bytes, kind, __builtin_dynamic_object_size(to, 0),
                                 __builtin_dynamic_object_size(from, 0));
}
#endif
#endif
#else
#define __global__
#define __device__
#define __host__
#define __shared__
#define __constant__
#define __managed__
#endif
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __maxnreg__(count)
#define __grid_constant__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)

#ifdef __cplusplus
extern "C++" {  // C headers often include this one inside `extern "C"`.

#include "gpu2cpu_stubs.h"
#include "gpu2cpu_closures.h"

// ---- Pointers of any type

template <class Any> cudaError_t cudaMalloc(Any **pointer, size_t bytes) {
    return cudaMalloc((void **)pointer, bytes);
}

template <class Any> cudaError_t cudaMallocPitch(Any **pointer, size_t *pitch, size_t width, size_t height) {
    return cudaMallocPitch((void **)pointer, pitch, width, height);
}

template <class Any>
cudaError_t cudaMallocManaged(Any **pointer, size_t bytes, unsigned flags = cudaMemAttachGlobal) {
    return cudaMallocManaged((void **)pointer, bytes, flags);
}

template <class Any> cudaError_t cudaMallocAsync(Any **pointer, size_t bytes, cudaStream_t stream) {
    return cudaMallocAsync((void **)pointer, bytes, stream);
}

template <class Any>
cudaError_t cudaMallocAsync(Any **pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
    return cudaMallocFromPoolAsync((void **)pointer, bytes, pool, stream);
}

template <class Any>
cudaError_t cudaMallocFromPoolAsync(Any **pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
    return cudaMallocFromPoolAsync((void **)pointer, bytes, pool, stream);
}

template <class Any> cudaError_t cudaMallocHost(Any **pointer, size_t bytes, unsigned flags = 0) {
    return cudaHostAlloc((void **)pointer, bytes, flags);
}

template <class Any> cudaError_t cudaHostAlloc(Any **pointer, size_t bytes, unsigned flags) {
    return cudaHostAlloc((void **)pointer, bytes, flags);
}

template <class Any> cudaError_t cudaHostGetDevicePointer(Any **device, void *host, unsigned flags) {
    return cudaHostGetDevicePointer((void **)device, host, flags);
}

template <class To, class From>
cudaError_t cudaMemcpyBatchAsync(To *const *to, From *const *from, const size_t *bytes, size_t count,
                                 cudaMemcpyAttributes *attributes, size_t *first_copies, size_t attribute_count,
                                 cudaStream_t stream = 0) {
    return cudaMemcpyBatchAsync((void *const *)to, (const void *const *)from, bytes, count, attributes, first_copies,
                                attribute_count, stream);
}

template <class To, class From>
cudaError_t cudaMemcpyBatchAsync(To *const *to, From *const *from, const size_t *bytes, size_t count,
                                 cudaMemcpyAttributes attributes, cudaStream_t stream = 0) {
    size_t first = 0;
    return cudaMemcpyBatchAsync(to, from, bytes, count, &attributes, &first, 1, stream);
}

// ---- A real number as a memset's value. C++ would turn it into an int without a word.

namespace gpu2cpu {

// Warns, unless the value is 0.
int byte_of_real(double value, int converted);

// `rewriting.py` puts one of these and a comma before the value. For any other type, that comma is C++'s own.
struct MemsetValue {};

template <class Any> struct IfReal {};
template <> struct IfReal<float> { typedef int Result; };
template <> struct IfReal<double> { typedef int Result; };

template <class Real> typename IfReal<Real>::Result operator,(MemsetValue, Real value) {
    return byte_of_real(value, int(value));
}

}

// ---- A symbol is named by its variable

template <class Any>
cudaError_t cudaMemcpyToSymbol(const Any &symbol, const void *from, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
    return cudaMemcpyToSymbol((const void *)&symbol, from, bytes, offset, kind);
}

template <class Any>
cudaError_t cudaMemcpyFromSymbol(void *to, const Any &symbol, size_t bytes, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
    return cudaMemcpyFromSymbol(to, (const void *)&symbol, bytes, offset, kind);
}

template <class Any>
cudaError_t cudaMemcpyToSymbolAsync(const Any &symbol, const void *from, size_t bytes, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t stream = 0) {
    return cudaMemcpyToSymbolAsync((const void *)&symbol, from, bytes, offset, kind, stream);
}

template <class Any>
cudaError_t cudaMemcpyFromSymbolAsync(void *to, const Any &symbol, size_t bytes, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost, cudaStream_t stream = 0) {
    return cudaMemcpyFromSymbolAsync(to, (const void *)&symbol, bytes, offset, kind, stream);
}

template <class Any> cudaError_t cudaGetSymbolAddress(void **pointer, const Any &symbol) {
    return cudaGetSymbolAddress(pointer, (const void *)&symbol);
}

template <class Any> cudaError_t cudaGetSymbolSize(size_t *bytes, const Any &symbol) {
    return cudaGetSymbolSize(bytes, (const void *)&symbol);
}

// ---- A kernel is named by its function

template <class Any>
cudaError_t cudaLaunchKernel(Any *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes = 0,
                             cudaStream_t stream = 0) {
    return cudaLaunchKernel((const void *)kernel, grid, block, arguments, shared_bytes, stream);
}

template <class Any>
cudaError_t cudaLaunchCooperativeKernel(Any *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes = 0,
                                        cudaStream_t stream = 0) {
    return cudaLaunchCooperativeKernel((const void *)kernel, grid, block, arguments, shared_bytes, stream);
}

template <class Any> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, Any *kernel) {
    return cudaFuncGetAttributes(attributes, (const void *)kernel);
}

template <class Any> cudaError_t cudaFuncSetAttribute(Any *kernel, cudaFuncAttribute attribute, int value) {
    return cudaFuncSetAttribute((const void *)kernel, attribute, value);
}

template <class Any> cudaError_t cudaFuncSetCacheConfig(Any *kernel, cudaFuncCache preference) {
    return cudaFuncSetCacheConfig((const void *)kernel, preference);
}

template <class Any> cudaError_t cudaFuncSetSharedMemConfig(Any *kernel, cudaSharedMemConfig banks) {
    return cudaFuncSetSharedMemConfig((const void *)kernel, banks);
}

template <class Any>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Any kernel, int threads,
                                                          size_t shared_bytes) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void *)kernel, threads, shared_bytes);
}

template <class Any>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, Any kernel, int threads,
                                                                   size_t shared_bytes, unsigned) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void *)kernel, threads, shared_bytes);
}

// The largest of the block sizes that keep the most threads resident.
template <class SharedBytes, class Any>
cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(int *grid, int *block, Any kernel,
                                                           SharedBytes shared_bytes, int most = 0) {
    cudaFuncAttributes attributes;
    int cores, resident = *grid = *block = 0;
    if (cudaError_t error = cudaFuncGetAttributes(&attributes, (const void *)kernel)) return error;
    cudaDeviceGetAttribute(&cores, cudaDevAttrMultiProcessorCount, 0);
    if (most <= 0 || most > attributes.maxThreadsPerBlock) most = attributes.maxThreadsPerBlock;
    for (int threads = most, blocks; threads > 0; threads = (threads - 1) / 32 * 32) {
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes(threads));
        if (blocks * threads > resident)
            resident = blocks * threads, *grid = blocks * cores, *block = threads;
    }
    return cudaSuccess;
}

template <class Any>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int *grid, int *block, Any kernel, size_t shared_bytes = 0,
                                               int most = 0) {
    return cudaOccupancyMaxPotentialBlockSizeVariableSMem(
        grid, block, kernel, [=](int) { return shared_bytes; }, most);
}

template <class Any>
cudaError_t cudaOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, Any kernel, size_t shared_bytes = 0,
                                                        int most = 0, unsigned = 0) {
    return cudaOccupancyMaxPotentialBlockSize(grid, block, kernel, shared_bytes, most);
}

template <class SharedBytes, class Any>
cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(int *grid, int *block, Any kernel,
                                                                    SharedBytes shared_bytes, int most = 0, unsigned = 0) {
    return cudaOccupancyMaxPotentialBlockSizeVariableSMem(grid, block, kernel, shared_bytes, most);
}

template <class Any>
cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, Any *kernel, int blocks, int threads) {
    return cudaOccupancyAvailableDynamicSMemPerBlock(bytes, (const void *)kernel, blocks, threads);
}

// ---- Other and older spellings

inline cudaError_t cudaEventCreate(cudaEvent_t *event, unsigned flags) {
    return cudaEventCreateWithFlags(event, flags);
}

inline cudaMemLocation gpu2cpu_location(int device) {
    return {device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
}

inline cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t bytes, int device,
                                        cudaStream_t stream = 0) {
    return cudaMemPrefetchAsync(pointer, bytes, gpu2cpu_location(device), 0, stream);
}

inline cudaError_t cudaMemAdvise(const void *pointer, size_t bytes, cudaMemoryAdvise advice, int device) {
    return cudaMemAdvise(pointer, bytes, advice, gpu2cpu_location(device));
}
}
#endif
