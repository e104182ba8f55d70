// The host's own `std` types, and 128-bit integers, as kernels' arguments.
#include <cstdio>
#include <cuda/std/array>
#include <cuda/std/complex>
#include <cuda/std/cstdint>
#include <cuda/std/tuple>
#include <cuda/std/utility>

template <class T> __global__ void last(T values) { printf("%g\n", double(values[values.size() - 1])); }
template <class T> __global__ void second(T both) { printf("%g\n", double(cuda::std::get<1>(both))); }
template <class T> __global__ void imaginary(T z) { printf("%g\n", double((z * z).imag())); }
template <class T> __global__ void high(T wide) { printf("%d\n", int(wide >> 100)); }
template <size_t... I> __global__ void sum(cuda::std::index_sequence<I...>) { printf("%d\n", int((I + ...))); }

int main() {
    last<<<1, 1>>>(cuda::std::array<float, 3>{1, 2, 3.5f});
    second<<<1, 1>>>(cuda::std::make_pair('a', 2.5));
    second<<<1, 1>>>(cuda::std::tuple<char, cuda::std::int64_t, short>(1, 7, 3));
    imaginary<<<1, 1>>>(cuda::std::complex<float>(3, 4));
    high<<<1, 1>>>(-(__int128(5) << 100));
    high<<<1, 1>>>((unsigned __int128)6 << 100);
    sum<<<1, 1>>>(cuda::std::make_index_sequence<4>());
    cudaDeviceSynchronize();
}
