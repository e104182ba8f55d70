"""A pointer to a function is a number that stands for it. `dispatch.py` finds the function again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from zlib import crc32

from ....diagnostics import Span
from ....ir import types as ir
from ....ir.nodes import Constant
from ....wording import counted
from ...errors import fail, unsupported
from ...semantics import c_types as c
from ...semantics import overloads
from ...semantics.routines import Routine
from ...semantics.scopes import Enumerator, Functions, Scope
from ...syntax.nodes import Node
from .. import calls, conversions, functions, initialisers
from ..emitter import Emitter, Lvalue, Rvalue, Term
from . import intrinsics
from .dispatch import Dispatcher

LOWEST = 1 << 30  # The numbers are scattered from here to twice this, so that rubbish is seldom one of them.


class FunctionName(Rvalue):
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
    resolution = overloads.Resolution(found.name, span)
    resolution.add(found, [], None, code.scope)
    if not (resolution.candidates or resolution.reasons or resolution.unreadable):
        resolution.refuse([])
    may_mean_another = resolution.unreadable or (resolution.reasons and not found.arguments)
    if len(resolution.candidates) == 1 and not may_mean_another:
        return address_of(code, next(iter(resolution.candidates)), span)
    type = Overloaded(f"overloaded {found.name}", ir.VOID, -1, functions=found, scope=code.scope)
    return FunctionName(type, Constant(ir.U64, 0), span)


def chosen(value: Rvalue, wanted: c.FunctionPointer) -> Routine | None:
    """The overload ([over.over]), or the lambda with no captures, that such a pointer can lead to."""
    type, span = value.type, value.span
    if isinstance(type, Overloaded):
        found, scope = type.functions, type.scope
    elif isinstance(type, c.Structure) and type.record.is_closure and not type.record.members:
        found, scope = Functions("operator()", (type.record.scope,)), None
    else:
        return None
    resolution = overloads.Resolution(found.name, span, may_construct=False)
    parameters = wanted.target.parameters
    resolution.add(found, [example_of(parameter, span) for parameter in parameters], None, scope)
    alike = [candidate for candidate in resolution.viable if candidate.routine.parameters == parameters]
    alike.sort(key=lambda ours: sum(theirs.is_more_specialised_than(ours) for theirs in resolution.viable))
    for candidate in alike:
        if functions.returned_by(candidate.routine, None, span) == wanted.target.returns:
            resolution.check_unreadable([candidate])
            return candidate.routine
    return None


def example_of(parameter: c.CType, span: Span) -> Rvalue:
    """An argument that suits the parameter exactly."""
    nowhere = Constant(ir.U64, LOWEST)
    if not isinstance(parameter, c.ReferenceTo):
        return Rvalue(parameter, nowhere, span)
    lvalue = Lvalue(parameter.target, nowhere, span, is_temporary=parameter.is_rvalue)
    return Rvalue(parameter.target.plain, nowhere, span, origin=lvalue)


def address_of(code: Emitter, routine: Routine, span: Span) -> Rvalue:
    """The number that stands for the routine: a hash of its name, and so the same in every run."""
    if routine.is_kernel:
        unsupported("pointers to kernels in device code", span)
    if routine.receiver and not routine.receiver.record.is_closure:
        unsupported("pointers to members", span, f"to call it, write `{routine.name}(...)`")
    returns = functions.returned_by(routine, code.routine, span)
    addressed = code.compilation.addressed
    first = crc32(f"{routine.span.source.name} {routine}".encode(errors="replace"))
    numbers = (Constant(ir.U64, LOWEST + seed % LOWEST) for seed in count(first))
    number = next(candidate for candidate in numbers if addressed.setdefault(candidate, routine) is routine)
    return FunctionName(c.FunctionPointer(c.FunctionType(returns, routine.parameters)), number, span)


def as_argument(type: c.CType, value: Constant, scope: Scope) -> Enumerator:
    """A constant as a template's argument. A pointer is spelled as its function's name."""
    routine = scope.compilation.addressed.get(value) if isinstance(type, c.FunctionPointer) else None
    return Enumerator(type, value, routine.title if routine else "")


def common_type(left: Rvalue, right: Rvalue) -> c.FunctionPointer | None:
    """The function pointer that both operands of a comparison or of `?:` convert to, if any."""
    for type, other in ((left.type, right), (right.type, left)):
        if isinstance(type, c.FunctionPointer) and conversions.category_of(other, type) is not None:
            return type.plain
    return None


def are_within(type: c.CType) -> bool:
    """Whether an object of this type holds any function pointer."""
    if isinstance(type, c.Structure):
        return any(are_within(member.type) for member in type.record.members.values())
    return are_within(type.element) if isinstance(type, c.ArrayOf) else isinstance(type, c.FunctionPointer)


def call(code: Emitter, pointer: Rvalue, arguments: Sequence[Node], span: Span) -> Term:
    """Lower a call through a pointer. One whose target is known becomes a plain call."""
    assert isinstance(pointer.type, c.FunctionPointer)
    type, number, top = pointer.type.target, pointer.operand, code.scope.top
    if len(arguments) != len(type.parameters):
        takes = counted(len(type.parameters), "argument")
        fail("type", f"a `{pointer.type.plain}` takes {takes}, not {len(arguments)}", span)
    known = top.compilation.addressed.get(number) if isinstance(number, Constant) else None
    if known and not known.receiver and c.FunctionType(known.returns or c.VOID, known.parameters) == type:
        return calls.invoke(code, known, None, arguments, span)
    pairs = zip(arguments, type.parameters, strict=True)
    operands = [initialisers.converted(code, argument, parameter).operand for argument, parameter in pairs]
    dispatcher = Dispatcher(pointer.type.plain, pointer.span.text, top, span)
    code.callees[dispatcher] = span
    return calls.emit_call(code, dispatcher.ir_name, type.returns, [number, *operands], span)
