// Prefix scans. With no initial value, the first thread's exclusive result is undefined, except in a sum.

namespace cub {

template <class T, int THREADS = 32, int ARCHITECTURE = 0> struct WarpScan : detail::WithoutStorage {
    typedef detail::Warp<THREADS> Team;
    __device__ WarpScan(TempStorage &) {}

    __device__ static T Broadcast(T value, unsigned rank) { return Team::from(value, rank); }

    // Hillis and Steele's scan.
    template <class Op> __device__ static void InclusiveScan(T value, T &inclusive, Op op) {
#pragma unroll
        for (int distance = 1; distance < THREADS; distance *= 2) {
            T other = Team::from_below(value, distance);
            if (Team::rank() >= distance) value = op(other, value);
        }
        inclusive = value;
    }
    template <class Op> __device__ static void InclusiveScan(T value, T &inclusive, Op op, T &total) {
        InclusiveScan(value, inclusive, op);
        total = Broadcast(inclusive, THREADS - 1);
    }
    template <class Op> __device__ static void InclusiveScan(T value, T &inclusive, T initial, Op op) {
        InclusiveScan(value, value, op);
        inclusive = op(initial, value);
    }
    template <class Op>
    __device__ static void InclusiveScan(T value, T &inclusive, T initial, Op op, T &total) {
        InclusiveScan(value, value, op, total);
        inclusive = op(initial, value);
    }

    template <class Op> __device__ static void Scan(T value, T &inclusive, T &exclusive, Op op) {
        InclusiveScan(value, inclusive, op);
        exclusive = Team::from_below(inclusive, 1);
    }
    template <class Op> __device__ static void Scan(T value, T &inclusive, T &exclusive, T initial, Op op) {
        InclusiveScan(value, inclusive, initial, op);
        exclusive = shifted(inclusive, initial);
    }

    template <class Op> __device__ static void ExclusiveScan(T value, T &exclusive, Op op) {
        Scan(value, value, exclusive, op);
    }
    template <class Op> __device__ static void ExclusiveScan(T value, T &exclusive, T initial, Op op) {
        Scan(value, value, exclusive, initial, op);
    }
    template <class Op> __device__ static void ExclusiveScan(T value, T &exclusive, Op op, T &total) {
        InclusiveScan(value, value, op, total);
        exclusive = Team::from_below(value, 1);
    }
    template <class Op>
    __device__ static void ExclusiveScan(T value, T &exclusive, T initial, Op op, T &total) {
        InclusiveScan(value, value, initial, op, total);
        exclusive = shifted(value, initial);
    }

    __device__ static void InclusiveSum(T value, T &sum) { InclusiveScan(value, sum, Sum()); }
    __device__ static void InclusiveSum(T value, T &sum, T &total) {
        InclusiveScan(value, sum, Sum(), total);
    }
    __device__ static void ExclusiveSum(T value, T &sum) { ExclusiveScan(value, sum, T(), Sum()); }
    __device__ static void ExclusiveSum(T value, T &sum, T &total) {
        ExclusiveScan(value, sum, T(), Sum(), total);
    }

    __device__ static T shifted(T inclusive, T initial) {
        T below = Team::from_below(inclusive, 1);
        return Team::rank() == 0 ? initial : below;
    }
};

namespace detail {

template <class T, int THREADS> struct ScanStorage {
    Array<T, (THREADS + 31) / 32> of_warp;
    Array<T, 1> total, prefix;
    // A scan starts by writing this and ends by reading it. So the checker sees a race if the storage is
    // reused without a barrier, which CUB forbids, although our order of threads happens to give the right
    // result.
    int in_use;
};

}

template <class T, int X, BlockScanAlgorithm ALGORITHM = BLOCK_SCAN_RAKING, int Y = 1, int Z = 1,
          int ARCHITECTURE = 0>
struct BlockScan : detail::Collective<detail::ScanStorage<T, X * Y * Z>> {
    typedef detail::Block<X, Y, Z> Team;
    typedef detail::ScanStorage<T, X * Y * Z> TempStorage;
    using detail::Collective<TempStorage>::Collective;

    // What the earlier threads' values combine to. Each warp scans its own, and one thread scans their
    // totals.
    template <class Op> __device__ T before(T value, Op op, T &total) {
        constexpr int WHOLE = Team::SIZE / 32 * 32, WARPS = (Team::SIZE + 31) / 32;
        TempStorage &temp_storage = this->storage;
        int rank = Team::rank(), warp = rank / 32;
        T in_warp = value;
        if (WHOLE == Team::SIZE || rank < WHOLE) WarpScan<T>::Scan(value, value, in_warp, op);
        else if constexpr (WHOLE < Team::SIZE)
            WarpScan<T, Team::SIZE - WHOLE>::Scan(value, value, in_warp, op);
        if (rank % 32 == 31 || (WHOLE < Team::SIZE && rank == Team::SIZE - 1))
            temp_storage.of_warp[warp] = value;
        if (rank == 0) temp_storage.in_use = 1;
        __syncthreads();
        if (rank == 0) {
            T running = temp_storage.of_warp[0];
            for (int at = 1; at < WARPS; at++) {
                T next = temp_storage.of_warp[at];
                temp_storage.of_warp[at] = running;
                running = op(running, next);
            }
            temp_storage.total[0] = running;
        }
        __syncthreads();
        __builtin_assume(temp_storage.in_use);
        total = temp_storage.total[0];
        T before_warp = temp_storage.of_warp[warp];
        if (warp == 0) return in_warp;
        return rank % 32 == 0 ? before_warp : T(op(before_warp, in_warp));
    }

    // Scans all the block's items. `start` is null, or turns their total into the value that goes before them
    // all.
    template <bool IS_INCLUSIVE, int ITEMS, class Op, class Start>
    __device__ T scan(const T (&in)[ITEMS], T (&out)[ITEMS], Op op, Start start) {
        T total = in[0];
        T running = before(ThreadReduce(in, op), op, total);
        bool has_prefix = Team::rank() > 0;
        if constexpr (!std::is_null_pointer_v<Start>) {
            T first = start(total);
            running = has_prefix ? T(op(first, running)) : first;
            has_prefix = true;
        }
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            T next = item > 0 || has_prefix ? T(op(running, in[item])) : in[item];
            out[item] = IS_INCLUSIVE ? next : running;
            running = next;
        }
        return total;
    }
    template <bool IS_INCLUSIVE, class Op, class Start> __device__ T scan(T in, T &out, Op op, Start start) {
        T items[1] = {in};
        T total = scan<IS_INCLUSIVE>(items, items, op, start);
        out = items[0];
        return total;
    }

    __device__ static auto constant(T initial) {
        return [=](T) { return initial; };
    }

    // The first warp calls the callback, and the first thread's result counts.
    template <class Callback> __device__ auto asking(Callback &callback) {
        TempStorage *temp_storage = &this->storage;
        return [&callback, temp_storage](T total) {
            if (Team::rank() < 32) {
                T prefix = callback(total);
                if (Team::rank() == 0) temp_storage->prefix[0] = prefix;
            }
            __syncthreads();
            __builtin_assume(temp_storage->in_use);
            return temp_storage->prefix[0];
        };
    }

    // Each form takes one value, or an array of them.
#define SCANS(Name, IS_INCLUSIVE, zero, In, Out, ...)                                                      \
    template <__VA_ARGS__ class = void> __device__ void Name##Sum(In, Out) {                               \
        scan<IS_INCLUSIVE>(in, out, Sum(), zero);                                                          \
    }                                                                                                      \
    template <__VA_ARGS__ class Last> __device__ void Name##Sum(In, Out, Last &last) {                     \
        if constexpr (std::is_same_v<Last, T>) last = scan<IS_INCLUSIVE>(in, out, Sum(), zero);            \
        else scan<IS_INCLUSIVE>(in, out, Sum(), asking(last));                                             \
    }                                                                                                      \
    template <__VA_ARGS__ class Op> __device__ void Name##Scan(In, Out, Op op) {                           \
        scan<IS_INCLUSIVE>(in, out, op, nullptr);                                                          \
    }                                                                                                      \
    template <__VA_ARGS__ class Third, class Last>                                                         \
    __device__ void Name##Scan(In, Out, Third third, Last &&last) {                                        \
        if constexpr (std::is_convertible_v<Third, T>) scan<IS_INCLUSIVE>(in, out, last, constant(third)); \
        else if constexpr (std::is_same_v<Last, T &>) last = scan<IS_INCLUSIVE>(in, out, third, nullptr);  \
        else scan<IS_INCLUSIVE>(in, out, third, asking(last));                                             \
    }                                                                                                      \
    template <__VA_ARGS__ class Op> __device__ void Name##Scan(In, Out, T initial, Op op, T &total) {      \
        total = scan<IS_INCLUSIVE>(in, out, op, constant(initial));                                        \
    }
    SCANS(Inclusive, true, nullptr, T in, T &out, )
    SCANS(Exclusive, false, constant(T()), T in, T &out, )
    SCANS(Inclusive, true, nullptr, T (&in)[ITEMS], T (&out)[ITEMS], int ITEMS, )
    SCANS(Exclusive, false, constant(T()), T (&in)[ITEMS], T (&out)[ITEMS], int ITEMS, )
};

}
