"""The type and the category of `test ? a : b` ([expr.cond])."""

from __future__ import annotations

from ....diagnostics import Span
from ...errors import ill_formed
from .. import c_types as c
from .. import tree
from ..conversions import initialisation, references, sequences, values
from ..conversions.ranking import Form
from ..names.scopes import Scope
from ..tree import Expression
from . import built_in, member_pointers


def choice(test: Expression, left: Expression, right: Expression, scope: Scope, span: Span) -> Expression:
    if c.is_void(left.type) and c.is_void(right.type):
        return tree.Conditional(c.VOID, span, test, left, right)
    has_class = isinstance(left.type, c.Structure) or isinstance(right.type, c.Structure)
    are_like_objects = left.is_object and left.category is right.category
    differ_in_qualifiers = are_like_objects and left.type.plain == right.type.plain
    if left.type != right.type and (has_class or differ_in_qualifiers):
        left, right = _matched(left, right, scope, span)
    if left.type == right.type and left.is_object and left.category is right.category:
        return tree.Conditional(left.type, span, test, left, right, category=left.category)
    if has_class and left.type.plain != right.type.plain:
        left, right = (initialisation.as_built_in(side, scope) for side in (left, right))
    left, right = values.read(left, scope), values.read(right, scope)
    type = _common_type(left, right) or built_in.refuse("?:", span, left, right)
    left = initialisation.copy_initialise(type, left, scope)
    right = initialisation.copy_initialise(type, right, scope)
    return tree.Conditional(type, span, test, left, right)


def _common_type(left: Expression, right: Expression) -> c.CType | None:
    if left.type.plain == right.type.plain:
        return left.type.qualified_as(right.type)
    if c.is_arithmetic(left.type) and c.is_arithmetic(right.type):
        return c.common_type(values.promoted_type(left), values.promoted_type(right))
    return built_in.composite_pointer(left, right) or member_pointers.composite(left, right)


def _matched(left: Expression, right: Expression, scope: Scope, span: Span) -> tuple[Expression, Expression]:
    """The operands, after the one that can be is converted to match the other."""
    to_right, to_left = _target_for(left, right, scope), _target_for(right, left, scope)
    if to_right and to_left:
        ill_formed(f"`{left.type}` and `{right.type}` each convert to the other", span)
    if to_right:
        left = _converted(left, to_right, scope)
    if to_left:
        right = _converted(right, to_left, scope)
    return left, right


def _target_for(source: Expression, other: Expression, scope: Scope) -> c.CType | None:
    """The type to which the source must be converted to match the other operand, if it can be."""
    if other.is_object:
        reference = c.ReferenceTo(other.type, is_rvalue=other.category is tree.XVALUE)
        found = references.conversion(source, reference, scope, sequences.IMPLICIT)
        if found and found.binds_rvalue == reference.is_rvalue:
            is_user_defined = found.form is Form.USER_DEFINED
            returns = getattr(found.through, "returns", None) if is_user_defined else source.type
            if returns and c.is_same_or_base(other.type, c.without_reference(returns)):  # It binds directly.
                return reference
    if c.is_same_or_base(other.type, source.type) or c.is_base(source.type, other.type):
        is_wider = c.is_same_or_base(other.type, source.type) and other.type.is_as_qualified_as(source.type)
        return other.type if is_wider and isinstance(source.type, c.Structure) else None
    type = c.as_operand(other.type)
    return type if sequences.conversion(source, type, scope) else None


def _converted(source: Expression, type: c.CType, scope: Scope) -> Expression:
    value = initialisation.copy_initialise(type, source, scope)
    if isinstance(type, c.ReferenceTo) and isinstance(value, tree.AddressOf):
        return values.retyped(value.operand, type.target, tree.category_of(type))
    value.type = type
    return value
