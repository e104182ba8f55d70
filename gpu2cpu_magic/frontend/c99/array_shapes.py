"""The shapes that a C function declares for its arrays, as in `double a[n][m + 1]`.

C forgets them, as it passes only a pointer. A NumPy array has a shape, so Python's calls can be checked.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from ...ir.nodes import Function, Program
from ..lowering import conversions, expressions, functions
from ..lowering.emitter import Emitter
from ..semantics import c_types as c
from ..semantics import declarators, signatures
from ..semantics.routines import Routine
from ..semantics.scopes import Scope
from ..syntax.nodes import Node
from . import varying_arrays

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


def declared_shapes(routine: Routine) -> list[DeclaredShape]:
    """The shape of each parameter that has two dimensions or more."""
    _, head, scope = signatures.definition_of(routine, routine.span)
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
            named = {name for size in sizes for name in varying_arrays.names_in(size)}
            reads = frozenset(at for at, node in enumerate(earlier) if node.name in named)
            written = [size and size.coord.text for size in sizes] + extents[len(sizes) :]
            brackets = "".join(f"[{extent or ''}]" for extent in written)
            declaration = c.spell(element, f"{parameter.name}{brackets}")
            shapes.append(DeclaredShape(position, declaration, tuple(extents), element.ir.size, reads))
    return shapes


def _program_for(size: Node, parameters: Sequence[Node], routine: Routine) -> Program:
    """The program of `long extent(parameters) { return size; }`."""
    _, _, scope = signatures.definition_of(routine, routine.span)
    code = Emitter(Scope(scope), routine=routine)
    with code.region(size.coord) as body:
        received = [functions.receive(code, parameter) for parameter in parameters]
        code.emit("return", conversions.implicit(code, expressions.value(code, size), c.LONG).operand)
    body.ops[:0] = code.locals.ops
    body.parameters = received
    return Program(Function("extent", body, c.LONG.ir, size.coord), functions.reached_from(code.callees))
