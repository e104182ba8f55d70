// <cuda/latch>: a counter that threads count down once, and wait to see at 0. Host code has this text too.

namespace cuda {

template <thread_scope Scope> class latch {
    atomic<ptrdiff_t, Scope> remaining;

public:
    __device__ constexpr explicit latch(ptrdiff_t expected) : remaining(expected) {}
    __device__ static constexpr ptrdiff_t max() { return ~size_t(0) / 2; }

    __device__ void count_down(ptrdiff_t arrivals = 1) { remaining.fetch_sub(arrivals, memory_order_release); }
    __device__ bool try_wait() const { return remaining.load(memory_order_acquire) == 0; }
    __device__ void wait() const {
        while (!try_wait()) {}
    }
    __device__ void arrive_and_wait(ptrdiff_t arrivals = 1) {
        count_down(arrivals);
        wait();
    }
};

}
