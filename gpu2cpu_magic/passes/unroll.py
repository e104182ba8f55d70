"""The pass that writes out the rounds of short loops."""

from typing import Any

from ..ir.loops import counter_of
from ..ir.nodes import Constant, Op, Operand, Program, clone, regions_within, substitute, walk
from ..ir.operations import Effect, effects, evaluate
from ..ir.types import BOOL, scalar_of
from .remarks import Remark

MOST_ROUNDS = 8
MOST_OPERATIONS = 300  # In all the rounds of a loop.


def unroll(program: Program) -> list[Remark]:
    """Writes out each round of a short loop of shuffles.

    The counter is then a constant in each round, so each shuffle moves its lanes by a fixed pattern, which is
    one or two instructions.

        for (d = 2; d > 0; d /= 2)                    x += __shfl_down_sync(mask, x, 2);
            x += __shfl_down_sync(mask, x, d);   =>   x += __shfl_down_sync(mask, x, 1);

    Other short loops are left for LLVM to unroll.
    """
    remarks = []
    results: dict[Any, Operand] = {}
    for function in program.all_functions:
        for region in reversed(regions_within(function.body)):
            ops: list[Op] = []
            for op in region.ops:
                if op.code == "while" and (rounds := _rounds(op)):
                    op.substitute(results)
                    ops += _written_out(op, rounds, results)
                    remarks.append(Remark(f"wrote out the {rounds} rounds of this loop", op.span))
                else:
                    ops.append(op)
            substitute(ops, results)
            region.ops = ops
    return remarks[::-1]


def _rounds(loop: Op) -> int:
    """How many there are, if the loop is worth unrolling."""
    counter, ops = counter_of(loop), list(walk([loop]))
    if not counter or not any(op.code == "shuffle" for op in ops) or effects([loop]) & Effect.BLOCK:
        return 0
    start, limit, amount = counter.start, counter.limit, counter.amount
    if not (isinstance(start, Constant) and isinstance(limit, Constant) and isinstance(amount, Constant)):
        return 0
    type, value = scalar_of(start.type), start.value
    for rounds in range(MOST_ROUNDS + 1):
        if not evaluate(counter.test.code, BOOL, type, [value, limit.value]):
            return rounds if rounds * len(ops) <= MOST_OPERATIONS else 0
        value = evaluate(counter.step.code, type, type, [value, amount.value])
    return 0


def _written_out(loop: Op, rounds: int, results: dict[Any, Operand]) -> list[Op]:
    (test, body), carried = loop.regions, loop.operands
    ops: list[Op] = []
    for round in range(rounds + 1):
        copies: dict[Any, Operand] = dict(zip(test.parameters, carried, strict=True))
        ops += [clone(op, copies) for op in test.statements + (body.statements if round < rounds else [])]
        carried = [copies.get(each, each) for each in body.yielded]
    results.update(zip(loop.results, (copies.get(each, each) for each in test.yielded[1:]), strict=True))
    return ops
