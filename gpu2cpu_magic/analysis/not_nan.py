"""Finds the floats that are never NaN. Taking a `min` or a `max` with one of those is a single instruction.

    most = -INFINITY;
    for (...) most = fmaxf(most, x[i]);        `most` is never NaN, as a NaN loses to any number

The analysis is optimistic: it takes every float that could qualify, and strikes out those with a source that
does not, until none is left to strike out.
"""

import math
from collections import defaultdict

from ..ir.nodes import Constant, Operand, Program, defined_by
from ..ir.types import scalar_of
from .flow import phi_operands


def never_nan(program: Program) -> set[Operand]:
    """Those among the program's values, slots and constants that matter to a `min` or a `max`."""
    ops = list(program.walk())
    extremes = [op for op in ops if op.code in ("min", "max") and scalar_of(op.result.type).is_float]
    if not extremes:
        return set()

    sources: dict[Operand, list[Operand]] = defaultdict(list)  # It qualifies if all of these do.
    for op in ops:
        for target, source in phi_operands(op):
            sources[target].append(source)
        if op.code == "select":
            sources[op.result] = op.operands[1:]
        elif op.code == "shuffle":
            sources[op.result] = [op.operands[1]]
        elif op.code == "get":
            sources[op.result] = [op.operands[0]]
        elif op.code == "put":
            sources[op.operands[0]].append(op.operands[1])
    sources |= {op.result: op.operands for op in extremes}  # For these, either will do.

    used = {source for given in sources.values() for source in given}
    found: set[Operand] = {
        number for number in used if isinstance(number, Constant) and not math.isnan(number.value)
    }
    found |= sources.keys()
    size = 0
    while size != len(found):
        size = len(found)
        for value, given in sources.items():
            enough = any if defined_by(value, "min", "max") else all
            if not enough(source in found for source in given):
                found.discard(value)
    return found
