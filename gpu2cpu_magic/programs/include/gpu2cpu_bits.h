// What the headers that the host shares with the device need of the device's library.
#pragma once

#include <math.h>
#include <string.h>

inline unsigned __float_as_uint(float x) { unsigned bits; return memcpy(&bits, &x, sizeof x), bits; }
inline float __uint_as_float(unsigned bits) { float x; return memcpy(&x, &bits, sizeof x), x; }

namespace gpu2cpu {

// A GPU's conversion to an integer. A NaN gives 0, or only the top bit of 64.
template <class Whole> Whole saturated(float x) {
    const bool is_signed = Whole(-1) < 0;
    const unsigned long long top_bit = 1ull << (8 * sizeof(Whole) - 1);
    const Whole least = is_signed ? top_bit : 0, most = ~least;
    if (x != x) return sizeof(Whole) == 8 ? top_bit : 0;
    return x <= (float)least ? least : x >= (float)most ? most : (Whole)x;
}

}
