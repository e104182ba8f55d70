// The allocation functions that `new` and `delete` call. As on a GPU, a full heap gives null and throws nothing.

__device__ void *operator new(size_t bytes) { return malloc(bytes); }
__device__ void *operator new[](size_t bytes) { return malloc(bytes); }
__device__ void operator delete(void *block) noexcept { free(block); }
__device__ void operator delete[](void *block) noexcept { free(block); }

// `new (place) T` builds an object in memory that exists already.
__device__ void *operator new(size_t, void *place) noexcept { return place; }
__device__ void *operator new[](size_t, void *place) noexcept { return place; }
