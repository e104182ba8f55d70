"""A tiled product with asynchronous copies, against its plain twin: python -m benchmarks.copies"""

from functools import partial
from pathlib import Path

import numpy as np

import gpu2cpu_magic

from .abstraction import ratio

SIZE, TILE = 256, 32
KERNELS = ("primitives", "thread_pipeline", "block_pipeline", "barrier", "fetching_ahead")


def main() -> None:
    text = Path(__file__).with_suffix(".cu").read_text()
    module = gpu2cpu_magic.compile(text)
    counting = gpu2cpu_magic.compile(text, disable="block_barriers")
    kernels = {name: module[name] for name in ("plain", *KERNELS)}
    kernels["barrier, counted in memory"] = counting["barrier"]
    a, b, c = np.random.default_rng(0).random((3, SIZE, SIZE), np.float32)
    runs = {}
    for name, kernel in kernels.items():
        c[:] = np.nan
        runs[name] = partial(kernel[(SIZE // TILE,) * 2, (TILE, TILE)], SIZE, a, b, c)
        runs[name]()
        assert np.allclose(c, a @ b, rtol=1e-4)
    plain = runs.pop("plain")
    for name, run in runs.items():
        print(f"{name:28} takes {ratio(run, plain):.2f} times as long as plain loads and __syncthreads")


if __name__ == "__main__":
    main()
