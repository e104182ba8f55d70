"""Launch shapes and inputs for real_kernels.cu and real_openmp.c, which take the same arguments.

The last argument is the output, and is zero before a launch whose result is compared.
"""

from collections.abc import Iterator

import numpy as np

from .cases import Case


def hash_table(keys: np.ndarray, capacity: int) -> np.ndarray:
    """The slots of hash_lookup's table, once it holds these keys."""
    h = keys
    for factor in 0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53:
        h = (h ^ (h >> np.uint64(33))) * np.uint64(factor)
    slot = ((h ^ (h >> np.uint64(33))) % np.uint64(capacity)).astype(np.int64)
    table = np.zeros(capacity, np.uint64)
    while len(keys):
        free = table[slot] == 0
        table[slot[free]] = keys[free]
        waiting = table[slot] != keys
        keys, slot = keys[waiting], (slot[waiting] + 1) % capacity
    return table


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(1)
    i32, f32, f64, u8 = np.int32, np.float32, np.float64, np.uint8

    def floats(count: int) -> np.ndarray:
        return rng.random(count, dtype=f32) + f32(0.5)

    def normals(count: int) -> np.ndarray:
        return rng.standard_normal(count, dtype=f32)

    rows, cols = 8192, 768
    args = i32(rows), i32(cols), floats(rows * cols), floats(cols), normals(cols), np.zeros(rows * cols, f32)
    yield Case("layernorm_warp", (rows // 4,), (128,), args)

    heads, n = 8, 512
    size = heads * n * 64
    args = i32(heads), i32(n), normals(size), normals(size), normals(size), np.zeros(size, f32)
    yield Case("flash_attention", (n // 64, heads), (64,), args)

    m, n, k = 768, 768, 640
    args = i32(m), i32(n), i32(k), f32(0.5), normals(m * k), normals(k * n), np.zeros(m * n, f32)
    yield Case("sgemm_registers", (n // 128, m // 128), (256,), args)

    batch, inputs, outputs, n = 4, 32, 64, 64
    args = (
        i32(batch),
        i32(inputs),
        i32(outputs),
        i32(n),
        i32(n),
        normals(batch * inputs * n * n),
        normals(outputs * inputs * 9),
        normals(outputs),
        np.zeros(batch * outputs * n * n, f32),
    )
    yield Case("conv_forward", (n // 16, n // 16, batch * outputs // 8), (16, 16), args)

    nx, ny, nz = 224, 200, 64
    size = nx * ny * nz
    args = (
        i32(nx),
        i32(ny),
        i32(nz),
        f64(0.1),
        f64(0.12),
        f64(0.15),
        f64(0.25),
        rng.random(size),
        rng.random(size),
        np.zeros(size, f64),
    )
    yield Case("heat3d_march", (nx // 32, ny // 8), (32, 8), args)

    # Degrees follow a power law, and the search runs until a twentieth of the vertices are in its frontier.
    n = 1 << 19
    start = np.concatenate(
        [[0], np.cumsum(np.minimum(4 * (1 + rng.pareto(1.5, n)), 1000).astype(int))]
    ).astype(i32)
    source = rng.integers(0, n, int(start[-1]), i32)
    level, depth = np.full(n, -1, i32), 0
    level[:64] = 0
    while (level == depth).mean() < 0.05:
        level[np.logical_or.reduceat((level == depth)[source], start[:-1]) & (level < 0)] = depth + 1
        depth += 1
    yield Case("bfs_level", (n // 256,), (256,), (i32(n), i32(depth), start, source, level, np.zeros(n, i32)))

    n = 1 << 16
    args = i32(n), i32(64), f32(100), f32(100), f32(0.05), f32(0.3), f32(1), np.zeros(n // 256, f32)
    yield Case("asian_option", (n // 256,), (256,), args)

    # One sphere in each cell of a 4 x 3 x 3 lattice, so that none touch.
    width, height = 512, 384
    cells = np.mgrid[-3:4:2, -2:3:2, 6:11:2].reshape(3, -1).T
    count = len(cells)
    spheres = np.column_stack([cells + rng.uniform(-0.2, 0.2, cells.shape), rng.uniform(0.4, 0.72, count)])
    args = (
        i32(width),
        i32(height),
        i32(count),
        spheres.astype(f32).ravel(),
        rng.random(3 * count, dtype=f32),
        np.zeros(3 * width * height, f32),
    )
    yield Case("trace_spheres", (width // 16, height // 16), (16, 16), args)

    n, side = 1 << 21, 256
    args = (
        i32(n),
        i32(side),
        rng.random(n, dtype=f32),
        rng.random(n, dtype=f32),
        floats(n),
        np.zeros(side * side, f32),
    )
    yield Case("deposit_charge", (512,), (256,), args)

    n = 1 << 22
    args = i32(n), i32(8), rng.integers(0, 1 << 32, n, np.uint32), np.zeros(n, np.uint32)
    yield Case("radix_sort_tile", (n // 256,), (256,), args)

    width, height = 3840, 2160
    args = (
        i32(width),
        i32(height),
        rng.integers(0, 256, 3 * width * height, u8),
        np.zeros(3 * width * height, u8),
    )
    yield Case("rgb_to_ycbcr", (width // 32, height // 8), (32, 8), args)

    pairs, n = 512, 128
    first = rng.integers(0, 24, pairs * n, u8)
    second = np.where(rng.random(pairs * n) < 0.6, np.roll(first, 3), rng.integers(0, 24, pairs * n, u8))
    similarity = (rng.integers(-4, 2, (24, 24)) + 8 * np.eye(24)).astype(i32).ravel()
    args = i32(pairs), i32(n), i32(4), first, second, similarity, np.zeros(pairs, i32)
    yield Case("align_wavefront", (pairs,), (32,), args)

    rows, cols = 14336, 4096
    args = (
        i32(rows),
        i32(cols),
        rng.integers(-127, 128, rows * cols, np.int8),
        (floats(rows * cols // 128) / 128).astype(np.float16),
        rng.integers(-127, 128, cols, np.int8),
        floats(cols // 128) / 128,
        np.zeros(rows, f32),
    )
    yield Case("matvec_int8", (rows // 4,), (32, 4), args)

    # Whole numbers make every distance exact, so rounding cannot change a winner.
    n, k = 1 << 17, 128
    args = (
        i32(n),
        i32(k),
        rng.integers(0, 256, 16 * n).astype(f32),
        rng.integers(0, 256, 16 * k).astype(f32),
        np.zeros(n, i32),
    )
    yield Case("kmeans_assign", (n // 256,), (256,), args)

    # The table is half full, and holds half of the queries.
    n, capacity = 1 << 19, 524309
    keys = rng.integers(1, 1 << 64, capacity, np.uint64)
    args = (
        i32(n),
        np.uint64(capacity),
        hash_table(keys[::2], capacity),
        rng.integers(0, 1 << 30, capacity, i32),
        rng.choice(keys, n),
        np.zeros(n, i32),
    )
    yield Case("hash_lookup", (n // 256,), (256,), args)

    rows, cols = 8192, 600
    args = i32(rows), i32(cols), normals(rows * cols), np.zeros(rows * cols, f32)
    yield Case("softmax_rows", (rows // 128,), (128,), args)
