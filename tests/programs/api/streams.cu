// Streams, events, callbacks, graphs, the device's properties, and an error that sticks.
#include <unistd.h>

__global__ void append(int *digits, int digit) { *digits = *digits * 10 + digit; }
__global__ void insist(int n) { assert(n > 0); }

void CUDART_CB double_it(void *digits) { *(int *)digits *= 2; }
void CUDART_CB note_status(cudaStream_t, cudaError_t status, void *out) { *(int *)out = status; }

int main() {
    int count, value, *digits;
    cudaDeviceProp device;
    CHECK(cudaGetDeviceCount(&count) == cudaSuccess && count == 1);
    GIVES(cudaErrorInvalidDevice, cudaSetDevice(1));
    OK(cudaGetDeviceProperties(&device, 0));
    CHECK(strncmp(device.name, "CPU (", 5) == 0 && device.maxThreadsDim[2] == 64 && device.sharedMemPerBlock == 49152);
    CHECK(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0) == cudaSuccess && value == 32);
    CHECK(cudaDeviceGetAttribute(&value, cudaDevAttrClockRate, 0) == cudaSuccess && value == device.clockRate);
    CHECK(cudaDeviceGetAttribute(&value, cudaDevAttrMaxPersistingL2CacheSize, 0) == cudaSuccess && value > 0);
    CHECK(!strcmp(cudaGetErrorName(cudaError_t(700)), "cudaErrorIllegalAddress"));

    cudaStream_t first, second;
    cudaEvent_t start, stop, untimed;
    float milliseconds;
    OK(cudaMallocManaged(&digits, 4));
    OK(cudaStreamCreate(&first));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    cudaEventCreate(&start), cudaEventCreate(&stop), cudaEventCreate(&untimed, cudaEventDisableTiming);
    GIVES(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, start, stop));
    OK(cudaEventRecord(start, first));
    OK(cudaMemsetAsync(digits, 0, 4, first));
    append<<<1, 1, 0, first>>>(digits, 1);
    OK(cudaLaunchHostFunc(first, double_it, digits));
    OK(cudaLaunchHostFunc(first, [](void *) { usleep(20000); }, nullptr));
    OK(cudaEventRecord(untimed, first));
    OK(cudaStreamWaitEvent(second, untimed));
    append<<<1, 1, 0, second>>>(digits, 3);
    OK(cudaStreamAddCallback(second, note_status, &value, 0));
    OK(cudaEventRecord(stop, second));
    OK(cudaEventSynchronize(stop));
    CHECK(*digits == 23 && value == cudaSuccess);
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop) == cudaSuccess && milliseconds >= 20);
    GIVES(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, start, untimed));

    cudaGraph_t graph;
    cudaGraphExec_t instance;
    size_t nodes;
    OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    append<<<1, 1, 0, first>>>(digits, 4);
    cudaEventRecord(untimed, first), cudaStreamWaitEvent(second, untimed);
    append<<<1, 1, 0, second>>>(digits, 5);
    cudaEventRecord(untimed, second), cudaStreamWaitEvent(first, untimed);
    OK(cudaStreamEndCapture(first, &graph));
    CHECK(*digits == 23 && cudaGraphGetNodes(graph, nullptr, &nodes) == cudaSuccess && nodes == 2);
    OK(cudaGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
    OK(cudaGraphDestroy(graph));
    cudaGraphLaunch(instance, first), cudaGraphLaunch(instance, second);
    OK(cudaDeviceSynchronize());
    CHECK(*digits == 234545);
    OK(cudaStreamDestroy(second));
    GIVES(cudaErrorInvalidResourceHandle, cudaStreamSynchronize(second));

    insist<<<1, 1>>>(0);
    OK(cudaGetLastError());
    GIVES(cudaErrorAssert, cudaDeviceSynchronize());
    GIVES(cudaErrorAssert, cudaMalloc(&digits, 4));
    append<<<1, 1>>>(digits, 6);
    CHECK(*digits == 234545 && cudaPeekAtLastError() == cudaErrorAssert);
    CHECK(cudaDeviceReset() == cudaSuccess && cudaMalloc(&digits, 4) == cudaSuccess);
}
