// Sixteen kernels written for a GPU, with no thought for a CPU.
#include <cfloat>
#include <cstdint>

#define FULL_MASK 0xffffffffu

template <int WIDTH = 32, typename T>
__device__ __forceinline__ T lane_sum(T v) {
#pragma unroll
    for (int mask = WIDTH / 2; mask > 0; mask /= 2) v += __shfl_xor_sync(FULL_MASK, v, mask);
    return v;
}

// RMS normalisation of each head, then a rotary embedding. A warp takes a head of 128 values, a block a token.
// rotation holds 64 pairs of a cosine and a sine for each position.
__global__ void head_norm_rotary(int tokens, int heads, const float4 *__restrict__ x, const float4 *__restrict__ weight,
                                 const int *__restrict__ position, const float4 *__restrict__ rotation,
                                 float4 *__restrict__ out) {
    const int token = blockIdx.x, lane = threadIdx.x & 31;
    const float4 w = weight[lane], r = rotation[position[token] * 32 + lane];
    for (int head = threadIdx.x >> 5; head < heads; head += blockDim.x >> 5) {
        const size_t at = ((size_t)token * heads + head) * 32 + lane;
        float4 v = x[at];
        float scale = rsqrtf(lane_sum(v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w) / 128.0f + 1e-6f);
        v.x *= scale * w.x;
        v.y *= scale * w.y;
        v.z *= scale * w.z;
        v.w *= scale * w.w;
        out[at] = make_float4(v.x * r.x - v.y * r.y, v.x * r.y + v.y * r.x, v.z * r.z - v.w * r.w,
                              v.z * r.w + v.w * r.z);
    }
}

// Cross-attention to a short context, of which each batch entry has its own length. A warp takes a query at a time:
// its lanes split the keys for the scores, and then the features for the output. Queries come in multiples of 64.
constexpr int DIM = 64, CONTEXT = 64, QUERIES_PER_BLOCK = 64, ATTENTION_WARPS = 8;
__global__ void __launch_bounds__(32 * ATTENTION_WARPS)
cross_attention(int batch, int queries, const int *__restrict__ lengths, const float *__restrict__ q,
                const float *__restrict__ k, const float *__restrict__ v, float *__restrict__ out) {
    __shared__ float sk[CONTEXT][DIM + 1], sv[CONTEXT][DIM];
    __shared__ float sq[ATTENTION_WARPS][DIM], sp[ATTENTION_WARPS][CONTEXT];
    int lane = threadIdx.x, warp = threadIdx.y, b = blockIdx.y, length = lengths[b];
    for (int j = warp; j < length; j += ATTENTION_WARPS)
        for (int d = lane; d < DIM; d += 32) {
            sk[j][d] = k[(b * CONTEXT + j) * DIM + d];
            sv[j][d] = v[(b * CONTEXT + j) * DIM + d];
        }
    __syncthreads();

    for (int i = warp; i < QUERIES_PER_BLOCK; i += ATTENTION_WARPS) {
        int row = (b * queries + blockIdx.x * QUERIES_PER_BLOCK + i) * DIM;
        sq[warp][lane] = q[row + lane];
        sq[warp][lane + 32] = q[row + lane + 32];
        __syncwarp();

        float top = -FLT_MAX;
        for (int j = lane; j < length; j += 32) {
            float s = 0.0f;
#pragma unroll
            for (int d = 0; d < DIM; d++) s += sq[warp][d] * sk[j][d];
            s *= 0.125f;
            sp[warp][j] = s;
            top = fmaxf(top, s);
        }
        for (int mask = 16; mask > 0; mask >>= 1) top = fmaxf(top, __shfl_xor_sync(FULL_MASK, top, mask));
        float total = 0.0f;
        for (int j = lane; j < length; j += 32) {
            float p = __expf(sp[warp][j] - top);
            sp[warp][j] = p;
            total += p;
        }
        total = lane_sum(total);
        __syncwarp();

        float low = 0.0f, high = 0.0f;
        for (int j = 0; j < length; j++) {
            low += sp[warp][j] * sv[j][lane];
            high += sp[warp][j] * sv[j][lane + 32];
        }
        out[row + lane] = low / total;
        out[row + lane + 32] = high / total;
        __syncwarp();
    }
}

// Complex C = A B. A block of 16 x 16 makes a 64 x 64 tile, and fetches the next slice while it works on this one.
#define CTILE 64
#define CSLICE 16
__global__ void __launch_bounds__(256)
cgemm_prefetch(int m, int n, int k, const float2 *__restrict__ A, const float2 *__restrict__ B,
               float2 *__restrict__ C) {
    __shared__ float2 sA[CSLICE][CTILE + 1];
    __shared__ float2 sB[CSLICE][CTILE];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int row0 = blockIdx.y * CTILE + ty, col0 = blockIdx.x * CTILE + tx;

    float2 sum[4][4], nextA[4], nextB[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        nextA[i] = A[(row0 + 16 * i) * k + tx];
        nextB[i] = B[ty * n + col0 + 16 * i];
#pragma unroll
        for (int j = 0; j < 4; ++j) sum[i][j] = make_float2(0.f, 0.f);
    }
    for (int kk = CSLICE; kk <= k; kk += CSLICE) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            sA[tx][ty + 16 * i] = nextA[i];
            sB[ty][tx + 16 * i] = nextB[i];
        }
        __syncthreads();
        if (kk < k) {
#pragma unroll
            for (int i = 0; i < 4; ++i) {
                nextA[i] = A[(row0 + 16 * i) * k + kk + tx];
                nextB[i] = B[(kk + ty) * n + col0 + 16 * i];
            }
        }
#pragma unroll
        for (int p = 0; p < CSLICE; ++p) {
            float2 a[4], b[4];
#pragma unroll
            for (int i = 0; i < 4; ++i) {
                a[i] = sA[p][ty + 16 * i];
                b[i] = sB[p][tx + 16 * i];
            }
#pragma unroll
            for (int i = 0; i < 4; ++i)
#pragma unroll
                for (int j = 0; j < 4; ++j) {
                    sum[i][j].x = fmaf(a[i].x, b[j].x, fmaf(-a[i].y, b[j].y, sum[i][j].x));
                    sum[i][j].y = fmaf(a[i].x, b[j].y, fmaf(a[i].y, b[j].x, sum[i][j].y));
                }
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 4; ++i)
#pragma unroll
        for (int j = 0; j < 4; ++j) C[(row0 + 16 * i) * n + col0 + 16 * j] = sum[i][j];
}

// A 3 x 3 convolution of stride 2 with zero padding, bias and leaky ReLU, in NHWC. The weights are [3][3][in][out].
// A thread makes one channel of four neighbouring pixels. The input's width is a multiple of 8 and its height even.
__global__ void conv_downsample(int batch, int height, int width, int cin, int cout, const float *__restrict__ input,
                                const float *__restrict__ weight, const float *__restrict__ bias,
                                float *__restrict__ output) {
    int oh = height / 2, ow = width / 2;
    int co = threadIdx.x, ox = (blockIdx.x * blockDim.y + threadIdx.y) * 4, oy = blockIdx.y, image = blockIdx.z;
    if (co >= cout || ox >= ow) return;
    float acc[4] = {0.0f, 0.0f, 0.0f, 0.0f};
    for (int ky = 0; ky < 3; ky++) {
        int iy = 2 * oy + ky - 1;
        if (iy < 0 || iy >= height) continue;
        const float *line = input + (image * height + iy) * width * cin;
        for (int kx = 0; kx < 3; kx++)
            for (int ci = 0; ci < cin; ci++) {
                float w = __ldg(&weight[((ky * 3 + kx) * cin + ci) * cout + co]);
#pragma unroll
                for (int p = 0; p < 4; p++) {
                    int ix = 2 * (ox + p) + kx - 1;
                    if (ix >= 0 && ix < width) acc[p] += w * line[ix * cin + ci];
                }
            }
    }
#pragma unroll
    for (int p = 0; p < 4; p++) {
        float y = acc[p] + bias[co];
        output[((image * oh + oy) * ow + ox + p) * cout + co] = y > 0.0f ? y : 0.1f * y;
    }
}

// A Lax-Friedrichs step of the shallow water equations on a periodic mesh. The planes are depth and two momenta.
constexpr int SW_X = 32, SW_Y = 8;
struct Water {
    double h, hu, hv;
};
__device__ inline Water flux_x(Water w) {
    double u = w.hu / w.h;
    return {w.hu, w.hu * u + 4.905 * w.h * w.h, w.hv * u};
}
__device__ inline Water flux_y(Water w) {
    double v = w.hv / w.h;
    return {w.hv, w.hu * v, w.hv * v + 4.905 * w.h * w.h};
}
__global__ void shallow_water(int nx, int ny, double ratio, const double *__restrict__ state,
                              double *__restrict__ next) {
    __shared__ Water tile[SW_Y + 2][SW_X + 2];
    const int x = blockIdx.x * SW_X + threadIdx.x, y = blockIdx.y * SW_Y + threadIdx.y;
    const int sx = threadIdx.x + 1, sy = threadIdx.y + 1, plane = nx * ny;
    auto load = [&](int col, int row) {
        int i = row * nx + col;
        return Water{state[i], state[plane + i], state[2 * plane + i]};
    };
    tile[sy][sx] = load(x, y);
    if (threadIdx.x == 0) tile[sy][0] = load((x + nx - 1) % nx, y);
    if (threadIdx.x == SW_X - 1) tile[sy][SW_X + 1] = load((x + 1) % nx, y);
    if (threadIdx.y == 0) tile[0][sx] = load(x, (y + ny - 1) % ny);
    if (threadIdx.y == SW_Y - 1) tile[SW_Y + 1][sx] = load(x, (y + 1) % ny);
    __syncthreads();

    Water w = tile[sy][sx - 1], e = tile[sy][sx + 1], s = tile[sy - 1][sx], n = tile[sy + 1][sx];
    Water fw = flux_x(w), fe = flux_x(e), fs = flux_y(s), fn = flux_y(n);
    int i = y * nx + x;
    next[i] = 0.25 * (w.h + e.h + s.h + n.h) - 0.5 * ratio * (fe.h - fw.h + fn.h - fs.h);
    next[plane + i] = 0.25 * (w.hu + e.hu + s.hu + n.hu) - 0.5 * ratio * (fe.hu - fw.hu + fn.hu - fs.hu);
    next[2 * plane + i] = 0.25 * (w.hv + e.hv + s.hv + n.hv) - 0.5 * ratio * (fe.hv - fw.hv + fn.hv - fs.hv);
}

// The number of triangles on each edge, by merging the sorted neighbours of its two ends.
__global__ void edge_triangles(int edges, const int *__restrict__ offsets, const int *__restrict__ from,
                               const int *__restrict__ to, int *__restrict__ support) {
    for (int e = blockIdx.x * blockDim.x + threadIdx.x; e < edges; e += gridDim.x * blockDim.x) {
        int u = from[e], v = to[e];
        int i = offsets[u], i_end = offsets[u + 1], j = offsets[v], j_end = offsets[v + 1];
        int count = 0;
        while (i < i_end && j < j_end) {
            int a = to[i], b = to[j];
            if (a == b) count++;
            if (a <= b) i++;
            if (a >= b) j++;
        }
        support[e] = count;
    }
}

struct Pcg {
    uint32_t state;
    __device__ explicit Pcg(uint32_t seed) : state(seed * 2654435761u + 12345u) {}
    // In (0, 1].
    __device__ float uniform() {
        state = state * 747796405u + 2891336453u;
        uint32_t word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
        return ((((word >> 22) ^ word) >> 8) + 1) * 0x1p-24f;
    }
    __device__ float2 normals() {
        float radius = sqrtf(-2.0f * __logf(uniform())), s, c;
        __sincosf(6.2831853f * uniform(), &s, &c);
        return make_float2(radius * c, radius * s);
    }
};

// An interest rate cap under a two-factor Gaussian model, by Monte Carlo. Each warp writes the mean of its paths.
__global__ void rate_cap(int paths, int steps, float dt, float strike, float rho, const float *__restrict__ curve,
                         float *__restrict__ means) {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    Pcg rng(id);
    float root = sqrtf(dt), rest = sqrtf(1.0f - rho * rho);
    float fast = 0.0f, slow = 0.0f, integral = 0.0f, value = 0.0f;
    for (int t = 0; t < steps; ++t) {
        float2 z = rng.normals();
        fast += -0.8f * fast * dt + 0.015f * root * z.x;
        slow += -0.05f * slow * dt + 0.008f * root * (rho * z.x + rest * z.y);
        float rate = curve[t] + fast + slow;
        integral += rate * dt;
        value += __expf(-integral) * fmaxf(rate - strike, 0.0f) * dt;
    }
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(FULL_MASK, value, offset);
    if (id % warpSize == 0 && id < paths) means[id / warpSize] = value / warpSize;
}

__device__ float ground(const float *heights, int side, float x, float y) {
    x = fminf(fmaxf(x, 0.0f), side - 1.001f);
    y = fminf(fmaxf(y, 0.0f), side - 1.001f);
    int ix = (int)x, iy = (int)y;
    float fx = x - ix, fy = y - iy;
    const float *p = heights + iy * side + ix;
    float near = p[0] + fx * (p[1] - p[0]), far = p[side] + fx * (p[side + 1] - p[side]);
    return near + fy * (far - near);
}

// Lights a height map. A ray marches towards the sun in growing steps, and its closest pass gives a soft shadow.
__global__ void shade_terrain(int side, float peak, float sun_x, float sun_y, float sun_z,
                              const float *__restrict__ heights, float4 *__restrict__ image) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= side || y >= side) return;
    float h = heights[y * side + x];
    float3 normal = make_float3(heights[y * side + max(x - 1, 0)] - heights[y * side + min(x + 1, side - 1)],
                                heights[max(y - 1, 0) * side + x] - heights[min(y + 1, side - 1) * side + x], 2.0f);
    float light = (normal.x * sun_x + normal.y * sun_y + normal.z * sun_z) *
                  rsqrtf(normal.x * normal.x + normal.y * normal.y + normal.z * normal.z);
    if (light > 0.0f) {
        float open = 1.0f;
        for (float t = 2.0f; t < side; t = t * 1.125f + 1.0f) {
            float z = h + t * sun_z;
            if (z - 0.125f * t > peak) break;
            open = fminf(open, 8.0f * (z - ground(heights, side, x + t * sun_x, y + t * sun_y)) / t);
            if (open <= 0.0f) break;
        }
        open = __saturatef(open);
        light *= open * open * (3.0f - 2.0f * open);
    } else {
        light = 0.0f;
    }
    float snow = __saturatef(4.0f * h / peak - 2.5f);
    image[y * side + x] = make_float4((0.3f + 0.7f * snow) * (0.15f + light), (0.5f + 0.5f * snow) * (0.2f + light),
                                      (0.2f + 0.8f * snow) * (0.3f + 0.8f * light), 1.0f);
}

__device__ inline float3 operator-(float3 a, float3 b) { return make_float3(a.x - b.x, a.y - b.y, a.z - b.z); }
__device__ inline void atomic_add3(float3 *to, float3 v) {
    atomicAdd(&to->x, v.x);
    atomicAdd(&to->y, v.y);
    atomicAdd(&to->z, v.z);
}

// Each triangle of a mesh adds its normal, weighted by area, to its three vertices.
__global__ void vertex_normals(int faces, int vertices, const int3 *__restrict__ corners,
                               const float3 *__restrict__ points, float3 *normals) {
    int f = blockIdx.x * blockDim.x + threadIdx.x;
    if (f < faces) {
        int3 c = corners[f];
        float3 a = points[c.y] - points[c.x], b = points[c.z] - points[c.x];
        float3 n = make_float3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
        atomic_add3(normals + c.x, n);
        atomic_add3(normals + c.y, n);
        atomic_add3(normals + c.z, n);
    }
}

// Run-length codes each tile of 256 values below 2^16. A run is its length << 16 | its value, and a tile's runs are
// packed at the start of its slot. n is a multiple of 256.
__global__ void run_length_tiles(int n, const unsigned short *__restrict__ values, unsigned *__restrict__ runs) {
    __shared__ unsigned short tile[256];
    __shared__ int starts[257], totals[8];
    const int tid = threadIdx.x, lane = tid % 32, warp = tid / 32, base = blockIdx.x * 256;
    tile[tid] = values[base + tid];
    __syncthreads();

    const bool head = tid == 0 || tile[tid] != tile[tid - 1];
    int rank = head;
#pragma unroll
    for (int delta = 1; delta < 32; delta *= 2) {
        int other = __shfl_up_sync(FULL_MASK, rank, delta);
        if (lane >= delta) rank += other;
    }
    if (lane == 31) totals[warp] = rank;
    const int count = __syncthreads_count(head);
    for (int w = 0; w < warp; w++) rank += totals[w];
    if (head) starts[rank - 1] = tid;
    if (tid == 0) starts[count] = 256;
    __syncthreads();

    if (tid < count) runs[base + tid] = (starts[tid + 1] - starts[tid]) << 16 | tile[starts[tid]];
}

__device__ __forceinline__ unsigned char blend(int over, int under, int alpha) {
    return (over * alpha + under * (255 - alpha) + 127) / 255;
}

// Lays an RGBA image over another, with an opacity from 0 to 255 for the whole layer.
__global__ void composite_layer(int width, int height, int opacity, const uchar4 *__restrict__ layer,
                                const uchar4 *__restrict__ canvas, uchar4 *__restrict__ result) {
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) {
        uchar4 top = layer[y * width + x], bottom = canvas[y * width + x];
        int alpha = (top.w * opacity + 127) / 255;
        result[y * width + x] = make_uchar4(blend(top.x, bottom.x, alpha), blend(top.y, bottom.y, alpha),
                                            blend(top.z, bottom.z, alpha), blend(255, bottom.w, alpha));
    }
}

// 0/1 knapsack, a block for each problem: the best value at every capacity up to `limit`, which is below MAX_LOAD.
constexpr int MAX_LOAD = 2048;
__global__ void knapsack_batch(int problems, int items, int limit, const int *__restrict__ weights,
                               const int *__restrict__ values, int *__restrict__ best) {
    __shared__ int rows[2][MAX_LOAD];
    int *previous = rows[0], *current = rows[1];
    for (int c = threadIdx.x; c <= limit; c += blockDim.x) previous[c] = 0;
    __syncthreads();
    for (int item = 0; item < items; item++) {
        int weight = weights[blockIdx.x * items + item], value = values[blockIdx.x * items + item];
        for (int c = threadIdx.x; c <= limit; c += blockDim.x) {
            if (c < weight)
                current[c] = previous[c];
            else
                current[c] = max(previous[c], previous[c - weight] + value);
        }
        __syncthreads();
        int *spare = previous;
        previous = current;
        current = spare;
    }
    for (int c = threadIdx.x; c <= limit; c += blockDim.x) best[blockIdx.x * (limit + 1) + c] = previous[c];
}

// A dense layer whose weights and inputs are +1 or -1, packed 64 to a word. All sizes are multiples of 16.
__global__ void binary_dense(int batch, int outputs, int words, const unsigned long long *__restrict__ x,
                             const unsigned long long *__restrict__ w, const float *__restrict__ scale,
                             const float *__restrict__ bias, float *__restrict__ y) {
    __shared__ unsigned long long xs[16][17], ws[16][17];
    int tx = threadIdx.x, ty = threadIdx.y;
    int sample = blockIdx.y * 16 + ty, unit = blockIdx.x * 16 + tx;
    int differing = 0;
    for (int k = 0; k < words; k += 16) {
        xs[ty][tx] = x[sample * words + k + tx];
        ws[ty][tx] = w[(blockIdx.x * 16 + ty) * words + k + tx];
        __syncthreads();
#pragma unroll
        for (int j = 0; j < 16; j++) differing += __popcll(xs[ty][j] ^ ws[tx][j]);
        __syncthreads();
    }
    y[sample * outputs + unit] = (64 * words - 2 * differing) * scale[unit] + bias[unit];
}

// The log-likelihood of each point under a mixture of diagonal Gaussians. points is [n][MIX_DIM].
constexpr int MIX_DIM = 12, MAX_COMPONENTS = 128;
__global__ void mixture_likelihood(int n, int components, const float *__restrict__ points,
                                   const float *__restrict__ means, const float *__restrict__ precisions,
                                   const float *__restrict__ log_weights, float *__restrict__ out) {
    __shared__ float2 model[MAX_COMPONENTS][MIX_DIM];
    for (int j = threadIdx.x; j < components * MIX_DIM; j += blockDim.x)
        model[j / MIX_DIM][j % MIX_DIM] = make_float2(means[j], precisions[j]);
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        float p[MIX_DIM];
#pragma unroll
        for (int d = 0; d < MIX_DIM; d++) p[d] = points[i * MIX_DIM + d];
        float top = -1e30f, sum = 0.0f;
        for (int c = 0; c < components; c++) {
            float distance = 0.0f;
#pragma unroll
            for (int d = 0; d < MIX_DIM; d++) {
                float delta = p[d] - model[c][d].x;
                distance += delta * delta * model[c][d].y;
            }
            float score = log_weights[c] - 0.5f * distance;
            if (score > top) {
                sum = sum * expf(top - score) + 1.0f;
                top = score;
            } else {
                sum += expf(score - top);
            }
        }
        out[i] = top + logf(sum);
    }
}

__device__ __forceinline__ unsigned bucket_of(unsigned key, unsigned salt, unsigned buckets) {
    key = (key ^ salt) * 0x85ebca6bu;
    key = (key ^ (key >> 15)) * 0xc2b2ae35u;
    return __umulhi(key, buckets);
}

// Looks keys up in a table where each has a choice of two buckets of four slots. A missing key gives -1.
__global__ void cuckoo_find(int n, unsigned buckets, const uint4 *__restrict__ keys, const int *__restrict__ values,
                            const unsigned *__restrict__ queries, int *__restrict__ answers) {
    int tid = threadIdx.x + blockDim.x * blockIdx.x;
    if (tid >= n) return;
    unsigned key = queries[tid];
    int answer = -1;
    for (unsigned choice = 0; choice < 2; ++choice) {
        unsigned b = bucket_of(key, choice * 0x9e3779b9u, buckets);
        uint4 held = __ldg(keys + b);
        int slot = held.x == key ? 0 : held.y == key ? 1 : held.z == key ? 2 : held.w == key ? 3 : -1;
        if (slot >= 0) {
            answer = values[4 * b + slot];
            break;
        }
    }
    answers[tid] = answer;
}

// The gradient of log-softmax, a thread for each row.
__global__ void log_softmax_backward(int rows, int classes, const float *log_probs, const float *grad_out,
                                     float *grad_in) {
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r < rows) {
        float sum = 0;
        for (int c = 0; c < classes; c++) sum += grad_out[r * classes + c];
        for (int c = 0; c < classes; c++)
            grad_in[r * classes + c] = grad_out[r * classes + c] - expf(log_probs[r * classes + c]) * sum;
    }
}
