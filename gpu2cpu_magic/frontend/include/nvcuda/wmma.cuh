// <mma.h>: a warp loads fragments of matrices, multiplies them, and stores the sums.

namespace nvcuda {
namespace wmma {

__device__ float __float_to_tf32(float x) { return __uint_as_float(__float_to_tf32_bits(x)); }

template <class Fragment>
__device__ void fill_fragment(Fragment &filled, const typename Fragment::element_type &value) {
    for (int i = 0; i < filled.num_elements; i++) filled.x[i] = value;
}

// ---- Loads and stores

// Where this lane's element `i` is in memory. The tiles' rows lie along the memory's, or else across them.
template <class Fragment, class T> __device__ T &__element(T *first, int stride, int i, bool is_across) {
    constexpr int width = Fragment::__width;
    int row = Fragment::__tile_down(i / width) * 8 + __tile_row();
    int column = (Fragment::__tile_along(i / width) * 4 + __tile_quarter()) * width + i % width;
    return first[__ir_select(is_across, column * stride + row, row * stride + column)];
}

// This lane's word of a tile whose rows are four words long. Here the `stride` counts words.
__device__ unsigned __tile_word(const void *first, int stride, int down, int along) {
    const unsigned *row = (const unsigned *)first + ((down * 8 + (int)__tile_row()) * stride + along * 4);
    return row[(int)__tile_quarter()];
}

template <class T> __device__ T __from_bits(unsigned bits) {
    if constexpr (__is_same(T, __half)) return __ushort_as_half(bits);
    else if constexpr (__is_same(T, float)) return __uint_as_float(bits);
    else if constexpr (sizeof(T) == 2) return __ushort_as_bfloat16(bits);
    else return bits;
}

// A factor is loaded a word at a time where it can be, as on a GPU.
template <class Use, int M, int N, int K, class T, class Layout>
__device__ void load_matrix_sync(fragment<Use, M, N, K, T, Layout> &loaded,
                                 const typename __stored_as<T>::type *first, unsigned stride) {
    typedef fragment<Use, M, N, K, T, Layout> Fragment;
    typedef typename Fragment::element_type Element;
    static_assert(Fragment::__is_factor, "an accumulator is loaded with `mem_row_major` or `mem_col_major`");
    constexpr int width = Fragment::__width, count = Fragment::__pieces * width;
    constexpr bool is_across = Fragment::__is_a == __is_same(Layout, col_major);
    __require_whole_warp();
    if constexpr (sizeof(Element) == 8 || (is_across && width != 2)) {
        for (int i = 0; i < count; i++) loaded.x[i] = __element<Fragment>(first, stride, i, is_across);
    } else {
        if (stride % width) __ir_trap("the rows of this matrix must be a multiple of 16 bytes apart");
        for (int piece = 0; piece < Fragment::__pieces; piece++) {
            int down = Fragment::__tile_down(piece), along = Fragment::__tile_along(piece);
            int words = stride / width;
            unsigned word;
            if constexpr (is_across) word = __transposed_tile(__tile_word(first, words, along, down));
            else word = __tile_word(first, words, down, along);
            for (int i = 0; i < width; i++)
                loaded.x[piece * width + i] = __from_bits<Element>(word >> 32 / width * i);
        }
    }
    if constexpr (count < Fragment::num_elements)
        for (int i = count; i < Fragment::num_elements; i++) loaded.x[i] = loaded.x[i - count];
}

template <int M, int N, int K, class T>
__device__ void load_matrix_sync(fragment<accumulator, M, N, K, T> &loaded,
                                 const typename __stored_as<T>::type *first, unsigned stride,
                                 layout_t layout) {
    __require_whole_warp();
    for (int i = 0; i < loaded.num_elements; i++)
        loaded.x[i] = __element<fragment<accumulator, M, N, K, T>>(first, stride, i, layout == mem_col_major);
}

template <int M, int N, int K, class T>
__device__ void store_matrix_sync(typename __stored_as<T>::type *first,
                                  const fragment<accumulator, M, N, K, T> &stored, unsigned stride,
                                  layout_t layout) {
    __require_whole_warp();
    for (int i = 0; i < stored.num_elements; i++)
        __element<fragment<accumulator, M, N, K, T>>(first, stride, i, layout == mem_col_major) = stored.x[i];
}

// ---- The product

template <class Number, int Slices, int Down, class Fragment>
__device__ void __cut_into_slices(Number (&slices)[Slices][Down], const Fragment &factor) {
    constexpr int width = Fragment::__width;
    for (int i = 0; i < Slices * Down; i++) {
        Number number = factor.x[i];
        if constexpr (Fragment::__bytes == 4) number = __tf32_to_float(__float_as_uint(number));
        int slice = Fragment::__tile_along(i / width) * width + i % width;
        slices[slice][Fragment::__tile_down(i / width)] = number;
    }
}

// A sum that saturates stops at the largest number of its type, and a NaN becomes 0.
template <class D, class Number> __device__ Number __finite(Number x) {
    Number most = sizeof(D) == 2 ? 65504 : sizeof(D) == 4 ? FLT_MAX : DBL_MAX;
    return x != x ? 0 : __ir_min(__ir_max(x, -most), most);
}

// d = a * b + c. Integers are multiplied as floats, and `c` is added to them afterwards.
template <int M, int N, int K, class D, class T, class LayoutA, class LayoutB, class C>
__device__ void mma_sync(fragment<accumulator, M, N, K, D> &d,
                         const fragment<matrix_a, M, N, K, T, LayoutA> &a,
                         const fragment<matrix_b, M, N, K, T, LayoutB> &b,
                         const fragment<accumulator, M, N, K, C> &c, bool saturates = false) {
    typedef std::conditional_t<__is_same(T, double), double, float> Number;
    constexpr bool is_whole = __is_same(C, int);
    constexpr int down = M / 8;
    static_assert(is_whole == (sizeof(a.x[0]) == 1), "an `int` accumulator goes with factors of one byte");
    Number left[K / 4][down], right[K / 4][N / 8], sums[N / 8][down][2];
    __require_whole_warp();
    __cut_into_slices(left, a);
    __cut_into_slices(right, b);
    for (int i = 0; i < c.num_elements; i++)
        sums[i / 2 / down][i / 2 % down][i % 2] = is_whole ? 0 : (Number)c.x[i];
    __warp_product(sums, left, right);
    for (int i = 0; i < d.num_elements; i++) {
        Number sum = sums[i / 2 / down][i / 2 % down][i % 2];
        if constexpr (is_whole) d.x[i] = __whole_sum(c.x[i], sum, saturates);
        else d.x[i] = saturates ? __finite<D>(sum) : sum;
    }
}

}
}
