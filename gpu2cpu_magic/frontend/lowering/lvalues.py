"""Reading and writing objects, and finding their parts."""

from collections.abc import Iterator
from dataclasses import replace

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.arithmetic import fit
from ...ir.nodes import Constant, Operand, Region, defined_by, zero
from ..errors import fail
from ..semantics import c_types as c
from .emitter import Emitter, Lvalue, Rvalue, Term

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
    return replace(read(code, term), origin=term if isinstance(term, Lvalue) else None)


def unpromoted(code: Emitter, value: Rvalue) -> Rvalue:
    """The value with a bit-field's declared type, as an argument has it. Arithmetic reads one as an `int`."""
    if not (value.origin and value.origin.bits):
        return value
    type = value.origin.type.plain
    return replace(value, type=type, operand=code.convert(value.operand, type.ir))


def object_of(value: Rvalue) -> Lvalue:
    """The object that holds a value which is in memory."""
    return value.origin or Lvalue(value.type, value.operand, value.span, is_temporary=True)


def referent(code: Emitter, lvalue: Lvalue) -> Lvalue:
    """What a variable or a member stands for, if it is a reference."""
    if not isinstance(lvalue.type, c.ReferenceTo):
        return lvalue
    return Lvalue(lvalue.type.target, code.at(lvalue.span).load(lvalue.address), lvalue.span)


def write(code: Emitter, lvalue: Lvalue, value: Rvalue) -> Lvalue:
    """Store a value that has the place's type. Gives the place, which can be read back without a load."""
    if isinstance(lvalue.type, c.Structure):
        copy(code, lvalue, Lvalue(value.type, value.operand, value.span))
        return lvalue
    code.at(lvalue.span)
    stored = known = value.operand
    if lvalue.bits:
        stored = _insert(code, code.load(lvalue.address, lvalue.type.volatile), stored, lvalue.bits)
        known = code.convert(_extract(code, stored, lvalue.bits), lvalue.type.ir)
    code.store(lvalue.address, stored, lvalue.type.volatile)
    return Lvalue(lvalue.type, lvalue.address, lvalue.span, lvalue.bits, known, lvalue.is_temporary)


def elide_copy(code: Emitter, lvalue: Lvalue, value: Rvalue) -> None:
    """Gives a new object the value of a temporary. One that may know its own address is built in place."""
    is_in_place = c.keeps_its_address(lvalue.type) and value.is_prvalue and code.is_temporary(value.operand)
    if not (is_in_place and code.relocate(value.operand, lvalue.address)):
        write(code, lvalue, value)


def _extract(code: Emitter, unit: Operand, bits: c.Bits) -> Operand:
    """Read a bit-field, by a shift to the top and one back down, which extends its sign if it has one."""
    type = ir.scalar_of(unit.type)
    top = code.fold("shl", unit, Constant(type, type.bits - bits.shift - bits.width))
    return code.fold("shr", top, Constant(type, type.bits - bits.width))


def _insert(code: Emitter, unit: Operand, value: Operand, bits: c.Bits) -> Operand:
    """The unit, with a bit-field in it replaced by the value."""
    type, mask = ir.scalar_of(unit.type), ((1 << bits.width) - 1) << bits.shift
    shifted = code.fold("shl", code.convert(value, type), Constant(type, bits.shift))
    field = code.fold("and", shifted, Constant(type, fit(type, mask)))
    return code.fold("or", code.fold("and", unit, Constant(type, fit(type, ~mask))), field)


def address_of(code: Emitter, lvalue: Lvalue, span: Span) -> Rvalue:
    if lvalue.bits:
        fail("type", "a bit-field has no address", span)
    type = c.PointerTo(lvalue.type)
    return Rvalue(type, code.at(span).cast(lvalue.address, type.ir), span)


def member(code: Emitter, owner: Lvalue, part: c.Member, span: Span) -> Lvalue:
    type = part.type.qualified(owner.type.const and not part.is_mutable, owner.type.volatile)
    code.at(span)
    if part.is_empty:
        address = code.cast(owner.address, ir.Pointer(type.ir))
    else:
        address = code.field(owner.address, part.name)
    is_moved = owner.is_temporary
    return Lvalue(type, address, span, part.bits, is_temporary=is_moved, is_xvalue=is_moved)


def element(code: Emitter, array: Lvalue, subscript: Operand) -> Lvalue:
    assert isinstance(array.type, c.ArrayOf)
    address, is_xvalue = code.at(array.span).index(array.address, subscript), array.is_temporary
    return Lvalue(array.type.element, address, array.span, is_temporary=is_xvalue, is_xvalue=is_xvalue)


def nth(code: Emitter, array: Lvalue, position: int) -> Lvalue:
    return element(code, array, Constant(ir.I64 if position >> 31 else ir.I32, position))


def copy(code: Emitter, target: Lvalue, source: Lvalue) -> None:
    """Copy an object, scalar by scalar. Each load and store notes the type of the `whole`."""
    for destination, original in _scalars(code, [target, source]):
        value = read(code, original)
        code.ops[-1].whole = target.type.ir
        write(code, destination, value)
        code.ops[-1].whole = target.type.ir


def clear(code: Emitter, target: Lvalue) -> None:
    """Set every scalar in an object to zero."""
    for (lvalue,) in _scalars(code, [target]):
        write(code, lvalue, Rvalue(lvalue.type, zero(lvalue.type.ir), lvalue.span))


def _scalars(code: Emitter, objects: list[Lvalue]) -> Iterator[list[Lvalue]]:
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


def parts(code: Emitter, objects: list[Lvalue]) -> Iterator[list[Lvalue]]:
    """Walk through the members or the elements of several objects of one type, side by side."""
    match objects[0].type:
        case c.Structure(record) if record.is_union:  # Nothing says which member is alive, so take its bytes.
            word = c.OF_SCALAR[ir.SCALARS[f"u{8 * min(record.ir.alignment, 8)}"]]
            words = c.array_of(word, record.ir.size // word.ir.size)

            def as_words(union: Lvalue) -> Lvalue:
                address = code.cast(union.address, ir.Pointer(word.ir))
                return Lvalue(words.qualified(volatile=union.type.volatile), address, union.span)

            yield list(map(as_words, objects))
        case c.Structure(record):
            # Bit-fields that share a unit are taken together.
            fields = (part for part in record.members.values() if not part.is_empty)
            units = {(part.offset, part.storage): part for part in fields}
            for part in units.values():
                whole = replace(part, type=part.storage, bits=None) if part.bits else part
                yield [member(code, owner, whole, owner.span) for owner in objects]
        case c.ArrayOf(count=count) as type:
            is_short = count <= LONGEST_UNROLLED and type.ir.size <= 8 * LONGEST_UNROLLED
            constants = (Constant(ir.I32, at) for at in range(count))
            for subscript in constants if is_short else _count_up(code, count, objects[0].span):
                yield [element(code, array, subscript) for array in objects]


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


def unread(code: Emitter, value: Rvalue) -> Lvalue:
    """The object that a value came from. Its load is taken back, as the object may not have a value yet."""
    lvalue, load = object_of(value), defined_by(value.operand, "load")
    is_own_load = load and load.operands[0] is lvalue.address and not lvalue.known
    if is_own_load and not isinstance(lvalue.type, c.Structure | c.ArrayOf):
        code.retract(load)
    return lvalue
