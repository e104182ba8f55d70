"""Whether an expression converts implicitly to a type, and how ([over.best.ics]). It builds no tree."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto

from ...syntax.names import CONVERSION
from .. import c_types as c
from .. import tree
from ..names.scopes import Scope
from ..routines import Routine
from ..tree import Expression
from . import lists, overloads, references, standard
from .ranking import Conversion, Form, Rank


class UserConversions(Enum):
    """Which of the conversions that a class defines may be used. A sequence has at most one."""

    NONE = auto()
    IMPLICIT = auto()
    EXPLICIT_TOO = auto()


NONE, IMPLICIT, EXPLICIT_TOO = UserConversions


def conversion(
    source: Expression, target: c.CType, scope: Scope, allowed: UserConversions = IMPLICIT
) -> Conversion | None:
    """How the expression would initialise a parameter of that type, if it could."""
    if isinstance(source, tree.BracedList):
        return lists.conversion(source, target, scope, allowed)
    if isinstance(target, c.ReferenceTo):
        return references.conversion(source, target, scope, allowed)
    if not (isinstance(source.type, c.Structure) or isinstance(target, c.Structure)):
        return standard.conversion(source, target, scope)
    # It counts as a standard conversion, though it calls a constructor.
    if c.is_same_or_base(target, source.type):
        rank = Rank.EXACT if source.type.plain == target.plain else Rank.CONVERSION
        return Conversion(rank, source.type.plain, target.plain)
    if allowed is NONE:
        return None
    return as_user_defined(user_conversions(source, target, scope, allowed), target)


def as_user_defined(resolution: overloads.Resolution, target: c.CType) -> Conversion | None:
    """The conversion by the best function. An ambiguous one counts, and is an error only if it is used."""
    winners = resolution.winners()
    if not winners:
        return None
    best, *rivals = winners
    if rivals or not best.result:
        through = None if rivals else best.function
        return Conversion(Rank.EXACT, target.plain, target.plain, Form.USER_DEFINED, through)
    return replace(best.result, form=Form.USER_DEFINED, through=best.function)


def user_conversions(
    source: Expression, target: c.CType, scope: Scope, allowed: UserConversions
) -> overloads.Resolution:
    """The constructors and conversion functions that give a `target` ([over.match.copy] and `.conv`)."""
    resolution = overloads.Resolution(CONVERSION, scope, source.span)
    if isinstance(target, c.Structure) and target.record.complete():
        resolution.add_constructors(target.record, [source], is_explicit_allowed=False, first=NONE)

    def finish(result: Expression, is_explicit: bool) -> Conversion | None:
        found = conversion(result, target, scope, NONE)
        is_allowed = not is_explicit or (allowed is EXPLICIT_TOO and found and found.rank is Rank.EXACT)
        return found if is_allowed else None

    add_conversion_functions(resolution, source, target, finish)
    return resolution


def add_conversion_functions(
    resolution: overloads.Resolution,
    source: Expression,
    wanted: c.CType,
    finish: Callable[[Expression, bool], Conversion | None],
) -> None:
    """Add those of the source's conversion functions whose results `finish` can take the rest of the way."""
    for routine in conversion_functions(source, wanted, resolution.scope):
        assert routine.returns
        if result := finish(tree.example_of(routine.returns, source.span), routine.has_word("explicit")):
            resolution.add_routine(routine, [], source, c.record_of(source.type), result=result)


def conversion_functions(source: Expression, wanted: c.CType | None, scope: Scope) -> list[Routine]:
    """The conversion functions of the source's class and its bases. A template needs the `wanted` type."""
    if not isinstance(source.type, c.Structure) or not source.type.record.is_defined:
        return []
    if closure := source.type.record.closure:
        return [routine] if (routine := closure.conversion_to(wanted, source.span)) else []
    found: list[Routine] = []
    for record in c.class_and_bases(source.type):
        own = overloads.conversion_functions_of(record, wanted, scope, source.span)
        base = c.Structure(record)
        derived = [other for other in found if other.receiver and c.is_base(base, other.receiver)]
        found += [routine for routine in own if all(other.returns != routine.returns for other in derived)]
    return list(dict.fromkeys(found))
