// A block's histogram. Each item is the number of its bin.

namespace cub {

template <class T, int X, int ITEMS, int BINS, BlockHistogramAlgorithm ALGORITHM = BLOCK_HISTO_SORT,
          int Y = 1, int Z = 1, int ARCHITECTURE = 0>
struct BlockHistogram : detail::WithoutStorage {
    typedef detail::Block<X, Y, Z> Team;
    using detail::WithoutStorage::WithoutStorage;

    template <class Counter> __device__ void InitHistogram(Counter *histogram) {
        for (int bin = Team::rank(); bin < BINS; bin += Team::SIZE) histogram[bin] = 0;
    }

    // CUB's sorting algorithm has barriers of its own, so programs that use it may have none after
    // `InitHistogram`.
    template <class Counter> __device__ void Composite(T (&items)[ITEMS], Counter *histogram) {
        if constexpr (ALGORITHM == BLOCK_HISTO_SORT) __syncthreads();
        for (int item = 0; item < ITEMS; item++) __ir_atomic("add", histogram + items[item], Counter(1));
        if constexpr (ALGORITHM == BLOCK_HISTO_SORT) __syncthreads();
    }

    template <class Counter> __device__ void Histogram(T (&items)[ITEMS], Counter *histogram) {
        InitHistogram(histogram);
        __syncthreads();
        Composite(items, histogram);
    }
};

}
