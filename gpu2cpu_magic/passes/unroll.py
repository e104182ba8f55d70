"""The pass that writes out the rounds of short loops."""

from typing import Any

from ..analysis.slices import arithmetic_from
from ..ir.loops import counter_of
from ..ir.nodes import Constant, Op, Operand, Program, clone, defined_by, regions_within, substitute, walk
from ..ir.operations import POINTER_STEPS, Effect, effects, evaluate
from ..ir.types import BOOL, scalar_of
from .remarks import Remark

MOST_ROUNDS = 16
MOST_OPERATIONS = 1000  # In all the rounds of a loop.


def unroll(program: Program) -> list[Remark]:
    """Writes out each round of a short loop, where a constant counter is worth having.

    A local array whose subscripts are all constants can leave memory for registers. A shuffle by a constant
    moves its lanes in a fixed pattern, which is one or two instructions.

        for (i = 0; i < 2; i++)           sum[0] += a[0] * b;
            sum[i] += a[i] * b;      =>   sum[1] += a[1] * b;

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
    if not counter or effects([loop]) & Effect.BLOCK:
        return 0
    subscripts = [op.operands[1] for op in ops if op.code == "index" and _is_in_local(op.operands[0])]
    subscripts += [op.operands[2] for op in ops if op.code == "shuffle"]
    if not any(each is counter.variable or arithmetic_from(counter.variable, each) for each in subscripts):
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


def _is_in_local(pointer: Operand) -> bool:
    while step := defined_by(pointer, *POINTER_STEPS):
        pointer = step.operands[0]
    return bool(defined_by(pointer, "local"))


def _written_out(loop: Op, rounds: int, results: dict[Any, Operand]) -> list[Op]:
    (test, body), carried = loop.regions, loop.operands
    ops: list[Op] = []
    for round in range(rounds + 1):
        copies: dict[Any, Operand] = dict(zip(test.parameters, carried, strict=True))
        ops += [clone(op, copies) for op in test.statements + (body.statements if round < rounds else [])]
        carried = [copies.get(each, each) for each in body.yielded]
    results.update(zip(loop.results, (copies.get(each, each) for each in test.yielded[1:]), strict=True))
    return ops
