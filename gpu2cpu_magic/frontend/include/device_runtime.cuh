// The device runtime: what kernels call to launch kernels, and to steer the graph that runs them.
//
// A grid's children run after it has ended, one at a time and in the order of their launches, with tail
// launches last: see `backends/cpu/support/children.py`. That order suits every stream and event, so those
// have no state.

enum cudaError {
    cudaSuccess,
    cudaErrorInvalidValue,
    cudaErrorMemoryAllocation,
    cudaErrorInvalidConfiguration = 9,
    cudaErrorInvalidMemcpyDirection = 21,
    cudaErrorLaunchMaxDepthExceeded = 65,
    cudaErrorLaunchPendingCountExceeded = 69,
    cudaErrorNotReady = 600,
    cudaErrorLaunchOutOfResources = 701,
    cudaErrorLaunchFailure = 719,
    cudaErrorUnknown = 999,
};
typedef cudaError cudaError_t;
enum cudaMemcpyKind {
    cudaMemcpyHostToHost,
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
    cudaMemcpyDeviceToDevice,
    cudaMemcpyDefault,
};

// ---- Errors

// The thread's own variable, which `lowering/launches.py` puts in place of each call. It is negative
// throughout a kernel that never asks for its errors.
__device__ int *__runtime_last_error() { return nullptr; }

__device__ cudaError_t __runtime_fail(cudaError_t error) {
    if (*__runtime_last_error() >= 0) *__runtime_last_error() = error;
    return error;
}

__device__ cudaError_t cudaPeekAtLastError() { return (cudaError_t)*__runtime_last_error(); }

__device__ cudaError_t cudaGetLastError() {
    cudaError_t error = cudaPeekAtLastError();
    *__runtime_last_error() = cudaSuccess;
    return error;
}

// The errors that these functions can give.
#define ERRORS(ROW)                                                       \
    ROW(cudaSuccess, "no error")                                          \
    ROW(cudaErrorInvalidValue, "invalid argument")                        \
    ROW(cudaErrorMemoryAllocation, "out of memory")                       \
    ROW(cudaErrorInvalidConfiguration, "invalid configuration argument")  \
    ROW(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy")
#define NAME_OF(name, text) error == name ? (const char *)#name :
#define TEXT_OF(name, text) error == name ? (const char *)text :

__device__ const char *cudaGetErrorName(cudaError_t error) {
    return ERRORS(NAME_OF) "unrecognized error code";
}
__device__ const char *cudaGetErrorString(cudaError_t error) {
    return ERRORS(TEXT_OF) "unrecognized error code";
}

// ---- Launches

// The first operands of the operation `spawn`. A launch that has failed has no blocks.
struct __runtime_launch {
    unsigned grid_x, grid_y, grid_z, block_x, block_y, block_z;
    size_t shared_bytes;
    bool is_tail;
};

// It is given the child's launch bound, and then what stands between `<<<` and `>>>`.
__device__ __runtime_launch __runtime_configure(unsigned most_threads, dim3 grid, dim3 block,
                                                size_t shared_bytes = 0, cudaStream_t stream = 0) {
    size_t threads = (size_t)block.x * block.y * block.z;
    bool is_empty = !grid.x | !grid.y | !grid.z | !block.x | !block.y | !block.z;
    bool has_large_block = block.x > 1024 | block.y > 1024 | block.z > 64 | threads > most_threads;
    bool is_too_large =
        has_large_block | grid.x > INT_MAX | grid.y > 65535 | grid.z > 65535 | shared_bytes > 163 << 10;
    if (is_too_large && !is_empty && *__runtime_last_error() < 0)
        __ir_trap(
            "this launch asks for too many threads, blocks or shared bytes, and nothing checks for that");
    if (is_empty | is_too_large) __runtime_fail(cudaErrorInvalidConfiguration);
    unsigned columns = is_empty | is_too_large ? 0 : grid.x;
    return {columns, grid.y, grid.z, block.x, block.y, block.z, shared_bytes, stream == cudaStreamTailLaunch};
}

// CUDA 12 removed it. `lowering/launches.py` allows it only where waiting would change nothing.
__device__ cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }

// ---- Streams and events

#define SOME_HANDLE ((void *)16)

__device__ cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    *stream = SOME_HANDLE;
    return flags == cudaStreamNonBlocking ? cudaSuccess : __runtime_fail(cudaErrorInvalidValue);
}

__device__ cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    *event = SOME_HANDLE;
    return flags & cudaEventDisableTiming ? cudaSuccess : __runtime_fail(cudaErrorInvalidValue);
}

__device__ cudaError_t cudaStreamDestroy(cudaStream_t stream) { return cudaSuccess; }
__device__ cudaError_t cudaEventDestroy(cudaEvent_t event) { return cudaSuccess; }
__device__ cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream = 0) { return cudaSuccess; }
__device__ cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags = 0) {
    return cudaSuccess;
}

// ---- The device

__device__ cudaError_t cudaGetDevice(int *device) { return *device = 0, cudaSuccess; }
__device__ cudaError_t cudaGetDeviceCount(int *count) { return *count = 1, cudaSuccess; }

// ---- Memory. It comes from the device heap. A copy or a memset is a child, in its stream's order.

template <class T> __device__ cudaError_t cudaMalloc(T **pointer, size_t bytes) {
    *pointer = (T *)malloc(bytes);
    return *pointer || !bytes ? cudaSuccess : __runtime_fail(cudaErrorMemoryAllocation);
}

__device__ cudaError_t cudaFree(void *pointer) { return free(pointer), cudaSuccess; }

template <class Byte>
__global__ void __runtime_copy(Byte *to, size_t to_pitch, const Byte *from, size_t from_pitch, size_t width) {
    size_t x = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (x < width) to[blockIdx.y * to_pitch + x] = from[blockIdx.y * from_pitch + x];
}

template <class Byte> __global__ void __runtime_fill(Byte *to, size_t pitch, Byte value, size_t width) {
    size_t x = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (x < width) to[blockIdx.y * pitch + x] = value;
}

#define FOR_EACH_BYTE <<<dim3((width + 255) / 256, height), 256, 0, stream>>>

__device__ cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                                         size_t width, size_t height, cudaMemcpyKind kind,
                                         cudaStream_t stream = 0) {
    if (kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        return __runtime_fail(cudaErrorInvalidMemcpyDirection);
    if (width && height)
        __runtime_copy FOR_EACH_BYTE((char *)to, to_pitch, (const char *)from, from_pitch, width);
    return cudaSuccess;
}

__device__ cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                                         cudaStream_t stream = 0) {
    if (width && height) __runtime_fill FOR_EACH_BYTE((char *)to, pitch, (char)value, width);
    return cudaSuccess;
}

__device__ cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                                       cudaStream_t stream = 0) {
    return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

__device__ cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream = 0) {
    return cudaMemset2DAsync(to, bytes, value, bytes, 1, stream);
}

// ---- Programmatic dependent launch. A kernel here never starts before the one that it depends on has ended.

__device__ void cudaGridDependencySynchronize() {}
__device__ void cudaTriggerProgrammaticLaunchCompletion() {}

// ---- Graphs: see programs/host/graphs/.

typedef unsigned long long cudaGraphConditionalHandle;  // The address of the condition's variable.

__device__ void cudaGraphSetConditional(cudaGraphConditionalHandle handle, unsigned value) {
    __ir_atomic("exchange", (unsigned *)handle, value);
}
