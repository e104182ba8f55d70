"""Narrowing conversions, which C++ forbids in braces ([dcl.init.list]).

As in `access.py`, they are refused only where that rules out a template.
"""

from pycparser import c_ast

from ....ir.arithmetic import LARGEST_FLOAT, fit
from ....ir.nodes import Constant
from ...errors import fail, unsupported
from ...lowering import constants, expressions, lvalues, objects
from ...lowering.emitter import Emitter, Rvalue
from ...syntax.nodes import Arguments, Node
from .. import access
from .. import c_types as c
from ..scopes import Scope


def check_item(scope: Scope, item: Node | Rvalue, wanted: c.CType) -> None:
    """Fails if an item in braces needs a narrowing conversion."""
    is_list = isinstance(item, c_ast.InitList | c_ast.NamedInitializer | Arguments)
    if is_list or not access.in_immediate_context(scope):
        return
    if isinstance(wanted, c.ReferenceTo):
        wanted = wanted.target
    if not c.is_number(wanted):
        return
    code = Emitter(scope, is_unevaluated=True)
    value = item if isinstance(item, Rvalue) else expressions.value(code, item)
    if not _narrows(objects.as_built_in(code, lvalues.unpromoted(code, value)), wanted):
        return
    called = constants.routines_called(code)
    if called and all(routine.is_constexpr for routine in called):
        unsupported("templates that test whether a `constexpr` call's result is narrowed", value.span)
    fail("type", f"braces cannot narrow `{value.type}` to `{wanted.plain}`", value.span)


def _narrows(value: Rvalue, wanted: c.Basic) -> bool:
    """Whether the conversion may lose information. That of a constant does only if its value is lost."""
    given = value.type
    if not c.is_number(given):
        return isinstance(given, c.PointerTo | c.FunctionPointer) and given.plain != c.NULLPTR
    if given.plain == wanted.plain:
        return False
    number = value.operand.value if isinstance(value.operand, Constant) else None
    if given.ir.is_float:
        if not wanted.ir.is_float:
            return True
        return wanted.rank < given.rank and (number is None or LARGEST_FLOAT < abs(number) < float("inf"))
    if number is not None:
        return fit(wanted.ir, float(number) if wanted.ir.is_float else number) != number
    if wanted.ir.is_float:
        return True
    source = c.promoted(given).ir if given.enumeration and given.rank >= c.INT.rank else given.ir
    return source.lowest < wanted.ir.lowest or source.highest > wanted.ir.highest
