"""Times a path tracer with virtual functions, beside the same code built by a C++ compiler with OpenMP.

    python -m benchmarks.scenes [SCENE ...]

It needs `c++`, or the compiler that `CXX` names.
"""

import ctypes
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import gpu2cpu_magic
from gpu2cpu_magic.runtime.cores import usable_cores

from .against_openmp import HERE, build_library, fastest

SIZE, BLOCK = 256, 8
# The balls along a side of the square, and whether they are in a tree.
SCENES = {"list_of_4": (2, False), "list_of_256": (16, False), "tree_of_1024": (32, True)}


def agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """The two sides round differently, which sends a few rays another way."""
    return np.isclose(ours, theirs, atol=0.01).mean() > 0.98 and theirs.std() > 0.05


def main(names: list[str], folder: Path) -> int:
    os.environ.setdefault("OMP_NUM_THREADS", str(usable_cores()))
    module, twin = (
        gpu2cpu_magic.compile((HERE / "scenes.cu").read_text()),
        build_library("scenes.cpp", folder),
    )
    print(f"Both sides use {usable_cores()} cores.\n\n{'':15}{'ours, ms':>8}{'OpenMP, ms':>12}{'we':>6}")
    are_right = True
    for name in names or SCENES:
        world, ours, theirs = np.zeros(1, np.uint64), *np.zeros((2, SIZE, SIZE), np.float32)
        their_world = ctypes.byref(ctypes.c_void_p())
        module.build[1, 1](*SCENES[name], world)
        twin.build(*SCENES[name], their_world)

        launch = module.render[(SIZE // BLOCK, SIZE // BLOCK), (BLOCK, BLOCK)]
        our_time, their_time = fastest(
            partial(launch, SIZE, world, ours),
            partial(twin.render, SIZE, their_world, ctypes.c_void_p(theirs.ctypes.data)),
        )
        row = f"{name:15}{our_time * 1e3:8.2f}{their_time * 1e3:12.2f}{their_time / our_time:6.2f}x"
        print(row if agree(ours, theirs) else f"{row} DIFFERS", flush=True)
        are_right &= agree(ours, theirs)
    return 0 if are_right else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(sys.argv[1:], Path(temporary)))
