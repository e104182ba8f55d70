// cuda_awbarrier_primitives.h: `cuda::barrier<cuda::thread_scope_block>` as functions of C.

typedef uint64_t __mbarrier_t;
typedef uint64_t __mbarrier_token_t;

#define ON(function, ...) cuda::function<cuda::thread_scope_block>((cuda::__phases *)__VA_ARGS__)

__device__ uint32_t __mbarrier_maximum_count() { return (1 << 20) - 1; }
__device__ void __mbarrier_init(__mbarrier_t *barrier, uint32_t expected) { ON(__barrier_init, barrier, expected); }
__device__ void __mbarrier_inval(__mbarrier_t *barrier) {}
__device__ __mbarrier_token_t __mbarrier_arrive(__mbarrier_t *barrier) { return ON(__barrier_arrive, barrier, 1); }
__device__ uint32_t __mbarrier_token_pending_count(__mbarrier_token_t token) { return cuda::__barrier_pending(token); }
__device__ void __pipeline_arrive_on(__mbarrier_t *barrier) { ON(__barrier_track_copies, barrier); }

__device__ __mbarrier_token_t __mbarrier_arrive_and_drop(__mbarrier_t *barrier) {
    ON(__barrier_drop, barrier);
    return __mbarrier_arrive(barrier);
}

__device__ bool __mbarrier_test_wait_parity(__mbarrier_t *barrier, bool parity) {
    return ON(__barrier_test, barrier, parity);
}
__device__ bool __mbarrier_test_wait(__mbarrier_t *barrier, __mbarrier_token_t token) {
    return __mbarrier_test_wait_parity(barrier, token & 1);
}

// These may give up before their time.
__device__ bool __mbarrier_try_wait_parity(__mbarrier_t *barrier, bool parity, uint32_t nanoseconds) {
    return __mbarrier_test_wait_parity(barrier, parity);
}
__device__ bool __mbarrier_try_wait(__mbarrier_t *barrier, __mbarrier_token_t token, uint32_t nanoseconds) {
    return __mbarrier_test_wait(barrier, token);
}
