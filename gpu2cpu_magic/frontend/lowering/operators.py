"""Arithmetic, comparisons and pointer arithmetic, on operands that are already values."""

from __future__ import annotations

from typing import NoReturn

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.nodes import Constant, Operand, defined_by
from ..c99 import varying_arrays
from ..errors import fail
from ..semantics import access, declarators
from ..semantics import c_types as c
from ..semantics.checks import host_constants
from ..syntax.vocabulary import COMPARING, ON_INTEGERS, ON_NUMBERS
from . import conversions
from .callees import function_pointers
from .emitter import Emitter, Place, Rvalue, Term

ARITHMETIC_OPERATORS = {f"operator{symbol}{ending}" for symbol in "+-*" for ending in ("", "=")}


def refuse(code: Emitter, symbol: str, span: Span, *operands: Rvalue | Place) -> NoReturn:
    types = [each.type for each in operands]
    notes = ["use `fmodf` or `fmod`"] * (symbol == "%" and all(map(c.is_number, types)))
    notes += ["CUDA has no operators for vector types; define your own, or work on each member"] * any(
        map(c.library_name, types)
    )
    fail("type", f"`{symbol}` cannot be used on {' and '.join(f'`{each}`' for each in types)}", span, *notes)


def _promoted(code: Emitter, symbol: str, value: Rvalue, span: Span, integer: bool) -> Rvalue:
    type = value.type
    if not c.is_number(type) or c.is_scoped_enum(type) or (integer and type.ir.is_float):
        refuse(code, symbol, span, value)
    return conversions.implicit(code, value, c.promoted(type))


def unary(code: Emitter, symbol: str, value: Rvalue, span: Span) -> Rvalue:
    if symbol == "!":
        operand = conversions.truth(code, value)
        return Rvalue(c.BOOL, code.at(span).fold("not", operand), span)
    if symbol == "+" and isinstance(value.type, c.PointerTo | c.FunctionPointer):
        return value
    value = _promoted(code, symbol, value, span, integer=symbol == "~")
    if symbol == "+":
        return value
    return Rvalue(value.type, code.at(span).fold("neg" if symbol == "-" else "not", value.operand), span)


def binary(code: Emitter, symbol: str, left: Rvalue, right: Rvalue, span: Span) -> Rvalue:
    if symbol in ("==", "!=") and (shared := function_pointers.common_type(left, right)):
        a, b = (conversions.implicit(code, each, shared).operand for each in (left, right))
        return Rvalue(c.BOOL, code.at(span).fold(COMPARING[symbol], a, b), span)
    if isinstance(left.type, c.PointerTo) or isinstance(right.type, c.PointerTo):
        return _on_pointers(code, symbol, left, right, span)
    if not c.is_number(left.type) or not c.is_number(right.type):
        refuse(code, symbol, span, left, right)
    type = c.promoted(left.type) if symbol in ("<<", ">>") else c.common_type(left.type, right.type)
    if c.is_scoped_enum(left.type) or c.is_scoped_enum(right.type):
        if symbol not in COMPARING or left.type != right.type:
            refuse(code, symbol, span, left, right)
    elif symbol in ON_INTEGERS and (left.type.ir.is_float or right.type.ir.is_float):
        refuse(code, symbol, span, left, right)
    a, b = (code.at(each.span).convert(each.operand, type.ir) for each in (left, right))
    code.at(span)
    if symbol in COMPARING:
        return Rvalue(c.BOOL, code.fold(COMPARING[symbol], a, b), span)
    if symbol in ("+", "-") and (fused := _fused(code, symbol, a, b, left, right)):
        return Rvalue(type, fused, span)
    # The library's polynomials depend on fusion for their accuracy.
    fuses = type.ir.is_float and (code.scope.top.compilation.fuses or span.source.is_library)
    result = code.fold(ON_NUMBERS.get(symbol) or ON_INTEGERS[symbol], a, b)
    if fuses and _is_in_an_operator(code) and (op := defined_by(result, "mul", "add", "sub")):
        op.attributes["fusable"] = (
            1  # Its partner may be in another: see `passes/normalise/fuse_operators.py`.
        )
    return Rvalue(type, result, span, fuses and symbol == "*")


def _is_in_an_operator(code: Emitter) -> bool:
    return bool(code.routine and not code.routine.is_library and code.routine.name in ARITHMETIC_OPERATORS)


def _fused(code: Emitter, symbol: str, a: Operand, b: Operand, left: Rvalue, right: Rvalue) -> Operand | None:
    """`x * y + z` as one `fma`, as in nvcc. Forming it here makes every later stage round alike."""
    on_left = defined_by(a, "mul") if left.is_product else None
    product = on_left or (defined_by(b, "mul") if right.is_product else None)
    if product is None:
        return None
    code.retract(product)
    (x, y), z = product.operands, b if on_left else a
    if symbol == "-":
        x, z = (x, code.fold("neg", z)) if on_left else (code.fold("neg", x), z)
    return code.fold("fma", x, y, z)


def _on_pointers(code: Emitter, symbol: str, left: Rvalue, right: Rvalue, span: Span) -> Rvalue:
    if symbol == "+" and c.is_integer(left.type):
        left, right = right, left
    if symbol in ("+", "-") and isinstance(left.type, varying_arrays.Rows):
        return varying_arrays.moved(code, symbol, left, right, span)
    if symbol in ("+", "-") and isinstance(left.type, c.PointerTo) and c.is_integer(right.type):
        declarators.size_of(left.type.target, span)
        steps = _promoted(code, symbol, right, span, integer=True).operand
        code.at(span)
        if symbol == "-":
            steps = code.fold(
                "neg", steps if ir.scalar_of(steps.type).is_signed else code.convert(steps, ir.I64)
            )
        return Rvalue(left.type, code.value("index", left.type.ir, left.operand, steps), span)
    shared = common_pointer(left, right)
    is_difference = symbol == "-" and left.type.ir == right.type.ir
    if shared is None or not (symbol in COMPARING or is_difference):
        refuse(code, symbol, span, left, right)
    has_null = conversions.is_null(left) or conversions.is_null(right)
    if has_null and symbol not in ("==", "!=") and access.is_asking(code.scope):
        refuse(code, symbol, span, left, right)
    if any(conversions.match(each, shared) is None for each in (left, right)):  # One points to a base.
        left, right = (conversions.implicit(code, each, shared) for each in (left, right))
    a, b = (conversions.explicit(code, each, c.UNSIGNED_LONG, span).operand for each in (left, right))
    code.at(span)
    if symbol in COMPARING:
        return Rvalue(c.BOOL, code.fold(COMPARING[symbol], a, b), span)
    size = Constant(ir.I64, declarators.size_of(shared.target, span))
    return Rvalue(c.LONG, code.fold("div", code.convert(code.fold("sub", a, b), ir.I64), size), span)


def common_pointer(left: Rvalue, right: Rvalue) -> c.PointerTo | None:
    """The pointer type that both convert to, if there is one."""
    pointers = [each.type for each in (left, right) if isinstance(each.type, c.PointerTo)]
    const, volatile = any(p.target.const for p in pointers), any(p.target.volatile for p in pointers)
    for pointer in sorted(pointers, key=lambda each: each == c.NULLPTR):
        shared = c.PointerTo(pointer.target.qualified(const, volatile))
        if all(conversions.fit(each, shared, may_construct=False) for each in (left, right)):
            return shared
    return None


def subscript(code: Emitter, pointer: Rvalue, index: Rvalue, span: Span) -> Term:
    if isinstance(index.type, c.PointerTo):
        pointer, index = index, pointer
    if isinstance(pointer.type, varying_arrays.Rows):
        return varying_arrays.element(code, pointer, index, span)
    return element_of(code, pointer, index, span)


def element_of(code: Emitter, pointer: Rvalue, index: Rvalue, span: Span) -> Place:
    if not isinstance(pointer.type, c.PointerTo):
        fail(
            "type", f"`{pointer.type}` is neither an array nor a pointer, so it has no elements", pointer.span
        )
    if not c.is_integer(index.type):
        fail("type", f"a subscript must be an integer, not `{index.type}`", index.span)
    declarators.size_of(pointer.type.target, span)
    steps = _promoted(code, "[]", index, span, integer=True).operand
    host_constants.check_subscript(code, pointer, steps, span)
    return Place(pointer.type.target, code.at(span).index(pointer.operand, steps), span)


def dereference(code: Emitter, symbol: str, pointer: Rvalue, span: Span) -> Place:
    if not isinstance(pointer.type, c.PointerTo) or c.is_void(pointer.type.target):
        refuse(code, symbol, span, pointer)
    target = pointer.type.target
    if isinstance(target, c.Structure) and not access.is_asking(code.scope):  # `decltype(*p)` needs no size.
        declarators.size_of(target, span)
    return Place(target, code.at(span).cast(pointer.operand, ir.pointer_into(target.ir)), span)
