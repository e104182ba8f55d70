"""Launch shapes and inputs for unseen_kernels.cu and unseen_openmp.c, which take the same arguments.

The last argument is the output, and is zero before a launch whose result is compared.
"""

from collections.abc import Iterator

import numpy as np

from .cases import Case


def chains(keys: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """The first entry of each bucket of join_chains's table, and the entry after each entry."""
    bucket = (keys * np.uint32(2654435761)) >> np.uint32(32 - bits)
    heads, after = [-1] * (1 << bits), []
    for entry, slot in enumerate(bucket.tolist()):
        after.append(heads[slot])
        heads[slot] = entry
    return np.array(heads, np.int32), np.array(after, np.int32)


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(9)
    i32, f32, f64, u8 = np.int32, np.float32, np.float64, np.uint8

    def floats(count: int) -> np.ndarray:
        return rng.random(count, dtype=f32) + f32(0.5)

    def normals(count: int) -> np.ndarray:
        return rng.standard_normal(count, dtype=f32)

    samples, tokens, dim = 6, 1024, 1152
    size = samples * tokens * dim
    inputs = normals(size), normals(samples * dim) / 4, normals(samples * dim)
    args = i32(samples), i32(tokens), i32(dim), *inputs, np.zeros(size, f32)
    yield Case("adaptive_layernorm", (tokens, samples), (128,), args)

    # Each tile of queries sees its own tile of keys and seven others.
    heads, n, picks = 8, 1024, 8
    size, tiles = heads * n * 64, n // 32
    layout = np.sort(np.argsort(rng.random((heads, tiles, tiles)) - np.eye(tiles))[..., :picks])
    inputs = layout.astype(i32).ravel(), normals(size), normals(size), floats(size)
    args = i32(heads), i32(n), i32(picks), *inputs, np.zeros(size, f32)
    yield Case("sparse_attention", (tiles, heads), (128,), args)

    m, n, k = 384, 1024, 384
    inputs = floats(m * k), normals(k * n) / 32, floats(k * n) / k
    args = i32(m), i32(n), i32(k), *inputs, np.zeros(m * n, f32)
    yield Case("swiglu_projection", (n // 64, m // 64), (16, 16), args)

    channels, maps, n = 16, 16, 32
    inputs = normals(channels * (n + 2) ** 3), normals(maps * channels * 27) / 20, normals(maps)
    args = i32(channels), i32(maps), i32(n), *inputs, np.zeros(maps * n**3, f32)
    yield Case("conv3d_valid", (n**3 // 256, maps // 4), (256,), args)

    nx, ny = 1920, 1536
    field = np.pad(rng.uniform(-1, 1, (ny, nx)), 2, mode="wrap").ravel()
    args = i32(nx), i32(ny), f64(0.5), f64(0.01), field, np.zeros(nx * ny, f64)
    yield Case("cahn_hilliard", (nx // 32, ny // 8), (32, 8), args)

    # Degrees follow a power law. The level is the one before the largest of a breadth-first search.
    n = 1 << 19
    degree = np.minimum(6 * (1 + rng.pareto(1.6, n)), 2000).astype(int)
    start = np.concatenate([[0], np.cumsum(degree)]).astype(i32)
    target = rng.integers(0, n, int(start[-1]), i32)
    dist, depth = np.full(n, -1, i32), 0
    dist[0] = 0
    while len(reached := target[np.repeat(dist == depth, degree)]):
        depth += 1
        dist[reached[dist[reached] < 0]] = depth
    depth = np.bincount(dist[dist >= 0]).argmax() - 1
    frontier = rng.permutation(np.flatnonzero(dist == depth)).astype(i32)
    count = len(frontier)
    inputs = frontier, start, target, dist, rng.integers(1, 9, n).astype(f32), floats(n)
    args = i32(count), i32(depth), *inputs, np.zeros(count, f32)
    yield Case("betweenness_level", ((count + 31) // 32,), (256,), args)

    n, loans = 1 << 15, 200
    inputs = floats(loans) + f32(2), floats(loans) * f32(0.7), floats(loans)
    yield Case("credit_losses", (64,), (128,), (i32(n), i32(loans), f32(20), *inputs, np.zeros(2, f32)))

    width, height, count = 224, 168, 6
    centres = rng.uniform(-1, 1, (count, 3)) * (1.8, 0.6, 1.5)
    balls = np.column_stack([centres, rng.uniform(0.3, 0.6, count)]).astype(f32).ravel()
    args = i32(width), i32(height), i32(count), balls, np.zeros(width * height, f32)
    yield Case("march_cones", (width // 8, height // 8), (8, 8), args)

    # Patches of one grey, with noise.
    width, height = 2560, 1440
    patches = np.kron(rng.uniform(30, 225, (height // 16, width // 16)), np.ones((16, 16))).ravel()
    image = np.clip(patches + 15 * normals(width * height), 0, 255).astype(u8)
    args = i32(width), i32(height), image, np.zeros(2 * 32 * 32, np.uint32)
    yield Case("cooccurrence", (10, 12), (32, 8), args)

    n = 1 << 21
    keys = normals(n)
    splitters = np.sort(rng.choice(keys, 256))[16::16].copy()
    yield Case("sample_partition", (n // 512,), (512,), (i32(n), splitters, keys, np.zeros(n, f32)))

    width, height = 3840, 2160
    size = width * height
    inputs = rng.integers(16, 236, size, u8), rng.integers(16, 241, size // 2, u8)
    args = i32(width), i32(height), *inputs, np.zeros(4 * size, u8)
    yield Case("nv12_to_rgba", (width // 64, height // 8), (32, 4), args)

    images, height, width = 48, 480, 854
    energy = rng.integers(0, 1021, images * height * width, np.uint16)
    args = i32(images), i32(height), i32(width), energy, np.zeros(images * width, i32)
    yield Case("seam_costs", (images,), (256,), args)

    rows, cols = 28672, 8192
    packed = np.zeros(rows * cols // 4, u8)
    for shift in range(0, 8, 2):
        packed |= rng.integers(0, 3, len(packed), u8) << u8(shift)
    scales = (floats(rows) / 64).astype(np.float16)
    inputs = packed.view(np.uint32), scales, rng.integers(-127, 128, cols, np.int8)
    args = i32(rows), i32(cols), f32(0.02), *inputs, np.zeros(rows, f32)
    yield Case("matvec_ternary", (rows // 8,), (256,), args)

    n = 120_000
    args = i32(n), normals(24 * n), normals(24 * 32), np.zeros(32 * n, f32)
    yield Case("fuzzy_memberships", ((n + 127) // 128,), (128,), args)

    # The table has as many entries as buckets, some keys repeat, and about two probes in three match.
    n, bits = 1 << 18, 17
    known = rng.integers(0, 1 << 32, 1 << bits, np.uint32)
    keys = rng.choice(known, 1 << bits)
    first, after = chains(keys, bits)
    entries = np.zeros(len(keys), [("key", np.uint32), ("amount", i32), ("next", i32)])
    entries["key"], entries["amount"], entries["next"] = keys, rng.integers(1, 1 << 28, len(keys)), after
    inputs = first, entries, rng.choice(known, n), rng.integers(1, 50, n, i32)
    yield Case("join_chains", (480,), (256,), (i32(n), i32(bits), *inputs, np.zeros(n, np.int64)))

    levels, height, width = 64, 188, 621
    cost = 3 * normals(levels * height * width)
    args = i32(levels), i32(height), i32(width), cost, np.zeros(height * width, f32)
    yield Case("soft_argmin", ((width + 31) // 32, (height + 7) // 8), (32, 8), args)
