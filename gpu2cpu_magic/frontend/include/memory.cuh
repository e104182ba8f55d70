// memcpy, memset, and the device heap.

__device__ void *malloc(size_t bytes) { return __ir_allocate(bytes); }
__device__ void free(void *block) { __ir_free(block); }

__device__ void *memcpy(void *to, const void *from, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) ((unsigned char *)to)[i] = ((const unsigned char *)from)[i];
    return to;
}

__device__ void *memset(void *to, int value, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) ((unsigned char *)to)[i] = (unsigned char)value;
    return to;
}
