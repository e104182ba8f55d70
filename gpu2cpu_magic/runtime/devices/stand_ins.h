// What C's and C++'s headers would give device code. NVRTC has their functions built in, but not their
// templates. prelude.py adds the macros, the types and the headers that a piece of code turns out to need.

#define NAN (0.0f / 0.0f)
#define CUDART_NAN_F NAN
#define CUDART_NAN (0.0 / 0.0)
#define offsetof(type, member) ((size_t)&((type *)0)->member)

template <bool> struct gpu2cpu_if {};
template <> struct gpu2cpu_if<true> { typedef int type; };
template <bool test> using gpu2cpu_only_if = typename gpu2cpu_if<test>::type;

// A template whose last parameter is an empty pack gives way to the user's own, if both fit.
#define GPU2CPU_YIELDING class... None, gpu2cpu_only_if<sizeof...(None) == 0> = 0

// NVRTC has `std::move` and `std::forward` built in.
namespace std {
template <class T, GPU2CPU_YIELDING>
__device__ constexpr const T &min(const T &a, const T &b, None...) {
    return b < a ? b : a;
}
template <class T, GPU2CPU_YIELDING>
__device__ constexpr const T &max(const T &a, const T &b, None...) {
    return a < b ? b : a;
}
template <class T, GPU2CPU_YIELDING>
__device__ constexpr const T &clamp(const T &x, const T &low, const T &high, None...) {
    return x < low ? low : high < x ? high : x;
}
template <class T, class Less, GPU2CPU_YIELDING>
__device__ constexpr const T &min(const T &a, const T &b, Less less, None...) {
    return less(b, a) ? b : a;
}
template <class T, class Less, GPU2CPU_YIELDING>
__device__ constexpr const T &max(const T &a, const T &b, Less less, None...) {
    return less(a, b) ? b : a;
}
template <class T, class Less, GPU2CPU_YIELDING>
__device__ constexpr const T &clamp(const T &x, const T &low, const T &high, Less less, None...) {
    return less(x, low) ? low : less(high, x) ? high : x;
}
template <class T, GPU2CPU_YIELDING>
__device__ constexpr void swap(T &a, T &b, None...) noexcept {
    T old = static_cast<T &&>(a);
    a = static_cast<T &&>(b);
    b = static_cast<T &&>(old);
}
template <class T, size_t N, GPU2CPU_YIELDING>
__device__ constexpr void swap(T (&a)[N], T (&b)[N], None...) {
    for (size_t i = 0; i < N; i++) swap(a[i], b[i]);
}
}

// The warp functions that CUDA has removed act on whichever lanes are there.
#define GPU2CPU_SHUFFLE(name)                                                           \
    template <class T> __device__ T gpu2cpu##name(T value, int which, int width = 32) { \
        return name##_sync(__activemask(), value, which, width);                        \
    }
GPU2CPU_SHUFFLE(__shfl)
GPU2CPU_SHUFFLE(__shfl_up)
GPU2CPU_SHUFFLE(__shfl_down)
GPU2CPU_SHUFFLE(__shfl_xor)

// A kernel's parameters, as numbers that can be read off the mangled name of `gpu2cpu_describe`. Each is its
// place in signatures.py's list of types, or 0; plus 16 for a pointer, 32 if that is to const, and 64 times
// its size, or its target's.
template <class T> constexpr unsigned gpu2cpu_place() { return 0; }
#define GPU2CPU_PLACE(T, place) template <> constexpr unsigned gpu2cpu_place<T>() { return place; }
GPU2CPU_PLACE(bool, 1) GPU2CPU_PLACE(char, 2) GPU2CPU_PLACE(signed char, 2) GPU2CPU_PLACE(short, 3)
GPU2CPU_PLACE(int, 4) GPU2CPU_PLACE(long, 5) GPU2CPU_PLACE(long long, 5) GPU2CPU_PLACE(unsigned char, 6)
GPU2CPU_PLACE(unsigned short, 7) GPU2CPU_PLACE(unsigned, 8) GPU2CPU_PLACE(unsigned long, 9)
GPU2CPU_PLACE(unsigned long long, 9) GPU2CPU_PLACE(float, 10) GPU2CPU_PLACE(double, 11)

template <class T, unsigned long size = sizeof(T)> constexpr unsigned gpu2cpu_size(int) { return size >> 26 ? 0 : size; }
template <class T> constexpr unsigned gpu2cpu_size(long) { return 0; }  // Of `void`, or of an incomplete type.

template <class T> constexpr unsigned gpu2cpu_code = gpu2cpu_place<T>() + 64 * sizeof(T);
template <class T> constexpr unsigned gpu2cpu_code<T *> = gpu2cpu_place<T>() + 16 + 64 * gpu2cpu_size<T>(0);
template <class T> constexpr unsigned gpu2cpu_code<const T *> = gpu2cpu_code<T *> + 32;
template <class T> constexpr unsigned gpu2cpu_code<T &> = gpu2cpu_code<T *>;
template <unsigned...> struct gpu2cpu_codes {};
template <class... T> __device__ gpu2cpu_codes<gpu2cpu_code<T>...> gpu2cpu_codes_of(void (*)(T...));
template <class> __global__ void gpu2cpu_describe() {}

// NVRTC alone finds `min(i, size)` and `pow(x, 2.0)` ambiguous. prelude.py has the templates for maths.
template <class T> constexpr bool gpu2cpu_is_number = gpu2cpu_place<T>() != 0 || __is_enum(T);
template <class... T> constexpr bool gpu2cpu_needs_doubles =
    (gpu2cpu_is_number<T> && ...) && !((gpu2cpu_place<T>() == gpu2cpu_place<double>()) && ...);

template <class A, class B> constexpr bool gpu2cpu_are_mixed = gpu2cpu_is_number<A> && gpu2cpu_is_number<B>;
template <class A> constexpr bool gpu2cpu_are_mixed<A, A> = false;
template <class Sum> struct gpu2cpu_common { typedef Sum type; };
template <> struct gpu2cpu_common<float> { typedef double type; };
#define GPU2CPU_OF_MIXED(name)                                                             \
    template <class A, class B, GPU2CPU_YIELDING, gpu2cpu_only_if<gpu2cpu_are_mixed<A, B>> = 0> \
    __device__ auto name(A a, B b, None...) {                                              \
        typedef typename gpu2cpu_common<decltype(a + b)>::type Common;                     \
        return name((Common)a, (Common)b);                                                 \
    }
GPU2CPU_OF_MIXED(min)
GPU2CPU_OF_MIXED(max)
