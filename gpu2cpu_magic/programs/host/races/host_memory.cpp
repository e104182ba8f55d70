// Every way for a program to get memory that both the host and kernels can use.
//
// They are in this folder so that no program can be linked with such memory, but without the watch for its races.
#include "races.h"

cudaError_t cudaMallocManaged(void **pointer, size_t bytes, unsigned flags) {
    return api([&] {
        if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
            invalid("launch", "takes cudaMemAttachGlobal or cudaMemAttachHost as its flags");
        allocate_into(pointer, bytes, Space::MANAGED);
    });
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags) {
    return api([&] {
        allocate_into(pointer, bytes, Space::PINNED);
        if (bytes) owner_of(*pointer)->flags = flags;
    });
}

cudaError_t cudaMallocHost(void **pointer, size_t bytes) { return cudaHostAlloc(pointer, bytes, 0); }

cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned) {
    return api([&] {
        if (!pointer || !bytes || is_hidden(pointer)) invalid(nullptr, "needs some host memory");
        if (overlaps_allocation(pointer, bytes))
            refuse(cudaErrorHostMemoryAlreadyRegistered, nullptr, "was given memory that CUDA already knows");
        adopt(pointer, bytes, Space::REGISTERED);
    });
}

// The shadow of a __managed__ variable is the variable itself.
void gpu2cpu::register_managed_variable(const void *shadow, size_t size, const char *key) {
    register_variable(shadow, size, key);
    bridge.variable(key, shadow);
}
