"""Finds the loops that surely end soon, and so need not look out for an interrupt.

A loop's cost is its greatest trip count, from the range of its counter, times the cost of one iteration.
"""

from ..ir.loops import counter_of
from ..ir.nodes import Op, Program
from ..ir.operations import OPERATIONS
from ..ir.types import scalar_of
from .ranges import Ranges

MOST_CYCLES = 1 << 17  # For one thread, counting the short loops inside.


def short_loops(program: Program, ranges: Ranges) -> set[Op]:
    """The loops that take at most `MOST_CYCLES`. A long inner loop looks out itself, and counts once."""
    found: set[Op] = set()

    def cycles(ops: list[Op]) -> int:
        total = 0
        for op in ops:
            cost = OPERATIONS[op.code].cost + sum(cycles(region.ops) for region in op.regions)
            iterations = _most_iterations(op, ranges) if op.code == "while" else 0
            if 0 < cost * iterations <= MOST_CYCLES:
                found.add(op)
                cost *= iterations
            total += cost
        return total

    for function in program.all_functions:
        cycles(function.body.ops)
    return found


def _most_iterations(loop: Op, ranges: Ranges) -> int:
    """The most iterations that it makes, or 0 if that is not known."""
    counter = counter_of(loop)
    if not counter or counter.step.code not in ("add", "sub"):
        return 0
    type = scalar_of(counter.variable.type)
    low, high = ranges.of(counter.variable)
    step, _ = ranges.of(counter.amount)
    is_known = type.is_integer and step > 0 and (low, high) != (type.lowest, type.highest)
    return (high - low) // step + 1 if is_known else 0
