"""Times the waits that a notebook's user notices, with an empty disk cache.

    python -m benchmarks.latency

Where `nvcc` is installed, each kernel's wait is set beside the time that `nvcc -c` takes for it.
"""

import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

from .cases import cases

WARM_UP = "__global__ void scale(int n, float a, float *x) { if (threadIdx.x < n) x[threadIdx.x] *= a; }"


def seconds(run: Callable[[], object]) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def run_cells(shell: InteractiveShell, *cells: str) -> None:
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
        for cell in cells:
            shell.run_cell(cell).raise_error()


def source_of(name: str) -> str:
    text = (Path(__file__).parent / "kernels.cu").read_text()
    (kernel,) = re.findall(rf"^__global__ void {name}\(.*?^}}\n", text, re.MULTILINE | re.DOTALL)
    return "".join(re.findall(r"^#define .*\n", text, re.MULTILINE)) + kernel


def nvcc_seconds(source: str, folder: Path) -> float:
    if not shutil.which("nvcc"):
        return float("nan")
    (folder / "kernel.cu").write_text(source)
    return seconds(partial(subprocess.run, ["nvcc", "-c", "kernel.cu"], cwd=folder, check=True))


def main(folder: Path) -> None:
    os.environ["GPU2CPU_CACHE_DIR"] = str(folder)
    shell = InteractiveShell.instance()
    print(f"%load_ext: {seconds(partial(run_cells, shell, '%load_ext gpu2cpu_magic')):.3f} s")
    setup = "import numpy as np; x = np.ones(256, np.float32)"
    first = seconds(partial(run_cells, shell, setup, f"%%cuda2cpu\n{WARM_UP}", "scale[1, 256](256, 1.0, x)"))
    print(f"the first cell and launch of a process: {first:.2f} s")
    pool = seconds(partial(run_cells, shell, "scale[100000, 256](0, 1.0, x)"))
    print(f"the first launch that needs the thread pool: {pool:.2f} s")
    for grid in (1, 16):
        times = timeit.repeat(
            f"scale[{grid}, 256](256, 1.0, x)", globals=shell.user_ns, number=2000, repeat=9
        )
        print(f"a repeated launch of {grid} x 256 threads: {statistics.median(times) / 2000 * 1e6:.1f} µs")

    print(f"\n{'cell to result':16}{'ours, s':>10}{'nvcc -c, s':>12}{'ratio':>8}")
    rows = []
    for case in cases():
        shell.user_ns["case"], source = case, source_of(case.name)
        cells = f"%%cuda2cpu\n{source}", f"{case.name}[case.grid, case.block](*case.args)"
        ours, theirs = seconds(partial(run_cells, shell, *cells)), nvcc_seconds(source, folder)
        rows.append((ours, theirs, ours / theirs))
        print(f"{case.name:16}{ours:10.2f}{theirs:12.2f}{ours / theirs:8.2f}", flush=True)
    print("{:16}{:10.2f}{:12.2f}{:8.2f}".format("median", *map(statistics.median, zip(*rows, strict=True))))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
