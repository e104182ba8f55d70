"""Finds the loops that surely end soon, and so need not look out for an interrupt."""

from ..ir.loops import counter_of
from ..ir.nodes import Op, Program
from ..ir.types import scalar_of
from .ranges import Ranges

MOST_ROUNDS = 4096  # Counting those of the short loops inside.


def short_loops(program: Program, ranges: Ranges) -> set[Op]:
    found: set[Op] = set()

    def most_rounds(ops: list[Op]) -> int:
        most = 1
        for op in ops:
            rounds = max((most_rounds(region.ops) for region in op.regions), default=1)
            if op.code == "while" and 0 < (total := rounds * _rounds(op, ranges)) <= MOST_ROUNDS:
                found.add(op)
                rounds = total
            most = max(most, rounds)
        return most

    for function in program.all_functions:
        most_rounds(function.body.ops)
    return found


def _rounds(loop: Op, ranges: Ranges) -> int:
    """The most rounds that it makes, or 0 if that is not known."""
    counter = counter_of(loop)
    if not counter or counter.step.code not in ("add", "sub"):
        return 0
    type = scalar_of(counter.variable.type)
    (low, high), (step, _) = ranges.of(counter.variable), ranges.of(counter.amount)
    is_known = type.is_integer and step > 0 and (low, high) != (type.lowest, type.highest)
    return (high - low) // step + 1 if is_known else 0
