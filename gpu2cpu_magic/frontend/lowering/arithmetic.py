"""Arithmetic, comparisons and conversions, on operands that have been worked out."""

from __future__ import annotations

from typing import NamedTuple

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.nodes import Constant, Operand, defined_by, zero
from ..semantics import c_types as c
from ..text.vocabulary import COMPARING, ON_INTEGERS, ON_NUMBERS
from . import wide
from .emitter import Emitter

ARITHMETIC_OPERATORS = {f"operator{symbol}{ending}" for symbol in "+-*" for ending in ("", "=")}


class Product(NamedTuple):
    """A float product that is not yet emitted, as it may be fused into an addition."""

    left: Operand
    right: Operand
    span: Span


def fuses(code: Emitter, type: c.CType, span: Span) -> bool:
    """Whether `a * b + c` is one `fma` there. The library's polynomials depend on that for their accuracy."""
    return c.is_float(type) and (code.unit.fuses or span.source.is_library)


def convert(code: Emitter, operand: Operand, source: c.CType, target: c.CType) -> Operand:
    """A scalar, as one of another type."""
    if target.ir is c.WIDE or source.ir is c.WIDE:
        return wide.convert(code, operand, source, target)
    if source.plain == c.NULLPTR:
        return zero(target.ir)
    if isinstance(target.ir, ir.Pointer):
        if ir.is_pointer(operand.type):
            return code.cast(operand, target.ir)
        is_null = isinstance(operand, Constant) and not operand.value
        return zero(target.ir) if is_null else code.value("pointer", target.ir, code.convert(operand, ir.U64))
    operand = code.address(operand)
    if target.ir is ir.BOOL and operand.type is not ir.BOOL:
        return code.fold("ne", operand, zero(operand.type))
    return code.convert(operand, target.ir)


def prefix(code: Emitter, symbol: str, operand: Operand, type: c.CType) -> Operand:
    if type.ir is c.WIDE:
        return wide.prefix(code, symbol, operand)
    return code.fold("neg" if symbol == "-" else "not", operand)


def binary(
    code: Emitter, symbol: str, left: Operand | Product, right: Operand | Product, type: c.CType, span: Span
) -> Operand:
    """Combine two operands, of which the left has that type."""
    if isinstance(left, Product) or isinstance(right, Product):
        return _fused(code, symbol, left, right, span)
    code.at(span)
    if type.ir is c.WIDE:
        return wide.binary(code, symbol, left, right, type)
    if isinstance(type, c.PointerTo | c.NullPointer):
        return _on_pointers(code, symbol, left, right, type)
    if symbol in COMPARING:
        return code.fold(COMPARING[symbol], left, right)
    result = code.fold(ON_NUMBERS.get(symbol) or ON_INTEGERS[symbol], left, right)
    return _marked(code, result) if fuses(code, type, span) else result


def _marked(code: Emitter, result: Operand) -> Operand:
    """In the user's own `+`, `-` or `*`, its partner may be in another: see `fuse_operators.py`."""
    routine = code.routine
    is_users_operator = routine and routine.name in ARITHMETIC_OPERATORS and not routine.is_library
    if is_users_operator and (op := defined_by(result, "mul", "add", "sub")):
        op.attributes["fusable"] = 1
    return result


def _fused(
    code: Emitter, symbol: str, left: Operand | Product, right: Operand | Product, span: Span
) -> Operand:
    """`x * y + z` as one `fma`, as in nvcc. Forming it here makes every later stage round alike."""
    product, z = (left, right) if isinstance(left, Product) else (right, left)
    assert isinstance(product, Product)
    if isinstance(z, Product):
        z = _marked(code, code.at(z.span).fold("mul", z.left, z.right))
    x, y, _ = product
    code.at(span)
    if symbol == "-" and product is left:
        z = code.fold("neg", z)
    elif symbol == "-":
        x = code.fold("neg", x)
    return code.fold("fma", x, y, z)


def _on_pointers(code: Emitter, symbol: str, left: Operand, right: Operand, type: c.CType) -> Operand:
    if symbol in COMPARING:
        return code.fold(COMPARING[symbol], code.address(left), code.address(right))
    assert isinstance(type, c.PointerTo)
    if ir.is_pointer(right.type):
        bytes = code.convert(code.fold("sub", code.address(left), code.address(right)), ir.I64)
        return code.fold("div", bytes, Constant(ir.I64, type.target.ir.size))
    if symbol == "-":
        right = code.fold("neg", right if ir.scalar_of(right.type).is_signed else code.convert(right, ir.I64))
    return code.value("index", type.ir, left, right)
