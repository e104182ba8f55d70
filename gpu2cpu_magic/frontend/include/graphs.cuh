// What a kernel can do to the graph that runs it. See programs/host/graphs/.

typedef unsigned long long cudaGraphConditionalHandle;  // The address of the condition's variable.

__device__ void cudaGraphSetConditional(cudaGraphConditionalHandle handle, unsigned value) {
    __ir_atomic("exchange", (unsigned *)handle, value);
}
