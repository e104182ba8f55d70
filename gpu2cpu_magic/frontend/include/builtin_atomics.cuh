// nvcc's built-in atomics, which follow GCC's `__atomic_` functions. Each is an operation of `cuda::atomic_ref`.
// Every scope is taken for the widest.

enum {
    __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE,
    __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_SEQ_CST
};

enum {
    __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER,
    __NV_THREAD_SCOPE_DEVICE, __NV_THREAD_SCOPE_SYSTEM
};

#define TAIL int order, int scope = __NV_THREAD_SCOPE_SYSTEM
#define ORDER (cuda::memory_order)order
#define AT(address) cuda::__atomic_at(address)

template <class T> __device__ auto __nv_atomic_load_n(T *address, TAIL) { return AT(address).load(ORDER); }

template <class T, class Value> __device__ void __nv_atomic_store_n(T *address, Value value, TAIL) {
    AT(address).store(value, ORDER);
}

template <class T, class Value> __device__ auto __nv_atomic_exchange_n(T *address, Value value, TAIL) {
    return AT(address).exchange(value, ORDER);
}

template <class T, class Value>
__device__ bool __nv_atomic_compare_exchange_n(T *address, T *expected, Value value, bool is_weak, int success, TAIL) {
    return AT(address).compare_exchange_strong(*expected, value, (cuda::memory_order)success, ORDER);
}

// These take each value by its address.
template <class T, class Value> __device__ void __nv_atomic_load(T *address, Value *found, TAIL) {
    *found = __nv_atomic_load_n(address, order);
}

template <class T, class Value> __device__ void __nv_atomic_store(T *address, Value *value, TAIL) {
    __nv_atomic_store_n(address, *value, order);
}

template <class T> __device__ void __nv_atomic_exchange(T *address, T *value, T *found, TAIL) {
    *found = __nv_atomic_exchange_n(address, *value, order);
}

template <class T>
__device__ bool __nv_atomic_compare_exchange(T *address, T *expected, T *value, bool is_weak, int success, TAIL) {
    return __nv_atomic_compare_exchange_n(address, expected, *value, is_weak, success, order);
}

#define UPDATE(name)                                                                                        \
    template <class T, class Value> __device__ auto __nv_atomic_fetch_##name(T *address, Value value, TAIL) { \
        return AT(address).fetch_##name(value, ORDER);                                                      \
    }                                                                                                       \
    template <class T, class Value> __device__ void __nv_atomic_##name(T *address, Value value, TAIL) {     \
        AT(address).fetch_##name(value, ORDER);                                                             \
    }
UPDATE(add) UPDATE(sub) UPDATE(and) UPDATE(or) UPDATE(xor) UPDATE(min) UPDATE(max)

template <class Order> __device__ void __nv_atomic_thread_fence(Order order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    cuda::atomic_thread_fence(ORDER);
}
