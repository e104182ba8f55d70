"""Times kernels with locks, compare-and-swap loops and coalesced groups, each beside its OpenMP twin.

    python -m benchmarks.waiting [KERNEL ...]

It needs a C compiler with OpenMP, as `against_openmp` does.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import gpu2cpu_magic
from gpu2cpu_magic.runtime.cores import usable_cores

from .against_openmp import HERE, build_twins, compare, print_mean, result_of, twin_of
from .cases import Case
from .suites import Suite

BLOCK, EMPTY = 256, -1
# The position of an argument that must be filled before each launch, and with what.
REFILLED = {"chained_scan": (2, EMPTY), "probing_insert": (3, EMPTY), "work_queue": (2, 0)}


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(2)
    i32, f32 = np.int32, np.float32

    def zeros(count: int) -> np.ndarray:
        return np.zeros(count, i32)

    def case(name: str, threads: int, *args: object) -> Case:
        return Case(name, (threads // BLOCK,), (BLOCK,), args)

    n = 1 << 22
    x, y = rng.random((2, n), dtype=f32)
    yield case("lock_per_block", 1 << 16, i32(n), x, y, zeros(1), np.zeros(1, f32))

    n = 1 << 16
    values = rng.integers(0, 100, n, i32)
    yield case("lock_per_thread", n, i32(n), values, zeros(1), zeros(2))
    yield case("lock_until_done", n, i32(n), values, zeros(1), zeros(2))

    n, many, few = 1 << 20, 1 << 14, 8
    values, keys = rng.integers(0, 100, n, i32), rng.integers(0, n, n, i32)
    yield case(
        "bucket_locks", 1 << 14, i32(n), i32(many), keys, zeros(many), zeros(many), zeros(n), zeros(many)
    )
    yield case("chained_scan", n, i32(n), values, zeros(n // BLOCK), zeros(n))
    yield case("retry_product", n, i32(n), i32(many), keys, np.zeros(many, np.uint32))
    yield case("retry_maximum", n, i32(n), i32(many), keys, x[:n], np.zeros(many, f32))
    yield case("probing_insert", n, i32(n), i32(2 * n), keys, zeros(2 * n), zeros(n))
    yield case("work_queue", 1 << 12, i32(n), values, zeros(1), zeros(n))
    yield case("coalesced_filter", 1 << 16, i32(n), values, zeros(n), zeros(1))
    yield case("activemask_filter", n, i32(n), values, zeros(n), zeros(1))
    yield case("coalesced_sum", n, i32(n), values, zeros(1))
    yield case("matched_counts", n, i32(n), i32(few), keys, zeros(few))
    yield case("labeled_sums", n, i32(n), i32(few), keys, values, zeros(few))
    yield case("recursive_sums", n // 64, i32(n), values, zeros(n // 64))


SUITE = Suite("waiting", "waiting.cu", "waiting.c", cases)


def afresh(run: Callable[[], object], case: Case) -> None:
    """These kernels build on what is in their arrays, so both sides start each launch from the same state."""
    case.args[-1][:] = 0
    if case.name in REFILLED:
        position, value = REFILLED[case.name]
        case.args[position][:] = value
    run()


def main(names: list[str], folder: Path) -> int:
    os.environ.setdefault("OMP_NUM_THREADS", str(usable_cores()))
    module, twins = gpu2cpu_magic.compile((HERE / SUITE.kernels).read_text()), build_twins(SUITE, folder)
    print(f"Both sides use {usable_cores()} cores.\n\n{'':17}{'ours, ms':>8}{'OpenMP, ms':>12}{'we':>6}")
    rows = []
    for case in (case for case in cases() if case.name in names or not names):
        ours = partial(afresh, partial(module[case.name][case.grid, case.block], *case.args), case)
        twin = partial(afresh, twin_of(twins, case), case)
        rows.append(compare(case, ours, {"OpenMP": (twin, result_of(twin, case))}, runs=1))
    print_mean("geometric mean", rows)
    return 0 if all(is_right for _, is_right in rows) else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(sys.argv[1:], Path(temporary)))
