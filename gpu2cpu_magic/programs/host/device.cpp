// The one device: this CPU, with the limits of compute capability 8.0.
#include "races/ordering.h"

void gpu2cpu::check_device(int device) {
    if (device)
        refuse(cudaErrorInvalidDevice, nullptr,
               format("names device %d, but there is only device 0", device),
               "several GPUs are not supported");
}

// What describes a GPU's hardware and no CPU's, such as the PCI bus, is 0.
static cudaDeviceProp properties_of(int device) {
    check_device(device);
    cudaDeviceProp card = {};
    snprintf(card.name, sizeof card.name, "%s", bridge.device_name);
    card.major = 8;
    card.minor = 0;
    card.multiProcessorCount = bridge.cores;
    card.totalGlobalMem = bridge.memory_bytes;
    card.totalConstMem = 64 << 10;
    card.memPitch = INT_MAX;
    card.textureAlignment = 512;
    card.texturePitchAlignment = TEXTURE_PITCH_ALIGNMENT;
    card.surfaceAlignment = 512;
    card.maxTexture1D = card.maxSurface1D = LONGEST_TEXTURE_1D;
    card.maxTexture1DLinear = 1 << 28;
    for (int *sizes : {card.maxTexture2D, card.maxSurface2D}) sizes[0] = LONGEST_TEXTURE_1D, sizes[1] = 1 << 16;
    for (int *sizes : {card.maxTexture3D, card.maxSurface3D}) std::fill_n(sizes, 3, LONGEST_TEXTURE_3D);
    for (int *sizes : {card.maxTexture2DMipmap, card.maxTexture2DGather}) std::fill_n(sizes, 2, 1 << 15);
    card.maxTexture1DMipmap = card.maxTextureCubemap = card.maxSurfaceCubemap = 1 << 15;
    std::copy_n(card.maxTexture2D, 2, card.maxTexture2DLinear);
    card.maxTexture2DLinear[2] = 1 << 21;  // Its pitch.
    std::copy_n(card.maxTexture3D, 3, card.maxTexture3DAlt);
    for (int *sizes : {card.maxTexture1DLayered, card.maxSurface1DLayered}) sizes[0] = 1 << 15, sizes[1] = 2048;
    for (int *sizes : {card.maxTextureCubemapLayered, card.maxSurfaceCubemapLayered}) sizes[0] = 1 << 15, sizes[1] = 2046;
    for (int *sizes : {card.maxTexture2DLayered, card.maxSurface2DLayered}) sizes[0] = sizes[1] = 1 << 15, sizes[2] = 2048;

    card.warpSize = WARP;
    card.maxThreadsPerBlock = layout::MOST_THREADS;
    std::copy_n(layout::LARGEST_BLOCK, 3, card.maxThreadsDim);
    std::copy_n(layout::MOST_BLOCKS, 3, card.maxGridSize);
    card.maxThreadsPerMultiProcessor = THREADS_PER_CORE;
    card.maxBlocksPerMultiProcessor = BLOCKS_PER_CORE;
    card.regsPerBlock = card.regsPerMultiprocessor = 64 << 10;
    card.sharedMemPerBlock = layout::MOST_SHARED_BYTES;
    card.sharedMemPerBlockOptin = LARGEST_SHARED;
    card.sharedMemPerMultiprocessor = SHARED_PER_CORE;
    card.reservedSharedMemPerBlock = RESERVED_SHARED;

    card.clockRate = 1000000;  // In kHz: a kernel's clock() counts nanoseconds.
    // Programs divide by these, so they are nominal and not 0.
    card.memoryClockRate = 1600000;
    card.memoryBusWidth = 128;
    card.l2CacheSize = card.persistingL2CacheMaxSize = card.accessPolicyMaxWindowSize = 1 << 20;
    card.singleToDoublePrecisionPerfRatio = 2;

    card.deviceOverlap = card.asyncEngineCount = card.concurrentKernels = card.cooperativeLaunch = 1;
    card.globalL1CacheSupported = card.localL1CacheSupported = card.computePreemptionSupported = 1;
    card.canMapHostMemory = card.unifiedAddressing = card.managedMemory = card.concurrentManagedAccess = 1;
    card.hostRegisterSupported = card.canUseHostPointerForRegisteredMem = card.memoryPoolsSupported = 1;
    card.hostRegisterReadOnlySupported = 1;
    return card;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    return query([&] { out(properties) = properties_of(device); });
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
    return query([&] {
        cudaDeviceProp properties = properties_of(device);
#define ANSWER(name, number, property) if (attribute == number) return void(out(value) = properties.property);
        GPU2CPU_ATTRIBUTES(ANSWER)
        invalid(nullptr, format("does not know attribute %d", attribute));
    });
}

template <class T> static cudaError_t answer(T *result, T value) {
    return query([&] { out(result) = value; });
}

cudaError_t cudaGetDeviceCount(int *count) { return answer(count, 1); }
cudaError_t cudaGetDevice(int *device) { return answer(device, 0); }
cudaError_t cudaChooseDevice(int *device, const cudaDeviceProp *) { return answer(device, 0); }
cudaError_t cudaDriverGetVersion(int *version) { return answer(version, CUDA_VERSION); }
cudaError_t cudaRuntimeGetVersion(int *version) { return answer(version, CUDART_VERSION); }

cudaError_t cudaSetDevice(int device) {
    return query([&] { check_device(device); });
}

cudaError_t cudaInitDevice(int device, unsigned, unsigned) { return cudaSetDevice(device); }

cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer) {
    return query([&] {
        check_device(device);
        check_device(peer);
        out(can) = 0;
    });
}

cudaError_t cudaDeviceEnablePeerAccess(int, unsigned) {
    return api(
        [] { refuse(cudaErrorInvalidDevice, nullptr, "needs a second device, and there is only one"); });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) { return cudaDeviceEnablePeerAccess(peer, 0); }

cudaError_t cudaDeviceGetP2PAttribute(int *, cudaDeviceP2PAttr, int, int peer) { return cudaDeviceEnablePeerAccess(peer, 0); }

cudaError_t cudaSetValidDevices(int *devices, int count) {
    return query([&] {
        for (int i = 0; i < count; i++) check_device((&out(devices))[i]);
    });
}

cudaError_t cudaDeviceGetPCIBusId(char *id, int room, int device) {
    return query([&] {
        check_device(device);
        if (room <= 0) invalid(nullptr, "has no room for its result");
        snprintf(&out(id), room, "0000:00:00.0");
    });
}

cudaError_t cudaDeviceGetByPCIBusId(int *device, const char *id) {
    return query([&] {
        if (!out(id) || id[strspn(id, "0:.")])
            refuse(cudaErrorInvalidDevice, nullptr, "knows only the device at 0000:00:00.0");
        out(device) = 0;
    });
}

// ---- Settings, which are remembered. Only the heap's size changes anything.

static struct Settings {
    unsigned flags = cudaDeviceMapHost;
    cudaFuncCache cache = cudaFuncCachePreferNone;
    size_t limits[cudaLimitPersistingL2CacheSize + 1] = {1024, 8 << 20, layout::DEFAULT_HEAP_LIMIT, 2, 2048, 64, 0};
} settings;

static size_t &limit_of(cudaLimit limit) {
    if (unsigned(limit) > cudaLimitPersistingL2CacheSize)
        refuse(cudaErrorUnsupportedLimit, nullptr, "does not know that limit");
    return settings.limits[limit];
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
    return api([&] {
        if (limit == cudaLimitMallocHeapSize) {
            if (bridge.launch[layout::Launch::HEAP_BYTES])
                invalid("limit", "cannot change the heap's size after a launch of a kernel that uses the heap",
                        "set it before the first such launch, or after cudaDeviceReset");
            bridge.set_heap_limit(value);
        }
        limit_of(limit) = value;
    });
}

cudaError_t cudaDeviceGetLimit(size_t *value, cudaLimit limit) {
    return api([&] { out(value) = limit_of(limit); });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
    return api([&] { settings.flags = flags | cudaDeviceMapHost; });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference) {
    return api([&] { settings.cache = preference; });
}

cudaError_t cudaGetDeviceFlags(unsigned *flags) { return answer(flags, settings.flags); }
cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache *preference) { return answer(preference, settings.cache); }
cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig *banks) {
    return answer(banks, cudaSharedMemBankSizeFourByte);
}

// These do nothing, but like any call they show a kernel's failure.
static const auto nothing = [] {};
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) { return api(nothing); }
cudaError_t cudaCtxResetPersistingL2Cache() { return api(nothing); }
cudaError_t cudaProfilerStart() { return api(nothing); }
cudaError_t cudaProfilerStop() { return api(nothing); }

// ---- Waiting and starting again

void gpu2cpu::wait_for_device() {
    flush_device_output();
    host_waits_for_device();
}

cudaError_t cudaDeviceSynchronize() { return api([] { wait_for_device(); }); }

cudaError_t cudaDeviceReset() {
    return query([] {
        wait_for_device();
        release_all();
        destroy_handles();
        bridge.reset();
        sticky_error = cudaSuccess;
        settings = {};
    });
}

cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
cudaError_t cudaThreadExit() { return cudaDeviceReset(); }
cudaError_t cudaThreadSetLimit(cudaLimit limit, size_t value) { return cudaDeviceSetLimit(limit, value); }
cudaError_t cudaThreadGetLimit(size_t *value, cudaLimit limit) { return cudaDeviceGetLimit(value, limit); }
cudaError_t cudaThreadSetCacheConfig(cudaFuncCache preference) {
    return cudaDeviceSetCacheConfig(preference);
}
cudaError_t cudaThreadGetCacheConfig(cudaFuncCache *preference) {
    return cudaDeviceGetCacheConfig(preference);
}
