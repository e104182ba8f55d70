"""The pass that fixes what is known at a launch."""

from typing import Any

from ...ir.nodes import BLOCK_SIZE, THREAD_INDEX, THREAD_RANK, Constant, Operand, Program
from ...ir.types import U32
from ..options import Options
from ..remarks import PassResult


def specialise(program: Program, options: Options) -> PassResult:
    """Compiles the kernel for the block shape that it was launched with (specialisation).

    `blockDim` becomes a constant, so the compiler knows how far each thread loop runs, how many lanes fit in
    a row, and which subscripts cannot leave their shared arrays. A new shape is compiled at its first launch.

        blockIdx.x * blockDim.x + threadIdx.x   =>   blockIdx.x * 256 + threadIdx.x

    The launch also sees whether its arrays are `apart` (no-alias). If so, a store to one cannot change
    another, and later passes may reorder their accesses. Arrays that overlap get a version of their own.
    """
    block = options.block
    assert block
    known: dict[Any, Operand] = {}
    for size, builtin, index in zip(block, BLOCK_SIZE, THREAD_INDEX, strict=True):
        known[builtin] = Constant(U32, size)
        if size == 1:
            known[index] = Constant(U32, 0)
    if block[1] * block[2] == 1:
        known[THREAD_RANK] = known.get(THREAD_INDEX[0], THREAD_INDEX[0])
    for op in program.walk():
        op.substitute(known)
    program.block, program.most_blocks, program.no_alias = block, options.most_blocks, options.no_alias
    program.has_many_blocks = options.has_many_blocks
    result = PassResult()
    result.did(f"blockDim is {block}")
    if not options.no_alias:
        result.remark("two of the arrays may overlap")
    return result
