"""Chooses among the functions that share a name."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING, NoReturn

from ..diagnostics import CompileError, Span
from . import c_types as c
from . import conversions, signatures
from .conversions import Match
from .emitter import Rvalue
from .errors import fail
from .scopes import Functions

if TYPE_CHECKING:
    from .file_scope import FileScope
    from .signatures import Routine

Argument = Rvalue | None  # None stands for a list in braces, which has no type of its own.
MOST_LISTED = 8


def choose(functions: Functions, arguments: list[Argument], span: Span) -> Routine:
    """The user's overloads join the library's, and hide those that have the same parameters."""
    name, scope = functions.name, functions.scope
    candidates, obstacles = _candidates(name, scope)
    viable = _viable(candidates, arguments)
    if not scope.is_library and not any(_is_exact(each) for each in viable.values()):
        taken = {each.parameters for each in candidates}
        candidates += [each for each in _candidates(name, scope.library)[0] if each.parameters not in taken]
        viable = _viable(candidates, arguments)
    best = [each for each in viable if not any(_beats(other, viable[each]) for other in viable.values())]
    if obstacles and not (len(best) == 1 and _is_exact(viable[best[0]])):
        raise obstacles[0]  # An overload that we cannot read might be the one that C++ would choose.
    if not viable:
        _refuse(name, candidates, arguments, span)
    users = [each for each in best if not each.scope.is_library]
    if len(users or best) == 1:
        return (users or best)[0]
    if not users and (widest := _widest(list(viable), arguments)):
        return widest
    notes = [f"it could be `{each}`" for each in best[:MOST_LISTED]]
    fail("type", f"the call of `{name}` with {_listed(arguments)} is ambiguous", span, *notes)


def _candidates(name: str, scope: FileScope) -> tuple[list[Routine], list[CompileError]]:
    found, obstacles = {}, []
    for declaration in filter(signatures.runs_on_device, scope.visible(name)):
        try:
            found[signatures.routine_of(declaration, name, scope)] = True
        except CompileError as error:
            obstacles.append(error)
    return list(found), obstacles


def _takes(routine: Routine, count: int) -> bool:
    total = len(routine.parameters)
    return count <= total and all(each in routine.defaults for each in range(count, total))


def _viable(candidates: list[Routine], arguments: list[Argument]) -> dict[Routine, list[Match]]:
    viable = {}
    for routine in candidates:
        if _takes(routine, len(arguments)):
            matches = [
                Match.CONSTRUCTED if argument is None else conversions.match(argument, parameter)
                for argument, parameter in zip(arguments, routine.parameters, strict=False)
            ]
            if None not in matches:
                viable[routine] = [each for each in matches if each is not None]
    return viable


def _is_exact(matches: list[Match]) -> bool:
    return all(each is Match.EXACT for each in matches)


def _beats(one: list[Match], other: list[Match]) -> bool:
    return one != other and all(a <= b for a, b in zip(one, other, strict=True))


def _widest(viable: list[Routine], arguments: list[Argument]) -> Routine | None:
    """Stands in for the templates with which C++'s library takes `sqrt(2)` and `min(i, size)`."""
    integers = [each.type for each in arguments if each and c.is_integer(each.type)]
    if len(integers) == len(arguments) > 1:
        shared = (reduce(c.common_type, integers),) * len(arguments)
        if found := next((each for each in viable if each.parameters == shared), None):
            return found
    most = max(each.parameters.count(c.DOUBLE) for each in viable)
    doubles = [each for each in viable if each.parameters.count(c.DOUBLE) == most]
    return doubles[0] if len(doubles) == 1 else None


def _listed(arguments: list[Argument]) -> str:
    return f"`({', '.join(str(each.type) if each else '{...}' for each in arguments)})`"


def _refuse(name: str, candidates: list[Routine], arguments: list[Argument], span: Span) -> NoReturn:
    if not candidates:
        note = f"write `__device__` before the declaration of `{name}`"
        fail("type", f"`{name}` is a host function, so device code cannot call it", span, note)
    if len(candidates) == 1:
        (only,) = candidates
        if not _takes(only, len(arguments)):
            count = len(only.parameters)
            fail("type", f"`{only}` takes {count} argument{'s' * (count != 1)}, not {len(arguments)}", span)
        for argument, parameter in zip(arguments, only.parameters, strict=False):
            if argument and conversions.match(argument, parameter) is None:
                conversions.refuse(argument, parameter)
    notes = [f"there is `{each}`" for each in candidates[:MOST_LISTED]]
    fail("type", f"no form of `{name}` takes {_listed(arguments)}", span, *notes)
