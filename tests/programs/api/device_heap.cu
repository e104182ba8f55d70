// A kernel's `malloc` and `free`, and the limit on their heap.
struct Shape { float area; Shape *next; };

__global__ void create(Shape **shapes) {
    Shape *shape = (Shape *)malloc(sizeof(Shape));
    *shape = {float(threadIdx.x), (Shape *)malloc(sizeof(Shape))};
    *shape->next = {1, nullptr};
    shapes[threadIdx.x] = shape;
}

__global__ void measure(Shape **shapes, float *total) {
    for (Shape *shape = shapes[threadIdx.x]; shape; shape = shape->next) atomicAdd(total, shape->area);
}

__global__ void destroy(Shape **shapes) {
    free(shapes[threadIdx.x]->next);
    free(shapes[threadIdx.x]);
}

__global__ void take(void **block, size_t bytes) { *block = malloc(bytes); }
__global__ void fill(int *block) { block[threadIdx.x] = threadIdx.x; }
__global__ void drain(int *block, int *out) { *out = block[7], free(block); }

size_t limit() {
    size_t bytes = 0;
    cudaDeviceGetLimit(&bytes, cudaLimitMallocHeapSize);
    return bytes;
}

void *taken(size_t bytes) {
    void **block;
    cudaMalloc(&block, sizeof *block);
    take<<<1, 1>>>(block, bytes);
    return fetch(block);
}

int main() {
    Shape **shapes;
    float *total;
    int *out, word;
    cudaMalloc(&shapes, 40 * sizeof *shapes), cudaMalloc(&total, 4), cudaMalloc(&out, 4), cudaMemset(total, 0, 4);
    CHECK(limit() == 8 << 20);
    OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
    CHECK(limit() == 32 << 20);
    create<<<1, 40>>>(shapes);
    measure<<<1, 40>>>(shapes, total);
    destroy<<<1, 40>>>(shapes);
    CHECK(fetch(total) == 780 + 40);
    GIVES(cudaErrorInvalidValue, cudaDeviceSetLimit(cudaLimitMallocHeapSize, 64 << 20));
    CHECK(limit() == 32 << 20);

    // The host may hold a block's address and hand it to a kernel, but no function of the runtime takes it.
    int *block = (int *)taken(20 << 20);
    CHECK(block && size_t(block) % 16 == 0 && !taken(20 << 20));
    GIVES(cudaErrorInvalidValue, cudaMemcpy(&word, block, 4, cudaMemcpyDeviceToHost));
    GIVES(cudaErrorInvalidValue, cudaMemset(block, 0, 4));
    GIVES(cudaErrorInvalidValue, cudaFree(block));
    fill<<<1, 32>>>(block);
    drain<<<1, 1>>>(block, out);
    CHECK(fetch(out) == 7 && taken(20 << 20));

    OK(cudaDeviceReset());
    CHECK(limit() == 8 << 20 && taken(7 << 20) && !taken(2 << 20));
    OK(cudaDeviceReset());
    OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, size_t(1) << 50));
    take<<<1, 1>>>(nullptr, 1);
    CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
}
