// What the 32 threads of a warp do together. Everything is built from one shuffle and one ballot.
// The old forms without _sync act on whichever lanes happen to be there.

__device__ unsigned __lane() { return __ir_thread_rank() & 31u; }
__device__ unsigned __activemask() { return __ir_active_mask(); }
__device__ void __syncwarp(unsigned mask = 0xffffffffu) { __ir_warp_barrier(mask); }

// ---- Votes. A lane that has returned casts no vote, so "all" means "none against".

__device__ unsigned __ballot_sync(unsigned mask, int predicate) { return __ir_ballot(mask, predicate != 0); }
__device__ int __any_sync(unsigned mask, int predicate) { return __ir_ballot(mask, predicate != 0) != 0; }
__device__ int __all_sync(unsigned mask, int predicate) { return __ir_ballot(mask, predicate == 0) == 0; }
__device__ int __uni_sync(unsigned mask, int predicate) {
    return __all_sync(mask, predicate) | __all_sync(mask, !predicate);
}

__device__ unsigned __ballot(int predicate) { return __ballot_sync(__ir_active_mask(), predicate); }
__device__ int __any(int predicate) { return __any_sync(__ir_active_mask(), predicate); }
__device__ int __all(int predicate) { return __all_sync(__ir_active_mask(), predicate); }

// ---- Shuffles. `width` cuts the warp into segments. A lane whose source is out of reach reads itself.
// Like the hardware, these look only at the low five bits of a lane number or a distance.

__device__ unsigned __lane_at(unsigned index, unsigned width) {
    return (__lane() & (32u - width)) | (index & (width - 1u));
}

__device__ unsigned __lane_below(unsigned delta, unsigned width) {
    unsigned lane = __lane(), distance = delta & 31u;
    return __ir_select((lane & (width - 1u)) >= distance, lane - distance, lane);
}

// A lane may read from an earlier segment (only xor can ask for that), but never from a later one.
__device__ unsigned __lane_within_reach(unsigned source, unsigned width) {
    unsigned lane = __lane();
    return __ir_select(source <= ((lane & (32u - width)) | (width - 1u)), source, lane);
}

__device__ unsigned __lane_above(unsigned delta, unsigned width) {
    return __lane_within_reach(__lane() + (delta & 31u), width);
}

__device__ unsigned __lane_across(unsigned bits, unsigned width) {
    return __lane_within_reach(__lane() ^ (bits & 31u), width);
}

#define SHUFFLE(T, name, Which, source)                                             \
    __device__ T name##_sync(unsigned mask, T value, Which which, int width = 32) { \
        return __ir_shuffle(mask, value, source(which, width));                     \
    }                                                                               \
    __device__ T name(T value, Which which, int width = 32) {                       \
        return name##_sync(__ir_active_mask(), value, which, width);                \
    }

#define SHUFFLES(T)                                 \
    SHUFFLE(T, __shfl, int, __lane_at)              \
    SHUFFLE(T, __shfl_up, unsigned, __lane_below)   \
    SHUFFLE(T, __shfl_down, unsigned, __lane_above) \
    SHUFFLE(T, __shfl_xor, int, __lane_across)

SHUFFLES(int)
SHUFFLES(unsigned)
SHUFFLES(long)
SHUFFLES(unsigned long)
SHUFFLES(long long)
SHUFFLES(unsigned long long)
SHUFFLES(float)
SHUFFLES(double)

// For `half`, `nv_bfloat16` and their pairs: see half.cuh.
#define HALF_SHUFFLE(name, Which)                                                                         \
    template <class T>                                                                                    \
    __device__ typename T::__half_type name##_sync(unsigned mask, T value, Which which, int width = 32) { \
        return value.__set_word(name##_sync(mask, (unsigned)value.__to_word(), which, width));            \
    }                                                                                                     \
    template <class T> __device__ typename T::__half_type name(T value, Which which, int width = 32) {    \
        return name##_sync(__ir_active_mask(), value, which, width);                                      \
    }

HALF_SHUFFLE(__shfl, int)
HALF_SHUFFLE(__shfl_up, unsigned)
HALF_SHUFFLE(__shfl_down, unsigned)
HALF_SHUFFLE(__shfl_xor, int)

// ---- Matches compare bits: a NaN matches itself, and 0.0 does not match -0.0.

template <class Bits> __device__ unsigned __lanes_with_the_same(unsigned mask, Bits bits) {
    unsigned same = 0, present = __ir_ballot(mask, true);
    for (unsigned lane = 0; lane < 32; lane++) {
        bool matches = __ir_shuffle(mask, bits, lane) == bits;
        same |= __ir_select((present >> lane & 1u) != 0, (unsigned)matches << lane, 0u);
    }
    return same & present;  // This changes nothing, but shows the compiler that all those lanes are here.
}

__device__ unsigned __lanes_if_all_the_same(unsigned mask, unsigned long bits, int *all_same) {
    unsigned present = __ir_ballot(mask, true);
    int same = __all_sync(mask, bits == __ir_shuffle(mask, bits, 31u - __ir_leading_zeros(present)));
    *all_same = same;
    return __ir_select(same != 0, present, 0u);
}

#define MATCHES(T, bits)                                                          \
    __device__ unsigned __match_any_sync(unsigned mask, T value) {                \
        return __lanes_with_the_same(mask, bits);                                 \
    }                                                                             \
    __device__ unsigned __match_all_sync(unsigned mask, T value, int *all_same) { \
        return __lanes_if_all_the_same(mask, bits, all_same);                     \
    }

MATCHES(int, value)
MATCHES(unsigned, value)
MATCHES(long, value)
MATCHES(unsigned long, value)
MATCHES(long long, value)
MATCHES(unsigned long long, value)
MATCHES(float, __ir_bitcast_u32(value))
MATCHES(double, __ir_bitcast_u64(value))

// ---- Reductions are a butterfly that tolerates absent lanes. Before each step, every lane of an aligned
// group of `size` holds that group's total, so any lane present in the sibling group can supply theirs.

__device__ unsigned __sibling_group(unsigned size) {
    return ((1u << size) - 1u) << ((__lane() ^ size) & -size);
}

#define REDUCTION(T, name, combined)                                                 \
    __device__ T __reduce_##name##_sync(unsigned mask, T value) {                    \
        unsigned present = __ir_ballot(mask, true);                                  \
        for (unsigned size = 1; size < 32; size *= 2) {                              \
            unsigned siblings = present & __sibling_group(size);                     \
            T other = __ir_shuffle(mask, value, 31u - __ir_leading_zeros(siblings)); \
            value = __ir_select(siblings != 0, combined, value);                     \
        }                                                                            \
        return value;                                                                \
    }

REDUCTION(int, add, value + other)
REDUCTION(int, min, __ir_min(value, other))
REDUCTION(int, max, __ir_max(value, other))
REDUCTION(unsigned, add, value + other)
REDUCTION(unsigned, min, __ir_min(value, other))
REDUCTION(unsigned, max, __ir_max(value, other))
REDUCTION(unsigned, and, value & other)
REDUCTION(unsigned, or, value | other)
REDUCTION(unsigned, xor, value ^ other)
