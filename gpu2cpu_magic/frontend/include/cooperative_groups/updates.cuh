// What one thread does for its group: a call, or the store or the atomic update that ends a reduction or a scan.

namespace cooperative_groups {

template <class Group, class Function, class... Arguments>
__device__ void invoke_one(const Group &group, Function &&function, Arguments &&...arguments) {
    if (group.thread_rank() == 0) function(static_cast<Arguments &&>(arguments)...);
}

template <class Group, class Function, class... Arguments>
__device__ auto invoke_one_broadcast(const Group &group, Function &&function, Arguments &&...arguments) {
    std::decay_t<decltype(function(static_cast<Arguments &&>(arguments)...))> result{};
    if (group.thread_rank() == 0) result = function(static_cast<Arguments &&>(arguments)...);
    return group.shfl(result, 0);
}

// Updates an atomic by the operation, with relaxed order, and gives what it held.
template <class Atomic, class T, class Operation> __device__ T __update(Atomic &atomic, T value, Operation operation) {
    T old = atomic.load(cuda::memory_order_relaxed);
    while (!atomic.compare_exchange_weak(old, operation(old, value), cuda::memory_order_relaxed)) {}
    return old;
}

#define UPDATE(Operation, fetch)                                                                       \
    template <class Atomic, class T, class U> __device__ T __update(Atomic &atomic, T value, Operation<U>) { \
        return atomic.fetch(value, cuda::memory_order_relaxed);                                        \
    }
UPDATE(plus, fetch_add)
UPDATE(less, fetch_min)
UPDATE(greater, fetch_max)
UPDATE(bit_and, fetch_and)
UPDATE(bit_or, fetch_or)
UPDATE(bit_xor, fetch_xor)

template <class Group, class Atomic, class T, class Operation>
__device__ void reduce_update_async(const Group &group, Atomic &&atomic, T value, Operation operation) {
    T total = reduce(group, value, operation);
    if (group.thread_rank() == 0) __update(atomic, total, operation);
}

template <class Group, class Place, class T, class Operation>
__device__ void reduce_store_async(const Group &group, Place &&place, T value, Operation operation) {
    T total = reduce(group, value, operation);
    if (group.thread_rank() != 0) return;
    if constexpr (std::is_pointer_v<std::decay_t<Place>>) *place = total;
    else place.store(total, cuda::memory_order_relaxed);
}

// Updates the atomic by the last thread's `inclusive`, and gives every thread what it held.
template <class Group, class Atomic, class T, class Operation>
__device__ T __update_by_last(const Group &group, Atomic &atomic, T inclusive, Operation operation) {
    unsigned last = group.size() - 1;
    return group.shfl(group.thread_rank() == last ? __update(atomic, inclusive, operation) : inclusive, last);
}

template <class Group, class Atomic, class T, class Operation = plus<T>>
__device__ T inclusive_scan_update(const Group &group, Atomic &&atomic, T value, Operation operation = {}) {
    T inclusive = inclusive_scan(group, value, operation);
    return operation(__update_by_last(group, atomic, inclusive, operation), inclusive);
}

template <class Group, class Atomic, class T, class Operation = plus<T>>
__device__ T exclusive_scan_update(const Group &group, Atomic &&atomic, T value, Operation operation = {}) {
    T before = exclusive_scan(group, value, operation);
    bool is_first = group.thread_rank() == 0;
    T old = __update_by_last(group, atomic, is_first ? value : operation(before, value), operation);
    return is_first ? old : operation(old, before);
}

}
