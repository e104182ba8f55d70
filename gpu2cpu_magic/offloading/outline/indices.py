"""Emits the arithmetic by which a thread finds its place in its block and in the grid."""

from collections.abc import Sequence

from ...ir.builder import Builder
from ...ir.nodes import BLOCK_INDEX, BLOCK_SIZE, GRID_SIZE, THREAD_INDEX, Operand
from ...ir.types import Type


def thread_in_grid(code: Builder, dimension: int, type: Type) -> Operand:
    """`blockIdx.x * blockDim.x + threadIdx.x`, for dimension 0."""
    first = code.compute("mul", BLOCK_INDEX[dimension], BLOCK_SIZE[dimension])
    return code.convert(code.compute("add", first, THREAD_INDEX[dimension]), type)


def threads_in_grid(code: Builder, dimension: int, type: Type) -> Operand:
    """`gridDim.x * blockDim.x`, for dimension 0."""
    return code.convert(code.compute("mul", GRID_SIZE[dimension], BLOCK_SIZE[dimension]), type)


def thread_rank(code: Builder, axes: int) -> Operand:
    """The thread's number in its block, whose first `axes` dimensions are used."""
    return _flat(code, THREAD_INDEX, BLOCK_SIZE, axes)


def block_rank(code: Builder, axes: int) -> Operand:
    """The block's number in the grid."""
    return _flat(code, BLOCK_INDEX, GRID_SIZE, axes)


def _flat(code: Builder, index: Sequence[Operand], size: Sequence[Operand], axes: int) -> Operand:
    number = index[axes - 1]
    for axis in reversed(range(axes - 1)):
        number = code.compute("add", code.compute("mul", number, size[axis]), index[axis])
    return number
