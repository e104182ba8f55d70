// <bit>, which libcu++ has before C++20. Host code has this text too, if its own library lacks it.

namespace std {

#ifdef __CUDA_ARCH__
template <class To, class From> __device__ To bit_cast(const From &value) {
    static_assert(sizeof(To) == sizeof(From), "bit_cast needs two types of one size");
    From copy = value;
    return *(To *)&copy;
}
#endif

#define OF_UNSIGNED(Result) template <class T> __device__ constexpr enable_if_t<is_unsigned<T>::value, Result>

OF_UNSIGNED(int) popcount(T x) {
    if constexpr (sizeof(T) <= 4) return __ir_count_ones((unsigned)x);
    else return __ir_count_ones((unsigned long long)x);
}
OF_UNSIGNED(int) countl_zero(T x) {
    if constexpr (sizeof(T) <= 4) return __ir_leading_zeros((unsigned)x) - (32 - 8 * sizeof(T));
    else return __ir_leading_zeros((unsigned long long)x);
}
OF_UNSIGNED(int) countr_zero(T x) { return std::popcount<T>(~x & (x - 1)); }
OF_UNSIGNED(int) countl_one(T x) { return std::countl_zero<T>(~x); }
OF_UNSIGNED(int) countr_one(T x) { return std::countr_zero<T>(~x); }

OF_UNSIGNED(bool) has_single_bit(T x) { return std::popcount(x) == 1; }
OF_UNSIGNED(int) bit_width(T x) { return 8 * sizeof(T) - std::countl_zero(x); }
OF_UNSIGNED(T) bit_floor(T x) { return x ? T(1) << (std::bit_width(x) - 1) : 0; }
OF_UNSIGNED(T) bit_ceil(T x) { return x > 1 ? T(1) << std::bit_width<T>(x - 1) : 1; }

OF_UNSIGNED(T) rotl(T x, int places) {
    unsigned last = 8 * sizeof(T) - 1;
    return x << (places & last) | x >> (-places & last);
}
OF_UNSIGNED(T) rotr(T x, int places) { return std::rotl(x, -places); }

#undef OF_UNSIGNED

}
