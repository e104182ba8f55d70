// Every kind of allocation, copy and memset, and pointers that are stored in device memory.
#include <unistd.h>

struct Node { Node *next; int value; };
struct Matrix { int width; float *elements; };

__device__ int counter = 5;
__device__ int *where = &counter;
__constant__ float weights[4] = {1, 2, 3, 4};
__managed__ int total = 7;

__global__ void add(int *x, int amount) { x[threadIdx.x] += amount; }
__global__ void before(const int *middle, int *out) { *out = middle[-2]; }
__global__ void symbols() { *where += weights[3], total *= 2; }
__global__ void corner(Matrix m) { m.elements[m.width + 1] = 9; }

__global__ void last_slice(cudaPitchedPtr volume, cudaExtent box) {
    ((char *)volume.ptr)[(box.depth - 1) * volume.pitch * box.height] = 42;
}

__global__ void ring(Node *nodes) { nodes[threadIdx.x] = {&nodes[(threadIdx.x + 1) % 4], 1 << threadIdx.x}; }

__global__ void lap(Node *head, int *sum) {
    *sum = head->value;
    for (Node *each = head->next; each != head; each = each->next) *sum += each->value;
}

__global__ void as_number(int *x, size_t *out) { *out = (size_t)(x + 1), *(int *)*out = 77; }

// Long enough for the cores to share, and no multiple of their pieces.
bool long_copies_arrive() {
    size_t count = 3000017;
    int *there, *given = new int[count], *back = new int[count]();
    for (size_t i = 0; i < count; i++) given[i] = i;
    cudaMalloc(&there, count * sizeof(int));
    cudaMemcpy(there, given, count * sizeof(int), cudaMemcpyHostToDevice);
    cudaMemcpy(back, there, count * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(there);
    return !memcmp(given, back, count * sizeof(int));
}

int main() {
    CHECK(long_copies_arrive());
    int host[8] = {0, 1, 2, 3, 4, 5, 6, 7}, *device, *other;
    OK(cudaMalloc(&device, sizeof host));
    CHECK((size_t)device % 256 == 0);
    OK(cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice));
    before<<<1, 1>>>(device + 5, device);
    CHECK(fetch(device) == 3);
    before<<<1, 1>>>(device + 8, device);
    CHECK(fetch(device) == 6);
    OK(cudaMallocAsync(&other, sizeof host, 0));
    OK(cudaMemcpyAsync(other, device, sizeof host, cudaMemcpyDeviceToDevice));
    OK(cudaMemset(other, 1, 4));
    CHECK(fetch(other) == 0x01010101 && fetch(other + 7) == 7);
    OK(cudaFreeAsync(other, 0));

    GIVES(cudaErrorInvalidValue, cudaMemcpy(device, host, sizeof host + 1, cudaMemcpyHostToDevice));
    GIVES(cudaErrorInvalidValue, cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
    GIVES(cudaErrorInvalidValue, cudaMemset(host, 0, 4));
    GIVES(cudaErrorInvalidValue, cudaFree(other));
    GIVES(cudaErrorInvalidValue, cudaFree(device + 1));
    GIVES(cudaErrorInvalidMemcpyDirection, cudaMemcpy(host, device, 4, (cudaMemcpyKind)7));
    GIVES(cudaErrorMemoryAllocation, cudaMalloc(&other, size_t(1) << 50));
    GIVES(cudaErrorMemoryAllocation, cudaMalloc(&other, size_t(-1)));
    OK(cudaFree(nullptr));
    CHECK(cudaMalloc(&other, 0) == cudaSuccess && !other);

    int *managed, *pinned, *mapped;
    OK(cudaMallocManaged(&managed, 8));
    OK(cudaHostAlloc(&pinned, 8, cudaHostAllocMapped));
    OK(cudaHostGetDevicePointer(&mapped, pinned, 0));
    OK(cudaHostRegister(host, sizeof host, cudaHostRegisterMapped));
    GIVES(cudaErrorHostMemoryAlreadyRegistered, cudaHostRegister(host + 1, 4, 0));
    OK(cudaMemPrefetchAsync(managed, 8, 0));
    managed[1] = pinned[1] = 1;
    add<<<1, 2>>>(managed, 10), add<<<1, 2>>>(mapped, 20), add<<<1, 2>>>(host, 30);
    OK(cudaDeviceSynchronize());
    CHECK(managed[1] == 11 && pinned[1] == 21 && host[1] == 31);
    OK(cudaHostUnregister(host));
    auto type_of = [](void *pointer) {
        cudaPointerAttributes found;
        return cudaPointerGetAttributes(&found, pointer), found.type;
    };
    CHECK(type_of(device + 1) == cudaMemoryTypeDevice && type_of(managed) == cudaMemoryTypeManaged);
    CHECK(type_of(pinned) == cudaMemoryTypeHost && type_of(host) == cudaMemoryTypeUnregistered);
    GIVES(cudaErrorInvalidValue, cudaFree(pinned));
    OK(cudaFreeHost(pinned));

    char cube[2][3][4], back[2][3][4] = {};
    for (int i = 0; i < 24; i++) ((char *)cube)[i] = i;
    cudaPitchedPtr volume;
    cudaMemcpy3DParms copy = {};
    OK(cudaMalloc3D(&volume, copy.extent = make_cudaExtent(4, 3, 2)));
    copy.srcPtr = make_cudaPitchedPtr(cube, 4, 4, 3), copy.dstPtr = volume, copy.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&copy));
    OK(cudaMemset2D(volume.ptr, volume.pitch, 99, 1, 2));
    OK(cudaMemcpy2D(back, 4, volume.ptr, volume.pitch, 4, 6, cudaMemcpyDeviceToHost));
    CHECK(back[0][1][0] == 99 && back[0][1][1] == 5 && back[0][2][0] == 8 && back[1][2][3] == 23);
    GIVES(cudaErrorInvalidPitchValue, cudaMemcpy2D(back, 3, volume.ptr, volume.pitch, 4, 6, cudaMemcpyDeviceToHost));
    GIVES(cudaErrorInvalidValue, cudaMemset2D(volume.ptr, volume.pitch, 0, 4, 7));

    last_slice<<<1, 1>>>(volume, copy.extent);
    CHECK(fetch((char *)volume.ptr + 3 * volume.pitch) == 42);

    cudaMemcpy3DPeerParms shift = {};
    shift.srcPtr = shift.dstPtr = volume, shift.srcPos = make_cudaPos(3, 2, 1), shift.extent = {1, 1, 1};
    OK(cudaMemcpy3DPeer(&shift));
    CHECK(fetch((char *)volume.ptr) == 23);

    cudaMemPool_t pool;
    cudaMemPoolProps wanted = {cudaMemAllocationTypePinned};
    OK(cudaMemPoolCreate(&pool, &wanted));
    OK(cudaMallocFromPoolAsync(&other, 4, pool, 0));
    CHECK(type_of(other) == cudaMemoryTypeDevice);

    float weight = 40;
    int *address;
    size_t size;
    OK(cudaMemcpyToSymbol(weights, &weight, 4, 12));
    symbols<<<1, 1>>>();
    OK(cudaMemcpyFromSymbol(host, counter, 4));
    CHECK(host[0] == 45 && total == 14);
    OK(cudaGetSymbolAddress((void **)&address, counter));
    OK(cudaMemcpyFromSymbol(&other, where, 8));
    CHECK(other == address && fetch(address) == 45);
    CHECK(cudaGetSymbolSize(&size, weights) == cudaSuccess && size == 16);
    GIVES(cudaErrorInvalidSymbol, cudaMemcpyToSymbol("weights", &weight, 4));
    GIVES(cudaErrorInvalidValue, cudaMemcpyToSymbol(weights, &weight, 4, 13));

    Node *nodes;
    OK(cudaMalloc(&nodes, 4 * sizeof(Node)));
    ring<<<1, 4>>>(nodes);
    CHECK(fetch(nodes + 3).next == nodes);
    lap<<<1, 1>>>(nodes + 1, device);
    CHECK(fetch(device) == 15);
    corner<<<1, 1>>>({2, (float *)device});
    CHECK(fetch((float *)device + 3) == 9);
    as_number<<<1, 1>>>(device, (size_t *)nodes);
    CHECK(fetch((int **)nodes) == device + 1 && fetch(device + 1) == 77);

    size_t free_before, free_after, all;
    OK(cudaMemGetInfo(&free_before, &all));
    CHECK(2 * all < 0.9 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE));  // A host copy of it all fits too.
    for (int i = 0; i < 20000; i++) cudaMalloc(&other, 100 + i), cudaFree(other);
    CHECK(cudaMemGetInfo(&free_after, &all) == cudaSuccess && free_after == free_before && fetch(device + 1) == 77);

    OK(cudaDeviceReset());
    GIVES(cudaErrorInvalidValue, cudaMemset(device, 0, 4));
    CHECK(fetch(address) == 5);
}
