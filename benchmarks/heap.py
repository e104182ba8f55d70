"""Times kernels that use the device heap, each beside its OpenMP twin on the C library's `malloc`.

    python -m benchmarks.heap [KERNEL ...]

It needs a C compiler with OpenMP, as `against_openmp` does.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import gpu2cpu_magic
from gpu2cpu_magic.runtime.cores import usable_cores

from .against_openmp import HERE, build_twins, compare, print_mean, result_of, twin_of
from .cases import Case
from .suites import Suite

BLOCK, SPHERES, RUNS = 256, 4096, 3


def cases() -> Iterator[Case]:
    """The first one makes the scene, and is not timed."""
    scene = np.zeros(1, np.uint64)

    def case(name: str, threads: int, result: type, *args: object) -> Case:
        return Case(
            name, (threads // BLOCK,), (BLOCK,), (np.int32(threads), *args, np.zeros(threads, result))
        )

    yield Case("make_scene", (1,), (1,), (np.int32(SPHERES), scene))
    yield case("small_blocks", 1 << 17, np.int32)
    yield case("linked_lists", 1 << 13, np.int32)
    yield case("own_arrays", 1 << 13, np.int32)
    yield case("every_object", 1 << 11, np.float32, scene)
    yield case("random_objects", 1 << 13, np.float32, scene)


SUITE = Suite("heap", "heap.cu", "heap.c", cases)


def main(names: list[str], folder: Path) -> int:
    os.environ.setdefault("OMP_NUM_THREADS", str(usable_cores()))
    module, twins = gpu2cpu_magic.compile((HERE / SUITE.kernels).read_text()), build_twins(SUITE, folder)
    print(f"Both sides use {usable_cores()} cores.\n\n{'':17}{'ours, ms':>8}{'OpenMP, ms':>12}{'we':>6}")
    rows = []
    for case, twins_case in zip(cases(), cases(), strict=True):  # Each side needs a scene on its own heap.
        ours, twin = partial(module[case.name][case.grid, case.block], *case.args), twin_of(twins, twins_case)
        if case.name == "make_scene":
            ours()
            twin()
        elif case.name in names or not names:
            rows.append(compare(case, ours, {"OpenMP": (twin, result_of(twin, twins_case))}, RUNS))
    print_mean("geometric mean", rows)
    return 0 if all(is_right for _, is_right in rows) else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(sys.argv[1:], Path(temporary)))
