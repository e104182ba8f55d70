#include <cstdio>
#include <cuda/std/utility>
struct V { int x; };
struct B { unsigned f : 31; };
struct M {
    int v;
    __device__ M(int x) : v(x) {}
    __device__ M(const M &o) : v(o.v) {}
    __device__ M &operator=(const M &o) { v = o.v + 1000; return *this; }
    __device__ M &operator=(M &&o) { v = o.v; return *this; }
};
__global__ void k(int one) {
    V v{4};
    const V &copy = one ? v : V{2};
    v.x = 6;
    B b{1};
    auto f = b.f;
    M p(0), q(1);
    cuda::std::swap(p, q);
    printf("%d %lld %d\n", copy.x, (long long)(f - 2), p.v);
}
int main() { k<<<1, 1>>>(1); cudaDeviceSynchronize(); }
