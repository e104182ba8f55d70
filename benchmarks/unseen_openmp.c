// The same sixteen jobs as a CPU programmer writes them: plain loops in a cache-friendly order.
// Compile with `cc -O3 -march=native -ffast-math -fopenmp -fPIC -c`, which gives vector maths.
// Link without -ffast-math, or loading the library changes the process's floating-point mode.
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

static inline int imax(int a, int b) { return a > b ? a : b; }
static inline int imin(int a, int b) { return a < b ? a : b; }
static inline float clamp(float x, float low, float high) { return fminf(fmaxf(x, low), high); }

void head_norm_rotary(int tokens, int heads, const float *restrict x, const float *restrict weight,
                      const int *restrict position, const float *restrict rotation, float *restrict out) {
#pragma omp parallel for
    for (int token = 0; token < tokens; token++)
        for (int head = 0; head < heads; head++) {
            size_t at = ((size_t)token * heads + head) * 128;
            const float *in = x + at, *r = rotation + position[token] * 128;
            float *result = out + at, squares = 0.0f;
            for (int d = 0; d < 128; d++) squares += in[d] * in[d];
            float scale = 1.0f / sqrtf(squares / 128 + 1e-6f);
#pragma omp simd
            for (int d = 0; d < 128; d += 2) {
                float a = in[d] * scale * weight[d], b = in[d + 1] * scale * weight[d + 1];
                result[d] = a * r[d] - b * r[d + 1];
                result[d + 1] = a * r[d + 1] + b * r[d];
            }
        }
}

// A 4 x 16 tile of c = scale a b, summed in registers.
static inline void multiply_tile(int k, float scale, const float *restrict a, int lda, const float *restrict b, int ldb,
                                 float *restrict c, int ldc) {
    float sum[4][16] = {0};
    for (int p = 0; p < k; p++)
        for (int i = 0; i < 4; i++)
#pragma omp simd
            for (int j = 0; j < 16; j++) sum[i][j] += a[i * lda + p] * b[p * ldb + j];
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 16; j++) c[i * ldc + j] = scale * sum[i][j];
}

enum { DIM = 64, CONTEXT = 64 };
void cross_attention(int batch, int queries, const int *restrict lengths, const float *restrict q,
                     const float *restrict k, const float *restrict v, float *restrict out) {
#pragma omp parallel for schedule(dynamic)
    for (int b = 0; b < batch; b++) {
        int length = lengths[b];
        float kt[DIM * CONTEXT], score[4 * CONTEXT];
        for (int j = 0; j < CONTEXT; j++)
            for (int d = 0; d < DIM; d++) kt[d * CONTEXT + j] = k[(b * CONTEXT + j) * DIM + d];
        for (int row = 0; row < queries; row += 4) {
            int at = (b * queries + row) * DIM;
            for (int j = 0; j < length; j += 16)
                multiply_tile(DIM, 0.125f, q + at, DIM, kt + j, CONTEXT, score + j, CONTEXT);
            for (float *s = score; s < score + 4 * CONTEXT; s += CONTEXT) {
                float top = -FLT_MAX, total = 0.0f;
                for (int j = 0; j < length; j++) top = fmaxf(top, s[j]);
                for (int j = 0; j < length; j++) total += s[j] = expf(s[j] - top);
                for (int j = 0; j < length; j++) s[j] /= total;
            }
            for (int d = 0; d < DIM; d += 16)
                multiply_tile(length, 1.0f, score, CONTEXT, v + b * CONTEXT * DIM + d, DIM, out + at + d, DIM);
        }
    }
}

typedef struct { float re, im; } Complex;
void cgemm_prefetch(int m, int n, int k, const Complex *restrict a, const Complex *restrict b, Complex *restrict c) {
#pragma omp parallel for
    for (int col = 0; col < n; col += 16) {
        float b_re[k][16], b_im[k][16];  // a panel of b, with its parts split
        for (int p = 0; p < k; p++)
            for (int j = 0; j < 16; j++) b_re[p][j] = b[p * n + col + j].re, b_im[p][j] = b[p * n + col + j].im;
        for (int row = 0; row < m; row += 2) {
            float re[2][16] = {0}, im[2][16] = {0};
            for (int p = 0; p < k; p++)
                for (int i = 0; i < 2; i++) {
                    Complex z = a[(row + i) * k + p];
#pragma omp simd
                    for (int j = 0; j < 16; j++) {
                        re[i][j] += z.re * b_re[p][j] - z.im * b_im[p][j];
                        im[i][j] += z.re * b_im[p][j] + z.im * b_re[p][j];
                    }
                }
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 16; j++) c[(row + i) * n + col + j] = (Complex){re[i][j], im[i][j]};
        }
    }
}

void conv_downsample(int batch, int height, int width, int cin, int cout, const float *restrict input,
                     const float *restrict weight, const float *restrict bias, float *restrict output) {
    int oh = height / 2, ow = width / 2;
#pragma omp parallel for collapse(2)
    for (int image = 0; image < batch; image++)
        for (int oy = 0; oy < oh; oy++) {
            float rows[3][(width + 1) * cin];  // three input rows, padded on the left
            memset(rows, 0, sizeof rows);
            for (int ky = oy == 0; ky < 3; ky++)
                memcpy(&rows[ky][cin], input + (image * height + 2 * oy + ky - 1) * width * cin,
                       width * cin * sizeof *input);
            for (int co = 0; co < cout; co += 16)
                for (int ox = 0; ox < ow; ox += 4) {
                    float part[3][4][16];
                    for (int ky = 0; ky < 3; ky++)
                        multiply_tile(3 * cin, 1.0f, &rows[ky][2 * ox * cin], 2 * cin,
                                      weight + ky * 3 * cin * cout + co, cout, part[ky][0], 16);
                    for (int p = 0; p < 4; p++) {
                        float *result = output + ((image * oh + oy) * ow + ox + p) * cout + co;
                        for (int j = 0; j < 16; j++) {
                            float y = part[0][p][j] + part[1][p][j] + part[2][p][j] + bias[co + j];
                            result[j] = fmaxf(y, 0.1f * y);
                        }
                    }
                }
        }
}

// Updates cell i from its neighbours to the west, east, south and north.
static inline void water_cell(long i, long w, long e, long s, long n, long plane, double ratio,
                              const double *restrict h, double *restrict next) {
    const double *hu = h + plane, *hv = hu + plane;
    double uw = hu[w] / h[w], ue = hu[e] / h[e], vs = hv[s] / h[s], vn = hv[n] / h[n];
    double dh = hu[e] - hu[w] + hv[n] - hv[s];
    double du = hu[e] * ue - hu[w] * uw + 4.905 * (h[e] * h[e] - h[w] * h[w]) + hu[n] * vn - hu[s] * vs;
    double dv = hv[e] * ue - hv[w] * uw + 4.905 * (h[n] * h[n] - h[s] * h[s]) + hv[n] * vn - hv[s] * vs;
    next[i] = 0.25 * (h[w] + h[e] + h[s] + h[n]) - 0.5 * ratio * dh;
    next[plane + i] = 0.25 * (hu[w] + hu[e] + hu[s] + hu[n]) - 0.5 * ratio * du;
    next[2 * plane + i] = 0.25 * (hv[w] + hv[e] + hv[s] + hv[n]) - 0.5 * ratio * dv;
}

void shallow_water(int nx, int ny, double ratio, const double *restrict state, double *restrict next) {
    long plane = (long)nx * ny;
#pragma omp parallel for
    for (long y = 0; y < ny; y++) {
        long at = y * nx, south = (y + ny - 1) % ny * nx, north = (y + 1) % ny * nx, last = nx - 1;
        water_cell(at, at + last, at + 1, south, north, plane, ratio, state, next);
#pragma omp simd
        for (long x = 1; x < last; x++)
            water_cell(at + x, at + x - 1, at + x + 1, south + x, north + x, plane, ratio, state, next);
        water_cell(at + last, at + last - 1, at, south + last, north + last, plane, ratio, state, next);
    }
}

void edge_triangles(int edges, const int *restrict offsets, const int *restrict from, const int *restrict to,
                    int *restrict support) {
#pragma omp parallel for schedule(dynamic, 1024)
    for (int e = 0; e < edges; e++) {
        int i = offsets[from[e]], i_end = offsets[from[e] + 1], j = offsets[to[e]], j_end = offsets[to[e] + 1];
        int count = 0;
        while (i < i_end && j < j_end) {
            int a = to[i], b = to[j];
            count += a == b;
            i += a <= b;
            j += a >= b;
        }
        support[e] = count;
    }
}

static inline uint32_t pcg_step(uint32_t state) { return state * 747796405u + 2891336453u; }

static inline float pcg_uniform(uint32_t state) {
    uint32_t word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
    return (int)((((word >> 22) ^ word) >> 8) + 1) * 0x1p-24f;
}

void rate_cap(int paths, int steps, float dt, float strike, float rho, const float *restrict curve,
              float *restrict means) {
    float root = sqrtf(dt), rest = sqrtf(1.0f - rho * rho);
#pragma omp parallel for
    for (int group = 0; group < paths / 32; group++) {
        uint32_t state[32];
        float fast[32] = {0}, slow[32] = {0}, integral[32] = {0}, value[32] = {0}, sum = 0.0f;
        for (int i = 0; i < 32; i++) state[i] = (group * 32 + i) * 2654435761u + 12345u;
        for (int t = 0; t < steps; t++)
#pragma omp simd
            for (int i = 0; i < 32; i++) {
                uint32_t s1 = pcg_step(state[i]), s2 = state[i] = pcg_step(s1);
                float radius = sqrtf(-2.0f * logf(pcg_uniform(s1))), angle = 6.2831853f * pcg_uniform(s2);
                // The sine is a shifted cosine, as gcc would pair sinf with cosf into a scalar sincosf.
                float z1 = radius * cosf(angle), z2 = radius * cosf(angle - 1.5707963f);
                fast[i] += -0.8f * fast[i] * dt + 0.015f * root * z1;
                slow[i] += -0.05f * slow[i] * dt + 0.008f * root * (rho * z1 + rest * z2);
                float rate = curve[t] + fast[i] + slow[i];
                integral[i] += rate * dt;
                value[i] += expf(-integral[i]) * fmaxf(rate - strike, 0.0f) * dt;
            }
        for (int i = 0; i < 32; i++) sum += value[i];
        means[group] = sum / 32;
    }
}

static inline float ground(const float *heights, int side, float x, float y) {
    x = clamp(x, 0.0f, side - 1.001f);
    y = clamp(y, 0.0f, side - 1.001f);
    int ix = (int)x, iy = (int)y;
    float fx = x - ix, fy = y - iy;
    const float *p = heights + iy * side + ix;
    float near = p[0] + fx * (p[1] - p[0]), far = p[side] + fx * (p[side + 1] - p[side]);
    return near + fy * (far - near);
}

void shade_terrain(int side, float peak, float sun_x, float sun_y, float sun_z, const float *restrict heights,
                   float *restrict image) {
#pragma omp parallel for schedule(dynamic)
    for (int y = 0; y < side; y++) {
        const float *row = heights + y * side;
        const float *south = y > 0 ? row - side : row, *north = y < side - 1 ? row + side : row;
        for (int x = 0; x < side; x++) {
            float h = row[x], nx = row[imax(x - 1, 0)] - row[imin(x + 1, side - 1)], ny = south[x] - north[x];
            float light = fmaxf((nx * sun_x + ny * sun_y + 2.0f * sun_z) / sqrtf(nx * nx + ny * ny + 4.0f), 0.0f);
            if (light > 0.0f) {
                float open = 1.0f;
                for (float t = 2.0f; t < side && open > 0.0f; t = t * 1.125f + 1.0f) {
                    float z = h + t * sun_z;
                    if (z - 0.125f * t > peak) break;
                    open = fminf(open, 8.0f * (z - ground(heights, side, x + t * sun_x, y + t * sun_y)) / t);
                }
                open = fmaxf(open, 0.0f);
                light *= open * open * (3.0f - 2.0f * open);
            }
            float snow = clamp(4.0f * h / peak - 2.5f, 0.0f, 1.0f), *pixel = image + 4 * (y * side + x);
            pixel[0] = (0.3f + 0.7f * snow) * (0.15f + light);
            pixel[1] = (0.5f + 0.5f * snow) * (0.2f + light);
            pixel[2] = (0.2f + 0.8f * snow) * (0.3f + 0.8f * light);
            pixel[3] = 1.0f;
        }
    }
}

void vertex_normals(int faces, int vertices, const int *restrict corners, const float *restrict points,
                    float *restrict normals) {
#pragma omp parallel for reduction(+ : normals[:3 * vertices])
    for (int f = 0; f < faces; f++) {
        const int *c = corners + 3 * f;
        const float *p = points + 3 * c[0], *q = points + 3 * c[1], *r = points + 3 * c[2];
        float ax = q[0] - p[0], ay = q[1] - p[1], az = q[2] - p[2];
        float bx = r[0] - p[0], by = r[1] - p[1], bz = r[2] - p[2];
        float nx = ay * bz - az * by, ny = az * bx - ax * bz, nz = ax * by - ay * bx;
        for (int j = 0; j < 3; j++) {
            float *sum = normals + 3 * c[j];
            sum[0] += nx, sum[1] += ny, sum[2] += nz;
        }
    }
}

void run_length_tiles(int n, const uint16_t *restrict values, unsigned *restrict runs) {
#pragma omp parallel for
    for (int base = 0; base < n; base += 256) {
        const uint16_t *tile = values + base;
        int starts[257], count = 1;
        starts[0] = 0;
        for (int i = 1; i < 256; i++) {
            starts[count] = i;
            count += tile[i] != tile[i - 1];
        }
        starts[count] = 256;
        for (int r = 0; r < count; r++) runs[base + r] = (starts[r + 1] - starts[r]) << 16 | tile[starts[r]];
    }
}

static inline uint8_t blend(uint8_t over, uint8_t under, uint8_t alpha) {
    return (uint16_t)(over * alpha + under * (255 - alpha) + 127) / 255;
}

void composite_layer(int width, int height, int opacity, const uint8_t *restrict layer, const uint8_t *restrict canvas,
                     uint8_t *restrict result) {
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        const uint8_t *top = layer + 4L * y * width, *bottom = canvas + 4L * y * width;
        uint8_t *out = result + 4L * y * width;
#pragma omp simd
        for (long x = 0; x < width; x++) {
            uint8_t alpha = blend(top[4 * x + 3], 0, opacity);
            out[4 * x] = blend(top[4 * x], bottom[4 * x], alpha);
            out[4 * x + 1] = blend(top[4 * x + 1], bottom[4 * x + 1], alpha);
            out[4 * x + 2] = blend(top[4 * x + 2], bottom[4 * x + 2], alpha);
            out[4 * x + 3] = blend(255, bottom[4 * x + 3], alpha);
        }
    }
}

enum { MAX_LOAD = 2048 };
void knapsack_batch(int problems, int items, int limit, const int *restrict weights, const int *restrict values,
                    int *restrict best) {
#pragma omp parallel for
    for (int problem = 0; problem < problems; problem++) {
        int rows[2][MAX_LOAD] = {0};
        for (int item = 0; item < items; item++) {
            int weight = imin(weights[problem * items + item], limit + 1), value = values[problem * items + item];
            int *previous = rows[item & 1], *current = rows[~item & 1];
            memcpy(current, previous, weight * sizeof *current);
#pragma omp simd
            for (int c = weight; c <= limit; c++) current[c] = imax(previous[c], previous[c - weight] + value);
        }
        memcpy(best + problem * (limit + 1), rows[items & 1], (limit + 1) * sizeof *best);
    }
}

void binary_dense(int batch, int outputs, int words, const uint64_t *restrict x, const uint64_t *restrict w,
                  const float *restrict scale, const float *restrict bias, float *restrict y) {
#pragma omp parallel for
    for (int first = 0; first < outputs; first += 16)  // sixteen rows of weights stay in the cache
        for (int sample = 0; sample < batch; sample++)
            for (int unit = first; unit < first + 16; unit++) {
                const uint64_t *a = x + sample * words, *b = w + unit * words;
                long differing = 0;
#pragma GCC unroll 4
                for (int k = 0; k < words; k++) differing += __builtin_popcountll(a[k] ^ b[k]);
                y[sample * outputs + unit] = (64 * words - 2 * differing) * scale[unit] + bias[unit];
            }
}

enum { MIX_DIM = 12, MAX_COMPONENTS = 128 };
void mixture_likelihood(int n, int components, const float *restrict points, const float *restrict means,
                        const float *restrict precisions, const float *restrict log_weights, float *restrict out) {
#pragma omp parallel for
    for (int first = 0; first < n; first += 64) {
        float p[MIX_DIM][64], score[MAX_COMPONENTS][64], top[64], sum[64] = {0};
        for (int i = 0; i < 64; i++) {
            top[i] = -FLT_MAX;
            for (int d = 0; d < MIX_DIM; d++) p[d][i] = points[(first + i) * MIX_DIM + d];
        }
        for (int c = 0; c < components; c++)
#pragma omp simd
            for (int i = 0; i < 64; i++) {
                float distance = 0.0f;
#pragma GCC unroll 12
                for (int d = 0; d < MIX_DIM; d++) {
                    float delta = p[d][i] - means[c * MIX_DIM + d];
                    distance += delta * delta * precisions[c * MIX_DIM + d];
                }
                score[c][i] = log_weights[c] - 0.5f * distance;
                top[i] = fmaxf(top[i], score[c][i]);
            }
        for (int c = 0; c < components; c++)
            for (int i = 0; i < 64; i++) sum[i] += expf(score[c][i] - top[i]);
        for (int i = 0; i < 64; i++) out[first + i] = top[i] + logf(sum[i]);
    }
}

static inline uint32_t bucket_of(uint32_t key, uint32_t salt, uint32_t buckets) {
    key = (key ^ salt) * 0x85ebca6bu;
    key = (key ^ (key >> 15)) * 0xc2b2ae35u;
    return (uint64_t)key * buckets >> 32;
}

void cuckoo_find(int n, uint32_t buckets, const uint32_t *restrict keys, const int *restrict values,
                 const uint32_t *restrict queries, int *restrict answers) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        uint32_t key = queries[i];
        int found = -1;
        for (uint32_t choice = 0; choice < 2 && found < 0; choice++) {
            int first = 4 * bucket_of(key, choice * 0x9e3779b9u, buckets);
            for (int slot = 3; slot >= 0; slot--) found = keys[first + slot] == key ? first + slot : found;
        }
        answers[i] = found < 0 ? -1 : values[found];
    }
}

void log_softmax_backward(int rows, int classes, const float *restrict log_probs, const float *restrict grad_out,
                          float *restrict grad_in) {
#pragma omp parallel for
    for (int r = 0; r < rows; r++) {
        const float *y = log_probs + r * classes, *g = grad_out + r * classes;
        float *result = grad_in + r * classes, sum = 0.0f;
        for (int c = 0; c < classes; c++) sum += g[c];
        for (int c = 0; c < classes; c++) result[c] = g[c] - expf(y[c]) * sum;
    }
}
