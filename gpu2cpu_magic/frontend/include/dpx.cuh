// The DPX functions, for dynamic programming: a minimum or a maximum, fused with a sum or with another.
// Those that end in `x2` work on two 16-bit elements, and those that end in `relu` give no less than 0.

#define OF_TYPE(extreme, type, T, pick, sum)                                             \
    __device__ T __vi##extreme##3_##type(T a, T b, T c) { return pick(pick(a, b), c); } \
    __device__ T __viadd##extreme##_##type(T a, T b, T c) { return pick(sum, c); }

#define WITH_RELU(extreme, type, T, pick, larger)                                          \
    __device__ T __vi##extreme##_##type##_relu(T a, T b) { return larger(pick(a, b), 0); } \
    __device__ T __vi##extreme##3_##type##_relu(T a, T b, T c) {                           \
        return larger(__vi##extreme##3_##type(a, b, c), 0);                                \
    }                                                                                      \
    __device__ T __viadd##extreme##_##type##_relu(T a, T b, T c) {                         \
        return larger(__viadd##extreme##_##type(a, b, c), 0);                              \
    }

// These also say whether `a` was chosen, as it is in a tie.
#define WITH_CHOICE(extreme, sign, T)                                                                    \
    __device__ T __vib##extreme##_##sign##32(T a, T b, bool *is_a) {                                     \
        *is_a = extreme(a, b) == a;                                                                      \
        return extreme(a, b);                                                                            \
    }                                                                                                    \
    __device__ unsigned __vib##extreme##_##sign##16x2(unsigned a, unsigned b, bool *high, bool *low) {   \
        unsigned chosen = __v##extreme##sign##2(a, b);                                                   \
        *high = (chosen ^ a) >> 16 == 0;                                                                 \
        *low = (chosen ^ a) << 16 == 0;                                                                  \
        return chosen;                                                                                   \
    }

#define EXTREME(extreme)                                                  \
    OF_TYPE(extreme, s32, int, extreme, (int)((unsigned)a + b))           \
    OF_TYPE(extreme, u32, unsigned, extreme, a + b)                       \
    OF_TYPE(extreme, s16x2, unsigned, __v##extreme##s2, __vadd2(a, b))    \
    OF_TYPE(extreme, u16x2, unsigned, __v##extreme##u2, __vadd2(a, b))    \
    WITH_RELU(extreme, s32, int, extreme, max)                            \
    WITH_RELU(extreme, s16x2, unsigned, __v##extreme##s2, __vmaxs2)       \
    WITH_CHOICE(extreme, s, int)                                          \
    WITH_CHOICE(extreme, u, unsigned)

EXTREME(min)
EXTREME(max)
