// What CUB's collectives are made from: the team of threads that calls one, and that team's shared memory.

namespace cub {

__device__ int RowMajorTid(int x, int y, int z) {
    return (z == 1 ? 0 : threadIdx.z * x * y) + (y == 1 ? 0 : threadIdx.y * x) + threadIdx.x;
}
__device__ unsigned LaneId() { return __lane(); }
__device__ unsigned WarpId() { return __ir_thread_rank() / 32u; }
__device__ unsigned LaneMaskLt() { return (1u << __lane()) - 1u; }
__device__ unsigned LaneMaskLe() { return (2u << __lane()) - 1u; }
__device__ unsigned LaneMaskGt() { return ~LaneMaskLe(); }
__device__ unsigned LaneMaskGe() { return ~LaneMaskLt(); }
__device__ void CTA_SYNC() { __syncthreads(); }
__device__ void WARP_SYNC(unsigned mask) { __syncwarp(mask); }

// A logical warp whose size is no power of two has a real warp to itself.
template <int THREADS> __device__ unsigned WarpMask(unsigned warp) {
    if constexpr (THREADS == 32) return ~0u;
    else return ((1u << THREADS) - 1u) << (PowerOfTwo<THREADS>::VALUE ? warp * THREADS : 0u);
}

namespace detail {

// Applies `shuffle` to a value of any type, a word at a time if it is no number.
template <class T, class Shuffle> __device__ T shuffled(T value, Shuffle shuffle) {
    if constexpr (std::is_arithmetic_v<T>) {
        return shuffle(value);
    } else {
        unsigned words[(sizeof(T) + 3) / 4] = {};
        memcpy(words, &value, sizeof(T));
        for (unsigned &word : words) word = shuffle(word);
        memcpy(&value, words, sizeof(T));
        return value;
    }
}

template <int THREADS> struct Warp {
    static constexpr int SIZE = THREADS, WIDTH = PowerOfTwo<THREADS>::VALUE ? THREADS : 32;
    __device__ static int rank() { return __lane() % WIDTH; }
    __device__ static unsigned mask() { return WarpMask<THREADS>(__lane() / WIDTH); }
    __device__ static void sync() { __syncwarp(mask()); }

    template <class T> __device__ static T from(T value, int rank) {
        return shuffled(value, [=](auto word) { return __shfl_sync(mask(), word, rank, WIDTH); });
    }
    // A thread that has no such neighbour gets its own value.
    template <class T> __device__ static T from_below(T value, int distance) {
        return shuffled(value, [=](auto word) { return __shfl_up_sync(mask(), word, distance, WIDTH); });
    }
    template <class T> __device__ static T from_above(T value, int distance) {
        if constexpr (WIDTH != SIZE)
            return from(value, rank() + distance < SIZE ? rank() + distance : rank());
        else
            return shuffled(value,
                            [=](auto word) { return __shfl_down_sync(mask(), word, distance, WIDTH); });
    }
};

template <int X, int Y, int Z> struct Block {
    static constexpr int SIZE = X * Y * Z;
    __device__ static int rank() { return RowMajorTid(X, Y, Z); }
    __device__ static void sync() { __syncthreads(); }
};

// An array that runs no constructors.
template <class T, int COUNT> struct Cells {
    Uninitialized<T> cells[COUNT];
    __device__ T &operator[](int index) { return cells[index].Alias(); }
};
template <class T, int COUNT> struct PlainCells {
    T cells[COUNT];
    __device__ T &operator[](int index) { return cells[index]; }
};
template <class T, int COUNT>
using Array =
    std::conditional_t<std::is_trivially_default_constructible_v<T>, PlainCells<T, COUNT>, Cells<T, COUNT>>;

// A collective that is given no storage has some of its own.
template <class Storage> struct Collective {
    typedef Storage TempStorage;
    Storage &storage;
    __device__ static Storage &own_storage() {
        __shared__ Storage temp_storage;
        return temp_storage;
    }
    __device__ Collective() : storage(own_storage()) {}
    __device__ Collective(Storage &storage) : storage(storage) {}
};

// The storage of a collective that needs none.
struct Nothing {};
struct WithoutStorage {
    typedef Nothing TempStorage;
    __device__ WithoutStorage() {}
    __device__ WithoutStorage(Nothing &) {}
};

}

template <int THREADS, class T> __device__ T ShuffleIndex(T value, int lane, unsigned mask) {
    return detail::shuffled(value, [=](auto word) { return __shfl_sync(mask, word, lane, THREADS); });
}

template <int THREADS, class T> __device__ T ShuffleUp(T value, int distance, int first, unsigned mask) {
    int rank = __lane() % THREADS;
    return ShuffleIndex<THREADS>(value, rank - distance >= first ? rank - distance : rank, mask);
}

template <int THREADS, class T> __device__ T ShuffleDown(T value, int distance, int last, unsigned mask) {
    int rank = __lane() % THREADS;
    return ShuffleIndex<THREADS>(value, rank + distance <= last ? rank + distance : rank, mask);
}

// ---- One thread's work

template <class T, int ITEMS, class Op> __device__ T ThreadReduce(const T (&items)[ITEMS], Op op) {
    T total = items[0];
#pragma unroll
    for (int item = 1; item < ITEMS; item++) total = op(total, items[item]);
    return total;
}

template <class T, int ITEMS, class Op, class First>
__device__ First ThreadReduce(const T (&items)[ITEMS], Op op, First total) {
#pragma unroll
    for (int item = 0; item < ITEMS; item++) total = op(total, items[item]);
    return total;
}

template <CacheLoadModifier MODIFIER, class Source> __device__ auto ThreadLoad(Source source) {
    typedef detail::ValueOf<Source> T;
    constexpr bool is_volatile = MODIFIER == LOAD_VOLATILE || MODIFIER == LOAD_CV;
    if constexpr (is_volatile && std::is_pointer_v<Source> && std::is_scalar_v<T>)
        return T(*(const volatile T *)source);
    else return T(*source);
}

template <CacheStoreModifier MODIFIER, class Target, class T>
__device__ void ThreadStore(Target target, T value) {
    if constexpr (MODIFIER == STORE_VOLATILE && std::is_pointer_v<Target> && std::is_scalar_v<T>)
        *(volatile detail::ValueOf<Target> *)target = value;
    else *target = value;
}

template <class Source, class Offset, class T>
__device__ Offset LowerBound(Source sorted, Offset count, T value) {
    Offset low = 0;
    for (Offset high = count; low < high;) {
        Offset middle = low + (high - low) / 2;
        if (sorted[middle] < value) low = middle + 1;
        else high = middle;
    }
    return low;
}

template <class Source, class Offset, class T>
__device__ Offset UpperBound(Source sorted, Offset count, T value) {
    Offset low = 0;
    for (Offset high = count; low < high;) {
        Offset middle = low + (high - low) / 2;
        if (value < sorted[middle]) high = middle;
        else low = middle + 1;
    }
    return low;
}

template <class Bits> __device__ unsigned BFE(Bits source, unsigned first_bit, unsigned bits) {
    return (source >> first_bit) & ((1ull << bits) - 1);
}

}
