"""Times calls of cuBLAS and cuFFT from a program, each beside the same work in NumPy or SciPy.

python -m benchmarks.blas
"""

import subprocess
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.fft
from scipy.linalg.blas import saxpy

from gpu2cpu_magic.runtime.cores import usable_cores

N, RUNS = 1024, 15
SHORT = 5e-5  # Seconds. A quicker call is timed many at a time.


def twins() -> dict[str, Callable[[], object]]:
    """NumPy has no bfloat16, so that product's twin is in `float32`."""
    a, b, c = np.ones((3, N, N), np.float32)
    x, y = np.ones((2, 16), np.float32)
    small, product = np.ones((2, 8, 8), np.float32)
    stack_a, stack_b, stack_c = (matrix.reshape(-1, 16, 16) for matrix in (a, b, c))
    image, signal = np.ones((N, N), np.complex64), np.ones(64, np.complex64)
    return {
        "axpy, 16": lambda: saxpy(x, y),
        "gemm, 8 x 8": lambda: np.matmul(small, small, product),
        "gemm, 1024 x 1024": lambda: np.matmul(a, b, c),
        "bfloat16 gemm, 1024 x 1024": lambda: np.matmul(a, b, c),
        "4096 gemms, 16 x 16": lambda: np.matmul(stack_a, stack_b, stack_c),
        "dot, 2^20": lambda: np.vdot(a, b),
        "transposition, 1024 x 1024": lambda: np.copyto(c, a.T),
        "FFT, 64": lambda: scipy.fft.fft(signal),
        "FFT, 1024 x 1024": lambda: scipy.fft.fft2(image, workers=usable_cores()),
    }


def main() -> None:
    command = [sys.executable, "-m", "gpu2cpu_magic", "run", str(Path(__file__).with_suffix(".cu"))]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    ours = {name: float(time) for name, time in (line.split("\t") for line in printed.splitlines())}
    print(f"On {usable_cores()} cores.\n\n{'':28}{'ours, us':>10}{'twin, us':>10}{'our speed':>11}")
    for name, twin in twins().items():
        calls = 100 if ours[name] < SHORT else 1
        theirs = min(timeit.repeat(twin, number=calls, repeat=RUNS)) / calls
        print(f"{name:28}{ours[name] * 1e6:10.1f}{theirs * 1e6:10.1f}{theirs / ours[name]:11.2f}")


if __name__ == "__main__":
    main()
