// What translations could get wrong. Each kernel takes 2 blocks of 8 threads, and fills `out` from `x`.

#define I (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void arithmetic(const int *x, int *out) {
    int a = x[I] - 9, b = x[15 - I] - 30;
    unsigned hash = a * 2654435761u;
    unsigned char byte = a * 50;
    short half = hash >> 7;
    int *mine = out + 8 * I;
    mine[0] = a / 4 + b % (a | 1) * 100;
    mine[1] = (hash ^ hash >> 13) % 1000u + (a < 3u);
    mine[2] = byte + half + (signed char)(byte << 1);
    mine[3] = (unsigned long long)hash * hash >> 40;
    mine[4] = (int)(a * 1e9f) / 2 + (unsigned)(a * 0.7f);
    mine[5] = __popc(hash) + __clz(hash >> 5) + min(a, b) * abs(b);
    mine[6] = 16777216.0f + (a & 1) == 16777216.0f;
    mine[7] = __float_as_int(floorf(a / 3.0f));
}

__device__ int collatz(int n) {
    for (int steps = 0;; steps++) {
        if (n == 1) return steps;
        n = n % 2 ? 3 * n + 1 : n / 2;
    }
}

__device__ void exchange(int *a, int *b) { int old = *a; *a = *b; *b = old; }

__global__ void control(const int *x, int *out) {
    int lambda = x[I], range = 0, global = 1;  // Other languages' words.
    if (lambda == 3) return;
    switch (lambda % 4) {
    case 0: range += 1;
    case 1: range += 10; break;
    default: range -= 1;
    }
    for (int k = 0; k < lambda; k++) {
        if (k % 3 == 1) continue;
        if (k > 9) break;
        global += k;
    }
    int k = lambda;
    do k -= 5; while (k > 0 && global++ < 20);
    for (unsigned bit = 4; bit-- > 0;) range += bit;
    exchange(&range, &global);
    int *mine = out + 8 * I;
    *mine++ = range, *mine++ = global, *mine++ = k, *mine = collatz(lambda + 1);
}

template <class T> struct Tally {
    T sum = 0;
    __device__ Tally &operator+=(const T &x) { sum += x; return *this; }
};

__global__ void classes(const int *x, int *out) {
    Tally<int> tally;
    int steps[] = {1, x[I]};
    for (int each : steps) tally += each * __half2int_rz(half(2.5f));
    out[8 * I] = tally.sum;
}

__device__ int doubled(int a) { return 2 * a; }
__device__ int negated(int a) { return -a; }
__constant__ int (*steps[2])(int) = {doubled, negated};

__global__ void jumps(const int *x, int *out) {
    int a = x[I], (*last)(int) = a > 8 ? doubled : (int (*)(int))abs;
    if (a <= 2) goto done;
    for (int k = 0; k < a; k++) {
        if (k == 5) goto done;
        out[8 * I] += steps[k & 1](a + k);
    }
    a = -a;
done:
    out[8 * I + 1] = last(a);
}

struct Pair { short low; int high; };
__constant__ int primes[4] = {2, 3, 5, 7};

__device__ Pair turned(Pair pair) { return {(short)pair.high, pair.low}; }
__device__ int next(int *at) { return ++*at + threadIdx.x; }

__global__ void copies(const int *x, int *out) {
    int2 pair = make_int2(x[I], 1);
    int row[2] = {3, x[I]}, count = 0, *mine = out + 8 * I;
    pair = make_int2(pair.y, pair.x);
    mine[0] = pair.x * 100 + pair.y;
    mine[1] = row[0] = row[1]++ + row[0];
    mine[2] = row[x[I] & 1] + (next(&count) > 4 ? next(&count) : count);
    Pair other = {2, count};
    other = turned(other);
    mine[3] = other.low * 100 + other.high;
}

__global__ void barriers(const int *x, int *out) {
    __shared__ int tile[2][8], total;
    int t = threadIdx.x, side = 0, history[3];
    Pair pair = {(short)t, x[I] * primes[t % 4]};
    if (t == 0) total = 0;
    tile[0][t] = pair.high;
    __syncthreads();
    if (t == 7) return;
    for (int gap = 1, round = 0; gap < 8; gap *= 2, round++) {
        history[round] = tile[1 - side][t] = tile[side][t] + (t >= gap ? tile[side][t - gap] : 0);
        side = 1 - side;
        __syncthreads();
    }
    do { tile[0][t] += side; __syncthreads(); } while (++side < 3);
    for (int k = 0; k < 2; k++, __syncthreads()) history[k] += tile[0][6 - t];
    if (blockIdx.x) __syncthreads();
    int left = gridDim.x;  // The block's value, until each thread counts it down.
    do history[1] += left; while (--left > 0);
    atomicAdd(&total, history[1]);
    int odd = __syncthreads_count(history[2] & 1);
    out[8 * I] = total + pair.low, out[8 * I + 1] = history[t % 3] + odd;
    atomicMax(out + 7, history[2]);
    atomicAdd(out + 15, 2);
}

__global__ void ragged(const int *x, int *out) {
    __shared__ int tile[9];
    for (int i = I; i < 19; i += 16) {  // Three threads take a second round.
        tile[threadIdx.x + 1] = x[i % 16];
        if (threadIdx.x < 1) tile[0] = i;
        __syncthreads();
        out[i] = tile[threadIdx.x + 1] + i;
    }
}
