// Of <cstddef>: byte.

namespace std {

enum class byte : unsigned char {};

template <class Integer> __device__ constexpr Integer to_integer(byte bits) { return (Integer)bits; }

#define BITWISE(op, assign, Right)                                                                   \
    __device__ constexpr byte operator op(byte a, Right b) { return byte((unsigned)a op (unsigned)b); } \
    __device__ constexpr byte &operator assign(byte &a, Right b) { return a = a op b; }
BITWISE(&, &=, byte)
BITWISE(|, |=, byte)
BITWISE(^, ^=, byte)
BITWISE(<<, <<=, int)
BITWISE(>>, >>=, int)
__device__ constexpr byte operator~(byte bits) { return byte(~(unsigned)bits); }

}
