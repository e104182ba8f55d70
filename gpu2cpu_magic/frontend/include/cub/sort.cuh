// Sorting a tile. Each pass finds a new place for every item, and then moves the items through shared memory.

namespace cub {

namespace detail {

template <class Key, class Value, int COUNT, class More> union SortStorage {
    Array<Key, COUNT> keys;
    Array<Value, std::is_same_v<Value, NullType> ? 1 : COUNT> values;
    More more;
};

// Waits until the cells are free, and then moves the items to their places.
template <class Team, class To, class Room, class T, int ITEMS>
__device__ void permute(Room &cells, T (&items)[ITEMS], int (&places)[ITEMS]) {
    if constexpr (!std::is_same_v<T, NullType>) {
        Team::sync();
        for (int item = 0; item < ITEMS; item++) cells[places[item]] = items[item];
        Team::sync();
        load<To>(Team::rank(), cells, items);
    }
}

template <int COUNT> struct Digits {
    unsigned short of_item[COUNT], starts[256];
};

// A merge sort in which each item finds its own place, by a binary search of the run that its own is merged
// with.
template <class Team, class Key, int ITEMS, class Value>
struct MergeSort : Collective<SortStorage<Key, Value, Team::SIZE * ITEMS, Nothing>> {
    static constexpr int COUNT = Team::SIZE * ITEMS;
    using Collective<SortStorage<Key, Value, COUNT, Nothing>>::Collective;

    template <class V, class Less>
    __device__ void sort(Key (&keys)[ITEMS], V (&values)[ITEMS], Less less, int valid) {
        auto &temp_storage = this->storage;
        int places[ITEMS];
        store<Blocked<ITEMS>>(Team::rank(), temp_storage.keys, keys);
        for (int width = 1; width < COUNT; width *= 2) {
            Team::sync();
            for (int item = 0; item < ITEMS; item++) {
                int own = Team::rank() * ITEMS + item;
                places[item] = own < valid ? merged_place(keys[item], own, width, less, valid) : own;
            }
            permute<Team, Blocked<ITEMS>>(temp_storage.values, values, places);
            permute<Team, Blocked<ITEMS>>(temp_storage.keys, keys, places);
        }
    }

    // Of equal keys, those of the first run go first.
    template <class Less> __device__ int merged_place(Key key, int own, int width, Less less, int valid) {
        int other_run = (own ^ width) & -width, low = other_run;
        for (int high = min(other_run + width, valid); low < high;) {
            int middle = (low + high) / 2;
            Key other = this->storage.keys[middle];
            if (own & width ? !less(key, other) : less(other, key)) low = middle + 1;
            else high = middle;
        }
        return (own & ~width) + low - other_run;
    }

#define MERGE_SORTS(Name)                                                                             \
    template <class Less> __device__ void Name(Key(&keys)[ITEMS], Less less) {                        \
        Name(keys, less, COUNT, keys[0]);                                                             \
    }                                                                                                 \
    template <class Less> __device__ void Name(Key(&keys)[ITEMS], Less less, int valid, Key) {        \
        NullType none[ITEMS];                                                                         \
        sort(keys, none, less, min(valid, COUNT));                                                    \
    }                                                                                                 \
    template <class Less> __device__ void Name(Key(&keys)[ITEMS], Value(&values)[ITEMS], Less less) { \
        sort(keys, values, less, COUNT);                                                              \
    }                                                                                                 \
    template <class Less>                                                                             \
    __device__ void Name(Key(&keys)[ITEMS], Value(&values)[ITEMS], Less less, int valid, Key) {       \
        sort(keys, values, less, min(valid, COUNT));                                                  \
    }
    MERGE_SORTS(Sort)
    MERGE_SORTS(StableSort)
};

}

template <class Key, int X, int ITEMS, class Value = NullType, int Y = 1, int Z = 1>
struct BlockMergeSort : detail::MergeSort<detail::Block<X, Y, Z>, Key, ITEMS, Value> {
    using detail::MergeSort<detail::Block<X, Y, Z>, Key, ITEMS, Value>::MergeSort;
};

template <class Key, int ITEMS, int THREADS = 32, class Value = NullType, int ARCHITECTURE = 0>
struct WarpMergeSort : detail::MergeSort<detail::Warp<THREADS>, Key, ITEMS, Value> {
    using detail::MergeSort<detail::Warp<THREADS>, Key, ITEMS, Value>::MergeSort;
};

// A counting sort for each byte of the keys, lowest first.
template <class Key, int X, int ITEMS, class Value = NullType, int RADIX_BITS = 4, bool MEMOIZES = true,
          BlockScanAlgorithm SCAN = BLOCK_SCAN_WARP_SCANS, int BANK_SIZE = 1, int Y = 1, int Z = 1,
          int ARCHITECTURE = 0>
struct BlockRadixSort
    : detail::Collective<
          detail::SortStorage<Key, Value, X * Y * Z * ITEMS, detail::Digits<X * Y * Z * ITEMS>>> {
    typedef detail::Block<X, Y, Z> Team;
    typedef detail::Blocked<ITEMS> InBlocks;
    typedef detail::Striped<X * Y * Z> InStripes;
    static constexpr int COUNT = X * Y * Z * ITEMS, BITS = 8 * sizeof(Key);
    using detail::Collective<detail::SortStorage<Key, Value, COUNT, detail::Digits<COUNT>>>::Collective;

    // Replaces each item's digit with its place.
    __device__ static void count(detail::Digits<COUNT> &digits) {
        for (int digit = 0; digit < 256; digit++) digits.starts[digit] = 0;
        for (int at = 0; at < COUNT; at++) digits.starts[digits.of_item[at] & 255]++;
        for (int digit = 0, start = 0; digit < 256; digit++)
            start += std::exchange(digits.starts[digit], start);
        for (int at = 0; at < COUNT; at++) digits.of_item[at] = digits.starts[digits.of_item[at] & 255]++;
    }

    template <class To, bool IS_DESCENDING, class V>
    __device__ void sort(Key (&keys)[ITEMS], V (&values)[ITEMS], int first_bit, int end_bit) {
        auto &temp_storage = this->storage;
        int places[ITEMS];
        for (int item = 0; item < ITEMS; item++) places[item] = InBlocks::place(Team::rank(), item);
        for (int bit = first_bit; bit < end_bit; bit += 8) {
            if (bit > first_bit) {
                detail::permute<Team, InBlocks>(temp_storage.keys, keys, places);
                detail::permute<Team, InBlocks>(temp_storage.values, values, places);
                __syncthreads();
            }
            for (int item = 0; item < ITEMS; item++) {
                unsigned digit = BFE(detail::ordered_bits(keys[item]), bit, min(8, end_bit - bit));
                temp_storage.more.of_item[InBlocks::place(Team::rank(), item)] =
                    IS_DESCENDING ? 255 - digit : digit;
            }
            __syncthreads();
            if (Team::rank() == 0) count(temp_storage.more);
            __syncthreads();
            detail::load<InBlocks>(Team::rank(), temp_storage.more.of_item, places);
        }
        detail::permute<Team, To>(temp_storage.values, values, places);
        detail::permute<Team, To>(temp_storage.keys, keys, places);
    }

#define RADIX_SORTS(Name, To, IS_DESCENDING)                                                                \
    __device__ void Name(Key(&keys)[ITEMS], int first_bit = 0, int end_bit = BITS) {                        \
        NullType none[ITEMS];                                                                               \
        sort<To, IS_DESCENDING>(keys, none, first_bit, end_bit);                                            \
    }                                                                                                       \
    __device__ void Name(Key(&keys)[ITEMS], Value(&values)[ITEMS], int first_bit = 0, int end_bit = BITS) { \
        sort<To, IS_DESCENDING>(keys, values, first_bit, end_bit);                                          \
    }
    RADIX_SORTS(Sort, InBlocks, false)
    RADIX_SORTS(SortDescending, InBlocks, true)
    RADIX_SORTS(SortBlockedToStriped, InStripes, false)
    RADIX_SORTS(SortDescendingBlockedToStriped, InStripes, true)
};

}
