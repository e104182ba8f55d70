// How a warp holds a matrix for the tensor cores. WMMA and PTX's `mma` are both built on this.
//
// A matrix is cut into tiles of 8 rows. Four neighbouring lanes hold a row, and each has a quarter of it:
//
//     row 0:   lane 0    lane 1    lane 2    lane 3
//     row 1:   lane 4    lane 5    lane 6    lane 7      and so on
//
// A tile of sums has 8 columns, so each lane has two. A factor's rows run along k, and are one register
// long. The second factor is therefore held by its columns.

__device__ unsigned __tile_row() { return __lane() / 4u; }
__device__ unsigned __tile_quarter() { return __lane() % 4u; }

__device__ void __require_whole_warp() {
    if (__ir_active_mask() != ~0u) __ir_trap("all 32 threads of a warp must use the tensor cores together");
}

// Transposes a tile of 16-bit numbers, of which each lane has two.
__device__ unsigned __transposed_tile(unsigned pair) {
    unsigned everyone = __ir_active_mask(), source = __tile_quarter() * 8u + __tile_row() / 2u;
    unsigned upper = __ir_shuffle(everyone, pair, source), lower = __ir_shuffle(everyone, pair, source + 4u);
    unsigned lows = upper & 0xffffu | lower << 16, highs = upper >> 16 | lower & 0xffff0000u;
    return __ir_select(__tile_row() % 2u == 0, lows, highs);
}

// sums += a * b. A *slice* of a factor has one number from each lane, and so four steps of k.
template <class T, int Columns, int Rows, int Slices>
__device__ void __warp_product(T (&sums)[Columns][Rows][2], T (&a)[Slices][Rows], T (&b)[Slices][Columns]) {
    __ir_product(__ir_active_mask(), &sums, &a, &b);
}

// A tf32 is a float with 10 bits of fraction. Ties round away from zero, and a product ignores the rest.
__device__ unsigned __float_to_tf32_bits(float x) {
    return __ir_select(x != x, 0x7fffe000u, __ir_bitcast_u32(x) + 0x1000u & 0xffffe000u);
}
__device__ float __tf32_to_float(unsigned bits) { return __ir_bitcast_f32(bits & 0xffffe000u); }

// Adds a sum of products of small integers, which is exact as a float.
__device__ int __whole_sum(int start, float products, bool saturates) {
    return __ir_select(saturates, __ptx_saturated((long)start + (int)products), start + (int)products);
}
