// The IR's operations that the device library's intrinsics are made of, for functors that run on the host.
// Only one functor runs at a time, and no kernel beside it, so an atomic is a plain update.
#pragma once
#pragma GCC system_header

#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include <limits>
#include <type_traits>

template <class To, class From> To gpu2cpu_bitcast(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}
template <class Any> auto __ir_bitcast_f32(Any x) { return gpu2cpu_bitcast<float>(x); }
template <class Any> auto __ir_bitcast_f64(Any x) { return gpu2cpu_bitcast<double>(x); }
template <class Any> auto __ir_bitcast_i32(Any x) { return gpu2cpu_bitcast<int32_t>(x); }
template <class Any> auto __ir_bitcast_u32(Any x) { return gpu2cpu_bitcast<uint32_t>(x); }
template <class Any> auto __ir_bitcast_i64(Any x) { return gpu2cpu_bitcast<int64_t>(x); }
template <class Any> auto __ir_bitcast_u64(Any x) { return gpu2cpu_bitcast<uint64_t>(x); }

template <class Whole, class Real> Whole __ir_convert(Whole, Real x) {
    typedef std::numeric_limits<Whole> Limits;
    return x >= Real(Limits::max()) ? Limits::max() : x > Real(Limits::min()) ? Whole(x) : Limits::min();
}

template <class Left, class Right> auto __ir_select(bool is_left, Left a, Right b) { return is_left ? a : b; }
template <class Left, class Right> auto __ir_min(Left a, Right b) { return a < b || b != b ? a : b; }
template <class Left, class Right> auto __ir_max(Left a, Right b) { return a > b || b != b ? a : b; }
template <class Any> Any __ir_add(Any a, Any b) { return a + b; }
template <class Any> Any __ir_sub(Any a, Any b) { return a - b; }
template <class Any> Any __ir_mul(Any a, Any b) { return a * b; }
template <class Any> Any __ir_fma(Any a, Any b, Any c) { return fma(a, b, c); }
template <class Any> Any __ir_sqrt(Any x) { return sqrt(x); }
template <class Any> Any __ir_abs(Any x) { return x > 0 ? x : 0 - x; }

template <class Any> Any __ir_mul_high(Any a, Any b) {
    typedef std::conditional_t<std::is_signed_v<Any>, __int128, unsigned __int128> Wide;
    return Wide(a) * b >> 8 * sizeof a;
}
template <class Any> int __ir_count_ones(Any x) { return __builtin_popcountll(std::make_unsigned_t<Any>(x)); }
template <class Any> int __ir_leading_zeros(Any x) {
    return 8 * sizeof x - (x ? 64 - __builtin_clzll(std::make_unsigned_t<Any>(x)) : 0);
}
template <class Any> Any __ir_reverse_bits(Any x) {
    Any reversed = 0;
    for (size_t bit = 0; bit < 8 * sizeof x; bit++) reversed = reversed << 1 | (x >> bit & 1);
    return reversed;
}

template <int = 0> void __ir_fence() {}

template <class Any> Any __ir_atomic(const char *, Any *address, Any expected, Any value) {
    Any old = *address;
    if (old == expected) *address = value;
    return old;
}

template <class Any>
inline __attribute__((always_inline)) Any __ir_atomic(const char *kind, Any *address, Any value) {
    Any old = *address;
    if (!strcmp(kind, "add")) *address = old + value;
    if (!strcmp(kind, "min")) *address = __ir_min(old, value);
    if (!strcmp(kind, "max")) *address = __ir_max(old, value);
    if (!strcmp(kind, "exchange")) *address = value;
    if constexpr (std::is_integral_v<Any>) {
        if (!strcmp(kind, "and")) *address = old & value;
        if (!strcmp(kind, "or")) *address = old | value;
        if (!strcmp(kind, "xor")) *address = old ^ value;
        if (!strcmp(kind, "increment")) *address = old >= value ? 0 : old + 1;
        if (!strcmp(kind, "decrement")) *address = old == 0 || old > value ? value : old - 1;
    }
    return old;
}
