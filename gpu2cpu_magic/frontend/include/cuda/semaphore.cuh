// <cuda/semaphore>: a count of permits, which threads take and give back. Host code has this text too.

namespace cuda {

template <thread_scope Scope, ptrdiff_t Most = 0x7fffffff> class counting_semaphore {
    atomic<int, Scope> permits;

public:
    __device__ constexpr counting_semaphore(ptrdiff_t count = 0) : permits(count) {}
    __device__ static constexpr ptrdiff_t max() { return Most; }

    __device__ void release(ptrdiff_t count = 1) { permits.fetch_add(count, memory_order_release); }
    __device__ bool try_acquire() {
        int seen = 1;
        if constexpr (Most == 1) return permits.compare_exchange_strong(seen, 0, memory_order_acquire);
        while (seen > 0)
            if (permits.compare_exchange_strong(seen, seen - 1, memory_order_acquire)) return true;
        return false;
    }
    __device__ void acquire() {
        while (!try_acquire()) {}
    }
    template <class Duration> __device__ bool try_acquire_for(const Duration &duration) {
        return __poll_for(duration, [&] { return try_acquire(); });
    }
    template <class Time> __device__ bool try_acquire_until(const Time &end) {
        return try_acquire_for(end - Time::clock::now());
    }
};

template <thread_scope Scope> using binary_semaphore = counting_semaphore<Scope, 1>;

}
