"""Compiles a model's inputs or guards to interval arithmetic (Moore, *Interval Analysis*, 1966).

Give each operation intervals for its arguments, and it gives an interval that holds all its possible results.
If `t > 5` comes to [0, 0] for t in [1, 2], that is a proof that it does not switch there. The bounds may be
wider than the truth, so an interval can raise a false alarm. It misses no switch, short of rounding.

The expressions are flattened to a *tape*: straight-line code, in which an instruction reads only those before
it, and a common subexpression stands once. Each instruction calls a function of `include/intervals.cuh`.

    t > 5 ? dose : 0    becomes    0: the time    1: the number 5    2: less(#1, #0)
                                   3: dose        4: the number 0    5: choice(#2, #3, #4)

An interval also carries flags, which say that its expression may switch, or bend sharply, within the span.
Each operation that can raise a flag has an account of its own, for the budget in `include/search.cuh`. So one
that cannot be decided neither stops the run nor hides the switches of the others.
"""

import math
from collections.abc import Iterator
from functools import partial, reduce
from typing import NamedTuple

from ..expressions import CONDITIONS, ROUNDINGS, Apply, Expression, Time, apply, is_plain_power, value_of
from ..system import reached
from .inputs import Inputs
from .printing import ExpressionPrinter, braced, constant_array, device_function

LONGEST_UNROLLED_TAPE = 40  # A longer one is interpreted, as its code would take minutes to compile.

# The operations that have a function of their own. `{x}`, `{y}` and `{z}` are their arguments' intervals.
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
    "fmax": "maximum({x}, {y})",
    "fmin": "negated(maximum(negated({x}), negated({y})))",
    "sin": "sine({x}, search.tolerance)",
    "cos": "cosine({x}, search.tolerance)",
    "cosh": "hyperbolic_cosine({x}, search.tolerance)",
    "tgamma": "gamma_function({x}, search.tolerance)",
    "pow": "raised({x}, {y}, search.tolerance)",
    **{name: f"staircase({name}({{x}}.low), {name}({{x}}.high), {{x}}.flags)" for name in ROUNDINGS},
}
POLYNOMIAL = ("+", "negative", "*")  # They raise no flag of their own. Nor does a plain power.
STRAIGHT = (*POLYNOMIAL, "?", "fabs", "fmax", "fmin")  # They add no bend of their own.
STAIRCASES = (*CONDITIONS, *ROUNDINGS)  # They are constant between their switches, and so never bend.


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


def _in_simpler_terms(expression: Apply) -> Expression | None:
    """The expression in terms of other operations, if its own has no function of intervals."""
    first, last = expression.arguments[0], expression.arguments[-1]
    match expression.operation:
        case "fmod":
            whole_part = apply("*", last, apply("trunc", apply("/", first, last)))
            return apply("+", first, apply("negative", whole_part))
        case "tan":
            return apply("/", apply("sin", first), apply("cos", first))
        case "log1p":
            return apply("log", apply("+", 1.0, first))
        case "hypot":
            return apply("sqrt", apply("+", apply("pow", first, 2.0), apply("pow", last, 2.0)))
        case "copysign":
            return apply("*", apply("fabs", first), apply("?", apply("<", last, 0.0), -1.0, 1.0))
        case "atan2":
            half_turn = apply("?", apply("<", last, 0.0), apply("copysign", math.pi, first), 0.0)
            return apply("+", apply("atan", apply("/", first, last)), half_turn)
    return None


class Instruction(NamedTuple):
    """An entry of a tape: the number of its formula, and the places of the instructions that it reads.

    A formula that reads an array has its subscript, `{place}`, in `z`.
    """

    formula: int
    x: int = 0
    y: int = 0
    z: int = 0
    account: int = -1  # What its flags are charged to, if it can raise any.


class IntervalTape:
    """The tape that bounds some expressions over a span of time.

    `may_bend` says whether any of them can bend. Its accounts run from `first_account` up to `next_account`.
    """

    def __init__(self, inputs: Inputs, expressions: list[Expression], first_account: int = 0) -> None:
        self.next_account = first_account
        self._fixed, self._constants = inputs.system.fixed, inputs.constants
        self._tape = [Instruction(0)]  # The first is the time, which the kernel fills in.
        self._formulas: list[str] = []
        self._numbers: list[float] = []
        self._places: dict[Expression, int] = {Time(): 0}
        self._bending: set[int] = set()
        needed = reached(expressions, inputs.definitions)
        for place, name in enumerate(inputs.watched):
            if name in needed:
                self._places[name] = self._emit("enclosures[{place}]", 0, 0, place)
        for name, definition in inputs.definitions.items():
            if name in needed:
                self._places[name] = self._place(definition)
                if name in inputs.values:  # A guard reads it, and no step passes over its switches.
                    self._places[name] = self._emit("trusted({x})", self._places[name])
        self._results = [self._place(expression) for expression in expressions]
        self.may_bend = not self._bending.isdisjoint(self._results)

    def _place(self, expression: Expression) -> int:
        """The place of the instruction that bounds the expression. It is emitted if there is none yet."""
        if expression not in self._places:
            self._places[expression] = self._new_place(expression)
        return self._places[expression]

    def _new_place(self, expression: Expression) -> int:
        if (value := value_of(expression, self._fixed)) is not None:
            self._numbers.append(value)
            return self._emit("exactly({prefix}_NUMBERS[{place}])", 0, 0, len(self._numbers) - 1)
        if isinstance(expression, str):
            return self._emit("exactly(timing[{place}])", 0, 0, self._constants.index(expression))
        assert isinstance(expression, Apply)
        if simpler := _in_simpler_terms(expression):
            return self._place(simpler)

        operation = expression.operation
        arguments = [self._place(argument) for argument in expression.arguments]
        if operation == "+":
            place = reduce(partial(self._emit, "sum({x}, {y})"), arguments)
        else:
            place = self._emit(self._formula(expression), *arguments)
        if operation not in POLYNOMIAL and not is_plain_power(expression, self._fixed):
            self._tape[place] = self._tape[place]._replace(account=self.next_account)
            self.next_account += 1
        is_straight = operation in STRAIGHT and self._bending.isdisjoint(arguments)
        if not is_straight and operation not in STAIRCASES:
            self._bending.add(place)
        return place

    def _emit(self, formula: str, *arguments: int) -> int:
        if formula not in self._formulas:
            self._formulas.append(formula)
        self._tape.append(Instruction(self._formulas.index(formula), *arguments))
        return len(self._tape) - 1

    def _formula(self, expression: Apply) -> str:
        operation, arguments = expression.operation, expression.arguments
        if operation == "*" and arguments[0] == arguments[1]:
            return "multiplied_out({x}, 2)"  # A product would not know that a square cannot be negative.
        if is_plain_power(expression, self._fixed):
            return f"multiplied_out({{x}}, {value_of(arguments[1], self._fixed):g})"
        if operation in FORMS:
            return FORMS[operation]
        bend, domain = MONOTONIC[operation]
        ends = f"{operation}({{x}}.low), {operation}({{x}}.high)"
        formula = f"between({ends}, {{x}}.flags | {bend}({{x}}, search.tolerance))"
        return f"in_domain({formula}, {{x}}, {domain})" if domain else formula

    def cuda(self, head: str, prefix: str, printer: ExpressionPrinter) -> Iterator[str]:
        """A function that runs the tape and returns its results' flags, after the arrays that it reads."""
        if not self._results:
            yield device_function(head, ["return 0;"])
            return
        yield constant_array(f"{prefix}_NUMBERS[]", map(printer.number, self._numbers or [0.0]), "double")
        if len(self._tape) > LONGEST_UNROLLED_TAPE:
            yield constant_array(f"{prefix}_TAPE[]", map(braced, self._tape), "Instruction")
            yield constant_array(f"{prefix}_RESULTS[]", self._results)
            yield device_function(head, self._interpreted(prefix))
        else:
            yield device_function(head, self._unrolled(prefix))

    def _unrolled(self, prefix: str) -> Iterator[str]:
        yield "const Interval interval_0 = between(search.from, search.until, 0);"
        for place, (formula, x, y, z, account) in enumerate(self._tape[1:], 1):
            arguments = {"x": f"interval_{x}", "y": f"interval_{y}", "z": f"interval_{z}"}
            value = self._formulas[formula].format(**arguments, place=z, prefix=prefix)
            if account >= 0:
                value = f"charged({value}, clock, {account}, search)"
            yield f"const Interval interval_{place} = {value};"
        yield f"return {' | '.join(f'interval_{place}.flags' for place in self._results)};"

    def _interpreted(self, prefix: str) -> Iterator[str]:
        yield f"Interval intervals[{len(self._tape)}];"
        yield "intervals[0] = between(search.from, search.until, 0);"
        yield f"for (int at = 1; at < {len(self._tape)}; at++) {{"
        yield f"    Instruction next = {prefix}_TAPE[at];"
        yield "    Interval x = intervals[next.x], y = intervals[next.y], found = x;"
        for number, formula in enumerate(self._formulas):
            value = formula.format(x="x", y="y", z="intervals[next.z]", place="next.z", prefix=prefix)
            yield f"    if (next.formula == {number}) found = {value};"
        yield "    if (next.account >= 0) found = charged(found, clock, next.account, search);"
        yield "    intervals[at] = found;"
        yield "}"
        yield "int flags = 0;"
        count = len(self._results)
        yield f"for (int at = 0; at < {count}; at++) flags |= intervals[{prefix}_RESULTS[at]].flags;"
        yield "return flags;"
