"""Times the waits that a notebook's user notices, with an empty disk cache.

    python -m benchmarks.latency

Where `nvcc` is installed, each kernel's wait is set beside the time that `nvcc -c` takes for it. Both
get the same text: its set's file, without the other kernels.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

from .suites import WITH_TWINS, Suite

WARM_UP = "__global__ void scale(int n, float a, float *x) { if (threadIdx.x < n) x[threadIdx.x] *= a; }"
RECURSIVE = """
__device__ int steps(int n) { return n < 2 ? 0 : 1 + steps(n % 2 ? 3 * n + 1 : n / 2); }
__global__ void collatz(float *x) { x[threadIdx.x] = steps(threadIdx.x); }"""
FIRST_USES = {
    "a launch": f"g.compile({WARM_UP!r}).scale[1, 256](256, 1.0, x)",
    "a checked launch": f"g.compile({WARM_UP!r}, check=True).scale[1, 256](256, 1.0, x)",
    "a profile": f"g.profile(g.compile({WARM_UP!r}).scale[1, 256], 256, 1.0, x)",
    "resumable threads": f"g.compile({RECURSIVE!r}).collatz[1, 256](x)",
}
REPEATS = 3
KERNEL = re.compile(
    r"^__global__ void\s+(?:__launch_bounds__\(.*?\)\s+)?(\w+)\(.*?^}\n", re.MULTILINE | re.DOTALL
)

Row = tuple[float, ...]  # Our seconds, nvcc's, and their ratio.


def seconds(run: Callable[[], object]) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def run_cells(shell: InteractiveShell, *cells: str) -> None:
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
        for cell in cells:
            shell.run_cell(cell).raise_error()


def source_of(name: str, suite: Suite) -> str:
    text = (Path(__file__).parent / suite.kernels).read_text()
    source = KERNEL.sub(lambda kernel: kernel[0] if kernel[1] == name else "", text)
    if not re.search(r"\b(__)?half2?\b", re.sub("//.*", "", source)):  # nvcc is slow to read this header.
        source = source.replace("#include <cuda_fp16.h>\n", "")
    return source


def nvcc_seconds(source: str, folder: Path) -> float:
    if not shutil.which("nvcc"):
        return float("nan")
    (folder / "kernel.cu").write_text(source)
    return seconds(partial(subprocess.run, ["nvcc", "-w", "-c", "kernel.cu"], cwd=folder, check=True))


def first_use_seconds(use: str, folder: Path) -> float:
    """The time of a new process with an empty cache, from its first import to its first result."""
    script = f"import numpy, gpu2cpu_magic as g; x = numpy.zeros(256, numpy.float32); {use}"
    environment = os.environ | {"GPU2CPU_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
    return seconds(partial(subprocess.run, [sys.executable, "-c", script], env=environment, check=True))


def print_heading(title: str) -> None:
    print(f"\n{title:24}{'ours, s':>10}{'nvcc -c, s':>12}{'ratio':>8}")


def print_row(name: str, row: Row) -> None:
    print("{:24}{:10.2f}{:12.2f}{:8.2f}".format(name, *row), flush=True)


def print_first_uses(folder: Path) -> None:
    theirs = statistics.median(nvcc_seconds("__global__ void empty() {}", folder) for _ in range(REPEATS))
    print_heading("a new process")
    for name, use in FIRST_USES.items():
        ours = statistics.median(first_use_seconds(use, folder) for _ in range(REPEATS))
        print_row(name, (ours, theirs, ours / theirs))


def median_wait(suite: Suite, shell: InteractiveShell, folder: Path) -> Row:
    """Prints the time from each kernel's cell to its first result, and gives the medians."""
    print_heading(suite.title)
    rows = []
    for case in suite.cases():
        shell.user_ns["case"], source = case, source_of(case.name, suite)
        launch = f"{case.name}[case.grid, case.block, 0, case.shared_bytes](*case.args)"
        ours = seconds(partial(run_cells, shell, f"%%cuda2cpu\n{source}", launch))
        theirs = nvcc_seconds(source, folder)
        rows.append((ours, theirs, ours / theirs))
        print_row(case.name, rows[-1])
    return tuple(map(statistics.median, zip(*rows, strict=True)))


def main(folder: Path) -> None:
    os.environ["GPU2CPU_CACHE_DIR"] = str(folder)
    shell = InteractiveShell.instance()
    print(f"%load_ext: {seconds(partial(run_cells, shell, '%load_ext gpu2cpu_magic')):.3f} s")
    setup = "import numpy as np; x = np.ones(256, np.float32)"
    first = seconds(partial(run_cells, shell, setup, f"%%cuda2cpu\n{WARM_UP}", "scale[1, 256](256, 1.0, x)"))
    print(f"the first cell and launch of a process: {first:.2f} s")
    for grid in (1, 16):
        times = timeit.repeat(
            f"scale[{grid}, 256](256, 1.0, x)", globals=shell.user_ns, number=2000, repeat=9
        )
        print(f"a repeated launch of {grid} x 256 threads: {statistics.median(times) / 2000 * 1e6:.1f} µs")
    print_first_uses(folder)

    medians = {suite.title: median_wait(suite, shell, folder) for suite in WITH_TWINS}
    print_heading("the median kernel")
    for title, row in medians.items():
        print_row(title, row)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
