"""The built-in operators: arithmetic, comparisons and pointer arithmetic, on operands that are already
values.
"""

from typing import NoReturn

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.nodes import Constant, Operand, defined_by
from ...wording import series
from ..c99 import varying_arrays
from ..errors import fail
from ..semantics import access, declarators
from ..semantics import c_types as c
from ..semantics.checks import host_constants
from ..syntax.vocabulary import COMPARING, ON_INTEGERS, ON_NUMBERS
from . import conversions
from .callees import function_pointers
from .emitter import Emitter, Lvalue, Rvalue, Term

ARITHMETIC_OPERATORS = {f"operator{symbol}{ending}" for symbol in "+-*" for ending in ("", "=")}


def refuse(symbol: str, span: Span, *operands: Rvalue | Lvalue) -> NoReturn:
    """Fail because no operator takes these operands."""
    types = [operand.type for operand in operands]
    notes = []
    if symbol == "%" and all(map(c.is_number, types)):
        notes.append("use `fmodf` or `fmod`")
    if any(map(c.library_name, types)):
        notes.append("CUDA has no operators for vector types; define your own, or work on each member")
    fail("type", f"`{symbol}` cannot be used on {series(f'`{type}`' for type in types)}", span, *notes)


def _promoted(code: Emitter, symbol: str, value: Rvalue, span: Span, integer: bool) -> Rvalue:
    type = value.type
    if not c.is_number(type) or c.is_scoped_enum(type) or (integer and type.ir.is_float):
        refuse(symbol, span, value)
    return conversions.implicit(code, value, c.promoted(type))


def unary(code: Emitter, symbol: str, value: Rvalue, span: Span) -> Rvalue:
    if symbol == "!":
        operand = conversions.to_bool(code, value)
        return Rvalue(c.BOOL, code.at(span).fold("not", operand), span)
    if symbol == "+" and isinstance(value.type, c.PointerTo | c.FunctionPointer):
        return value
    value = _promoted(code, symbol, value, span, integer=symbol == "~")
    if symbol == "+":
        return value
    return Rvalue(value.type, code.at(span).fold("neg" if symbol == "-" else "not", value.operand), span)


def binary(code: Emitter, symbol: str, left: Rvalue, right: Rvalue, span: Span) -> Rvalue:
    if symbol in ("==", "!=") and (shared := function_pointers.common_type(left, right)):
        a, b = (conversions.implicit(code, side, shared).operand for side in (left, right))
        return Rvalue(c.BOOL, code.at(span).fold(COMPARING[symbol], a, b), span)
    if isinstance(left.type, c.PointerTo) or isinstance(right.type, c.PointerTo):
        return _on_pointers(code, symbol, left, right, span)
    if not c.is_number(left.type) or not c.is_number(right.type):
        refuse(symbol, span, left, right)
    type = c.promoted(left.type) if symbol in ("<<", ">>") else c.common_type(left.type, right.type)
    if c.is_scoped_enum(left.type) or c.is_scoped_enum(right.type):
        if symbol not in COMPARING or left.type != right.type:
            refuse(symbol, span, left, right)
    elif symbol in ON_INTEGERS and (left.type.ir.is_float or right.type.ir.is_float):
        refuse(symbol, span, left, right)
    a, b = (code.at(side.span).convert(side.operand, type.ir) for side in (left, right))
    code.at(span)
    if symbol in COMPARING:
        return Rvalue(c.BOOL, code.fold(COMPARING[symbol], a, b), span)
    if symbol in ("+", "-") and (fused := _fused(code, symbol, a, b, left, right)):
        return Rvalue(type, fused, span)
    # The library's polynomials depend on fusion for their accuracy.
    fuses = type.ir.is_float and (code.compilation.fuses or span.source.is_library)
    result = code.fold(ON_NUMBERS.get(symbol) or ON_INTEGERS[symbol], a, b)
    if fuses and _is_in_an_operator(code) and (op := defined_by(result, "mul", "add", "sub")):
        # Its partner may be in another operator: see `passes/normalise/fuse_operators.py`.
        op.attributes["fusable"] = 1
    return Rvalue(type, result, span, fuses and symbol == "*")


def _is_in_an_operator(code: Emitter) -> bool:
    """Whether this is the body of the user's own `+`, `-` or `*`."""
    return bool(code.routine and not code.routine.is_library and code.routine.name in ARITHMETIC_OPERATORS)


def _fused(code: Emitter, symbol: str, a: Operand, b: Operand, left: Rvalue, right: Rvalue) -> Operand | None:
    """`x * y + z` as one `fma`, as in nvcc. Forming it here makes every later stage round alike."""
    on_left = defined_by(a, "mul") if left.is_product else None
    product = on_left or (defined_by(b, "mul") if right.is_product else None)
    if product is None:
        return None
    code.retract(product)
    x, y = product.operands
    z = b if on_left else a
    if symbol == "-" and on_left:
        z = code.fold("neg", z)
    elif symbol == "-":
        x = code.fold("neg", x)
    return code.fold("fma", x, y, z)


def _on_pointers(code: Emitter, symbol: str, left: Rvalue, right: Rvalue, span: Span) -> Rvalue:
    """Lower a binary operator of which at least one operand is a pointer ([expr.add], [expr.rel])."""
    if symbol == "+" and c.is_integer(left.type):
        left, right = right, left
    if symbol in ("+", "-") and isinstance(left.type, varying_arrays.VaryingArray):
        return varying_arrays.moved(code, symbol, left, right, span)
    if symbol in ("+", "-") and isinstance(left.type, c.PointerTo) and c.is_integer(right.type):
        declarators.size_of(left.type.target, span)
        steps = _promoted(code, symbol, right, span, integer=True).operand
        code.at(span)
        if symbol == "-":
            is_signed = ir.scalar_of(steps.type).is_signed
            steps = code.fold("neg", steps if is_signed else code.convert(steps, ir.I64))
        return Rvalue(left.type, code.value("index", left.type.ir, left.operand, steps), span)
    shared = common_pointer(left, right)
    is_difference = symbol == "-" and left.type.ir == right.type.ir
    if shared is None or not (symbol in COMPARING or is_difference):
        refuse(symbol, span, left, right)
    has_null = conversions.is_null(left) or conversions.is_null(right)
    if has_null and symbol not in ("==", "!=") and access.in_immediate_context(code.scope):
        refuse(symbol, span, left, right)
    if None in (conversions.category_of(side, shared) for side in (left, right)):  # One points to a base.
        left, right = (conversions.implicit(code, side, shared) for side in (left, right))
    a, b = (conversions.explicit(code, side, c.UNSIGNED_LONG, span).operand for side in (left, right))
    code.at(span)
    if symbol in COMPARING:
        return Rvalue(c.BOOL, code.fold(COMPARING[symbol], a, b), span)
    size = Constant(ir.I64, declarators.size_of(shared.target, span))
    return Rvalue(c.LONG, code.fold("div", code.convert(code.fold("sub", a, b), ir.I64), size), span)


def common_pointer(left: Rvalue, right: Rvalue) -> c.PointerTo | None:
    """The pointer type that both convert to, if there is one."""
    pointers = [side.type for side in (left, right) if isinstance(side.type, c.PointerTo)]
    const = any(pointer.target.const for pointer in pointers)
    volatile = any(pointer.target.volatile for pointer in pointers)
    for pointer in sorted(pointers, key=lambda type: type == c.NULLPTR):
        shared = c.PointerTo(pointer.target.qualified(const, volatile))
        if all(conversions.rank_of(side, shared, may_construct=False) for side in (left, right)):
            return shared
    return None


def subscript(code: Emitter, pointer: Rvalue, index: Rvalue, span: Span) -> Term:
    if isinstance(index.type, c.PointerTo):
        pointer, index = index, pointer
    if isinstance(pointer.type, varying_arrays.VaryingArray):
        return varying_arrays.element(code, pointer, index, span)
    return element_of(code, pointer, index, span)


def element_of(code: Emitter, pointer: Rvalue, index: Rvalue, span: Span) -> Lvalue:
    if not isinstance(pointer.type, c.PointerTo):
        message = f"`{pointer.type}` is neither an array nor a pointer, so it has no elements"
        fail("type", message, pointer.span)
    if not c.is_integer(index.type):
        fail("type", f"a subscript must be an integer, not `{index.type}`", index.span)
    declarators.size_of(pointer.type.target, span)
    steps = _promoted(code, "[]", index, span, integer=True).operand
    host_constants.check_subscript(code, pointer, steps, span)
    return Lvalue(pointer.type.target, code.at(span).index(pointer.operand, steps), span)


def dereference(code: Emitter, symbol: str, pointer: Rvalue, span: Span) -> Lvalue:
    if not isinstance(pointer.type, c.PointerTo) or c.is_void(pointer.type.target):
        refuse(symbol, span, pointer)
    target = pointer.type.target
    # `decltype(*p)` needs no size.
    if isinstance(target, c.Structure) and not access.in_immediate_context(code.scope):
        declarators.size_of(target, span)
    return Lvalue(target, code.at(span).cast(pointer.operand, ir.pointer_into(target.ir)), span)
