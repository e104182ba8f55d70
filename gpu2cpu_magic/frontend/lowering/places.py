"""Reading and writing objects, and finding their parts.

The IR's values are only numbers and pointers. A class, an array or an `__int128` is always in memory, and its
"value" is the address to copy it from.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.arithmetic import fit
from ...ir.nodes import Constant, Operand, zero
from ..errors import unsupported
from ..semantics import c_types as c
from .emitter import Emitter

LONGEST_UNROLLED = 64  # Elements of an array that is filled or copied. A longer one gets a loop.
BYTE = ir.Pointer(ir.U8)


@dataclass(slots=True)
class Place:
    """An object in memory. An array's `address` is that of its first element."""

    type: c.CType
    address: Operand
    span: Span
    bit_field: c.Member | None = None
    is_packed: bool = False  # Whether its address may not suit its type.
    known: Operand | None = None  # Its value, if it has just been assigned.

    @property
    def is_misaligned(self) -> bool:
        return self.is_packed or 0 < self.type.asked_alignment < self.type.ir.alignment


def is_in_memory(type: c.CType) -> bool:
    return isinstance(type.ir, ir.Struct | ir.Array)


def as_passed(type: c.CType) -> ir.Type:
    """The type that a parameter has in the IR."""
    return ir.Pointer(type.ir) if is_in_memory(type) else type.ir


def temporary(code: Emitter, type: c.CType, span: Span) -> Place:
    return Place(type.plain, code.at(span).local(type.ir), span)


# ---- Scalars


def load(code: Emitter, place: Place) -> Operand:
    if place.known:
        return place.known
    if is_in_memory(place.type):
        copy(code, snapshot := temporary(code, place.type, place.span), place)
        return snapshot.address
    if member := place.bit_field:
        return _extract(code, _load_unit(code, place), member)
    if place.is_misaligned:
        return _from_bits(code, _load_bytes(code, place, place.type.ir.size), place.type.ir)
    return code.at(place.span).load(place.address, place.type.volatile)


def store(code: Emitter, place: Place, value: Operand) -> Place:
    """Store a value that has the place's type. Gives the place, which can be read back without a load."""
    if is_in_memory(place.type):
        copy(code, place, Place(place.type.plain, value, place.span))
        return place
    code.at(place.span)
    if member := place.bit_field:
        unit = _insert(code, _load_unit(code, place), value, member)
        if place.is_packed:
            _store_bytes(code, place, unit, member.storage.ir.size)
        else:
            code.store(place.address, unit, place.type.volatile)
        value = _extract(code, unit, member)
    elif place.is_misaligned:
        _store_bytes(code, place, _to_bits(code, value), place.type.ir.size)
    else:
        code.store(place.address, value, place.type.volatile)
    return Place(place.type, place.address, place.span, place.bit_field, place.is_packed, value)


def _load_unit(code: Emitter, place: Place) -> Operand:
    """The number that holds a bit-field."""
    assert place.bit_field
    if place.is_packed:
        return _load_bytes(code, place, place.bit_field.storage.ir.size)
    return code.at(place.span).load(place.address, place.type.volatile)


def _extract(code: Emitter, unit: Operand, member: c.Member) -> Operand:
    """Read a bit-field, by a shift to the top and one back down, which extends its sign if it has one."""
    bits, wanted = member.bits, ir.scalar_of(member.type.ir)
    assert bits
    if wanted.is_signed and unit.type is ir.U64:
        unit = code.convert(unit, ir.I64)
    type = ir.scalar_of(unit.type)
    top = code.fold("shl", unit, Constant(type, type.bits - bits.shift - bits.width))
    return code.convert(code.fold("shr", top, Constant(type, type.bits - bits.width)), wanted)


def _insert(code: Emitter, unit: Operand, value: Operand, member: c.Member) -> Operand:
    """The unit, with a bit-field in it replaced by the value."""
    assert member.bits
    type = ir.scalar_of(unit.type)
    mask = ((1 << member.bits.width) - 1) << member.bits.shift
    shifted = code.fold("shl", code.convert(value, type), Constant(type, member.bits.shift))
    field = code.fold("and", shifted, Constant(type, fit(type, mask)))
    return code.fold("or", code.fold("and", unit, Constant(type, fit(type, ~mask))), field)


# As on a GPU, what is packed is read and written a byte at a time.


def _load_bytes(code: Emitter, place: Place, count: int) -> Operand:
    first = code.at(place.span).cast(place.address, BYTE)
    number: Operand = zero(ir.U64)
    for at in range(count):
        byte = code.convert(code.load(code.index(first, Constant(ir.I32, at)), place.type.volatile), ir.U64)
        number = code.fold("or", number, code.fold("shl", byte, Constant(ir.U64, 8 * at))) if at else byte
    return number


def _store_bytes(code: Emitter, place: Place, number: Operand, count: int) -> None:
    first = code.cast(place.address, BYTE)
    for at in range(count):
        byte = code.convert(code.fold("shr", number, Constant(ir.U64, 8 * at)), ir.U8)
        code.store(code.index(first, Constant(ir.I32, at)), byte, place.type.volatile)


def _word_of(size: int) -> ir.Scalar:
    return ir.SCALARS[f"u{8 * size}"]


def _to_bits(code: Emitter, value: Operand) -> Operand:
    if getattr(value.type, "is_float", False):
        value = code.fold("bitcast", value, type=_word_of(value.type.size))
    return code.convert(code.address(value), ir.U64)


def _from_bits(code: Emitter, number: Operand, type: ir.Type) -> Operand:
    if isinstance(type, ir.Pointer):
        return code.value("pointer", type, number)
    if ir.scalar_of(type).is_float:
        return code.fold("bitcast", code.convert(number, _word_of(type.size)), type=ir.scalar_of(type))
    return code.convert(number, type)


# ---- Parts


def member(code: Emitter, owner: Place, part: c.Member, span: Span) -> Place:
    """A member or a base. One that is a reference is still the place that holds its pointer."""
    type = part.type.qualified(volatile=owner.type.volatile)
    code.at(span)
    if part.is_empty:
        address = code.moved(owner.address, part.offset, ir.Pointer(type.ir))
    else:
        address = code.field(owner.address, part.name)
    return Place(type, address, span, part if part.bits else None, part.is_packed or owner.is_misaligned)


def along(code: Emitter, owner: Place, path: c.Path) -> Place:
    for part in path:
        owner = member(code, owner, part, owner.span)
    return owner


def element(code: Emitter, array: Place, index: Operand | int) -> Place:
    assert isinstance(array.type, c.ArrayOf)
    if isinstance(index, int):
        index = Constant(ir.I64 if index >> 31 else ir.I32, index)
    address = code.at(array.span).index(array.address, index)
    return Place(array.type.element, address, array.span, is_packed=array.is_packed)


def indices(code: Emitter, array: Place, start: int = 0) -> Iterator[Operand]:
    """Each index from `start` on. What the caller emits for a long array lands in a loop."""
    type = array.type
    assert isinstance(type, c.ArrayOf)
    count = type.count - start
    if count <= LONGEST_UNROLLED and count * type.element.ir.size <= 8 * LONGEST_UNROLLED:
        return (Constant(ir.I32, index) for index in range(start, type.count))
    return code.counting(start, Constant(ir.I64, type.count), array.span)


# ---- Whole objects


def copy(code: Emitter, target: Place, source: Place) -> None:
    """Copy an object, scalar by scalar. Each load and store notes the type of the `whole`."""
    is_plain = not (target.is_misaligned or source.is_misaligned)
    for destination, original in _scalars(code, [target, source]):
        start = len(code.ops)
        store(code, destination, load(code, original))
        if is_plain and len(code.ops) == start + 2:
            code.ops[-1].whole = code.ops[-2].whole = target.type.ir


def check_zero_is_null(type: c.CType, span: Span) -> None:
    if any(isinstance(scalar, c.MemberPointer) and scalar.null for scalar in c.scalars_in(type)):
        unsupported("objects that hold pointers to data members and are set to zero as a whole", span)


def clear(code: Emitter, target: Place) -> None:
    """Set every scalar in an object to zero."""
    check_zero_is_null(target.type, target.span)
    for (place,) in _scalars(code, [target]):
        store(code, place, zero(place.type.ir))


def _scalars(code: Emitter, objects: list[Place]) -> Iterator[list[Place]]:
    """Walk through objects of one type together."""
    pending = [iter([objects])]
    while pending:
        found = next(pending[-1], None)
        if found is None:
            pending.pop()
        elif is_in_memory(found[0].type):
            pending.append(_parts(code, found))
        else:
            yield found


def _half_of(code: Emitter, wide: Place, half: str, word: c.CType) -> Place:
    """The low or the high word of a 128-bit integer."""
    return replace(wide, type=word, address=code.at(wide.span).field(wide.address, half))


def _as_words(code: Emitter, union: Place, words: c.ArrayOf) -> Place:
    """A union, seen as an array of words."""
    address = code.cast(union.address, ir.Pointer(words.element.ir))
    return replace(union, type=words.qualified(volatile=union.type.volatile), address=address)


def _parts(code: Emitter, objects: list[Place]) -> Iterator[list[Place]]:
    """Walk through the members or the elements of several objects of one type, side by side."""
    type = objects[0].type
    if isinstance(type, c.ArrayOf):
        for index in indices(code, objects[0]):
            yield [element(code, array, index) for array in objects]
    elif not isinstance(type, c.Structure):
        for half in c.WIDE.fields:
            word = c.UNSIGNED_LONG.qualified(volatile=any(wide.type.volatile for wide in objects))
            yield [_half_of(code, wide, half, word) for wide in objects]
    elif type.record.is_union:  # Nothing says which member is alive, so take its bytes.
        word = c.OF_SCALAR[_word_of(min(type.ir.alignment, 8))]
        words = c.array_of(word, type.ir.size // word.ir.size)
        yield [_as_words(code, union, words) for union in objects]
    else:
        for part in _units(type.record):
            yield [member(code, owner, part, owner.span) for owner in objects]


def _units(record: c.Record) -> list[c.Member]:
    """A class's parts, with a unit of bit-fields as one. A derived class may own the last unit's end."""
    units = {}
    for part in (part for part in record.members.values() if not part.is_empty):
        if part.bits and part.offset + part.storage.ir.size <= record.used_bytes:
            part = replace(part, type=part.storage, bits=None)
        units[part.offset, part.type, part.bits] = part
    return list(units.values())
