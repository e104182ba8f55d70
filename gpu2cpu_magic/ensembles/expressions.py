"""A model's expressions, and one table of what they may do. Every value is a real number.

An expression is a tree, whose leaves are floats, names and the time:

    -k*A + 1    is    Apply("+", (Apply("*", (Apply("negative", ("k",)), "A")), 1.0))

Trees are immutable, and compare by structure. So a dict keyed by them finds common subexpressions.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeGuard

import numpy as np

LARGEST_WHOLE_POWER = 16  # Up to here, a power is multiplied out.
LARGEST_PLAIN_POWER = 4  # A higher power of an input can make a narrow pulse of it, as in `pow(sin(t), 100)`.
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
LOGICAL = ("&&", "||", "!")
CONDITIONS = (*COMPARISONS, *LOGICAL)
ROUNDINGS = ("floor", "ceil", "trunc", "rint", "round")


@dataclass(frozen=True, slots=True)
class Time:
    """The independent variable, `t`."""


@dataclass(frozen=True, slots=True)
class Apply:
    """An operator, a function or a distribution, applied to its arguments.

    A sum has any number of terms, and `a - b` is `a + -b`.
    """

    operation: str
    arguments: tuple[Expression, ...]


Expression = float | str | Time | Apply  # A string is a name.


class Operation(NamedTuple):
    """A row of the table. `evaluate` folds constants."""

    arguments: int
    cost: int  # Roughly, in additions.
    evaluate: Callable[..., Any]


def _gamma(x: float) -> float:
    try:
        return math.gamma(x)
    except (ValueError, OverflowError):
        return math.nan


OPERATORS = {
    "+": Operation(2, 1, lambda *terms: sum(terms)),
    "negative": Operation(1, 0, np.negative),
    "*": Operation(2, 1, np.multiply),
    "/": Operation(2, 8, np.divide),
    "<": Operation(2, 1, np.less),
    "<=": Operation(2, 1, np.less_equal),
    ">": Operation(2, 1, np.greater),
    ">=": Operation(2, 1, np.greater_equal),
    "==": Operation(2, 1, np.equal),
    "!=": Operation(2, 1, np.not_equal),
    "&&": Operation(2, 1, np.logical_and),
    "||": Operation(2, 1, np.logical_or),
    "!": Operation(1, 1, np.logical_not),
    "?": Operation(3, 1, np.where),
}
FUNCTIONS = {
    **{name: Operation(1, 1, getattr(np, name)) for name in ("fabs", "floor", "ceil", "trunc", "rint")},
    **{name: Operation(2, 1, getattr(np, name)) for name in ("fmin", "fmax", "copysign")},
    **{
        name: Operation(1, 20, getattr(np, name))
        for names in ("exp exp2 expm1 log log2 log10 log1p cbrt", "sin cos tan sinh cosh tanh")
        for name in names.split()
    },
    **{
        f"a{name}": Operation(1, 30, getattr(np, f"arc{name}"))
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    "round": Operation(1, 2, lambda x: np.trunc(x) + np.trunc(2 * (x - np.trunc(x)))),
    "sqrt": Operation(1, 8, np.sqrt),
    "pow": Operation(2, 45, np.power),
    "atan2": Operation(2, 30, np.arctan2),
    "hypot": Operation(2, 20, np.hypot),
    "fmod": Operation(2, 20, np.fmod),
    "erf": Operation(1, 20, math.erf),
    "erfc": Operation(1, 20, math.erfc),
    "tgamma": Operation(1, 60, _gamma),
}
OPERATIONS = OPERATORS | FUNCTIONS
DISTRIBUTIONS = ("uniform", "loguniform", "normal", "lognormal")


def apply(operation: str, *arguments: Expression) -> Expression:
    """Builds an `Apply`. A chain of additions stays flat, so that a long sum is not a deep tree."""
    first = arguments[0]
    if operation == "+" and applies(first, "+"):
        return Apply("+", first.arguments + arguments[1:])
    return first if operation == "+" and len(arguments) == 1 else Apply(operation, arguments)


def applies(expression: Expression, *operations: str) -> TypeGuard[Apply]:
    """Whether the expression's outermost operation is one of these."""
    return isinstance(expression, Apply) and expression.operation in operations


def subexpressions(expression: Expression) -> Iterator[Expression]:
    """The expression and all that is in it, in preorder."""
    waiting = [expression]
    while waiting:
        yield (part := waiting.pop())
        if isinstance(part, Apply):
            waiting += reversed(part.arguments)


def names_in(expression: Expression) -> list[str]:
    return list(dict.fromkeys(part for part in subexpressions(expression) if isinstance(part, str)))


def is_draw(expression: Expression) -> TypeGuard[Apply]:
    """Whether it is a distribution to draw from, as `uniform(0, 1)` is."""
    return applies(expression, *DISTRIBUTIONS)


def map_leaves(expression: Expression, replace: Callable[[Expression], Expression]) -> Expression:
    """The expression with `replace(leaf)` in place of each number, name and `t`."""
    if not isinstance(expression, Apply):
        return replace(expression)
    return Apply(expression.operation, tuple(map_leaves(part, replace) for part in expression.arguments))


def value_of(expression: Expression, known: Mapping[str, float]) -> float | None:
    """Folds an expression to a number. None if it reads the time, a draw, or a name that is not `known`."""
    if isinstance(expression, str):
        return known.get(expression)
    if not isinstance(expression, Apply):
        return expression if isinstance(expression, float) else None
    arguments = [value_of(argument, known) for argument in expression.arguments]
    if None in arguments or is_draw(expression):
        return None
    with np.errstate(all="ignore"):
        return float(OPERATIONS[expression.operation].evaluate(*arguments))


def constant_exponent(expression: Apply, known: Mapping[str, float]) -> float | None:
    """The exponent, if the expression is a `pow` and that is the same in every trajectory."""
    return value_of(expression.arguments[1], known) if expression.operation == "pow" else None


def whole_power(expression: Apply, known: Mapping[str, float]) -> int | None:
    """The exponent of a `pow`, if it is a whole number that is small enough to multiply out."""
    exponent = constant_exponent(expression, known)
    if exponent and exponent.is_integer() and abs(exponent) <= LARGEST_WHOLE_POWER:
        return int(exponent)
    return None


def is_plain_power(expression: Apply, known: Mapping[str, float]) -> bool:
    """Whether it is a `pow` of a low, whole, positive exponent, which is as smooth as a product."""
    return 0 < (whole_power(expression, known) or 0) <= LARGEST_PLAIN_POWER


def cost_of(expression: Expression, known: Mapping[str, float]) -> int:
    """The work of evaluating it, roughly in additions. What folds to a constant is free."""
    if not isinstance(expression, Apply) or value_of(expression, known) is not None:
        return 0
    if exponent := whole_power(expression, known):
        own = abs(exponent) - 1 + (OPERATIONS["/"].cost if exponent < 0 else 0)
    else:
        own = OPERATIONS[expression.operation].cost * max(len(expression.arguments) - 1, 1)
    return own + sum(cost_of(argument, known) for argument in expression.arguments)
