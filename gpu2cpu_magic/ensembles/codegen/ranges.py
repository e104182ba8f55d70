"""Lays a model's inputs or guards out for interval arithmetic, with the functions of `include/ranges.cuh`.

t > 5 ? dose : 0    becomes    0: the time    1: the number 5    2: less(node 1, node 0)
                               3: dose        4: the number 0    5: choice(node 2, node 3, node 4)
"""

from __future__ import annotations

import math
from functools import partial, reduce
from typing import NamedTuple

from ..expressions import (
    COMPARISONS,
    LOGICAL,
    ROUNDINGS,
    Call,
    Expression,
    Time,
    call,
    is_plain_power,
    value_of,
    whole_power,
)
from ..system import reached
from .inputs import Inputs

# The operations that have a function of their own. `{x}`, `{y}` and `{z}` are their arguments' ranges.
FORMS = {
    "negative": "negated({x})",
    "*": "product({x}, {y})",
    "/": "product({x}, reciprocal({y}, search.tolerance))",
    "<": "less({x}, {y})",
    ">": "less({y}, {x})",
    "<=": "at_most({x}, {y})",
    ">=": "at_most({y}, {x})",
    "==": "equal({x}, {y})",
    "!=": "opposite(equal({x}, {y}))",
    "!": "opposite({x})",
    "&&": "both({x}, {y})",
    "||": "either({x}, {y})",
    "?": "choice({x}, {y}, {z})",
    "fabs": "absolute({x})",
    "fmax": "larger({x}, {y})",
    "fmin": "negated(larger(negated({x}), negated({y})))",
    "sin": "sine({x}, search.tolerance)",
    "cos": "cosine({x}, search.tolerance)",
    "cosh": "hyperbolic_cosine({x}, search.tolerance)",
    "tgamma": "gamma_function({x}, search.tolerance)",
    "pow": "raised({x}, {y}, search.tolerance)",
    **{name: f"staircase({name}({{x}}.low), {name}({{x}}.high), {{x}}.doubts)" for name in ROUNDINGS},
}
# The operations that raise no doubt of their own. Nor does a low power.
CERTAIN = ("+", "negative", "*")
# The operations that add no bend of their own.
STRAIGHT = ("+", "negative", "*", "?", "fabs", "fmax", "fmin")


class Monotonic(NamedTuple):
    """A function that only rises or only falls, with the test for whether it bends, and its domain."""

    bend: str
    domain: str = ""


MONOTONIC = {
    **dict.fromkeys(("exp", "exp2", "expm1", "sinh", "tanh", "erf", "erfc"), Monotonic("bend_by_width")),
    **dict.fromkeys(("log", "log2", "log10", "sqrt"), Monotonic("bend_by_ratio", "0, INFINITY")),
    **dict.fromkeys(("asin", "acos", "atanh"), Monotonic("bend_by_width", "-1, 1")),
    **dict.fromkeys(("atan", "asinh"), Monotonic("bend_near_zero")),
    "acosh": Monotonic("bend_by_ratio", "1, INFINITY"),
    "cbrt": Monotonic("bend_by_ratio"),
}


def _in_simpler_terms(expression: Call) -> Expression | None:
    """The same function, if it is one that has no range of its own."""
    first, last = expression.arguments[0], expression.arguments[-1]
    match expression.operation:
        case "fmod":
            whole_part = call("*", last, call("trunc", call("/", first, last)))
            return call("+", first, call("negative", whole_part))
        case "tan":
            return call("/", call("sin", first), call("cos", first))
        case "log1p":
            return call("log", call("+", 1.0, first))
        case "hypot":
            return call("sqrt", call("+", call("pow", first, 2.0), call("pow", last, 2.0)))
        case "copysign":
            return call("*", call("fabs", first), call("?", call("<", last, 0.0), -1.0, 1.0))
        case "atan2":
            half_turn = call("?", call("<", last, 0.0), call("copysign", math.pi, first), 0.0)
            return call("+", call("atan", call("/", first, last)), half_turn)
    return None


class Node(NamedTuple):
    """Its formula's place in the table, and the nodes that it reads. A constant's `{place}` is in `z`."""

    formula: int
    x: int = 0
    y: int = 0
    z: int = 0
    account: int = -1  # What its doubts are charged to, if it can raise any.


class RangeTable:
    """`results` has the nodes of `values`, and `may_bend` says whether any of those can bend."""

    def __init__(self, inputs: Inputs, values: list[Expression], first_account: int = 0) -> None:
        self.formulas: list[str] = []
        self.nodes = [Node(0)]  # The first is the time, which the kernel fills in.
        self.numbers: list[float] = []
        self.next_account = first_account
        self._fixed, self._constants = inputs.system.fixed, inputs.constants
        self._places: dict[Expression, int] = {Time(): 0}
        self._bending: set[int] = set()
        needed = reached(values, inputs.definitions)
        for place, name in enumerate(inputs.watched):
            if name in needed:
                self._places[name] = self._added("enclosures[{place}]", 0, 0, place)
        for name, definition in inputs.definitions.items():
            if name in needed:
                self._places[name] = self._place(definition)
                if name in inputs.values:  # A guard reads it, and no step passes over its switches.
                    self._places[name] = self._added("trusted({x})", self._places[name])
        self.results = [self._place(value) for value in values]
        self.may_bend = not self._bending.isdisjoint(self.results)

    def _place(self, expression: Expression) -> int:
        if expression not in self._places:
            self._places[expression] = self._new_place(expression)
        return self._places[expression]

    def _new_place(self, expression: Expression) -> int:
        if (value := value_of(expression, self._fixed)) is not None:
            self.numbers.append(value)
            return self._added("exactly({prefix}_NUMBERS[{place}])", 0, 0, len(self.numbers) - 1)
        if isinstance(expression, str):
            return self._added("exactly(timing[{place}])", 0, 0, self._constants.index(expression))
        assert isinstance(expression, Call)
        if simpler := _in_simpler_terms(expression):
            return self._place(simpler)

        operation, arguments = (
            expression.operation,
            [self._place(argument) for argument in expression.arguments],
        )
        if operation == "+":
            place = reduce(partial(self._added, "sum({x}, {y})"), arguments)
        else:
            place = self._added(self._formula(expression), *arguments)
        if operation not in CERTAIN and not is_plain_power(expression, self._fixed):
            self.nodes[place] = self.nodes[place]._replace(account=self.next_account)
            self.next_account += 1
        is_staircase = operation in (
            *COMPARISONS,
            *LOGICAL,
            *ROUNDINGS,
        )  # Between its switches, it is constant.
        if not is_staircase and (operation not in STRAIGHT or not self._bending.isdisjoint(arguments)):
            self._bending.add(place)
        return place

    def _added(self, formula: str, *arguments: int) -> int:
        if formula not in self.formulas:
            self.formulas.append(formula)
        self.nodes.append(Node(self.formulas.index(formula), *arguments))
        return len(self.nodes) - 1

    def _formula(self, expression: Call) -> str:
        operation = expression.operation
        if operation == "*" and expression.arguments[0] == expression.arguments[1]:
            return "multiplied_out({x}, 2)"
        if is_plain_power(expression, self._fixed):
            return f"multiplied_out({{x}}, {whole_power(expression, self._fixed)})"
        if operation in FORMS:
            return FORMS[operation]
        bend, domain = MONOTONIC[operation]
        ends = f"{operation}({{x}}.low), {operation}({{x}}.high)"
        formula = f"between({ends}, {{x}}.doubts | {bend}({{x}}, search.tolerance))"
        return f"in_domain({formula}, {{x}}, {domain})" if domain else formula
