"""The pass that leaves out the threads that have nothing to do."""

from collections.abc import Iterator

from ...analysis.ranges import Ranges
from ...analysis.slices import computed_outside
from ...analysis.thread_indices import SMALL_INDEX, is_x_plus_uniform
from ...analysis.uniformity import partition_uniform
from ...ir.builder import Builder
from ...ir.nodes import BLOCK_SIZE, THREAD_INDEX, Constant, Op, Operand, Program, defined_by
from ...ir.operations import MIRRORED, Effect, effects
from ...ir.rewriting import rewrite
from ...ir.types import I64, U32, U64
from ..remarks import PassResult
from ..thread_loops import block_regions, is_thread_loop


def narrow(program: Program) -> PassResult:
    """Shortens a thread loop to the threads that pass its `if` (loop-bound tightening).

    Late in a reduction only a few threads still work. On a GPU the others wait at the barrier; here we need
    not even count through them.

        for each thread {                 for each thread with 0 <= threadIdx.x < s {
            if (t < s) ...           =>       if (t < s) ...
        }                                 }

    The `if` stays, because lanes round the range outward. It must hold all that the thread does, and compare
    `threadIdx.x`, plus something uniform, with a uniform limit. The pass needs the barriers to be gone.
    """
    result = PassResult()
    ranges = Ranges(program)
    width = Constant(U32, program.block[0]) if program.block else BLOCK_SIZE[0]
    for loop, before in rewrite(block_regions(program)):
        branch = _only_branch(loop) if is_thread_loop(loop) else None
        if branch and _narrow(loop, branch.operands[0], width, ranges, before):
            result.did("the thread loop now covers only the threads that pass this test", branch.span)
    return result


def _only_branch(loop: Op) -> Op | None:
    """The `if` without which a thread does nothing."""
    acting = [op for op in loop.regions[0].ops if effects([op]) & ~Effect.OWN]
    is_plain_if = len(acting) == 1 and acting[0].code == "if" and not acting[0].regions[1].statements
    return acting[0] if is_plain_if else None


def _comparisons(condition: Operand) -> Iterator[tuple[Operand, str, Operand]]:
    """The comparisons that hold whenever the condition does, each written both ways round."""
    if conjunction := defined_by(condition, "and"):
        for part in conjunction.operands:
            yield from _comparisons(part)
    elif comparison := defined_by(condition, *MIRRORED):
        left, right = comparison.operands
        yield left, comparison.code, right
        yield right, MIRRORED[comparison.code], left


def _narrow(loop: Op, condition: Operand, width: Operand, ranges: Ranges, before: Builder) -> bool:
    """Gives the loop the range of `threadIdx.x` that the condition allows. False if that says nothing."""
    partition = partition_uniform(loop.regions[0].ops)
    bounds = [
        (index, code, limit)
        for index, code, limit in _comparisons(condition)
        if partition.is_uniform(limit) and max(map(abs, ranges.of(index))) < SMALL_INDEX
        if is_x_plus_uniform(index, partition.is_uniform, ranges)
    ]
    if not bounds:
        return False
    before.ops += partition.uniform
    loop.regions[0].ops = partition.others
    first: Operand = Constant(I64, 0)
    end = before.convert(width, I64)
    for index, code, limit in bounds:
        if limit.type in (I64, U64):  # Or what follows could overflow.
            limit = before.compute("min", limit, Constant(limit.type, 2 * SMALL_INDEX))
            least = -2 * SMALL_INDEX if limit.type is I64 else 0
            limit = before.compute("max", limit, Constant(limit.type, least))
        origin = computed_outside(index, partition.varying, before, {THREAD_INDEX[0]: Constant(U32, 0)})
        origin = before.convert(origin, I64)
        at_limit = before.compute("sub", before.convert(limit, I64), origin)
        past_limit = before.compute("add", at_limit, Constant(I64, 1))
        if code in ("gt", "ge", "eq"):
            first = before.compute("max", first, past_limit if code == "gt" else at_limit)
        if code in ("lt", "le", "eq"):
            end = before.compute("min", end, at_limit if code == "lt" else past_limit)
    loop.operands = [first, end]
    return True
