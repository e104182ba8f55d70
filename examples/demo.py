"""Multiplies two matrices with a shared-memory CUDA kernel, checks the product, and times it."""

import numpy as np

import gpu2cpu_magic

SOURCE = """
#define TILE 16

__global__ void matmul(int n, const float *a, const float *b, float *product) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;

    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
        b_tile[y][x] = start + y < n && column < n ? b[(start + y) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    if (row < n && column < n) product[row * n + column] = sum;
}
"""


def main() -> None:
    n, tile = 500, 16
    a, b = np.random.default_rng(0).random((2, n, n), dtype=np.float32)
    product = np.zeros_like(a)

    matmul = gpu2cpu_magic.compile(SOURCE).matmul
    tiles = (n + tile - 1) // tile
    launch = matmul[(tiles, tiles), (tile, tile)]
    launch(n, a, b, product)
    np.testing.assert_allclose(product, a @ b, rtol=1e-4)
    print(f"The kernel's product of two {n} x {n} matrices agrees with NumPy's.\n")

    print("What the compiler did:")
    for snapshot in matmul.passes():
        if snapshot.remarks:
            print(f"  {snapshot.name:16}{snapshot.remarks[0]}")
    print()
    print(gpu2cpu_magic.benchmark(launch, n, a, b, product))


if __name__ == "__main__":
    main()
