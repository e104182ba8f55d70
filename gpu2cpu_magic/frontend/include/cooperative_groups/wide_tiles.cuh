// Tiles of several warps. Each has a barrier in shared memory, and its warps pass values through shared memory.

namespace cooperative_groups {

// A GPU before compute capability 8.0 needs this room. Here, each kernel brings what it needs.
template <unsigned MostThreads = 1024> struct block_tile_memory { unsigned __unused; };

template <unsigned Size> __device__ void __barrier_start_tile(cuda::__phases *barrier) {
    unsigned first = details::rank() / Size * Size;
    if (details::rank() == first)
        cuda::__barrier_init<cuda::thread_scope_block>(barrier, min(Size, details::threads() - first));
}

__device__ void __barrier_sync_tile(cuda::__phases *barrier) {
    unsigned token = cuda::__barrier_arrive<cuda::thread_scope_block>(barrier, 1);
    cuda::__barrier_wait<cuda::thread_scope_block>(barrier, token & 1);
}

template <unsigned Size> struct __wide_tile {
    static constexpr unsigned WARPS = Size / 32;
    using Warp = thread_block_tile<32>;

    __device__ static cuda::__phases *barrier() {
        __shared__ cuda::__phases barriers[1024 / Size];
        return &barriers[details::rank() / Size];
    }
    __device__ static void sync() { __barrier_sync_tile(barrier()); }

    template <class Parent> __device__ static void start(const Parent &parent) {
        parent.sync();  // Tiles that were made earlier have the same barriers.
        __barrier_start_tile<Size>(barrier());
        parent.sync();
    }

    // The tile's slots, one for each of its warps.
    template <class T> __device__ static T *slots() {
        __shared__ __align__(16) unsigned char room[32 * sizeof(T)];
        return (T *)room + details::rank() / Size * WARPS;
    }
    __device__ static unsigned warp() { return details::rank() % Size / 32; }

    template <class T> __device__ static T shfl(T value, unsigned rank) {
        if (details::rank() % Size == rank % Size) *slots<T>() = value;
        sync();
        value = *slots<T>();
        sync();
        return value;
    }

    // Combines what the last lanes of the tile's first `warps` warps have. It gives the first, if that is 0.
    template <class T, class Operation> __device__ static T over_warps(unsigned warps, T value, Operation operation) {
        if (details::lane() == 31) slots<T>()[warp()] = value;
        sync();
        T total = slots<T>()[0];
        for (unsigned other = 1; other < warps; other++) total = operation(total, slots<T>()[other]);
        sync();
        return total;
    }

    __device__ static int any(int vote) { return over_warps(WARPS, Warp::any(vote), bit_or<int>()); }

    template <class T, class Operation> __device__ static T reduce(T value, Operation operation) {
        return over_warps(WARPS, cooperative_groups::reduce(Warp(0, 32), value, operation), operation);
    }

    template <class T, class Operation> __device__ static T scan(T value, Operation operation, bool is_inclusive) {
        T in_warp = inclusive_scan(Warp(0, 32), value, operation);
        T earlier = over_warps(warp(), in_warp, operation);
        T inclusive = warp() ? operation(earlier, in_warp) : in_warp;
        if (is_inclusive) return inclusive;
        T before = Warp::shfl_up(inclusive, 1);
        return details::lane() ? before : warp() ? earlier : T();
    }
};

}
