// The 16-bit and 8-bit floats' constructors, operators and constants mean the same on the host and in a kernel.
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

template <class One, class Two, class Raw> __host__ __device__ void show(One infinity) {
    One x = 2, y(Raw{0x4000});
    One before = x++;
    --y;
    volatile One kept;
    kept = x;
    y = kept;
    Two pair = {x, before};
    pair++;
    pair *= +pair;
    printf("%g %g %g %g %x", float(before), float(y), float(pair.x), float(pair.y), Raw(x).x);
    printf(" %d %d %d", pair == pair, pair != pair, pair > Two(x, x));
    printf(" %d %d %u %lld\n", int(infinity), (unsigned char)One(300), unsigned(-x), (long long)(infinity - infinity));
}

__host__ __device__ void show_all() {
    show<half, half2, __half_raw>(CUDART_INF_FP16);
    show<nv_bfloat16, nv_bfloat162, __nv_bfloat16_raw>(CUDART_INF_BF16);
    __half2_raw bits = __floats2half2_rn(1, -2);
    printf("%x %x %g %g\n", bits.x, bits.y, __high2float(half2(bits)), float(half(CUDART_ONE_BF16)));
    printf("%g %g\n", float(nv_bfloat16((257ll << 52) + 1)) / (1ll << 52), float(__float2half_rz(70000)));
    __nv_fp8x4_e4m3 four(make_float4(0.3f, -1000, 17, 19));
    float4 back(four);
    printf("%08x %g %g %g %g %g\n", four.__x, back.x, back.y, back.z, back.w, float(__nv_fp8_e5m2(half(7.5f))));
}

__global__ void on_device() { show_all(); }

int main() {
    show_all();
    on_device<<<1, 1>>>();
    cudaDeviceSynchronize();
}
