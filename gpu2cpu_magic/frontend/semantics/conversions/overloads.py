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

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, NoReturn

from ....diagnostics import CompileError, Span
from ....wording import counted
from ...errors import fail, ill_formed
from ...syntax.names import ASSIGNMENT, CONSTRUCTOR, CONVERSION
from ...syntax.outline import Declaration
from ...text.tokens import find_token
from .. import bodies, tree
from .. import c_types as c
from ..classes import special_members
from ..declarations import signatures
from ..entities import Functions
from ..names.scopes import Scope
from ..routines import Routine
from ..substitution import SubstitutionFailure
from ..templates import deduction, functions, instantiation, specialisations
from ..templates.patterns import Expansion
from ..tree import Expression
from . import sequences, standard
from .ranking import Conversion, Form, Rank, compare

if TYPE_CHECKING:
    from ..names.lazy_scope import LazyScope

MOST_LISTED = 8
ELLIPSIS = Conversion(Rank.EXACT, c.VOID, c.VOID, Form.ELLIPSIS)


@dataclass(frozen=True, slots=True)
class Candidate:
    """A viable function, and the conversion of each argument. A built-in operator has no `function`.

    A member function has that of its object first, which is None if it is static or there is no object.
    """

    function: Routine | None
    parameters: Sequence[c.CType]
    conversions: list[Conversion | None]
    count: int  # Of its arguments, without the object.
    naming: c.Record | None = None  # The class in which it was found.
    result: Conversion | None = None  # What follows a conversion function.

    @property
    def is_exact(self) -> bool:
        return all((one.form, one.rank) == (Form.STANDARD, Rank.EXACT) for one in self.conversions if one)

    @property
    def is_users(self) -> bool:
        return self.function is not None and not self.function.is_library

    def beats(self, other: Candidate) -> bool:
        """Whether it is the better function ([over.match.best])."""
        pairs = zip(self.conversions, other.conversions, strict=True)
        verdicts = [compare(ours, theirs) for ours, theirs in pairs if ours and theirs]
        if any(verdicts):
            return min(verdicts) >= 0
        if self.result and other.result and (verdict := compare(self.result, other.result)):
            return verdict > 0
        return self._is_more_specialised_than(other)

    def _is_more_specialised_than(self, other: Candidate) -> bool:
        """Whether it wins a tie. A plain function is more specialised than any template."""
        ours, theirs = self._patterns(), other._patterns()
        if ours is None or theirs is None:
            return ours is None and theirs is not None
        # Of two operators, a member has no parameter for the first operand.
        ours, theirs = ours[max(0, self.count - other.count) :], theirs[max(0, other.count - self.count) :]
        return deduction.is_more_specialised_function(ours, theirs)

    def _patterns(self) -> Sequence[c.CType] | None:
        """The types that partial ordering compares: those of a pack, and of parameters with arguments."""
        routine = self.function
        if not routine or routine.patterns is None:
            return None
        if routine.name == CONVERSION:
            return [functions.template_of(routine.declarations[0], CONVERSION, routine.home).returns]
        return [
            type for at, type in enumerate(routine.patterns) if at < self.count or isinstance(type, Expansion)
        ]


@dataclass(frozen=True, slots=True)
class UnreadableOverload:
    """An overload that we cannot read, in a call with `count` arguments."""

    error: CompileError
    declaration: Declaration
    outer: Scope
    count: int

    @property
    def may_be_viable(self) -> bool:
        parameters = self.declaration.parameter_tokens
        required = sum(not find_token(parameter, "=", "...") for parameter in parameters)
        is_variadic = any(find_token(parameter, "...") for parameter in parameters)
        return not self.declaration.head or (
            required <= self.count and (is_variadic or self.count <= len(parameters))
        )

    def may_beat(self, best: Candidate) -> bool:
        """Whether C++ might choose it instead."""
        headers, parameters = self.declaration.templates, self.declaration.parameter_tokens
        if not best.is_exact:
            return True
        if not headers or any(
            specialisations.names_foreign_class(tokens, headers[-1], self.outer)
            for tokens in parameters[: self.count]
        ):
            return False
        takes_variables = any(
            find_token(tokens, "&", "&&") and not find_token(tokens, "const") for tokens in parameters
        )
        return takes_variables or (best.function is not None and best.function.patterns is not None)


class Resolution:
    """The resolution of one call: `add` each set of functions that lookup finds, then ask for the `best`."""

    def __init__(self, name: str, scope: Scope, span: Span) -> None:
        self.name, self.scope, self.span = name, scope, span
        self.considered: dict[Routine, None] = {}
        self.viable: list[Candidate] = []
        self.unreadable: list[UnreadableOverload] = []
        self.reasons: list[str] = []  # Why templates did not suit.
        self.is_ambiguous = False  # Whether `best` has settled a tie among the library's functions.

    # ---- Gathering candidates

    def add(
        self,
        found: Functions,
        arguments: Sequence[Expression],
        receiver: Expression | None = None,
        are_friends: bool = False,
    ) -> None:
        """Take these as candidates. A member that `using` brings from a base counts as the derived one's."""
        naming = None if are_friends else found.record
        # All are read first, as a later declaration of a function may give it default arguments.
        for routine in list(self.routines(found, arguments, are_friends)):
            self.add_routine(routine, arguments, receiver, naming)

    def add_constructors(
        self,
        record: c.Record,
        arguments: Sequence[Expression],
        is_explicit_allowed: bool = True,
        first: sequences.UserConversions | None = None,
        for_copies: sequences.UserConversions | None = None,
        is_wanted: Callable[[Routine], bool] = bool,
    ) -> None:
        """Take a class's constructors.

        `first` says which user-defined conversions the first argument may have, and `for_copies` says so for
        the constructors that take the class itself.
        """
        for routine in self._constructors(record, arguments):
            if is_wanted(routine) and (is_explicit_allowed or not routine.has_word("explicit")):
                takes_own = (
                    c.without_reference(next(iter(routine.parameters), c.VOID)).plain == routine.receiver
                )
                self.add_routine(routine, arguments, first=for_copies if takes_own and for_copies else first)

    def _constructors(self, record: c.Record, arguments: Sequence[Expression]) -> Iterator[Routine]:
        own, special = c.Structure(record), record.scope.special_members
        for routine in self.routines(Functions(CONSTRUCTOR, (record.scope,)), arguments):
            if routine.parameters != (own,):  # A template gives no constructor that takes its class by value.
                yield routine
        for base in special.inherits_from:
            for routine in self._constructors(base, arguments):
                first = c.without_reference(next(iter(routine.parameters), c.VOID))
                is_copy = (
                    len(arguments) == 1
                    and c.is_same_or_base(c.Structure(base), first)
                    and c.is_same_or_base(first, own)
                )
                if not is_copy and not any(_hides(rival, routine) for rival in self.considered):
                    yield special.inherited(routine)

    def routines(
        self, found: Functions, arguments: Sequence[Expression], are_friends: bool = False
    ) -> Iterator[Routine]:
        """The functions of that name, and the instances of its templates that suit the arguments."""
        written = (
            None if found.arguments is None else instantiation.arguments_from(found.arguments, self.scope)
        )

        def instance(template: functions.FunctionTemplate) -> Routine | SubstitutionFailure:
            return template.for_call(written or [], arguments, self.span)

        for home in found.homes:
            for declaration in home.visible(found.name):
                if ("friend" in declaration.words) == are_friends and (
                    declaration.templates or written is None
                ):
                    yield from self.read(declaration, found.name, home, instance, len(arguments))
            if (
                home.record
                and found.name in (CONSTRUCTOR, ASSIGNMENT)
                and written is None
                and not are_friends
            ):
                home.record.complete()
                yield from home.record.scope.special_members.implicit(found.name)

    def read(
        self,
        declaration: Declaration,
        name: str,
        home: LazyScope,
        instance: Callable[[functions.FunctionTemplate], Routine | SubstitutionFailure],
        count: int,
    ) -> list[Routine]:
        """The function that one declaration gives, if any. The host's count only where nothing is called."""
        if not declaration.is_function or declaration.is_explicit_specialisation:
            return []
        is_hosts = not signatures.runs_on_device(declaration)
        is_callable = not is_hosts or self.scope.is_unevaluated
        if not is_callable and (name not in (CONSTRUCTOR, ASSIGNMENT) or declaration.templates):
            return []
        try:
            if not declaration.templates:
                routine = signatures.routine_of(declaration, name, home)
                return [routine] if is_callable or routine.is_defaulted else []
            found = instance(functions.template_of(declaration, name, home))
        except CompileError as error:
            if error.diagnostics[0].kind == "limit":
                raise
            overload = UnreadableOverload(error, declaration, home.at(declaration), count)
            if overload.may_be_viable and not is_hosts:  # Host code may be any C++.
                self.unreadable.append(overload)
            return []
        if isinstance(found, SubstitutionFailure):
            place = "in the library" if home.top.is_library else f"on line {declaration.name.span.line}"
            self.reasons.append(f"for the template {place}, {found.reason}")
            return []
        return [found]

    def add_routine(
        self,
        routine: Routine,
        arguments: Sequence[Expression],
        receiver: Expression | None = None,
        naming: c.Record | None = None,
        first: sequences.UserConversions | None = None,
        result: Conversion | None = None,
    ) -> None:
        """Take one function, if it is viable. A member has a `naming` class, and may have a `receiver`."""
        if routine in self.considered or any(_hides(rival, routine) for rival in self.considered):
            return
        self.considered[routine] = None
        if not routine.takes(len(arguments)):
            return
        conversions: list[Conversion | None] = [None] if naming else []
        if naming and receiver and routine.receiver:
            conversions = [_to_receiver(receiver, routine, naming)]
            if not conversions[0]:
                return
        if routine.is_library and routine.arguments is None:
            arguments = [_as_library_takes_it(argument) for argument in arguments]
        if (
            rest := self._conversions(arguments, routine.parameters, first)
        ) is not None and not special_members.is_ignored(routine):
            self.viable.append(
                Candidate(routine, routine.parameters, conversions + rest, len(arguments), naming, result)
            )

    def add_built_in(self, parameters: Sequence[c.CType], arguments: Sequence[Expression]) -> None:
        """Take a built-in operator, unless a function has just the same parameters ([over.built])."""
        if any(candidate.parameters == parameters and not candidate.naming for candidate in self.viable):
            return
        if (conversions := self._conversions(arguments, parameters)) is not None:
            self.viable.append(Candidate(None, parameters, conversions, len(arguments)))

    def _conversions(
        self,
        arguments: Sequence[Expression],
        parameters: Sequence[c.CType],
        first: sequences.UserConversions | None = None,
    ) -> list[Conversion | None] | None:
        found: list[Conversion | None] = []
        for argument, type in zip(arguments, parameters, strict=False):
            allowed = first if first and not found else sequences.IMPLICIT
            found.append(sequences.conversion(argument, type, self.scope, allowed))
            if not found[-1]:
                return None
        return found + [ELLIPSIS] * (len(arguments) - len(parameters))

    # ---- Choosing

    def winners(self) -> list[Candidate]:
        """The candidate that beats all others or, if the call is ambiguous, those that none beats."""
        viable = self.viable
        champion = (
            reduce(lambda best, other: other if other.beats(best) else best, viable) if viable else None
        )
        best = [champion] if champion else []
        if champion and not all(other is champion or champion.beats(other) for other in viable):
            unbeaten = [
                ours
                for ours in viable
                if not any(other is not ours and other.beats(ours) for other in viable)
            ]
            best = unbeaten if len(unbeaten) > 1 else viable
        for overload in self.unreadable:
            if len(best) != 1 or overload.may_beat(best[0]):
                raise overload.error
        return best

    def best(self, arguments: Sequence[Expression]) -> Candidate | None:
        """The best viable candidate, or None if none is viable. It fails if the call is ambiguous."""
        best = self.winners()
        if len(best) <= 1:
            return next(iter(best), None)
        if settled := _same_function(best) or self._settle_for_library(best, arguments):
            return settled
        notes = [f"it could be {_described(candidate.function)}" for candidate in best[:MOST_LISTED]]
        if self.name == CONVERSION:
            ill_formed(f"{_types_of(arguments)} converts in more than one way", self.span, *notes)
        ill_formed(f"the call of `{self.name}` with {_types_of(arguments)} is ambiguous", self.span, *notes)

    def _settle_for_library(self, best: list[Candidate], arguments: Sequence[Expression]) -> Candidate | None:
        """Settle a tie that our library has, and CUDA's has not.

        The user's function wins over ours, and ours over a built-in operator. Among ours the widest type
        does, which stands in for the templates with which C++'s library takes `sqrt(2)` and `min(i, size)`.
        """
        users = [candidate for candidate in best if candidate.is_users]
        ours = [candidate for candidate in best if candidate.function and not candidate.is_users]
        if not ours or (ours[0].function and ours[0].function.home.top.path and not users):
            return None
        if users or len(ours) == 1:
            return (users or ours)[0] if len(users) <= 1 else None
        self.is_ambiguous = True
        integers = [argument.type for argument in arguments if c.is_integer(argument.type)]
        if len(integers) == len(arguments) > 1:
            shared = (reduce(c.common_type, integers),) * len(arguments)
            if found := next(
                (candidate for candidate in self.viable if candidate.parameters == shared), None
            ):
                return found
        most = max(candidate.parameters.count(c.DOUBLE) for candidate in self.viable)
        doubles = [candidate for candidate in self.viable if candidate.parameters.count(c.DOUBLE) == most]
        return doubles[0] if len(doubles) == 1 else None

    def refuse(self, arguments: Sequence[Expression], has_hosts: bool = True) -> NoReturn:
        """Fail with the reason why no candidate is viable."""
        name, routines = self.name, [routine for routine in self.considered if routine.declarations]
        if not routines and not self.reasons and has_hosts and not self.scope.is_unevaluated:
            note = f"write `__device__` before the declaration of `{name}`"
            fail("type", f"`{name}` is a host function, so device code cannot call it", self.span, note)
        if len(routines) == 1 and not self.reasons:
            (only,) = routines
            if not only.takes(len(arguments)):
                ill_formed(
                    f"`{only}` takes {counted(len(only.parameters), 'argument')}, not {len(arguments)}",
                    self.span,
                )
            for argument, parameter in zip(arguments, only.parameters, strict=False):
                if not sequences.conversion(argument, parameter, self.scope):
                    standard.refuse(argument, parameter)
            if only.receiver and not only.ref_qualifier and only.name != CONSTRUCTOR:
                ill_formed(f"`{only}` is not `const`, so it cannot be called on a `const` object", self.span)
        is_builtin = bool(routines) and all(routine.is_library for routine in routines)
        reasons = dict.fromkeys([] if is_builtin else self.reasons)
        notes = [*(f"there is `{routine}`" for routine in routines), *reasons][:MOST_LISTED]
        ill_formed(f"no form of `{name}` takes {_types_of(arguments)}", self.span, *notes)


def conversion_functions_of(
    record: c.Record, wanted: c.CType | None, scope: Scope, span: Span
) -> list[Routine]:
    """The class's own conversion functions, with each template's instance for the `wanted` type."""
    declarations = [found for found in record.scope.everywhere(CONVERSION) if wanted or not found.templates]
    if not declarations:
        return []
    resolution, routines = Resolution(CONVERSION, scope, span), []
    for declaration in declarations:
        routines += resolution.read(
            declaration,
            CONVERSION,
            record.scope,
            lambda template: template.for_conversion(wanted or c.VOID, span),
            0,
        )
    for overload in resolution.unreadable:
        raise overload.error
    for routine in routines:
        if routine.returns is None:
            bodies.result_of(routine, scope, span)
    return routines


def _to_receiver(receiver: Expression, routine: Routine, naming: c.Record) -> Conversion | None:
    """The conversion of a member function's object. With no `&` or `&&`, any can be called on a temporary."""
    assert routine.receiver
    reference = c.ReferenceTo(
        replace(routine.receiver, record=naming), is_rvalue=routine.ref_qualifier == "&&"
    )
    if routine.ref_qualifier:
        return sequences.conversion(receiver, reference, routine.home, sequences.NONE)
    as_lvalue = tree.Example(receiver.type, receiver.span, category=tree.LVALUE)
    found = sequences.conversion(as_lvalue, reference, routine.home, sequences.NONE)
    return found and replace(found, is_plain_receiver=True)


def _as_library_takes_it(argument: Expression) -> Expression:
    """The argument, with `long double` as `double`, since our library has no forms for the first."""
    return tree.Example(c.DOUBLE, argument.span) if argument.type.plain == c.LONG_DOUBLE else argument


def _hides(near: Routine, far: Routine) -> bool:
    """Whether one function hides another that has the same parameters.

    The user's function hides its like in the library, and a class's member its like in a base.
    """
    if (
        near.home is far.home
        or near.name == CONVERSION
        or (near.parameters, near.patterns) != (far.parameters, far.patterns)
    ):
        return False
    if near.home.record and far.home.record and not near.has_word("friend"):
        our, their = (
            (routine.receiver and routine.receiver.qualifiers, routine.ref_qualifier)
            for routine in (near, far)
        )
        return our == their and c.is_base(c.Structure(far.home.record), c.Structure(near.home.record))
    return far.is_library and not near.is_library and far.arguments is None


def _same_function(tied: Sequence[Candidate]) -> Candidate | None:
    """The definition, if all are one function: a friend of a class, or one of C's in several namespaces."""
    routines = [candidate.function for candidate in tied if candidate.function]
    if len(routines) < len(tied) or len({(routine.parameters, routine.patterns) for routine in routines}) > 1:
        return None
    if any(routine.has_word("friend") for routine in routines):
        is_one = len({routine.home.top.path for routine in routines}) == 1
    else:
        is_one = all(found.has_c_linkage for routine in routines for found in routine.declarations)
    defined = [routine for routine in routines if any(found.body for found in routine.declarations)]
    return tied[routines.index(defined[0])] if is_one and len(defined) == 1 else None


def _described(routine: Routine | None) -> str:
    if not routine:
        return "the built-in operator"
    return f"`{routine}`" if routine.is_library else f"`{routine}`, at {routine.span}"


def _types_of(arguments: Sequence[Expression]) -> str:
    types = (
        argument.type if isinstance(argument.type, c.Structure) else c.decayed(argument.type)
        for argument in arguments
    )
    return f"`({', '.join(map(str, types))})`"
