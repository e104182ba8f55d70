"""The time and the memory that checking takes, beside the same launch unchecked.

python -m benchmarks.checking
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import gpu2cpu_magic

BLOCK, REPEATS = 256, 3
THREADS = 1 << 18, 1 << 20, 1 << 22
KERNELS = "reduce_tree", "saxpy"  # The first has many barriers, and the second writes a whole array.
SOURCE = (Path(__file__).parent / "kernels.cu").read_text()


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(name: str, threads: int, check: bool) -> tuple[float, int, int]:
    """The fastest launch's seconds, the bytes of its arrays, and what it adds to the process's peak."""
    kernel, blocks = gpu2cpu_magic.compile(SOURCE, check=check)[name], threads // BLOCK
    lengths = (threads,) * 3 if name == "saxpy" else (threads, blocks)
    arrays = [np.ones(length, np.float32) for length in lengths]
    arguments = (threads, BLOCK - 1.0, *arrays) if name == "saxpy" else (threads, *arrays)
    kernel[1, BLOCK](*arguments)
    before, times = peak_bytes(), []
    for _ in range(REPEATS):
        started = time.perf_counter()
        kernel[blocks, BLOCK](*arguments)
        times.append(time.perf_counter() - started)
    assert (arrays[-1] == BLOCK).all()
    return min(times), sum(array.nbytes for array in arrays), peak_bytes() - before


def measure_apart(name: str, threads: int, check: bool) -> tuple[float, int, int]:
    """A process has one peak, so each measurement has a process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(measure, name, threads, check).result()


if __name__ == "__main__":
    for name, check in product(KERNELS, (True, False)):
        measure_apart(name, BLOCK, check)  # Fills the disk cache, or the compiler's peak would hide ours.
    print("kernel         threads  checked, s  unchecked, ms   ratio  data, MB  added, MB")
    for name, threads in product(KERNELS, THREADS):
        (checked, data, added), (plain, _, _) = (
            measure_apart(name, threads, is_checked) for is_checked in (True, False)
        )
        times = f"{checked:12.2f}{plain * 1e3:15.2f}{checked / plain:8.0f}"
        print(f"{name:12}{threads:10,}{times}{data / 2**20:10.0f}{added / 2**20:11.1f}", flush=True)
