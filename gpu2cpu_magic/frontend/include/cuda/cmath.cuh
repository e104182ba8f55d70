// <cuda/cmath>: division and rounding of integers that are not negative. Host code has this text too.

namespace cuda {

template <class A, class B> __device__ constexpr std::common_type_t<A, B> ceil_div(A a, B b) {
    return a / b + (a % b != 0);
}
template <class A, class B> __device__ constexpr auto round_up(A a, B b) {
    return cuda::ceil_div(a, b) * b;
}
template <class A, class B> __device__ constexpr auto round_down(A a, B b) { return a / b * b; }

}
