// The same sixteen jobs as a CPU programmer writes them: plain loops in a cache-friendly order.
// Compile with `cc -O3 -march=native -ffast-math -fopenmp -fPIC -c`, which gives vector maths.
// Link without -ffast-math, or loading the library changes the process's floating-point mode.
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline int imin(int a, int b) { return a < b ? a : b; }
static inline int imax(int a, int b) { return a > b ? a : b; }

void adaptive_layernorm(int samples, int tokens, int dim, const float *restrict x, const float *restrict scale,
                        const float *restrict shift, float *restrict out) {
#pragma omp parallel for
    for (int row = 0; row < samples * tokens; row++) {
        const float *in = x + (size_t)row * dim, *a = scale + row / tokens * dim, *b = shift + row / tokens * dim;
        float *result = out + (size_t)row * dim, sum = 0.0f, squares = 0.0f;
        for (int i = 0; i < dim; i++) sum += in[i], squares += in[i] * in[i];
        float mean = sum / dim, rstd = 1.0f / sqrtf(squares / dim - mean * mean + 1e-6f);
        for (int i = 0; i < dim; i++) result[i] = (in[i] - mean) * rstd * (1.0f + a[i]) + b[i];
    }
}

// A 4 x 16 tile of c = scale a b, summed in registers. The rows of b are 16 long.
static inline void multiply_panel(int k, float scale, const float *restrict a, int lda, const float *restrict b,
                                  float *restrict c, int ldc) {
    float acc[4][16] = {0};
    for (int p = 0; p < k; p++)
        for (int i = 0; i < 4; i++)
#pragma omp simd
            for (int j = 0; j < 16; j++) acc[i][j] += a[i * lda + p] * b[p * 16 + j];
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 16; j++) c[i * ldc + j] = scale * acc[i][j];
}

enum { DIM = 64, SPAN = 32 };
void sparse_attention(int heads, int n, int picks, const int *restrict layout, const float *restrict q,
                      const float *restrict k, const float *restrict v, float *restrict out) {
    int seen = picks * SPAN;
#pragma omp parallel
    {
        float *kt = malloc(sizeof(float) * n * DIM), values[DIM / 16][seen][16], score[4][seen];
#pragma omp for
        for (int h = 0; h < heads; h++) {
            int head = h * n * DIM;
            for (int j = 0; j < n; j++)  // the keys, transposed in panels of 16
                for (int d = 0; d < DIM; d++) kt[(j / 16 * DIM + d) * 16 + j % 16] = k[head + j * DIM + d];
            for (int tile = 0; tile < n / SPAN; tile++) {
                const int *list = layout + (h * (n / SPAN) + tile) * picks;
                for (int j = 0; j < seen; j++)
                    for (int d = 0; d < DIM; d += 16)
                        memcpy(values[d / 16][j], v + head + (list[j / SPAN] * SPAN + j % SPAN) * DIM + d,
                               16 * sizeof *v);
                for (int row = tile * SPAN; row < (tile + 1) * SPAN; row += 4) {
                    int at = head + row * DIM;
                    for (int j = 0; j < seen; j += 16)
                        multiply_panel(DIM, 0.125f, q + at, DIM, kt + (list[j / SPAN] * SPAN + j % SPAN) * DIM,
                                       &score[0][j], seen);
                    for (int i = 0; i < 4; i++) {
                        float *s = score[i], top = -FLT_MAX, total = 0.0f;
                        for (int j = 0; j < seen; j++) top = fmaxf(top, s[j]);
                        for (int j = 0; j < seen; j++) total += s[j] = expf(s[j] - top);
                        for (int j = 0; j < seen; j++) s[j] /= total;
                    }
                    for (int d = 0; d < DIM; d += 16)
                        multiply_panel(seen, 1.0f, score[0], seen, values[d / 16][0], out + at + d, DIM);
                }
            }
        }
        free(kt);
    }
}

void swiglu_projection(int m, int n, int k, const float *restrict x, const float *restrict g, const float *restrict u,
                       float *restrict out) {
#pragma omp parallel for
    for (int col = 0; col < n; col += 16) {
        float g_panel[k * 16], u_panel[k * 16], gate[4][16], up[4][16];
        for (int p = 0; p < k; p++) {
            memcpy(g_panel + p * 16, g + p * n + col, 16 * sizeof *g);
            memcpy(u_panel + p * 16, u + p * n + col, 16 * sizeof *u);
        }
        for (int row = 0; row < m; row += 4) {
            multiply_panel(k, 1.0f, x + row * k, k, g_panel, gate[0], 16);
            multiply_panel(k, 1.0f, x + row * k, k, u_panel, up[0], 16);
            for (int i = 0; i < 4; i++) {
                float *result = out + (row + i) * n + col;
#pragma omp simd
                for (int j = 0; j < 16; j++) result[j] = gate[i][j] / (1.0f + expf(-gate[i][j])) * up[i][j];
            }
        }
    }
}

void conv3d_valid(int channels, int maps, int side, const float *restrict in, const float *restrict weight,
                  const float *restrict bias, float *restrict out) {
    int pitch = side + 2;
#pragma omp parallel for collapse(2)
    for (int z = 0; z < side; z++)
        for (int y = 0; y < side; y++) {
            float rows[channels * 9][pitch];  // the nine rows of each channel that this row needs
            for (int r = 0; r < channels * 9; r++)
                memcpy(rows[r], in + ((r / 9 * pitch + z + r / 3 % 3) * pitch + y + r % 3) * pitch, sizeof rows[r]);
            for (int map = 0; map < maps; map += 4)
                for (int x0 = 0; x0 < side; x0 += 16) {
                    float acc[4][16] = {0};
                    for (int r = 0; r < channels * 9; r++)
                        for (int m = 0; m < 4; m++) {
                            const float *w = weight + (map + m) * channels * 27 + r * 3, *p = &rows[r][x0];
#pragma omp simd
                            for (int j = 0; j < 16; j++) acc[m][j] += w[0] * p[j] + w[1] * p[j + 1] + w[2] * p[j + 2];
                        }
                    for (int m = 0; m < 4; m++) {
                        float *result = out + (((map + m) * side + z) * side + y) * side + x0;
                        for (int j = 0; j < 16; j++) {
                            float r = acc[m][j] + bias[map + m];
                            result[j] = fmaxf(r, 0.1f * r);
                        }
                    }
                }
        }
}

static inline void potential_row(int nx, double kappa, const double *restrict p, double *restrict mu) {
    const double *south = p - (nx + 4), *north = p + (nx + 4);
    for (int x = 0; x < nx + 2; x++)
        mu[x] = p[x] * p[x] * p[x] - p[x] - kappa * (p[x - 1] + p[x + 1] + south[x] + north[x] - 4.0 * p[x]);
}

void cahn_hilliard(int nx, int ny, double kappa, double dt, const double *restrict phi, double *restrict out) {
#pragma omp parallel for
    for (int first = 0; first < ny; first += 32) {
        double mu[3][nx + 2];  // the last three rows of the potential
        for (int y = first - 2; y < imin(first + 32, ny); y++) {
            potential_row(nx, kappa, phi + (y + 3) * (nx + 4) + 1, mu[(y + 2) % 3]);
            if (y < first) continue;
            const double *south = mu[y % 3] + 1, *mid = mu[(y + 1) % 3] + 1, *north = mu[(y + 2) % 3] + 1;
            const double *p = phi + (y + 2) * (nx + 4) + 2;
            double *result = out + y * nx;
#pragma omp simd
            for (int x = 0; x < nx; x++)
                result[x] = p[x] + dt * (mid[x - 1] + mid[x + 1] + south[x] + north[x] - 4.0 * mid[x]);
        }
    }
}

void betweenness_level(int count, int depth, const int *restrict frontier, const int *restrict row_ptr,
                       const int *restrict col_idx, const int *restrict dist, const float *restrict sigma,
                       const float *restrict delta, float *restrict out) {
#pragma omp parallel for schedule(dynamic, 1024)
    for (int item = 0; item < count; item++) {
        int v = frontier[item];
        float sum = 0.0f;
        for (int e = row_ptr[v]; e < row_ptr[v + 1]; e++) {
            int w = col_idx[e];
            if (dist[w] == depth + 1) sum += (1.0f + delta[w]) / sigma[w];
        }
        out[item] = sigma[v] * sum;
    }
}

static inline uint32_t advance(uint32_t s) { return s * 747796405u + 2891336453u; }

static inline uint32_t permute(uint32_t s) {
    uint32_t word = ((s >> ((s >> 28) + 4)) ^ s) * 277803737u;
    return (word >> 22) ^ word;
}

static inline float uniform(uint32_t s) { return ((int)(permute(s) >> 9) + 0.5f) * (1.0f / 8388608.0f); }

void credit_losses(int scenarios, int loans, float attachment, const float *restrict score,
                   const float *restrict loading, const float *restrict exposure, float *restrict out) {
    double total = 0.0, excess = 0.0;
#pragma omp parallel for reduction(+ : total, excess)
    for (int first = 0; first < scenarios; first += 256) {
        uint32_t state[256];
        float factor[256], loss[256] = {0};
#pragma omp simd
        for (int t = 0; t < 256; t++) {
            uint32_t s1 = advance(permute(advance((first + t) * 0x9e3779b9u + 1u))), s2 = state[t] = advance(s1);
            factor[t] = sqrtf(-2.0f * logf(uniform(s1))) * cosf(6.2831853f * uniform(s2));
        }
        for (int i = 0; i < loans; i++) {
            float a = score[i], b = loading[i], amount = exposure[i], chance[256];
            for (int t = 0; t < 256; t++) chance[t] = 1.0f / (1.0f + expf(a + b * factor[t]));
            for (int t = 0; t < 256; t++) {
                state[t] = advance(state[t]);
                loss[t] = fmaf(uniform(state[t]) < chance[t], amount, loss[t]);
            }
        }
        for (int t = 0; t < 256; t++) total += loss[t], excess += fmaxf(loss[t] - attachment, 0.0f);
    }
    out[0] = total;
    out[1] = excess;
}

typedef struct { float x, y, z; } vec3;
typedef struct { vec3 centre; float radius; } Ball;
static inline vec3 along(vec3 a, float s, vec3 b) { return (vec3){a.x + s * b.x, a.y + s * b.y, a.z + s * b.z}; }
static inline float length(vec3 a) { return sqrtf(a.x * a.x + a.y * a.y + a.z * a.z); }
static inline float saturate(float v) { return fminf(fmaxf(v, 0.0f), 1.0f); }

static inline float smooth_min(float a, float b, float k) {
    float h = fmaxf(k - fabsf(a - b), 0.0f) / k;
    return fminf(a, b) - 0.25f * k * h * h;
}

static inline float scene_distance(vec3 p, int count, const Ball *balls) {
    float ring = sqrtf(p.x * p.x + p.z * p.z) - 1.5f, d = sqrtf(ring * ring + p.y * p.y) - 0.35f;
    for (int i = 0; i < count; i++) d = smooth_min(d, length(along(p, -1.0f, balls[i].centre)) - balls[i].radius, 0.4f);
    return d;
}

void march_cones(int width, int height, int count, const Ball *restrict balls, float *restrict image) {
    const vec3 eye = {0.0f, 3.0f, -4.0f}, light = {0.48f, 0.8f, -0.36f};
#pragma omp parallel for schedule(dynamic)
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float u = (x + 0.5f - 0.5f * width) / height, v = (y + 0.5f - 0.5f * height) / height;
            vec3 dir = {u, 0.8f * v - 0.6f, 0.6f * v + 0.8f};
            dir = along((vec3){0}, 1.0f / length(dir), dir);
            float t = 2.0f, clear = 1.0f, grey = 0.0f;
            for (int step = 0; step < 64 && t < 9.0f && clear > 1e-5f; step++) {
                vec3 p = along(eye, t, dir);
                float d = scene_distance(p, count, balls), cone = 2.0f * t / height;
                if (d < cone) {
                    float cover = saturate(1.0f - d / cone);
                    float diffuse = saturate((scene_distance(along(p, 0.1f, light), count, balls) - d) * 10.0f);
                    grey += clear * cover * (0.25f + 0.75f * diffuse);
                    clear *= 1.0f - cover;
                }
                t += fmaxf(d, 0.5f * cone);
            }
            image[y * width + x] = grey + clear * (0.5f + 0.3f * v);
        }
}

enum { LEVELS = 32 };
void cooccurrence(int width, int height, const unsigned char *restrict image, unsigned *restrict counts) {
#pragma omp parallel for reduction(+ : counts[:2 * LEVELS * LEVELS])
    for (int y = 0; y < height - 1; y++) {
        const unsigned char *row = image + y * width, *below = row + width;
        for (int x = 0; x < width - 1; x++) {
            int here = row[x] >> 3, right = row[x + 1] >> 3, under = below[x] >> 3;
            counts[here * LEVELS + right]++;
            counts[(LEVELS + here) * LEVELS + under]++;
        }
    }
}

enum { BUCKETS = 16, CHUNK = 512 };
void sample_partition(int n, const float *restrict splitters, const float *restrict keys, float *restrict out) {
#pragma omp parallel for
    for (int first = 0; first < n; first += CHUNK) {
        const float *in = keys + first;
        int bucket[CHUNK], next[BUCKETS] = {0};
        for (int i = 0; i < CHUNK; i++) {
            int passed = 0;
            for (int b = 0; b < BUCKETS - 1; b++) passed += in[i] >= splitters[b];
            bucket[i] = passed;
        }
        for (int i = 0; i < CHUNK; i++) next[bucket[i]]++;
        for (int b = 0, at = first; b < BUCKETS; b++) {
            int size = next[b];
            next[b] = at;
            at += size;
        }
        for (int i = 0; i < CHUNK; i++) out[next[bucket[i]]++] = in[i];
    }
}

static inline uint32_t clip8(int v) { return imin(imax(v, 0), 255); }

static inline uint32_t to_rgba(int luma, int red, int green, int blue) {
    int y = 298 * (luma - 16) + 128;
    return clip8((y + red) >> 8) | clip8((y + green) >> 8) << 8 | clip8((y + blue) >> 8) << 16 | 0xff000000u;
}

void nv12_to_rgba(int width, int height, const uint8_t *restrict luma, const uint8_t *restrict chroma,
                  uint32_t *restrict rgba) {
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        const uint8_t *in = luma + (size_t)y * width, *uv = chroma + (size_t)(y / 2) * width;
        uint32_t *result = rgba + (size_t)y * width;
#pragma omp simd
        for (long x = 0; x < width / 2; x++) {
            int u = uv[2 * x] - 128, v = uv[2 * x + 1] - 128;
            int red = 459 * v, green = -55 * u - 136 * v, blue = 541 * u;
            result[2 * x] = to_rgba(in[2 * x], red, green, blue);
            result[2 * x + 1] = to_rgba(in[2 * x + 1], red, green, blue);
        }
    }
}

void seam_costs(int images, int height, int width, const uint16_t *restrict energy, int *restrict out) {
#pragma omp parallel for
    for (int image = 0; image < images; image++) {
        const uint16_t *e = energy + (size_t)image * height * width;
        int rows[2][width + 2];  // with a wall at each end
        rows[0][0] = rows[1][0] = rows[0][width + 1] = rows[1][width + 1] = INT32_MAX;
        for (int x = 0; x < width; x++) rows[0][x + 1] = e[x];
        for (int y = 1; y < height; y++) {
            const int *above = rows[(y - 1) & 1];
            int *row = rows[y & 1] + 1;
            e += width;
#pragma omp simd
            for (int x = 0; x < width; x++) row[x] = imin(imin(above[x], above[x + 1]), above[x + 2]) + e[x];
        }
        memcpy(out + image * width, rows[(height - 1) & 1] + 1, width * sizeof *out);
    }
}

void matvec_ternary(int rows, int cols, float x_scale, const uint8_t *restrict packed,
                    const _Float16 *restrict row_scale, const int8_t *restrict x, float *restrict out) {
    int16_t wide[cols];
    int bytes = cols / 4, x_sum = 0;
    for (int j = 0; j < cols; j++) x_sum += wide[j] = x[j];
#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
        const uint8_t *w = packed + (size_t)row * bytes;
        int sum = -x_sum;  // takes the one off every weight
        for (int j = 0; j < bytes; j++) {
            int16_t a = w[j] & 3, b = w[j] >> 2 & 3, c = w[j] >> 4 & 3, d = w[j] >> 6;
            sum += (int16_t)(a * wide[j] + b * wide[bytes + j] + c * wide[2 * bytes + j] + d * wide[3 * bytes + j]);
        }
        out[row] = sum * x_scale * (float)row_scale[row];
    }
}

enum { DIMS = 24, CLUSTERS = 32 };
void fuzzy_memberships(int n, const float *restrict points, const float *restrict centres, float *restrict out) {
#pragma omp parallel for
    for (int first = 0; first < n; first += 64) {
        float p[DIMS][64], closeness[CLUSTERS][64], total[64] = {0};
        for (int i = 0; i < 64; i++)
            for (int d = 0; d < DIMS; d++) p[d][i] = points[(first + i) * DIMS + d];
        for (int c = 0; c < CLUSTERS; c++)
#pragma omp simd
            for (int i = 0; i < 64; i++) {
                float distance = 1e-12f;
#pragma GCC unroll 24
                for (int d = 0; d < DIMS; d++) {
                    float diff = p[d][i] - centres[c * DIMS + d];
                    distance += diff * diff;
                }
                total[i] += closeness[c][i] = 1.0f / distance;
            }
        for (int i = 0; i < 64; i++) total[i] = 1.0f / total[i];
        for (int c = 0; c < CLUSTERS; c++)
            for (int i = 0; i < 64; i++) out[(size_t)c * n + first + i] = closeness[c][i] * total[i];
    }
}

typedef struct { unsigned key; int amount, next; } Entry;
void join_chains(int n, int bits, const int *restrict heads, const Entry *restrict entries,
                 const unsigned *restrict keys, const int *restrict quantity, long long *restrict out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        unsigned key = keys[i];
        long long sum = 0;
        for (int at = heads[key * 2654435761u >> (32 - bits)]; at != -1; at = entries[at].next)
            if (entries[at].key == key) sum += entries[at].amount;
        out[i] = sum * quantity[i];
    }
}

void soft_argmin(int levels, int height, int width, const float *restrict cost, float *restrict disparity) {
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        float lowest[width], sum[width], weighted[width];
        for (int x = 0; x < width; x++) lowest[x] = FLT_MAX, sum[x] = weighted[x] = 0.0f;
        for (int d = 0; d < levels; d++) {
            const float *row = cost + (d * height + y) * width;
            for (int x = 0; x < width; x++) lowest[x] = fminf(lowest[x], row[x]);
        }
        for (int d = 0; d < levels; d++) {
            const float *row = cost + (d * height + y) * width;
#pragma omp simd
            for (int x = 0; x < width; x++) {
                float e = expf(lowest[x] - row[x]);
                sum[x] += e;
                weighted[x] += d * e;
            }
        }
        for (int x = 0; x < width; x++) disparity[y * width + x] = weighted[x] / sum[x];
    }
}
