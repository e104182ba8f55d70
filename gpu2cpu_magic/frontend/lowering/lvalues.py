"""Reading and writing objects, and finding their parts."""

from collections.abc import Iterator
from dataclasses import replace

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.arithmetic import fit
from ...ir.nodes import Constant, Operand, Region, zero
from ..errors import fail
from ..semantics import c_types as c
from .emitter import Emitter, Place, Rvalue, Term

LONGEST_UNROLLED = 64  # Elements of an array that is copied or cleared. A longer one gets a loop.


def read(code: Emitter, term: Term) -> Rvalue:
    """The value of a term. An array decays to a pointer."""
    if isinstance(term, Rvalue):
        return term
    type = term.type
    if isinstance(type, c.ArrayOf):
        return Rvalue(c.PointerTo(type.element), term.address, term.span)
    if isinstance(type, c.Structure):
        return Rvalue(type, term.address, term.span)
    value = term.known or code.at(term.span).load(term.address, type.volatile)
    if term.bits:
        value = term.known or code.convert(_extract(code, value, term.bits), type.ir)
        if term.bits.width < 32 and c.is_integer(type) and type.ir.size >= 4 and not type.enumeration:
            return Rvalue(c.INT, code.convert(value, ir.I32), term.span)
        if term.bits.width == 32 and c.is_integer(type) and not type.enumeration:
            promoted = c.INT if type.ir.is_signed else c.UNSIGNED
            return Rvalue(promoted, code.convert(value, promoted.ir), term.span)
    return Rvalue(type.plain, value, term.span)


def with_origin(code: Emitter, term: Term) -> Rvalue:
    """The value, which a reference can still trace to its place."""
    return replace(read(code, term), origin=term if isinstance(term, Place) else None)


def unpromoted(code: Emitter, value: Rvalue) -> Rvalue:
    """A bit-field is read as an `int`, for arithmetic. As an argument it has its declared type."""
    if not (value.origin and value.origin.bits):
        return value
    type = value.origin.type.plain
    return replace(value, type=type, operand=code.convert(value.operand, type.ir))


def object_of(value: Rvalue) -> Place:
    """Of a value that is in memory."""
    return value.origin or Place(value.type, value.operand, value.span, is_temporary=True)


def referent(code: Emitter, place: Place) -> Place:
    """What a variable or a member stands for, if it is a reference."""
    if not isinstance(place.type, c.ReferenceTo):
        return place
    return Place(place.type.target, code.at(place.span).load(place.address), place.span)


def write(code: Emitter, place: Place, value: Rvalue) -> Place:
    """Store a value that has the place's type. Gives the place, which can be read back without a load."""
    if isinstance(place.type, c.Structure):
        copy(code, place, Place(value.type, value.operand, value.span))
        return place
    code.at(place.span)
    stored = known = value.operand
    if place.bits:
        stored = _insert(code, code.load(place.address, place.type.volatile), stored, place.bits)
        known = code.convert(_extract(code, stored, place.bits), place.type.ir)
    code.store(place.address, stored, place.type.volatile)
    return Place(place.type, place.address, place.span, place.bits, known, place.is_temporary)


def take_over(code: Emitter, place: Place, value: Rvalue) -> None:
    """Gives a new object the value of a temporary. One that may know its own address is built in place."""
    is_in_place = c.keeps_its_address(place.type) and value.is_fresh and code.is_temporary(value.operand)
    if not (is_in_place and code.relocate(value.operand, place.address)):
        write(code, place, value)


def _extract(code: Emitter, unit: Operand, bits: c.Bits) -> Operand:
    """Shift the field to the top and back down, which extends its sign if it has one."""
    type = ir.scalar_of(unit.type)
    top = code.fold("shl", unit, Constant(type, type.bits - bits.shift - bits.width))
    return code.fold("shr", top, Constant(type, type.bits - bits.width))


def _insert(code: Emitter, unit: Operand, value: Operand, bits: c.Bits) -> Operand:
    type, mask = ir.scalar_of(unit.type), ((1 << bits.width) - 1) << bits.shift
    shifted = code.fold("shl", code.convert(value, type), Constant(type, bits.shift))
    field = code.fold("and", shifted, Constant(type, fit(type, mask)))
    return code.fold("or", code.fold("and", unit, Constant(type, fit(type, ~mask))), field)


def address_of(code: Emitter, place: Place, span: Span) -> Rvalue:
    if place.bits:
        fail("type", "a bit-field has no address", span)
    type = c.PointerTo(place.type)
    return Rvalue(type, code.at(span).cast(place.address, type.ir), span)


def member(code: Emitter, owner: Place, part: c.Member, span: Span) -> Place:
    type, code = (
        part.type.qualified(owner.type.const and not part.is_mutable, owner.type.volatile),
        code.at(span),
    )
    address = (
        code.cast(owner.address, ir.Pointer(type.ir))
        if part.is_empty
        else code.field(owner.address, part.name)
    )
    return Place(type, address, span, part.bits, is_temporary=owner.is_temporary, is_moved=owner.is_temporary)


def element(code: Emitter, array: Place, subscript: Operand) -> Place:
    assert isinstance(array.type, c.ArrayOf)
    address, is_moved = code.at(array.span).index(array.address, subscript), array.is_temporary
    return Place(array.type.element, address, array.span, is_temporary=is_moved, is_moved=is_moved)


def nth(code: Emitter, array: Place, position: int) -> Place:
    return element(code, array, Constant(ir.I64 if position >> 31 else ir.I32, position))


def copy(code: Emitter, target: Place, source: Place) -> None:
    for to, of in _scalars(code, [target, source]):
        value = read(code, of)
        code.ops[-1].whole = target.type.ir
        write(code, to, value)
        code.ops[-1].whole = target.type.ir


def clear(code: Emitter, target: Place) -> None:
    for (place,) in _scalars(code, [target]):
        write(code, place, Rvalue(place.type, zero(place.type.ir), place.span))


def _scalars(code: Emitter, objects: list[Place]) -> Iterator[list[Place]]:
    """Walk through objects of one type together. What the caller emits for a long array lands in a loop."""
    pending = [iter([objects])]
    while pending:
        found = next(pending[-1], None)
        if found is None:
            pending.pop()
        elif isinstance(found[0].type, c.Structure | c.ArrayOf):
            pending.append(parts(code, found))
        else:
            yield found


def parts(code: Emitter, objects: list[Place]) -> Iterator[list[Place]]:
    match objects[0].type:
        case c.Structure(record) if record.is_union:  # Nothing says which member is alive, so take its bytes.
            word = c.OF_SCALAR[ir.SCALARS[f"u{8 * min(record.ir.alignment, 8)}"]]
            words = c.array_of(word, record.ir.size // word.ir.size)
            pointer = ir.Pointer(word.ir)
            yield [
                Place(
                    words.qualified(volatile=each.type.volatile), code.cast(each.address, pointer), each.span
                )
                for each in objects
            ]
        case c.Structure(record):
            for part in {
                (each.offset, each.storage): each for each in record.members.values() if not each.is_empty
            }.values():
                whole = replace(part, type=part.storage, bits=None) if part.bits else part
                yield [member(code, each, whole, each.span) for each in objects]
        case c.ArrayOf(count=count) as type:
            is_short = count <= LONGEST_UNROLLED and type.ir.size <= 8 * LONGEST_UNROLLED
            constants = (Constant(ir.I32, each) for each in range(count))
            for subscript in constants if is_short else _count_up(code, count, objects[0].span):
                yield [element(code, each, subscript) for each in objects]


def _count_up(code: Emitter, count: int, span: Span) -> Iterator[Operand]:
    """Yields once, from within the body of `for (long i = 0; i < count; i++)`."""
    counter = code.at(span).local(ir.I64)
    code.store(counter, zero(ir.I64))
    with code.inside(Region()) as test:
        code.emit("yield", code.fold("lt", code.load(counter), Constant(ir.I64, count)))
    with code.region(span) as body:
        yield code.load(counter)
    with code.inside(Region()) as step:
        code.store(counter, code.fold("add", code.load(counter), Constant(ir.I64, 1)))
    code.emit("while", regions=[test, body, step])
