"""Finds a model's *guards*: the terms of its equations that read a variable, and may switch or make a pulse.

    dX/dt = -k*X + (t > Y && t < Y + 0.1 ? 10 : 0)    has the guard    t > Y && t < Y + 0.1 ? 10 : 0

A guard's times cannot be known in advance, so `include/guards.cuh` checks each step after it is taken.
That takes time, so a smooth term is a guard only if it has the form of a pulse, which `X/(K + X)` has not.
In any other term, a function that may change sharply is a *suspect*, and `bumps.py` puts it to the test.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

from ..equations import start_of
from ..expressions import (
    COMPARISONS,
    LARGEST_PLAIN_POWER,
    LARGEST_WHOLE_POWER,
    LOGICAL,
    ROUNDINGS,
    Call,
    Expression,
    Time,
    parts,
    value_of,
    whole_power,
)
from ..system import System, reached

SWITCHES = (*COMPARISONS, *LOGICAL, *ROUNDINGS, "fabs", "fmin", "fmax", "fmod", "copysign", "atan2")
EXPONENTIALS = ("exp", "exp2", "expm1", "sinh", "cosh")
SIGMOIDS = ("tanh", "erf", "erfc", "atan")
SIGNED = ("negative", "sin", "cos")


class Form(NamedTuple):
    """What an expression is made of. It has a property if any part of it has."""

    variables: frozenset[str] = frozenset()
    edges: frozenset[tuple[str, Call]] = frozenset()  # Its sigmoids, each with a variable that it reads.
    suspects: frozenset[Call] = frozenset()  # Its parts that may change sharply, as `exp(-X/a)` does.
    has_time: bool = False
    is_signed: bool = False  # It may well pass through zero, as `X - 5` does.
    has_turn: bool = False  # It may fall and then rise, as `X*X` and `cos(X)` do.
    has_valley: bool = False  # It is a distance from some point, as `pow(X - 5, 2)` is.
    has_floor: bool = False  # Something is added to a valley, so that its reciprocal is a bump and no pole.
    is_steep: bool = False  # It has an exponential, or a very high power.
    is_guard: bool = False

    @property
    def changes(self) -> bool:
        return self.has_time or bool(self.variables)


class Terms(NamedTuple):
    guards: list[Expression]
    suspects: set[Call]


def sharp_terms(
    slopes: Mapping[str, Expression], definitions: Mapping[str, Expression], system: System
) -> Terms:
    """The guards and the suspects in `slopes`. Each of `definitions` reads only those before it."""
    reader = _Reader(system)
    for name, definition in definitions.items():
        reader.known[name] = reader.form_of(definition)
    guards: list[Expression] = []
    suspects: set[Call] = set()
    for slope in slopes.values():
        terms = _terms_of(slope)
        forms = [reader.form_of(term) for term in terms]
        has_band = _has_band(forms)
        for term, form in zip(terms, forms, strict=True):
            if form.is_guard or (has_band and form.edges) or (system.guards_suspects and form.suspects):
                guards.append(term)
            else:
                suspects |= form.suspects
    return Terms(list(dict.fromkeys(guards)), suspects)


def _terms_of(slope: Expression) -> tuple[Expression, ...]:
    return slope.arguments if isinstance(slope, Call) and slope.operation == "+" else (slope,)


def _signed_variables(system: System) -> set[str]:
    """Those that may pass through zero. A concentration does not, as each of its losses depends on it."""
    signed = {name for name in system.slopes if system.fixed.get(start_of(name), 0) < 0}
    driven: dict[str, list[Expression]] = defaultdict(list)
    for name, slope in system.slopes.items():
        for term in _terms_of(slope):
            sources = system.needs([term])
            if name in sources:
                continue
            if any(isinstance(part, Call) and part.operation in SIGNED for part in parts(term)):
                signed.add(name)
            for source in sources & system.slopes.keys():
                driven[source].append(name)
    return reached(signed, {source: Call("+", tuple(names)) for source, names in driven.items()})


def _merged(forms: list[Form]) -> Form:
    variables, edges, suspects, *flags = zip(*forms, strict=True)
    return Form(
        frozenset().union(*variables),
        frozenset().union(*edges),
        frozenset().union(*suspects),
        *map(any, flags),
    )


def _has_band(forms: list[Form]) -> bool:
    """Whether there are two different sigmoids of one variable, as in `tanh(X - 1) - tanh(X - 2)`."""
    edges = _merged(forms).edges
    return len({variable for variable, _ in edges}) < len(edges)


class _Reader:
    def __init__(self, system: System) -> None:
        self._fixed, self._sampled = system.fixed, system.sampled
        self.known: dict[Expression, Form] = {Time(): Form(has_time=True)}
        signed = _signed_variables(system)
        for name in system.slopes:
            self.known[name] = Form(frozenset([name]), is_signed=name in signed)

    def form_of(self, expression: Expression) -> Form:
        if not isinstance(expression, Call):
            return self.known.get(expression, Form())
        arguments = [self.form_of(argument) for argument in expression.arguments]
        form = _merged(arguments)
        if not form.changes:
            return form
        if form.variables and (self._may_pulse(expression, arguments) or _has_band(arguments)):
            form = form._replace(is_guard=True)
        if form.variables and not self._is_gentle(expression, arguments):
            form = form._replace(suspects=form.suspects | {expression})
        if expression.operation in SIGMOIDS or self._divisor(expression, arguments).is_steep:
            form = form._replace(edges=form.edges | {(name, expression) for name in form.variables})
        return _merged([form, self._added_by(expression, arguments)])

    def _exponent(self, expression: Call) -> float | None:
        return value_of(expression.arguments[1], self._fixed) if expression.operation == "pow" else None

    def _divisor(self, expression: Call, arguments: list[Form]) -> Form:
        if expression.operation == "/":
            return arguments[1]
        return arguments[0] if (self._exponent(expression) or 0) < 0 else Form()

    def _is_exponential(self, expression: Call, arguments: list[Form]) -> bool:
        return expression.operation in EXPONENTIALS or (
            expression.operation == "pow" and arguments[1].changes
        )

    def _is_gentle(self, expression: Call, arguments: list[Form]) -> bool:
        """Arithmetic and low powers have long tails, so a step notices them from afar."""
        divisor = self._divisor(expression, arguments)
        if divisor.variables and divisor.is_signed and divisor.has_turn:
            return False  # It may dip close to zero, as `X*X - 10*X + 25.001` does.
        if expression.operation == "pow":
            is_whole = whole_power(expression, self._fixed) is not None
            return self._is_low(expression.arguments[1]) and (is_whole or not arguments[0].is_signed)
        return expression.operation in ("+", "negative", "*", "/", "?")

    def _is_low(self, exponent: Expression) -> bool:
        """In every trajectory, as a Hill coefficient from `uniform(1, 3)` is."""
        if (value := value_of(exponent, self._fixed)) is not None:
            return abs(value) <= LARGEST_PLAIN_POWER
        draw = self._sampled.get(exponent) if isinstance(exponent, str) else None
        if isinstance(draw, Call) and draw.operation in ("uniform", "loguniform"):
            return all(map(self._is_low, draw.arguments))
        return False

    def _may_pulse(self, expression: Call, arguments: list[Form]) -> bool:
        operation, first, last = expression.operation, arguments[0], arguments[-1]
        divisor = self._divisor(expression, arguments)
        if operation in SWITCHES or (operation == "?" and first.variables):
            return True
        if operation in SIGMOIDS or self._is_exponential(expression, arguments):
            return last.has_turn or (last.has_time and last.is_signed)  # As in exp(-X*X), or exp(X - t).
        if divisor.has_floor or (divisor.is_steep and divisor.has_turn):
            return True  # As in 1/(1 + pow(X - 5, 2)), or 1/cosh(X).
        if operation == "pow":
            exponent = self._exponent(expression)
            is_high = exponent is None or exponent > LARGEST_PLAIN_POWER
            return bool(first.edges) or (is_high and first.has_turn and first.is_signed)
        if operation != "*" or first.variables.isdisjoint(last.variables):
            return False
        if first.edges or last.edges:
            return not first.edges.isdisjoint(last.edges)  # As in s*(1 - s), for a sigmoid s.
        return first.is_steep or last.is_steep  # As in X*exp(-X).

    def _added_by(self, expression: Call, arguments: list[Form]) -> Form:
        """The properties that an operation has of itself."""
        operation, first, last = expression.operation, arguments[0], arguments[-1]
        if self._is_exponential(expression, arguments):
            return Form(is_steep=True, has_turn=operation == "cosh")
        if operation in ("sin", "cos", "tan", "fmod"):
            return Form(is_signed=True, has_turn=True)
        if operation == "+":
            subtracts = any(
                isinstance(term, Call) and term.operation == "negative" for term in expression.arguments
            )
            valleys = [term.has_valley for term in arguments]
            return Form(
                is_signed=subtracts,
                has_turn=any(one.is_steep and other.is_steep for one, other in combinations(arguments, 2)),
                has_floor=any(valleys) and not all(valleys),
            )
        if operation == "*":
            is_square = not first.variables.isdisjoint(last.variables) or (first.has_time and last.has_time)
            return Form(has_turn=is_square, has_valley=is_square and first.is_signed and last.is_signed)
        if operation in ("pow", "fabs", "hypot"):
            exponent = self._exponent(expression)
            folds = operation != "pow" or (exponent is not None and exponent % 2 == 0)
            return Form(
                has_turn=folds,
                has_valley=folds and (first.is_signed or last.is_signed),
                has_floor=operation == "hypot" and first.is_signed != last.is_signed,
                is_steep=abs(exponent or 0) > LARGEST_WHOLE_POWER,
            )
        return Form()
