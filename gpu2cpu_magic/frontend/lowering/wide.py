"""`__int128`, which the IR has not, as two words of 64 bits in memory.

What takes only a few operations is done here. Division and conversions to and from floats are in `wide.cuh`.
"""

from __future__ import annotations

from ...ir import types as ir
from ...ir.nodes import Constant, Operand
from ..semantics import c_types as c
from ..text.vocabulary import ON_INTEGERS
from . import calls
from .emitter import Emitter

Halves = tuple[Operand, Operand]  # The low word, and the high one.
BITS = 64


def _word(number: int) -> Constant:
    return Constant(ir.U64, number % 2**BITS)


def _halves(code: Emitter, address: Operand) -> Halves:
    return code.load(code.field(address, "low")), code.load(code.field(address, "high"))


def _made(code: Emitter, low: Operand, high: Operand) -> Operand:
    address = code.local(c.WIDE)
    code.store(code.field(address, "low"), low)
    code.store(code.field(address, "high"), high)
    return address


def constant(code: Emitter, number: int) -> Operand:
    return _made(code, _word(number), _word(number >> BITS))


def _is_signed(type: c.CType) -> bool:
    return isinstance(type, c.Basic) and type.number.is_signed


def _call(code: Emitter, name: str, returns: c.CType, *operands: Operand) -> Operand:
    assert code.span
    routine = code.unit.library_function(name)
    if returns.ir is not c.WIDE:
        return calls.emit(code, routine, returns, operands, code.span)
    result = code.local(c.WIDE)
    calls.emit(code, routine, c.VOID, [result, *operands], code.span)
    return result


def convert(code: Emitter, operand: Operand, source: c.CType, target: c.CType) -> Operand:
    if source.ir is target.ir:
        return operand
    if c.is_float(source):
        return _call(code, "__wide_from_double", target, code.convert(operand, ir.F64))
    if target.ir is c.WIDE:
        low = code.convert(code.address(operand), ir.U64)
        return _made(code, low, _sign_of(code, low) if _is_signed(source) else _word(0))
    if c.is_float(target):
        name = "__wide_to_float" if target.ir is ir.F32 else "__wide_to_double"
        return _call(code, name, target, operand, Constant(ir.BOOL, int(_is_signed(source))))
    low, high = _halves(code, operand)
    if isinstance(target.ir, ir.Pointer):
        return code.value("pointer", target.ir, low)
    if target.ir is ir.BOOL:
        return code.fold("ne", code.fold("or", low, high), _word(0))
    return code.convert(low, target.ir)


def _sign_of(code: Emitter, word: Operand) -> Operand:
    """All ones if its top bit is set, and otherwise 0."""
    return _shifted(code, "shr", word, _word(BITS - 1), is_signed=True)


def _shifted(
    code: Emitter, operation: str, word: Operand, count: Operand, is_signed: bool = False
) -> Operand:
    type = ir.I64 if is_signed else ir.U64
    return code.convert(code.fold(operation, code.convert(word, type), code.convert(count, type)), ir.U64)


def prefix(code: Emitter, symbol: str, operand: Operand) -> Operand:
    low, high = _halves(code, operand)
    if symbol == "~":
        return _made(code, code.fold("not", low), code.fold("not", high))
    return _made(code, *_difference(code, (_word(0), _word(0)), (low, high)))


def binary(code: Emitter, symbol: str, left: Operand, right: Operand, type: c.CType) -> Operand:
    is_signed = _is_signed(type)
    if symbol in ("/", "%"):
        flags = (Constant(ir.BOOL, int(flag)) for flag in (is_signed, symbol == "%"))
        return _call(code, "__wide_divide", type, left, right, *flags)
    ours, theirs = _halves(code, left), _halves(code, right)
    match symbol:
        case "+":
            low = code.fold("add", ours[0], theirs[0])
            carry = code.convert(code.fold("lt", low, ours[0]), ir.U64)
            return _made(code, low, code.fold("add", code.fold("add", ours[1], theirs[1]), carry))
        case "-":
            return _made(code, *_difference(code, ours, theirs))
        case "*":
            low_by_high = code.fold("mul", ours[0], theirs[1])
            high_by_low = code.fold("mul", ours[1], theirs[0])
            across = code.fold("add", low_by_high, high_by_low)
            high = code.fold("add", code.fold("mul_high", ours[0], theirs[0]), across)
            return _made(code, code.fold("mul", ours[0], theirs[0]), high)
        case "&" | "|" | "^":
            results = [code.fold(ON_INTEGERS[symbol], *pair) for pair in zip(ours, theirs, strict=True)]
            return _made(code, *results)
        case "<<" | ">>":
            return _made(code, *_shift(code, symbol, ours, theirs[0], is_signed))
        case "==" | "!=":
            differences = (code.fold("xor", *pair) for pair in zip(ours, theirs, strict=True))
            return code.fold("eq" if symbol == "==" else "ne", code.fold("or", *differences), _word(0))
    is_less = _is_less(code, *((ours, theirs) if symbol in ("<", ">=") else (theirs, ours)), is_signed)
    return is_less if symbol in ("<", ">") else code.fold("not", is_less)


def _difference(code: Emitter, ours: Halves, theirs: Halves) -> Halves:
    borrow = code.convert(code.fold("lt", ours[0], theirs[0]), ir.U64)
    low = code.fold("sub", ours[0], theirs[0])
    high = code.fold("sub", ours[1], theirs[1])
    return low, code.fold("sub", high, borrow)


def _is_less(code: Emitter, ours: Halves, theirs: Halves, is_signed: bool) -> Operand:
    highs = [code.convert(high, ir.I64 if is_signed else ir.U64) for high in (ours[1], theirs[1])]
    highs_tie = code.fold("eq", *highs)
    low_is_less = code.fold("lt", ours[0], theirs[0])
    high_is_less = code.fold("lt", *highs)
    return code.compute("select", highs_tie, low_is_less, high_is_less)


def _shift(code: Emitter, symbol: str, halves: Halves, count: Operand, is_signed: bool) -> Halves:
    """The bits leave the `first` word for the `second`. From 64 on, none of its own stay in the first."""
    is_left = symbol == "<<"
    (first, second), along, back = (halves, "shl", "shr") if is_left else (halves[::-1], "shr", "shl")
    within, is_far = code.fold("and", count, _word(BITS - 1)), code.fold("ge", count, _word(BITS))
    kept = _shifted(code, along, first, within, is_signed and not is_left)
    # In two steps, as a count of 0 would otherwise shift by the whole width.
    crossing = code.fold(back, code.fold(back, first, _word(1)), code.fold("sub", _word(BITS - 1), within))
    joined = code.fold("or", code.fold(along, second, within), crossing)
    emptied = _sign_of(code, first) if is_signed and not is_left else _word(0)
    first = code.compute("select", is_far, emptied, kept)
    second = code.compute("select", is_far, kept, joined)
    return (first, second) if is_left else (second, first)
