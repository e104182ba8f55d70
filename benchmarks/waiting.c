// The jobs of waiting.cu. Compile it as openmp.c is compiled.
// A twin takes a lock, or makes an atomic update, about as often as its kernel does. So it shows what the
// waiting itself should cost, and not what a CPU programmer would gain by doing without it.
#include <stdbool.h>
#include <string.h>

#define EMPTY -1
#define WARP 32

static void lock(int *mutex) {
    while (__atomic_exchange_n(mutex, 1, __ATOMIC_ACQUIRE))
        while (__atomic_load_n(mutex, __ATOMIC_RELAXED)) {}
}

static void unlock(int *mutex) { __atomic_store_n(mutex, 0, __ATOMIC_RELEASE); }

static bool swap(int *word, int *expected, int value) {
    return __atomic_compare_exchange_n(word, expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static int fetch_add(int *word, int value) { return __atomic_fetch_add(word, value, __ATOMIC_RELAXED); }

void lock_per_block(int n, const float *x, const float *y, int *mutex, float *out) {
#pragma omp parallel for
    for (int first = 0; first < n; first += 16384) {
        float sum = 0;
        for (int i = first; i < first + 16384; i++) sum += x[i] * y[i];
        lock(mutex);
        *out += sum;
        unlock(mutex);
    }
}

void lock_per_thread(int n, const int *x, int *mutex, int *out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        lock(mutex);
        out[0] += x[i];
        out[1] += 1;
        unlock(mutex);
    }
}

void lock_until_done(int n, const int *x, int *mutex, int *out) { lock_per_thread(n, x, mutex, out); }

void bucket_locks(int n, int buckets, const int *keys, int *locks, int *heads, int *next, int *out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int bucket = keys[i] * 2654435761u % buckets;
        lock(locks + bucket);
        next[i] = heads[bucket];
        heads[bucket] = i;
        out[bucket]++;
        unlock(locks + bucket);
    }
}

void chained_scan(int n, const int *restrict x, int *sums, int *restrict out) {
#pragma omp parallel for schedule(static, 1)
    for (int block = 0; block < n / 256; block++) {
        int sum = 0, before = 0;
        for (int i = block * 256; i < block * 256 + 256; i++) out[i] = sum += x[i];
        while (block > 0 && (before = __atomic_load_n(sums + block - 1, __ATOMIC_ACQUIRE)) == EMPTY) {}
        __atomic_store_n(sums + block, before + sum, __ATOMIC_RELEASE);
        for (int i = block * 256; i < block * 256 + 256; i++) out[i] += before;
    }
}

void retry_product(int n, int bins, const int *keys, int *out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int *address = out + keys[i] % bins, old = *address;
        while (!swap(address, &old, (old + 1u) * (2 * i + 1) - 1)) {}
    }
}

// The floats are positive, so their bits are in the same order as they are.
void retry_maximum(int n, int bins, const int *keys, const int *x, int *out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int *address = out + keys[i] % bins, old = *address;
        while (x[i] > old && !swap(address, &old, x[i])) {}
    }
}

void probing_insert(int n, int slots, const int *keys, int *table, int *out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int key = keys[i], slot = key * 2654435761u & (slots - 1), found = EMPTY;
        while (!swap(table + slot, &found, key) && found != key) slot = (slot + 1) & (slots - 1), found = EMPTY;
        out[i] = table[slot];
    }
}

void work_queue(int n, const int *x, int *next, int *out) {
#pragma omp parallel
    for (int job = fetch_add(next, 1); job < n; job = fetch_add(next, 1)) out[job] = x[job] * x[job];
}

void coalesced_filter(int n, const int *x, int *kept, int *out) {
#pragma omp parallel for
    for (int first = 0; first < n; first += WARP) {
        int odd[WARP], count = 0;
        for (int i = first; i < first + WARP; i++) odd[count] = x[i], count += x[i] & 1;
        memcpy(kept + fetch_add(out, count), odd, count * sizeof(int));
    }
}

void activemask_filter(int n, const int *x, int *kept, int *out) { coalesced_filter(n, x, kept, out); }

void coalesced_sum(int n, const int *x, int *out) {
#pragma omp parallel for
    for (int first = 0; first < n; first += WARP) {
        int sum = 0;
        for (int i = first; i < first + WARP; i++) sum += x[i] & 1 ? x[i] : 0;
        fetch_add(out, sum);
    }
}

void labeled_sums(int n, int bins, const int *keys, const int *x, int *out) {
#pragma omp parallel for
    for (int first = 0; first < n; first += WARP) {
        int sums[bins];
        memset(sums, 0, sizeof sums);
        for (int i = first; i < first + WARP; i++) sums[keys[i] % bins] += x ? x[i] : 1;
        for (int bin = 0; bin < bins; bin++)
            if (sums[bin]) fetch_add(out + bin, sums[bin]);
    }
}

void matched_counts(int n, int bins, const int *keys, int *out) { labeled_sums(n, bins, keys, NULL, out); }

static int subtree_sum(const int *x, int n, int node) {
    return node < n ? x[node] + subtree_sum(x, n, 2 * node) + subtree_sum(x, n, 2 * node + 1) : 0;
}

void recursive_sums(int n, const int *x, int *out) {
#pragma omp parallel for
    for (int i = 0; i < n / 64; i++) out[i] = subtree_sum(x, n, n / 64 + i);
}
