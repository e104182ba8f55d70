"""Overload resolution ([over.match]): chooses among the functions that share a name.

Each function that is found is a candidate, and a template gives one by deduction. A candidate is viable if
every argument converts to its parameter. `candidates.py` says which of the viable ones is the best, and
`call_errors.py` words the error if none is.

An overload that we cannot read is never passed over in silence: the call is refused if C++ might choose it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

from ....diagnostics import CompileError, Span
from ...syntax.declaration import Declaration
from ...syntax.names import ASSIGNMENT, CONSTRUCTOR, CONVERSION
from .. import bodies, tree
from .. import c_types as c
from ..classes import special_members
from ..declarations import signatures
from ..entities import Functions
from ..names.scopes import Scope
from ..routines import Routine
from ..substitution import SubstitutionFailure
from ..templates import functions, instantiation
from ..tree import Expression
from . import call_errors, candidates, sequences
from .ranking import Conversion, Form, Rank

if TYPE_CHECKING:
    from ..names.lazy_scope import LazyScope

ELLIPSIS = Conversion(Rank.EXACT, c.VOID, c.VOID, Form.ELLIPSIS)


class Resolution:
    """The resolution of one call: `add` each set of functions that lookup finds, then ask for the `best`."""

    def __init__(self, name: str, scope: Scope, span: Span) -> None:
        self.name, self.scope, self.span = name, scope, span
        self.considered: dict[Routine, None] = {}
        self.viable: list[candidates.Candidate] = []
        self.unreadable: list[candidates.UnreadableOverload] = []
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
                takes_own = routine.first_taken.plain == routine.receiver
                self.add_routine(routine, arguments, first=for_copies if takes_own and for_copies else first)

    def _constructors(self, record: c.Record, arguments: Sequence[Expression]) -> Iterator[Routine]:
        own, special = c.Structure(record), record.scope.special_members
        declared = list(self.routines(Functions(CONSTRUCTOR, (record.scope,)), arguments))
        for routine in declared:
            if routine.parameters != (own,):  # A template gives no constructor that takes its class by value.
                yield routine
        for base in special.inherits_from:
            for routine in self._constructors(base, arguments):
                first = routine.first_taken
                is_copy = (
                    len(arguments) == 1
                    and c.is_same_or_base(c.Structure(base), first)
                    and c.is_same_or_base(first, own)
                )
                if not is_copy and not any(_hides(rival, routine) for rival in declared):
                    yield special.inherited(routine)

    def routines(
        self, found: Functions, arguments: Sequence[Expression], are_friends: bool = False
    ) -> Iterator[Routine]:
        """The functions of that name, and the instances of its templates that suit the arguments."""
        written = None
        if found.arguments is not None:
            written = instantiation.arguments_from(found.arguments, self.scope)
        wants_implicit = found.name in (CONSTRUCTOR, ASSIGNMENT) and written is None and not are_friends

        def instance(template: functions.FunctionTemplate) -> Routine | SubstitutionFailure:
            return template.for_call(written or [], arguments, self.span)

        for home in found.homes:
            for declaration in home.visible(found.name):
                is_friend = "friend" in declaration.words
                if is_friend == are_friends and (declaration.templates or written is None):
                    yield from self.read(declaration, found.name, home, instance, len(arguments))
            if home.record and wants_implicit:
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
            overload = candidates.UnreadableOverload(error, declaration, home.at(declaration), count)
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
        rest = self._conversions(arguments, routine.parameters, first)
        if rest is None or special_members.is_ignored(routine):
            return
        conversions += rest
        count = len(arguments)
        candidate = candidates.Candidate(routine, routine.parameters, conversions, count, naming, result)
        self.viable.append(candidate)

    def add_built_in(self, parameters: Sequence[c.CType], arguments: Sequence[Expression]) -> None:
        """Take a built-in operator, unless a function has just the same parameters ([over.built])."""
        if any(candidate.parameters == parameters and not candidate.naming for candidate in self.viable):
            return
        if (conversions := self._conversions(arguments, parameters)) is not None:
            self.viable.append(candidates.Candidate(None, parameters, conversions, len(arguments)))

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

    def winners(self) -> list[candidates.Candidate]:
        """The candidate that beats all others or, if the call is ambiguous, those that none beats."""
        best = candidates.best_of(self.viable)
        for overload in self.unreadable:
            if len(best) != 1 or overload.may_beat(best[0]):
                raise overload.error
        return best

    def best(self, arguments: Sequence[Expression]) -> candidates.Candidate | None:
        """The best viable candidate, or None if none is viable. It fails if the call is ambiguous."""
        best = self.winners()
        if len(best) <= 1:
            return next(iter(best), None)
        if settled := candidates.same_function(best) or self._settle_for_library(best, arguments):
            return settled
        call_errors.refuse_ambiguous(self.name, best, arguments, self.span)

    def _settle_for_library(
        self, best: list[candidates.Candidate], arguments: Sequence[Expression]
    ) -> candidates.Candidate | None:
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
            for candidate in self.viable:
                if candidate.parameters == shared:
                    return candidate
        most = max(candidate.parameters.count(c.DOUBLE) for candidate in self.viable)
        doubles = [candidate for candidate in self.viable if candidate.parameters.count(c.DOUBLE) == most]
        return doubles[0] if len(doubles) == 1 else None


def conversion_functions_of(
    record: c.Record, wanted: c.CType | None, scope: Scope, span: Span
) -> list[Routine]:
    """The class's own conversion functions, with each template's instance for the `wanted` type."""
    declarations = [found for found in record.scope.everywhere(CONVERSION) if wanted or not found.templates]
    if not declarations:
        return []

    def instance(template: functions.FunctionTemplate) -> Routine | SubstitutionFailure:
        return template.for_conversion(wanted or c.VOID, span)

    resolution = Resolution(CONVERSION, scope, span)
    routines = []
    for declaration in declarations:
        routines += resolution.read(declaration, CONVERSION, record.scope, instance, 0)
    for overload in resolution.unreadable:
        raise overload.error
    for routine in routines:
        if routine.returns is None:
            bodies.result_of(routine, scope, span)
    return routines


def _to_receiver(receiver: Expression, routine: Routine, naming: c.Record) -> Conversion | None:
    """The conversion of a member function's object. With no `&` or `&&`, any can be called on a temporary."""
    assert routine.receiver
    object_type = replace(routine.receiver, record=naming)
    reference = c.ReferenceTo(object_type, is_rvalue=routine.ref_qualifier == "&&")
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
    if near.home is far.home or near.name == CONVERSION:
        return False
    if (near.parameters, near.patterns) != (far.parameters, far.patterns):
        return False
    if near.home.record and far.home.record and not near.has_word("friend"):
        our, their = (
            (routine.receiver and routine.receiver.qualifiers, routine.ref_qualifier)
            for routine in (near, far)
        )
        return our == their and c.is_base(c.Structure(far.home.record), c.Structure(near.home.record))
    return far.is_library and not near.is_library and far.arguments is None
