// Sixteen kernels written for a GPU, with no thought for a CPU.
#include <cfloat>
#include <cstdint>
#include <cuda_fp16.h>

#define ALL_LANES 0xffffffffu

template <typename T>
__device__ __forceinline__ T warp_reduce_sum(T v) {
#pragma unroll
    for (int delta = 16; delta > 0; delta /= 2) v += __shfl_down_sync(ALL_LANES, v, delta);
    return v;
}

// Sums both members over the block, and gives every thread the result.
__device__ float2 block_reduce_sum(float2 v) {
    __shared__ float2 partial[32];
    __shared__ float2 total;
    const int lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
    v.x = warp_reduce_sum(v.x);
    v.y = warp_reduce_sum(v.y);
    if (lane == 0) partial[warp] = v;
    __syncthreads();
    if (warp == 0) {
        v = lane < blockDim.x / 32 ? partial[lane] : make_float2(0.0f, 0.0f);
        v.x = warp_reduce_sum(v.x);
        v.y = warp_reduce_sum(v.y);
        if (lane == 0) total = v;
    }
    __syncthreads();
    return total;
}

// Layer normalisation with a scale and a shift for each sample, as in a diffusion transformer. A block for each token.
__global__ void adaptive_layernorm(int samples, int tokens, int dim, const float *__restrict__ x,
                                   const float *__restrict__ scale, const float *__restrict__ shift,
                                   float *__restrict__ out) {
    const size_t offset = ((size_t)blockIdx.y * tokens + blockIdx.x) * dim;
    float2 sums = make_float2(0.0f, 0.0f);
    for (int i = threadIdx.x; i < dim; i += blockDim.x) {
        const float v = x[offset + i];
        sums.x += v;
        sums.y += v * v;
    }
    sums = block_reduce_sum(sums);
    const float mean = sums.x / dim;
    const float rstd = rsqrtf(sums.y / dim - mean * mean + 1e-6f);
    for (int i = threadIdx.x; i < dim; i += blockDim.x) {
        const int c = blockIdx.y * dim + i;
        out[offset + i] = (x[offset + i] - mean) * rstd * (1.0f + scale[c]) + shift[c];
    }
}

// Block-sparse attention: each tile of 32 queries sees `picks` listed tiles of keys. Four threads share a query, and
// each holds a quarter of its dimensions. The arrays are [head][n][DIM].
constexpr int DIM = 64, SPAN = 32, QUARTER = DIM / 4;
__global__ void __launch_bounds__(4 * SPAN)
sparse_attention(int heads, int n, int picks, const int *__restrict__ layout, const float *__restrict__ q,
                 const float *__restrict__ k, const float *__restrict__ v, float *__restrict__ out) {
    __shared__ __align__(16) float k_tile[SPAN * DIM];
    __shared__ __align__(16) float v_tile[SPAN * DIM];
    const int part = threadIdx.x % 4, query = blockIdx.x * SPAN + threadIdx.x / 4;
    const size_t head = (size_t)blockIdx.y * n * DIM;
    const int *list = layout + (blockIdx.y * gridDim.x + blockIdx.x) * picks;

    float q_reg[QUARTER], o_reg[QUARTER] = {0.0f};
#pragma unroll
    for (int d = 0; d < QUARTER; ++d) q_reg[d] = 0.125f * q[head + query * DIM + 4 * d + part];
    float m = -INFINITY, l = 0.0f;

    for (int p = 0; p < picks; ++p) {
        const float4 *k_src = reinterpret_cast<const float4 *>(k + head + list[p] * SPAN * DIM);
        const float4 *v_src = reinterpret_cast<const float4 *>(v + head + list[p] * SPAN * DIM);
        for (int i = threadIdx.x; i < SPAN * DIM / 4; i += blockDim.x) {
            reinterpret_cast<float4 *>(k_tile)[i] = k_src[i];
            reinterpret_cast<float4 *>(v_tile)[i] = v_src[i];
        }
        __syncthreads();

        float s[SPAN], m_new = m;
#pragma unroll
        for (int j = 0; j < SPAN; ++j) {
            float dot = 0.0f;
#pragma unroll
            for (int d = 0; d < QUARTER; ++d) dot = fmaf(q_reg[d], k_tile[j * DIM + 4 * d + part], dot);
            dot += __shfl_xor_sync(ALL_LANES, dot, 1);
            dot += __shfl_xor_sync(ALL_LANES, dot, 2);
            s[j] = dot;
            m_new = fmaxf(m_new, dot);
        }
        const float correction = __expf(m - m_new);
        m = m_new;
        l *= correction;
#pragma unroll
        for (int d = 0; d < QUARTER; ++d) o_reg[d] *= correction;
#pragma unroll
        for (int j = 0; j < SPAN; ++j) {
            const float w = __expf(s[j] - m);
            l += w;
#pragma unroll
            for (int d = 0; d < QUARTER; ++d) o_reg[d] = fmaf(w, v_tile[j * DIM + 4 * d + part], o_reg[d]);
        }
        __syncthreads();
    }
#pragma unroll
    for (int d = 0; d < QUARTER; ++d) out[head + query * DIM + 4 * d + part] = o_reg[d] / l;
}

// silu(X G) * (X U), the first half of a gated MLP. 16 x 16 threads make a 64 x 64 tile of both products.
#define TILE 64
#define DEPTH 16
#define WORK 4
__global__ void swiglu_projection(int M, int N, int K, const float *__restrict__ X, const float *__restrict__ G,
                                  const float *__restrict__ U, float *__restrict__ out) {
    __shared__ float sX[TILE][DEPTH + 1];
    __shared__ float sG[DEPTH][TILE];
    __shared__ float sU[DEPTH][TILE];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int row0 = blockIdx.y * TILE, col0 = blockIdx.x * TILE;
    float gate[WORK][WORK] = {}, up[WORK][WORK] = {};

    for (int k0 = 0; k0 < K; k0 += DEPTH) {
#pragma unroll
        for (int w = 0; w < WORK; w++) {
            sX[ty + 16 * w][tx] = X[(row0 + ty + 16 * w) * K + k0 + tx];
            sG[ty][tx + 16 * w] = G[(k0 + ty) * N + col0 + tx + 16 * w];
            sU[ty][tx + 16 * w] = U[(k0 + ty) * N + col0 + tx + 16 * w];
        }
        __syncthreads();
#pragma unroll
        for (int kk = 0; kk < DEPTH; kk++) {
            float g[WORK], u[WORK];
#pragma unroll
            for (int j = 0; j < WORK; j++) {
                g[j] = sG[kk][tx + 16 * j];
                u[j] = sU[kk][tx + 16 * j];
            }
#pragma unroll
            for (int i = 0; i < WORK; i++) {
                const float a = sX[ty + 16 * i][kk];
#pragma unroll
                for (int j = 0; j < WORK; j++) {
                    gate[i][j] += a * g[j];
                    up[i][j] += a * u[j];
                }
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < WORK; i++)
#pragma unroll
        for (int j = 0; j < WORK; j++)
            out[(row0 + ty + 16 * i) * N + col0 + tx + 16 * j] = gate[i][j] / (1.0f + __expf(-gate[i][j])) * up[i][j];
}

// A 3 x 3 x 3 convolution layer without padding, with bias and leaky ReLU. The output is [map][side]^3 and the input
// [channel][side + 2]^3. A thread makes one voxel of four maps, whose filters are in shared memory.
constexpr int MAX_CHANNELS = 32, MAPS = 4, TAPS = 27;
__global__ void conv3d_valid(int channels, int maps, int side, const float *__restrict__ in,
                             const float *__restrict__ weight, const float *__restrict__ bias,
                             float *__restrict__ out) {
    __shared__ float filters[MAPS][MAX_CHANNELS * TAPS];
    const int map0 = blockIdx.y * MAPS;
    for (int m = 0; m < MAPS; m++)
        for (int i = threadIdx.x; i < channels * TAPS; i += blockDim.x)
            filters[m][i] = weight[(map0 + m) * channels * TAPS + i];
    __syncthreads();

    const int voxels = side * side * side, pitch = side + 2;
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= voxels) return;
    const int x = index % side, y = index / side % side, z = index / (side * side);

    float sum[MAPS] = {0.0f, 0.0f, 0.0f, 0.0f};
    for (int c = 0; c < channels; c++) {
#pragma unroll
        for (int dz = 0; dz < 3; dz++)
#pragma unroll
            for (int dy = 0; dy < 3; dy++)
#pragma unroll
                for (int dx = 0; dx < 3; dx++) {
                    const float value = __ldg(&in[((c * pitch + z + dz) * pitch + y + dy) * pitch + x + dx]);
#pragma unroll
                    for (int m = 0; m < MAPS; m++) sum[m] += value * filters[m][c * TAPS + dz * 9 + dy * 3 + dx];
                }
    }
#pragma unroll
    for (int m = 0; m < MAPS; m++) {
        const float r = sum[m] + bias[map0 + m];
        out[(map0 + m) * voxels + index] = r > 0.0f ? r : 0.1f * r;
    }
}

// A step of the Cahn-Hilliard equation. The field has two ghost cells on each side, and the output has none. The
// chemical potential of a tile and its rim stays in shared memory.
#define BX 32
#define BY 8
__global__ void cahn_hilliard(int nx, int ny, double kappa, double dt, const double *__restrict__ phi,
                              double *__restrict__ out) {
    __shared__ double c[BY + 4][BX + 4];
    __shared__ double mu[BY + 2][BX + 2];
    const int x0 = blockIdx.x * BX, y0 = blockIdx.y * BY;

    for (int j = threadIdx.y; j < BY + 4; j += BY)
        for (int i = threadIdx.x; i < BX + 4; i += BX) c[j][i] = phi[(y0 + j) * (nx + 4) + x0 + i];
    __syncthreads();

    for (int j = threadIdx.y; j < BY + 2; j += BY)
        for (int i = threadIdx.x; i < BX + 2; i += BX) {
            double p = c[j + 1][i + 1];
            double laplacian = c[j + 1][i] + c[j + 1][i + 2] + c[j][i + 1] + c[j + 2][i + 1] - 4.0 * p;
            mu[j][i] = p * p * p - p - kappa * laplacian;
        }
    __syncthreads();

    const int i = threadIdx.x + 1, j = threadIdx.y + 1;
    out[(y0 + threadIdx.y) * nx + x0 + threadIdx.x] =
        c[j + 1][i + 1] + dt * (mu[j][i - 1] + mu[j][i + 1] + mu[j - 1][i] + mu[j + 1][i] - 4.0 * mu[j][i]);
}

// One level of the backward pass of Brandes's betweenness centrality. Eight lanes share each vertex of the level.
constexpr int TEAM = 8;
__global__ void betweenness_level(int count, int depth, const int *__restrict__ frontier,
                                  const int *__restrict__ row_ptr, const int *__restrict__ col_idx,
                                  const int *__restrict__ dist, const float *__restrict__ sigma,
                                  const float *__restrict__ delta, float *__restrict__ out) {
    const int tid = blockIdx.x * blockDim.x + threadIdx.x;
    const int item = tid / TEAM, member = tid % TEAM;
    float sum = 0.0f;
    int v = -1;
    if (item < count) {
        v = frontier[item];
        const int end = row_ptr[v + 1];
        for (int e = row_ptr[v] + member; e < end; e += TEAM) {
            const int w = col_idx[e];
            if (dist[w] == depth + 1) sum += (1.0f + delta[w]) / sigma[w];
        }
    }
    for (int offset = TEAM / 2; offset > 0; offset >>= 1) sum += __shfl_down_sync(ALL_LANES, sum, offset, TEAM);
    if (v >= 0 && member == 0) out[item] = sigma[v] * sum;
}

// A 32-bit permuted congruential generator.
struct Random {
    uint32_t state;
    __device__ explicit Random(uint32_t seed) : state(seed * 0x9e3779b9u + 1u) { state = bits(); }
    __device__ uint32_t bits() {
        state = state * 747796405u + 2891336453u;
        uint32_t word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
        return (word >> 22) ^ word;
    }
    __device__ float uniform() { return ((bits() >> 9) + 0.5f) * (1.0f / 8388608.0f); }
};

// The loss of a loan book by Monte Carlo, with one normal factor driving logistic default rates. A scenario for each
// thread. The output is the total loss, and the total beyond `attachment`.
__global__ void credit_losses(int scenarios, int loans, float attachment, const float *__restrict__ score,
                              const float *__restrict__ loading, const float *__restrict__ exposure, float *out) {
    float total = 0.0f, excess = 0.0f;
    for (int s = blockIdx.x * blockDim.x + threadIdx.x; s < scenarios; s += gridDim.x * blockDim.x) {
        Random rng(s);
        const float radius = sqrtf(-2.0f * __logf(rng.uniform()));
        const float factor = radius * __cosf(6.2831853f * rng.uniform());
        float loss = 0.0f;
        for (int i = 0; i < loans; i++) {
            const float chance = __fdividef(1.0f, 1.0f + __expf(score[i] + loading[i] * factor));
            if (rng.uniform() < chance) loss += exposure[i];
        }
        total += loss;
        excess += fmaxf(loss - attachment, 0.0f);
    }
    total = warp_reduce_sum(total);
    excess = warp_reduce_sum(excess);
    if (threadIdx.x % warpSize == 0) {
        atomicAdd(&out[0], total);
        atomicAdd(&out[1], excess);
    }
}

__device__ inline float3 operator+(float3 a, float3 b) { return make_float3(a.x + b.x, a.y + b.y, a.z + b.z); }
__device__ inline float3 operator-(float3 a, float3 b) { return make_float3(a.x - b.x, a.y - b.y, a.z - b.z); }
__device__ inline float3 operator*(float s, float3 a) { return make_float3(s * a.x, s * a.y, s * a.z); }
__device__ inline float length(float3 a) { return sqrtf(a.x * a.x + a.y * a.y + a.z * a.z); }

__device__ inline float smooth_min(float a, float b, float k) {
    float h = fmaxf(k - fabsf(a - b), 0.0f) / k;
    return fminf(a, b) - 0.25f * k * h * h;
}

// The distance to a torus blended with some balls (centre and radius).
__device__ float scene_distance(float3 p, int count, const float4 *balls) {
    float ring = sqrtf(p.x * p.x + p.z * p.z) - 1.5f;
    float d = sqrtf(ring * ring + p.y * p.y) - 0.35f;
    for (int i = 0; i < count; i++) {
        float4 b = balls[i];
        d = smooth_min(d, length(p - make_float3(b.x, b.y, b.z)) - b.w, 0.4f);
    }
    return d;
}

// Marches a cone through a distance field. Each step near the surface covers part of the pixel, which smooths edges.
__global__ void march_cones(int width, int height, int count, const float4 *__restrict__ balls,
                            float *__restrict__ image) {
    int x = threadIdx.x + blockIdx.x * blockDim.x;
    int y = threadIdx.y + blockIdx.y * blockDim.y;
    if (x >= width || y >= height) return;
    float u = (x + 0.5f - 0.5f * width) / height, v = (y + 0.5f - 0.5f * height) / height;
    const float3 eye = make_float3(0.0f, 3.0f, -4.0f), light = make_float3(0.48f, 0.8f, -0.36f);
    float3 dir = make_float3(u, 0.8f * v - 0.6f, 0.6f * v + 0.8f);
    dir = (1.0f / length(dir)) * dir;

    float t = 2.0f, clear = 1.0f, grey = 0.0f;
    for (int step = 0; step < 64 && t < 9.0f && clear > 1e-5f; step++) {
        float3 p = eye + t * dir;
        float d = scene_distance(p, count, balls), cone = 2.0f * t / height;
        if (d < cone) {
            float cover = __saturatef(1.0f - d / cone);
            float diffuse = __saturatef((scene_distance(p + 0.1f * light, count, balls) - d) * 10.0f);
            grey += clear * cover * (0.25f + 0.75f * diffuse);
            clear *= 1.0f - cover;
        }
        t += fmaxf(d, 0.5f * cone);
    }
    image[y * width + x] = grey + clear * (0.5f + 0.3f * v);
}

// Grey-level co-occurrence counts, for the neighbours to the right and below. Each block counts in shared memory.
#define LEVELS 32
__global__ void cooccurrence(int width, int height, const unsigned char *image, unsigned int *counts) {
    __shared__ unsigned int local[2 * LEVELS * LEVELS];
    const int t = threadIdx.y * blockDim.x + threadIdx.x, threads = blockDim.x * blockDim.y;
    for (int i = t; i < 2 * LEVELS * LEVELS; i += threads) local[i] = 0;
    __syncthreads();

    for (int y = blockIdx.y * blockDim.y + threadIdx.y; y < height - 1; y += gridDim.y * blockDim.y)
        for (int x = blockIdx.x * blockDim.x + threadIdx.x; x < width - 1; x += gridDim.x * blockDim.x) {
            int here = image[y * width + x] >> 3;
            int right = image[y * width + x + 1] >> 3;
            int below = image[(y + 1) * width + x] >> 3;
            atomicAdd(&local[here * LEVELS + right], 1u);
            atomicAdd(&local[(LEVELS + here) * LEVELS + below], 1u);
        }
    __syncthreads();

    for (int i = t; i < 2 * LEVELS * LEVELS; i += threads)
        if (local[i]) atomicAdd(&counts[i], local[i]);
}

// The local step of a sample sort: each block groups its 512 keys, stably, into the 16 buckets between 15 splitters.
constexpr int BUCKETS = 16, CHUNK = 512, WARPS = CHUNK / 32;
__global__ void __launch_bounds__(CHUNK)
sample_partition(int n, const float *__restrict__ splitters, const float *__restrict__ keys, float *__restrict__ out) {
    __shared__ float bounds[BUCKETS - 1];
    __shared__ int offsets[WARPS][BUCKETS];
    __shared__ int starts[BUCKETS];
    const int t = threadIdx.x, lane = t % 32, warp = t / 32, base = blockIdx.x * CHUNK;
    if (t < BUCKETS - 1) bounds[t] = splitters[t];
    if (lane < BUCKETS) offsets[warp][lane] = 0;
    __syncthreads();

    const float key = keys[base + t];
    int bucket = 0;
#pragma unroll
    for (int step = BUCKETS / 2; step > 0; step >>= 1)
        if (key >= bounds[bucket + step - 1]) bucket += step;

    unsigned peers = ALL_LANES;
#pragma unroll
    for (int bit = 1; bit < BUCKETS; bit <<= 1) {
        const unsigned votes = __ballot_sync(ALL_LANES, bucket & bit);
        peers &= bucket & bit ? votes : ~votes;
    }
    const int rank = __popc(peers & ((1u << lane) - 1));
    if (rank == 0) offsets[warp][bucket] = __popc(peers);
    __syncthreads();

    if (warp == 0) {
        int size = 0;
        if (lane < BUCKETS)
            for (int w = 0; w < WARPS; w++) {
                const int count = offsets[w][lane];
                offsets[w][lane] = size;
                size += count;
            }
        int scan = size;
        for (int d = 1; d < BUCKETS; d <<= 1) {
            const int other = __shfl_up_sync(ALL_LANES, scan, d);
            if (lane >= d) scan += other;
        }
        if (lane < BUCKETS) starts[lane] = scan - size;
    }
    __syncthreads();
    out[base + starts[bucket] + offsets[warp][bucket] + rank] = key;
}

__device__ __forceinline__ unsigned char clip8(int v) { return min(max(v, 0), 255); }

// An NV12 video frame to RGBA (BT.709, in fixed point). A thread converts the 2 x 2 pixels that share a chroma pair.
__global__ void nv12_to_rgba(int width, int height, const uint8_t *__restrict__ luma, const uchar2 *__restrict__ chroma,
                             uchar4 *__restrict__ rgba) {
    const int cx = blockIdx.x * blockDim.x + threadIdx.x;
    const int cy = blockIdx.y * blockDim.y + threadIdx.y;
    if (2 * cx >= width || 2 * cy >= height) return;
    const uchar2 uv = chroma[cy * (width / 2) + cx];
    const int u = uv.x - 128, v = uv.y - 128;
    const int red = 459 * v, green = -55 * u - 136 * v, blue = 541 * u;
#pragma unroll
    for (int dy = 0; dy < 2; dy++)
#pragma unroll
        for (int dx = 0; dx < 2; dx++) {
            const int at = (2 * cy + dy) * width + 2 * cx + dx;
            const int y = 298 * (luma[at] - 16) + 128;
            rgba[at] = make_uchar4(clip8((y + red) >> 8), clip8((y + green) >> 8), clip8((y + blue) >> 8), 255);
        }
}

// The cost of the cheapest vertical seam that ends at each pixel of an image's last row. A block for each image, with
// two rows of the table in shared memory.
constexpr int MAX_WIDTH = 1024;
__global__ void seam_costs(int images, int height, int width, const unsigned short *__restrict__ energy,
                           int *__restrict__ out) {
    __shared__ int rows[2][MAX_WIDTH];
    energy += (size_t)blockIdx.x * height * width;
    int *previous = rows[0], *current = rows[1];
    for (int x = threadIdx.x; x < width; x += blockDim.x) previous[x] = energy[x];
    __syncthreads();

    for (int y = 1; y < height; y++) {
        for (int x = threadIdx.x; x < width; x += blockDim.x) {
            int best = previous[x];
            if (x > 0) best = min(best, previous[x - 1]);
            if (x < width - 1) best = min(best, previous[x + 1]);
            current[x] = best + energy[y * width + x];
        }
        __syncthreads();
        int *spare = previous;
        previous = current;
        current = spare;
    }
    for (int x = threadIdx.x; x < width; x += blockDim.x) out[blockIdx.x * width + x] = previous[x];
}

// A matrix of -1, 0 and 1 times an int8 vector, a warp for each row. A weight is stored plus one, in two bits. Bits 2p
// and 2p + 1 of a row's byte j belong to column j + p cols / 4.
__global__ void matvec_ternary(int rows, int cols, float x_scale, const uint32_t *__restrict__ packed,
                               const __half *__restrict__ row_scale, const int8_t *__restrict__ x,
                               float *__restrict__ out) {
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) >> 5, lane = threadIdx.x & 31;
    if (row >= rows) return;
    const int words = cols / 16;
    const int *x4 = reinterpret_cast<const int *>(x);
    int acc = 0;
    for (int i = lane; i < words; i += 32) {
        const uint32_t word = packed[(size_t)row * words + i];
#pragma unroll
        for (int p = 0; p < 4; p++) {
            const int w4 = __vsub4((word >> (2 * p)) & 0x03030303u, 0x01010101u);
            acc = __dp4a(w4, x4[p * words + i], acc);
        }
    }
    acc = warp_reduce_sum(acc);
    if (lane == 0) out[row] = acc * x_scale * __half2float(row_scale[row]);
}

// The membership step of fuzzy c-means, with exponent 2. points is [n][DIMS], and the output is [CLUSTERS][n].
constexpr int DIMS = 24, CLUSTERS = 32;
__global__ void fuzzy_memberships(int n, const float *__restrict__ points, const float *__restrict__ centres,
                                  float *__restrict__ out) {
    __shared__ float s_centres[CLUSTERS][DIMS];
    for (int i = threadIdx.x; i < CLUSTERS * DIMS; i += blockDim.x) s_centres[i / DIMS][i % DIMS] = centres[i];
    __syncthreads();

    const int idx = blockIdx.x * blockDim.x + threadIdx.x;
    if (idx < n) {
        float point[DIMS], closeness[CLUSTERS], total = 0.0f;
#pragma unroll
        for (int d = 0; d < DIMS; ++d) point[d] = points[idx * DIMS + d];
#pragma unroll
        for (int c = 0; c < CLUSTERS; ++c) {
            float dist = 1e-12f;
#pragma unroll
            for (int d = 0; d < DIMS; ++d) {
                const float diff = point[d] - s_centres[c][d];
                dist += diff * diff;
            }
            closeness[c] = 1.0f / dist;
            total += closeness[c];
        }
        const float norm = 1.0f / total;
#pragma unroll
        for (int c = 0; c < CLUSTERS; ++c) out[c * n + idx] = closeness[c] * norm;
    }
}

struct Entry {
    unsigned key;
    int amount;
    int next;  // -1 ends a chain
};

// The probe side of a hash join on a chained table: each row's quantity times the amounts of all its matches.
__global__ void join_chains(int n, int bits, const int *__restrict__ heads, const Entry *__restrict__ entries,
                            const unsigned *__restrict__ keys, const int *__restrict__ quantity,
                            long long *__restrict__ out) {
    const int stride = gridDim.x * blockDim.x;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) {
        const unsigned key = keys[i];
        long long sum = 0;
        int at = heads[(key * 2654435761u) >> (32 - bits)];
        while (at != -1) {
            const Entry entry = entries[at];
            if (entry.key == key) sum += entry.amount;
            at = entry.next;
        }
        out[i] = sum * quantity[i];
    }
}

// The expected disparity under a softmax of negated stereo costs, a thread for each pixel. cost is [level][y][x].
__global__ void soft_argmin(int levels, int height, int width, const float *cost, float *disparity) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) {
        float lowest = FLT_MAX;
        for (int d = 0; d < levels; d++) lowest = fminf(lowest, cost[(d * height + y) * width + x]);
        float sum = 0.0f, weighted = 0.0f;
        for (int d = 0; d < levels; d++) {
            float e = expf(lowest - cost[(d * height + y) * width + x]);
            sum += e;
            weighted += d * e;
        }
        disparity[y * width + x] = weighted / sum;
    }
}
