"""Overload resolution ([over.match]): chooses among the functions that share a name.

Each function that is found is a candidate, and a template gives one by deduction. A candidate is viable if
every argument converts to its parameter. The best is the one that is no worse than any other for each
argument, and better for at least one:

    void f(int, double);      f('a', 1.0f) ranks as (promotion, promotion), and wins
    void f(long, double);                           (conversion, promotion)

A tie goes to a plain function over a template, and then to the more specialised template. An overload that we
cannot read is never passed over in silence: the call is refused if C++ might choose it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, NoReturn

from ...diagnostics import CompileError, Span
from ...wording import counted
from ..errors import HardError, fail, is_substitution_failure, unsupported
from ..lowering import conversions
from ..lowering.emitter import Rvalue
from ..syntax.heads import is_changeable_reference
from ..syntax.names import CONVERSION
from ..syntax.outline import Declaration
from . import access, signatures
from . import c_types as c
from .conversion_ranks import EXACT, Category, ConversionRank
from .routines import Routine
from .scopes import Functions, Scope, TemplateArgument
from .templates import deduction, instantiation, partial_ordering, specialisations

if TYPE_CHECKING:
    from .lazy_scope import LazyScope

Argument = Rvalue | None  # None stands for a list in braces, which has no type of its own.
FROM_BRACES = ConversionRank(Category.USER_DEFINED)
MOST_LISTED = 8


@dataclass(frozen=True, slots=True)
class Candidate:
    """A function, and the rank of each argument's conversion. `ranks` is None if it is not viable.

    A member function has the rank of its receiver first.
    """

    routine: Routine
    arguments: Sequence[Argument]
    ranks: list[ConversionRank] | None

    @property
    def is_exact(self) -> bool:
        return self.ranks is not None and all(rank.category is Category.EXACT for rank in self.ranks)

    def beats(self, other: Candidate) -> bool:
        """Whether it is the better function ([over.match.best])."""
        pairs = list(zip(self.ranks or (), other.ranks or (), strict=True))
        if any(theirs.beats(ours) for ours, theirs in pairs):
            return False
        return any(ours.beats(theirs) for ours, theirs in pairs) or self.is_more_specialised_than(other)

    def is_more_specialised_than(self, other: Candidate) -> bool:
        """Whether it wins a tie. A plain function is more specialised than any template."""
        ours, theirs = self.routine.patterns, other.routine.patterns
        if ours is None or theirs is None:
            return ours is None and theirs is not None
        # Only the parameters that have arguments count. A member operator has none for its first operand.
        ours, theirs = ours[: len(self.arguments)], theirs[: len(other.arguments)]
        shared = min(len(ours), len(theirs))
        ours, theirs = ours[len(ours) - shared :], theirs[len(theirs) - shared :]
        return partial_ordering.is_more_specialised_function(ours, theirs)


@dataclass(frozen=True, slots=True)
class UnreadableOverload:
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


class Resolution:
    """The resolution of one call: `add` each set of functions that lookup finds, and then ask for the `best`.

    Without `may_construct`, no argument may need a constructor or a conversion operator. `is_wanted` picks
    the declarations that count, which are usually those for the device.
    """

    def __init__(
        self,
        name: str,
        span: Span,
        may_construct: bool = True,
        is_wanted: Callable[[Declaration], bool] | None = None,
    ) -> None:
        self.name, self.span, self.may_construct = name, span, may_construct
        self.candidates: dict[Routine, Candidate] = {}
        self.unreadable: list[UnreadableOverload] = []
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
        """Take these functions as candidates. `scope` is where any template arguments were written."""
        written = functions.arguments
        given = [instantiation.argument_from(tokens, scope) for tokens in written or ()] if scope else []
        for home in functions.homes:
            for declaration in home.visible(functions.name):
                if declaration.is_explicit_specialisation or ("friend" in declaration.words) != are_friends:
                    continue
                is_wanted = self.is_wanted(declaration) or _rules_out_calls(declaration, home)
                if is_wanted and (declaration.templates or written is None):
                    self._consider(declaration, home, arguments, receiver, given, functions.homes[0])

    def _consider(
        self,
        declaration: Declaration,
        home: LazyScope,
        arguments: Sequence[Argument],
        receiver: Rvalue | None,
        given: Sequence[TemplateArgument],
        nearest: LazyScope,
    ) -> None:
        """Make a candidate of one declaration, or note why there is none.

        A member that `using` brings from a base counts as one of the `nearest` class.
        """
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
                overload = UnreadableOverload(error, declaration, home.at(declaration), len(arguments))
                self.unreadable.append(overload)
        else:
            if not any(_hides(rival, routine) for rival in self.candidates):
                ranks = self._ranks(routine, arguments, receiver, nearest.record)
                self.candidates[routine] = Candidate(routine, arguments, ranks)

    def _ranks(
        self, routine: Routine, arguments: Sequence[Argument], receiver: Rvalue | None, owner: c.Record | None
    ) -> list[ConversionRank] | None:
        """The rank of each argument's conversion, or None if the routine is not viable."""
        if not _takes(routine, len(arguments)) or (receiver and not _suits_receiver(routine, receiver)):
            return None
        if routine.is_library and routine.arguments is None:
            arguments = [_as_library_takes_it(argument) for argument in arguments]
        ranks = [
            conversions.rank_of(argument, type, self.may_construct) if argument else FROM_BRACES
            for argument, type in zip(arguments, routine.parameters, strict=False)
        ]
        if receiver and routine.receiver and owner:
            ranks.insert(0, conversions.rank_as_receiver(receiver, replace(routine.receiver, record=owner)))
        elif receiver:
            ranks.insert(0, EXACT)
        return None if None in ranks else [rank for rank in ranks if rank]

    def drop_explicit(self) -> None:
        for routine in list(self.candidates):
            if routine.has_word("explicit"):
                del self.candidates[routine]

    @property
    def viable(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates.values() if candidate.ranks is not None]

    def check_unreadable(self, best: Sequence[Candidate]) -> None:
        """Refuses the call if an overload that we cannot read might be the one that C++ would choose."""
        for overload in self.unreadable:
            if len(best) != 1 or overload.may_beat(best[0]):
                raise HardError(*overload.error.diagnostics)

    def best(self) -> Candidate | None:
        """The best viable candidate, or None if none is viable. It fails if the call is ambiguous."""
        viable = self.viable
        best = [candidate for candidate in viable if not any(other.beats(candidate) for other in viable)]
        self.check_unreadable(best)
        users = [candidate for candidate in best if not candidate.routine.is_library]
        if len(users or best) <= 1:
            return next(iter(users or best), None)
        if not users and (widest := _widest(viable)):
            self.is_ambiguous = True
            return widest
        notes = [f"it could be `{candidate.routine}`" for candidate in best[:MOST_LISTED]]
        if None in best[0].arguments:
            refuse_braces(self.span)
        message = f"the call of `{self.name}` with {_argument_types(best[0].arguments)} is ambiguous"
        fail("type", message, self.span, *notes)

    def refuse(self, arguments: Sequence[Argument], name: str = "") -> NoReturn:
        """Fail with the reason why no candidate is viable."""
        name, routines = name or self.name, list(self.candidates)
        if not routines and not self.reasons:
            message = f"`{name}` is a host function, so device code cannot call it"
            note = f"write `__device__` before the declaration of `{name}`"
            fail("type", message, self.span, note, error=HardError)
        if None in arguments and self.reasons:
            refuse_braces(self.span)
        if len(routines) == 1 and not self.reasons:
            (only,) = routines
            if not _takes(only, len(arguments)):
                takes = counted(len(only.parameters), "argument")
                fail("type", f"`{only}` takes {takes}, not {len(arguments)}", self.span)
            for argument, parameter in zip(arguments, only.parameters, strict=False):
                if argument and conversions.rank_of(argument, parameter) is None:
                    conversions.refuse(argument, parameter)
            if only.receiver:
                message = f"`{only}` is not `const`, so it cannot be called on a `const` object"
                fail("type", message, self.span)
        is_builtin = bool(routines) and all(routine.is_library for routine in routines)
        reasons = [] if is_builtin else self.reasons  # The lines of our own templates would mean nothing.
        notes = [*(f"there is `{routine}`" for routine in routines), *reasons][:MOST_LISTED]
        fail("type", f"no form of `{name}` takes {_argument_types(arguments)}", self.span, *notes)


def _rules_out_calls(declaration: Declaration, home: LazyScope) -> bool:
    """Whether it is a deleted function that matters now.

    A deleted function is seldom marked `__device__`, but a call that chooses it drops a template.
    """
    return home.compilation.is_substituting and declaration.has_suffix("delete")


def _as_library_takes_it(argument: Argument) -> Argument:
    """The argument, with `long double` as `double`, since our library has no forms for the first."""
    if argument and argument.type == c.LONG_DOUBLE:
        return Rvalue(c.DOUBLE, argument.operand, argument.span)
    return argument


def instance_for(
    declaration: Declaration,
    name: str,
    home: LazyScope,
    given: Sequence[TemplateArgument],
    arguments: Sequence[Argument],
    span: Span,
) -> Routine:
    """The instance of a function template that suits the arguments."""
    parameters, outer = instantiation.parameters_of(declaration.templates[-1]), home.at(declaration)
    written = instantiation.by_position(parameters, given, span)
    deducer = deduction.Deducer(parameters, outer)
    deducer.open -= written.keys()
    head = signatures.template_head(declaration, name, outer)
    for node, argument in zip(signatures.parameters_of(head), arguments, strict=False):
        if argument:
            deducer.from_value(node, argument)
    with access.substituting(outer.compilation):
        instance = instantiation.bind_parameters(parameters, deducer.found | written, outer, span)
        return signatures.routine_of(declaration, name, home, instance)


def refuse_braces(span: Span) -> NoReturn:
    unsupported("choices among overloads by a list in braces", span, "write the type's name before them")


def _hides(near: Routine, far: Routine) -> bool:
    """Whether one function hides another that has the same parameters.

    The user's function hides its like in the library, and a class's member its like in a base.
    """
    if near.parameters != far.parameters or far.arguments is not None or far.name == CONVERSION:
        return False
    if near.receiver and far.receiver:
        return near.receiver.const == far.receiver.const and bool(c.path_to_base(near.receiver, far.receiver))
    return far.is_library and not near.is_library


def _suits_receiver(routine: Routine, receiver: Rvalue) -> bool:
    """Whether the object suits the function's ref-qualifier.

    `f() &&` is only for temporaries, and `f() &` only for variables, unless it is `const`.
    """
    unsuited = "&&" if receiver.is_lvalue else "&"
    if unsuited == "&" and routine.receiver and routine.receiver.const:
        return True
    return not all(redeclaration.declaration.has_suffix(unsuited) for redeclaration in routine.redeclarations)


def _takes(routine: Routine, count: int) -> bool:
    """Whether it can be called with that many arguments."""
    total = len(routine.parameters)
    return count <= total and all(position in routine.defaults for position in range(count, total))


def _widest(viable: list[Candidate]) -> Candidate | None:
    """Settle a tie among the library's functions in favour of the widest type.

    Stands in for the templates with which C++'s library takes `sqrt(2)` and `min(i, size)`.
    """
    arguments = viable[0].arguments
    integers = [argument.type for argument in arguments if argument and c.is_integer(argument.type)]
    if len(integers) == len(arguments) > 1:
        shared = (reduce(c.common_type, integers),) * len(arguments)
        if found := next((candidate for candidate in viable if candidate.routine.parameters == shared), None):
            return found
    most = max(candidate.routine.parameters.count(c.DOUBLE) for candidate in viable)
    doubles = [candidate for candidate in viable if candidate.routine.parameters.count(c.DOUBLE) == most]
    return doubles[0] if len(doubles) == 1 else None


def _argument_types(arguments: Sequence[Argument]) -> str:
    return f"`({', '.join(str(argument.type) if argument else '{...}' for argument in arguments)})`"
