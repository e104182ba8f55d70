"""Virtual functions ([class.virtual]): which function overrides which, and how an object says what it is.

On a GPU, an object's `vptr` points to a table of functions. Ours holds a number, which stands for the
object's class and for the place of that `vptr` in it. `lowering/dispatch.py` turns a call into a choice among
the numbers.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ....diagnostics import CompileError, Span
from ...errors import ill_formed
from ...syntax.names import ASSIGNMENT, CONVERSION, DESTRUCTOR
from .. import c_types as c
from .. import tree
from ..declarations import signatures
from ..routines import DELETER, Routine

if TYPE_CHECKING:
    from ..names.class_scope import ClassScope


class Target(NamedTuple):
    """The function that a virtual call runs for one `number`, and how many bytes away its object starts."""

    number: int
    routine: Routine
    distance: int


def declares_any(scope: ClassScope) -> bool:
    return any("virtual" in declaration.words for declaration in scope.outline.declarations)


def _like(routine: Routine, record: c.Record) -> Routine | None:
    """The class's own function that has the routine's signature."""
    if routine.name in (DESTRUCTOR, DELETER):
        special = record.scope.special_members
        return special.deleter if routine.name == DELETER else special.destructor
    for declaration in record.scope.everywhere(routine.name):
        if declaration.is_function and not (declaration.templates or declaration.has_any("static", "friend")):
            with suppress(CompileError):  # It takes a type of the host's.
                other = signatures.routine_of(declaration, routine.name, record.scope)
                if _signature(other) == _signature(routine):
                    return other
    implicit = record.scope.special_members.implicit(ASSIGNMENT) if routine.name == ASSIGNMENT else ()
    return next((other for other in implicit if _signature(other) == _signature(routine)), None)


def _signature(routine: Routine) -> object:
    qualifiers = routine.receiver and routine.receiver.qualifiers
    converts_to = routine.name == CONVERSION and routine.returns
    return routine.parameters, qualifiers, routine.ref_qualifier, converts_to


def is_virtual(routine: Routine) -> bool:
    """Whether it is marked `virtual`, or overrides one that is."""
    record = routine.receiver and routine.receiver.record
    if not record or routine.arguments is not None or not (record.complete() and record.is_dynamic):
        return False
    inherited = (_like(routine, base) for base in c.class_and_bases(c.Structure(record)) if base.is_dynamic)
    return any(other and other.has_word("virtual") for other in inherited)


def is_pure(routine: Routine) -> bool:
    return routine.has_suffix("0")


def needs_dispatch(routine: Routine, object: tree.Expression) -> bool:
    """Whether the function that runs depends on more than the object's declared type."""
    if not is_virtual(routine) or routine.has_suffix("final"):
        return False
    if isinstance(object, tree.Name | tree.Member):
        declared = object.variable.type if isinstance(object, tree.Name) else object.member.type
        is_base = isinstance(object, tree.Member) and object.member.is_base
        is_whole = isinstance(declared, c.Structure) and not is_base
        return not (is_whole and routine.home.record is c.record_of(declared))
    return True


def _final_overrider(routine: Routine, record: c.Record, path: c.Path) -> tuple[Routine, int]:
    """The function that runs for the base at the end of the path, and the offset of its own class."""
    for length in range(len(path)):
        if found := _like(routine, c.record_of(path[length - 1].type) if length else record):
            return found, c.offset_of(path[:length])
    return routine, c.offset_of(path)


def _number(record: c.Record, offset: int) -> int:
    return record.scope.compilation.number_for((record, offset), f"{record.name} {offset}")


def vptrs(record: c.Record, span: Span) -> Iterator[tuple[c.Path, tree.Expression]]:
    """Each `vptr` in an object of this class, with the number that it holds."""
    for part, path in c.subobjects(record) if record.is_dynamic else ():
        if part.vptr:
            number = _number(record, c.offset_of(path))
            yield (*path, part.vptr), tree.Literal(part.vptr.type, span, number, record.name)


def targets_of(routine: Routine) -> Iterator[Target]:
    """Where a virtual call of the routine may lead, among the classes that have been laid out."""
    for record in routine.home.compilation.dynamic_classes[:]:
        for part, path in c.subobjects(record):
            if part is routine.home.record:
                overrider, offset = _final_overrider(routine, record, path)
                if signatures.is_for_device(overrider) and not is_pure(overrider):
                    yield Target(_number(record, c.offset_of(path)), overrider, offset - c.offset_of(path))


def pure_function(record: c.Record) -> Routine | None:
    """A pure virtual function that nothing overrides, which makes the class abstract."""
    for part, path in c.subobjects(record) if record.complete() and record.is_dynamic else ():
        for declaration in part.scope.outline.declarations:
            if declaration.has_suffix("0"):
                with suppress(CompileError):
                    routine = signatures.routine_of(declaration, declaration.name.value, part.scope)
                    if is_pure(_final_overrider(routine, record, path)[0]):
                        return routine
    return None


def check_not_abstract(type: c.CType, span: Span) -> None:
    if (record := c.record_within(type)) and (routine := pure_function(record)):
        note = f"nothing overrides `{routine}`"
        ill_formed(f"`{record.name}` is abstract, so no object can be one", span, note)
