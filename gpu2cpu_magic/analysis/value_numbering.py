"""Value numbering: tells which values are computed in the same way.

The two sides of `a[b[i]] = a[b[i]] + 1` have separate operations, until the second load has been forwarded.
Two values get one number if they come of the same operation on operands with the same numbers. Unlike an
optimiser, we number loads too, whatever is stored between them. So this finds what the user wrote twice, and
does not prove two values equal.
"""

from collections.abc import Hashable

from ..ir.nodes import Function, Op, Operand, defined_by, walk
from ..ir.operations import is_pure


class ValueNumbers:
    """A value's *number* is the first value of the function that is computed as it is."""

    def __init__(self, function: Function) -> None:
        self._numbers: dict[Operand, Operand] = {}
        first: dict[Hashable, Operand] = {}
        for op in walk(function.body.ops):
            if op.code == "load" or (is_pure(op) and op.operands and op.results):
                expression = op.code, op.detail, op.result.type, *map(self.of, op.operands)
                self._numbers[op.result] = first.setdefault(expression, op.result)

    def of(self, value: Operand) -> Operand:
        return self._numbers.get(value, value)

    def of_address(self, access: Op) -> Operand:
        return self.of(access.operands[0])


def without_conversions(value: Operand) -> Operand:
    """Looks through conversions, and through the reading of a variable that may be unset."""
    while step := defined_by(value, "convert", "recall"):
        value = step.operands[0]
    return value
