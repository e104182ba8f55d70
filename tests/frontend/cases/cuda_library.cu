// How names reach CUDA's library, and its own types.
#include <cuda_runtime.h>
#include "device_launch_parameters.h"
#include <vector>
using namespace std;

template <class T> T max(const vector<T> &all) { return all.back(); }
float fminf(float, float);
__device__ float2 min(float2 a, float2 b) { return make_float2(min(a.x, b.x), min(a.y, b.y)); }
__device__ int __popc(unsigned) { return -1; }
__device__ unsigned volume(dim3 size) { return size.x * size.y * size.z; }

__global__ void __launch_bounds__(64, 2) test() {
    float x = 4;
    size_t size = (1ul << 60) + 1;
    CHECK(sizeof(sqrt(x)) == 4 && sizeof(sqrt(4)) == 8 && std::sqrt(x) == 2 && ::fminf(x, 1) == 1);
    CHECK(max(0, x) == 4 && max(1, size) == size && min(-1, 1u) == 1 && sizeof(pow(x, 2)) == 8);
    CHECK(min(make_float2(1, 5), float2{3, 2}).y == 2 && __popc(3) == -1 && __popcll(3) == 2);
    CHECK(sizeof(float3) == 12 && alignof(float4) == 16 && sizeof(std::uint16_t) == 2 && warpSize == 32);

    dim3 unit, plane(4, 2), shape = blockDim;
    uint3 place = threadIdx;
    CHECK(volume(unit) == 1 && volume(plane) == 8 && volume(dim3(5)) == 5 && volume(6) == 6);
    CHECK(volume(gridDim) == 1 && volume(place) == 0 && shape.z == 1 && volume({2, 3}) == 6);

    __shared__ float4 cell;
    cell = make_float4(1, 2, 3, 4);
    CHECK(((float *)&cell)[2] == 3 && atomicAdd(&cell.w, 1) == 4 && cell.w == 5);
    CHECK(NAN != NAN && INFINITY > FLT_MAX && (int)1e20f == INT_MAX && __CUDA_ARCH__ == 800);
    int half = 1, uint = 2;
    assert(half < uint);
    CHECK(printf("", half, uint) == 2);
}
