// Loads and stores with cache hints (macros.h gives them their other names), memcpy and memset.

#define LOAD_AND_STORE(T)                                     \
    __device__ T __ldg(const T *address) { return *address; } \
    __device__ void __stwb(T *address, T value) { *address = value; }

LOAD_AND_STORE(char)
LOAD_AND_STORE(signed char)
LOAD_AND_STORE(unsigned char)
LOAD_AND_STORE(short)
LOAD_AND_STORE(unsigned short)
LOAD_AND_STORE(int)
LOAD_AND_STORE(unsigned)
LOAD_AND_STORE(long)
LOAD_AND_STORE(unsigned long)
LOAD_AND_STORE(long long)
LOAD_AND_STORE(unsigned long long)
LOAD_AND_STORE(float)
LOAD_AND_STORE(double)
LOAD_AND_STORE(char2)
LOAD_AND_STORE(char4)
LOAD_AND_STORE(uchar2)
LOAD_AND_STORE(uchar4)
LOAD_AND_STORE(short2)
LOAD_AND_STORE(short4)
LOAD_AND_STORE(ushort2)
LOAD_AND_STORE(ushort4)
LOAD_AND_STORE(int2)
LOAD_AND_STORE(int4)
LOAD_AND_STORE(uint2)
LOAD_AND_STORE(uint4)
LOAD_AND_STORE(longlong2)
LOAD_AND_STORE(ulonglong2)
LOAD_AND_STORE(float2)
LOAD_AND_STORE(float4)
LOAD_AND_STORE(double2)

__device__ void *memcpy(void *to, const void *from, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) ((unsigned char *)to)[i] = ((const unsigned char *)from)[i];
    return to;
}

__device__ void *memset(void *to, int value, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) ((unsigned char *)to)[i] = (unsigned char)value;
    return to;
}
