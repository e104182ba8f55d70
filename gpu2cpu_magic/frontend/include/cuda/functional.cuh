// <cuda/functional>: the function objects that libcu++ has beside those of `std`.

namespace cuda {

template <class T = void> struct maximum {
    __device__ constexpr T operator()(const T &a, const T &b) const { return a < b ? b : a; }
};
template <> struct maximum<void> {
    template <class A, class B> __device__ constexpr auto operator()(const A &a, const B &b) const {
        return a < b ? b : a;
    }
};

template <class T = void> struct minimum {
    __device__ constexpr T operator()(const T &a, const T &b) const { return a < b ? a : b; }
};
template <> struct minimum<void> {
    template <class A, class B> __device__ constexpr auto operator()(const A &a, const B &b) const {
        return a < b ? a : b;
    }
};

}
