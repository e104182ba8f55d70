// The host's compiler sees these classes, though it can run none of their functions.
#include <cstdio>
#include <cuda/std/array>
#include <cuda/std/complex>

__device__ int bits(int x) { return __popc(x); }

struct Count {
    int value;
    __device__ Count() {}
    __device__ Count(int x);
    __device__ Count(float x) : value{__float2int_rn(x) + int(threadIdx.x)} {}
    __device__ auto &get() { return value; }
};
__device__ Count::Count(int x) : value(bits(x)) {}
__device__ Count counts[2];

struct Shape {
    int size;
    __device__ Shape(int size) : size(size) {}
    __device__ virtual ~Shape();
    __device__ virtual int area() const = 0;
};
__device__ Shape::~Shape() { printf("deleted\n"); }
struct Square final : Shape {
    using Shape::Shape;
    __device__ int area() const override { return size * size; }
};

template <class T> struct Box { T content; };
template <class T> __host__ __device__ Box(T) -> Box<T>;

#pragma pack(push, 1)
struct Packed { char tag; int size; };
#pragma pack(pop)

__global__ void show(Packed packed) {
    Shape *shape = new Square(packed.size);
    printf("%d\n", Box{shape->area()}.content);
    delete shape;
    counts[0] = Count(7), counts[1] = Count(1.75f);
    printf("%d %d\n", counts[0].get(), counts[1].get());
}

int main() {
    show<<<1, 1>>>({'p', 3});
    cudaDeviceSynchronize();
    cuda::std::array<cuda::std::complex<float>, 1> z = {{{3, 4}}};
    printf("%g\n", cuda::std::abs(z[0]));
}
