"""Launch shapes and inputs for idioms.cu. They fit in the caches, so that memory hides no pass's work."""

from collections.abc import Iterator

import numpy as np

from .cases import Case


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(2)
    i32, f32, u8 = np.int32, np.float32, np.uint8

    def floats(count: int) -> np.ndarray:
        return rng.random(count, dtype=f32) + f32(0.5)

    n = 384
    args = i32(n), floats(n * n), floats(n * n), np.zeros(n * n, f32)
    yield Case("stepped_pointer", (n // 16, n // 16), (16, 16), args)

    n = 1 << 18
    yield Case("needless_sharing", (n // 256,), (256,), (i32(3), floats(n), np.zeros(n, f32)))
    place = (np.arange(n) ^ rng.integers(0, 64, n // 64).repeat(64)).astype(i32)
    yield Case("either_store", (n // 256,), (256,), (place, floats(n), np.zeros(n, f32)))
    yield Case("normalise", (n // 256,), (256,), (i32(500), floats(500), floats(n), np.zeros(n, f32)))
    yield Case(
        "blend_float4",
        (n // 1024,),
        (128,),
        (f32(0.5), floats(n // 2), floats(n // 2), np.zeros(n // 2, f32)),
    )

    n = 1024
    image = rng.integers(0, 256, n * n + 3 * n, u8)
    yield Case("wrapped_blur", (n // 32, n // 8), (32, 8), (i32(n), i32(n), image, np.zeros(n * n, u8)))
    yield Case("dilate", (n * n // 256,), (256,), (i32(n), image, np.zeros(n * n, u8)))
    yield Case("rows_along_x", (n // 16, n // 16), (16, 16), (i32(n), floats(n * n), np.zeros(n * n, f32)))
    args = rng.integers(64, 128, n, i32), floats(128 * n), floats(128 * 128), np.zeros(128 * n, f32)
    yield Case("weighted_rows", (n,), (128,), args)

    n = 1 << 15
    start = np.concatenate([[0], np.cumsum(rng.integers(1, 48, n))]).astype(i32)
    args = start, rng.integers(0, n, start[-1], i32), floats(start[-1]), floats(n), np.zeros(n, f32)
    yield Case("eight_per_row", (n * 8 // 128,), (128,), args)

    n = 1 << 17
    args = rng.integers(0, 500, n, i32), floats(n), floats(n), floats(n), np.zeros(2000, f32)
    yield Case("cluster_sums", (n // 256,), (256,), args)
    yield Case(
        "tiled_filter", (n // 256,), (256,), (i32(150), floats(150), floats(n + 150), np.zeros(n, f32))
    )
    yield Case("pool_channels", (n // 256,), (256,), (i32(12), floats(4 * (n + 144)), np.zeros(4 * n, f32)))
