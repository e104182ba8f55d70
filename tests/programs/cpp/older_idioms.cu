// What nvcc accepts of code that was written for it alone.
#include <cstdio>

template <class T> __device__ int kind(T) { return 0; }
template <class T> __device__ int kind_of(T value) { return kind(value); }
__device__ int plain() { return kind_of(1); }
struct Later { int x; };
template <> __device__ int kind(Later) { return 1; }

template <class T> struct Alignment {
    struct Pad { T value; char byte; };
    enum { BYTES = sizeof(Pad) - sizeof(T) };
};

template <class T> struct Pair { T first, second; };
struct Owner { using Pair = Pair<int>; };

static __device__ __const__ int mask = 15;
template <class T> __device__ T width(T, int lanes = warpSize) { return lanes; }

__global__ void show() {
    int first = plain();
    printf("%d %d %d %d\n", first, kind_of(Later{}), Alignment<double>::BYTES, width(0) + mask);
}

int main() {
    show<<<1, 1>>>();
    cudaDeviceSynchronize();
    printf("%zu\n", sizeof(Owner::Pair));
}
