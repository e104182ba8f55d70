"""Finds a model's *guards*: the terms of its equations that read a variable, and may switch or make a pulse.

    dX/dt = -k*X + (t > Y && t < Y + 0.1 ? 10 : 0)    has the guard    t > Y && t < Y + 0.1 ? 10 : 0

The word is that of hybrid automata, and has nothing to do with a kernel's bounds checks. Books on ODEs speak
of state-dependent discontinuities, and of their switching functions.

A guard's times cannot be known in advance, so `include/guards.cuh` checks each step after it is taken.
That takes time, so a smooth term is a guard only if it has the form of a pulse, which `X/(K + X)` has not.
The form is judged from the leaves up, by the `Traits` of each subexpression. In `1/(1 + pow(X - 5, 2))`,
`X - 5` is signed, its square is a valley, the sum has a floor, and so the quotient is a bump.

These rules are heuristics. A false guard only costs time. For one that they miss there is a second chance: in
any other term, a function that may change sharply is a *suspect*, and `running/bumps.py` puts it to the test.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..equations import start_of
from ..expressions import (
    CONDITIONS,
    LARGEST_PLAIN_POWER,
    LARGEST_WHOLE_POWER,
    ROUNDINGS,
    Apply,
    Expression,
    Time,
    applies,
    constant_exponent,
    subexpressions,
    value_of,
    whole_power,
)
from ..system import System, reached

SWITCHES = (*CONDITIONS, *ROUNDINGS, "fabs", "fmin", "fmax", "fmod", "copysign", "atan2")
EXPONENTIALS = ("exp", "exp2", "expm1", "sinh", "cosh")
SIGMOIDS = ("tanh", "erf", "erfc", "atan")
SIGNED = ("negative", "sin", "cos")
NOTHING: frozenset[Any] = frozenset()


class Traits(NamedTuple):
    """What is known of an expression's form. It has a trait if any part of it has."""

    variables: frozenset[str] = NOTHING
    sigmoids: frozenset[tuple[str, Apply]] = NOTHING  # Each with a variable that it reads.
    suspects: frozenset[Apply] = NOTHING  # Its parts that may change sharply, as `exp(-X/a)` does.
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


class SharpTerms(NamedTuple):
    """A model's guards, and the suspects in its other terms."""

    guards: list[Expression]
    suspects: set[Apply]


def find_sharp_terms(
    slopes: Mapping[str, Expression], definitions: Mapping[str, Expression], system: System
) -> SharpTerms:
    """The guards and the suspects in `slopes`. Each of `definitions` reads only those before it."""
    classifier = _Classifier(system, definitions)
    guards: list[Expression] = []
    suspects: set[Apply] = set()
    for slope in slopes.values():
        terms = _terms_of(slope)
        all_traits = [classifier.traits_of(term) for term in terms]
        has_band = _has_band(all_traits)
        for term, traits in zip(terms, all_traits, strict=True):
            is_in_band = has_band and traits.sigmoids
            if traits.is_guard or is_in_band or (system.guards_suspects and traits.suspects):
                guards.append(term)
            else:
                suspects |= traits.suspects
    return SharpTerms(list(dict.fromkeys(guards)), suspects)


def _terms_of(slope: Expression) -> tuple[Expression, ...]:
    return slope.arguments if applies(slope, "+") else (slope,)


def _signed_variables(system: System) -> set[str]:
    """The variables that may pass through zero.

    A concentration does not, as each of its losses depends on it. A variable may if it starts below zero, if
    it has a term that does not read it and may be negative, or if such a term reads another that may.
    """
    signed = {name for name in system.slopes if system.fixed.get(start_of(name), 0) < 0}
    driven: dict[str, list[Expression]] = defaultdict(list)
    for name, slope in system.slopes.items():
        for term in _terms_of(slope):
            sources = system.needs([term])
            if name in sources:
                continue
            if any(applies(part, *SIGNED) for part in subexpressions(term)):
                signed.add(name)
            for source in sources & system.slopes.keys():
                driven[source].append(name)
    return reached(signed, {source: Apply("+", tuple(names)) for source, names in driven.items()})


def _merged(parts: list[Traits]) -> Traits:
    """The traits that any of the parts has."""
    variables, sigmoids, suspects, *flags = zip(*parts, strict=True)
    union = NOTHING.union
    return Traits(union(*variables), union(*sigmoids), union(*suspects), *map(any, flags))


def _has_band(parts: list[Traits]) -> bool:
    """Whether there are two different sigmoids of one variable, as in `tanh(X - 1) - tanh(X - 2)`."""
    sigmoids = _merged(parts).sigmoids
    return len({variable for variable, _ in sigmoids}) < len(sigmoids)


class _Classifier:
    """Works out the traits of expressions. In its methods, `arguments` are the traits of the arguments."""

    def __init__(self, system: System, definitions: Mapping[str, Expression]) -> None:
        self._fixed, self._sampled = system.fixed, system.sampled
        self._known: dict[Expression, Traits] = {Time(): Traits(has_time=True)}
        signed = _signed_variables(system)
        for name in system.slopes:
            self._known[name] = Traits(frozenset([name]), is_signed=name in signed)
        for name, definition in definitions.items():
            self._known[name] = self.traits_of(definition)

    def traits_of(self, expression: Expression) -> Traits:
        if not isinstance(expression, Apply):
            return self._known.get(expression, Traits())
        arguments = [self.traits_of(argument) for argument in expression.arguments]
        inherited = _merged(arguments)
        if not inherited.changes:
            return inherited
        own = self._own_traits(expression, arguments)
        if inherited.variables and (self._may_pulse(expression, arguments) or _has_band(arguments)):
            own = own._replace(is_guard=True)
        if inherited.variables and not self._is_gentle(expression, arguments):
            own = own._replace(suspects=frozenset([expression]))
        if expression.operation in SIGMOIDS or self._divisor(expression, arguments).is_steep:
            own = own._replace(sigmoids=frozenset((name, expression) for name in inherited.variables))
        return _merged([inherited, own])

    def _divisor(self, expression: Apply, arguments: list[Traits]) -> Traits:
        """The traits of what the operation divides by, as `/` and a negative power do."""
        if expression.operation == "/":
            return arguments[1]
        return arguments[0] if (constant_exponent(expression, self._fixed) or 0) < 0 else Traits()

    def _is_exponential(self, expression: Apply, arguments: list[Traits]) -> bool:
        operation = expression.operation
        return operation in EXPONENTIALS or (operation == "pow" and arguments[1].changes)

    def _is_gentle(self, expression: Apply, arguments: list[Traits]) -> bool:
        """Whether a step notices its changes from afar. Arithmetic and low powers have such long tails."""
        divisor = self._divisor(expression, arguments)
        if divisor.variables and divisor.is_signed and divisor.has_turn:
            return False  # It may dip close to zero, as `X*X - 10*X + 25.001` does.
        if expression.operation == "pow":
            is_whole = whole_power(expression, self._fixed) is not None
            return self._is_low(expression.arguments[1]) and (is_whole or not arguments[0].is_signed)
        return expression.operation in ("+", "negative", "*", "/", "?")

    def _is_low(self, exponent: Expression) -> bool:
        """Whether it is low in every trajectory, as a Hill coefficient from `uniform(1, 3)` is."""
        if (value := value_of(exponent, self._fixed)) is not None:
            return abs(value) <= LARGEST_PLAIN_POWER
        draw = self._sampled.get(exponent, exponent) if isinstance(exponent, str) else exponent
        return applies(draw, "uniform", "loguniform") and all(map(self._is_low, draw.arguments))

    def _may_pulse(self, expression: Apply, arguments: list[Traits]) -> bool:
        """Whether the operation itself switches, or makes a pulse of its arguments."""
        operation, first, last = expression.operation, arguments[0], arguments[-1]
        divisor = self._divisor(expression, arguments)
        if operation in SWITCHES or (operation == "?" and first.variables):
            return True
        if operation in SIGMOIDS or self._is_exponential(expression, arguments):
            return last.has_turn or (last.has_time and last.is_signed)  # As in exp(-X*X), or exp(X - t).
        if divisor.has_floor or (divisor.is_steep and divisor.has_turn):
            return True  # As in 1/(1 + pow(X - 5, 2)), or 1/cosh(X).
        if operation == "pow":
            exponent = constant_exponent(expression, self._fixed)
            is_high = exponent is None or exponent > LARGEST_PLAIN_POWER
            return bool(first.sigmoids) or (is_high and first.has_turn and first.is_signed)
        if operation != "*" or first.variables.isdisjoint(last.variables):
            return False
        if first.sigmoids or last.sigmoids:
            return not first.sigmoids.isdisjoint(last.sigmoids)  # As in s*(1 - s), for a sigmoid s.
        return first.is_steep or last.is_steep  # As in X*exp(-X).

    def _own_traits(self, expression: Apply, arguments: list[Traits]) -> Traits:
        """The traits that an operation adds to those of its arguments."""
        operation, first, last = expression.operation, arguments[0], arguments[-1]
        if self._is_exponential(expression, arguments):
            return Traits(is_steep=True, has_turn=operation == "cosh")
        if operation in ("sin", "cos", "tan", "fmod"):
            return Traits(is_signed=True, has_turn=True)
        if operation == "+":
            valleys = [term.has_valley for term in arguments]
            return Traits(
                is_signed=any(applies(term, "negative") for term in expression.arguments),
                has_turn=sum(term.is_steep for term in arguments) > 1,  # As in exp(X) + exp(-X).
                has_floor=any(valleys) and not all(valleys),
            )
        if operation == "*":
            is_square = not first.variables.isdisjoint(last.variables) or (first.has_time and last.has_time)
            return Traits(has_turn=is_square, has_valley=is_square and first.is_signed and last.is_signed)
        if operation in ("pow", "fabs", "hypot"):
            exponent = constant_exponent(expression, self._fixed)
            folds = operation != "pow" or (exponent is not None and exponent % 2 == 0)
            return Traits(
                has_turn=folds,
                has_valley=folds and (first.is_signed or last.is_signed),
                has_floor=operation == "hypot" and first.is_signed != last.is_signed,
                is_steep=abs(exponent or 0) > LARGEST_WHOLE_POWER,
            )
        return Traits()
