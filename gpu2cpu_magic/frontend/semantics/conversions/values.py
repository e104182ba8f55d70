"""From objects to values and back ([conv.lval], [conv.rval]), and to an object's parts."""

from __future__ import annotations

from collections.abc import Callable

from ....diagnostics import Span
from ...errors import ill_formed
from .. import c_types as c
from .. import tree
from ..classes import special_members
from ..declarations import declarators
from ..entities import Variable
from ..names import access
from ..names.scopes import Scope
from ..tree import LVALUE, XVALUE, Expression


def name_of(variable: Variable, span: Span) -> Expression:
    if variable.storage == "value":
        return tree.Name(variable.type, span, variable)
    return tree.Name(c.without_reference(variable.type), span, variable, category=LVALUE)


def check_typed(expression: Expression) -> Expression:
    """The expression itself, unless it is one that has no type."""
    if isinstance(expression, tree.BracedList):
        ill_formed("a list in braces cannot be used here", expression.span, kind="syntax")
    if isinstance(expression, tree.OverloadSet):
        ill_formed(f"nothing says which `{expression.functions.name}` this is", expression.span)
    return expression


def read(expression: Expression, scope: Scope) -> Expression:
    """The value of a scalar. An array or a function gives a pointer, and a class stays as it is."""
    type, span = check_typed(expression).type, expression.span
    if isinstance(type, c.ArrayOf):
        return tree.Decay(c.decayed(type), span, as_object(expression, scope))
    if not expression.is_object or isinstance(type, c.Structure):
        return expression
    if isinstance(type, c.FunctionType):
        return tree.AddressOf(c.PointerTo(type), span, expression)
    if isinstance(expression, tree.Name) and expression.variable.value is not None:
        return tree.Literal(type.plain, span, expression.variable.value, expression.variable)
    return tree.Read(type.plain, span, expression)


def as_object(expression: Expression, scope: Scope) -> Expression:
    """The object that it stands for. A prvalue is given a temporary."""
    if check_typed(expression).is_object:
        return expression
    type, span = expression.type, expression.span
    declarators.size_of(type, span)
    destructor = special_members.destructor_of(type, scope, span)
    return tree.Temporary(type, span, expression, destructor, category=XVALUE)


def discarded(expression: Expression, scope: Scope) -> Expression:
    """An expression that is run only for its effects."""
    if c.is_scalar(expression.type) or c.is_void(expression.type):
        return expression
    return as_object(expression, scope)


def nothing(span: Span) -> Expression:
    """An expression of type `void` that does nothing."""
    return tree.Zero(c.VOID, span)


def after(first: Expression, second: Expression, scope: Scope) -> Expression:
    """The second, after any effects of the first."""
    if not tree.has_effects(first):
        return second
    effects = discarded(first, scope)
    return tree.Binary(second.type, second.span, ",", effects, second, category=second.category)


def let(
    name: str, value: Expression, body: Callable[[Expression], Expression], scope: Scope, span: Span
) -> Expression:
    """What `body` makes of a value that is worked out only once."""
    variable = Variable(name, value.type, span, "value", scope.frame)
    result = body(name_of(variable, span))
    return tree.Let(result.type, span, variable, value, result)


def retyped(
    object: Expression, type: c.CType, category: tree.Category, span: Span | None = None
) -> Expression:
    if (object.type, object.category) == (type, category) and not span:
        return object
    return tree.Retype(type, span or object.span, object, category=category)


def moved(object: Expression) -> Expression:
    return retyped(object, object.type, XVALUE)


def pointee(pointer: Expression, span: Span) -> Expression:
    assert isinstance(pointer.type, c.PointerTo)
    return tree.Dereference(pointer.type.target, span, pointer, category=LVALUE)


def member(owner: Expression, part: c.Member, span: Span) -> Expression:
    """A member or a base of an object, which shares the object's category and qualifiers."""
    if isinstance(part.type, c.ReferenceTo):
        return tree.Member(part.type.target, span, owner, part, category=LVALUE)
    type = part.type.qualified(owner.type.const and not part.is_mutable, owner.type.volatile)
    return tree.Member(type, span, owner, part, category=owner.category)


def along(owner: Expression, path: c.Path) -> Expression:
    for part in path:
        owner = member(owner, part, owner.span)
    return owner


def base_of(object: Expression, base: c.CType, scope: Scope, ignores_access: bool = False) -> Expression:
    """The part of an object that is of that class."""
    if object.type.plain == base.plain:
        return object
    return along(object, access.path_to_base(scope, object.type, base, object.span, ignores_access))


def bit_field_of(expression: Expression) -> c.Bits | None:
    """The bits, if the expression stands for a bit-field."""
    match expression:
        case tree.Member(member=part):
            return part.bits
        case tree.Assign(target=inner) | tree.Update(target=inner) | tree.Binary(symbol=",", right=inner):
            return bit_field_of(inner) if expression.is_object else None
        case tree.Read(operand=inner):
            return bit_field_of(inner)
    return None


def promoted_type(expression: Expression) -> c.Basic:
    """The type that arithmetic on it is done in. A narrow bit-field counts as an `int` ([conv.prom])."""
    type, bits = expression.type, bit_field_of(expression)
    assert isinstance(type, c.Basic)
    if bits and not type.enumeration and bits.width <= c.INT.number.bits:
        return c.INT if bits.width < c.INT.number.bits or type.number.is_signed else c.UNSIGNED
    return c.promoted(type)


def converted(value: Expression, type: c.CType) -> Expression:
    """A scalar value, as one of a type that it is known to convert to."""
    return value if value.type == type else tree.Convert(type, value.span, value)
