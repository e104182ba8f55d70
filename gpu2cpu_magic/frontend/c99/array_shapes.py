"""The shapes that a C function declares for its arrays, as in `double a[n][m + 1]`.

C forgets them, as it passes only a pointer. A NumPy array has a shape, so Python's calls can be checked.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pycparser import c_ast

from ...ir.nodes import Program
from ..lowering.functions import Lowering
from ..semantics import c_types as c
from ..semantics import tree
from ..semantics.conversions import initialisation
from ..semantics.declarations import declarators, definitions, signatures
from ..semantics.expressions import analyse
from ..semantics.routines import Routine
from ..syntax.nodes import Node, Unparsed
from ..syntax.template_heads import names_in

# A number, or what makes the function that works it out from the earlier parameters. It is None for `[]`.
Extent = int | Callable[[], Program] | None


@dataclass(frozen=True, slots=True)
class DeclaredShape:
    """The extents that one parameter is declared with."""

    position: int  # Of the parameter.
    declaration: str  # Such as `double a[][m]`.
    extents: tuple[Extent, ...]
    element_bytes: int
    reads: frozenset[int]  # The positions of the parameters that the extents name.


def declared_shapes(routine: Routine, unit: Lowering) -> list[DeclaredShape]:
    """The shape of each parameter that has two dimensions or more."""
    _, head, outer = definitions.definition_of(routine, routine.span)
    signature = signatures.read_parameters(head.type, outer)
    shapes = []
    for position, parameter in enumerate(signature.nodes):
        sizes, element_node = _dimensions_of(parameter.type)
        extents: list[Extent] = [
            partial(_program_for, size, signature, position, routine, unit) if size else None
            for size in sizes
        ]
        element = declarators.type_of(element_node, signature.scope)
        if not sizes and isinstance(element, c.PointerTo):  # A typedef hides the rest.
            extents, element = [None], element.target
        while isinstance(element, c.ArrayOf):
            extents.append(element.count or None)
            element = element.element
        if len(extents) > 1:
            named = {name.value for size in sizes if size for name in names_in(size.tokens)}
            reads = frozenset(at for at, node in enumerate(signature.nodes[:position]) if node.name in named)
            written = [size and size.coord.text for size in sizes] + extents[len(sizes) :]
            brackets = "".join(f"[{extent or ''}]" for extent in written)
            declaration = element.declaring(f"{parameter.name}{brackets}")
            shapes.append(DeclaredShape(position, declaration, tuple(extents), element.ir.size, reads))
    return shapes


def _dimensions_of(node: Node) -> tuple[list[Unparsed | None], Node]:
    """The sizes in a declarator, and the element after them. A pointer counts as a first size of None."""
    sizes: list[Unparsed | None] = []
    if isinstance(node, c_ast.PtrDecl):
        sizes, node = [None], node.type
    while isinstance(node, c_ast.ArrayDecl):
        sizes, node = [*sizes, node.dim], node.type
    return sizes, node


def _program_for(
    size: Unparsed, signature: signatures.Signature, count: int, owner: Routine, unit: Lowering
) -> Program:
    """The program of `long extent(parameters) { return size; }`, which takes the first `count` parameters."""
    span, scope = size.coord, signature.scope
    routine = Routine("extent", c.LONG, signature.types[:count], owner.home, span)
    as_long = initialisation.copy_initialise(c.LONG, analyse.typed(size, scope), scope)
    body = tree.Block(span, [tree.Jump(span, "return", as_long)])
    definition = tree.Function(routine, span, None, signature.variables[:count], body, span)
    function, callees = unit.lower_tree(definition)
    return Program(function, unit.reached_from(callees))
