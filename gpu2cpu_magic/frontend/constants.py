"""Constant expressions. They are lowered like any other, and are constant if no operation is left to run."""

from __future__ import annotations

from typing import NoReturn

from pycparser import c_ast

from ..diagnostics import Span
from ..ir import types as ir
from ..ir.nodes import Constant, Operand, Variable, defined_by, walk
from ..ir.operations import POINTER_STEPS
from . import c_types as c
from . import declarators, expressions, initialisers
from .emitter import Emitter
from .errors import fail, unsupported
from .scopes import Scope
from .syntax import Node


def integer(node: Node, scope: Scope, what: str) -> int:
    code = Emitter(scope, is_unevaluated=True)
    value = expressions.value(code, node)
    if not c.is_integer(value.type):
        fail("type", f"{what} must be an integer, not `{value.type}`", node.coord)
    if code.ops or not isinstance(value.operand, Constant):
        refuse(code, what, node.coord)
    return int(value.operand.value)


def scalar(node: Node, type: c.CType, scope: Scope) -> Constant | None:
    """The value of an initialiser, if that is a constant number or the null pointer."""
    if isinstance(type, c.Structure | c.ArrayOf):
        return None
    code = Emitter(scope, is_unevaluated=True)
    operand = initialisers.converted(code, node, type).operand
    _refuse_constexpr_calls(code, node.coord)
    return operand if isinstance(operand, Constant) and not code.ops else None


def _refuse_constexpr_calls(code: Emitter, span: Span) -> None:
    if any(each.is_constexpr for each in code.callees):
        unsupported("calls of `constexpr` functions in constant expressions", span)


def refuse(code: Emitter, what: str, span: Span) -> NoReturn:
    """Explain the operations that a constant expression has left in `code`."""
    _refuse_constexpr_calls(code, span)
    for op in walk(code.ops):
        if op.code in ("div", "rem") and all(isinstance(each, Constant) for each in op.operands):
            fail("type", "this constant expression divides by zero", op.span)
        if op.code == "load" and root_of(op.operands[0]) in code.scope.top.compilation.constexpr_objects:
            unsupported("`constexpr` arrays, structs and calls in constant expressions", op.span)
    notes = ["for a size chosen at launch, use `extern __shared__`"] * (what == "the size of an array")
    fail("type", f"{what} must be a constant", span, *notes)


def check_assertion(node: Node, scope: Scope) -> None:
    if not integer(node.cond, scope, "a static assertion"):
        reason = f": {node.message.value.decode(errors='replace')}" if node.message else ""
        fail("type", f"static assertion failed{reason}", node.cond.coord)


def root_of(address: Operand) -> Operand:
    """The pointer that an address was derived from."""
    while step := defined_by(address, *POINTER_STEPS):
        address = step.operands[0]
    return address


def fixed_address(address: Operand) -> tuple[Variable, int] | None:
    """The variable and the offset into it, if the address is the same for the whole program."""
    offset = 0
    while step := defined_by(address, *POINTER_STEPS):
        address, last = step.operands[0], step.operands[-1]
        target = ir.target_of(address.type)
        if step.code == "field" and isinstance(target, ir.Struct):
            offset += target.fields[step.detail].offset
        elif step.code == "index":
            if not isinstance(last, Constant):
                return None
            offset += int(last.value) * target.size
    return (address, offset) if isinstance(address, Variable) and address.space != "shared" else None


def offset_of(call: Node, scope: Scope) -> int:
    """`offsetof(T, a.b[2])`"""
    owner, designator = call.args.exprs

    def locate(node: Node) -> tuple[c.CType, int]:
        is_first = isinstance(node, c_ast.ID)
        type, offset = (declarators.type_of(owner, scope), 0) if is_first else locate(node.name)
        if isinstance(node, c_ast.ArrayRef) and isinstance(type, c.ArrayOf):
            return type.element, offset + integer(node.subscript, scope, "a subscript") * type.element.ir.size
        if isinstance(node, c_ast.ArrayRef) or not isinstance(type, c.Structure):
            fail("type", f"`{type}` has no such part", node.coord)
        path = expressions.member_path(type, node if is_first else node.field)
        return path[-1].type, offset + sum(each.offset for each in path)

    return locate(designator)[1] % 2**64
