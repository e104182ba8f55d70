"""The pass that leaves out the threads that have nothing to do."""

from collections.abc import Iterator

from ...analysis.along_x import NEAR, path_from_x
from ...analysis.flow import defined_in
from ...analysis.ranges import Ranges
from ...ir.builder import Builder
from ...ir.nodes import BLOCK_SIZE, THREAD_BUILTINS, Constant, Op, Operand, Program, defined_by
from ...ir.operations import MIRRORED, Effect, effects
from ...ir.types import I64, U32, U64
from ..remarks import PassResult
from ..thread_loops import block_regions, in_first_thread, is_thread_loop, partition_uniform


def narrow(program: Program) -> PassResult:
    """Shortens a thread loop to the threads that pass its `if`.

    Late in a reduction only a few threads still work. On a GPU the others wait at the barrier; here we need
    not even count through them.

        for each thread {                 for each thread with 0 <= threadIdx.x < s {
            if (t < s) ...           =>       if (t < s) ...
        }                                 }

    The `if` stays, because lanes round the range outward. It needs the barriers to be gone.
    """
    result, ranges = PassResult(), Ranges(program)
    for region in block_regions(program):
        block = Builder()
        for op in region.ops:
            block.span = op.span
            if (
                is_thread_loop(op)
                and (branch := _only_branch(op))
                and _narrow(op, branch, block, program, ranges)
            ):
                result.did("the thread loop now covers only the threads that pass this test", branch.span)
            block.ops.append(op)
        region.ops = block.ops
    return result


def _only_branch(loop: Op) -> Op | None:
    """The `if` without which a thread does nothing."""
    acting = [op for op in loop.regions[0].ops if effects([op]) & ~Effect.OWN]
    is_plain_if = len(acting) == 1 and acting[0].code == "if" and not acting[0].regions[1].statements
    return acting[0] if is_plain_if else None


def _comparisons(condition: Operand) -> Iterator[tuple[Operand, str, Operand]]:
    """Comparisons that must all hold, each written both ways round."""
    if both := defined_by(condition, "and"):
        for each in both.operands:
            yield from _comparisons(each)
    elif comparison := defined_by(condition, *MIRRORED):
        left, right = comparison.operands
        yield from ((left, comparison.code, right), (right, MIRRORED[comparison.code], left))


def _narrow(loop: Op, branch: Op, block: Builder, program: Program, ranges: Ranges) -> bool:
    uniform, others = partition_uniform(loop.regions[0].ops)
    per_thread: set[Operand] = {*defined_in(others), *THREAD_BUILTINS}
    bounds = [
        (path, index, code, limit)
        for index, code, limit in _comparisons(branch.operands[0])
        if limit not in per_thread and max(map(abs, ranges.of(index))) < NEAR
        if (path := path_from_x(index, per_thread, ranges)) is not None
    ]
    if not bounds:
        return False
    block.ops += uniform
    loop.regions[0].ops = others
    width = block.convert(Constant(U32, program.block[0]) if program.block else BLOCK_SIZE[0], I64)
    first: Operand = Constant(I64, 0)
    end = width
    for path, index, code, limit in bounds:
        if limit.type in (I64, U64):  # Or what follows could overflow.
            limit = block.compute("min", limit, Constant(limit.type, 2 * NEAR))
            limit = block.compute("max", limit, Constant(limit.type, -2 * NEAR * (limit.type is I64)))
        start = block.convert(in_first_thread(index, path, block), I64)
        at = block.compute("sub", block.convert(limit, I64), start)
        after = block.compute("add", at, Constant(I64, 1))
        if code in ("gt", "ge", "eq"):
            first = block.compute("max", first, after if code == "gt" else at)
        if code in ("lt", "le", "eq"):
            end = block.compute("min", end, at if code == "lt" else after)
    loop.operands = [first, end]
    return True
