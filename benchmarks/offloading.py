"""Times offloaded textbook C beside the same file built by gcc, and `auto` beside each fixed target.

    python -m benchmarks.offloading [FUNCTION ...]

It needs gcc, or the compiler that `CC` names. Every result is checked against that of `gcc -O2`.
"""

import ctypes
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import gpu2cpu_magic
from gpu2cpu_magic.runtime.cores import usable_cores

SOURCE = Path(__file__).with_name("textbook.c")
BUILDS = {"-O2": ["-O2"], "-O3 native": ["-O3", "-march=native"]}
SIZES = {  # Large and small.
    **dict.fromkeys(("gemm", "two_mm", "syrk", "covariance"), (768, 16)),
    **{"jacobi": (2000, 16), "convolution": (2000, 16), "n_body": (8192, 32)},
    "black_scholes": (4_000_000, 100),
}
TURNS, RUNS_IN_A_TURN, SECONDS_EACH, LONG = 100, 3, 2.0, 0.14


def arguments_for(name: str, n: int) -> list:
    rng, f32 = np.random.default_rng(0), np.float32

    def squares(count: int, dtype: type = np.float64) -> list[np.ndarray]:
        return [rng.random((n, n), dtype) for _ in range(count)]

    def rows(count: int) -> list[np.ndarray]:
        return [rng.random(n, f32) + f32(0.5) for _ in range(count)]

    scales = [np.float64(1.5), np.float64(0.25)]
    others = {
        "gemm": lambda: scales + squares(3),
        "two_mm": lambda: scales + squares(5),
        "syrk": lambda: scales + squares(2),
        "covariance": lambda: [*squares(1), np.zeros(n), *squares(1)],
        "jacobi": lambda: [np.int32(20), *squares(2)],
        "convolution": lambda: [rng.random((5, 5), f32), *squares(2, f32)],
        "n_body": lambda: rows(7),
        "black_scholes": lambda: [f32(0.02), f32(0.3), *rows(5)],
    }
    return [np.int32(n), *others[name]()]


def built(flags: list[str], folder: Path) -> ctypes.CDLL:
    path = folder / f"textbook{len(flags)}.so"
    subprocess.run(
        [os.environ.get("CC", "gcc"), *flags, "-shared", "-fPIC", SOURCE, "-o", path, "-lm"], check=True
    )
    return ctypes.CDLL(str(path))


def through_ctypes(function: Callable) -> Callable:
    def converted(each: np.ndarray | np.generic) -> object:
        is_array = isinstance(each, np.ndarray)
        return (
            ctypes.c_void_p(each.ctypes.data) if is_array else np.ctypeslib.as_ctypes_type(each.dtype)(each)
        )

    return lambda *arguments: function(*map(converted, arguments))


def compare(name: str, n: int, functions: dict[str, Callable]) -> tuple[dict[str, float], float]:
    """The best seconds of each, and those of `auto`'s first call. They take turns, in shuffled order."""
    expected, first = None, 0.0
    for label, function in functions.items():
        for _ in range(1 + (label == "auto")):
            arguments, started = arguments_for(name, n), time.perf_counter()
            function(*arguments)
            if label == "auto" and not first:
                first = time.perf_counter() - started
            expected = expected or arguments
            for ours, theirs in zip(arguments, expected, strict=True):
                slack = 1e-5 * np.abs(theirs).mean()  # A float near zero is judged by the typical size.
                np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=slack, err_msg=f"{name} on {label}")
    best, spent = dict.fromkeys(functions, float("inf")), dict.fromkeys(functions, 0.0)
    for turn in range(TURNS):
        for label, function in random.Random(turn).sample(list(functions.items()), len(functions)):
            for _ in range(RUNS_IN_A_TURN if best[label] < LONG else turn < 2):
                if turn < 2 or spent[label] < SECONDS_EACH:
                    started = time.perf_counter()
                    function(*arguments)
                    seconds = time.perf_counter() - started
                    best[label], spent[label] = min(best[label], seconds), spent[label] + seconds
    return best, first


def main(names: list[str]) -> None:
    fixed = ["sequential", *gpu2cpu_magic.devices()]
    libraries = {target: gpu2cpu_magic.offload(SOURCE.read_text(), target) for target in (*fixed, "auto")}
    print(f"gcc uses one core, and we use {usable_cores()}. Times are in ms, and include any transfers.")
    with tempfile.TemporaryDirectory() as folder:
        builds = {label: built(flags, Path(folder)) for label, flags in BUILDS.items()}
    for size, title in enumerate(("large", "small")):
        columns = [*builds, *libraries, "-O2 / auto", "-O3 / auto", "auto / best", "tuning, s"]
        print(f"\n{title:14}" + "".join(f"{column:>12}" for column in columns))
        speeds = []
        for name in names or SIZES:
            functions = {label: through_ctypes(build[name]) for label, build in builds.items()}
            functions |= {label: library[name] for label, library in libraries.items()}
            best, first = compare(name, SIZES[name][size], functions)
            speeds.append([best[build] / best["auto"] for build in builds])
            ratios = [*speeds[-1], best["auto"] / min(best[target] for target in fixed), first]
            figures = [f"{seconds * 1e3:12.3f}" for seconds in best.values()] + [
                f"{ratio:12.2f}" for ratio in ratios
            ]
            print(f"{name:14}{''.join(figures)}", flush=True)
        means = "".join(f"{statistics.geometric_mean(column):12.2f}" for column in zip(*speeds, strict=True))
        print(f"{'geometric mean':{14 + 12 * len(best)}}{means}")


if __name__ == "__main__":
    main(sys.argv[1:])
