"""Picks out the switches whose times need no search.

A comparison of two straight lines in `t`, such as `t - onset < 0.1`, switches where their difference is zero.
An input that has no other kind of switch, and is a polynomial in between, needs no interval arithmetic.
"""

from __future__ import annotations

from enum import IntEnum

from ..expressions import COMPARISONS, LOGICAL, Call, Expression, Time, call, is_plain_power, is_test
from .inputs import Inputs


class Shape(IntEnum):
    """Each includes those before it."""

    CONSTANT = 0
    LINE = 1
    SCHEDULED = 2  # Pieces of polynomials, which meet at known times.
    ANY = 3


class Schedule:
    """`lines` are zero at the known switches. `searched` are the inputs that may do more than that."""

    def __init__(self, inputs: Inputs) -> None:
        self._fixed = inputs.system.fixed
        self._shapes: dict[Expression, Shape] = {Time(): Shape.LINE}
        self._tests: set[Expression] = set()  # The formulas that are conditions.
        self.lines: dict[Expression, None] = {}
        for name, formula in inputs.formulas_under(inputs.driving).items():
            self._shapes[name] = self._shape_of(formula)
            if self._is_test(formula):
                self._tests.add(name)
        self.searched = [value for value in inputs.driving if self._shape_of(value) == Shape.ANY]

    def _is_test(self, expression: Expression) -> bool:
        return is_test(expression) or expression in self._tests

    def _shape_of(self, expression: Expression) -> Shape:
        if not isinstance(expression, Call):
            return self._shapes.get(expression, Shape.CONSTANT)
        operation, arguments = expression.operation, expression.arguments
        shapes = [self._shape_of(argument) for argument in arguments]
        widest = max(shapes)
        is_scaled = (operation == "*" and Shape.CONSTANT in shapes) or (
            operation == "/" and shapes[1] == Shape.CONSTANT
        )
        if widest == Shape.CONSTANT or is_scaled or operation in ("+", "negative"):
            return widest
        if widest == Shape.LINE and operation in (*COMPARISONS, "fmin", "fmax", "fabs"):
            subtracted = (call("negative", other) for other in arguments[1:])
            self.lines[call("+", arguments[0], *subtracted)] = None
            return Shape.SCHEDULED
        if operation in (*LOGICAL, "?"):
            conditions = zip(arguments[:1] if operation == "?" else arguments, shapes, strict=False)
            is_known = all(self._is_test(test) or shape == Shape.CONSTANT for test, shape in conditions)
        else:
            is_known = operation == "*" or is_plain_power(expression, self._fixed)
        return max(widest, Shape.SCHEDULED) if is_known else Shape.ANY
