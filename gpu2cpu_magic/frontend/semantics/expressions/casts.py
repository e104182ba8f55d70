"""The casts, from [expr.static.cast] on. `(T)x` is the first of the named casts that works."""

from __future__ import annotations

from ....diagnostics import Span
from ...errors import ill_formed
from ...syntax.nodes import Node
from .. import c_types as c
from .. import tree
from ..classes import special_members, virtuals
from ..conversions import initialisation, initialisers, overload_sets, ranking, sequences, standard, values
from ..conversions.ranking import is_qualification
from ..declarations import declarators
from ..names import access
from ..names.scopes import Scope
from ..substitution import tolerate
from ..tree import Expression
from . import member_pointers


def named(keyword: str, type: c.CType, operand: Expression, scope: Scope, span: Span) -> Expression:
    cast = {"static_cast": _static, "const_cast": _const, "reinterpret_cast": _reinterpret}[keyword]
    result = cast(type, operand, scope, span, False)
    if not result:
        ill_formed(f"`{keyword}` cannot convert `{c.as_operand(operand.type)}` to `{type}`", span)
    if keyword != "const_cast" and _casts_away_const(operand, result):
        advice = "use `const_cast` for that"
        tolerate(scope.compilation, f"`{keyword}` cannot take away a `const`", span, advice)
    return result


def in_brackets(type: c.CType, operand: Expression, scope: Scope, span: Span) -> Expression:
    """`(T)x`, or `T(x)`. It may take away `const`, and go to a private base."""
    for cast in (_const, _static, _reinterpret):
        if result := cast(type, operand, scope, span, True):
            return result
    standard.refuse(operand, type)


def functional(declared: Node, written: Node, scope: Scope, span: Span) -> Expression:
    """`T(a, b)` or `T{a, b}`, or C's `(T){a, b}`."""
    given = initialisers.written(written, scope, span)
    is_deduced = declarators.template_named(declared, scope)
    type = given.deduce(declared, scope) if is_deduced else declarators.type_of(declared, scope)
    return made_from(type, given, scope, span)


def made_from(type: c.CType, given: initialisers.Initialiser, scope: Scope, span: Span) -> Expression:
    has_one_argument = given.form == "brackets" and len(given.arguments) == 1
    if has_one_argument and not isinstance(given.arguments[0], tree.BracedList):
        return in_brackets(type, given.arguments[0], scope, span)
    if isinstance(type, c.ArrayOf) and given.form == "brackets":
        ill_formed(f"a `{type}` must be initialised with a list in braces", span)
    if c.is_void(type) and not (given.braces.items if given.braces else given.arguments):
        return values.nothing(span)
    return _as_result(type, given.initialise(type, scope), scope, span)


def _as_result(type: c.CType, initialiser: Expression, scope: Scope, span: Span) -> Expression:
    """The cast's value, given what would initialise a variable of its type."""
    if isinstance(type, c.ReferenceTo) and isinstance(initialiser, tree.AddressOf):
        return values.retyped(initialiser.operand, type.target, tree.category_of(type), span)
    if c.is_scalar(type):
        return tree.Convert(type.plain, span, initialiser)
    virtuals.check_not_abstract(type, span)
    special_members.destructor_of(type, scope, span)
    initialiser.span, initialiser.type = span, initialiser.type.plain.qualified_as(type)
    return initialiser


def _casts_away_const(operand: Expression, result: Expression) -> bool:
    source, target = operand.type, result.type
    if result.is_object:
        if not operand.is_object:
            return False
        if any(isinstance(node, tree.Temporary | tree.Call) for node in _chain(result, operand)):
            return False  # The result is another object.
        source, target = c.PointerTo(source), c.PointerTo(target)
    return ranking.innermost_if_const_safe(c.decayed(source), target) is None


def _chain(result: Expression, operand: Expression) -> list[Expression]:
    """The nodes that a cast has put around its operand."""
    nodes = [result]
    while isinstance(nodes[-1], tree.Unary) and nodes[-1].operand is not operand:
        nodes.append(nodes[-1].operand)
    return nodes


# ---- static_cast


def _static(
    type: c.CType, operand: Expression, scope: Scope, span: Span, is_in_brackets: bool
) -> Expression | None:
    if c.is_void(type):
        return tree.Convert(c.VOID, span, values.discarded(operand, scope))
    if isinstance(type, c.ReferenceTo):
        return _static_to_reference(type, operand, scope, span, is_in_brackets)
    if isinstance(type, c.Structure):
        return _as_result(type, initialisation.direct_initialise(type, [operand], scope, span), scope, span)
    if isinstance(operand, tree.OverloadSet) and isinstance(type, c.MemberPointer):
        operand = overload_sets.resolved_member(operand, type)
    if isinstance(operand.type, c.Structure | c.Untyped):
        if not sequences.conversion(operand, type, scope, sequences.EXPLICIT_TOO):
            return None
        return _as_result(type, initialisation.direct_initialise(type, [operand], scope, span), scope, span)
    value = values.read(operand, scope)
    if isinstance(value.type, c.MemberPointer) or isinstance(type, c.MemberPointer):
        is_allowed = bool(standard.conversion(value, type, scope)) or _is_to_base_member(value.type, type)
        return member_pointers.converted(value, type.plain, scope) if is_allowed else None
    if isinstance(value.type, c.PointerTo) and isinstance(type, c.PointerTo):
        if moved := _rebased(value, type.plain, scope, span, is_in_brackets):
            return moved
        is_from_void = c.is_void(value.type.target) and not c.function_of(type)
        is_to_void = c.is_void(type.target) and not c.function_of(value.type)
        is_allowed = (
            is_from_void
            or is_to_void
            or c.is_same_or_base(type.target, value.type.target)
            or is_qualification(value.type, type)
        )
    else:
        is_null_test = value.type == c.NULLPTR and type.plain == c.BOOL
        is_allowed = (
            (c.is_number(value.type) and c.is_number(type))
            or is_null_test
            or bool(standard.conversion(operand, type, scope))
        )
    return tree.Convert(type.plain, span, value) if is_allowed else None


def _is_to_base_member(source: c.CType, target: c.CType) -> bool:
    """Whether a pointer to a derived class's member is cast to one to a member of its base."""
    if not (isinstance(source, c.MemberPointer) and isinstance(target, c.MemberPointer)):
        return False
    is_alike = member_pointers.converts(c.MemberPointer(target.owner, source.target), target)
    return is_alike and c.is_base(target.owner, source.owner)


def _rebased(
    pointer: Expression, type: c.PointerTo, scope: Scope, span: Span, ignores_access: bool
) -> Expression | None:
    """The pointer to a base or to a derived class, if the two classes are related."""
    assert isinstance(pointer.type, c.PointerTo)
    if path := access.path_to_base(scope, pointer.type.target, type.target, span, ignores_access):
        return tree.Rebase(type, span, pointer, path, is_upward=True)
    if path := access.path_to_base(scope, type.target, pointer.type.target, span, ignores_access):
        return tree.Rebase(type, span, pointer, path, is_upward=False)
    return None


def _static_to_reference(
    type: c.ReferenceTo, operand: Expression, scope: Scope, span: Span, is_in_brackets: bool
) -> Expression | None:
    target, category = type.target, tree.category_of(type)
    suits = operand.category is tree.LVALUE or type.is_rvalue
    if suits and operand.is_object and c.is_same_or_base(target, operand.type):
        if not values.bit_field_of(operand):
            base = values.base_of(operand, target, scope, is_in_brackets)
            return values.retyped(base, target, category, span)
        operand = values.read(operand, scope) if type.is_rvalue else operand
    elif suits and c.is_base(operand.type, target):
        object = values.as_object(operand, scope)
        address = tree.AddressOf(c.PointerTo(object.type), span, object)
        pointer = _rebased(address, c.PointerTo(target), scope, span, is_in_brackets)
        return pointer and tree.Dereference(target, span, pointer, category=category)
    # In brackets, `(float &)i` takes the same bytes for a `float`, and `(const float &)i` converts.
    if not sequences.conversion(operand, type, scope, sequences.EXPLICIT_TOO):
        return None
    return _as_result(type, initialisation.direct_initialise(type, [operand], scope, span), scope, span)


# ---- const_cast and reinterpret_cast


def _are_similar(first: c.CType, second: c.CType) -> bool:
    """Whether they differ only in qualifiers, at any level."""
    while isinstance(first, c.PointerTo) and isinstance(second, c.PointerTo):
        first, second = first.target, second.target
    return first.plain == second.plain and not isinstance(first, c.FunctionType)


def _const(
    type: c.CType, operand: Expression, scope: Scope, span: Span, is_in_brackets: bool
) -> Expression | None:
    if isinstance(type, c.ReferenceTo):
        if type.is_rvalue:
            may_bind = operand.is_object or isinstance(operand.type, c.Structure)
        else:
            may_bind = operand.category is tree.LVALUE
        if may_bind and _are_similar(operand.type, type.target) and not values.bit_field_of(operand):
            return values.retyped(values.as_object(operand, scope), type.target, tree.category_of(type), span)
    elif isinstance(type, c.PointerTo) and _are_similar(c.decayed(operand.type), type):
        return tree.Convert(type.plain, span, values.read(operand, scope))
    return None


def _reinterpret(
    type: c.CType, operand: Expression, scope: Scope, span: Span, is_in_brackets: bool
) -> Expression | None:
    if isinstance(operand.type, c.Untyped):
        return None
    if isinstance(type, c.ReferenceTo):
        may_bind = operand.is_object if type.is_rvalue else operand.category is tree.LVALUE
        is_allowed = may_bind and not values.bit_field_of(operand)
        return values.retyped(operand, type.target, tree.category_of(type), span) if is_allowed else None
    value = values.read(operand, scope)
    is_address = isinstance(value.type, c.PointerTo | c.NullPointer)
    if is_address and c.is_integer(type) and not type.enumeration:
        if type.ir.size < value.type.ir.size:
            advice = "cast it to `uintptr_t` first"
            tolerate(scope.compilation, f"a `{type}` cannot hold a pointer", span, advice)
    elif isinstance(type, c.PointerTo):
        if not (isinstance(value.type, c.PointerTo) or c.is_integer(value.type)):
            return None
    elif isinstance(type, c.MemberPointer) and isinstance(value.type, c.MemberPointer):
        if type.is_to_function != value.type.is_to_function:
            return None
    elif not (c.is_integer(type) and value.type == type.plain):
        return None
    return tree.Convert(type.plain, span, value)
