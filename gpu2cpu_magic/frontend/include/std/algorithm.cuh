// Of <algorithm>: the least and the greatest. Among equals, the first is chosen, except as minmax's greatest.

namespace std {

// Unlike fminf and fmaxf, these give their first argument if either is a NaN.
template <class T> __device__ constexpr const T &min(const T &a, const T &b) { return b < a ? b : a; }
template <class T> __device__ constexpr const T &max(const T &a, const T &b) { return a < b ? b : a; }
template <class T> __device__ constexpr const T &clamp(const T &x, const T &low, const T &high) {
    return x < low ? low : high < x ? high : x;
}

template <class T, class Less> __device__ constexpr const T &min(const T &a, const T &b, Less precedes) {
    return precedes(b, a) ? b : a;
}
template <class T, class Less> __device__ constexpr const T &max(const T &a, const T &b, Less precedes) {
    return precedes(a, b) ? b : a;
}
template <class T, class Less> __device__ constexpr const T &clamp(const T &x, const T &low, const T &high, Less precedes) {
    return precedes(x, low) ? low : precedes(high, x) ? high : x;
}

struct __ascending {
    template <class T> __device__ constexpr bool operator()(const T &a, const T &b) const { return a < b; }
};

template <class T, class Less = __ascending> __device__ constexpr T min(initializer_list<T> list, Less precedes = Less()) {
    const T *least = list.begin();
    for (const T *item = least + 1; item < list.end(); item++)
        if (precedes(*item, *least)) least = item;
    return *least;
}

template <class T, class Less = __ascending> __device__ constexpr T max(initializer_list<T> list, Less precedes = Less()) {
    const T *most = list.begin();
    for (const T *item = most + 1; item < list.end(); item++)
        if (precedes(*most, *item)) most = item;
    return *most;
}

template <class T, class Less = __ascending>
__device__ constexpr pair<const T &, const T &> minmax(const T &a, const T &b, Less precedes = Less()) {
    if (precedes(b, a)) return {b, a};
    return {a, b};
}

template <class T, class Less = __ascending>
__device__ constexpr pair<T, T> minmax(initializer_list<T> list, Less precedes = Less()) {
    const T *least = list.begin(), *most = least;
    for (const T *item = least + 1; item < list.end(); item++) {
        if (precedes(*item, *least)) least = item;
        if (!precedes(*item, *most)) most = item;
    }
    return {*least, *most};
}

// The integers that the IR has. Asking is_integral would read all the type traits.
template <class T> struct __is_integer {
    static constexpr bool value =
        __is_same(T, int) || __is_same(T, unsigned) || __is_same(T, long) || __is_same(T, unsigned long) ||
        __is_same(T, long long) || __is_same(T, unsigned long long) || __is_same(T, short) || __is_same(T, unsigned short) ||
        __is_same(T, char) || __is_same(T, signed char) || __is_same(T, unsigned char) || __is_same(T, bool);
};

// What a call of the first three becomes when only its value is wanted: see library_functions.py.
namespace __by_value {

template <class T> __device__ constexpr T min(T a, T b) {
    if constexpr (__is_integer<T>::value) return __ir_min(a, b);
    else return b < a ? b : a;
}

template <class T> __device__ constexpr T max(T a, T b) {
    if constexpr (__is_integer<T>::value) return __ir_max(a, b);
    else return a < b ? b : a;
}

template <class T> __device__ constexpr T clamp(T x, T low, T high) { return x < low ? low : high < x ? high : x; }

}

}
