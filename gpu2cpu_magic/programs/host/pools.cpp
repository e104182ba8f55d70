// Stream-ordered allocation and its pools. A pool only counts what it gives out: it keeps nothing back.
#include "races/races.h"

struct CUmemPoolHandle_st {
    size_t most_bytes = 0;  // 0 for no limit.
    size_t used_bytes = 0;
    uint64_t attributes[cudaMemPoolAttrUsedMemHigh + 1] = {0, 1, 1, 1};  // All but the current sizes.
};

static CUmemPoolHandle_st default_pool;
static cudaMemPool_t current_pool = &default_pool;
static auto &pools = *new std::set<cudaMemPool_t>{&default_pool};

static CUmemPoolHandle_st &pool_of(cudaMemPool_t pool) {
    if (!pools.count(pool)) invalid(nullptr, "was given something that is not a memory pool");
    return *pool;
}

// ---- Allocating

static void *captured_allocation(size_t bytes, cudaStream_t stream) {
    cudaGraphNodeParams how = {cudaGraphNodeTypeMemAlloc};
    how.alloc.bytesize = bytes;
    if (bytes) capture_described(stream, how);
    return how.alloc.dptr;
}

static void take_from(CUmemPoolHandle_st &pool, void **pointer, size_t bytes) {
    if (size_t left = pool.most_bytes - pool.used_bytes; pool.most_bytes && bytes > left)
        refuse(cudaErrorMemoryAllocation, "limit", format("asks for %zu bytes, but its pool has only %zu left", bytes, left));
    allocate_into(pointer, bytes, Space::DEVICE);
    if (!bytes) return;
    Allocation &made = *owner_of(*pointer);
    made.pool_bytes = &pool.used_bytes;
    pool.used_bytes += bytes;
    for (cudaMemPoolAttr peak : {cudaMemPoolAttrUsedMemHigh, cudaMemPoolAttrReservedMemHigh})
        pool.attributes[peak] = std::max<uint64_t>(pool.attributes[peak], pool.used_bytes);
    note_lifetime(made, "allocates");
}

cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
    return api([&] {
        pool_of(pool);
        if (enqueue(stream)) take_from(*pool, pointer, bytes);
        else out(pointer) = captured_allocation(bytes, stream);
    });
}

cudaError_t cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t stream) {
    return cudaMallocFromPoolAsync(pointer, bytes, current_pool, stream);
}

// ---- The pools

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device) {
    return api([&] {
        check_device(device);
        out(pool) = &default_pool;
    });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int device) {
    return api([&] {
        check_device(device);
        out(pool) = current_pool;
    });
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
    return api([&] {
        check_device(device);
        current_pool = &pool_of(pool);
    });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *properties) {
    return api([&] {
        check_device(out(properties).location.id);
        if (properties->location.type >= cudaMemLocationTypeHost || properties->handleTypes != cudaMemHandleTypeNone)
            refuse(cudaErrorNotSupported, "unsupported", "can make only a pool of device memory that no other process shares");
        pools.insert(out(pool) = new CUmemPoolHandle_st{properties->maxSize});
    });
}

// The pool's own memory stays, as its allocations may outlive it.
cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
    return api([&] {
        if (&pool_of(pool) == &default_pool) invalid(nullptr, "cannot destroy the device's default pool");
        if (pool == current_pool) current_pool = &default_pool;
        pools.erase(pool);
    });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t) {
    return api([&] { pool_of(pool); });
}

// ---- Their attributes

static bool is_current_size(cudaMemPoolAttr attribute) {
    return attribute == cudaMemPoolAttrUsedMemCurrent || attribute == cudaMemPoolAttrReservedMemCurrent;
}

static bool is_int(cudaMemPoolAttr attribute) { return attribute < cudaMemPoolAttrReleaseThreshold; }

static uint64_t &attribute_of(cudaMemPool_t pool, cudaMemPoolAttr attribute) {
    if (!attribute || unsigned(attribute) > cudaMemPoolAttrUsedMemHigh) invalid(nullptr, "does not know that attribute");
    return pool_of(pool).attributes[attribute];
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value) {
    return api([&] {
        uint64_t &kept = attribute_of(pool, attribute);
        uint64_t given = is_int(attribute) ? out((int *)value) : out((uint64_t *)value);
        bool is_size = attribute > cudaMemPoolAttrReleaseThreshold;
        if (is_current_size(attribute) || (is_size && given))
            invalid(nullptr, "cannot set a pool's size, but only reset its peak with 0");
        kept = is_size ? pool->used_bytes : given;
    });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value) {
    return api([&] {
        uint64_t kept = attribute_of(pool, attribute);
        if (is_int(attribute)) out((int *)value) = kept;
        else out((uint64_t *)value) = is_current_size(attribute) ? pool->used_bytes : kept;
    });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc *list, size_t count) {
    return api([&] {
        pool_of(pool);
        for (size_t i = 0; i < count; i++) check_device(list[i].location.id);
    });
}

cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags *flags, cudaMemPool_t pool, cudaMemLocation *where) {
    return api([&] {
        pool_of(pool);
        bool is_device = out(where).type == cudaMemLocationTypeDevice;
        if (is_device) check_device(where->id);
        out(flags) = is_device ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone;
    });
}
