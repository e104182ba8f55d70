"""Picks out the *breakpoints*: the switches of a model's inputs whose times need no search.

A comparison of two straight lines in `t` switches where their difference is zero, which a kernel can solve
for. An input that has no other kind of switch, and is a polynomial in between, needs no interval arithmetic.

    t - onset < 0.1 ? t*t : 0    has the line  t - onset - 0.1,  and is not searched
    sin(t) > 0.99                has no line, and is searched
"""

from enum import IntEnum

from ..expressions import (
    COMPARISONS,
    CONDITIONS,
    LOGICAL,
    Apply,
    Expression,
    Time,
    applies,
    apply,
    is_plain_power,
)
from ..system import reached
from .inputs import Inputs


class Regularity(IntEnum):
    """How an expression depends on time. Each kind includes those before it."""

    CONSTANT = 0
    LINEAR = 1
    PIECEWISE = 2  # Pieces of polynomials, which meet at breakpoints.
    ANY = 3


class Breakpoints:
    """`lines` are zero at the breakpoints. `searched` are the inputs that may switch or bend elsewhere."""

    def __init__(self, inputs: Inputs) -> None:
        self._fixed = inputs.system.fixed
        self._known: dict[Expression, Regularity] = {Time(): Regularity.LINEAR}
        self._conditions: set[Expression] = set()  # The formulas that are 0 or 1.
        self.lines: dict[Expression, None] = {}  # A set that keeps its order.
        needed = reached(inputs.driving, inputs.timed)
        for name, formula in inputs.timed.items():
            if name in needed:
                self._known[name] = self._regularity(formula)
                if self._is_condition(formula):
                    self._conditions.add(name)
        self.searched = [value for value in inputs.driving if self._regularity(value) == Regularity.ANY]

    def _is_condition(self, expression: Expression) -> bool:
        return applies(expression, *CONDITIONS) or expression in self._conditions

    def _regularity(self, expression: Expression) -> Regularity:
        """How the expression depends on time. The lines that it switches at are added to `lines`."""
        if not isinstance(expression, Apply):
            return self._known.get(expression, Regularity.CONSTANT)
        operation, arguments = expression.operation, expression.arguments
        kinds = [self._regularity(argument) for argument in arguments]
        widest = max(kinds)
        is_scaled = operation == "*" and Regularity.CONSTANT in kinds
        is_divided = operation == "/" and kinds[1] == Regularity.CONSTANT
        if widest == Regularity.CONSTANT or is_scaled or is_divided or operation in ("+", "negative"):
            return widest
        if widest == Regularity.LINEAR and operation in (*COMPARISONS, "fmin", "fmax", "fabs"):
            subtracted = [apply("negative", right) for right in arguments[1:]]
            self.lines[apply("+", arguments[0], *subtracted)] = None
            return Regularity.PIECEWISE
        if operation in (*LOGICAL, "?"):
            # A number that stands for a condition switches where it is zero, and that is no breakpoint.
            tests = zip(arguments[:1] if operation == "?" else arguments, kinds, strict=False)
            is_known = all(self._is_condition(test) or kind == Regularity.CONSTANT for test, kind in tests)
        else:
            is_known = operation == "*" or is_plain_power(expression, self._fixed)
        return max(widest, Regularity.PIECEWISE) if is_known else Regularity.ANY
