"""The pass that fixes the shape of the block."""

from typing import Any

from ..ir.nodes import BLOCK_SIZE, THREAD_INDEX, THREAD_RANK, Constant, Operand, Program, Shape
from ..ir.types import U32
from .remarks import Remark


def specialise(program: Program, block: Shape, most_blocks: Shape) -> list[Remark]:
    """Compiles the kernel for the block shape that it was launched with.

    `blockDim` becomes a constant, so the compiler knows how far each thread loop runs, how many lanes fit in
    a row, and which subscripts cannot leave their shared arrays. A new shape is compiled at its first launch.

        blockIdx.x * blockDim.x + threadIdx.x   =>   blockIdx.x * 256 + threadIdx.x
    """
    known: dict[Any, Operand] = {}
    for size, builtin, index in zip(block, BLOCK_SIZE, THREAD_INDEX, strict=True):
        known[builtin] = Constant(U32, size)
        if size == 1:
            known[index] = Constant(U32, 0)
    if block[1] * block[2] == 1:
        known[THREAD_RANK] = known.get(THREAD_INDEX[0], THREAD_INDEX[0])
    for op in program.walk():
        op.substitute(known)
    program.block, program.most_blocks = block, most_blocks
    return [Remark(f"blockDim is {block}")]
