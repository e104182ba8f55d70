"""Decides whether whole steps can follow a model's inputs, or the kernel must be able to split its steps.

Whole steps are quicker, and they will do for an input such as `cos(t)` with `dt = 0.01`. The proof is a bound
on how fast each function's argument can change, in any trajectory and at any time: a Lipschitz constant, by
the chain rule. Whatever it cannot bound goes to the kernel that splits, which is right in any case.
So does a model with guards, as nothing bounds its variables in advance.

    cos(k*t), with k from uniform(1, 2) and dt = 0.01:    `t` changes by 0.01 in a step, `k*t` by at most 0.02
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..codegen.inputs import inputs_of
from ..expressions import LARGEST_PLAIN_POWER, Apply, Expression, Time, is_draw, value_of, whole_power
from ..system import System
from .request import Timeline

MOST_CHANGE = 1.0  # Of the argument of `sin` or `exp`, in one step.
MOST_RELATIVE_CHANGE = 0.5  # Of a divisor, or of the argument of `log` or `sqrt`.
DEVIATIONS = 6  # All but two in a thousand million normal draws are within this many.


class Bounds(NamedTuple):
    """The interval that holds a value all through a run, and the most that it can change in one step."""

    low: float
    high: float
    change: float = 0.0

    @property
    def size(self) -> float:
        return max(abs(self.low), abs(self.high))

    @property
    def distance(self) -> float:
        """The least that it can be from zero."""
        return max(self.low, -self.high, 0.0)


ANY_CONSTANT = Bounds(-math.inf, math.inf)
ROUGH = Bounds(-math.inf, math.inf, math.inf)  # It may switch, or bend too sharply.


def needs_splitting(system: System, timeline: Timeline) -> bool:
    """Whether the model needs the kernel that splits its steps, on this timeline."""
    inputs = inputs_of(system, with_clocks=True)
    if inputs.guards:
        return True
    if not inputs.driving:
        return False
    return not _Bounder(system, timeline, {}).are_smooth(inputs.driving, system.sampled | inputs.timed)


def are_suspects_smooth(system: System, timeline: Timeline, variables: dict[str, Bounds]) -> bool:
    """Whether whole steps can follow the suspects, as long as the variables keep within these bounds."""
    inputs = inputs_of(system, with_clocks=True)
    bounder = _Bounder(system, timeline, variables)
    return bounder.are_smooth(inputs.sharp_terms.suspects, system.sampled | inputs.definitions)


class _Bounder:
    """Evaluates expressions on `Bounds` in place of numbers: an abstract interpretation."""

    def __init__(self, system: System, timeline: Timeline, variables: dict[str, Bounds]) -> None:
        self._fixed = system.fixed
        self._time = Bounds(0.0, timeline.t_end, timeline.dt)
        self._known = dict(variables)

    def are_smooth(self, expressions: Iterable[Expression], definitions: dict[str, Expression]) -> bool:
        with np.errstate(all="ignore"):
            for name, definition in definitions.items():
                self._known[name] = self.of(definition)
            return all(math.isfinite(self.of(expression).change) for expression in expressions)

    def of(self, expression: Expression) -> Bounds:
        if (value := value_of(expression, self._fixed)) is not None:
            return Bounds(value, value)
        if isinstance(expression, Time):
            return self._time
        if not isinstance(expression, Apply):
            return self._known[str(expression)]
        arguments = [self.of(argument) for argument in expression.arguments]
        if is_draw(expression):
            return _of_draw(expression.operation, *arguments)
        if not all(math.isfinite(argument.change) for argument in arguments):
            return ROUGH
        found = self._of_operation(expression, arguments)
        if found is ROUGH or any(map(math.isnan, found)):
            return ROUGH if any(argument.change for argument in arguments) else ANY_CONSTANT
        return found

    def _of_operation(self, expression: Apply, arguments: list[Bounds]) -> Bounds:
        operation, first = expression.operation, arguments[0]
        match operation:
            case "+":
                return Bounds(*map(sum, zip(*arguments, strict=True)))
            case "negative":
                return Bounds(-first.high, -first.low, first.change)
            case "*":
                return _power(first, 2) if len(set(expression.arguments)) == 1 else _product(*arguments)
            case "/":
                return _product(first, _reciprocal(arguments[1]))
            case "pow":
                if exponent := whole_power(expression, self._fixed):
                    return _power(first if exponent > 0 else _reciprocal(first), abs(exponent))
                return _of_function("exp", _product(arguments[1], _of_function("log", first)))
        return _of_function(operation, first)


def _of_draw(distribution: str, first: Bounds, second: Bounds) -> Bounds:
    if not distribution.endswith("normal"):
        return Bounds(min(first.low, second.low), max(first.high, second.high))
    normal = Bounds(first.low - DEVIATIONS * second.size, first.high + DEVIATIONS * second.size)
    return normal if distribution == "normal" else _of_function("exp", normal)


def _product(left: Bounds, right: Bounds) -> Bounds:
    """The product rule. A factor that does not change adds nothing, even if the other is unbounded."""
    corners = np.outer(left[:2], right[:2])
    by_left = left.change and left.change * right.size
    by_right = right.change and right.change * left.size
    return Bounds(corners.min(), corners.max(), by_left + by_right)


def _reciprocal(divisor: Bounds) -> Bounds:
    if not divisor.distance or divisor.change > MOST_RELATIVE_CHANGE * divisor.distance:
        return ROUGH
    return Bounds(1 / divisor.high, 1 / divisor.low, divisor.change / divisor.distance / divisor.distance)


def _power(base: Bounds, exponent: int) -> Bounds:
    if exponent > LARGEST_PLAIN_POWER and exponent * base.change > MOST_CHANGE * base.size:
        return ROUGH
    ends = (base.low, base.high) if exponent % 2 else (base.distance, base.size)
    low, high = np.power(ends, exponent)
    return Bounds(low, high, base.change and exponent * np.power(base.size, exponent - 1) * base.change)


def _of_function(name: str, argument: Bounds) -> Bounds:
    if name in ("sin", "cos", "tanh", "exp"):
        if argument.change > MOST_CHANGE:
            return ROUGH
        if name != "exp":
            return Bounds(-1.0, 1.0, argument.change)
        low, high = np.exp(argument[:2])
        return Bounds(low, high, argument.change and high * argument.change)
    is_far_from_zero = argument.low > 0 and argument.change <= MOST_RELATIVE_CHANGE * argument.low
    if name in ("log", "sqrt") and is_far_from_zero:
        low, high = np.log(argument[:2]) if name == "log" else np.sqrt(argument[:2])
        steepest = 1 / argument.low if name == "log" else 0.5 / low
        return Bounds(low, high, steepest * argument.change)
    return ROUGH
