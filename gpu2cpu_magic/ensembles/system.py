"""Checks a model's equations against each other, and puts them in the order of their evaluation.

This is the model's semantic analysis. It resolves names, sorts the definitions topologically, and sorts each
name by how often its value must be worked out (a binding-time analysis):

    K = 0.2                      fixed      once, here, by constant folding
    n ~ uniform(1, 3)            sampled    once for each trajectory
    rate = A/(pow(K, n) + A)     formulas   at each stage of each step
    dA/dt = -rate                slopes     likewise

Last, loop-invariant code motion moves `pow(K, n)` out of `rate`, and into a sampled value of its own.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NoReturn

from ..diagnostics import Span
from ..frontend.errors import fail
from ..wording import closest
from .equations import MOST_VARIABLES, Equation, Equations, start_of
from .expressions import (
    Apply,
    Expression,
    Time,
    apply,
    cost_of,
    is_draw,
    map_leaves,
    names_in,
    subexpressions,
    value_of,
)

BUILT_IN: dict[str, Expression] = {"t": Time(), "pi": math.pi, "M_PI": math.pi, "M_E": math.e}
STAGE_COST = 4  # Of taking one variable through a stage, once its slope is known.


@dataclass(frozen=True, eq=False)
class System:
    """A checked model. The variables are the keys of `slopes`, and a variable `A` starts at the entry `A(0)`.

    In the first four tables, an entry reads only the variables and the entries before it.
    """

    fixed: dict[str, float]  # The same in every trajectory.
    sampled: dict[str, Expression]  # Drawn once for each trajectory, or worked out from what is.
    formulas: dict[str, Expression]  # They change with time.
    slopes: dict[str, Expression]  # One for each variable.
    derived: tuple[str, ...]  # What is reported beside the variables.
    parameters: tuple[str, ...]  # Those of `sampled` that the model names.
    streams: tuple[str, ...]  # What is drawn, sorted. A name's place here is its stream of random numbers.
    spans: dict[str, Span | None]
    watched: tuple[str, ...] = ()  # Parameters that are also variables, which never move.
    guards_suspects: bool = False  # Whether every term with a suspect in it is a guard; see `bumps.py`.

    @cached_property
    def with_suspects_guarded(self) -> System:
        return replace(self, guards_suspects=True)

    @property
    def outputs(self) -> tuple[str, ...]:
        return (*self.slopes, *self.derived)

    @cached_property
    def kept(self) -> list[str]:
        """The sampled values that a trajectory keeps after its start. The model's parameters come first."""
        needed = self.needs([*self.slopes.values(), *self.derived])
        return list(dict.fromkeys([*self.parameters, *(name for name in self.sampled if name in needed)]))

    @cached_property
    def cost(self) -> int:
        """The work of one Runge-Kutta stage of one trajectory, roughly in additions."""
        return sum(self.costs.values())

    @cached_property
    def costs(self) -> dict[str, int]:
        """The share of `cost` of each formula and each variable."""
        of_formulas = {name: cost_of(formula, self.fixed) for name, formula in self.formulas.items()}
        of_variables = {name: cost_of(slope, self.fixed) + STAGE_COST for name, slope in self.slopes.items()}
        return of_formulas | of_variables

    @property
    def worked_out(self) -> dict[str, Expression]:
        """The sampled values that are not drawn themselves, but follow from those that are."""
        return {name: value for name, value in self.sampled.items() if not is_draw(value)}

    def needs(self, expressions: Iterable[Expression]) -> set[str]:
        """The names that these read, directly or through formulas."""
        return reached(expressions, self.formulas)

    def is_constant(self, expression: Expression) -> bool:
        """Whether it keeps its value all along a trajectory."""
        if isinstance(expression, Apply):
            return all(map(self.is_constant, expression.arguments))
        return not (isinstance(expression, Time) or expression in self.slopes or expression in self.formulas)

    @cached_property
    def parents(self) -> dict[str, tuple[str, ...]]:
        """Each variable's own name, and then the other variables that its equation reads."""
        definitions = self.formulas | self.worked_out
        found = {}
        for variable, slope in self.slopes.items():
            read = reached([slope], definitions)
            read |= {name for name in self.watched if start_of(name) in read}
            found[variable] = (variable, *(name for name in self.slopes if name in read and name != variable))
        return found

    def watching(self, parameters: Sequence[str]) -> System:
        """The system with these parameters as variables of slope 0, so that they can be parents in a network.

        No trajectory changes, as each parameter keeps its stream of random numbers.
        """
        starts = {name: start_of(name) for name in parameters}

        def renamed_leaf(leaf: Expression) -> Expression:
            return starts.get(leaf, leaf) if isinstance(leaf, str) else leaf

        def renamed(table: dict[str, Expression]) -> dict[str, Expression]:
            return {starts.get(name, name): map_leaves(value, renamed_leaf) for name, value in table.items()}

        return replace(
            self,
            sampled=renamed(self.sampled),
            formulas=renamed(self.formulas),
            slopes=renamed(self.slopes) | dict.fromkeys(starts, 0.0),
            derived=tuple(name for name in self.derived if name not in starts),
            parameters=tuple(name for name in self.parameters if name not in starts),
            streams=tuple(starts.get(name, name) for name in self.streams),
            watched=tuple(starts),
        )


def reached(expressions: Iterable[Expression], definitions: Mapping[str, Expression]) -> set[str]:
    """The names that these read, directly or through `definitions`."""
    found, waiting = set[str](), list(expressions)
    while waiting:
        fresh = set(names_in(waiting.pop())) - found
        found |= fresh
        waiting += [definitions[name] for name in fresh if name in definitions]
    return found


def system_of(equations: Equations, whole: Span | None) -> System:
    """Checks the equations, and makes a system of them. An error that has no line points at `whole`."""
    if not equations.slopes:
        note = "it needs a line such as `dA/dt = -k*A`, or in SBML, a reaction or a rate rule"
        fail("undeclared", "this model has no differential equation", whole, note)
    if (count := len(equations.slopes)) > MOST_VARIABLES:
        fail("limit", f"this model has {count:,} variables, and the most is {MOST_VARIABLES:,}", whole)
    return _with_invariants_hoisted(_Resolver(equations).system())


class _Resolver:
    """Resolves the names in a model's equations, and sorts them into the tables of a `System`."""

    def __init__(self, equations: Equations) -> None:
        self.equations = equations
        self.declared = {*equations.starts, *equations.values, *equations.slopes, *equations.unset}
        self.spans = {name: equation.span for name, equation in (equations.starts | equations.values).items()}
        self.spans |= {start_of(name): span for name, span in self.spans.items()}
        self.spans |= {name: equation.span for name, equation in equations.slopes.items()}

    def system(self) -> System:
        equations = self.equations
        for name in (*equations.slopes, *equations.reported):
            if name not in equations.starts and name not in equations.values:
                self._refuse_unset(name, equations.unset.get(name) or self.spans.get(name))
        values, starts, slopes = (
            {name: self._resolved(equation) for name, equation in table.items()}
            for table in (equations.values, equations.starts, equations.slopes)
        )
        formulas = self._changing(values)
        changing = {*formulas, *slopes}

        def at_any_time(leaf: Expression) -> Expression:
            """Writes `k` for `k(0)`, as a constant is its own initial value."""
            is_constant = isinstance(leaf, str) and leaf.removesuffix("(0)") not in changing
            return str(leaf).removesuffix("(0)") if is_constant else leaf

        def at_start(leaf: Expression) -> Expression:
            """Writes 0 for `t`, and `A(0)` for a name `A` that changes."""
            if leaf in changing:
                return start_of(str(leaf))
            return 0.0 if leaf == Time() else at_any_time(leaf)

        given = values | starts
        initial = {str(at_start(name)): map_leaves(value, at_start) for name, value in given.items()}
        fixed, sampled = self._folded(initial, {start_of(name) for name in formulas})
        shown = [name for name in values if name in formulas and name not in equations.hidden]
        return System(
            fixed,
            sampled,
            formulas={name: map_leaves(formula, at_any_time) for name, formula in formulas.items()},
            slopes={name: map_leaves(slope, at_any_time) for name, slope in slopes.items()},
            derived=tuple(name for name in dict.fromkeys(equations.reported + shown) if name not in slopes),
            parameters=tuple(name for name in sampled if name in self.declared),
            streams=tuple(sorted(name for name, value in sampled.items() if is_draw(value))),
            spans=self.spans,
        )

    def _resolved(self, equation: Equation) -> Expression:
        """The right-hand side, with its names checked. The model's own names hide the built-in ones."""

        def resolved(leaf: Expression) -> Expression:
            if not isinstance(leaf, str):
                return leaf
            name = leaf.removesuffix("(0)")
            if name in self.equations.unset:
                self._refuse_unset(name, self.equations.unset[name])
            if name in self.declared:
                return leaf
            if leaf in BUILT_IN:
                return BUILT_IN[leaf]
            guess = self._guess(name)
            note = f"did you mean `{guess}`?" if guess else f"give it a line, such as `{name} = 1`"
            fail("undeclared", f"`{name}` is not defined", equation.mentions.get(leaf, equation.span), note)

        return map_leaves(equation.expression, resolved)

    def _guess(self, unknown: str) -> str | None:
        """The name that was most likely meant. One that differs only in its capitals comes first."""
        for name in self.declared:
            if name.lower() == unknown.lower():
                return name
        return "t" if unknown == "time" else closest(unknown, self.declared)

    def _refuse_unset(self, name: str, span: Span | None) -> NoReturn:
        what, left = ("initial value", start_of(name)) if name in self.equations.slopes else ("value", name)
        where = " to the model's changes" if name in self.equations.unset else ""
        fail("undeclared", f"`{name}` has no {what}", span, f"add a line such as `{left} = 1`{where}")

    def _ordered(self, table: dict[str, Expression]) -> list[str]:
        """The table's names in topological order: each comes after those that it reads."""
        reads = {name: [read for read in names_in(table[name]) if read in table] for name in table}
        try:
            return list(TopologicalSorter(reads).static_order())
        except CycleError as error:
            first, *others = reversed(error.args[1])
            chain = ", which needs ".join(f"`{name}`" for name in others)
            fail("type", f"`{first}` is defined by itself", self.spans[first], f"it needs {chain}")

    def _changing(self, values: dict[str, Expression]) -> dict[str, Expression]:
        """Those of `values` that read the time or a variable, directly or not, in order."""
        found: dict[str, Expression] = {}
        for name in self._ordered(values):
            leaves = [part for part in subexpressions(values[name]) if not isinstance(part, Apply)]
            if any(leaf == Time() or leaf in found or leaf in self.equations.slopes for leaf in leaves):
                found[name] = values[name]
        return found

    def _folded(
        self, constants: dict[str, Expression], unchecked: set[str]
    ) -> tuple[dict[str, float], dict[str, Expression]]:
        """Sorts the values at time 0 into those that fold to a number, and those that are sampled.

        A number must be finite, with two exceptions. A formula, which is in `unchecked`, may well be 0/0 at
        the start. And a constant that is written as infinite is meant to be.
        """
        fixed, sampled = dict[str, float](), dict[str, Expression]()
        for name in self._ordered(constants):
            expression, span = constants[name], self.spans[name]
            if (value := value_of(expression, fixed)) is None:
                sampled[name] = expression
                if is_draw(expression):
                    _check_draw(expression, fixed, span)
                continue
            fixed[name] = value
            must_be_finite = name.endswith("(0)") or isinstance(expression, Apply)
            if must_be_finite and name not in unchecked and not math.isfinite(value):
                fail("type", f"`{name}` comes to {value}", span)
        return fixed, sampled


def _check_draw(draw: Apply, fixed: dict[str, float], span: Span | None) -> None:
    """Refuses arguments that the distribution cannot have, as far as they are known before a run."""
    name = draw.operation
    first, second = (value_of(argument, fixed) for argument in draw.arguments)
    if any(value is not None and not math.isfinite(value) for value in (first, second)):
        fail("type", f"the arguments of `{name}` must be finite", span)
    if name.endswith("normal"):
        if second is not None and second < 0:
            fail("type", f"a standard deviation cannot be negative, but this one is {second:g}", span)
    elif first is not None and second is not None and first > second:
        fail("type", f"`{name}` takes its lower limit first, but {first:g} is above {second:g}", span)
    elif name == "loguniform" and first is not None and first <= 0:
        fail("type", f"the limits of `loguniform` must be positive, but one is {first:g}", span)


def _with_invariants_hoisted(system: System) -> System:
    """Makes a sampled value of each subexpression that is the same at every step, such as `pow(K, n)`.

    A division by such a thing becomes a multiplication by its reciprocal, which is several times quicker.
    """
    hoisted: dict[Expression, str] = {}

    def rewritten(expression: Expression) -> Expression:
        if not isinstance(expression, Apply) or value_of(expression, system.fixed) is not None:
            return expression
        if system.is_constant(expression) and expression.operation != "negative":
            return hoisted.setdefault(expression, f"invariant {len(hoisted) + 1}")
        if expression.operation == "/" and system.is_constant(expression.arguments[1]):
            above, below = expression.arguments
            return apply("*", rewritten(above), rewritten(apply("/", 1.0, below)))
        return Apply(expression.operation, tuple(map(rewritten, expression.arguments)))

    formulas = {name: rewritten(formula) for name, formula in system.formulas.items()}
    slopes = {name: rewritten(slope) for name, slope in system.slopes.items()}
    sampled = system.sampled | {name: invariant for invariant, name in hoisted.items()}
    return replace(system, sampled=sampled, formulas=formulas, slopes=slopes)
