"""The standard conversions ([conv]): those between scalars, which need no function."""

from __future__ import annotations

from typing import NoReturn

from ...errors import ill_formed
from .. import c_types as c
from .. import tree
from ..expressions import member_pointers
from ..names import access
from ..names.scopes import Scope
from ..tree import Expression
from . import overload_sets, values
from .ranking import Conversion, Rank, is_qualification


def is_null(expression: Expression) -> bool:
    """Whether it is a null pointer constant: `nullptr`, or a literal 0."""
    is_zero = isinstance(expression, tree.Literal) and expression.value == 0 and not expression.origin
    type = expression.type
    if type.plain == c.NULLPTR:
        return True
    return is_zero and c.is_integer(type) and type.rank >= c.INT.rank and not type.enumeration


def conversion(expression: Expression, target: c.CType, scope: Scope) -> Conversion | None:
    """The standard conversion of an expression that is no class to a type, if there is one."""
    source, target = c.decayed(expression.type), target.plain
    if isinstance(expression, tree.OverloadSet):
        if isinstance(target, c.MemberPointer):
            member = overload_sets.chosen_member(expression, target)
            example = member and tree.Example(member_pointers.type_of(member), expression.span)
            return conversion(example, target, scope) if example else None
        function = c.function_of(target)
        if function and overload_sets.chosen(expression, function):
            return Conversion(Rank.EXACT, target, target)
        return None
    rank = _rank(expression, source, target)
    if rank is None and scope.compilation.dialect.converts_loosely(source, target):
        rank = Rank.CONVERSION
    return None if rank is None else Conversion(rank, source, target)


def _rank(expression: Expression, source: c.CType, target: c.CType) -> Rank | None:
    if source == target:
        return Rank.EXACT if c.is_scalar(source) else None
    if c.is_arithmetic(source) and c.is_number(target) and not target.enumeration:
        promotions = [c.DOUBLE if source == c.FLOAT else values.promoted_type(expression)]
        if source.enumeration and source.enumeration.is_fixed:
            promotions.append(source.enumeration.underlying)
        return Rank.PROMOTION if target in promotions else Rank.CONVERSION
    if isinstance(target, c.PointerTo | c.NullPointer | c.MemberPointer) and is_null(expression):
        return Rank.CONVERSION
    if isinstance(source, c.MemberPointer):
        if isinstance(target, c.MemberPointer) and member_pointers.converts(source, target):
            return Rank.PROMOTION if source.owner == target.owner else Rank.CONVERSION
        return Rank.CONVERSION if target == c.BOOL else None
    if not isinstance(source, c.PointerTo):
        return None
    if not isinstance(target, c.PointerTo):
        return Rank.CONVERSION if target == c.BOOL else None
    if is_qualification(source, target):
        return Rank.EXACT
    if c.function_of(source) and c.is_same_or_base(target.target, source.target):
        return Rank.PROMOTION  # It loses its `noexcept`, which only an exact match beats.
    if isinstance(expression, tree.String) and target.target == c.CHAR:  # nvcc lets it lose its `const`.
        return Rank.CONVERSION
    is_to_void = c.is_void(target.target) and not c.function_of(source)
    is_wider = is_to_void or c.is_base(target.target, source.target)
    return Rank.CONVERSION if is_wider and target.target.is_as_qualified_as(source.target) else None


def apply(expression: Expression, target: c.CType, scope: Scope) -> Expression:
    """Convert an expression that is no class."""
    if expression.type.plain != target.plain and not conversion(expression, target, scope):
        refuse(expression, target)
    if c.is_void(target):
        refuse(expression, target)
    if isinstance(expression, tree.OverloadSet) and (function := c.function_of(target)):
        expression = overload_sets.resolved(expression, function, scope)
    elif isinstance(expression, tree.OverloadSet) and isinstance(target, c.MemberPointer):
        expression = overload_sets.resolved_member(expression, target)
    value, target = values.read(expression, scope), target.plain
    if value.type != target and c.MemberPointer in (type(value.type), type(target)):
        return member_pointers.converted(value, target, scope)
    if isinstance(value.type, c.PointerTo) and isinstance(target, c.PointerTo):
        path = access.path_to_base(scope, value.type.target, target.target, value.span)
        if path:
            return tree.Rebase(target, value.span, value, path, is_upward=True)
    return values.converted(value, target)


def refuse(expression: Expression, target: c.CType) -> NoReturn:
    """Fail because the expression does not convert to that type."""
    source = c.as_operand(expression.type)
    if isinstance(target, c.ReferenceTo):
        is_lvalue = expression.category is tree.LVALUE
        what = f"a `{expression.type}`" if is_lvalue else "a value that is no variable"
        ill_formed(f"a `{target}` cannot refer to {what}", expression.span)
    types = source, target
    are_addresses = all(
        (isinstance(type, c.PointerTo) and not c.function_of(type)) or c.is_integer(type) for type in types
    )
    can_be_cast = are_addresses or all(map(c.is_number, types))
    notes = [f"C++ needs a cast here: `({target.plain})`"] if can_be_cast else []
    ill_formed(f"cannot convert `{source}` to `{target.plain}`", expression.span, *notes)
