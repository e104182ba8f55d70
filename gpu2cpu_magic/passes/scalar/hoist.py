"""The pass that takes out of a loop what is the same in every iteration."""

from ...ir.nodes import Op, Operand, Program, regions_within
from ...ir.operations import Effect, effects, is_pure
from ...ir.rewriting import rewrite
from ...wording import counted
from ..remarks import PassResult


def hoist(program: Program) -> PassResult:
    """Computes once, before a loop, what would be the same in every iteration (loop-invariant code motion).

        for (k = start[row]; k < start[row + 1]; k++)        end = start[row + 1];
            sum += a[row * n + k];                      =>   first = row * n;
                                                             for (k = start[row]; k < end; k++)
                                                                 sum += a[first + k];

    Arithmetic can always move, as none of it can trap. A load moves if it is in the loop's test, which runs
    at least once, and the loop writes no memory.
    """
    result = PassResult()
    for function in program.all_functions:
        innermost_first = reversed(regions_within(function.body))  # So code can leave several loops.
        for op, rewriter in rewrite(innermost_first):
            if op.code == "while" and (moved := _take_invariants(op)):
                rewriter.ops += moved
                result.did(f"moved {counted(len(moved), 'operation')} out of this loop", op.span)
    result.remarks.reverse()  # Into the order of the source.
    return result


def _take_invariants(loop: Op) -> list[Op]:
    """Removes the loop's invariant operations from it, and gives them in order."""
    test = loop.regions[0]
    only_reads = not effects([loop]) & ~(Effect.READS | Effect.OWN)
    changing: set[Operand] = set(test.parameters)
    moved: list[Op] = []
    for region in loop.regions:
        staying = []
        for op in region.ops:
            may_move = is_pure(op) or (op.code == "load" and only_reads and region is test)
            if may_move and changing.isdisjoint(op.inputs):
                moved.append(op)
            else:
                staying.append(op)
                changing.update(op.results)
        region.ops = staying
    return moved
