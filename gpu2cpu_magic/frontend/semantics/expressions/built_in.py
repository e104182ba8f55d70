"""The built-in operators on numbers and pointers ([expr]), which convert their operands to one type."""

from __future__ import annotations

from typing import NoReturn

from ....diagnostics import Span
from ....wording import series
from ...errors import ill_formed, unsupported
from ...text.vocabulary import COMPARING, ON_INTEGERS
from .. import c_types as c
from .. import tree
from ..conversions import initialisation, standard, values
from ..conversions.ranking import is_qualification
from ..declarations import declarators
from ..names.scopes import Scope
from ..substitution import tolerate
from ..tree import LVALUE, XVALUE, Expression
from . import member_pointers

OF_INTEGERS = (*ON_INTEGERS, "~")
SHIFTS = ("<<", ">>")


def is_assignment(symbol: str) -> bool:
    return symbol.endswith("=") and symbol not in COMPARING


def refuse(symbol: str, span: Span, *operands: Expression) -> NoReturn:
    """Fail because no operator takes these operands."""
    types = [c.as_operand(operand.type) for operand in operands]
    notes = []
    if symbol == "%" and all(map(c.is_number, types)):
        notes.append("use `fmodf` or `fmod`")
    if any(map(c.library_name, types)):
        notes.append("CUDA has no operators for vector types; define your own, or work on each member")
    ill_formed(f"`{symbol}` cannot be used on {series(f'`{type}`' for type in types)}", span, *notes)


def _is_operand(symbol: str, type: c.CType) -> bool:
    """Whether the arithmetic operator takes that type."""
    return c.is_arithmetic(type) and not (type.number.is_float and symbol in OF_INTEGERS)


def promoted(value: Expression) -> Expression:
    return values.converted(value, values.promoted_type(value))


# ---- One operand


def unary(symbol: str, operand: Expression, scope: Scope, span: Span) -> Expression:
    if symbol == "&":
        return _address_of(operand, span)
    if symbol == "!":
        return tree.Prefix(c.BOOL, span, initialisation.to_bool(operand, scope), symbol)
    value = values.read(operand, scope)
    if symbol == "*":
        return dereference(symbol, value, span)
    if symbol == "+" and isinstance(value.type, c.PointerTo):
        return value
    if not _is_operand(symbol, value.type):
        refuse(symbol, span, value)
    value = promoted(value)
    if symbol == "+":
        return tree.Convert(value.type, span, value) if values.bit_field_of(value) else value
    return tree.Prefix(value.type, span, value, symbol)


def _address_of(operand: Expression, span: Span) -> Expression:
    if isinstance(operand, tree.OverloadSet):
        return operand
    if operand.category is not LVALUE:
        ill_formed("this is a value and not an object, so it has no address", operand.span)
    if values.bit_field_of(operand):
        ill_formed("a bit-field has no address", span)
    return tree.AddressOf(c.PointerTo(operand.type), span, operand)


def dereference(symbol: str, pointer: Expression, span: Span) -> Expression:
    if not isinstance(pointer.type, c.PointerTo) or c.is_void(pointer.type.target):
        refuse(symbol, span, pointer)
    return values.pointee(pointer, span)


# ---- Two operands


def binary(symbol: str, left: Expression, right: Expression, scope: Scope, span: Span) -> Expression:
    if symbol == "[]":
        return subscript(left, right, scope, span)
    if symbol == "=":
        return _assign(left, right, scope, span)
    if is_assignment(symbol):
        return _update(symbol[:-1], left, right, scope, span)
    if symbol == ",":
        first = values.discarded(left, scope)
        values.check_typed(right)
        return tree.Binary(right.type, span, symbol, first, right, category=right.category)
    if symbol in ("&&", "||"):
        left, right = initialisation.to_bool(left, scope), initialisation.to_bool(right, scope)
        return tree.Binary(c.BOOL, span, symbol, left, right)
    if isinstance(right, tree.OverloadSet) and c.function_of(left.type):
        right = standard.apply(right, c.decayed(left.type), scope)
    left, right = values.read(left, scope), values.read(right, scope)
    if not (c.is_number(left.type) and c.is_number(right.type)):
        return _on_pointers(symbol, left, right, scope, span)
    if symbol in COMPARING and c.is_scoped_enum(left.type) and left.type == right.type:
        type = c.promoted(left.type)
    elif not (_is_operand(symbol, left.type) and _is_operand(symbol, right.type)):
        refuse(symbol, span, left, right)
    else:
        type = _common_type(symbol, left, right)
    result = c.BOOL if symbol in COMPARING else type
    return tree.Binary(result, span, symbol, values.converted(left, type), values.converted(right, type))


def _common_type(symbol: str, left: Expression, right: Expression) -> c.Basic:
    """The type that the arithmetic is done in. That of a shift depends only on its left side."""
    type = values.promoted_type(left)
    return type if symbol in SHIFTS else c.common_type(type, values.promoted_type(right))


def _is_step(value: Expression) -> bool:
    return c.is_integer(value.type) and c.is_arithmetic(value.type)


def _step(pointer: Expression, steps: Expression, scope: Scope, span: Span) -> tuple[Expression, Expression]:
    """The operands of a pointer's step, after checking that its elements have a size."""
    assert isinstance(pointer.type, c.PointerTo)
    declarators.size_of(pointer.type.target, span)
    steps = values.converted(steps, c.DIFFERENCE) if steps.type.ir is c.WIDE else promoted(steps)
    return scope.compilation.dialect.step(pointer, steps, scope)


def _on_pointers(symbol: str, left: Expression, right: Expression, scope: Scope, span: Span) -> Expression:
    """A binary operator whose operands are not both numbers ([expr.add], [expr.rel], [expr.eq])."""
    if comparison := member_pointers.compared(symbol, left, right, scope, span):
        return comparison
    if symbol == "+" and _is_step(left):
        left, right = right, left
    type = left.type
    if symbol in ("+", "-") and isinstance(type, c.PointerTo) and _is_step(right) and not c.function_of(type):
        return tree.Binary(type, span, symbol, *_step(left, right, scope, span))
    shared = composite_pointer(left, right)
    targets = [side.type.target.plain for side in (left, right) if isinstance(side.type, c.PointerTo)]
    are_pointers = len(targets) == 2
    is_difference = symbol == "-" and are_pointers and targets[0] == targets[1]
    if shared is None or not (symbol in COMPARING or is_difference):
        refuse(symbol, span, left, right)
    if symbol not in ("==", "!=") and not are_pointers:
        tolerate(scope.compilation, "a null pointer has no order", span, "compare it with `==` or `!=`")
    if is_difference and isinstance(type, c.PointerTo):
        declarators.size_of(type.target, span)
        if scope.compilation.dialect.varying_size(type.target, scope, span):
            unsupported("differences of pointers to arrays of varying length", span)
    left, right = (standard.apply(side, shared, scope) for side in (left, right))
    return tree.Binary(c.DIFFERENCE if is_difference else c.BOOL, span, symbol, left, right)


def composite_pointer(left: Expression, right: Expression) -> c.CType | None:
    """The pointer type that both values convert to, if there is one."""
    for first, second in ((left, right), (right, left)):
        if isinstance(first.type, c.PointerTo | c.NullPointer) and standard.is_null(second):
            return first.type
    if not (isinstance(left.type, c.PointerTo) and isinstance(right.type, c.PointerTo)):
        return None
    ours, theirs = left.type.target, right.type.target
    for wide, narrow in ((ours, theirs), (theirs, ours)):
        if (c.is_void(wide) and not isinstance(narrow, c.FunctionType)) or c.is_same_or_base(wide, narrow):
            return c.PointerTo(wide.qualified_as(narrow))
    shared = _with_both_qualifiers(left.type, right.type)
    return shared if is_qualification(right.type, shared) else None


def _with_both_qualifiers(first: c.CType, second: c.CType) -> c.PointerTo:
    """`const int *const *`, for `int **` and `const int **`."""
    assert isinstance(first, c.PointerTo) and isinstance(second, c.PointerTo)
    ours, theirs = first.target, second.target
    if not (isinstance(ours, c.PointerTo) and isinstance(theirs, c.PointerTo)) or ours.plain == theirs.plain:
        return c.PointerTo(ours.qualified_as(theirs))
    return c.PointerTo(_with_both_qualifiers(ours, theirs).qualified(True, ours.volatile or theirs.volatile))


def subscript(array: Expression, index: Expression, scope: Scope, span: Span) -> Expression:
    """`a[i]`. An element of a temporary array may be moved from."""
    if isinstance(index.type, c.PointerTo | c.ArrayOf):
        array, index = index, array
    is_moved = isinstance(array.type, c.ArrayOf) and array.category is not LVALUE
    pointer, index = values.read(array, scope), values.read(index, scope)
    if not isinstance(pointer.type, c.PointerTo):
        ill_formed(f"`{pointer.type}` is neither an array nor a pointer, so it has no elements", pointer.span)
    if not _is_step(index):
        ill_formed(f"a subscript must be an integer, not `{index.type}`", index.span)
    type = pointer.type.target
    category = XVALUE if is_moved else LVALUE
    return tree.Subscript(type, span, *_step(pointer, index, scope, span), category=category)


# ---- Assignments ([expr.ass])


def _check_modifiable(target: Expression) -> None:
    if target.category is not LVALUE or isinstance(target.type, c.FunctionType | c.Untyped):
        ill_formed("this is a value and not a variable, so it cannot be changed", target.span)
    if isinstance(target.type, c.ArrayOf):
        ill_formed("an array cannot be assigned as a whole", target.span)
    _check_not_constant(target)


def _check_not_constant(target: Expression) -> None:
    if target.type.const:
        ill_formed(f"this is a `{target.type}`, so it cannot be changed", target.span)
    if (root := tree.variable_under(target)) and root.storage == "constant":
        ill_formed(f"`{root.name}` is `__constant__`, so only the host can change it", target.span)


def _assign(target: Expression, source: Expression, scope: Scope, span: Span) -> Expression:
    _check_modifiable(target)
    value = initialisation.copy_initialise(target.type.plain, source, scope)
    return tree.Assign(target.type, span, target, value, category=LVALUE)


def assign_bytes(target: Expression, source: Expression, scope: Scope, span: Span) -> Expression:
    """The trivial `operator=` of a class, which can be called on a temporary too."""
    _check_not_constant(target)
    target, source = values.as_object(target, scope), values.as_object(source, scope)
    copied = tree.Read(target.type.plain, source.span, source)
    return tree.Assign(target.type, span, target, copied, category=LVALUE)


def _update(symbol: str, target: Expression, source: Expression, scope: Scope, span: Span) -> tree.Update:
    """`target += source`, or one of its kin."""
    if isinstance(target.type, c.Structure):
        refuse(symbol, span, target, source)
    _check_modifiable(target)
    type = target.type.plain
    if isinstance(source, tree.BracedList):
        source = initialisation.copy_initialise(type, source, scope)
    value = values.read(source, scope)
    if isinstance(type, c.PointerTo) and symbol in ("+", "-") and _is_step(value) and not c.function_of(type):
        _, steps = _step(tree.Example(type, span), value, scope, span)
        return tree.Update(target.type, span, symbol, target, steps, type, category=LVALUE)
    if not (_is_operand(symbol, type) and _is_operand(symbol, value.type)):
        refuse(symbol, span, target, value)
    common = _common_type(symbol, target, value)
    if not standard.conversion(tree.Example(common, span), type, scope):
        standard.refuse(tree.Example(common, span), type)
    operand = values.converted(value, common)
    return tree.Update(target.type, span, symbol, target, operand, common, category=LVALUE)


def increment(symbol: str, target: Expression, is_postfix: bool, scope: Scope, span: Span) -> Expression:
    if isinstance(target.type, c.Structure) or target.type.plain == c.BOOL:
        refuse(symbol + symbol, span, target)
    update = _update(symbol, target, tree.Literal(c.INT, span, 1), scope, span)
    if is_postfix:
        update.type, update.category = target.type.plain, tree.PRVALUE
    return update
