"""The casts that C++ forbids, though we could do them ([expr.static.cast] and the sections after it).

As in `access.py`, they are refused only where that rules out a template.
"""

from ....diagnostics import Span
from ...errors import fail
from ...lowering import objects
from ...lowering.emitter import Rvalue
from .. import access
from .. import c_types as c
from ..scopes import Scope

POINTERS = (c.PointerTo, c.FunctionPointer)


def check(scope: Scope, keyword: str, value: Rvalue, wanted: c.CType, span: Span) -> None:
    """Fails if C++ forbids this cast. `keyword` is such as `static_cast`, or empty for one in brackets."""
    if not access.in_immediate_context(scope):
        return
    targets = _targets(value, wanted)
    if not (_suits_any_cast(value, wanted) and _suits_keyword(keyword, value, wanted, targets)):
        fail("type", f"this cast cannot convert `{value.type}` to `{wanted}`", span)
    if keyword == "static_cast" and targets:
        source, target = targets
        access.check_base(scope, source, target, span)
        access.check_base(scope, target, source, span)


def _targets(value: Rvalue, wanted: c.CType) -> tuple[c.CType, c.CType] | None:
    """What is pointed or referred to, before and after."""
    if isinstance(wanted, c.ReferenceTo) and value.origin:
        return value.origin.type, wanted.target
    if isinstance(value.type, POINTERS) and isinstance(wanted, POINTERS):
        return value.type.target, wanted.target
    return None


def _suits_any_cast(value: Rvalue, wanted: c.CType) -> bool:
    """Whether it keeps the rules that all casts share.

    An integer must hold a whole pointer, and an `explicit` operator must give the very type.
    """
    if isinstance(value.type, POINTERS) and c.is_integer(wanted):
        return wanted.plain == c.BOOL or wanted.ir.size >= c.LONG.ir.size
    if isinstance(value.type, c.Structure) and c.is_number(wanted):
        return any(
            not operator.has_word("explicit")
            or objects.result_like(operator.returns, value).type == wanted.plain
            for operator in objects.conversion_operators(value)
            if operator.returns
        )
    return True


def _suits_keyword(
    keyword: str, value: Rvalue, wanted: c.CType, targets: tuple[c.CType, c.CType] | None
) -> bool:
    """Whether it keeps the rules of this named cast."""
    if not keyword:
        return True
    is_lvalue_reference = isinstance(wanted, c.ReferenceTo) and not wanted.is_rvalue
    if is_lvalue_reference and keyword == "const_cast" and not value.is_lvalue:
        return False
    if is_lvalue_reference and keyword == "reinterpret_cast" and value.is_prvalue:
        return False
    if not targets:
        is_no_pointer = c.is_void(wanted) or isinstance(wanted, c.Structure) or wanted.plain == c.NULLPTR
        is_test = isinstance(value.type, POINTERS) and wanted.plain == c.BOOL
        return keyword == "static_cast" or not (is_no_pointer or is_test)
    source, target = targets
    if keyword == "const_cast":
        return _without_qualifiers(source) == _without_qualifiers(target)
    if keyword == "static_cast" and isinstance(target, c.FunctionType) and source.plain == c.VOID:
        return False
    makes_temporary = keyword == "static_cast" and c.is_number(source) and source.plain != target.plain
    return source.const <= target.const or makes_temporary


def _without_qualifiers(type: c.CType) -> c.CType:
    return c.PointerTo(_without_qualifiers(type.target)) if isinstance(type, c.PointerTo) else type.plain
