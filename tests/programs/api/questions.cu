// Pools, hints, and the rest of what the runtime remembers only so that it can be asked.
#include <nvtx3/nvtx3.hpp>
#include <unistd.h>

__global__ void staged(float *x) {
    __shared__ float part[256];
    part[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = part[255 - threadIdx.x];
}

uint64_t size_of(cudaMemPool_t pool, cudaMemPoolAttr attribute) {
    uint64_t bytes = 1;
    cudaMemPoolGetAttribute(pool, attribute, &bytes);
    return bytes;
}

void pools() {
    cudaMemPool_t usual, own, current;
    cudaMemPoolProps wanted = {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice, 0}};
    wanted.maxSize = 4096;
    OK(cudaDeviceGetDefaultMemPool(&usual, 0));
    OK(cudaMemPoolCreate(&own, &wanted));
    OK(cudaDeviceSetMemPool(0, own));
    char *first, *second, *third;
    OK(cudaMallocAsync(&first, 1024, 0));
    OK(cudaMallocAsync(&second, 2048, 0));
    GIVES(cudaErrorMemoryAllocation, cudaMallocAsync(&third, 2048, 0));
    OK(cudaFreeAsync(second, 0));
    CHECK(size_of(own, cudaMemPoolAttrUsedMemCurrent) == 1024 && size_of(own, cudaMemPoolAttrUsedMemHigh) == 3072);
    CHECK(size_of(own, cudaMemPoolAttrReservedMemCurrent) >= 1024 && size_of(usual, cudaMemPoolAttrUsedMemHigh) == 0);
    uint64_t zero = 0, one = 1;
    GIVES(cudaErrorInvalidValue, cudaMemPoolSetAttribute(own, cudaMemPoolAttrUsedMemHigh, &one));
    GIVES(cudaErrorInvalidValue, cudaMemPoolSetAttribute(own, cudaMemPoolAttr(99), &one));
    OK(cudaMemPoolSetAttribute(own, cudaMemPoolAttrUsedMemHigh, &zero));
    CHECK(size_of(own, cudaMemPoolAttrUsedMemHigh) == 1024);
    cudaMemAccessFlags access;
    CHECK(!cudaMemPoolGetAccess(&access, own, &wanted.location) && access == cudaMemAccessFlagsProtReadWrite);
    GIVES(cudaErrorInvalidValue, cudaMemPoolDestroy(usual));
    OK(cudaMemPoolDestroy(own));
    CHECK(!cudaDeviceGetMemPool(&current, 0) && current == usual);
    GIVES(cudaErrorInvalidValue, cudaMemPoolTrimTo(own, 0));
    OK(cudaFree(first));
}

int said_of(cudaMemRangeAttribute attribute, char *start, size_t bytes) {
    int value = 99;
    cudaMemRangeGetAttribute(&value, sizeof value, attribute, start, bytes);
    return value;
}

void hints() {
    const size_t page = getpagesize();
    const cudaMemLocation device = {cudaMemLocationTypeDevice, 0}, host = {cudaMemLocationTypeHost, 0};
    char *pages;
    OK(cudaMallocManaged(&pages, 4 * page));
    OK(cudaMemAdvise(pages, 2 * page, cudaMemAdviseSetReadMostly, device));
    CHECK(said_of(cudaMemRangeAttributeReadMostly, pages, 2 * page) == 1);
    CHECK(said_of(cudaMemRangeAttributeReadMostly, pages, 2 * page + 1) == 0);
    CHECK(said_of(cudaMemRangeAttributeLastPrefetchLocation, pages, page) == cudaInvalidDeviceId);
    OK(cudaMemPrefetchAsync(pages, 4 * page, device, 0));
    OK(cudaMemPrefetchAsync(pages + page, 1, host, 0));
    CHECK(said_of(cudaMemRangeAttributeLastPrefetchLocation, pages + page, page) == cudaCpuDeviceId);
    CHECK(said_of(cudaMemRangeAttributeLastPrefetchLocationType, pages + 2 * page, page) == cudaMemLocationTypeDevice);
    CHECK(said_of(cudaMemRangeAttributeLastPrefetchLocation, pages, 4 * page) == cudaInvalidDeviceId);
    OK(cudaMemAdvise(pages, page, cudaMemAdviseSetPreferredLocation, host));
    OK(cudaMemAdvise(pages, page, cudaMemAdviseSetAccessedBy, device));
    int preferred, users[2];
    void *results[] = {&preferred, users};
    size_t sizes[] = {sizeof preferred, sizeof users};
    cudaMemRangeAttribute asked[] = {cudaMemRangeAttributePreferredLocation, cudaMemRangeAttributeAccessedBy};
    OK(cudaMemRangeGetAttributes(results, sizes, asked, 2, pages, page));
    CHECK(preferred == cudaCpuDeviceId && users[0] == 0 && users[1] == cudaInvalidDeviceId);
    GIVES(cudaErrorInvalidValue, cudaMemRangeGetAttribute(users, sizeof users, asked[0], pages, page));
    OK(cudaFree(pages));

    unsigned flags;
    OK(cudaHostAlloc(&pages, 8, cudaHostAllocPortable));
    CHECK(!cudaHostGetFlags(&flags, pages) && flags & cudaHostAllocPortable && !(flags & cudaHostAllocWriteCombined));
    GIVES(cudaErrorInvalidValue, cudaHostGetFlags(&flags, &flags));
    OK(cudaFreeHost(pages));
}

void streams() {
    cudaStream_t first, second;
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    unsigned long long ids[2];
    CHECK(!cudaStreamGetId(first, ids) && !cudaStreamGetId(second, ids + 1) && ids[0] != ids[1]);
    cudaStreamAttrValue value = {};
    value.accessPolicyWindow.hitRatio = 0.5f;
    OK(cudaStreamSetAttribute(first, cudaStreamAttributeAccessPolicyWindow, &value));
    OK(cudaStreamCopyAttributes(second, first));
    OK(cudaStreamGetAttribute(second, cudaStreamAttributeSynchronizationPolicy, &value));
    CHECK(value.syncPolicy == cudaSyncPolicyAuto);
    OK(cudaStreamGetAttribute(second, cudaStreamAttributeAccessPolicyWindow, &value));
    CHECK(value.accessPolicyWindow.hitRatio == 0.5f);

    int numbers[] = {3, 4}, *device;
    cudaMalloc(&device, sizeof numbers);
    int *to[] = {device + 1, device}, *from[] = {numbers, numbers + 1};
    size_t sizes[] = {sizeof(int), sizeof(int)};
    OK(cudaMemcpyBatchAsync(to, from, sizes, 2, cudaMemcpyAttributes{cudaMemcpySrcAccessOrderAny}, first));
    CHECK(fetch(device) == 4 && fetch(device + 1) == 3);
}

void device() {
    char bus[16];
    int value = 1, blocks;
    CHECK(!cudaDeviceGetPCIBusId(bus, sizeof bus, 0) && !cudaDeviceGetByPCIBusId(&value, bus) && value == 0);
    GIVES(cudaErrorInvalidDevice, cudaDeviceGetByPCIBusId(&value, "0000:01:00.0"));
    GIVES(cudaErrorInvalidDevice, cudaDeviceGetP2PAttribute(&value, cudaDevP2PAttrAccessSupported, 0, 1));
    CHECK(!cudaDeviceGetAttribute(&value, cudaDevAttrClusterLaunch, 0) && value == 0);
    size_t bytes;
    OK(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, staged, 6, 256));
    CHECK(!cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, staged, 256, bytes) && blocks == 6);
    CHECK(!cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, staged, 256, bytes + 1) && blocks == 5);
}

struct Solver { static constexpr const char *name = "solver"; };
struct Setup { static constexpr const char *name = "setup", *message = "setting up"; static constexpr uint32_t id = 7; };

void annotations() {
    NVTX3_FUNC_RANGE();
    nvtx3::scoped_range plain{"all"};
    auto &category = nvtx3::named_category_in<Solver>::get<Setup>();
    nvtx3::event_attributes event{nvtx3::registered_string_in<Solver>::get<Setup>(), category, nvtx3::payload{1.5}};
    nvtx3::scoped_range_in<Solver> described{event};
    nvtx3::end_range(nvtx3::start_range("step", nvtx3::rgb{0, 0, 255}));
    nvtxDomainRangePushEx(nvtx3::domain::get<Solver>(), event.get());
    CHECK(category.get_id() == 7 && nvtx3::color(nvtx3::rgb{1, 2, 3}).get_value() == 0xff010203);
}

int main() { pools(), hints(), streams(), device(), annotations(); }
