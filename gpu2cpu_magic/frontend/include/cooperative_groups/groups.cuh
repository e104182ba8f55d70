// Cooperative groups. A group is a few numbers, which fold away once its functions are inlined.

namespace cooperative_groups {

namespace details {
__device__ unsigned rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
__device__ unsigned threads() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ unsigned lane() { return rank() % 32; }
__device__ unsigned lanes_before(unsigned lanes) { return lanes & ((1u << lane()) - 1); }
__device__ unsigned rank_among(unsigned lanes) { return __popc(lanes_before(lanes)); }
__device__ unsigned last(unsigned lanes) { return 31 - __clz(lanes); }
__device__ unsigned tile(unsigned size) { return size == 32 ? ~0u : ((1u << size) - 1) << (lane() & ~(size - 1)); }

// The lane of the group's member with that rank: the last that has no more members before it, by bisection.
__device__ unsigned nth(unsigned lanes, unsigned rank) {
    if (rank == 0) return __ffs(lanes) - 1;
    unsigned found = 0;
#pragma unroll
    for (unsigned step = 16; step; step /= 2)
        if (__popc(lanes & ((1u << (found + step)) - 1)) <= rank) found += step;
    return found;
}

// Turns a ballot with a bit for each lane into one with a bit for each rank in the group.
__device__ unsigned packed(unsigned lanes, unsigned votes) {
    unsigned result = 0;
    for (unsigned rank = 0; lanes; rank++, lanes &= lanes - 1) result |= (votes & lanes & -lanes ? 1u : 0u) << rank;
    return result;
}

// Shuffles a value of any type from that lane, a word at a time if it is no number.
template <class T> __device__ T from(unsigned lanes, T value, unsigned lane) {
    if constexpr (std::is_integral_v<T> || std::is_floating_point_v<T>) {
        return __shfl_sync(lanes, value, lane);
    } else {
        unsigned words[(sizeof(T) + 3) / 4] = {};
        memcpy(words, &value, sizeof(T));
        for (unsigned &word : words) word = __shfl_sync(lanes, word, lane);
        memcpy(&value, words, sizeof(T));
        return value;
    }
}
}

// Any group: the mask of its lanes within a warp, or 0 if it is a whole block.
struct thread_group {
    unsigned lanes;
    __device__ void sync() const { if (lanes) __syncwarp(lanes); else __syncthreads(); }
    __device__ unsigned thread_rank() const { return lanes ? details::rank_among(lanes) : details::rank(); }
    __device__ unsigned num_threads() const { return lanes ? __popc(lanes) : details::threads(); }
    __device__ unsigned size() const { return num_threads(); }
};

struct thread_block {
    __device__ static void sync() { __syncthreads(); }
    __device__ static unsigned thread_rank() { return details::rank(); }
    __device__ static unsigned num_threads() { return details::threads(); }
    __device__ static unsigned size() { return details::threads(); }
    __device__ static dim3 group_index() { return blockIdx; }
    __device__ static dim3 thread_index() { return threadIdx; }
    __device__ static dim3 dim_threads() { return blockDim; }
    __device__ static dim3 group_dim() { return blockDim; }
    __device__ operator thread_group() const { return {0}; }

    struct arrival_token {};
    __device__ static arrival_token barrier_arrive() { return {}; }
    __device__ static void barrier_wait(arrival_token &&) { sync(); }
};

struct grid_group {
    __device__ static bool is_valid() { return true; }
    __device__ static void sync() {
        __syncthreads();
        if (details::rank() == 0) __ir_fence("grid");
        __syncthreads();
    }
    __device__ static unsigned long long block_rank() {
        return ((unsigned long long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    __device__ static unsigned long long num_blocks() { return (unsigned long long)gridDim.x * gridDim.y * gridDim.z; }
    __device__ static unsigned long long thread_rank() { return block_rank() * details::threads() + details::rank(); }
    __device__ static unsigned long long num_threads() { return num_blocks() * details::threads(); }
    __device__ static unsigned long long size() { return num_threads(); }
    __device__ static dim3 block_index() { return blockIdx; }
    __device__ static dim3 dim_blocks() { return gridDim; }
    __device__ static dim3 group_dim() { return gridDim; }
    __device__ static dim3 dim_threads() {
        return dim3(gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z);
    }
    __device__ static dim3 thread_index() {
        return dim3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                    blockIdx.z * blockDim.z + threadIdx.z);
    }

    struct arrival_token {};
    __device__ static arrival_token barrier_arrive() { return {}; }
    __device__ static void barrier_wait(arrival_token &&) { sync(); }
};

template <unsigned Size, class Parent = void> struct thread_block_tile {
    static_assert(Size && !(Size & (Size - 1)), "the size of a tile must be a power of two");
    unsigned parent_rank, parent_size;

    template <class Other> __device__ thread_block_tile(const thread_block_tile<Size, Other> &other)
        : parent_rank(other.parent_rank), parent_size(other.parent_size) {}
    __device__ thread_block_tile(unsigned rank, unsigned size) : parent_rank(rank), parent_size(size) {}
    __device__ operator thread_group() const { return {lanes()}; }

    __device__ static unsigned lanes() {
        if constexpr (Size > 32) __ir_unsupported("a warp's operations on a tile of several warps");
        return details::tile(Size);
    }
    __device__ static void sync() {
        if constexpr (Size > 32) __wide_tile<Size>::sync();
        else if constexpr (Size > 1) __syncwarp(lanes());
    }
    __device__ static unsigned thread_rank() { return details::rank() % Size; }
    __device__ static constexpr unsigned num_threads() { return Size; }
    __device__ static constexpr unsigned size() { return Size; }
    __device__ unsigned meta_group_rank() const { return parent_rank / Size; }
    __device__ unsigned meta_group_size() const { return (parent_size + Size - 1) / Size; }

    template <class T> __device__ static T shfl(T value, unsigned rank) {
        if constexpr (Size > 32) return __wide_tile<Size>::shfl(value, rank);
        else if constexpr (std::is_integral_v<T> || std::is_floating_point_v<T>) return __shfl_sync(lanes(), value, rank, Size);
        else return details::from(lanes(), value, details::lane() - thread_rank() + rank % Size);
    }
#define SHUFFLE(name, source)                                                                               \
    template <class T> __device__ static T name(T value, unsigned by) {                                     \
        if constexpr (std::is_integral_v<T> || std::is_floating_point_v<T>)                                 \
            return __##name##_sync(lanes(), value, by, Size);                                               \
        else return shfl(value, (source) < Size ? (source) : thread_rank());                                \
    }
    SHUFFLE(shfl_up, thread_rank() - by)
    SHUFFLE(shfl_down, thread_rank() + by)
    SHUFFLE(shfl_xor, thread_rank() ^ by)

    __device__ static unsigned by_rank(unsigned votes) { return (votes & lanes()) >> (details::lane() - thread_rank()); }
    __device__ static int any(int vote) {
        if constexpr (Size > 32) return __wide_tile<Size>::any(vote);
        else return __any_sync(lanes(), vote);
    }
    __device__ static int all(int vote) {
        if constexpr (Size > 32) return !any(!vote);
        else return __all_sync(lanes(), vote);
    }
    __device__ static unsigned ballot(int vote) { return by_rank(__ballot_sync(lanes(), vote)); }
    template <class T> __device__ static unsigned match_any(T value) { return by_rank(__match_any_sync(lanes(), value)); }
    template <class T> __device__ static unsigned match_all(T value, int &are_same) {
        return by_rank(__match_all_sync(lanes(), value, &are_same));
    }
};

struct coalesced_group : thread_group {
    unsigned meta_rank = 0, meta_size = 1;
    __device__ unsigned meta_group_rank() const { return meta_rank; }
    __device__ unsigned meta_group_size() const { return meta_size; }

    template <class T> __device__ T shfl(T value, unsigned rank) const {
        return details::from(lanes, value, details::nth(lanes, rank % size()));
    }
    template <class T> __device__ T shfl_up(T value, unsigned by) const {
        return shfl(value, by <= thread_rank() ? thread_rank() - by : thread_rank());
    }
    template <class T> __device__ T shfl_down(T value, unsigned by) const {
        return shfl(value, by < size() - thread_rank() ? thread_rank() + by : thread_rank());
    }
    __device__ int any(int vote) const { return __any_sync(lanes, vote); }
    __device__ int all(int vote) const { return __all_sync(lanes, vote); }
    __device__ unsigned ballot(int vote) const { return details::packed(lanes, __ballot_sync(lanes, vote)); }
    template <class T> __device__ unsigned match_any(T value) const {
        return details::packed(lanes, __match_any_sync(lanes, value));
    }
    template <class T> __device__ unsigned match_all(T value, int &are_same) const {
        return details::packed(lanes, __match_all_sync(lanes, value, &are_same));
    }
};

__device__ thread_block this_thread_block() { return {}; }
template <class Memory> __device__ thread_block this_thread_block(Memory &) { return {}; }
__device__ grid_group this_grid() { return {}; }
__device__ thread_block_tile<1> this_thread() { return {0, 1}; }
__device__ coalesced_group coalesced_threads() { return {{__activemask()}}; }

template <unsigned Size, class Parent> __device__ thread_block_tile<Size, Parent> tiled_partition(const Parent &parent) {
    if constexpr (Size > 32) __wide_tile<Size>::start(parent);
    return {parent.thread_rank(), parent.size()};
}

__device__ thread_group tiled_partition(const thread_group &parent, unsigned size) {
    unsigned lanes = parent.lanes, first = parent.thread_rank() / size * size, taken = 0;
    if (!lanes) return {details::tile(size)};
    for (unsigned rank = 0; lanes; rank++, lanes &= lanes - 1) taken |= rank - first < size ? lanes & -lanes : 0;
    return {taken};
}

__device__ coalesced_group tiled_partition(const coalesced_group &parent, unsigned size) {
    const thread_group &whole = parent;
    return {tiled_partition(whole, size), parent.thread_rank() / size, (parent.size() + size - 1) / size};
}

// The parts are numbered in the order of their first lanes.
template <class Group, class Label> __device__ coalesced_group labeled_partition(const Group &group, Label label) {
    using Key = std::conditional_t<sizeof(Label) <= 4, int, unsigned long long>;
    unsigned all = thread_group(group).lanes, peers = __match_any_sync(all, (Key)label);
    unsigned firsts = __ballot_sync(all, !details::lanes_before(peers));
    return {{peers}, (unsigned)__popc(firsts & (peers - 1) & ~peers), (unsigned)__popc(firsts)};
}

template <class Group> __device__ coalesced_group binary_partition(const Group &group, bool side) {
    unsigned all = thread_group(group).lanes, chosen = __ballot_sync(all, side);
    bool is_split = chosen != 0 && chosen != all;
    return {{side ? chosen : all & ~chosen}, is_split && side, 1u + is_split};
}

template <class Group> __device__ void sync(const Group &group) { group.sync(); }
template <class Group> __device__ auto thread_rank(const Group &group) { return group.thread_rank(); }
template <class Group> __device__ auto group_size(const Group &group) { return group.size(); }
template <class Group> __device__ void synchronize(const Group &group) { group.sync(); }

#define OPERATION(name, result) \
    template <class T> struct name { __device__ T operator()(T a, T b) const { return result; } };
OPERATION(plus, a + b)
OPERATION(less, b < a ? b : a)
OPERATION(greater, a < b ? b : a)
OPERATION(bit_and, a & b)
OPERATION(bit_or, a | b)
OPERATION(bit_xor, a ^ b)

template <class Group, class T, class Operation = plus<T>>
__device__ T inclusive_scan(const Group &group, T value, Operation operation = {}) {
    for (unsigned gap = 1; gap < group.size(); gap *= 2) {
        T before = group.shfl_up(value, gap);
        if (gap <= group.thread_rank()) value = operation(before, value);
    }
    return value;
}

// The same steps. Each lane finds the member `gap` places before it by pointer jumping, and takes all five steps
// whatever its group's size, so that the groups of a warp stay together.
template <class T, class Operation = plus<T>>
__device__ T inclusive_scan(const coalesced_group &group, T value, Operation operation = {}) {
    unsigned rank = group.thread_rank();
    unsigned source = details::last(rank ? details::lanes_before(group.lanes) : group.lanes);
    for (unsigned gap = 1; gap < 32; gap *= 2) {
        T before = details::from(group.lanes, value, source);
        if (gap <= rank) value = operation(before, value);
        if (gap < 16) source = __shfl_sync(group.lanes, source, source);
    }
    return value;
}

template <class Group, class T, class Operation = plus<T>>
__device__ T exclusive_scan(const Group &group, T value, Operation operation = {}) {
    T before = group.shfl_up(inclusive_scan(group, value, operation), 1);
    return group.thread_rank() ? before : T();
}

#define WIDE_SCAN(name, is_inclusive)                                                                        \
    template <unsigned Size, class Parent, class T, class Operation = plus<T>, std::enable_if_t<(Size > 32), int> = 0> \
    __device__ T name(const thread_block_tile<Size, Parent> &, T value, Operation operation = {}) {          \
        return __wide_tile<Size>::scan(value, operation, is_inclusive);                                      \
    }
WIDE_SCAN(inclusive_scan, true)
WIDE_SCAN(exclusive_scan, false)

template <unsigned Size, class Parent, class T, class Operation>
__device__ T reduce(const thread_block_tile<Size, Parent> &tile, T value, Operation operation) {
    if constexpr (Size > 32) value = __wide_tile<Size>::reduce(value, operation);
    else for (unsigned gap = Size / 2; gap; gap /= 2) value = operation(value, tile.shfl_xor(value, gap));
    return value;
}

template <class T, class Operation> __device__ T reduce(const coalesced_group &group, T value, Operation operation) {
    return details::from(group.lanes, inclusive_scan(group, value, operation), details::last(group.lanes));
}

}
