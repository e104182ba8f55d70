// The longer meanings of PTX's instructions. The tables in `frontend/ptx/` call them.

// Each `asm` starts with a call of this, by which the translations know to refuse it.
__device__ void __inline_ptx() {}

__device__ unsigned __ptx_warp() { return __ir_thread_rank() / 32u; }

// ---- Integers. `T` has 16, 32 or 64 bits, with or without a sign.

__device__ int __ptx_saturated(long x) { return __ir_min(__ir_max(x, (long)INT_MIN), (long)INT_MAX); }

template <class T> __device__ T __ptx_high(T a, T b) {
    if constexpr (sizeof(T) == 2) return (long)a * b >> 16;
    else return __ir_mul_high(a, b);
}

template <class T> __device__ long __ptx_product_24(T a, T b) { return (long)(a << 8 >> 8) * (b << 8 >> 8); }

// The IR's shifts already mean what PTX's do, for any count.
template <class T> __device__ T __ptx_left(T a, unsigned count) {
    return __ir_shl(+a, (decltype(+a))__ir_min(count, 64u));
}
template <class T> __device__ T __ptx_right(T a, unsigned count) {
    return __ir_shr(+a, (decltype(+a))__ir_min(count, 64u));
}

template <class T> __device__ unsigned __ptx_leading_zeros(T a) { return __ir_leading_zeros(a); }

// The position of the highest bit that differs from the sign; all ones if there is none.
template <class T> __device__ unsigned __ptx_highest(T a) {
    return 8 * sizeof(T) - 1 - __ptx_leading_zeros(a < 0 ? ~a : a);
}

// So many bits from `low` upward. Past the top of `a` they are its sign, and a signed field is extended.
template <class T> __device__ T __ptx_field(T a, unsigned low, unsigned length) {
    unsigned spare = 8 * sizeof(T) - __ir_min(length, 8u * (unsigned)sizeof(T));
    return __ptx_right(__ptx_left(__ptx_right(a, low), spare), spare);
}

template <class T> __device__ T __ptx_insert(T field, T whole, unsigned low, unsigned length) {
    T mask = __ptx_left(~__ptx_left(~T(0), length), low);
    return whole & ~mask | __ptx_left(field, low) & mask;
}

__device__ unsigned __ptx_either(unsigned chooser, unsigned one, unsigned zero) {
    return chooser & one | ~chooser & zero;
}

// Bit 4a + 2b + c of the table is the result for those three bits.
__device__ unsigned __ptx_by_last(unsigned c, unsigned table) {
    return __ptx_either(c, -(table >> 1 & 1), -(table & 1));
}
__device__ unsigned __ptx_by_table(unsigned a, unsigned b, unsigned c, unsigned table) {
    unsigned with_a = __ptx_either(b, __ptx_by_last(c, table >> 6), __ptx_by_last(c, table >> 4));
    unsigned without_a = __ptx_either(b, __ptx_by_last(c, table >> 2), __ptx_by_last(c, table));
    return __ptx_either(a, with_a, without_a);
}

// As `__byte_perm`, but a digit's top bit fills the byte with its own sign.
__device__ unsigned __ptx_permute(unsigned a, unsigned b, unsigned selector) {
    unsigned picked = __byte_perm(a, b, selector), signs = (picked >> 7 & 0x01010101) * 255;
    unsigned filled = __byte_perm(0xff00, 0, selector >> 3 & 0x1111);
    return __ptx_either(filled, signs, picked);
}

// ---- The carry flag belongs to the thread, and so lasts from one function to the next.

__device__ bool __ptx_carry() { return __ir_get_named("carry"); }

template <class T> __device__ T __ptx_add_out(T a, T b, bool carry) {
    T sum = a + b, total = sum + carry;
    __ir_put_named("carry", (sum < a) | (total < sum));
    return total;
}

// ---- Floats

template <class T> __device__ T __ptx_flushed(T x, double least = sizeof(T) == 4 ? FLT_MIN : DBL_MIN) {
    return __ir_select(__ir_abs(x) < (T)least, __ir_copysign(T(0), x), x);
}

template <class T> __device__ T __ptx_within_unit(T x) { return x > 1 ? 1 : x > 0 ? x : 0; }
template <class T> __device__ T __ptx_not_negative(T x) { return x <= 0 ? 0 : x; }

// ---- Shuffles. The low byte of `shape` is a limit, and the next marks the bits that number a segment.

__device__ int __ptx_in_segment(unsigned place, unsigned shape) {
    return __ptx_either(shape >> 8, __lane(), place) & 31;
}
__device__ int __ptx_farthest_lane(unsigned shape) { return __ptx_in_segment(shape, shape); }
__device__ int __ptx_source_up(int distance, unsigned shape) { return (int)__lane() - distance; }
__device__ int __ptx_source_down(int distance, unsigned shape) { return __lane() + distance; }
__device__ int __ptx_source_bfly(int bits, unsigned shape) { return __lane() ^ bits; }
__device__ int __ptx_source_idx(int place, unsigned shape) { return __ptx_in_segment(place, shape); }

// ---- Tiles

// This lane's word of a tile in shared memory. Eight lanes have the addresses of each tile's rows.
__device__ unsigned &__ptx_tile_word(unsigned rows, int tile) {
    unsigned row = __ir_shuffle(__ir_active_mask(), rows, 8 * tile + __tile_row());
    return ((unsigned *)__cvta_shared_to_generic(row))[__tile_quarter()];
}
