// The names of types, as the host's headers have them, and the vector types.

#ifdef __APPLE__
#define WIDEST long long
#define FAST(Least) Least
typedef unsigned long clock_t;
#else
#define WIDEST long
#define FAST(Least) long
typedef long clock_t;
#endif

typedef unsigned long size_t;
typedef long ssize_t;
typedef long ptrdiff_t;
typedef long intptr_t;
typedef unsigned long uintptr_t;

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef WIDEST int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned char u_int8_t;
typedef unsigned short u_int16_t;
typedef unsigned int u_int32_t;
typedef unsigned WIDEST u_int64_t;
typedef float float_t;
typedef double double_t;
typedef unsigned WIDEST uint64_t;

#define AT_LEAST(bits, Least, Fast)               \
    typedef signed Least int_least##bits##_t;     \
    typedef unsigned Least uint_least##bits##_t;  \
    typedef signed Fast int_fast##bits##_t;       \
    typedef unsigned Fast uint_fast##bits##_t;

AT_LEAST(8, char, char)
AT_LEAST(16, short, FAST(short))
AT_LEAST(32, int, FAST(int))
AT_LEAST(64, WIDEST, WIDEST)
typedef long intmax_t;
typedef unsigned long uintmax_t;

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

// The runtime's types that kernels are given, or that their structs hold.
struct cudaPitchedPtr { void *ptr; size_t pitch, xsize, ysize; };
struct cudaExtent { size_t width, height, depth; };
struct cudaPos { size_t x, y, z; };
typedef void *cudaStream_t;
typedef void *cudaEvent_t;
struct cudaArray;
struct cudaMipmappedArray;
typedef struct cudaArray *cudaArray_t;
typedef struct cudaMipmappedArray *cudaMipmappedArray_t;

// Vectors of two and four are aligned to their size, up to 16 bytes, so that a GPU loads them in one go.
#define VECTORS(name, T, align2, align4)                                                  \
    struct name##1 { T x; };                                                              \
    struct __align__(align2) name##2 { T x, y; };                                         \
    struct name##3 { T x, y, z; };                                                        \
    struct __align__(align4) name##4 { T x, y, z, w; };                                   \
    __device__ name##1 make_##name##1(T x) { name##1 v = {x}; return v; }                 \
    __device__ name##2 make_##name##2(T x, T y) { name##2 v = {x, y}; return v; }         \
    __device__ name##3 make_##name##3(T x, T y, T z) { name##3 v = {x, y, z}; return v; } \
    __device__ name##4 make_##name##4(T x, T y, T z, T w) { name##4 v = {x, y, z, w}; return v; }

VECTORS(char, signed char, 2, 4)
VECTORS(uchar, unsigned char, 2, 4)
VECTORS(short, short, 4, 8)
VECTORS(ushort, unsigned short, 4, 8)
VECTORS(int, int, 8, 16)
VECTORS(uint, unsigned, 8, 16)
VECTORS(long, long, 16, 16)
VECTORS(ulong, unsigned long, 16, 16)
VECTORS(longlong, long long, 16, 16)
VECTORS(ulonglong, unsigned long long, 16, 16)
VECTORS(float, float, 8, 16)
VECTORS(double, double, 16, 16)

typedef float cufftReal;
typedef double cufftDoubleReal;
typedef float2 cufftComplex;
typedef double2 cufftDoubleComplex;

struct dim3 {
    unsigned x, y, z;
    __device__ constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    __device__ constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    __device__ constexpr operator uint3() const { return {x, y, z}; }
};
