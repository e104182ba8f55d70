"""The errors of overload resolution: why no function suits a call, or why several do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

from ....diagnostics import Span
from ....wording import counted
from ...errors import fail, ill_formed
from ...syntax.names import CONSTRUCTOR, CONVERSION
from .. import c_types as c
from ..names.scopes import Scope
from ..routines import Routine
from ..tree import Expression
from . import candidates, overloads, sequences, standard

MOST_LISTED = 8


def refuse_ambiguous(
    name: str, tied: Sequence[candidates.Candidate], arguments: Sequence[Expression], span: Span
) -> NoReturn:
    """Fail with a list of the candidates that tie."""
    notes = [f"it could be {_described(candidate.function)}" for candidate in tied[:MOST_LISTED]]
    if name == CONVERSION:
        ill_formed(f"{_types_of(arguments)} converts in more than one way", span, *notes)
    ill_formed(f"the call of `{name}` with {_types_of(arguments)} is ambiguous", span, *notes)


def refuse_call(
    resolution: overloads.Resolution, arguments: Sequence[Expression], has_hosts: bool = True
) -> NoReturn:
    """Fail with the reason why no candidate is viable."""
    name = resolution.name
    scope = resolution.scope
    span = resolution.span
    routines = [routine for routine in resolution.considered if routine.declarations]
    if not routines and not resolution.reasons and has_hosts and not scope.is_unevaluated:
        note = f"write `__device__` before the declaration of `{name}`"
        fail("type", f"`{name}` is a host function, so device code cannot call it", span, note)
    if len(routines) == 1 and not resolution.reasons:
        _check_only_function(routines[0], arguments, scope, span)
    is_builtin = bool(routines) and all(routine.is_library for routine in routines)
    notes = [f"there is `{routine}`" for routine in routines]
    if not is_builtin:
        notes.extend(dict.fromkeys(resolution.reasons))
    ill_formed(f"no form of `{name}` takes {_types_of(arguments)}", span, *notes[:MOST_LISTED])


def _check_only_function(only: Routine, arguments: Sequence[Expression], scope: Scope, span: Span) -> None:
    """Fail with the particular mistake in a call of a function that has no overloads, if we can find it."""
    if not only.takes(len(arguments)):
        expected = counted(len(only.parameters), "argument")
        ill_formed(f"`{only}` takes {expected}, not {len(arguments)}", span)
    for argument, parameter in zip(arguments, only.parameters, strict=False):
        if not sequences.conversion(argument, parameter, scope):
            standard.refuse(argument, parameter)
    if only.receiver and not only.ref_qualifier and only.name != CONSTRUCTOR:
        ill_formed(f"`{only}` is not `const`, so it cannot be called on a `const` object", span)


def _described(routine: Routine | None) -> str:
    if not routine:
        return "the built-in operator"
    return f"`{routine}`" if routine.is_library else f"`{routine}`, at {routine.span}"


def _types_of(arguments: Sequence[Expression]) -> str:
    types = (c.as_operand(argument.type) for argument in arguments)
    return f"`({', '.join(map(str, types))})`"
