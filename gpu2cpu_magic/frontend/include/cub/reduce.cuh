// Reductions. Only the first thread of the warp or the block gets the result.

namespace cub {

template <class T, int THREADS = 32, int ARCHITECTURE = 0> struct WarpReduce : detail::WithoutStorage {
    typedef detail::Warp<THREADS> Team;
    __device__ WarpReduce(TempStorage &) {}

    // Neighbours are combined first, so the operator need not commute. `end` is the rank at which to stop.
    template <class Op> __device__ static T Reduce(T value, Op op, int end = THREADS) {
#pragma unroll
        for (int distance = 1; distance < THREADS; distance *= 2) {
            T other = Team::from_above(value, distance);
            if (Team::rank() + distance < end) value = op(value, other);
        }
        return value;
    }
    template <int ITEMS, class Op> __device__ static T Reduce(const T (&items)[ITEMS], Op op) {
        return Reduce(ThreadReduce(items, op), op);
    }

    __device__ static T Sum(T value, int valid = THREADS) { return Reduce(value, cub::Sum(), valid); }
    __device__ static T Max(T value, int valid = THREADS) { return Reduce(value, cub::Max(), valid); }
    __device__ static T Min(T value, int valid = THREADS) { return Reduce(value, cub::Min(), valid); }
    template <int ITEMS> __device__ static T Sum(const T (&items)[ITEMS]) {
        return Reduce(items, cub::Sum());
    }
    template <int ITEMS> __device__ static T Max(const T (&items)[ITEMS]) {
        return Reduce(items, cub::Max());
    }
    template <int ITEMS> __device__ static T Min(const T (&items)[ITEMS]) {
        return Reduce(items, cub::Min());
    }

    template <class Flag, class Op> __device__ static T HeadSegmentedReduce(T value, Flag is_head, Op op) {
        return Reduce(value, op, end_of_segment(__ballot_sync(Team::mask(), bool(is_head)) >> 1));
    }
    template <class Flag, class Op> __device__ static T TailSegmentedReduce(T value, Flag is_tail, Op op) {
        return Reduce(value, op, end_of_segment(__ballot_sync(Team::mask(), bool(is_tail))));
    }
    template <class Flag> __device__ static T HeadSegmentedSum(T value, Flag is_head) {
        return HeadSegmentedReduce(value, is_head, cub::Sum());
    }
    template <class Flag> __device__ static T TailSegmentedSum(T value, Flag is_tail) {
        return TailSegmentedReduce(value, is_tail, cub::Sum());
    }

    // `tails` has a bit for each lane that is the last of its segment.
    __device__ static int end_of_segment(unsigned tails) {
        int length = __ffs(tails >> __lane());
        return length ? Team::rank() + length : THREADS;
    }
};

namespace detail {

template <class Op> constexpr bool commutes = false;
template <> constexpr bool commutes<Sum> = true;
template <> constexpr bool commutes<Max> = true;
template <> constexpr bool commutes<Min> = true;
template <class T> constexpr bool commutes<std::plus<T>> = true;
template <class T> constexpr bool commutes<cuda::maximum<T>> = true;
template <class T> constexpr bool commutes<cuda::minimum<T>> = true;

// A number for each thread, if that leaves the kernel most of its shared memory, or else a value for each
// warp.
template <class T, int THREADS> struct ReduceStorage {
    static constexpr bool HAS_ALL =
        std::is_arithmetic_v<T> && THREADS % 16 == 0 && THREADS * sizeof(T) <= 4096;
    Array<T, HAS_ALL ? THREADS : (THREADS + 31) / 32> partial;
};

}

template <class T, int X, BlockReduceAlgorithm ALGORITHM = BLOCK_REDUCE_WARP_REDUCTIONS, int Y = 1, int Z = 1,
          int ARCHITECTURE = 0>
struct BlockReduce : detail::Collective<detail::ReduceStorage<T, X * Y * Z>> {
    typedef detail::Block<X, Y, Z> Team;
    typedef detail::ReduceStorage<T, X * Y * Z> TempStorage;
    static constexpr int THREADS = X * Y * Z;
    using detail::Collective<TempStorage>::Collective;

    template <class Op> __device__ T Reduce(T value, Op op, int valid) { return by_warps(value, op, valid); }
    template <class Op> __device__ T Reduce(T value, Op op) {
        if constexpr (TempStorage::HAS_ALL && detail::commutes<Op>) return by_columns(value, op);
        else return by_warps(value, op, THREADS);
    }
    template <int ITEMS, class Op> __device__ T Reduce(T (&items)[ITEMS], Op op) {
        return Reduce(ThreadReduce(items, op), op);
    }
    __device__ T Sum(T value) { return Reduce(value, cub::Sum()); }
    __device__ T Sum(T value, int valid) { return Reduce(value, cub::Sum(), valid); }
    template <int ITEMS> __device__ T Sum(T (&items)[ITEMS]) { return Reduce(items, cub::Sum()); }

    // Takes the values as rows of one vector each. It combines the rows, and then the columns of the result.
    template <class Op> __device__ T by_columns(T value, Op op) {
        constexpr int COLUMNS = 16;
        auto &partial = this->storage.partial;
        int rank = Team::rank();
        partial[rank] = value;
        __syncthreads();
        if (rank < COLUMNS) partial[rank] = in_pairs<THREADS / COLUMNS>(rank, COLUMNS, op);
        __syncthreads();
        return rank == 0 ? in_pairs<COLUMNS>(0, 1, op) : T();
    }

    template <int COUNT, class Op> __device__ T in_pairs(int first, int step, Op op) {
        if constexpr (COUNT == 1) return this->storage.partial[first];
        else
            return op(in_pairs<COUNT / 2>(first, step, op),
                      in_pairs<COUNT - COUNT / 2>(first + COUNT / 2 * step, step, op));
    }

    template <class Op> __device__ T by_warps(T value, Op op, int valid) {
        constexpr int WHOLE = THREADS / 32 * 32;
        int rank = Team::rank(), left = min(valid, THREADS) - rank / 32 * 32;
        if (WHOLE == THREADS || rank < WHOLE) value = WarpReduce<T>::Reduce(value, op, min(left, 32));
        else if constexpr (WHOLE < THREADS) value = WarpReduce<T, THREADS - WHOLE>::Reduce(value, op, left);
        if (rank % 32 == 0) this->storage.partial[rank / 32] = value;
        __syncthreads();
        return rank == 0 ? of_first((min(valid, THREADS) + 31) / 32, op) : value;
    }

    template <class Op> __device__ T of_first(int count, Op op) {
        T total = this->storage.partial[0];
        for (int at = 1; at < count; at++) total = op(total, this->storage.partial[at]);
        return total;
    }
};

}
