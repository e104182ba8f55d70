"""Ensembles of ODEs against a hand-written Numba loop and SciPy, and the memory that a million take.

python -m benchmarks.ensembles [float64] [float32] [memory] [--equations 3 30 100]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numba
import numpy as np
from scipy.integrate import solve_ivp

import gpu2cpu_magic
from gpu2cpu_magic.runtime.cores import device_name

from .pathways import Pathway, binding, cascade

T_END, DT, POINTS = 10.0, 0.01, 101
STEPS = round(T_END / DT) // (POINTS - 1)
SIZE = 600_000  # Trajectories times equations.
SOLVED_BY_SCIPY, ROUNDS, CHUNKS = 5, 2, 64


def by_hand(pathway: Pathway, dtype: str) -> Callable[[int], np.ndarray]:
    """What a careful user would write: all cores, fast maths, constant sizes, and no allocation in a loop."""
    real, size = getattr(np, dtype), len(pathway.slopes)
    slopes = numba.njit(pathway.function(real), fastmath=True, error_model="numpy", forceinline=True)
    dt, half, sixth, two = real(DT), real(DT / 2), real(DT / 6), real(2)

    @numba.njit(parallel=True, fastmath=True, error_model="numpy")
    def integrate(starts, parameters):
        sums, squares = np.zeros((CHUNKS, POINTS, size)), np.zeros((CHUNKS, POINTS, size))
        for chunk in numba.prange(CHUNKS):
            y, x = np.empty(size, real), np.empty(size, real)
            k1, k2, k3, k4 = (
                np.empty(size, real),
                np.empty(size, real),
                np.empty(size, real),
                np.empty(size, real),
            )
            for i in range(chunk, len(starts), CHUNKS):
                p = parameters[i]
                for v in range(size):
                    y[v] = starts[i, v]
                for point in range(POINTS):
                    for _ in range(STEPS if point else 0):
                        slopes(y, p, k1)
                        for v in range(size):
                            x[v] = y[v] + half * k1[v]
                        slopes(x, p, k2)
                        for v in range(size):
                            x[v] = y[v] + half * k2[v]
                        slopes(x, p, k3)
                        for v in range(size):
                            x[v] = y[v] + dt * k3[v]
                        slopes(x, p, k4)
                        for v in range(size):
                            y[v] += sixth * (k1[v] + two * (k2[v] + k3[v]) + k4[v])
                    for v in range(size):
                        sums[chunk, point, v] += y[v]
                        squares[chunk, point, v] += y[v] * y[v]
        return sums, squares

    return lambda count: (
        integrate(*(drawn.astype(real) for drawn in pathway.drawn(count)))[0].sum(axis=0) / count
    )


def with_scipy(pathway: Pathway) -> None:
    slopes, times = pathway.function(float), np.linspace(0, T_END, POINTS)

    def right_side(_: float, y: np.ndarray, p: list[float]) -> list[float]:
        slopes(y.tolist(), p, out := [0.0] * len(y))
        return out

    for start, p in zip(*pathway.drawn(SOLVED_BY_SCIPY), strict=True):
        solve_ivp(right_side, (0, T_END), start, t_eval=times, args=(p.tolist(),), rtol=1e-6, atol=1e-9)


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def raced(pathway: Pathway, simulate: Callable, peer: Callable, count: int) -> np.ndarray:
    """Each side's best time for a trajectory. They take turns, and their means must agree."""
    times = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        run, between = simulate(count), time.perf_counter()
        means = peer(count)
        times.append((between - started, time.perf_counter() - between))
    for name, theirs in zip(pathway.slopes, means.T, strict=True):
        assert (abs(run.mean[name] - theirs) <= 8 * run.std[name] / count**0.5 + 1e-4).all(), name
    return np.min(times, axis=0) / count


def speeds(dtype: str, sizes: list[int]) -> None:
    """Ours is the whole call of `simulate`: its pilot, the timing of both schemes, and its samples too."""
    print(f"\n{dtype}: microseconds for a trajectory, and how many times quicker `auto` is")
    heads = "auto", "phased", "Numba", "SciPy", "x Numba", "x SciPy", "first, s", "Numba's"
    print(f"{'':12}" + "".join(f"{head:>9}" for head in heads))
    for pathway in (family(size) for size in sizes for family in (cascade, binding)):
        count, model = SIZE // len(pathway.slopes), gpu2cpu_magic.ode(pathway.text())
        simulate, peer = partial(model.simulate, t_end=T_END, dt=DT, dtype=dtype), by_hand(pathway, dtype)
        firsts = timed(partial(simulate, 1)), timed(partial(peer, 1))
        ours, numbas = raced(pathway, simulate, peer, count)
        phased = timed(partial(simulate, count, scheme="phased")) / count
        scipys = min(timed(partial(with_scipy, pathway)) for _ in range(ROUNDS)) / SOLVED_BY_SCIPY
        figures = (
            *(1e6 * seconds for seconds in (ours, phased, numbas, scipys)),
            numbas / ours,
            scipys / ours,
            *firsts,
        )
        print(
            f"{pathway.name:8}{len(pathway.slopes):4}" + "".join(f"{figure:9.1f}" for figure in figures),
            flush=True,
        )


def memory() -> None:
    """Each in a process of its own, for 100 steps. Linux starts a child's `ru_maxrss` at its parent's."""
    print("\npeak memory of the whole process, in MB")
    for pathway in cascade(3), cascade(100):
        for call in "simulate", "transitions":
            for count in 10_000, 1_000_000:
                code = (
                    "import re, sys, gpu2cpu_magic\n"
                    f"gpu2cpu_magic.ode(sys.stdin.read()).{call}({count}, 1, 0.01)\n"
                    "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
                )
                peak = subprocess.check_output([sys.executable, "-c", code], input=pathway.text(), text=True)
                print(
                    f"{len(pathway.slopes):4} equations, {call:12}{count:10,}{int(peak) / 1024:6.0f}",
                    flush=True,
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["float64", "float32", "memory"])
    parser.add_argument("--equations", nargs="+", type=int, default=[3, 30, 100])
    chosen = parser.parse_args()
    print(f"On the {device_name()}")
    with tempfile.TemporaryDirectory() as os.environ["GPU2CPU_CACHE_DIR"]:
        for part in chosen.parts:
            memory() if part == "memory" else speeds(part, chosen.equations)
