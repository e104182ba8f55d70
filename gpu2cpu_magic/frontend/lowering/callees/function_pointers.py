"""A pointer to a function is a number that stands for it. `dispatch.py` finds the function again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from zlib import crc32

from ....diagnostics import Span
from ....ir import types as ir
from ....ir.nodes import Constant
from ...errors import fail, unsupported
from ...semantics import c_types as c
from ...semantics import overloads, signatures
from ...semantics.scopes import Enumerator, Functions, Scope
from ...syntax.nodes import Node
from .. import calls, conversions, functions, initialisers
from ..emitter import Emitter, Place, Rvalue, Term
from . import intrinsics
from .dispatch import Dispatcher

LOWEST = 1 << 30  # The numbers are scattered from here to twice this, so that rubbish is seldom one of them.


class Named(Rvalue):
    """A function itself, of which `&` gives the same value."""

    __slots__ = ()


@dataclass(frozen=True, kw_only=True)
class Overloaded(c.Basic):
    """The type of a name that several functions have, until the type of a pointer chooses one."""

    functions: Functions = field(compare=False)
    scope: Scope = field(compare=False)


def named(code: Emitter, found: Functions, span: Span) -> Rvalue:
    """What a function's name comes to when it is not called."""
    if found.is_library and intrinsics.is_intrinsic(found.name):
        unsupported("functions with variable arguments", span)
    search = overloads.Search(found.name, span)
    search.add(found, [], None, code.scope)
    if not (search.candidates or search.reasons or search.obstacles):
        search.refuse([])
    if len(search.candidates) == 1 and not search.obstacles and (found.arguments or not search.reasons):
        return address_of(code, next(iter(search.candidates)), span)
    type = Overloaded(f"overloaded {found.name}", ir.VOID, -1, functions=found, scope=code.scope)
    return Named(type, Constant(ir.U64, 0), span)


def chosen(value: Rvalue, wanted: c.FunctionPointer) -> signatures.Routine | None:
    """The overload, or the body of a lambda with no captures, that such a pointer can lead to."""
    type, span = value.type, value.span
    if isinstance(type, Overloaded):
        found, scope = type.functions, type.scope
    elif isinstance(type, c.Structure) and type.record.is_closure and not type.record.members:
        found, scope = Functions("operator()", (type.record.scope,)), None
    else:
        return None
    search = overloads.Search(found.name, span, may_construct=False)
    search.add(found, [example_of(each, span) for each in wanted.target.parameters], None, scope)
    alike = [each for each in search.viable if each.routine.parameters == wanted.target.parameters]
    alike.sort(
        key=lambda candidate: sum(other.is_more_specialised_than(candidate) for other in search.viable)
    )
    for candidate in alike:
        if functions.returned_by(candidate.routine, None, span) == wanted.target.returns:
            search.check_obstacles([candidate])
            return candidate.routine
    return None


def example_of(parameter: c.CType, span: Span) -> Rvalue:
    """An argument that suits the parameter exactly."""
    nowhere = Constant(ir.U64, LOWEST)
    if not isinstance(parameter, c.ReferenceTo):
        return Rvalue(parameter, nowhere, span)
    place = Place(parameter.target, nowhere, span, is_temporary=parameter.is_rvalue)
    return Rvalue(parameter.target.plain, nowhere, span, origin=place)


def address_of(code: Emitter, routine: signatures.Routine, span: Span) -> Rvalue:
    if routine.is_kernel:
        unsupported("pointers to kernels in device code", span)
    if routine.receiver and not routine.receiver.record.is_closure:
        unsupported("pointers to members", span, f"to call it, write `{routine.name}(...)`")
    returns = functions.returned_by(routine, code.routine, span)
    addressed = code.scope.top.compilation.addressed
    first = crc32(f"{routine.span.source.name} {routine}".encode(errors="replace"))
    numbers = (Constant(ir.U64, LOWEST + each % LOWEST) for each in count(first))
    number = next(each for each in numbers if addressed.setdefault(each, routine) is routine)
    return Named(c.FunctionPointer(c.FunctionType(returns, routine.parameters)), number, span)


def as_argument(type: c.CType, value: Constant, scope: Scope) -> Enumerator:
    """Of a template. A pointer is spelled as its function's name."""
    routine = scope.top.compilation.addressed.get(value) if isinstance(type, c.FunctionPointer) else None
    return Enumerator(type, value, routine.title if routine else "")


def common_type(left: Rvalue, right: Rvalue) -> c.FunctionPointer | None:
    """For a comparison or a choice."""
    for one, other in ((left, right), (right, left)):
        if isinstance(one.type, c.FunctionPointer) and conversions.match(other, one.type) is not None:
            return one.type.plain
    return None


def are_within(type: c.CType) -> bool:
    if isinstance(type, c.Structure):
        return any(are_within(each.type) for each in type.record.members.values())
    return are_within(type.element) if isinstance(type, c.ArrayOf) else isinstance(type, c.FunctionPointer)


def call(code: Emitter, pointer: Rvalue, arguments: Sequence[Node], span: Span) -> Term:
    assert isinstance(pointer.type, c.FunctionPointer)
    type, number, top = pointer.type.target, pointer.operand, code.scope.top
    if len(arguments) != (wanted := len(type.parameters)):
        takes = f"{wanted} argument{'s' * (wanted != 1)}"
        fail("type", f"a `{pointer.type.plain}` takes {takes}, not {len(arguments)}", span)
    known = top.compilation.addressed.get(number) if isinstance(number, Constant) else None
    if known and not known.receiver and c.FunctionType(known.returns or c.VOID, known.parameters) == type:
        return calls.invoke(code, known, None, arguments, span)
    operands = [
        initialisers.converted(code, *each).operand for each in zip(arguments, type.parameters, strict=True)
    ]
    code.callees[dispatcher := Dispatcher(pointer.type.plain, pointer.span.text, top, span)] = span
    return calls.emit_call(code, dispatcher.ir_name, type.returns, [number, *operands], span)
