"""Binds references ([dcl.init.ref]), which are pointers in the IR, and finds the base within an object."""

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.nodes import Constant, Operand
from ..semantics import access
from ..semantics import c_types as c
from . import conversions, lvalues
from .emitter import Emitter, Lvalue, Rvalue


def binds_directly(value: Rvalue, wanted: c.ReferenceTo) -> bool:
    """Whether it is of the reference's own type, or derived from that. Anything else needs a temporary."""
    given = value.origin.type if value.origin and not value.origin.bits else value.type
    return given.plain == wanted.target.plain or bool(c.path_to_base(given, wanted.target))


def _can_be_referred_to(value: Rvalue, wanted: c.ReferenceTo) -> bool:
    is_in_memory = isinstance(value.type, c.Structure) or bool(value.origin and not value.origin.bits)
    return is_in_memory and binds_directly(value, wanted)


def bind(code: Emitter, value: Rvalue, wanted: c.ReferenceTo) -> Rvalue:
    """A reference to the value's own object or, if it has none of the right type, to a temporary."""
    if conversions.rank_of(value, wanted) is None:
        conversions.refuse(value, wanted)
    access.check_base(code.scope, value.type, wanted.target, value.span)
    if not _can_be_referred_to(value, wanted):
        value = conversions.implicit(code, value, wanted.target)
        if not _can_be_referred_to(value, wanted):
            temporary = lvalues.write(code, code.temporary(value.type, value.span), value)
            return Rvalue(wanted, temporary.address, value.span)
    return Rvalue(wanted, base_of(code, lvalues.unread(code, value), wanted.target).address, value.span)


def lvalue_at(address: Operand, type: c.ReferenceTo, span: Span) -> Lvalue:
    """What a call or a cast that gives a reference stands for."""
    return Lvalue(type.target, address, span, is_temporary=type.is_rvalue, is_xvalue=type.is_rvalue)


def base_of(code: Emitter, lvalue: Lvalue, base: c.CType) -> Lvalue:
    for part in c.path_to_base(lvalue.type, base):
        lvalue = lvalues.member(code, lvalue, part, lvalue.span)
    return lvalue


def to_base(code: Emitter, pointer: Rvalue, wanted: c.PointerTo) -> Rvalue:
    """A pointer to a base from one to a derived class, or the other way round. Null stays null."""
    assert isinstance(pointer.type, c.PointerTo)
    given, span = pointer.type.target, pointer.span
    if isinstance(pointer.operand, Constant):
        return Rvalue(wanted, Constant(wanted.ir, 0), span)
    up, down = c.path_to_base(given, wanted.target), c.path_to_base(wanted.target, given)
    if up and not any(step.offset for step in up):
        base = base_of(code, Lvalue(given, pointer.operand, span), wanted.target)
        return Rvalue(wanted, base.address, span)
    moved = code.cast(pointer.operand, wanted.ir)
    if distance := sum(step.offset for step in up) - sum(step.offset for step in down):
        is_null = code.fold("eq", code.address(pointer.operand), Constant(ir.U64, 0))
        steps = code.compute("select", is_null, Constant(ir.I32, 0), Constant(ir.I32, distance))
        moved = code.cast(code.index(code.cast(pointer.operand, ir.Pointer(ir.I8)), steps), wanted.ir)
    return Rvalue(wanted, moved, span)
