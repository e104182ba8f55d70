// Sixteen kernels written for a GPU, with no thought for a CPU.
#include <cfloat>
#include <cstdint>
#include <cuda_fp16.h>

constexpr unsigned ALL_LANES = 0xffffffffu;

struct Sum {
    __device__ float operator()(float a, float b) const { return a + b; }
};
struct Max {
    __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

template <typename Op>
__device__ __forceinline__ float warp_all_reduce(float v, Op op) {
#pragma unroll
    for (int mask = 16; mask >= 1; mask >>= 1) v = op(v, __shfl_xor_sync(ALL_LANES, v, mask));
    return v;
}

// The input gradient of RMS normalisation. A block of 256 takes a row at a time, and reduces in shared memory.
// shared: 2048 bytes
__global__ void rmsnorm_backward(int rows, int cols, float epsilon, const float *x, const float *weight,
                                 const float *dy, float *dx) {
    extern __shared__ float scratch[];
    float *squares = scratch, *products = scratch + blockDim.x;
    unsigned tid = threadIdx.x;
    for (int row = blockIdx.x; row < rows; row += gridDim.x) {
        size_t base = (size_t)row * cols;
        float ss = 0.0f, sp = 0.0f;
        for (int j = tid; j < cols; j += blockDim.x) {
            float v = x[base + j];
            ss += v * v;
            sp += v * weight[j] * dy[base + j];
        }
        squares[tid] = ss;
        products[tid] = sp;
        __syncthreads();
        for (unsigned s = blockDim.x >> 1; s > 0; s >>= 1) {
            if (tid < s) {
                squares[tid] += squares[tid + s];
                products[tid] += products[tid + s];
            }
            __syncthreads();
        }
        float inverse = rsqrtf(squares[0] / cols + epsilon), pull = products[0] / cols * inverse * inverse;
        for (int j = tid; j < cols; j += blockDim.x)
            dx[base + j] = inverse * (weight[j] * dy[base + j] - pull * x[base + j]);
        __syncthreads();
    }
}

// Causal attention over the last WINDOW keys with a linear position bias, a warp for each query. Each lane scores two
// keys, then sums two columns of the values. The arrays are [head][n][DEPTH].
constexpr int DEPTH = 64, WINDOW = 64, QUERIES = 8;
__global__ void window_attention(int heads, int n, const float *__restrict__ slopes, const float *__restrict__ q,
                                 const float *__restrict__ k, const float *__restrict__ v, float *__restrict__ out) {
    __shared__ float4 qs[QUERIES][DEPTH / 4];
    int lane = threadIdx.x, i = blockIdx.x * QUERIES + threadIdx.y;
    if (i >= n) return;
    size_t head = (size_t)blockIdx.y * n * DEPTH;
    if (lane < DEPTH / 4) qs[threadIdx.y][lane] = reinterpret_cast<const float4 *>(q + head + i * DEPTH)[lane];
    __syncwarp();

    float p[WINDOW / 32];
#pragma unroll
    for (int part = 0; part < WINDOW / 32; part++) {
        int back = part * 32 + lane;
        p[part] = -1e30f;
        if (back <= i) {
            const float4 *key = reinterpret_cast<const float4 *>(k + head + (i - back) * DEPTH);
            float s = 0.0f;
#pragma unroll
            for (int d = 0; d < DEPTH / 4; d++) {
                float4 a = qs[threadIdx.y][d], b = key[d];
                s += a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
            }
            p[part] = 0.125f * s - slopes[blockIdx.y] * back;
        }
    }
    float top = warp_all_reduce(fmaxf(p[0], p[1]), Max());
    p[0] = expf(p[0] - top);
    p[1] = expf(p[1] - top);
    float total = warp_all_reduce(p[0] + p[1], Sum());

    float2 acc = make_float2(0.0f, 0.0f);
#pragma unroll
    for (int part = 0; part < WINDOW / 32; part++)
        for (int from = 0; from < 32 && part * 32 + from <= i; from++) {
            float weight = __shfl_sync(ALL_LANES, p[part], from);
            float2 value = reinterpret_cast<const float2 *>(v + head + (i - part * 32 - from) * DEPTH)[lane];
            acc.x += weight * value.x;
            acc.y += weight * value.y;
        }
    reinterpret_cast<float2 *>(out + head + i * DEPTH)[lane] = make_float2(acc.x / total, acc.y / total);
}

__device__ __forceinline__ float gelu(float v) {
    return 0.5f * v * (1.0f + tanhf(0.7978845608f * (v + 0.044715f * v * v * v)));
}

// gelu(x w^T + bias), with x [m][k] and w [n][k]. A block of 128 threads makes a 64 x 64 tile, and each thread 8 x 4 of
// it, with two buffers in shared memory. n is a multiple of 64, and k of 8.
__global__ void __launch_bounds__(128)
linear_gelu(int m, int n, int k, const float *__restrict__ x, const float *__restrict__ w,
            const float *__restrict__ bias, float *__restrict__ out) {
    __shared__ __align__(16) float xs[2][8][64];
    __shared__ __align__(16) float ws[2][8][64];
    const int t = threadIdx.x, load_row = t >> 1, load_col = (t & 1) * 4, tr = (t >> 4) * 8, tc = (t & 15) * 4;
    const int row0 = blockIdx.x * 64, col0 = blockIdx.y * 64;
    float4 next_x, next_w;
    auto fetch = [&](int k0) {
        next_x = row0 + load_row < m ? *(const float4 *)(x + (row0 + load_row) * k + k0 + load_col)
                                     : make_float4(0.0f, 0.0f, 0.0f, 0.0f);
        next_w = *(const float4 *)(w + (col0 + load_row) * k + k0 + load_col);
    };
    auto stash = [&](int buffer) {
        xs[buffer][load_col][load_row] = next_x.x;
        xs[buffer][load_col + 1][load_row] = next_x.y;
        xs[buffer][load_col + 2][load_row] = next_x.z;
        xs[buffer][load_col + 3][load_row] = next_x.w;
        ws[buffer][load_col][load_row] = next_w.x;
        ws[buffer][load_col + 1][load_row] = next_w.y;
        ws[buffer][load_col + 2][load_row] = next_w.z;
        ws[buffer][load_col + 3][load_row] = next_w.w;
    };

    float acc[8][4] = {};
    fetch(0);
    stash(0);
    __syncthreads();
    for (int k0 = 0, buffer = 0; k0 < k; k0 += 8, buffer ^= 1) {
        bool more = k0 + 8 < k;
        if (more) fetch(k0 + 8);
#pragma unroll
        for (int p = 0; p < 8; p++) {
            float4 b = *(const float4 *)&ws[buffer][p][tc];
#pragma unroll
            for (int i = 0; i < 8; i++) {
                float a = xs[buffer][p][tr + i];
                acc[i][0] += a * b.x;
                acc[i][1] += a * b.y;
                acc[i][2] += a * b.z;
                acc[i][3] += a * b.w;
            }
        }
        if (more) stash(buffer ^ 1);
        __syncthreads();
    }
    float4 b = *(const float4 *)(bias + col0 + tc);
#pragma unroll
    for (int i = 0; i < 8; i++)
        if (row0 + tr + i < m)
            *(float4 *)(out + (row0 + tr + i) * n + col0 + tc) = make_float4(
                gelu(acc[i][0] + b.x), gelu(acc[i][1] + b.y), gelu(acc[i][2] + b.z), gelu(acc[i][3] + b.w));
}

__device__ __forceinline__ float relu6(float v) { return fminf(fmaxf(v, 0.0f), 6.0f); }

// A depthwise 5 x 5 convolution in NHWC with zero padding, bias and ReLU6. A thread makes four channels of a pixel.
__global__ void depthwise_conv(int batch, int height, int width, int channels, const float4 *__restrict__ x,
                               const float4 *__restrict__ filter, const float4 *__restrict__ bias,
                               float4 *__restrict__ out) {
    int quads = channels / 4, total = batch * height * width * quads;
    for (int index = blockIdx.x * blockDim.x + threadIdx.x; index < total; index += blockDim.x * gridDim.x) {
        int c = index % quads, col = index / quads % width, row = index / quads / width % height;
        int image = index / quads / width / height;
        float4 acc = bias[c];
        for (int r = 0; r < 5; r++) {
            int in_row = row + r - 2;
            if (in_row < 0 || in_row >= height) continue;
            for (int s = 0; s < 5; s++) {
                int in_col = col + s - 2;
                if (in_col < 0 || in_col >= width) continue;
                float4 a = x[((image * height + in_row) * width + in_col) * quads + c];
                float4 f = filter[(r * 5 + s) * quads + c];
                acc.x = fmaf(a.x, f.x, acc.x);
                acc.y = fmaf(a.y, f.y, acc.y);
                acc.z = fmaf(a.z, f.z, acc.z);
                acc.w = fmaf(a.w, f.w, acc.w);
            }
        }
        out[index] = make_float4(relu6(acc.x), relu6(acc.y), relu6(acc.z), relu6(acc.w));
    }
}

// A D2Q9 lattice Boltzmann step on a periodic mesh: pull, then collide, or bounce back in a solid. f is [9][ny][nx].
__global__ void lattice_boltzmann(int nx, int ny, double omega, const unsigned char *__restrict__ solid,
                                  const double *__restrict__ f, double *__restrict__ out) {
    const int ex[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, ey[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    const double weight[9] = {4.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36};
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    int cells = nx * ny, cell = y * nx + x;

    double g[9], rho = 0.0, ux = 0.0, uy = 0.0;
#pragma unroll
    for (int d = 0; d < 9; d++) {
        g[d] = f[d * cells + (y - ey[d] + ny) % ny * nx + (x - ex[d] + nx) % nx];
        rho += g[d];
        ux += ex[d] * g[d];
        uy += ey[d] * g[d];
    }
    if (solid[cell]) {
#pragma unroll
        for (int d = 0; d < 9; d++) out[d * cells + cell] = g[opposite[d]];
        return;
    }
    ux /= rho;
    uy /= rho;
    double rest = 1.0 - 1.5 * (ux * ux + uy * uy);
#pragma unroll
    for (int d = 0; d < 9; d++) {
        double along = ex[d] * ux + ey[d] * uy;
        out[d * cells + cell] = g[d] + omega * (weight[d] * rho * (rest + 3.0 * along + 4.5 * along * along) - g[d]);
    }
}

// A CSR matrix times a dense one of 32 columns, a warp for each row. The warp loads 32 entries, then passes them round.
__global__ void sparse_times_dense(int rows, const int *__restrict__ row_start, const int *__restrict__ column,
                                   const float *__restrict__ value, const float *__restrict__ dense,
                                   float *__restrict__ out) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, row = thread >> 5, lane = thread & 31;
    if (row >= rows) return;
    int end = row_start[row + 1];
    float acc = 0.0f;
    for (int first = row_start[row]; first < end; first += 32) {
        int my_column = 0;
        float my_value = 0.0f;
        if (first + lane < end) {
            my_column = column[first + lane];
            my_value = value[first + lane];
        }
        int count = min(32, end - first);
        for (int j = 0; j < count; j++) {
            int c = __shfl_sync(ALL_LANES, my_column, j);
            acc += __shfl_sync(ALL_LANES, my_value, j) * dense[c * 32 + lane];
        }
    }
    out[row * 32 + lane] = acc;
}

// Metropolis sweeps of periodic Ising lattices from all spins up, a block of 16 x 32 for each, in checkerboard order.
// accept holds the chances, out of 2^32, of a flip that costs 4 and 8. The result is the magnetisation.
constexpr int SIDE = 32;
__global__ void ising_replicas(int replicas, int sweeps, const uint32_t *__restrict__ accept,
                               const uint32_t *__restrict__ seeds, int *__restrict__ out) {
    __shared__ signed char spin[SIDE][SIDE];
    int y = threadIdx.y, pair = 2 * threadIdx.x;
    uint32_t state = seeds[(blockIdx.x * SIDE + y) * (SIDE / 2) + threadIdx.x];
    uint32_t accept4 = accept[2 * blockIdx.x], accept8 = accept[2 * blockIdx.x + 1];
    spin[y][pair] = spin[y][pair + 1] = 1;
    __syncthreads();
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (int colour = 0; colour < 2; colour++) {
            int x = pair + ((y + colour) & 1), s = spin[y][x];
            int cost = 2 * s * (spin[(y + 1) % SIDE][x] + spin[(y + SIDE - 1) % SIDE][x] + spin[y][(x + 1) % SIDE] +
                                spin[y][(x + SIDE - 1) % SIDE]);
            state = state * 1664525u + 1013904223u;
            if (cost <= 0 || state < (cost == 4 ? accept4 : accept8)) spin[y][x] = -s;
            __syncthreads();
        }
    int up = __syncthreads_count(spin[y][pair] > 0);
    up += __syncthreads_count(spin[y][pair + 1] > 0);
    if (threadIdx.x == 0 && y == 0) out[blockIdx.x] = 2 * up - SIDE * SIDE;
}

struct Box {
    float3 low, high;
};

// Whether a ray from the origin meets the box. inverse holds the reciprocals of its direction.
__device__ inline bool meets(const Box &box, float3 inverse) {
    float x0 = box.low.x * inverse.x, x1 = box.high.x * inverse.x;
    float y0 = box.low.y * inverse.y, y1 = box.high.y * inverse.y;
    float enter = fmaxf(fmaxf(fminf(x0, x1), fminf(y0, y1)), box.low.z * inverse.z);
    float leave = fminf(fminf(fmaxf(x0, x1), fmaxf(y0, y1)), box.high.z * inverse.z);
    return enter <= leave;
}

// An X-ray of soft blobs (centre and radius), through a complete tree of boxes. Node 1 is the root, node i has the
// children 2 i and 2 i + 1, and each leaf holds four blobs.
__global__ void xray_bvh(int width, int height, int leaves, const Box *__restrict__ boxes,
                         const float4 *__restrict__ blobs, float *__restrict__ out) {
    int px = blockIdx.x * blockDim.x + threadIdx.x, py = blockIdx.y * blockDim.y + threadIdx.y;
    if (px >= width || py >= height) return;
    float u = (px + 0.5f) / width - 0.5f, v = (py + 0.5f) / height - 0.5f, norm = rsqrtf(u * u + v * v + 1.0f);
    float3 dir = make_float3(u * norm, v * norm, norm), inverse = make_float3(1.0f / dir.x, 1.0f / dir.y, 1.0f / dir.z);

    int stack[32], size = 0;
    stack[size++] = 1;
    float depth = 0.0f;
    while (size > 0) {
        int node = stack[--size];
        if (!meets(boxes[node], inverse)) continue;
        if (node < leaves) {
            stack[size++] = 2 * node + 1;
            stack[size++] = 2 * node;
            continue;
        }
        for (int i = 0; i < 4; i++) {
            float4 blob = blobs[4 * (node - leaves) + i];
            float along = blob.x * dir.x + blob.y * dir.y + blob.z * dir.z;
            float ox = blob.x - along * dir.x, oy = blob.y - along * dir.y, oz = blob.z - along * dir.z;
            float inside = 1.0f - (ox * ox + oy * oy + oz * oz) / (blob.w * blob.w);
            if (inside > 0.0f) depth += inside * inside;
        }
    }
    out[py * width + px] = expf(-0.5f * depth);
}

// The Hough transform for lines: each edge point votes once at every angle. trig holds cosines and sines times 2^14.
__global__ void hough_votes(int count, int angles, int offsets, const short2 *__restrict__ points,
                            const int2 *__restrict__ trig, unsigned *votes) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    short2 p = points[i];
    for (int angle = threadIdx.y; angle < angles; angle += blockDim.y) {
        int2 t = trig[angle];
        int offset = ((p.x * t.x + p.y * t.y + 8192) >> 14) + offsets / 2;
        atomicAdd(votes + angle * offsets + offset, 1u);
    }
}

// Packs the values below the limit at the start of their row, in order. A block of 256 scans 1024 values at a time,
// and cols is a multiple of that.
__global__ void compact_rows(int rows, int cols, int limit, const int *__restrict__ in, int *__restrict__ out) {
    __shared__ int warp_end[8];
    int lane = threadIdx.x & 31, warp = threadIdx.x >> 5, written = 0;
    const int4 *source = reinterpret_cast<const int4 *>(in + (size_t)blockIdx.x * cols);
    int *target = out + (size_t)blockIdx.x * cols;
    for (int first = 0; first < cols / 4; first += 256) {
        int4 v = source[first + threadIdx.x];
        int kept = (v.x < limit) + (v.y < limit) + (v.z < limit) + (v.w < limit), scan = kept;
#pragma unroll
        for (int delta = 1; delta < 32; delta <<= 1) {
            int below = __shfl_up_sync(ALL_LANES, scan, delta);
            if (lane >= delta) scan += below;
        }
        if (lane == 31) warp_end[warp] = scan;
        __syncthreads();
        if (threadIdx.x == 0)
            for (int w = 1; w < 8; w++) warp_end[w] += warp_end[w - 1];
        __syncthreads();
        int at = written + (warp > 0 ? warp_end[warp - 1] : 0) + scan - kept;
        if (v.x < limit) target[at++] = v.x;
        if (v.y < limit) target[at++] = v.y;
        if (v.z < limit) target[at++] = v.z;
        if (v.w < limit) target[at++] = v.w;
        written += warp_end[7];
        __syncthreads();
    }
}

__device__ __forceinline__ unsigned char blend(int a, int b, int c, int d, int fx, int fy) {
    int upper = a * (256 - fx) + b * fx, lower = c * (256 - fx) + d * fx;
    return (upper * (256 - fy) + lower * fy + 32768) >> 16;
}

// Bilinear resizing of an RGBA image, in fixed point.
__global__ void resize_rgba(int in_width, int in_height, int width, int height, const uchar4 *__restrict__ image,
                            uchar4 *__restrict__ out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int step_x = (in_width << 16) / width, step_y = (in_height << 16) / height;
    int sx = max(x * step_x + step_x / 2 - 32768, 0), sy = max(y * step_y + step_y / 2 - 32768, 0);
    int x0 = sx >> 16, y0 = sy >> 16, x1 = min(x0 + 1, in_width - 1), y1 = min(y0 + 1, in_height - 1);
    int fx = (sx >> 8) & 255, fy = (sy >> 8) & 255;
    uchar4 a = image[y0 * in_width + x0], b = image[y0 * in_width + x1];
    uchar4 c = image[y1 * in_width + x0], d = image[y1 * in_width + x1];
    out[y * width + x] = make_uchar4(blend(a.x, b.x, c.x, d.x, fx, fy), blend(a.y, b.y, c.y, d.y, fx, fy),
                                     blend(a.z, b.z, c.z, d.z, fx, fy), blend(a.w, b.w, c.w, d.w, fx, fy));
}

// The least cost of multiplying a chain of n matrices, a block for each chain. The table is filled a diagonal at a
// time, and shared memory holds it and the n + 1 sizes.
// shared: 16644 bytes
__global__ void matrix_chain(int chains, int n, const int *__restrict__ sizes, int *__restrict__ out) {
    extern __shared__ int memory[];
    int *cost = memory, *size = memory + n * n;
    for (int i = threadIdx.x; i <= n; i += blockDim.x) size[i] = sizes[blockIdx.x * (n + 1) + i];
    for (int i = threadIdx.x; i < n; i += blockDim.x) cost[i * n + i] = 0;
    __syncthreads();
    for (int span = 1; span < n; span++) {
        for (int i = threadIdx.x; i + span < n; i += blockDim.x) {
            int j = i + span, ends = size[i] * size[j + 1], best = INT32_MAX;
            for (int split = i; split < j; split++)
                best = min(best, cost[i * n + split] + cost[(split + 1) * n + j] + ends * size[split + 1]);
            cost[i * n + j] = best;
        }
        __syncthreads();
    }
    if (threadIdx.x == 0) out[blockIdx.x] = cost[n - 1];
}

// Weighted means of rows of a half-precision table. Bags lie along y, and pairs of columns along x.
__global__ void embedding_bag_half(int bags, int dim, const int *__restrict__ bag_start,
                                   const int64_t *__restrict__ indices, const __half *__restrict__ weights,
                                   const __half *__restrict__ table, float *__restrict__ out) {
    int bag = blockIdx.x * blockDim.y + threadIdx.y;
    if (bag >= bags) return;
    int begin = bag_start[bag], end = bag_start[bag + 1];
    for (int d = threadIdx.x; d < dim / 2; d += blockDim.x) {
        float2 acc = {0.0f, 0.0f};
        for (int e = begin; e < end; e++) {
            float2 v = __half22float2(reinterpret_cast<const __half2 *>(table + indices[e] * dim)[d]);
            float weight = __half2float(weights[e]);
            acc.x += weight * v.x;
            acc.y += weight * v.y;
        }
        float scale = 1.0f / max(end - begin, 1);
        reinterpret_cast<float2 *>(out + (size_t)bag * dim)[d] = make_float2(acc.x * scale, acc.y * scale);
    }
}

// The NEIGHBOURS nearest references of each query, nearest first and the lower index first in a tie. A thread keeps
// its list by insertion. Both arrays are [point][AXES].
constexpr int AXES = 8, NEIGHBOURS = 5;
__global__ void nearest_neighbours(int n, int m, const float *__restrict__ queries,
                                   const float *__restrict__ references, int *__restrict__ out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float q[AXES], best[NEIGHBOURS];
    int index[NEIGHBOURS];
    for (int a = 0; a < AXES; a++) q[a] = queries[i * AXES + a];
    for (int r = 0; r < NEIGHBOURS; r++) best[r] = FLT_MAX, index[r] = -1;
    for (int j = 0; j < m; j++) {
        float distance = 0.0f;
#pragma unroll
        for (int a = 0; a < AXES; a++) {
            float d = q[a] - references[j * AXES + a];
            distance += d * d;
        }
        if (distance >= best[NEIGHBOURS - 1]) continue;
        int r = NEIGHBOURS - 1;
        while (r > 0 && best[r - 1] > distance) {
            best[r] = best[r - 1];
            index[r] = index[r - 1];
            r--;
        }
        best[r] = distance;
        index[r] = j;
    }
    for (int r = 0; r < NEIGHBOURS; r++) out[i * NEIGHBOURS + r] = index[r];
}

// MinHash signatures over five-byte shingles: a block for each document, and a thread for each hash function.
constexpr int HASHES = 128, SHINGLE = 5;
__global__ void minhash(int documents, const int *__restrict__ start, const uint8_t *__restrict__ text,
                        const uint32_t *__restrict__ salts, uint32_t *__restrict__ out) {
    __shared__ uint32_t shingles[HASHES];
    int end = start[blockIdx.x + 1] - (SHINGLE - 1);
    uint32_t salt = salts[threadIdx.x], least = 0xffffffffu;
    for (int first = start[blockIdx.x]; first < end; first += HASHES) {
        int at = first + threadIdx.x;
        if (at < end) {
            uint32_t h = 2166136261u;  // FNV-1a
#pragma unroll
            for (int b = 0; b < SHINGLE; b++) h = (h ^ text[at + b]) * 16777619u;
            shingles[threadIdx.x] = h;
        }
        __syncthreads();
        int count = min(HASHES, end - first);
        for (int j = 0; j < count; j++) {
            uint32_t h = (shingles[j] ^ salt) * 0x85ebca6bu;
            h = (h ^ (h >> 13)) * 0xc2b2ae35u;
            least = min(least, h ^ (h >> 16));
        }
        __syncthreads();
    }
    out[blockIdx.x * HASHES + threadIdx.x] = least;
}

// Solves small symmetric positive definite systems by Cholesky factorisation, a thread for each. a is [system][N][N].
constexpr int N = 6;
__global__ void cholesky_solve(int systems, const double *__restrict__ a, const double *__restrict__ b,
                               double *__restrict__ out) {
    size_t id = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (id >= (size_t)systems) return;
    double l[N][N], x[N];
#pragma unroll
    for (int i = 0; i < N; i++) {
#pragma unroll
        for (int j = 0; j <= i; j++) {
            double s = a[(id * N + i) * N + j];
#pragma unroll
            for (int p = 0; p < j; p++) s -= l[i][p] * l[j][p];
            l[i][j] = i == j ? sqrt(s) : s / l[j][j];
        }
    }
#pragma unroll
    for (int i = 0; i < N; i++) {
        double s = b[id * N + i];
        for (int p = 0; p < i; p++) s -= l[i][p] * x[p];
        x[i] = s / l[i][i];
    }
#pragma unroll
    for (int i = N - 1; i >= 0; i--) {
        double s = x[i];
        for (int p = i + 1; p < N; p++) s -= l[p][i] * x[p];
        x[i] = s / l[i][i];
        out[id * N + i] = x[i];
    }
}
