// Kernels whose threads wait for each other, or work in whatever groups they find themselves in.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

#define EMPTY -1

__device__ void lock(int *mutex) {
    while (atomicCAS(mutex, 0, 1) != 0) {}
    __threadfence();
}

__device__ void unlock(int *mutex) {
    __threadfence();
    atomicExch(mutex, 0);
}

// ---- Locks.

__global__ void lock_per_block(int n, const float *x, const float *y, int *mutex, float *out) {
    __shared__ float part[256];
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += x[i] * y[i];
    part[threadIdx.x] = sum;
    __syncthreads();
    for (int gap = blockDim.x / 2; gap; gap /= 2) {
        if (threadIdx.x < gap) part[threadIdx.x] += part[threadIdx.x + gap];
        __syncthreads();
    }
    if (threadIdx.x == 0) {
        lock(mutex);
        *out += part[0];
        unlock(mutex);
    }
}

__global__ void lock_per_thread(int n, const int *x, int *mutex, volatile int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    lock(mutex);
    out[0] += x[i];
    out[1] += 1;
    unlock(mutex);
}

// The form that cannot deadlock on a GPU whose warps never leave lock-step.
__global__ void lock_until_done(int n, const int *x, int *mutex, volatile int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    bool done = i >= n;
    while (!done) {
        if (atomicCAS(mutex, 0, 1) == 0) {
            out[0] += x[i];
            out[1] += 1;
            unlock(mutex);
            done = true;
        }
    }
}

// A hash table with chains. `out` counts each chain's entries.
__global__ void bucket_locks(int n, int buckets, const int *keys, int *locks, int *heads, int *next, int *out) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        int bucket = keys[i] * 2654435761u % buckets;
        lock(locks + bucket);
        next[i] = heads[bucket];
        heads[bucket] = i;
        out[bucket]++;
        unlock(locks + bucket);
    }
}

// Each block waits for the sum of those before it.
__global__ void chained_scan(int n, const int *x, volatile int *sums, int *out) {
    __shared__ int part[256], before;
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    part[t] = x[i];
    __syncthreads();
    for (int gap = 1; gap < 256; gap *= 2) {
        int left = t >= gap ? part[t - gap] : 0;
        __syncthreads();
        part[t] += left;
        __syncthreads();
    }
    if (t == 0) {
        before = 0;
        if (blockIdx.x > 0) {
            while (sums[blockIdx.x - 1] == EMPTY) {}
            before = sums[blockIdx.x - 1];
        }
        sums[blockIdx.x] = before + part[255];
    }
    __syncthreads();
    out[i] = before + part[t];
}

// ---- Loops of atomics, in which nobody holds a lock.

__global__ void retry_product(int n, int bins, const int *keys, unsigned *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned *address = out + keys[i] % bins, old = *address, assumed;
    do {
        assumed = old;
        old = atomicCAS(address, assumed, (assumed + 1) * (2 * i + 1) - 1);
    } while (old != assumed);
}

__global__ void retry_maximum(int n, int bins, const int *keys, const float *x, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int *address = (int *)(out + keys[i] % bins), old = *address;
    while (x[i] > __int_as_float(old)) {
        int assumed = old;
        old = atomicCAS(address, assumed, __float_as_int(x[i]));
        if (old == assumed) break;
    }
}

// A hash set with linear probing. `out` says which threads' keys are in it.
__global__ void probing_insert(int n, int slots, const int *keys, int *table, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int key = keys[i], slot = key * 2654435761u & (slots - 1);
    while (true) {
        int found = atomicCAS(table + slot, EMPTY, key);
        if (found == EMPTY || found == key) break;
        slot = (slot + 1) & (slots - 1);
    }
    out[i] = table[slot];
}

// Persistent threads, which take jobs until there are none left.
__global__ void work_queue(int n, const int *x, int *next, int *out) {
    for (int job = atomicAdd(next, 1); job < n; job = atomicAdd(next, 1)) out[job] = x[job] * x[job];
}

// ---- Warp-aggregated atomics.

__global__ void coalesced_filter(int n, const int *x, int *kept, int *out) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        if (x[i] % 2) {
            cg::coalesced_group group = cg::coalesced_threads();
            int first;
            if (group.thread_rank() == 0) first = atomicAdd(out, group.size());
            kept[group.shfl(first, 0) + group.thread_rank()] = x[i];
        }
    }
}

__global__ void activemask_filter(int n, const int *x, int *kept, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32;
    if (i < n && x[i] % 2) {
        unsigned active = __activemask();
        int leader = __ffs(active) - 1, first;
        if (lane == leader) first = atomicAdd(out, __popc(active));
        kept[__shfl_sync(active, first, leader) + __popc(active & ((1u << lane) - 1))] = x[i];
    }
}

__global__ void coalesced_sum(int n, const int *x, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && x[i] % 2) {
        cg::coalesced_group group = cg::coalesced_threads();
        int sum = cg::reduce(group, x[i], cg::plus<int>());
        if (group.thread_rank() == 0) atomicAdd(out, sum);
    }
}

__global__ void matched_counts(int n, int bins, const int *keys, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int bin = keys[i] % bins;
    unsigned peers = __match_any_sync(__activemask(), bin);
    if (threadIdx.x % 32 == __ffs(peers) - 1) atomicAdd(out + bin, __popc(peers));
}

__global__ void labeled_sums(int n, int bins, const int *keys, const int *x, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int bin = keys[i] % bins;
    cg::coalesced_group peers = cg::labeled_partition(cg::coalesced_threads(), bin);
    int sum = cg::reduce(peers, x[i], cg::plus<int>());
    if (peers.thread_rank() == 0) atomicAdd(out + bin, sum);
}

// ---- Recursion, for which each thread needs a stack.

__device__ int subtree_sum(const int *x, int n, int node) {
    return node < n ? x[node] + subtree_sum(x, n, 2 * node) + subtree_sum(x, n, 2 * node + 1) : 0;
}

__global__ void recursive_sums(int n, const int *x, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = subtree_sum(x, n, gridDim.x * blockDim.x + i);
}
