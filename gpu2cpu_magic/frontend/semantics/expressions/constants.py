"""Asks the compilation's evaluator for the values of constant expressions ([expr.const])."""

from __future__ import annotations

from ....ir.nodes import Number
from ...errors import ill_formed, unsupported
from ...syntax.nodes import Node
from .. import c_types as c
from .. import tree
from ..checks import nvcc_warnings
from ..compilation import NotConstant
from ..conversions import initialisation, values
from ..entities import Variable
from ..names.scopes import Scope
from ..tree import Expression
from . import analyse


def integer(node: Node, scope: Scope, what: str, *advice: str) -> int:
    """The value of an integer constant expression. `what` names it in a message, as in "an alignment"."""
    return typed_integer(node, scope, what, *advice)[1]


def typed_integer(node: Node, scope: Scope, what: str, *advice: str) -> tuple[c.Basic, int]:
    value = values.read(initialisation.as_built_in(analyse.typed(node, scope), scope), scope)
    if not c.is_integer(value.type):
        ill_formed(f"{what} must be an integer, not `{value.type}`", node.coord)
    return value.type, int(number(value, scope, what, *advice))


def holds(node: Node, scope: Scope, what: str) -> bool:
    """The value of a constant condition."""
    return bool(number(analyse.condition(node, scope), scope, what))


def check_assertion(node: Node, scope: Scope) -> None:
    if not holds(node.cond, scope, "a static assertion"):
        reason = f": {node.message.value.decode(errors='replace')}" if node.message else ""
        ill_formed(f"static assertion failed{reason}", node.cond.coord)


def number(expression: Expression, scope: Scope, what: str, *advice: str) -> Number:
    """The value of a scalar that must be a constant. `advice` is given if it turns out to be none."""
    value = values.read(expression, scope)
    if not c.is_scalar(value.type):
        ill_formed(f"{what} must be a number, not `{value.type}`", value.span)
    found = value.value if isinstance(value, tree.Literal) else scope.compilation.evaluator.scalar(value)
    if isinstance(found, NotConstant):
        if found.missing_feature:
            unsupported(found.missing_feature, value.span)
        message = f"{what} must be a constant"
        if found.problem:
            message = f"this constant expression {found.problem}"
        ill_formed(message, found.span or value.span, *found.notes, *([] if found.problem else advice))
    nvcc_warnings.check_constant(value, scope, what)
    return found


def try_number(value: Expression, scope: Scope) -> Number | None:
    """The value of a scalar prvalue, if it is plainly a constant."""
    if isinstance(value, tree.Literal):
        return value.value
    if not all(map(_may_be_constant, tree.walk(value))):
        return None
    found = scope.compilation.evaluator.scalar(value, is_strict=True)
    return None if isinstance(found, NotConstant) else found


def _may_be_constant(node: tree.Node) -> bool:
    match node:
        case tree.Name(variable=variable):
            return variable.is_constexpr or variable.value is not None
        case tree.Call(routine=routine) | tree.Construct(routine=routine):
            return routine.is_constexpr
    return not isinstance(node, tree.Coordinate | tree.CallThrough | tree.Example)


def note_value(variable: Variable, scope: Scope) -> None:
    """Give a `const` scalar its value, if its initialiser is a constant."""
    initialiser = variable.initialiser
    assert initialiser
    variable.value = try_number(initialiser, scope)
    if variable.value is None and variable.is_constexpr and c.is_number(variable.type):
        variable.value = number(initialiser, scope, f"the value of `{variable.name}`")
    if variable.value is not None:
        what = "the value of a `constexpr` variable" if variable.is_constexpr else ""
        nvcc_warnings.check_constant(initialiser, scope, what)
        warp_size = None if variable.is_constexpr else nvcc_warnings.warp_size_in(initialiser)
        variable.uses_warp_size = warp_size is not None
