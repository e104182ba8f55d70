// Ten kernels in other styles. more_openmp.c has their twins.

__device__ float warp_sum(float x) {
    for (int offset = 16; offset > 0; offset /= 2) x += __shfl_down_sync(0xffffffff, x, offset);
    return x;
}

// A grid-stride loop, warp shuffles, and one atomic for each block.
__global__ void dot_shuffle(int n, const float *x, const float *y, float *out) {
    __shared__ float partial[32];
    float sum = 0.0f;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) sum += x[i] * y[i];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    sum = warp_sum(sum);
    if (lane == 0) partial[warp] = sum;
    __syncthreads();
    if (warp == 0) {
        sum = warp_sum(lane < blockDim.x / 32 ? partial[lane] : 0.0f);
        if (lane == 0) atomicAdd(out, sum);
    }
}

// Each thread keeps a 4 x 4 patch of the product in registers.
__global__ void matmul_registers(int n, const float *a, const float *b, float *out) {
    __shared__ float as[16][64], bs[16][64];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 64, col = blockIdx.x * 64;
    float sum[4][4] = {};
    for (int k0 = 0; k0 < n; k0 += 16) {
        for (int i = 0; i < 4; i++) {
            as[tx][ty + 16 * i] = a[(row + ty + 16 * i) * n + k0 + tx];
            bs[ty][tx + 16 * i] = b[(k0 + ty) * n + col + tx + 16 * i];
        }
        __syncthreads();
        for (int k = 0; k < 16; k++) {
            float left[4], right[4];
            for (int i = 0; i < 4; i++) left[i] = as[k][ty + 16 * i], right[i] = bs[k][tx + 16 * i];
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) sum[i][j] += left[i] * right[j];
        }
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) out[(row + ty + 16 * i) * n + col + tx + 16 * j] = sum[i][j];
}

// A 5 x 5 filter on an image whose size is no multiple of the block's.
__global__ void filter_ragged(int n, const float *image, const float *weights, float *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    float sum = 0.0f;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            if (x + dx >= 0 && x + dx < n && y + dy >= 0 && y + dy < n)
                sum += weights[(dy + 2) * 5 + dx + 2] * image[(y + dy) * n + x + dx];
    out[y * n + x] = sum;
}

// A block for each row.
__global__ void softmax_rows(int rows, int n, const float *x, float *out) {
    __shared__ float part[128];
    int t = threadIdx.x;
    x += blockIdx.x * n, out += blockIdx.x * n;
    float most = -INFINITY, sum = 0.0f;
    for (int i = t; i < n; i += blockDim.x) most = fmaxf(most, x[i]);
    part[t] = most;
    __syncthreads();
    for (int s = blockDim.x / 2; s > 0; s /= 2) {
        if (t < s) part[t] = fmaxf(part[t], part[t + s]);
        __syncthreads();
    }
    most = part[0];
    __syncthreads();
    for (int i = t; i < n; i += blockDim.x) sum += out[i] = expf(x[i] - most);
    part[t] = sum;
    __syncthreads();
    for (int s = blockDim.x / 2; s > 0; s /= 2) {
        if (t < s) part[t] += part[t + s];
        __syncthreads();
    }
    for (int i = t; i < n; i += blockDim.x) out[i] /= part[0];
}

// Each block sorts its 256 keys.
__global__ void bitonic_sort(int n, const int *keys, int *out) {
    __shared__ int s[256];
    int t = threadIdx.x;
    s[t] = keys[blockIdx.x * 256 + t];
    __syncthreads();
    for (int size = 2; size <= 256; size *= 2)
        for (int stride = size / 2; stride > 0; stride /= 2) {
            int other = t ^ stride;
            if (other > t && (s[t] > s[other]) == ((t & size) == 0)) {
                int held = s[t];
                s[t] = s[other];
                s[other] = held;
            }
            __syncthreads();
        }
    out[blockIdx.x * 256 + t] = s[t];
}

// Each block finds the edit distance of two strings of 64, one anti-diagonal at a time.
__global__ void edit_wavefront(int pairs, const unsigned char *a, const unsigned char *b, int *out) {
    __shared__ int cost[65][65];
    int i = threadIdx.x + 1;
    a += blockIdx.x * 64, b += blockIdx.x * 64;
    cost[i][0] = cost[0][i] = i;
    if (i == 1) cost[0][0] = 0;
    __syncthreads();
    for (int diagonal = 2; diagonal <= 128; diagonal++) {
        int j = diagonal - i;
        if (j >= 1 && j <= 64)
            cost[i][j] = min(min(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
        __syncthreads();
    }
    if (i == 1) out[blockIdx.x] = cost[64][64];
}

__global__ void grey_bytes(int n, const uchar3 *pixels, unsigned char *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        uchar3 p = pixels[i];
        out[i] = (77 * p.x + 150 * p.y + 29 * p.z) >> 8;
    }
}

// Each thread walks up a column of a cube of doubles.
__global__ void jacobi_doubles(int n, const double *u, double *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    for (int z = 1; z < n - 1; z++) {
        int i = (z * n + y) * n + x;
        out[i] = (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n]) / 6.0;
    }
}

// A thread for each row, adding straight into memory.
__global__ void matvec_rows(int n, const float *a, const float *x, float *out) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < n) {
        out[row] = 0.0f;
        for (int k = 0; k < n; k++) out[row] += a[row * n + k] * x[k];
    }
}

// The nearest of 32 centres to each point.
__global__ void nearest_centre(int n, const float4 *points, const float4 *centres, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 p = points[i];
    float least = INFINITY;
    for (int c = 0; c < 32; c++) {
        float4 q = centres[c];
        float distance = fabsf(p.x - q.x) + fabsf(p.y - q.y) + fabsf(p.z - q.z) + fabsf(p.w - q.w);
        if (distance < least) least = distance, out[i] = c;
    }
}
