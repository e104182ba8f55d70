"""A launch's shape, checked against a GPU's limits."""

import math
import operator
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ..diagnostics import CompileError, Diagnostic
from ..ir.nodes import MOST_BLOCKS, MOST_THREADS, Program, Shape
from ..passes.options import Samplers

MANY_BLOCKS = 128  # Along x. With fewer, making them the lanes of vectors would leave cores idle.
LARGEST_BLOCK = (1024, 1024, 64)
MOST_SHARED_BYTES = 48 * 1024
MOST_OPTED_IN_SHARED_BYTES = 163 * 1024  # That of compute capability 8.0, which the CPU stands in for.
HOW_TO_ROUND = "; to round up, use (n + size - 1) // size"


def _whole(name: str, number: Any) -> int:
    """The number as an int. A float such as 4.0 will do, as `np.ceil` gives one."""
    if not isinstance(number, Real) or isinstance(number, bool):
        raise TypeError(f"{name} must be a whole number, not {number!r}")
    if number % 1:
        raise TypeError(f"{name} must be a whole number, not {number}{HOW_TO_ROUND}")
    return operator.index(math.floor(number))


def _shape(name: str, written: Any, largest: Shape) -> Shape:
    """Three sizes, from a number or from a sequence of up to three."""
    has_several = isinstance(written, tuple | list) or getattr(written, "ndim", 0) > 0
    sizes = list(written) if has_several else [written]
    if not 1 <= len(sizes) <= 3:
        raise ValueError(f"{name} must have 1 to 3 dimensions, but {written!r} has {len(sizes)}")
    x, y, z = [_whole(name, size) for size in sizes] + [1] * (3 - len(sizes))
    for axis, size, most in zip("xyz", (x, y, z), largest, strict=True):
        if not 1 <= size <= most:
            fix = HOW_TO_ROUND if size == 0 else ""
            if size > most and name == "block":
                fix = "; use more blocks instead"
            raise ValueError(f"{name}.{axis} is {size:,}, but must be from 1 to {most:,}{fix}")
    return x, y, z


def block_shape(written: Any, program: Program) -> Shape:
    block = _shape("block", written, LARGEST_BLOCK)
    if math.prod(block) > program.most_threads:
        rule = "a GPU allows" if program.most_threads == MOST_THREADS else "its __launch_bounds__ allow"
        raise ValueError(
            f"block {block} has {math.prod(block):,} threads, but {rule} {program.most_threads:,}; "
            "use a smaller block and a larger grid"
        )
    return block


def static_shared_bytes(program: Program) -> int:
    return sum(variable.content.size for variable in program.variables() if variable.space == "shared")


def usual_dynamic_shared(program: Program) -> int:
    """The bytes that a launch may ask for, unless the kernel has opted in to more."""
    return MOST_SHARED_BYTES - static_shared_bytes(program)


def dynamic_shared_limit(written: Any, program: Program, target: str) -> int:
    """Checks the size that a kernel opts in to. A real GPU's driver knows its own limit."""
    size = _whole("max_dynamic_shared_size_bytes", written)
    most = MOST_OPTED_IN_SHARED_BYTES - static_shared_bytes(program)
    if size < 0 or (size > most and not target.startswith("gpu")):
        raise ValueError(f"max_dynamic_shared_size_bytes must be from 0 to {most:,}, but got {size:,}")
    return size


def check_static_shared(program: Program) -> None:
    """Raises CompileError if the `__shared__` variables are more than a block has room for."""
    if (size := static_shared_bytes(program)) > MOST_SHARED_BYTES:
        shared = [variable for variable in program.variables() if variable.space == "shared"]
        largest = max(shared, key=lambda variable: variable.content.size)
        message = f"uses {size:,} bytes of shared memory, but a block has {MOST_SHARED_BYTES:,}"
        raise CompileError(Diagnostic(f"{program.kernel.name} {message}", largest.span, "limit"))


def grid_bounds(grid: Shape, block: Shape) -> Shape:
    """The largest grid that the compiler must allow for.

    Nearly always `blockIdx.x * blockDim.x + threadIdx.x` fits an int, so one version serves all such grids.
    """
    usual = MOST_BLOCKS[0] // block[0]
    return (usual, *MOST_BLOCKS[1:]) if grid[0] <= usual else MOST_BLOCKS


@dataclass(frozen=True, slots=True)
class Configuration:
    """A launch's execution configuration: what CUDA writes between `<<<` and `>>>`."""

    grid: Shape
    block: Shape
    shared_bytes: int
    no_alias: bool = True  # Whether no array that the kernel writes overlaps another argument.
    samplers: Samplers = ()

    @classmethod
    def checked(
        cls, program: Program, grid: Any, block: Any, shared_bytes: Any, most_shared: int
    ) -> "Configuration":
        """Makes one of what the user wrote, or raises TypeError or ValueError where a GPU would refuse."""
        dynamic = _whole("the size of shared memory", shared_bytes)
        static = static_shared_bytes(program)
        if not 0 <= dynamic <= most_shared:
            problem = f"the launch asks for {dynamic:,} bytes of shared memory"
            problem += f", but a block has room for 0 to {most_shared:,}"
            if static:
                problem += f" beside its {static:,} static ones"
            if 0 < dynamic <= MOST_OPTED_IN_SHARED_BYTES - static:
                problem += f"; for more, first set the kernel's max_dynamic_shared_size_bytes = {dynamic}"
            raise ValueError(problem)
        return cls(_shape("grid", grid, MOST_BLOCKS), block_shape(block, program), dynamic)
