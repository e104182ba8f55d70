"""The library's functions that the compiler calls by itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...text.vocabulary import STD
from .. import c_types as c
from ..routines import Routine
from ..templates import functions
from . import definitions, signatures

if TYPE_CHECKING:
    from ..names.file_scope import FileScope

BY_VALUE = (*STD, "__by_value")


def called(name: str, top: FileScope) -> Routine:
    (declaration,) = top.library.everywhere(name)
    return signatures.routine_of(declaration, name, top.library)


def by_value(routine: Routine) -> Routine | None:
    """The twin of `std::min`, `std::max` or `std::clamp` that passes numbers, and not references."""
    home, arguments = routine.home, routine.arguments or ()
    is_in_std = routine.is_library and home is home.top and home.top.path == STD
    if not is_in_std or routine.name not in ("min", "max", "clamp"):
        return None
    type = arguments[0] if len(arguments) == 1 else None
    is_of_numbers = isinstance(type, c.Basic) and type.ir is not c.WIDE
    if not is_of_numbers or definitions.users_specialisations(routine):
        return None
    twins = home.top.inside(BY_VALUE)
    (declaration,) = twins.everywhere(routine.name)
    twin = functions.template_of(declaration, routine.name, twins).for_type(arguments, None, routine.span)
    return twin if isinstance(twin, Routine) else None
