// The API for allocating and freeing. pools.cpp has the rest of stream-ordered memory.
#include "races/races.h"

constexpr size_t PITCH_ALIGNMENT = 512;

void gpu2cpu::allocate_into(void **pointer, size_t bytes, Space space) {
    out(pointer) = nullptr;
    if (bytes) *pointer = (void *)allocate(bytes, space).start;
}

static size_t saturated_product(size_t a, size_t b) {
    size_t result;
    return __builtin_mul_overflow(a, b, &result) ? SIZE_MAX : result;
}

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
    return api([&] { allocate_into(pointer, bytes, Space::DEVICE); });
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
    return api([&] {
        out(pitch) = std::max(width, round_up(width, PITCH_ALIGNMENT));
        allocate_into(pointer, saturated_product(*pitch, height), Space::DEVICE);
        if (Allocation *made = owner_of(*pointer)) made->pitch = *pitch, made->row_bytes = width;
    });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr *pointer, cudaExtent extent) {
    if (cudaError_t error = api([&] { out(pointer) = {nullptr, 0, extent.width, extent.height}; }))
        return error;
    return cudaMallocPitch(&pointer->ptr, &pointer->pitch, extent.width,
                           saturated_product(extent.height, extent.depth));
}

// ---- Freeing

static Allocation &to_be_freed(void *pointer, bool is_pinned) {
    Allocation *owner = owner_of(pointer);
    refuse_device_heap(owner, "cannot free");
    if (owner && owner->is_freed) invalid("use-after-free", "frees memory a second time", owner->history());
    if (!owner || owner->is_variable || owner->space == Space::REGISTERED)
        invalid(nullptr, "was given memory that CUDA did not allocate");
    if (owner->start != (Address)pointer)
        invalid(nullptr, "was given a pointer into the middle of " + owner->name(), owner->history());
    if ((owner->space == Space::PINNED) != is_pinned)
        invalid(nullptr, "cannot free " + owner->name(), is_pinned ? "use cudaFree" : "use cudaFreeHost");
    return *owner;
}

static void wait_and_free(void *pointer, bool is_pinned) {
    flush_device_output();
    if (!pointer) return;
    host_waits_for_device();
    release(to_be_freed(pointer, is_pinned));
}

cudaError_t cudaFree(void *pointer) {
    return api([&] { wait_and_free(pointer, false); });
}

cudaError_t cudaFreeHost(void *pointer) {
    return api([&] { wait_and_free(pointer, true); });
}

void gpu2cpu::free_in_order(void *pointer) {
    Allocation &allocation = to_be_freed(pointer, false);
    note_lifetime(allocation, "frees");
    if (!allocation.is_hidden()) host_waits_for_device();  // Its pages must not be watched once they are gone.
    release(allocation);
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream) {
    return api([&] {
        bool is_captured = !enqueue(stream);
        flush_device_output();
        if (!pointer) return;
        cudaGraphNodeParams how = {cudaGraphNodeTypeMemFree};
        how.free.dptr = pointer;
        if (is_captured) capture_described(stream, how);
        else free_in_order(pointer);
    });
}

// ---- The host's own memory

cudaError_t cudaHostUnregister(void *pointer) {
    return api([&] {
        Allocation *owner = owner_of(pointer);
        if (!owner || owner->space != Space::REGISTERED || owner->start != (Address)pointer)
            refuse(cudaErrorHostMemoryNotRegistered, nullptr,
                   "was given a pointer that cudaHostRegister was not");
        host_waits_for_device();
        release(*owner);
    });
}

cudaError_t cudaHostGetDevicePointer(void **device, void *host, unsigned) {
    return api([&] {
        Allocation *owner = live_owner_of(host);
        if (!owner || owner->is_hidden())
            invalid("host-pointer", "needs memory from cudaHostAlloc or cudaHostRegister");
        out(device) = host;
    });
}

// ---- Questions

cudaError_t cudaHostGetFlags(unsigned *flags, void *host) {
    return api([&] {
        Allocation *owner = live_owner_of(host);
        if (!owner || owner->space != Space::PINNED) invalid(nullptr, "needs memory from cudaHostAlloc");
        out(flags) = owner->flags | cudaHostAllocMapped;  // With unified addressing, all of it is mapped.
    });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer) {
    return api([&] {
        Allocation *owner = live_owner_of(pointer);
        void *same = (void *)pointer;
        if (!owner) out(attributes) = {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, same};
        else if (owner->is_hidden()) out(attributes) = {cudaMemoryTypeDevice, 0, same, nullptr};
        else if (owner->space == Space::MANAGED) out(attributes) = {cudaMemoryTypeManaged, 0, same, same};
        else out(attributes) = {cudaMemoryTypeHost, 0, same, same};
    });
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    return api([&] {
        out(total) = bridge.memory_bytes;
        out(free) = bridge.memory_bytes - bytes_in_use;
    });
}
