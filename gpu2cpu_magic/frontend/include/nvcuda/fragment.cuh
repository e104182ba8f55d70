// <mma.h>: the part of a matrix that one thread of a warp holds. `tiles.cuh` has the layout.
// The host's mma.h is this same text, as host code may name these types.

namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}

template <class T> struct __stored_as { typedef T type; };
template <> struct __stored_as<precision::tf32> { typedef float type; };

// A fragment is a grid of tiles. A lane has `__width` neighbouring elements of each, which make a *piece*.
template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment {
    typedef typename __stored_as<T>::type element_type;
    typedef element_type storage_element_type;

    static constexpr bool __is_a = __is_same(Use, matrix_a), __is_b = __is_same(Use, matrix_b);
    static constexpr bool __is_factor = __is_a || __is_b;
    static constexpr int __bytes = sizeof(element_type);
    static constexpr int __width = !__is_factor ? 2 : __bytes < 4 ? 4 / __bytes : 1;
    static constexpr int __down = (__is_b ? N : M) / 8, __along = (__is_factor ? K : N) / (4 * __width);
    static constexpr int __pieces = __down * __along;

    // A factor of `half` always has 16 elements, as on Volta. Those past its own repeat them.
    static constexpr int num_elements = __is_factor && __is_same(T, __half) ? 16 : __pieces * __width;
    static constexpr int num_storage_elements = num_elements;
    alignas(__bytes < 4 ? 4 : __bytes) element_type x[num_elements];

    // The tile that a piece is in. Pieces go down the grid first, but along it in the second factor.
    static __device__ int __tile_down(int piece) { return __is_b ? piece / __along : piece % __down; }
    static __device__ int __tile_along(int piece) { return __is_b ? piece % __along : piece / __down; }

    static_assert(K == 16 ? M * N == 256 && M >= 8 && N >= 8 : M == 2 * K && N == M && (K == 8 || K == 4),
                  "the shapes are 16x16x16, 32x8x16 and 8x32x16; 16x16x8 for tf32; and 8x8x4 for double");
    static_assert(!__is_factor || !__is_same(T, float), "a factor cannot be `float`: use `precision::tf32`");
    static_assert(!__is_factor || K == (__bytes > 2 ? 32 / __bytes : 16), "that shape is for another type");
    static_assert(__is_factor != __is_same(Layout, void), "a factor has a layout, and an accumulator none");
};

}
}
