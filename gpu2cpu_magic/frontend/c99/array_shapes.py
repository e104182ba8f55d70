"""The shapes that a C function declares for its arrays, as in `double a[n][m + 1]`.

C forgets them, as it passes only a pointer. A NumPy array has a shape, so Python's calls can be checked.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from pycparser import c_ast

from ...ir.nodes import Function, Program
from ..lowering import conversions, expressions, functions
from ..lowering.emitter import Emitter
from ..semantics import c_types as c
from ..semantics import declarators, signatures
from ..semantics.scopes import Scope
from ..syntax.nodes import Node
from . import varying_arrays

# A number, or what makes the function that works it out from the earlier parameters. It is None for `[]`.
Extent = int | Callable[[], Program] | None


@dataclass(frozen=True, slots=True)
class DeclaredShape:
    position: int  # Of the parameter.
    declaration: str  # Such as `double a[][m]`.
    extents: tuple[Extent, ...]
    element_bytes: int
    reads: frozenset[int]  # The positions of the parameters that the extents name.


def declared_shapes(routine: signatures.Routine) -> list[DeclaredShape]:
    """The shape of each parameter that has two dimensions or more."""
    _, head, scope = routine.definition(routine.span)
    parameters, shapes = signatures.parameters_of(head), []
    for position, parameter in enumerate(parameters):
        sizes, element_node = varying_arrays.dimensions_of(parameter.type)
        earlier = parameters[:position]
        extents: list[Extent] = [size and partial(_program_for, size, earlier, routine) for size in sizes]
        element = declarators.type_of(element_node, scope)
        if not sizes and isinstance(element, c.PointerTo):  # A typedef hides the rest.
            extents, element = [None], element.target
        while isinstance(element, c.ArrayOf):
            extents.append(element.count or None)
            element = element.element
        if len(extents) > 1:
            named = {name for size in sizes for name in _names_in(size)}
            reads = frozenset(at for at, node in enumerate(earlier) if node.name in named)
            written = [size and size.coord.text for size in sizes] + extents[len(sizes) :]
            brackets = "".join(f"[{extent or ''}]" for extent in written)
            declaration = c.spell(element, f"{parameter.name}{brackets}")
            shapes.append(DeclaredShape(position, declaration, tuple(extents), element.ir.size, reads))
    return shapes


def _names_in(node: Node) -> Iterator[str]:
    if isinstance(node, c_ast.ID):
        yield node.name
    elif isinstance(node, c_ast.Node):
        for child in node:
            yield from _names_in(child)


def _program_for(size: Node, parameters: Sequence[Node], routine: signatures.Routine) -> Program:
    """`long extent(parameters) { return size; }`"""
    _, _, scope = routine.definition(routine.span)
    code = Emitter(Scope(scope), routine=routine)
    with code.region(size.coord) as body:
        received = [functions._receive(code, parameter) for parameter in parameters]
        code.emit("return", conversions.implicit(code, expressions.value(code, size), c.LONG).operand)
    body.ops[:0] = code.locals.ops
    body.parameters = received
    return Program(Function("extent", body, c.LONG.ir, size.coord), functions.reached_from(code.callees))
