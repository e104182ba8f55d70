"""Chooses among the functions that share a name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, NoReturn

from ...diagnostics import CompileError, Span
from ..errors import HardError, fail, is_substitution_failure, unsupported
from ..lowering import conversions
from ..lowering.emitter import Rvalue
from ..syntax.heads import is_changeable_reference
from ..syntax.names import CONVERSION
from ..syntax.outline import Declaration
from . import access, signatures
from . import c_types as c
from .conversion_ranks import EXACT, Fit, Match
from .scopes import Functions, Scope
from .templates import deduction, instantiation, partial_ordering, specialisations

if TYPE_CHECKING:
    from .declared import Declared
    from .signatures import Routine

Argument = Rvalue | None  # None stands for a list in braces, which has no type of its own.
MOST_LISTED = 8


@dataclass(frozen=True, slots=True)
class Candidate:
    """`fits` has the receiver's first, and is None if the routine cannot take the arguments."""

    routine: Routine
    arguments: Sequence[Argument]
    fits: list[Fit] | None

    @property
    def is_exact(self) -> bool:
        return self.fits is not None and all(each.match is Match.EXACT for each in self.fits)

    def beats(self, other: Candidate) -> bool:
        pairs = list(zip(self.fits or (), other.fits or (), strict=True))
        if any(theirs.beats(ours) for ours, theirs in pairs):
            return False
        return any(ours.beats(theirs) for ours, theirs in pairs) or self.is_more_specialised_than(other)

    def is_more_specialised_than(self, other: Candidate) -> bool:
        """A plain function is more specialised than any template."""
        ours, theirs = self.routine.patterns, other.routine.patterns
        if ours is None or theirs is None:
            return ours is None and theirs is not None
        # Only the parameters that have arguments count. A member operator has none for its first operand.
        ours, theirs = ours[: len(self.arguments)], theirs[: len(other.arguments)]
        shared = min(len(ours), len(theirs))
        ours, theirs = ours[len(ours) - shared :], theirs[len(theirs) - shared :]
        return partial_ordering.is_more_specialised_function(ours, theirs)


@dataclass(frozen=True, slots=True)
class Obstacle:
    """An overload that we cannot read, in a call with `count` arguments."""

    error: CompileError
    declaration: Declaration
    outer: Scope
    count: int

    def may_beat(self, best: Candidate) -> bool:
        """Whether C++ might choose it instead."""
        head, headers = self.declaration.head, self.declaration.templates
        if not head:
            return not best.is_exact
        parameters = head.parameter_tokens
        words = [{token.value for token in parameter} for parameter in parameters]
        required = sum(parameter.isdisjoint(("=", "...")) for parameter in words)
        is_variadic = any("..." in parameter for parameter in words)
        if self.count < required or (self.count > len(parameters) and not is_variadic):
            return False
        if not best.is_exact:
            return True
        if not headers:
            return False
        for parameter in parameters[: self.count]:
            if specialisations.names_foreign_class(parameter, headers[-1], self.outer):
                return False
        return best.routine.patterns is not None or any(map(is_changeable_reference, parameters))


class Search:
    """For one call. Without `may_construct`, no argument may need a constructor or a conversion operator."""

    def __init__(
        self,
        name: str,
        span: Span,
        may_construct: bool = True,
        is_wanted: Callable[[Declaration], bool] | None = None,
    ) -> None:
        self.name, self.span, self.may_construct = name, span, may_construct
        self.candidates: dict[Routine, Candidate] = {}
        self.obstacles: list[Obstacle] = []
        self.reasons: list[str] = []  # Why templates did not suit.
        self.is_ambiguous = False  # Whether `best` has settled a tie among the library's functions.
        self.is_wanted = is_wanted or signatures.runs_on_device

    def add(
        self,
        functions: Functions,
        arguments: Sequence[Argument],
        receiver: Rvalue | None = None,
        scope: Scope | None = None,
        are_friends: bool = False,
    ) -> None:
        """`scope` is where any template arguments were written."""
        written = functions.arguments
        given = [instantiation.argument_from(each, scope) for each in written or ()] if scope else []
        for home in functions.homes:
            for each in home.visible(functions.name):
                if not (self.is_wanted(each) or _rules_out_calls(each, home)):
                    continue
                is_wanted = ("friend" in each.words) == are_friends and each.templates != [[]]
                if is_wanted and (each.templates or written is None):
                    self._consider(each, home, arguments, receiver, given, functions.homes[0])

    def _consider(
        self,
        declaration: Declaration,
        home: Declared,
        arguments: Sequence[Argument],
        receiver: Rvalue | None,
        given: Sequence[instantiation.Argument],
        nearest: Declared,
    ) -> None:
        """A member that `using` brings from a base counts as one of the `nearest` class."""
        which = f"for the template on line {declaration.values[0].span.line}"
        try:
            if declaration.templates:
                routine = instance_for(declaration, self.name, home, given, arguments, self.span)
            else:
                routine = signatures.routine_of(declaration, self.name, home)
        except deduction.Mismatch as mismatch:
            self.reasons.append(f"{which}, {mismatch}")
        except CompileError as error:
            if declaration.templates and is_substitution_failure(error):
                self.reasons.append(f"{which}, {error.diagnostics[0].message}")
            else:
                self.obstacles.append(Obstacle(error, declaration, home.at(declaration), len(arguments)))
        else:
            if not any(_hides(each, routine) for each in self.candidates):
                fits = self._fits(routine, arguments, receiver, getattr(nearest, "record", None))
                self.candidates[routine] = Candidate(routine, arguments, fits)

    def _fits(
        self, routine: Routine, arguments: Sequence[Argument], receiver: Rvalue | None, owner: c.Record | None
    ) -> list[Fit] | None:
        if not _takes(routine, len(arguments)) or (receiver and not _suits_receiver(routine, receiver)):
            return None
        if routine.is_library and routine.arguments is None:
            arguments = [_as_library_takes_it(argument) for argument in arguments]
        fits = [
            conversions.fit(argument, type, self.may_construct) if argument else Fit(Match.CONSTRUCTED)
            for argument, type in zip(arguments, routine.parameters, strict=False)
        ]
        if receiver and routine.receiver and owner:
            fits.insert(0, conversions.fit_as_receiver(receiver, replace(routine.receiver, record=owner)))
        elif receiver:
            fits.insert(0, EXACT)
        return None if None in fits else [each for each in fits if each]

    def drop_explicit(self) -> None:
        self.candidates = {key: each for key, each in self.candidates.items() if not key.has_word("explicit")}

    @property
    def viable(self) -> list[Candidate]:
        return [each for each in self.candidates.values() if each.fits is not None]

    def check_obstacles(self, best: Sequence[Candidate]) -> None:
        """Refuses the call if an overload that we cannot read might be the one that C++ would choose."""
        for obstacle in self.obstacles:
            if len(best) != 1 or obstacle.may_beat(best[0]):
                raise HardError(*obstacle.error.diagnostics)

    def best(self, listed: str = "") -> Candidate | None:
        viable = self.viable
        best = [each for each in viable if not any(other.beats(each) for other in viable)]
        self.check_obstacles(best)
        users = [each for each in best if not each.routine.is_library]
        if len(users or best) <= 1:
            return next(iter(users or best), None)
        if not users and (widest := _widest(viable)):
            self.is_ambiguous = True
            return widest
        notes = [f"it could be `{each.routine}`" for each in best[:MOST_LISTED]]
        if None in best[0].arguments:
            refuse_braces(self.span)
        message = f"the call of `{self.name}` with {_listed(best[0].arguments)} is ambiguous"
        fail("type", message, self.span, *notes)

    def refuse(self, arguments: Sequence[Argument], name: str = "") -> NoReturn:
        name, routines = name or self.name, list(self.candidates)
        if not routines and not self.reasons:
            note = f"write `__device__` before the declaration of `{name}`"
            fail(
                "type",
                f"`{name}` is a host function, so device code cannot call it",
                self.span,
                note,
                error=HardError,
            )
        if None in arguments and self.reasons:
            refuse_braces(self.span)
        if len(routines) == 1 and not self.reasons:
            (only,) = routines
            if not _takes(only, len(arguments)):
                count = len(only.parameters)
                message = f"`{only}` takes {count} argument{'s' * (count != 1)}, not {len(arguments)}"
                fail("type", message, self.span)
            for argument, parameter in zip(arguments, only.parameters, strict=False):
                if argument and conversions.fit(argument, parameter) is None:
                    conversions.refuse(argument, parameter)
            if only.receiver:
                fail(
                    "type", f"`{only}` is not `const`, so it cannot be called on a `const` object", self.span
                )
        is_builtin = bool(routines) and all(routine.is_library for routine in routines)
        reasons = [] if is_builtin else self.reasons  # The lines of our own templates would mean nothing.
        notes = [*(f"there is `{each}`" for each in routines), *reasons][:MOST_LISTED]
        fail("type", f"no form of `{name}` takes {_listed(arguments)}", self.span, *notes)


def _rules_out_calls(declaration: Declaration, home: Declared) -> bool:
    """A deleted function is seldom marked `__device__`, but a call that chooses it drops a template."""
    return home.top.compilation.is_substituting and signatures.has_word(declaration, "delete")


def _as_library_takes_it(argument: Argument) -> Argument:
    """Our library has no forms for `long double`, so those for `double` serve."""
    if argument and argument.type == c.LONG_DOUBLE:
        return Rvalue(c.DOUBLE, argument.operand, argument.span)
    return argument


def instance_for(
    declaration: Declaration,
    name: str,
    home: Declared,
    given: Sequence[instantiation.Argument],
    arguments: Sequence[Argument],
    span: Span,
) -> Routine:
    """The instance of a function template that suits the arguments."""
    parameters, outer = instantiation.parameters_of(declaration.templates[-1]), home.at(declaration)
    written, deducer = instantiation.in_order(parameters, given, span), deduction.Deducer(parameters, outer)
    deducer.open -= written.keys()
    head = signatures.template_head(declaration, name, outer)
    for node, argument in zip(signatures.parameters_of(head), arguments, strict=False):
        if argument:
            deducer.from_value(node, argument)
    with access.substituting(outer.top.compilation):
        instance = instantiation.bound(parameters, deducer.found | written, outer, span)
        return signatures.routine_of(declaration, name, home, instance)


def refuse_braces(span: Span) -> NoReturn:
    unsupported("choices among overloads by a list in braces", span, "write the type's name before them")


def _hides(near: Routine, far: Routine) -> bool:
    """The user's function hides its like in the library, and a class's member its like in a base."""
    if near.parameters != far.parameters or far.arguments is not None or far.name == CONVERSION:
        return False
    if near.receiver and far.receiver:
        return near.receiver.const == far.receiver.const and bool(c.path_to_base(near.receiver, far.receiver))
    return far.is_library and not near.is_library


def _suits_receiver(routine: Routine, receiver: Rvalue) -> bool:
    """`f() &&` is only for temporaries, and `f() &` only for variables, unless it is `const`."""
    unsuited = "&&" if receiver.is_named else "&"
    if unsuited == "&" and routine.receiver and routine.receiver.const:
        return True
    return not all(signatures.has_word(sighting.declaration, unsuited) for sighting in routine.sightings)


def _takes(routine: Routine, count: int) -> bool:
    total = len(routine.parameters)
    return count <= total and all(each in routine.defaults for each in range(count, total))


def _widest(viable: list[Candidate]) -> Candidate | None:
    """Stands in for the templates with which C++'s library takes `sqrt(2)` and `min(i, size)`."""
    arguments = viable[0].arguments
    integers = [each.type for each in arguments if each and c.is_integer(each.type)]
    if len(integers) == len(arguments) > 1:
        shared = (reduce(c.common_type, integers),) * len(arguments)
        if found := next((each for each in viable if each.routine.parameters == shared), None):
            return found
    most = max(each.routine.parameters.count(c.DOUBLE) for each in viable)
    doubles = [each for each in viable if each.routine.parameters.count(c.DOUBLE) == most]
    return doubles[0] if len(doubles) == 1 else None


def _listed(arguments: Sequence[Argument]) -> str:
    return f"`({', '.join(str(each.type) if each else '{...}' for each in arguments)})`"
