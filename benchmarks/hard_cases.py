"""Launch shapes and inputs for hard_kernels.cu and hard_openmp.c, which take the same arguments.

The last argument is the output, and is zero before a launch whose result is compared.
"""

from collections.abc import Iterator

import numpy as np

from .cases import Case


def box_tree(blobs: np.ndarray, leaves: int) -> tuple[np.ndarray, np.ndarray]:
    """The boxes of xray_bvh's tree, split at medians along x, y and z in turn, and its blobs in order."""
    for level in range(leaves.bit_length() - 1):
        parts = blobs.reshape(1 << level, -1, 4)
        blobs = np.take_along_axis(parts, parts[:, :, level % 3].argsort(axis=1)[:, :, None], axis=1).reshape(
            -1, 4
        )
    low, high = blobs[:, :3] - blobs[:, 3:], blobs[:, :3] + blobs[:, 3:]
    boxes = np.zeros((2 * leaves, 6), np.float32)
    for level in range(leaves.bit_length()):
        count = 1 << level
        boxes[count : 2 * count] = np.hstack(
            [low.reshape(count, -1, 3).min(axis=1), high.reshape(count, -1, 3).max(axis=1)]
        )
    return boxes.ravel(), blobs.ravel()


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(4)
    i32, u32, f16, f32, f64, u8 = np.int32, np.uint32, np.float16, np.float32, np.float64, np.uint8

    def floats(count: int) -> np.ndarray:
        return rng.random(count, dtype=f32) + f32(0.5)

    def normals(count: int) -> np.ndarray:
        return rng.standard_normal(count, dtype=f32)

    def starts(lengths: np.ndarray) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(lengths.astype(int))]).astype(i32)

    rows, cols = 3072, 2560
    size = rows * cols
    args = i32(rows), i32(cols), f32(1e-6), normals(size), floats(cols), normals(size), np.zeros(size, f32)
    yield Case("rmsnorm_backward", (512,), (256,), args, shared_bytes=2048)

    heads, n = 12, 1536
    size = heads * n * 64
    slopes = (2.0 ** (-8 * np.arange(2, heads + 2) / heads)).astype(f32)
    args = (
        i32(heads),
        i32(n),
        slopes,
        normals(size),
        normals(size),
        floats(size) - f32(0.75),
        np.zeros(size, f32),
    )
    yield Case("window_attention", (n // 8, heads), (32, 8), args)

    m, n, k = 788, 1024, 256
    args = i32(m), i32(n), i32(k), normals(m * k), normals(n * k) / 16, normals(n), np.zeros(m * n, f32)
    yield Case("linear_gelu", ((m + 63) // 64, n // 64), (128,), args)

    batch, n, channels = 8, 56, 144
    size = batch * n * n * channels
    args = (
        i32(batch),
        i32(n),
        i32(n),
        i32(channels),
        normals(size),
        normals(25 * channels) / 2,
        normals(channels),
        np.zeros(size, f32),
    )
    yield Case("depthwise_conv", (1024,), (256,), args)

    # The solid is a row of cylinders.
    nx, ny = 720, 500
    y, x = np.ogrid[:ny, :nx]
    solid = ((x % 180 - 90) ** 2 + (y - 250) ** 2 < 50**2).astype(u8).ravel()
    f = np.repeat([4 / 9] + 4 * [1 / 9] + 4 * [1 / 36], nx * ny) * rng.uniform(0.9, 1.1, 9 * nx * ny)
    args = i32(nx), i32(ny), f64(1.6), solid, f, np.zeros(9 * nx * ny, f64)
    yield Case("lattice_boltzmann", ((nx + 127) // 128, ny // 2), (128, 2), args)

    rows = 60_000
    start = starts(np.minimum(rng.lognormal(2.5, 0.9, rows), 800))
    count = int(start[-1])
    args = (
        i32(rows),
        start,
        rng.integers(0, rows, count, i32),
        floats(count),
        floats(rows * 32),
        np.zeros(rows * 32, f32),
    )
    yield Case("sparse_times_dense", (rows // 8,), (256,), args)

    # The temperatures lie on both sides of the critical one.
    replicas = 320
    accept = (
        (np.exp(-np.array([4, 8]) / np.linspace(1.8, 3.0, replicas)[:, None]) * 2.0**32).astype(u32).ravel()
    )
    args = (
        i32(replicas),
        i32(80),
        accept,
        rng.integers(0, 1 << 32, replicas * 512, u32),
        np.zeros(replicas, i32),
    )
    yield Case("ising_replicas", (replicas,), (16, 32), args)

    width, height, leaves = 512, 448, 512
    blobs = rng.uniform([-1.5, -1.5, 3, 0.03], [1.5, 1.5, 5, 0.09], (4 * leaves, 4)).astype(f32)
    args = i32(width), i32(height), i32(leaves), *box_tree(blobs, leaves), np.zeros(width * height, f32)
    yield Case("xray_bvh", (width // 16, height // 8), (16, 8), args)

    # The points are relative to the centre of a 1280 x 720 image.
    count, angles, offsets = 60_000, 180, 1480
    points = rng.integers([-640, -360], [640, 360], (count, 2)).astype(np.int16).ravel()
    theta = np.pi * np.arange(angles) / angles
    trig = np.rint(16384 * np.column_stack([np.cos(theta), np.sin(theta)])).astype(i32).ravel()
    args = i32(count), i32(angles), i32(offsets), points, trig, np.zeros(angles * offsets, u32)
    yield Case("hough_votes", ((count + 63) // 64,), (64, 4), args)

    rows, cols = 1024, 6144
    args = (
        i32(rows),
        i32(cols),
        i32(400_000),
        rng.integers(1, 1_000_000, rows * cols, i32),
        np.zeros(rows * cols, i32),
    )
    yield Case("compact_rows", (rows,), (256,), args)

    in_width, in_height, width, height = 1920, 1080, 2560, 1440
    args = (
        i32(in_width),
        i32(in_height),
        i32(width),
        i32(height),
        rng.integers(0, 256, 4 * in_width * in_height, u8),
        np.zeros(4 * width * height, u8),
    )
    yield Case("resize_rgba", (width // 16, height // 16), (16, 16), args)

    chains, n = 1536, 64
    args = i32(chains), i32(n), rng.integers(5, 200, chains * (n + 1), i32), np.zeros(chains, i32)
    yield Case("matrix_chain", (chains,), (64,), args, shared_bytes=16644)

    # Low rows of the table are the popular ones.
    bags, entries, dim = 8192, 40_000, 128
    start = starts(rng.integers(0, 60, bags))
    count = int(start[-1])
    args = (
        i32(bags),
        i32(dim),
        start,
        (entries * rng.random(count) ** 3).astype(np.int64),
        floats(count).astype(f16),
        (floats(entries * dim) - f32(0.75)).astype(f16),
        np.zeros(bags * dim, f32),
    )
    yield Case("embedding_bag_half", (bags // 8,), (32, 8), args)

    # Whole numbers make every distance exact, so rounding cannot change the order.
    n, m = 3000, 4096
    args = (
        i32(n),
        i32(m),
        rng.integers(0, 512, 8 * n).astype(f32),
        rng.integers(0, 512, 8 * m).astype(f32),
        np.zeros(5 * n, i32),
    )
    yield Case("nearest_neighbours", ((n + 63) // 64,), (64,), args)

    documents = 1000
    start = starts(rng.integers(60, 900, documents))
    args = (
        i32(documents),
        start,
        rng.integers(97, 123, int(start[-1]), u8),
        rng.integers(0, 1 << 32, 128, u32),
        np.zeros(documents * 128, u32),
    )
    yield Case("minhash", (documents,), (128,), args)

    # A dominant diagonal makes each matrix positive definite.
    systems = 160_000
    a = rng.uniform(-0.5, 0.5, (systems, 6, 6))
    a = a + a.transpose(0, 2, 1) + 7 * np.eye(6)
    args = i32(systems), a.ravel(), rng.standard_normal(systems * 6), np.zeros(systems * 6, f64)
    yield Case("cholesky_solve", ((systems + 127) // 128,), (128,), args)
