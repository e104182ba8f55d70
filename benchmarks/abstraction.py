"""Kernels written with a `vec3` class, against their twins in plain C: python -m benchmarks.abstraction"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from timeit import timeit

import numpy as np

import gpu2cpu_magic

# The number of threads, and the kernel's `n`.
SIZES = {"gravity": (2048, 2048), "rays": (16384, 256), "reflect": (1 << 18, 1 << 18), "spring": (16384, 500)}
SECONDS = 1.5


def ratio(ours: Callable[[], None], theirs: Callable[[], None]) -> float:
    """Of launches that are made back to back, as a machine's speed drifts by more than what is measured."""
    ratios, end = [], perf_counter() + SECONDS
    while perf_counter() < end:
        first, second, third, fourth = (timeit(launch, number=1) for launch in (ours, theirs, theirs, ours))
        ratios.append((first + fourth) / (second + third))
    return median(ratios)


def main() -> None:
    module = gpu2cpu_magic.compile(Path(__file__).with_suffix(".cu").read_text())
    for name, (threads, n) in SIZES.items():
        given = np.random.default_rng(0).random((threads, 3), np.float32)
        out, results = np.zeros_like(given), []
        runs = [
            partial(module[kernel][threads // 128, 128], n, given, out) for kernel in (name, f"{name}_in_c")
        ]
        for run in runs:
            out[:] = np.nan
            run()
            results.append(out.copy())
        assert np.allclose(*results, rtol=1e-3, atol=1e-2)
        print(f"{name:8} with a class takes {ratio(*runs):.2f} times as long as in C")


if __name__ == "__main__":
    main()
