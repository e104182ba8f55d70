"""Times each kernel beside its hand-written OpenMP twin, and checks that the two agree.

    python -m benchmarks.against_openmp [--runs 3] [KERNEL ...]

It needs a C compiler with OpenMP: `cc`, or the one that `CC` names. If pyopencl is installed, Intel's CPU
runtime and PoCL get columns too, where it finds them.
"""

import argparse
import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import gpu2cpu_magic
from gpu2cpu_magic.backends.cpu.machine import vectors
from gpu2cpu_magic.runtime.cores import device_name, usable_cores

from . import opencl
from .cases import Case
from .suites import TEACHING, WITH_TWINS, Suite

HERE = Path(__file__).parent
ROUNDS, SECONDS_PER_ROUND = 5, 0.1

Row = tuple[dict[str, float], bool]  # Our speed over each peer's, and whether the results agree.


def build_twins(suite: Suite, folder: Path) -> ctypes.CDLL:
    return build_library(suite.twins, folder)


def build_library(source: str, folder: Path) -> ctypes.CDLL:
    """Linking with -ffast-math would make the whole process flush tiny floats to zero."""
    compiler = os.environ.get("CXX", "c++") if source.endswith(".cpp") else os.environ.get("CC", "cc")
    compiled, library = folder / "twins.o", folder / f"{source}.so"
    flags = [
        "-O3",
        f"-march={os.environ.get('NUMBA_CPU_NAME', 'native')}",
        "-ffast-math",
        "-fopenmp",
        "-fPIC",
    ]
    subprocess.run([compiler, *flags, "-c", HERE / source, "-o", compiled], check=True)
    subprocess.run([compiler, "-shared", "-fopenmp", compiled, "-o", library, "-lm"], check=True)
    return ctypes.CDLL(str(library))


def twin_of(twins: ctypes.CDLL, case: Case) -> Callable[[], object]:
    arguments = [
        ctypes.c_void_p(argument.ctypes.data)
        if isinstance(argument, np.ndarray)
        else np.ctypeslib.as_ctypes_type(argument.dtype)(argument)
        for argument in case.args
    ]
    return lambda: twins[case.name](*arguments)


def result_of(run: Callable[[], object], case: Case) -> np.ndarray:
    case.args[-1][:] = 0
    run()
    return case.args[-1].copy()


def agree(case: Case, ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Mandelbrot's counts are chaotic at the set's edge. A float near zero is judged by the typical size."""
    if ours.dtype.kind == "f":
        return np.allclose(ours, theirs, rtol=1e-3, atol=1e-5 * np.abs(theirs).mean())
    return np.mean(ours == theirs) >= (0.99 if case.name == "mandelbrot" else 1)


def fastest(*runs: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    """The best time of each. They take turns, so that both see the same machine."""
    best = [float("inf")] * len(runs)
    for _ in range(rounds):
        for position, run in enumerate(runs):
            end = time.perf_counter() + SECONDS_PER_ROUND
            while (started := time.perf_counter()) < end:
                run()
                best[position] = min(best[position], time.perf_counter() - started)
    return best


def compare(case: Case, ours: Callable[[], object], peers: dict, runs: int) -> Row:
    """Our speed as a multiple of each peer's, as a median. A peer is a launch and its result."""
    result = result_of(ours, case)
    differing = [name for name, (_, theirs) in peers.items() if not agree(case, result, theirs)]
    timings = [fastest(ours, *(launch for launch, _ in peers.values())) for _ in range(runs)]
    our_time = statistics.median(times[0] for times in timings)
    speeds = {
        name: statistics.median(times[place] / times[0] for times in timings)
        for place, name in enumerate(peers, 1)
    }
    columns = "".join(f"{speeds[name] * our_time * 1e3:10.2f}{speeds[name]:7.2f}x" for name in peers)
    print(
        f"{case.name:19}{our_time * 1e3:6.2f}{columns}",
        *(f" {name} DIFFERS" for name in differing),
        flush=True,
    )
    return speeds, not differing


def print_mean(title: str, rows: list[Row]) -> None:
    peers = dict.fromkeys(peer for speeds, _ in rows for peer in speeds)
    means = [
        statistics.geometric_mean(speeds[peer] for speeds, _ in rows if peer in speeds) for peer in peers
    ]
    print(f"{title:25}" + "".join(f"{mean:17.2f}x" for mean in means))


def run_suite(suite: Suite, names: list[str], runs: int, folder: Path) -> list[Row]:
    chosen = [case for case in suite.cases() if case.name in names or not names]
    if not chosen:
        return []
    cuda, queues = (HERE / suite.kernels).read_text(), opencl.runtimes() if suite in TEACHING else {}
    module, twins, columns = gpu2cpu_magic.compile(cuda), build_twins(suite, folder), ["OpenMP", *queues]
    print(f"\n{suite.title:17}{'ours, ms':>8}" + "".join(f"{name + ', ms':>12}{'we':>6}" for name in columns))
    rows = []
    for case in chosen:
        twin = twin_of(twins, case)
        peers = {"OpenMP": (twin, result_of(twin, case))}
        peers |= {
            name: peer for name, queue in queues.items() if (peer := opencl.launcher(queue, cuda, case))
        }
        launch = module[case.name][case.grid, case.block, 0, case.shared_bytes]
        rows.append(compare(case, partial(launch, *case.args), peers, runs))
    print_mean("geometric mean", rows)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--runs", type=int, default=1, help="give the median of this many timings")
    parser.add_argument("kernels", nargs="*")
    asked = parser.parse_args()

    os.environ.setdefault("OMP_NUM_THREADS", str(usable_cores()))
    print(f"Both sides use the {device_name()}. Ours plans for {vectors().name}.")
    with tempfile.TemporaryDirectory() as folder:
        rows = {suite: run_suite(suite, asked.kernels, asked.runs, Path(folder)) for suite in WITH_TWINS}
    print()
    for title, suites in ("the first two sets", TEACHING), ("all sets", WITH_TWINS):
        print_mean(title, [row for suite in suites for row in rows[suite]])
    return 0 if all(is_right for suite in WITH_TWINS for _, is_right in rows[suite]) else 1


if __name__ == "__main__":
    sys.exit(main())
