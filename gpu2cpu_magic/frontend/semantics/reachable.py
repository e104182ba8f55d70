"""Finds all of a unit's device code, for a call that may lead anywhere in it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ...diagnostics import CompileError
from ..text.tokens import find_token
from ..text.vocabulary import DEVICE_SPACES
from . import c_types as c
from .declarations import signatures
from .entities import Variable
from .names.file_scope import FileScope
from .routines import Routine


def roots(top: FileScope) -> Iterator[Routine | Variable]:
    """The kernels and the device variables. Each class that has bases and device code is laid out on the way.

    An object of such a class may come from another file's kernel, though nothing here constructs one.
    """
    top = top.at_end()
    for name in list(top.file.all_names()):
        for declaration in (found for found in top.file.declarations(name) if not found.start):
            scope = top.at(declaration)
            with suppress(CompileError):
                if declaration.body and scope.compilation.dialect.is_entry(declaration):
                    yield signatures.routine_of(declaration, name, scope)
                elif (
                    declaration.defines_tag
                    and ":" in declaration.words
                    and find_token(declaration.tokens, *DEVICE_SPACES)
                ):
                    if isinstance(type := scope.tag_here(name), c.Structure):
                        type.record.complete()
                elif not declaration.is_function and scope.compilation.dialect.is_entry(declaration):
                    variable = scope.find(name)
                    if isinstance(variable, Variable):
                        yield variable
