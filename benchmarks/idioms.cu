// Small kernels in common idioms, each for a pass that the other benchmarks hardly use. They have no twins.

// one_counter: a product whose second operand is reached by stepping a pointer.
__global__ void stepped_pointer(int n, const float *a, const float *b, float *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const float *left = a + y * n, *right = b + x;
    float sum = 0.0f;
    for (int k = 0; k < n; k++, left++, right += n) sum += *left * *right;
    out[y * n + x] = sum;
}

// forward and remove_barriers: each thread keeps its own number in shared memory, and waits for nobody.
__global__ void needless_sharing(int steps, const float *x, float *out) {
    __shared__ float s[256];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    s[t] = x[i];
    __syncthreads();
    for (int step = 0; step < steps; step++) {
        float old = s[t];
        s[t] = old * old - 0.25f;
        s[t] = 0.5f * (s[t] + old);
        __syncthreads();
    }
    out[i] = s[t];
}

// join_stores: both sides of a branch store to one scattered place.
__global__ void either_store(const int *place, const float *x, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, to = place[i];
    if (x[i] > 1.0f) out[to] = x[i] - 1.0f;
    else out[to] = 2.0f * x[i];
}

// unroll_filters and guess_strides: a blur of bytes that wraps around at the sides.
__global__ void wrapped_blur(int width, int height, const unsigned char *image, unsigned char *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += image[min(max(y + dy, 0), height - 1) * width + (x + dx + width) % width];
    out[y * width + x] = sum / 9;
}

// narrow_types: the largest of nine bytes.
__global__ void dilate(int width, const unsigned char *image, unsigned char *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, most = 0, least = 255;
    for (int dy = 0; dy < 3; dy++)
        for (int dx = 0; dx < 3; dx++) {
            int pixel = image[i + dy * width + dx];
            most = max(most, pixel), least = min(least, pixel);
        }
    out[i] = most - least;
}

// hoist_parallel: every thread sums the same weights.
__global__ void normalise(int count, const float *weights, const float *x, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float total = 0.0f;
    for (int k = 0; k < count; k++) total += weights[k];
    out[i] = x[i] / total;
}

// swap_axes: a stencil that takes its row from threadIdx.x.
__global__ void rows_along_x(int n, const float *u, float *out) {
    int row = blockIdx.y * blockDim.x + threadIdx.x, column = blockIdx.x * blockDim.y + threadIdx.y;
    int i = row * n + column;
    if (row > 0 && row < n - 1) out[i] = u[i - n] + u[i + n] - 2.0f * u[i];
}

// split_warps: a sparse product with eight threads for each row.
__global__ void eight_per_row(const int *start, const int *column, const float *value, const float *x, float *out) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, row = thread / 8, lane = thread % 8;
    float sum = 0.0f;
    for (int e = start[row] + lane; e < start[row + 1]; e += 8) sum += value[e] * x[column[e]];
    for (int offset = 4; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset, 8);
    if (lane == 0) out[row] = sum;
}

// own_lanes: the same work for each member of a float4.
__global__ void blend_float4(float share, const float4 *a, const float4 *b, float4 *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 p = a[i], q = b[i];
    out[i] = make_float4(p.x + share * q.x, p.y + share * q.y, p.z + share * q.z, p.w + share * q.w);
}

// read_only: a block for each list, whose length it loads before a barrier.
__global__ void weighted_rows(const int *lengths, const float *weights, const float *rows, float *out) {
    __shared__ float weight[128];
    int t = threadIdx.x, length = lengths[blockIdx.x];
    weight[t] = weights[blockIdx.x * 128 + t];
    __syncthreads();
    float sum = 0.0f;
    for (int k = 0; k < length; k++) sum += weight[k] * rows[k * 128 + t];
    out[blockIdx.x * 128 + t] = sum;
}

// atomic_runs: each sample adds to the four sums of its cluster.
__global__ void cluster_sums(const int *cluster, const float *x, const float *y, const float *z, float *sums) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float *mine = sums + 4 * cluster[i];
    atomicAdd(mine, x[i]);
    atomicAdd(mine + 1, y[i]);
    atomicAdd(mine + 2, z[i]);
    atomicAdd(mine + 3, 1.0f);
}

// one_limit: a filter that goes a tile at a time, of which the last may be short.
__global__ void tiled_filter(int taps, const float *weights, const float *x, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int first = 0; first < taps; first += 64)
        for (int k = 0; k < 64 && first + k < taps; k++) sum += weights[first + k] * x[i + first + k];
    out[i] = sum;
}

// own_lanes: sums of float4s, whose channels a division finds.
__global__ void pool_channels(int quads, const float4 *x, float4 *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, c = i % quads, pixel = i / quads;
    float4 sum = {0.0f, 0.0f, 0.0f, 0.0f};
    for (int k = 0; k < 12; k++) {
        float4 v = x[(pixel + k) * quads + c];
        sum = make_float4(sum.x + v.x, sum.y + v.y, sum.z + v.z, sum.w + v.w);
    }
    out[i] = sum;
}
