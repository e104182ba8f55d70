"""What launches cost: on all cores against one, on an idle machine and a busy one, and with `printf`.

    python -m benchmarks.launches [idle] [busy] [printf]

It needs a C++ compiler with OpenMP.
"""

import ctypes
import io
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache, partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

import gpu2cpu_magic
from gpu2cpu_magic.programs.build.building import Input, Settings, builder
from gpu2cpu_magic.programs.executable import Executable
from gpu2cpu_magic.programs.parent.endings import Ledger
from gpu2cpu_magic.programs.parent.running import Relay, WorkerProcess
from gpu2cpu_magic.runtime.cores import device_name, usable_cores
from gpu2cpu_magic.runtime.cpu.executor import execute
from gpu2cpu_magic.runtime.module import Module

from .against_openmp import build_twins
from .suites import Suite

BLOCKS, THREADS = 256, 64
IDLE_MILLISECONDS, BUSY_MILLISECONDS = (0.05, 0.1, 0.3, 1, 2), (0.3, 3, 30)  # Of one launch, on one core.
IDLE_SECONDS, BUSY_SECONDS = 0.1, 1.0  # Of back-to-back launches, for one timing.
ROUNDS = 5
LINES = 20_000

KERNELS = r"""
__global__ void iterate(int steps, float *x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = x[i];
    for (int step = 0; step < steps; step++) value = value * 0.5f + 1;
    x[i] = value;
}

__global__ void report() {
    printf("thread %d of block %d has %f\n", threadIdx.x, blockIdx.x, threadIdx.x * 0.1f);
}
"""

# It prints the seconds that `iterate` takes, given its steps and for how long to repeat it. Given nothing, it
# prints the lines of `report`, and then the seconds that those took.
PROGRAM = rf"""
#include <chrono>
{KERNELS}
using namespace std::chrono;
double now() {{ return duration<double>(steady_clock::now().time_since_epoch()).count(); }}

int main(int count, char **words) {{
    float *x;
    cudaMalloc(&x, {BLOCKS * THREADS} * sizeof *x);
    cudaMemset(x, 0, {BLOCKS * THREADS} * sizeof *x);
    int steps = count > 1 ? atoi(words[1]) : 0, launches = 0;
    double seconds = count > 1 ? atof(words[2]) : 0;
    if (steps) iterate<<<{BLOCKS}, {THREADS}>>>(steps, x);
    else report<<<1, 100>>>();
    double started = now();
    do {{
        if (steps) iterate<<<{BLOCKS}, {THREADS}>>>(steps, x);
        else report<<<{LINES // 100}, 100>>>();
        cudaDeviceSynchronize();
        launches++;
    }} while (now() - started < seconds);
    fprintf(stderr, "%g", (now() - started) / launches);
}}
"""

Timer = Callable[[int, int, float], float]  # From the steps, the cores and a duration to a launch's seconds.


def mean_seconds(launch: Callable[[], object], duration: float) -> float:
    launch()
    launches, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < duration:
        launch()
        launches += 1
    return elapsed / launches


@cache
def kernels() -> Module:
    return gpu2cpu_magic.compile(KERNELS)


def from_python(steps: int, cores: int, duration: float) -> float:
    plan, bound = kernels().iterate[BLOCKS, THREADS].bind((steps, np.zeros(BLOCKS * THREADS, np.float32)))
    return mean_seconds(partial(execute, plan, bound, cores), duration)


@cache
def program() -> Executable:
    with builder(Settings(), print) as tools:
        return tools.build([Input("launches.cu", PROGRAM)])


def run_program(cores: int, *arguments: object) -> float:
    with patch.dict(os.environ, NUMBA_NUM_THREADS=str(cores)):
        worker = WorkerProcess(is_relayed=True)
        worker.load(program(), ["launches", *map(str, arguments)])
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as seconds:
        worker.watch(Ledger(print), Relay())
    return float(seconds.getvalue())


def from_a_program(steps: int, cores: int, duration: float) -> float:
    return run_program(cores, steps, duration)


@cache
def twin() -> ctypes.CDLL:
    with TemporaryDirectory() as folder:
        return build_twins(Suite("", "", "launches.c", list), Path(folder))


def with_openmp(steps: int, cores: int, duration: float) -> float:
    x = np.zeros(BLOCKS * THREADS, np.float32)
    seconds = mean_seconds(partial(twin().iterate, cores, BLOCKS, steps, x.ctypes), duration)
    time.sleep(0.05)  # Its threads go on spinning for a while.
    return seconds


def steps_for(timer: Timer, milliseconds: float) -> int:
    """As many as make a launch take that long on one core."""
    steps = 1000
    for _ in range(3):
        seconds = min(timer(steps, 1, 0.002) for _ in range(ROUNDS))
        steps = max(1, round(steps * milliseconds / 1000 / seconds))
    return steps


def speedup(timer: Timer, steps: int, duration: float) -> float:
    """How many times as fast all cores are as one. The two take turns."""
    return median(timer(steps, 1, duration) / timer(steps, usable_cores(), duration) for _ in range(ROUNDS))


def print_table(title: str, lengths: tuple[float, ...], measure: Callable[[Timer, int], float]) -> None:
    steps = {timer: [steps_for(timer, length) for length in lengths] for timer in (from_python, with_openmp)}
    print(f"\n{title}\n{'a launch of':16}" + "".join(f"{length:7g} ms" for length in lengths))
    for label, timer, own_steps in (
        ("from Python", from_python, steps[from_python]),
        ("from a program", from_a_program, steps[from_python]),
        ("OpenMP", with_openmp, steps[with_openmp]),
    ):
        print(f"{label:16}" + "".join(f"{measure(timer, count):9.2f}x" for count in own_steps), flush=True)


def idle() -> None:
    print_table(
        "The speed of all cores against one:", IDLE_MILLISECONDS, partial(speedup, duration=IDLE_SECONDS)
    )


@contextmanager
def busy_machine(are_strangers: bool) -> Iterator[None]:
    """Twice as many busy processes as cores. Linux may schedule each session as a group."""
    command = [sys.executable, "-c", f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(100_000))"]
    processes = [
        subprocess.Popen(command, start_new_session=are_strangers) for _ in range(2 * usable_cores())
    ]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def busy() -> None:
    def slowdown(are_strangers: bool, timer: Timer, steps: int) -> float:
        with busy_machine(are_strangers):
            return 1 / speedup(timer, steps, BUSY_SECONDS)

    for are_strangers, whose in ((False, "in this session"), (True, "each in its own session")):
        title = f"The time of all cores against one, beside {2 * usable_cores()} busy processes, {whose}:"
        print_table(title, BUSY_MILLISECONDS, partial(slowdown, are_strangers))


def printf() -> None:
    with redirect_stdout(io.StringIO()):
        launch = kernels().report[LINES // 100, 100]
        in_a_cell = median(mean_seconds(launch, 0.01) for _ in range(ROUNDS))
    in_a_program = median(run_program(usable_cores()) for _ in range(ROUNDS))
    print(f"\nA line of printf, from Python: {in_a_cell / LINES * 1e6:.2f} µs")
    print(f"A line of printf, from a program: {in_a_program / LINES * 1e6:.2f} µs")


if __name__ == "__main__":
    print(device_name())
    for part in (idle, busy, printf):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
