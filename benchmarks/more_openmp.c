// The jobs of more_kernels.cu, as a CPU programmer writes them. Compile it as openmp.c is compiled.
#include <math.h>
#include <string.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

void dot_shuffle(int n, const float *restrict x, const float *restrict y, float *restrict out) {
    float total = 0.0f;
#pragma omp parallel for reduction(+ : total)
    for (int first = 0; first < n; first += 4096) {
        float sum = 0.0f;
        for (int i = first; i < MIN(first + 4096, n); i++) sum += x[i] * y[i];
        total += sum;
    }
    *out += total;
}

void matmul_registers(int n, const float *restrict a, const float *restrict b, float *restrict out) {
#pragma omp parallel for collapse(2)
    for (int col = 0; col < n; col += 32)
        for (int row = 0; row < n; row += 4) {
            float sum[4][32] = {0};
            for (int k = 0; k < n; k++)
                for (int i = 0; i < 4; i++)
#pragma omp simd
                    for (int j = 0; j < 32; j++) sum[i][j] += a[(row + i) * n + k] * b[k * n + col + j];
            for (int i = 0; i < 4; i++) memcpy(out + (row + i) * n + col, sum[i], sizeof sum[i]);
        }
}

void filter_ragged(int n, const float *restrict image, const float *restrict weights, float *restrict out) {
#pragma omp parallel for
    for (int y = 0; y < n; y++) {
        memset(out + y * n, 0, n * sizeof *out);
        for (int dy = MAX(-2, -y); dy <= MIN(2, n - 1 - y); dy++)
            for (int dx = -2; dx <= 2; dx++)
                for (int x = MAX(0, -dx); x < MIN(n, n - dx); x++)
                    out[y * n + x] += weights[(dy + 2) * 5 + dx + 2] * image[(y + dy) * n + x + dx];
    }
}

void softmax_rows(int rows, int n, const float *restrict x, float *restrict out) {
#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
        const float *in = x + row * n;
        float *result = out + row * n, most = in[0], sum = 0.0f;
        for (int i = 0; i < n; i++) most = fmaxf(most, in[i]);
        for (int i = 0; i < n; i++) sum += result[i] = expf(in[i] - most);
        for (int i = 0; i < n; i++) result[i] /= sum;
    }
}

// The same network without branches, which is several times quicker than qsort.
void bitonic_sort(int n, const int *restrict keys, int *restrict out) {
#pragma omp parallel for
    for (int first = 0; first < n; first += 256) {
        int *s = memcpy(out + first, keys + first, 256 * sizeof *out);
        for (int size = 2; size <= 256; size *= 2)
            for (int stride = size / 2; stride > 0; stride /= 2)
                for (int start = 0; start < 256; start += 2 * stride) {
                    int *low = s + start + (start & size ? stride : 0), *high = s + start + (start & size ? 0 : stride);
#pragma omp simd
                    for (int i = 0; i < stride; i++) {
                        int a = low[i], b = high[i];
                        low[i] = MIN(a, b), high[i] = MAX(a, b);
                    }
                }
    }
}

void edit_wavefront(int pairs, const unsigned char *a, const unsigned char *b, int *restrict out) {
#pragma omp parallel for
    for (int pair = 0; pair < pairs; pair++) {
        int cost[65];
        for (int j = 0; j <= 64; j++) cost[j] = j;
        for (int i = 1; i <= 64; i++) {
            int diagonal = cost[0]++;
            for (int j = 1; j <= 64; j++) {
                int above = cost[j], changed = diagonal + (a[pair * 64 + i - 1] != b[pair * 64 + j - 1]);
                cost[j] = MIN(MIN(above, cost[j - 1]) + 1, changed);
                diagonal = above;
            }
        }
        out[pair] = cost[64];
    }
}

void grey_bytes(int n, const unsigned char *restrict pixels, unsigned char *restrict out) {
#pragma omp parallel for simd
    for (int i = 0; i < n; i++) out[i] = (77 * pixels[3 * i] + 150 * pixels[3 * i + 1] + 29 * pixels[3 * i + 2]) >> 8;
}

void jacobi_doubles(int n, const double *restrict u, double *restrict out) {
#pragma omp parallel for
    for (int z = 1; z < n - 1; z++)
        for (int y = 1; y < n - 1; y++)
            for (int i = (z * n + y) * n + 1; i < (z * n + y) * n + n - 1; i++)
                out[i] = (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n]) / 6.0;
}

void matvec_rows(int n, const float *restrict a, const float *restrict x, float *restrict out) {
#pragma omp parallel for
    for (int row = 0; row < n; row++) {
        float sum = 0.0f;
        for (int k = 0; k < n; k++) sum += a[row * n + k] * x[k];
        out[row] = sum;
    }
}

void nearest_centre(int n, const float *restrict points, const float *restrict centres, int *restrict out) {
#pragma omp parallel for simd
    for (int i = 0; i < n; i++) {
        const float *p = points + 4 * i;
        float least = 1e30f;
        int nearest = 0;
#pragma GCC unroll 32
        for (int c = 0; c < 32; c++) {
            const float *q = centres + 4 * c;
            float distance = fabsf(p[0] - q[0]) + fabsf(p[1] - q[1]) + fabsf(p[2] - q[2]) + fabsf(p[3] - q[3]);
            nearest = distance < least ? c : nearest;
            least = MIN(distance, least);
        }
        out[i] = nearest;
    }
}
