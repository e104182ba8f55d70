"""Products on the tensor cores, against our quickest plain tiled one: python -m benchmarks.tensor_cores"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np

import gpu2cpu_magic
from gpu2cpu_magic.runtime.module import Module

from .abstraction import ratio

SIZES = 256, 768, 1152


def load(name: str) -> Module:
    return gpu2cpu_magic.compile(Path(__file__).with_name(name).read_text())


def plain_products(n: int, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> dict[str, Callable[[], None]]:
    tiled, small, large = load("kernels.cu"), load("more_kernels.cu"), load("real_kernels.cu")
    return {
        "matmul_tiled": partial(tiled.matmul_tiled[(n // 16,) * 2, (16, 16)], n, a, b, c),
        "matmul_registers": partial(small.matmul_registers[(n // 64,) * 2, (16, 16)], n, a, b, c),
        "sgemm_registers": partial(large.sgemm_registers[(n // 128,) * 2, 256], n, n, n, 1.0, a, b, c),
    }


def main() -> None:
    module = load("tensor_cores.cu")
    for n in SIZES:
        a, b = np.random.default_rng(0).normal(size=(2, n, n)).astype(np.float16)
        wide_a, wide_b, c = np.float32(a), np.float32(b), np.zeros((n, n), np.float32)
        plain = plain_products(n, wide_a, wide_b, c)
        best = min(plain, key=lambda name: min(repeat(plain[name], number=1, repeat=20)))
        expected = np.einsum("ik,kj", wide_a, wide_b)  # BLAS's threads would spin on afterwards.
        ours = {
            "wmma_naive": partial(module.wmma_naive[(n // 64,) * 2, (128, 4)], n, a, b.T.copy(), c),
            "wmma_tiled": partial(module.wmma_tiled[(n // 128,) * 2, 256], n, a, b, c),
            "mma_tiled": partial(module.mma_tiled[(n // 128,) * 2, 256], n, a, b, c),
        }
        for name, run in ours.items():
            c[:] = np.nan
            run()
            assert np.allclose(c, expected, atol=1e-2)
            print(f"n = {n:4}: {name:10} has {ratio(plain[best], run):.2f} of the speed of {best}")


if __name__ == "__main__":
    main()
