// Barriers, fences, time, and stopping.

__device__ void __syncthreads() { __ir_barrier(); }
__device__ int __syncthreads_count(int predicate) { return __ir_barrier_count(predicate != 0); }
__device__ int __syncthreads_or(int predicate) { return __ir_barrier_count(predicate != 0) != 0; }

// It counts the votes against, so that a thread which has returned, and casts none, cannot spoil the result.
__device__ int __syncthreads_and(int predicate) { return __ir_barrier_count(predicate == 0) == 0; }

__device__ void __threadfence() { __ir_fence(); }
__device__ void __threadfence_block() { __ir_fence(); }
__device__ void __threadfence_system() { __ir_fence(); }

// The clock ticks in nanoseconds, as if the GPU ran at 1 GHz.
__device__ clock_t clock() { return __ir_clock(); }
__device__ long long clock64() { return __ir_clock(); }

// CUDA promises a sleep of anything from no time at all to twice what was asked for.
__device__ void __nanosleep(unsigned nanoseconds) { __threadfence(); }  // It marks a loop that waits.

__device__ void __trap() { __ir_trap("the kernel called __trap()"); }
__device__ void __brkpt() { __ir_trap("the kernel called __brkpt()"); }
__device__ void __builtin_unreachable() { __ir_trap("the kernel reached __builtin_unreachable()"); }

// Hints, which we need not take.
__device__ long __builtin_expect(long value, long expected) { return value; }
__device__ void __builtin_assume(bool holds) {}
__device__ void *__builtin_assume_aligned(const void *pointer, size_t alignment, long offset = 0) {
    return (void *)pointer;
}
