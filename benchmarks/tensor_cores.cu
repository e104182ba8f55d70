// c = a b, for square matrices of `half`. `b` is stored by rows, or by columns where it is called `bt`.
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;

template <class Use, class Layout> using Factor = wmma::fragment<Use, 16, 16, 16, half, Layout>;
typedef wmma::fragment<wmma::accumulator, 16, 16, 16, float> Sums;

// A warp for each 16 x 16 tile, straight from global memory. Blocks are 128 x 4 threads.
__global__ void wmma_naive(int n, const half *a, const half *bt, float *c) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize * 16;
    int column = (blockIdx.y * blockDim.y + threadIdx.y) * 16;
    Factor<wmma::matrix_a, wmma::row_major> left;
    Factor<wmma::matrix_b, wmma::col_major> right;
    Sums sums;
    wmma::fill_fragment(sums, 0.0f);
    for (int k = 0; k < n; k += 16) {
        if (row < n && column < n) {
            wmma::load_matrix_sync(left, a + row * n + k, n);
            wmma::load_matrix_sync(right, bt + column * n + k, n);
            wmma::mma_sync(sums, left, right, sums);
        }
    }
    if (row < n && column < n) wmma::store_matrix_sync(c + row * n + column, sums, n, wmma::mem_row_major);
}

// A block of eight warps makes a 128 x 128 tile through shared memory, and each warp 32 x 64 of it.
constexpr int TILE = 128, DEPTH = 32, PAD = 8;

__device__ void stage(int n, int k, const half *a, const half *b, half (*as)[DEPTH + PAD], half (*bs)[TILE + PAD]) {
    for (int i = threadIdx.x * 8; i < TILE * DEPTH; i += 256 * 8) {
        *(uint4 *)&as[i / DEPTH][i % DEPTH] = *(const uint4 *)&a[(blockIdx.y * TILE + i / DEPTH) * n + k + i % DEPTH];
        *(uint4 *)&bs[i / TILE][i % TILE] = *(const uint4 *)&b[(k + i / TILE) * n + blockIdx.x * TILE + i % TILE];
    }
}

__global__ void wmma_tiled(int n, const half *a, const half *b, float *c) {
    __shared__ __align__(32) half as[TILE][DEPTH + PAD], bs[DEPTH][TILE + PAD];
    int warp = threadIdx.x / 32, row = warp / 2 * 32, column = warp % 2 * 64;
    Sums sums[2][4];
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 4; j++) wmma::fill_fragment(sums[i][j], 0.0f);
    for (int k = 0; k < n; k += DEPTH) {
        stage(n, k, a, b, as, bs);
        __syncthreads();
        for (int step = 0; step < DEPTH; step += 16) {
            Factor<wmma::matrix_a, wmma::row_major> left[2];
            Factor<wmma::matrix_b, wmma::row_major> right[4];
            for (int i = 0; i < 2; i++) wmma::load_matrix_sync(left[i], &as[row + 16 * i][step], DEPTH + PAD);
            for (int j = 0; j < 4; j++) wmma::load_matrix_sync(right[j], &bs[step][column + 16 * j], TILE + PAD);
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 4; j++) wmma::mma_sync(sums[i][j], left[i], right[j], sums[i][j]);
        }
        __syncthreads();
    }
    float *corner = c + (blockIdx.y * TILE + row) * n + blockIdx.x * TILE + column;
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 4; j++)
            wmma::store_matrix_sync(corner + 16 * i * n + 16 * j, sums[i][j], n, wmma::mem_row_major);
}

// The same, in inline PTX.
__global__ void mma_tiled(int n, const half *a, const half *b, float *c) {
    __shared__ __align__(32) half as[TILE][DEPTH + PAD], bs[DEPTH][TILE + PAD];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32, row = warp / 2 * 32, column = warp % 2 * 64;
    float sums[2][8][4] = {};
    for (int k = 0; k < n; k += DEPTH) {
        stage(n, k, a, b, as, bs);
        __syncthreads();
        for (int step = 0; step < DEPTH; step += 16) {
            unsigned left[2][4], right[8][2];
            for (int i = 0; i < 2; i++) {
                unsigned from = __cvta_generic_to_shared(&as[row + 16 * i + lane % 16][step + lane / 16 * 8]);
                asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                             : "=r"(left[i][0]), "=r"(left[i][1]), "=r"(left[i][2]), "=r"(left[i][3]) : "r"(from));
            }
            for (int j = 0; j < 8; j++) {
                unsigned from = __cvta_generic_to_shared(&bs[step + lane % 16][column + 8 * j]);
                asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                             : "=r"(right[j][0]), "=r"(right[j][1]) : "r"(from));
            }
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 8; j++)
                    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                                 : "+f"(sums[i][j][0]), "+f"(sums[i][j][1]), "+f"(sums[i][j][2]), "+f"(sums[i][j][3])
                                 : "r"(left[i][0]), "r"(left[i][1]), "r"(left[i][2]), "r"(left[i][3]),
                                   "r"(right[j][0]), "r"(right[j][1]));
        }
        __syncthreads();
    }
    float *corner = c + (blockIdx.y * TILE + row + lane / 4) * n + blockIdx.x * TILE + column + lane % 4 * 2;
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 8; j++)
            for (int at = 0; at < 4; at++) corner[(16 * i + at / 2 * 8) * n + 8 * j + at % 2] = sums[i][j][at];
}
