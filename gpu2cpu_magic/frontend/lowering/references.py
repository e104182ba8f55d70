"""Binds references, and finds the base within an object."""

from __future__ import annotations

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.nodes import Constant, Operand, defined_by
from ..semantics import access
from ..semantics import c_types as c
from . import conversions, lvalues
from .emitter import Emitter, Place, Rvalue


def binds_directly(value: Rvalue, wanted: c.ReferenceTo) -> bool:
    """Whether it is of the reference's own type, or derived from that. Anything else needs a temporary."""
    given = value.origin.type if value.origin and not value.origin.bits else value.type
    return given.plain == wanted.target.plain or bool(c.path_to_base(given, wanted.target))


def _can_be_referred_to(value: Rvalue, wanted: c.ReferenceTo) -> bool:
    is_in_memory = isinstance(value.type, c.Structure) or bool(value.origin and not value.origin.bits)
    return is_in_memory and binds_directly(value, wanted)


def bind(code: Emitter, value: Rvalue, wanted: c.ReferenceTo) -> Rvalue:
    if conversions.fit(value, wanted) is None:
        conversions.refuse(value, wanted)
    access.check_base(code.scope, value.type, wanted.target, value.span)
    if not _can_be_referred_to(value, wanted):
        value = conversions.implicit(code, value, wanted.target)
        if not _can_be_referred_to(value, wanted):
            return Rvalue(
                wanted, lvalues.write(code, code.temporary(value.type, value.span), value).address, value.span
            )
    return Rvalue(wanted, base_of(code, unread(code, value), wanted.target).address, value.span)


def unread(code: Emitter, value: Rvalue) -> Place:
    """The object that a value came from. Its load is taken back, as the object may not have a value yet."""
    place, load = lvalues.object_of(value), defined_by(value.operand, "load")
    is_own_load = load and load.operands[0] is place.address and not place.known
    if is_own_load and not isinstance(place.type, c.Structure | c.ArrayOf):
        code.retract(load)
    return place


def place_at(address: Operand, type: c.ReferenceTo, span: Span) -> Place:
    """What a call or a cast that gives a reference stands for."""
    return Place(type.target, address, span, is_temporary=type.is_rvalue, is_moved=type.is_rvalue)


def base_of(code: Emitter, place: Place, base: c.CType) -> Place:
    for part in c.path_to_base(place.type, base):
        place = lvalues.member(code, place, part, place.span)
    return place


def to_base(code: Emitter, pointer: Rvalue, wanted: c.PointerTo) -> Rvalue:
    """A pointer to a base from one to a derived class, or the other way round. Null stays null."""
    assert isinstance(pointer.type, c.PointerTo)
    given, span = pointer.type.target, pointer.span
    if isinstance(pointer.operand, Constant):
        return Rvalue(wanted, Constant(wanted.ir, 0), span)
    up, down = c.path_to_base(given, wanted.target), c.path_to_base(wanted.target, given)
    if up and not any(each.offset for each in up):
        return Rvalue(wanted, base_of(code, Place(given, pointer.operand, span), wanted.target).address, span)
    moved = code.cast(pointer.operand, wanted.ir)
    if distance := sum(each.offset for each in up) - sum(each.offset for each in down):
        is_null = code.fold("eq", code.address(pointer.operand), Constant(ir.U64, 0))
        steps = code.compute("select", is_null, Constant(ir.I32, 0), Constant(ir.I32, distance))
        moved = code.cast(code.index(code.cast(pointer.operand, ir.Pointer(ir.I8)), steps), wanted.ir)
    return Rvalue(wanted, moved, span)


def cast(code: Emitter, value: Rvalue, wanted: c.ReferenceTo, keyword: str, span: Span) -> Place:
    """As in `reinterpret_cast<float4 &>(x[i])`."""
    if not value.origin or (keyword == "static_cast" and not _are_related(value.origin.type, wanted.target)):
        return place_at(bind(code, value, wanted).operand, wanted, span)
    pointer, type = lvalues.address_of(code, unread(code, value), span), c.PointerTo(wanted.target)
    moved = conversions.explicit(code, pointer, type, span, keyword == "reinterpret_cast").operand
    return place_at(code.cast(moved, wanted.ir), wanted, span)


def _are_related(one: c.CType, other: c.CType) -> bool:
    return one.plain == other.plain or bool(c.path_to_base(one, other) or c.path_to_base(other, one))
