// <atomic>, which is <cuda/atomic> with the scope of the whole system.

namespace std {

enum memory_order {
    memory_order_relaxed, memory_order_consume, memory_order_acquire,
    memory_order_release, memory_order_acq_rel, memory_order_seq_cst
};

template <class T> struct atomic : cuda::atomic<T> {
    atomic() = default;
    __device__ constexpr atomic(T value) : cuda::atomic<T>(value) {}
    __device__ T operator=(T value) { return this->store(value), value; }
};

template <class T> using atomic_ref = cuda::atomic_ref<T>;

using atomic_bool = atomic<bool>;
using atomic_int = atomic<int>;
using atomic_uint = atomic<unsigned>;
using atomic_long = atomic<long>;
using atomic_ulong = atomic<unsigned long>;
using atomic_llong = atomic<long long>;
using atomic_ullong = atomic<unsigned long long>;
using atomic_size_t = atomic<size_t>;

struct atomic_flag {
    cuda::atomic<bool> __is_set;
    __device__ bool test(memory_order order = memory_order_seq_cst) const { return __is_set.load(order); }
    __device__ bool test_and_set(memory_order order = memory_order_seq_cst) { return __is_set.exchange(true, order); }
    __device__ void clear(memory_order order = memory_order_seq_cst) { __is_set.store(false, order); }
};

__device__ void atomic_thread_fence(memory_order order) { cuda::atomic_thread_fence(order); }
__device__ void atomic_signal_fence(memory_order) {}

}
