// Shared memory has short addresses of its own, which PTX takes. Any other pointer is a generic address.

__device__ size_t __cvta_generic_to_shared(const void *pointer) { return __ir_address("shared", pointer); }
__device__ void *__cvta_shared_to_generic(size_t address) { return __ir_pointer("shared", address); }
__device__ size_t __cvta_generic_to_global(const void *pointer) { return (size_t)pointer; }
__device__ void *__cvta_global_to_generic(size_t address) { return (void *)address; }
