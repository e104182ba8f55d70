"""Lowers calls. A struct is passed by its address, and returned through an address that comes first."""

from __future__ import annotations

from pycparser import c_ast

from . import c_types as c
from . import declarators, expressions, initialisers, intrinsics, overloads
from .emitter import Emitter, Rvalue, Term, nothing
from .errors import fail, unsupported
from .scopes import Functions
from .syntax import Node


def call(code: Emitter, node: Node) -> Term:
    functions, span = _callee(code, node.name), node.coord
    if functions.scope.is_library and intrinsics.is_intrinsic(functions.name):
        return intrinsics.call(code, functions.name, node.args.exprs, span)
    given = [
        None if isinstance(each, c_ast.InitList) else expressions.value(code, each)
        for each in node.args.exprs
    ]
    routine = overloads.choose(functions, given, span)
    if routine.is_kernel:
        fail("type", f"`{routine.name}` is a kernel, so it cannot be called like a function", span)
    operands = []
    for position, type in enumerate(routine.parameters):
        outer = code.scope
        if position < len(given):
            argument = given[position] or node.args.exprs[position]
        else:
            argument, code.scope = routine.defaults[position]
        operands.append(initialisers.converted(code, argument, type).operand)
        code.scope = outer
    code.at(span).callees.setdefault(routine, span)
    if isinstance(routine.returns, c.Structure):
        declarators.size_of(routine.returns, span)
        result = code.temporary(routine.returns, span)
        code.emit("call", result.address, *operands, detail=routine.ir_name)
        return result
    if c.is_void(routine.returns):
        code.emit("call", *operands, detail=routine.ir_name)
        return nothing(span)
    return Rvalue(
        routine.returns, code.value("call", routine.returns.ir, *operands, detail=routine.ir_name), span
    )


def _callee(code: Emitter, node: Node) -> Functions:
    if isinstance(node, c_ast.ID) and isinstance(
        found := code.scope.require(node.name, node.coord), Functions
    ):
        return found
    type = expressions.evaluate(code, node).type
    if isinstance(type, c.Structure) and type.record.has_operators:
        unsupported("overloaded operators", node.coord)
    fail("type", f"this is a `{type}`, not a function", node.coord)
