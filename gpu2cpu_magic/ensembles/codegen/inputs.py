"""Separates a model's *inputs*, the parts of its equations that depend on time but on no variable.

    dX/dt = -k*X + (t > 5 ? dose : 0)    becomes    dX/dt = -k*X + input_1,  with  input_1 = t > 5 ? dose : 0

An input, or forcing function, is known in advance, so a kernel can look ahead for the times at which it
switches. It is always worked out in double precision, since a float cannot tell late times apart. Each is as
large as it can be, and after the separation only the inputs read `t`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ..equations import start_of
from ..expressions import CONDITIONS, LOGICAL, Apply, Expression, Time, applies, apply, map_leaves, names_in
from ..system import System, reached
from .guards import SharpTerms, find_sharp_terms


@dataclass(frozen=True, eq=False)
class Inputs:
    """A system with its inputs separated, and what the generated code must know of those and the guards."""

    system: System
    values: dict[str, Expression]  # Each input, by its name.
    timed: dict[str, Expression]  # The model's formulas that read no variable. Only `values` read these.
    formulas: dict[str, Expression]  # The system's, with names in place of their inputs.
    slopes: dict[str, Expression]  # Likewise.

    def read_by(self, expressions: Iterable[Expression]) -> list[str]:
        """The inputs that these read, directly or through formulas."""
        needed = reached(expressions, self.formulas)
        return [name for name in self.values if name in needed]

    @cached_property
    def sharp_terms(self) -> SharpTerms:
        return find_sharp_terms(self.slopes, self.definitions, self.system)

    @property
    def guards(self) -> list[Expression]:
        """The terms of the slopes that read a variable, and may switch or make a pulse."""
        return self.sharp_terms.guards

    @cached_property
    def watched(self) -> list[str]:
        """The variables that the guards read."""
        needed = reached(self.guards, self.formulas)
        return [name for name in self.slopes if name in needed]

    @cached_property
    def definitions(self) -> dict[str, Expression]:
        """Every formula and input, each after those that it reads."""
        with_state = {name: formula for name, formula in self.formulas.items() if name not in self.timed}
        return self.timed | self.values | with_state

    @cached_property
    def driving(self) -> list[Expression]:
        """The inputs that the slopes read. The others are only reported."""
        return [self.values[name] for name in self.read_by(self.slopes.values())]

    @cached_property
    def driven(self) -> list[str]:
        """The variables whose slopes read an input, directly or through formulas."""
        carriers = set(self.values)
        for name, formula in self.formulas.items():
            if carriers.intersection(names_in(formula)):
                carriers.add(name)
        return [name for name, slope in self.slopes.items() if carriers.intersection(names_in(slope))]

    @cached_property
    def constants(self) -> list[str]:
        """The sampled values that the inputs and the guards read."""
        needed = reached([*self.values, *self.guards], self.definitions)
        return [name for name in self.system.sampled if name in needed]

    @cached_property
    def draws(self) -> list[str]:
        """The random draws that `constants` are worked out from."""
        needed = reached(self.constants, self.system.worked_out)
        return [name for name in self.system.streams if name in needed]


@lru_cache(maxsize=32)
def inputs_of(system: System, with_clocks: bool) -> Inputs:
    """Separates the inputs. With `with_clocks`, a variable that has a constant slope counts as time."""
    separator = _Separator(system, _clocks_of(system) if with_clocks else {})
    formulas = {name: separator.formula(name, formula) for name, formula in system.formulas.items()}
    slopes = {name: separator.slope(slope) for name, slope in system.slopes.items()}
    values = {name: value for value, name in separator.names.items()}
    return Inputs(system, values, separator.timed, formulas, slopes)


def _clocks_of(system: System) -> dict[Expression, Expression]:
    """Each variable that has a constant slope, as the straight line in `t` that it follows."""
    return {
        name: start_of(name) if slope == 0 else apply("+", start_of(name), apply("*", slope, Time()))
        for name, slope in system.slopes.items()
        if system.is_constant(slope)
    }


class _Separator:
    """Rewrites a model's expressions with a name in place of each input, and notes those in `names`."""

    def __init__(self, system: System, clocks: dict[Expression, Expression]) -> None:
        self._system, self._clocks = system, clocks
        self._stateful = set(system.slopes)  # The variables, and the formulas that read any.
        self.timed: dict[str, Expression] = {}
        self.names: dict[Expression, str] = {}

    def formula(self, name: str, formula: Expression) -> Expression:
        """Rewrites a formula. Those that it reads must have come before it."""
        formula = self._with_clocks(formula)
        if self._reads_state(formula):
            self._stateful.add(name)
            return self._separated(formula)
        self.timed[name] = formula
        return self._input(name)

    def slope(self, slope: Expression) -> Expression:
        return self._separated(self._with_clocks(slope))

    def _with_clocks(self, expression: Expression) -> Expression:
        return map_leaves(expression, lambda leaf: self._clocks.get(leaf, leaf))

    def _reads_state(self, expression: Expression) -> bool:
        if isinstance(expression, Apply):
            return any(map(self._reads_state, expression.arguments))
        return expression in self._stateful

    def _is_input(self, expression: Expression) -> bool:
        return not self._reads_state(expression) and not self._system.is_constant(expression)

    def _input(self, value: Expression) -> str:
        return self.names.setdefault(value, f"input {len(self.names) + 1}")

    def _separated(self, expression: Expression) -> Expression:
        if self._is_input(expression):
            return self._input(expression)
        if not isinstance(expression, Apply):
            return expression
        operation, arguments = expression.operation, list(expression.arguments)
        if operation == "/" and self._is_input(arguments[1]):
            # In `X / (1 + t*t)`, it is the reciprocal that has the shape of a pulse.
            operation, arguments[1] = "*", apply("/", 1.0, arguments[1])
        elif operation in LOGICAL:
            arguments = [self._as_condition(argument) for argument in arguments]
        elif operation == "?":
            arguments[0] = self._as_condition(arguments[0])
        return Apply(operation, tuple(map(self._separated, arguments)))

    def _as_condition(self, expression: Expression) -> Expression:
        """Adds `!= 0` to an input that is used as a condition, so that the switch is a part of the input."""
        value = self.timed.get(expression, expression) if isinstance(expression, str) else expression
        needs_test = self._is_input(expression) and not applies(value, *CONDITIONS)
        return apply("!=", expression, 0.0) if needs_test else expression
