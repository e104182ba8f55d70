"""Functions as their callers see them. A body is not read until its function is called."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from pycparser import c_ast

from ..diagnostics import CompileError, Span
from ..ir.nodes import Function
from . import c_types as c
from . import declarators
from .errors import fail, unsupported
from .outline import Declaration
from .syntax import Node

if TYPE_CHECKING:
    from .file_scope import FileScope

ELSEWHERE = "if another .cu file defines it, build the two files in one command"


@dataclass(eq=False)
class Routine:
    """One overload, however many times it is declared."""

    name: str
    returns: c.CType
    parameters: tuple[c.CType, ...]
    scope: FileScope
    span: Span
    heads: dict[Declaration, Node] = field(default_factory=dict)
    defaults: dict[int, tuple[Node, FileScope]] = field(default_factory=dict)
    lowered: Function | None = None
    callees: dict[Routine, Span] = field(default_factory=dict)

    @cached_property
    def ir_name(self) -> str:
        return self.scope.compilation.unique("function", self.name)

    @property
    def is_kernel(self) -> bool:
        return any("__global__" in each.words for each in self.heads)

    @property
    def is_constexpr(self) -> bool:
        is_standard = self.scope.is_library and self.name in ("min", "max")
        return is_standard or any("constexpr" in each.words for each in self.heads)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"

    def definition(self, use: Span) -> Declaration:
        for each in self.scope.file.declarations(self.name):
            if each.body and runs_on_device(each):
                with suppress(CompileError):  # Another overload's troubles are not this one's.
                    routine_of(each, self.name, self.scope)
        bodies = [each for each in self.heads if each.body]
        if not bodies:
            fail("undeclared", f"`{self}` is declared, but never defined", use, ELSEWHERE)
        if len(bodies) > 1:
            first, second = sorted(bodies, key=lambda each: each.position)[:2]
            note = f"the first is on line {self.heads[first].coord.line}"
            fail("type", f"`{self}` is defined twice", self.heads[second].coord, note)
        return bodies[0]


def runs_on_device(declaration: Declaration) -> bool:
    return declaration.is_function and not declaration.words.isdisjoint(
        ("__device__", "__global__", "constexpr")
    )


def parameters_of(head: Node) -> list[Node]:
    nodes = head.type.args.params if head.type.args else []
    if nodes and isinstance(nodes[-1], c_ast.EllipsisParam):
        unsupported("functions with variable arguments", nodes[-1].coord)
    if len(nodes) == 1 and isinstance(nodes[0].type, c_ast.TypeDecl) and not nodes[0].name:
        return nodes * (getattr(nodes[0].type.type, "names", None) != ["void"])
    return nodes


def routine_of(declaration: Declaration, name: str, scope: FileScope) -> Routine:
    routines = scope.file.routines
    if known := routines.get((declaration, name)):
        return known
    scope = scope.at(declaration)
    head = next((each for each in scope.tree(declaration) if each.name == name), None)
    if head is None or not isinstance(head.type, c_ast.FuncDecl):
        fail("syntax", f"expected the parameters of `{name}`, each with its type", declaration.values[0].span)
    nodes = parameters_of(head)
    types = tuple(declarators.parameter_type(each, scope).plain for each in nodes)
    returns = declarators.type_of(head.type.type, scope).plain
    if isinstance(returns, c.ArrayOf):
        fail("type", "a function cannot return an array", head.coord)
    routine = routines.setdefault((name, types), Routine(name, returns, types, scope, head.coord))
    if routine.returns != returns:
        fail("type", f"`{routine}` was declared to return `{routine.returns}`", head.coord)
    routine.heads[declaration] = head
    routine.defaults |= {position: (each.init, scope) for position, each in enumerate(nodes) if each.init}
    routines[declaration, name] = routine
    return routine
