// What nvcc gives the host code of a .cu file without any #include.
#pragma once

#ifdef GPU2CPU_PLAIN_C
// libstdc++'s <math.h> brings Bessel functions and their kin, which triple the time that a small program takes
// to compile. Only `std::` could name them.
#define _GLIBCXX_BITS_SPECFUN_H
#else
#include <limits>
#include <type_traits>
#include <utility>
#endif

#include <gpu2cpu_guards.h>  // Those of the headers that nvcc includes by itself; headers.py writes it.

#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <new>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Mixed arguments take their common type.
#define GPU2CPU_INTEGER_LIMITS(Result, A, B)                                         \
    static inline Result min(A a, B b) { return (Result)a < (Result)b ? a : b; }     \
    static inline Result max(A a, B b) { return (Result)a > (Result)b ? a : b; }
#define GPU2CPU_LIMITS_OF_WIDTH(T)                             \
    GPU2CPU_INTEGER_LIMITS(T, T, T)                            \
    GPU2CPU_INTEGER_LIMITS(unsigned T, unsigned T, T)          \
    GPU2CPU_INTEGER_LIMITS(unsigned T, T, unsigned T)          \
    GPU2CPU_INTEGER_LIMITS(unsigned T, unsigned T, unsigned T)
#define GPU2CPU_FLOAT_LIMITS(Result, A, B)                             \
    static inline Result min(A a, B b) { return __builtin_fmin(a, b); } \
    static inline Result max(A a, B b) { return __builtin_fmax(a, b); }

GPU2CPU_LIMITS_OF_WIDTH(int)
GPU2CPU_LIMITS_OF_WIDTH(long)
GPU2CPU_LIMITS_OF_WIDTH(long long)
GPU2CPU_FLOAT_LIMITS(float, float, float)
GPU2CPU_FLOAT_LIMITS(double, float, double)
GPU2CPU_FLOAT_LIMITS(double, double, float)
GPU2CPU_FLOAT_LIMITS(double, double, double)

// As templates, these give way to a program's own functions of the same names.
#define GPU2CPU_NAMED_LIMITS(prefix, T)                                    \
    template <int = 0> T prefix##min(T a, T b) { return a < b ? a : b; }   \
    template <int = 0> T prefix##max(T a, T b) { return a > b ? a : b; }

GPU2CPU_NAMED_LIMITS(u, unsigned)
GPU2CPU_NAMED_LIMITS(ll, long long)
GPU2CPU_NAMED_LIMITS(ull, unsigned long long)

namespace gpu2cpu {

// Whole turns go before pi comes in, so that the zeros are exact.
inline double sin_of_half_turns(double x) {
    double turned = remainder(x, 2), size = fabs(turned);
    return copysign(sin(M_PI * (size > 0.5 ? 1 - size : size)), turned);
}

// The x >= 0 at which a falling function has this value, by bisection down to neighbouring numbers.
inline double where_it_falls_to(double value, double (*function)(double)) {
    if (!(value > function(INFINITY))) return value == function(INFINITY) ? INFINITY : NAN;
    if (value == function(0)) return 0;
    double low = 0, high = 32;
    for (double middle = 16; low < middle && middle < high; middle = (low + high) / 2)
        (function(middle) > value ? low : high) = middle;
    return high;
}

inline double inverse_erf(double y) {
    double size = fabs(y);
    if (size > 0.5) return copysign(where_it_falls_to(1 - size, erfc), y);
    return copysign(where_it_falls_to(-size, [](double x) { return -erf(x); }), y);
}

inline double inverse_erfc(double y) { return y < 0.5 ? where_it_falls_to(y, erfc) : inverse_erf(1 - y); }

}

#define GPU2CPU_HOST_MATHS(name, formula)                             \
    template <int = 0> double name(double x) { return formula; }      \
    template <int = 0> float name##f(float x) { return name((double)x); }

GPU2CPU_HOST_MATHS(rsqrt, 1 / sqrt(x))
GPU2CPU_HOST_MATHS(rcbrt, 1 / cbrt(x))
GPU2CPU_HOST_MATHS(normcdf, erfc(-x * M_SQRT1_2) / 2)
GPU2CPU_HOST_MATHS(erfinv, gpu2cpu::inverse_erf(x))
GPU2CPU_HOST_MATHS(erfcinv, gpu2cpu::inverse_erfc(x))
GPU2CPU_HOST_MATHS(normcdfinv, -M_SQRT2 * gpu2cpu::inverse_erfc(2 * x))
GPU2CPU_HOST_MATHS(sinpi, gpu2cpu::sin_of_half_turns(x))
GPU2CPU_HOST_MATHS(cospi, gpu2cpu::sin_of_half_turns(0.5 - fabs(remainder(x, 2))))

template <int = 0> void sincospi(double x, double *sine, double *cosine) { *sine = sinpi(x), *cosine = cospi(x); }
template <int = 0> void sincospif(float x, float *sine, float *cosine) { *sine = sinpif(x), *cosine = cospif(x); }
