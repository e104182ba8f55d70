// Loading, storing and rearranging a tile: the items of all of a team's threads.

namespace cub {

namespace detail {

// Each arrangement gives the place in the tile of one item of one thread.
template <int ITEMS> struct Blocked {
    __device__ static int place(int rank, int item) { return rank * ITEMS + item; }
};
template <int THREADS> struct Striped {
    __device__ static int place(int rank, int item) { return item * THREADS + rank; }
};
template <int ITEMS, int WIDTH = 32> struct WarpStriped {
    __device__ static int place(int rank, int item) {
        return rank / WIDTH * WIDTH * ITEMS + item * WIDTH + rank % WIDTH;
    }
};

template <class Order, class Source, class T, int ITEMS>
__device__ void load(int rank, Source &&source, T (&items)[ITEMS]) {
#pragma unroll
    for (int item = 0; item < ITEMS; item++) items[item] = source[Order::place(rank, item)];
}
template <class Order, class Source, class T, int ITEMS>
__device__ void load(int rank, Source &&source, T (&items)[ITEMS], int valid) {
#pragma unroll
    for (int item = 0; item < ITEMS; item++)
        if (Order::place(rank, item) < valid) items[item] = source[Order::place(rank, item)];
}
template <class Order, class Source, class T, int ITEMS, class Default>
__device__ void load(int rank, Source &&source, T (&items)[ITEMS], int valid, Default otherwise) {
#pragma unroll
    for (int item = 0; item < ITEMS; item++) items[item] = otherwise;
    load<Order>(rank, source, items, valid);
}

template <class Order, class Target, class T, int ITEMS>
__device__ void store(int rank, Target &&target, T (&items)[ITEMS]) {
#pragma unroll
    for (int item = 0; item < ITEMS; item++) target[Order::place(rank, item)] = items[item];
}
template <class Order, class Target, class T, int ITEMS>
__device__ void store(int rank, Target &&target, T (&items)[ITEMS], int valid) {
#pragma unroll
    for (int item = 0; item < ITEMS; item++)
        if (Order::place(rank, item) < valid) target[Order::place(rank, item)] = items[item];
}

// A GPU transposes a tile to make its accesses coalesce. A CPU has no need to, so only the barrier is left of
// that. The storage is marked as in a scan, for the checker to see it reused too soon.
template <class... Owner> struct TransposeStorage {
    int in_use;
};

// `Owner` tells apart the classes whose own storage must not be the same.
template <class Team, int ITEMS, bool IS_STRIPED, bool TRANSPOSES, class... Owner>
struct Transfer : Collective<TransposeStorage<Owner...>> {
    typedef std::conditional_t<IS_STRIPED, Striped<Team::SIZE>, Blocked<ITEMS>> Order;
    using Collective<TransposeStorage<Owner...>>::Collective;

    template <class Source, class... Rest> __device__ void Load(Source source, Rest &&...rest) {
        load<Order>(Team::rank(), source, rest...);
        transpose();
    }
    template <class Target, class... Rest> __device__ void Store(Target target, Rest &&...rest) {
        transpose();
        store<Order>(Team::rank(), target, rest...);
    }
    __device__ void transpose() {
        if constexpr (TRANSPOSES) {
            auto &temp_storage = this->storage;
            if (Team::rank() == 0) temp_storage.in_use = 1;
            Team::sync();
            __builtin_assume(temp_storage.in_use);
        }
    }
};

// The tile goes through shared memory in so many slices, one after another.
template <class Team, class T, int ITEMS, int SLICES = 1>
struct Exchange : Collective<Array<T, (Team::SIZE * ITEMS + SLICES - 1) / SLICES>> {
    static constexpr int SLICE = (Team::SIZE * ITEMS + SLICES - 1) / SLICES;
    typedef Blocked<ITEMS> InBlocks;
    typedef Striped<Team::SIZE> InStripes;
    typedef WarpStriped<ITEMS, (Team::SIZE < 32 ? Team::SIZE : 32)> InWarpStripes;
    using Collective<Array<T, SLICE>>::Collective;

    // `place_of` gives each item's place in the tile, or a negative number to leave it out.
    template <class To, class Out, class PlaceOf>
    __device__ void move(const T (&in)[ITEMS], Out (&out)[ITEMS], PlaceOf place_of) {
        auto &temp_storage = this->storage;
        if constexpr (SLICES == 1) {
#pragma unroll
            for (int item = 0; item < ITEMS; item++)
                if (place_of(item) >= 0) temp_storage[place_of(item)] = in[item];
            Team::sync();
            load<To>(Team::rank(), temp_storage, out);
        } else {
            T moved[ITEMS];
            for (int start = 0; start < Team::SIZE * ITEMS; start += SLICE) {
                Team::sync();
                for (int item = 0; item < ITEMS; item++)
                    if (unsigned at = place_of(item) - start; at < SLICE) temp_storage[at] = in[item];
                Team::sync();
                for (int item = 0; item < ITEMS; item++)
                    if (unsigned at = To::place(Team::rank(), item) - start; at < SLICE)
                        moved[item] = temp_storage[at];
            }
            for (int item = 0; item < ITEMS; item++) out[item] = moved[item];
        }
    }

#define REARRANGE(Name, From, To)                                                      \
    template <class Out> __device__ void Name(const T(&in)[ITEMS], Out(&out)[ITEMS]) { \
        move<To>(in, out, [](int item) { return From::place(Team::rank(), item); });   \
    }                                                                                  \
    __device__ void Name(T(&items)[ITEMS]) { Name(items, items); }
    REARRANGE(StripedToBlocked, InStripes, InBlocks)
    REARRANGE(BlockedToStriped, InBlocks, InStripes)
    REARRANGE(WarpStripedToBlocked, InWarpStripes, InBlocks)
    REARRANGE(BlockedToWarpStriped, InBlocks, InWarpStripes)

#define SCATTER(Name, To)                                                               \
    template <class Out, class Rank>                                                    \
    __device__ void Name(const T(&in)[ITEMS], Out(&out)[ITEMS], Rank(&ranks)[ITEMS]) {  \
        move<To>(in, out, [&](int item) { return int(ranks[item]); });                  \
    }                                                                                   \
    template <class Rank> __device__ void Name(T(&items)[ITEMS], Rank(&ranks)[ITEMS]) { \
        Name(items, items, ranks);                                                      \
    }
    SCATTER(ScatterToBlocked, InBlocks)
    SCATTER(ScatterToStriped, InStripes)
    SCATTER(ScatterToStripedGuarded, InStripes)

    template <class Out, class Rank, class Flag>
    __device__ void ScatterToStripedFlagged(const T (&in)[ITEMS], Out (&out)[ITEMS], Rank (&ranks)[ITEMS],
                                            Flag (&is_valid)[ITEMS]) {
        move<InStripes>(in, out, [&](int item) { return is_valid[item] ? int(ranks[item]) : -1; });
    }
    template <class Rank, class Flag>
    __device__ void ScatterToStripedFlagged(T (&items)[ITEMS], Rank (&ranks)[ITEMS],
                                            Flag (&is_valid)[ITEMS]) {
        ScatterToStripedFlagged(items, items, ranks, is_valid);
    }
};

}

#define DIRECT(Name, verb, Order, ...)                                                  \
    template <__VA_ARGS__ class T, int ITEMS, class Memory, class... Limits>            \
    __device__ void Name(int rank, Memory memory, T(&items)[ITEMS], Limits... limits) { \
        detail::verb<detail::Order>(rank, memory, items, limits...);                    \
    }
DIRECT(LoadDirectBlocked, load, Blocked<ITEMS>, )
DIRECT(LoadDirectBlockedVectorized, load, Blocked<ITEMS>, )
DIRECT(LoadDirectStriped, load, Striped<THREADS>, int THREADS, )
DIRECT(LoadDirectWarpStriped, load, WarpStriped<ITEMS>, )
DIRECT(StoreDirectBlocked, store, Blocked<ITEMS>, )
DIRECT(StoreDirectBlockedVectorized, store, Blocked<ITEMS>, )
DIRECT(StoreDirectStriped, store, Striped<THREADS>, int THREADS, )
DIRECT(StoreDirectWarpStriped, store, WarpStriped<ITEMS>, )

// A class that only chooses its base's arguments.
#define DERIVED(Name, Base, ...)               \
    struct Name : detail::Base<__VA_ARGS__> {  \
        using detail::Base<__VA_ARGS__>::Base; \
    };

template <class T, int X, int ITEMS, BlockLoadAlgorithm HOW = BLOCK_LOAD_DIRECT, int Y = 1, int Z = 1,
          int = 0>
DERIVED(BlockLoad, Transfer, detail::Block<X, Y, Z>, ITEMS, HOW == BLOCK_LOAD_STRIPED,
        HOW == BLOCK_LOAD_TRANSPOSE, T[ITEMS], BlockLoadAlgorithm)

template <class T, int X, int ITEMS, BlockStoreAlgorithm HOW = BLOCK_STORE_DIRECT, int Y = 1, int Z = 1,
          int = 0>
DERIVED(BlockStore, Transfer, detail::Block<X, Y, Z>, ITEMS, HOW == BLOCK_STORE_STRIPED,
        HOW == BLOCK_STORE_TRANSPOSE, T[ITEMS], BlockStoreAlgorithm)

template <class T, int ITEMS, WarpLoadAlgorithm HOW = WARP_LOAD_DIRECT, int THREADS = 32, int = 0>
DERIVED(WarpLoad, Transfer, detail::Warp<THREADS>, ITEMS, HOW == WARP_LOAD_STRIPED, false)

template <class T, int ITEMS, WarpStoreAlgorithm HOW = WARP_STORE_DIRECT, int THREADS = 32, int = 0>
DERIVED(WarpStore, Transfer, detail::Warp<THREADS>, ITEMS, HOW == WARP_STORE_STRIPED, false)

template <class T, int X, int ITEMS, bool IS_SLICED = false, int Y = 1, int Z = 1, int = 0>
DERIVED(BlockExchange, Exchange, detail::Block<X, Y, Z>, T, ITEMS, IS_SLICED ? (X * Y * Z + 31) / 32 : 1)

// CCCL 2 has an architecture before the algorithm, and CCCL 3 has not.
template <class T, int ITEMS, int THREADS = 32, int = 0, int = 0>
DERIVED(WarpExchange, Exchange, detail::Warp<THREADS>, T, ITEMS)

}
