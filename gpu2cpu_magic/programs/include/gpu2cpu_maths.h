// What nvcc gives the host code of a .cu file without any #include.
#pragma once

#ifdef GPU2CPU_PLAIN_C
// libstdc++'s <math.h> brings Bessel functions and their kin, which triple the time that a small program takes
// to compile. Only `std::` could name them.
#define _GLIBCXX_BITS_SPECFUN_H
#endif

#include <assert.h>
#include <math.h>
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
#define GPU2CPU_HOST_MATHS(name, formula)                             \
    template <int = 0> double name(double x) { return formula; }      \
    template <int = 0> float name##f(float x) { return name((double)x); }

GPU2CPU_HOST_MATHS(rsqrt, 1 / sqrt(x))
GPU2CPU_HOST_MATHS(rcbrt, 1 / cbrt(x))
GPU2CPU_HOST_MATHS(normcdf, erfc(-x * M_SQRT1_2) / 2)
