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

void rmsnorm_backward(int rows, int cols, float epsilon, const float *restrict x, const float *restrict weight,
                      const float *restrict dy, float *restrict dx) {
#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
        const float *in = x + (size_t)row * cols, *g = dy + (size_t)row * cols;
        float *result = dx + (size_t)row * cols, squares = 0.0f, products = 0.0f;
        for (int j = 0; j < cols; j++) squares += in[j] * in[j], products += in[j] * weight[j] * g[j];
        float inverse = 1.0f / sqrtf(squares / cols + epsilon), pull = products / cols * inverse * inverse;
        for (int j = 0; j < cols; j++) result[j] = inverse * (weight[j] * g[j] - pull * in[j]);
    }
}

// A 4 x 16 tile of c = a b, summed in registers.
static inline void product_tile(int k, const float *restrict a, int lda, const float *restrict b, int ldb,
                                float *restrict c, int ldc) {
    float acc[4][16] = {0};
    for (int p = 0; p < k; p++)
        for (int i = 0; i < 4; i++)
#pragma omp simd
            for (int j = 0; j < 16; j++) acc[i][j] += a[i * lda + p] * b[p * ldb + j];
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 16; j++) c[i * ldc + j] = acc[i][j];
}

enum { DEPTH = 64, WINDOW = 64, REACH = WINDOW + 16 };
void window_attention(int heads, int n, const float *restrict slopes, const float *restrict q, const float *restrict k,
                      const float *restrict v, float *restrict out) {
#pragma omp parallel for
    for (int h = 0; h < heads; h++) {
        size_t head = (size_t)h * n * DEPTH;
        float kt[REACH / 16][DEPTH][16], score[4][REACH], slope = slopes[h];  // kt is a ring of transposed panels
        for (int row0 = 0; row0 < n; row0 += 16) {
            for (int d = 0; d < DEPTH; d++)
                for (int j = 0; j < 16; j++) kt[row0 / 16 % (REACH / 16)][d][j] = k[head + (row0 + j) * DEPTH + d];
            int first = imax(row0 - WINDOW, 0), count = row0 + 16 - first;
            for (int row = row0; row < row0 + 16; row += 4) {
                for (int j = 0; j < count; j += 16)
                    product_tile(DEPTH, q + head + row * DEPTH, DEPTH, kt[(first + j) / 16 % (REACH / 16)][0], 16,
                                 score[0] + j, REACH);
                for (int i = 0; i < 4; i++) {
                    float *s = score[i], top = -FLT_MAX, total = 0.0f;
                    for (int j = 0; j < count; j++) {
                        int back = row + i - first - j;
                        float biased = 0.125f * s[j] - slope * back;
                        top = fmaxf(top, s[j] = (unsigned)back < WINDOW ? biased : -1e30f);
                    }
                    // The floor keeps masked scores off the slow path of expf, and their weight is below rounding.
                    for (int j = 0; j < count; j++) total += s[j] = expf(fmaxf(s[j] - top, -50.0f));
                    for (int j = 0; j < count; j++) s[j] /= total;
                }
                for (int d = 0; d < DEPTH; d += 16)
                    product_tile(count, score[0], REACH, v + head + first * DEPTH + d, DEPTH,
                                 out + head + row * DEPTH + d, DEPTH);
            }
        }
    }
}

void linear_gelu(int m, int n, int k, const float *restrict x, const float *restrict w, const float *restrict bias,
                 float *restrict out) {
#pragma omp parallel for
    for (int col = 0; col < n; col += 16) {
        float panel[k * 16], tile[4 * 16];
        for (int p = 0; p < k; p++)
            for (int j = 0; j < 16; j++) panel[p * 16 + j] = w[(col + j) * k + p];
        for (int row = 0; row < m; row += 4) {
            product_tile(k, x + row * k, k, panel, 16, tile, 16);
            for (int i = 0; i < 4; i++)
#pragma omp simd
                for (int j = 0; j < 16; j++) {
                    float v = tile[i * 16 + j] + bias[col + j];
                    out[(row + i) * n + col + j] = v / (1.0f + expf(-1.5957691216f * (v + 0.044715f * v * v * v)));
                }
        }
    }
}

void depthwise_conv(int batch, int height, int width, int channels, const float *restrict x,
                    const float *restrict filter, const float *restrict bias, float *restrict out) {
#pragma omp parallel for collapse(2)
    for (int image = 0; image < batch; image++)
        for (int row = 0; row < height; row++)
            for (int col = 0; col < width; col++) {
                int r0 = imax(2 - row, 0), r1 = imin(height + 2 - row, 5);
                int s0 = imax(2 - col, 0), s1 = imin(width + 2 - col, 5);
                long pixel = ((long)image * height + row) * width + col;
                for (int c = 0; c < channels; c += 48) {
                    float acc[48];
                    for (int j = 0; j < 48; j++) acc[j] = bias[c + j];
                    for (int r = r0; r < r1; r++)
                        for (int s = s0; s < s1; s++) {
                            const float *in = x + (pixel + (r - 2) * width + s - 2) * channels + c;
                            const float *f = filter + (r * 5 + s) * channels + c;
#pragma omp simd
                            for (int j = 0; j < 48; j++) acc[j] += in[j] * f[j];
                        }
                    for (int j = 0; j < 48; j++) out[pixel * channels + c + j] = fminf(fmaxf(acc[j], 0.0f), 6.0f);
                }
            }
}

// A row at a time: the pull is nine shifted copies, and the collision one vector loop in the cache.
void lattice_boltzmann(int nx, int ny, double omega, const unsigned char *restrict solid, const double *restrict f,
                       double *restrict out) {
    static const int ex[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, ey[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    static const int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    static const double weight[9] = {4.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36};
#pragma omp parallel for
    for (int y = 0; y < ny; y++) {
        double g[9][nx], rho[nx], ux[nx], uy[nx], wall[nx];
        for (int d = 0; d < 9; d++) {
            const double *from = f + ((long)d * ny + (y - ey[d] + ny) % ny) * nx;
            int shift = (nx - ex[d]) % nx;
            memcpy(g[d], from + shift, (nx - shift) * sizeof *f);
            memcpy(g[d] + nx - shift, from, shift * sizeof *f);
        }
        for (int x = 0; x < nx; x++) wall[x] = solid[y * nx + x];
#pragma omp simd
        for (int x = 0; x < nx; x++) {
            double r = 0.0, mx = 0.0, my = 0.0;
#pragma GCC unroll 9
            for (int d = 0; d < 9; d++) r += g[d][x], mx += ex[d] * g[d][x], my += ey[d] * g[d][x];
            rho[x] = r, ux[x] = mx / r, uy[x] = my / r;
        }
        for (int d = 0; d < 9; d++) {
            double *result = out + ((long)d * ny + y) * nx;
#pragma omp simd
            for (int x = 0; x < nx; x++) {
                double along = ex[d] * ux[x] + ey[d] * uy[x], rest = 1.0 - 1.5 * (ux[x] * ux[x] + uy[x] * uy[x]);
                double fluid = g[d][x] + omega * (weight[d] * rho[x] * (rest + along * (3.0 + 4.5 * along)) - g[d][x]);
                result[x] = fluid + wall[x] * (g[opposite[d]][x] - fluid);
            }
        }
    }
}

// gcc's unroll-and-jam would merge two entries into one scalar loop.
#define NO_JAM __attribute__((optimize("no-loop-unroll-and-jam")))
NO_JAM
void sparse_times_dense(int rows, const int *restrict row_start, const int *restrict column,
                        const float *restrict value, const float *restrict dense, float *restrict out) {
#pragma omp parallel for schedule(dynamic, 512)
    for (int row = 0; row < rows; row++) {
        float acc[32] = {0};
        for (int e = row_start[row]; e < row_start[row + 1]; e++) {
            const float *in = dense + column[e] * 32L, scale = value[e];
#pragma omp simd
            for (int j = 0; j < 32; j++) acc[j] += scale * in[j];
        }
        for (int j = 0; j < 32; j++) out[row * 32L + j] = acc[j];
    }
}

// Each colour has its own array, whose rows end in copies of the opposite ends.
enum { SIDE = 32, HALF = SIDE / 2 };
void ising_replicas(int replicas, int sweeps, const uint32_t *restrict accept, const uint32_t *restrict seeds,
                    int *restrict out) {
#pragma omp parallel for
    for (int replica = 0; replica < replicas; replica++) {
        int spin[2][SIDE][HALF + 2], total = 0;
        uint32_t state[SIDE][HALF], accept4 = accept[2 * replica], accept8 = accept[2 * replica + 1];
        memcpy(state, seeds + replica * SIDE * HALF, sizeof state);
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < HALF + 2; x++) spin[0][y][x] = spin[1][y][x] = 1;
        for (int pass = 0; pass < 2 * sweeps; pass++) {
            int (*mine)[HALF + 2] = spin[pass & 1], (*other)[HALF + 2] = spin[~pass & 1];
            for (int y = 0; y < SIDE; y++) {
                const int *above = other[(y + SIDE - 1) % SIDE] + 1, *below = other[(y + 1) % SIDE] + 1;
                const int *beside = other[y] + ((y + pass) & 1);
                int *row = mine[y] + 1;
#pragma omp simd
                for (int x = 0; x < HALF; x++) {
                    int s = row[x], agree = s * (above[x] + below[x] + beside[x] + beside[x + 1]);
                    uint32_t r = state[y][x] = state[y][x] * 1664525u + 1013904223u;
                    row[x] = (agree <= 0) | (r < (agree == 2 ? accept4 : accept8)) ? -s : s;
                }
            }
            for (int y = 0; y < SIDE; y++) mine[y][0] = mine[y][HALF], mine[y][HALF + 1] = mine[y][1];
        }
        for (int y = 0; y < SIDE; y++)
            for (int x = 1; x <= HALF; x++) total += spin[0][y][x] + spin[1][y][x];
        out[replica] = total;
    }
}

// Packets of 4 x 4 rays go down the tree together. A blob adds nothing to a ray that misses its box.
typedef struct { float low[3], high[3]; } Box;
void xray_bvh(int width, int height, int leaves, const Box *restrict boxes, const float *restrict blobs,
              float *restrict out) {
#pragma omp parallel for schedule(dynamic)
    for (int py = 0; py < height; py += 4)
        for (int px = 0; px < width; px += 4) {
            float dx[16], dy[16], dz[16], ix[16], iy[16], iz[16], depth[16] = {0};
#pragma omp simd
            for (int l = 0; l < 16; l++) {
                float u = (px + (l & 3) + 0.5f) / width - 0.5f, v = (py + (l >> 2) + 0.5f) / height - 0.5f;
                iz[l] = sqrtf(u * u + v * v + 1.0f), dz[l] = 1.0f / iz[l], dx[l] = u * dz[l], dy[l] = v * dz[l];
                ix[l] = 1.0f / dx[l], iy[l] = 1.0f / dy[l];
            }
            int stack[32], size = 0;
            stack[size++] = 1;
            while (size > 0) {
                int node = stack[--size];
                const Box *box = boxes + node;
                float overlap = -FLT_MAX;
#pragma GCC unroll 2
                for (int l = 0; l < 16; l++) {
                    float x0 = box->low[0] * ix[l], x1 = box->high[0] * ix[l];
                    float y0 = box->low[1] * iy[l], y1 = box->high[1] * iy[l];
                    float enter = fmaxf(fmaxf(fminf(x0, x1), fminf(y0, y1)), box->low[2] * iz[l]);
                    float leave = fminf(fminf(fmaxf(x0, x1), fmaxf(y0, y1)), box->high[2] * iz[l]);
                    overlap = fmaxf(overlap, leave - enter);
                }
                if (overlap < 0.0f) continue;
                if (node < leaves) {
                    stack[size++] = 2 * node + 1;
                    stack[size++] = 2 * node;
                    continue;
                }
                for (int i = 0; i < 4; i++) {
                    const float *b = blobs + 4 * (4 * (node - leaves) + i);
                    float scale = 1.0f / (b[3] * b[3]);
#pragma omp simd
                    for (int l = 0; l < 16; l++) {
                        float along = b[0] * dx[l] + b[1] * dy[l] + b[2] * dz[l];
                        float ox = b[0] - along * dx[l], oy = b[1] - along * dy[l], oz = b[2] - along * dz[l];
                        float inside = fmaxf(1.0f - (ox * ox + oy * oy + oz * oz) * scale, 0.0f);
                        depth[l] += inside * inside;
                    }
                }
            }
#pragma omp simd
            for (int l = 0; l < 16; l++) depth[l] = expf(-0.5f * depth[l]);
            for (int r = 0; r < 4; r++) memcpy(out + (py + r) * width + px, depth + 4 * r, 4 * sizeof *out);
        }
}

void hough_votes(int count, int angles, int offsets, const short *restrict points, const int *restrict trig,
                 unsigned *restrict votes) {
#pragma omp parallel for
    for (int angle = 0; angle < angles; angle++) {
        unsigned *row = votes + angle * offsets + offsets / 2;
        int c = trig[2 * angle], s = trig[2 * angle + 1], offset[512];
        for (int first = 0; first < count; first += 512) {
            int n = imin(512, count - first);
            const short *p = points + 2 * first;
            for (int i = 0; i < n; i++) offset[i] = (p[2 * i] * c + p[2 * i + 1] * s + 8192) >> 14;
            for (int i = 0; i < n; i++) row[offset[i]]++;
        }
    }
}

// Without a branch: every value is stored, and only a kept one moves the end on.
void compact_rows(int rows, int cols, int limit, const int *restrict in, int *restrict out) {
#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
        const int *source = in + (size_t)row * cols;
        int *target = out + (size_t)row * cols;
        long at = 0, n = cols, below = limit;
#pragma GCC unroll 4
        for (long j = 0; j < n; j++) {
            int v = source[j];
            target[at] = v;
            at += v < below;
        }
        if (at < n) target[at] = 0;
    }
}

// Stretches one row to 16 bits a channel, with the four channels of a pixel in one word.
static void stretch_row(int in_width, int width, const uint32_t *restrict in, uint16_t *restrict row) {
    uint64_t wide[in_width + 1];
    for (int x = 0; x < in_width; x++) {
        uint64_t p = in[x];
        p = (p | p << 16) & 0x0000ffff0000ffff;
        wide[x] = (p | p << 8) & 0x00ff00ff00ff00ff;
    }
    wide[in_width] = wide[in_width - 1];
    int step = (in_width << 16) / width;
    for (int x = 0; x < width; x++) {
        int sx = imax(x * step + step / 2 - 32768, 0), fx = sx >> 8 & 255;
        uint64_t mixed = wide[sx >> 16] * (256 - fx) + wide[(sx >> 16) + 1] * fx;
        memcpy(row + 4 * x, &mixed, sizeof mixed);
    }
}

void resize_rgba(int in_width, int in_height, int width, int height, const uint32_t *restrict image,
                 uint8_t *restrict out) {
#pragma omp parallel
    {
        int step = (in_height << 16) / height, held[2] = {-1, -1}, n = 4 * width;
        uint16_t rows[2][n];  // the last even and odd rows that were stretched
#pragma omp for
        for (int y = 0; y < height; y++) {
            int sy = imax(y * step + step / 2 - 32768, 0), fy = sy >> 8 & 255;
            int y0 = sy >> 16, y1 = imin(y0 + 1, in_height - 1);
            for (int r = y0; r <= y1; r++)
                if (held[r & 1] != r) stretch_row(in_width, width, image + r * in_width, rows[r & 1]), held[r & 1] = r;
            const uint16_t *upper = rows[y0 & 1], *lower = rows[y1 & 1];
            uint8_t *result = out + (long)y * n;
            for (int i = 0; i < n; i++) result[i] = (upper[i] * (256 - fy) + lower[i] * fy + 32768) >> 16;
        }
    }
}

// Sixteen chains at a time, one in each vector lane. The lower triangle mirrors the upper, so both reads run along rows.
void matrix_chain(int chains, int n, const int *restrict sizes, int *restrict out) {
#pragma omp parallel for
    for (int first = 0; first < chains; first += 16) {
        _Alignas(64) int cost[n][n + 1][16], size[n + 1][16];
        for (int l = 0; l < 16; l++)
            for (int i = 0; i <= n; i++) size[i][l] = sizes[(first + l) * (n + 1) + i];
        for (int i = n - 1; i >= 0; i--) {
            memset(cost[i][i], 0, sizeof cost[i][i]);
            for (int j = i + 1; j < n; j++) {
                int best[16], ends[16];
#pragma omp simd
                for (int l = 0; l < 16; l++) best[l] = INT32_MAX, ends[l] = size[i][l] * size[j + 1][l];
                for (int split = i; split < j; split++)
#pragma omp simd
                    for (int l = 0; l < 16; l++)
                        best[l] = imin(best[l], cost[i][split][l] + cost[j][split + 1][l] + ends[l] * size[split + 1][l]);
#pragma omp simd
                for (int l = 0; l < 16; l++) cost[i][j][l] = cost[j][i][l] = best[l];
            }
        }
        memcpy(out + first, cost[0][n - 1], sizeof cost[0][0]);
    }
}

// A finite half times 2^-112, by moving its bits. gcc vectorises this, but not a cast from _Float16.
static inline float small_float(int16_t h) {
    union { uint32_t bits; float value; } u = {(uint32_t)h << 13 & 0x8fffffffu};
    return u.value;
}

NO_JAM
void embedding_bag_half(int bags, int dim, const int *restrict bag_start, const int64_t *restrict indices,
                        const _Float16 *restrict weights, const int16_t *restrict table, float *restrict out) {
#pragma omp parallel for schedule(dynamic, 64)
    for (int bag = 0; bag < bags; bag++) {
        int begin = bag_start[bag], end = bag_start[bag + 1];
        float acc[dim], scale = 0x1p112f / imax(end - begin, 1);
        memset(acc, 0, sizeof acc);
        for (int e = begin; e < end; e++) {
            const int16_t *row = table + indices[e] * dim;
            float weight = (float)weights[e] * scale;
#pragma omp simd
            for (int d = 0; d < dim; d++) acc[d] += weight * small_float(row[d]);
        }
        memcpy(out + (size_t)bag * dim, acc, sizeof acc);
    }
}

// Distances come 32 at a time from transposed references, and most such runs hold nothing for the list.
enum { AXES = 8, NEIGHBOURS = 5 };
void nearest_neighbours(int n, int m, const float *restrict queries, const float *restrict references,
                        int *restrict out) {
    float (*panels)[AXES][32] = aligned_alloc(64, sizeof(float) * m * AXES);
    for (int j = 0; j < m; j++)
        for (int a = 0; a < AXES; a++) panels[j / 32][a][j % 32] = references[j * AXES + a];
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        float q[AXES], best[NEIGHBOURS];
        int *index = out + i * NEIGHBOURS;
        memcpy(q, queries + i * AXES, sizeof q);
        for (int r = 0; r < NEIGHBOURS; r++) best[r] = FLT_MAX, index[r] = -1;
        for (int panel = 0; panel < m / 32; panel++) {
            float distance[32], worst = best[NEIGHBOURS - 1];
            unsigned closer = 0;
            for (int j = 0; j < 32; j++) {
                float sum = 0.0f;
#pragma GCC unroll 8
                for (int a = 0; a < AXES; a++) sum += (q[a] - panels[panel][a][j]) * (q[a] - panels[panel][a][j]);
                distance[j] = sum;
                closer |= (unsigned)(sum < worst) << j;
            }
            for (; closer; closer &= closer - 1) {
                int j = __builtin_ctz(closer), r = NEIGHBOURS - 1;
                if (distance[j] >= best[r]) continue;
                for (; r > 0 && best[r - 1] > distance[j]; r--) best[r] = best[r - 1], index[r] = index[r - 1];
                best[r] = distance[j], index[r] = panel * 32 + j;
            }
        }
    }
    free(panels);
}

enum { HASHES = 128, SHINGLE = 5 };
void minhash(int documents, const int *restrict start, const uint8_t *restrict text, const uint32_t *restrict salts,
             uint32_t *restrict out) {
#pragma omp parallel for schedule(dynamic, 8)
    for (int document = 0; document < documents; document++) {
        uint32_t least[HASHES];
        memset(least, 0xff, sizeof least);
        for (int at = start[document]; at + SHINGLE <= start[document + 1]; at++) {
            uint32_t shingle = 2166136261u;  // FNV-1a
            for (int b = 0; b < SHINGLE; b++) shingle = (shingle ^ text[at + b]) * 16777619u;
#pragma omp simd
            for (int j = 0; j < HASHES; j++) {
                uint32_t h = (shingle ^ salts[j]) * 0x85ebca6bu;
                h = (h ^ (h >> 13)) * 0xc2b2ae35u;
                h ^= h >> 16;
                least[j] = h < least[j] ? h : least[j];
            }
        }
        memcpy(out + document * HASHES, least, sizeof least);
    }
}

// Eight systems at a time, one in each vector lane. The diagonal of l holds reciprocals.
enum { N = 6 };
#define UNROLLED _Pragma("GCC unroll 6")
void cholesky_solve(int systems, const double *restrict a, const double *restrict b, double *restrict out) {
#pragma omp parallel for
    for (long first = 0; first < systems; first += 8) {
        double l[N][N][8], x[N][8];
        UNROLLED for (int i = 0; i < N; i++) {
            UNROLLED for (int j = 0; j <= i; j++)
                for (int s = 0; s < 8; s++) l[i][j][s] = a[((first + s) * N + i) * N + j];
            for (int s = 0; s < 8; s++) x[i][s] = b[(first + s) * N + i];
        }
#pragma omp simd
        for (int s = 0; s < 8; s++) {
            UNROLLED for (int i = 0; i < N; i++) {
                UNROLLED for (int j = 0; j <= i; j++) {
                    double sum = l[i][j][s];
                    UNROLLED for (int p = 0; p < j; p++) sum -= l[i][p][s] * l[j][p][s];
                    l[i][j][s] = i == j ? 1.0 / sqrt(sum) : sum * l[j][j][s];
                }
                UNROLLED for (int p = 0; p < i; p++) x[i][s] -= l[i][p][s] * x[p][s];
                x[i][s] *= l[i][i][s];
            }
            UNROLLED for (int i = N - 1; i >= 0; i--) {
                UNROLLED for (int p = i + 1; p < N; p++) x[i][s] -= l[p][i][s] * x[p][s];
                x[i][s] *= l[i][i][s];
            }
        }
        for (int s = 0; s < 8; s++)
            for (int i = 0; i < N; i++) out[(first + s) * N + i] = x[i][s];
    }
}
