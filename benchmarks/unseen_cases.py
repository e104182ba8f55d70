"""Launch shapes and inputs for unseen_kernels.cu and unseen_openmp.c, which take the same arguments.

The last argument is the output, and is zero before a launch whose result is compared.
"""

from collections.abc import Iterator

import numpy as np

from .cases import Case


def bucket_table(keys: np.ndarray, buckets: int) -> np.ndarray:
    """The slots of cuckoo_find's table. A key that finds both its buckets full is left out."""
    table = np.zeros(4 * buckets, np.uint32)
    for salt in 0, 0x9E3779B9:
        for slot in range(4):
            h = (keys ^ np.uint32(salt)) * np.uint32(0x85EBCA6B)
            h = (h ^ (h >> np.uint32(15))) * np.uint32(0xC2B2AE35)
            at = 4 * (h.astype(np.int64) * buckets >> 32) + slot
            free = table[at] == 0
            table[at[free]] = keys[free]
            keys = keys[table[at] != keys]
    return table


def hills(rng: np.random.Generator, side: int) -> np.ndarray:
    """Smooth random heights from 0 to 1."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(side), np.fft.fftfreq(side))) * side
    heights = np.fft.ifft2(np.fft.fft2(rng.standard_normal((side, side))) / (3 + frequency) ** 2.5).real
    return (heights - heights.min()) / np.ptp(heights)


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(8)
    i32, u32, f32, u8 = np.int32, np.uint32, np.float32, np.uint8

    def floats(count: int) -> np.ndarray:
        return rng.random(count, dtype=f32) + f32(0.5)

    def normals(count: int) -> np.ndarray:
        return rng.standard_normal(count, dtype=f32)

    tokens, heads = 2048, 16
    size = tokens * heads * 128
    angles = np.outer(np.arange(1024), 10000.0 ** -(np.arange(64) / 64))
    rotation = np.stack([np.cos(angles), np.sin(angles)], -1).astype(f32).ravel()
    position = (np.arange(tokens) % 1024).astype(i32)
    args = i32(tokens), i32(heads), normals(size), floats(128), position, rotation, np.zeros(size, f32)
    yield Case("head_norm_rotary", (tokens,), (128,), args)

    batch, queries = 16, 1024
    size = batch * queries * 64
    q, k, v = normals(size), normals(batch * 64 * 64), floats(batch * 64 * 64)
    args = i32(batch), i32(queries), rng.integers(24, 65, batch, i32), q, k, v, np.zeros(size, f32)
    yield Case("cross_attention", (queries // 64, batch), (32, 8), args)

    m, n, k = 448, 512, 320
    args = i32(m), i32(n), i32(k), normals(2 * m * k), normals(2 * k * n), np.zeros(2 * m * n, f32)
    yield Case("cgemm_prefetch", (n // 64, m // 64), (16, 16), args)

    batch, n, cin, cout = 4, 96, 32, 64
    sizes = i32(batch), i32(n), i32(n), i32(cin), i32(cout)
    inputs = normals(batch * n * n * cin), normals(9 * cin * cout), normals(cout)
    args = *sizes, *inputs, np.zeros(batch * n * n // 4 * cout, f32)
    yield Case("conv_downsample", (n // 32, n // 2, batch), (cout, 4), args)

    nx, ny = 1120, 840
    state = np.concatenate([1 + rng.random(nx * ny), rng.uniform(-0.5, 0.5, 2 * nx * ny)])
    args = i32(nx), i32(ny), np.float64(0.05), state, np.zeros(3 * nx * ny)
    yield Case("shallow_water", (nx // 32, ny // 8), (32, 8), args)

    # Degrees are skewed, and most edges join vertices with close numbers, which makes triangles.
    n = 1 << 13
    ends = np.repeat(np.arange(n), np.minimum(3 * (1 + rng.pareto(2, n)), 100).astype(int))
    others = (ends + rng.geometric(0.03, len(ends))) % n
    pairs = np.unique(np.concatenate([ends * n + others, others * n + ends]))
    source, target = (pairs // n).astype(i32), (pairs % n).astype(i32)
    offsets = np.searchsorted(source, np.arange(n + 1)).astype(i32)
    args = i32(len(pairs)), offsets, source, target, np.zeros(len(pairs), i32)
    yield Case("edge_triangles", (160,), (256,), args)

    n, steps = 1 << 15, 60
    curve = (0.03 + np.cumsum(rng.normal(0.0002, 0.0003, steps))).astype(f32)
    args = i32(n), i32(steps), f32(1 / 12), f32(0.035), f32(-0.6), curve, np.zeros(n // 32, f32)
    yield Case("rate_cap", (n // 128,), (128,), args)

    side, peak = 384, 60
    heights = (peak * hills(rng, side)).astype(f32).ravel()
    args = i32(side), f32(peak), f32(0.72), f32(0.54), f32(0.436), heights, np.zeros(4 * side * side, f32)
    yield Case("shade_terrain", (side // 16, side // 16), (16, 16), args)

    # A bumpy sheet, with its triangles in no order.
    side = 400
    n = side * side
    points = np.column_stack([*np.divmod(np.arange(n), side), np.zeros(n)]) + rng.uniform(-0.3, 0.3, (n, 3))
    cells = np.arange(n).reshape(side, side)[:-1, :-1].reshape(-1, 1, 1)
    faces = rng.permutation((cells + np.array([[0, side, 1], [1, side, side + 1]])).reshape(-1, 3))
    args = i32(len(faces)), i32(n), faces.astype(i32).ravel(), points.astype(f32).ravel()
    yield Case("vertex_normals", (-(-len(faces) // 256),), (256,), (*args, np.zeros(3 * n, f32)))

    n = 1 << 22
    values = rng.integers(0, 1 << 16, n, np.uint16)[np.cumsum(rng.random(n) < 0.2)]
    yield Case("run_length_tiles", (n // 256,), (256,), (i32(n), values, np.zeros(n, u32)))

    width, height = 2560, 1440
    size = 4 * width * height
    layer, canvas = rng.integers(0, 256, size, u8), rng.integers(0, 256, size, u8)
    args = i32(width), i32(height), i32(200), layer, canvas, np.zeros(size, u8)
    yield Case("composite_layer", (width // 16, height // 16), (16, 16), args)

    n, items, limit = 192, 100, 2000
    weights, values = rng.integers(1, 200, n * items, i32), rng.integers(1, 1000, n * items, i32)
    args = i32(n), i32(items), i32(limit), weights, values, np.zeros(n * (limit + 1), i32)
    yield Case("knapsack_batch", (n,), (256,), args)

    batch, outputs, words = 128, 2048, 64
    x, w = (rng.integers(0, 1 << 64, rows * words, np.uint64) for rows in (batch, outputs))
    sizes = i32(batch), i32(outputs), i32(words)
    args = *sizes, x, w, floats(outputs) / 64, normals(outputs), np.zeros(batch * outputs, f32)
    yield Case("binary_dense", (outputs // 16, batch // 16), (16, 16), args)

    n, k = 1 << 16, 64
    model = normals(12 * k), floats(12 * k), np.log(floats(k) / k)
    args = i32(n), i32(k), normals(12 * n), *model, np.zeros(n, f32)
    yield Case("mixture_likelihood", (128,), (128,), args)

    # The table is three quarters full, and holds about three quarters of the queries.
    n, buckets = 1 << 19, 100000
    keys = rng.integers(1, 1 << 32, 4 * buckets, u32)
    table, values = bucket_table(keys[: 3 * buckets], buckets), rng.integers(0, 1 << 30, 4 * buckets, i32)
    args = i32(n), u32(buckets), table, values, rng.choice(keys, n), np.zeros(n, i32)
    yield Case("cuckoo_find", (n // 256,), (256,), args)

    rows, classes = 10000, 365
    logits = normals(rows * classes).reshape(rows, classes)
    log_probs = (logits - np.log(np.exp(logits).sum(1, keepdims=True))).ravel()
    args = i32(rows), i32(classes), log_probs, normals(rows * classes), np.zeros(rows * classes, f32)
    yield Case("log_softmax_backward", (-(-rows // 256),), (256,), args)
