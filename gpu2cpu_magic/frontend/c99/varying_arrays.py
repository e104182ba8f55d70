"""C99's variable-length arrays. The IR has only flat arrays, so `a[i][j]` becomes `a[i * n + j]`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ...diagnostics import Span
from ...ir import types as ir
from ..errors import fail
from ..semantics import c_types as c
from ..semantics import tree
from ..semantics.conversions import values
from ..semantics.declarations import declarators, variables
from ..semantics.entities import Variable
from ..semantics.expressions import analyse, built_in, constants
from ..semantics.names.scopes import Scope
from ..semantics.tree import Expression
from ..syntax.nodes import Node


@dataclass(frozen=True)
class VaryingArray(c.ArrayOf):
    """An array whose `length`, or that of one of its rows, is known only at run time.

    In the IR it is only its first number, so that a pointer to a row is a pointer to that.
    """

    length: Expression | None = field(default=None, compare=False)

    @property
    def ir(self) -> ir.Type:
        return self.element.ir

    def declaring(self, name: str) -> str:
        return self.element.declaring(name[1:-1] if name.startswith("(") else name)


def array_type(element: c.CType, bound: Node, scope: Scope) -> VaryingArray | None:
    """The type of an array, unless it has a fixed size."""
    length = bound and values.read(analyse.typed(bound, scope), scope)
    if length and not c.is_integer(length.type):
        fail("type", f"the size of an array must be an integer, not `{length.type}`", bound.coord)
    has_fixed_elements = not isinstance(element, VaryingArray)
    if has_fixed_elements and (not length or constants.try_number(length, scope) is not None):
        return None
    return VaryingArray(element, 0, length and built_in.promoted(length)).of(_flat(element, bound))


def _flat(type: c.CType, bound: Node) -> c.CType:
    """The same type, with its fixed rows flattened like the others."""
    if not isinstance(type, c.ArrayOf) or isinstance(type, VaryingArray):
        return type
    if not type.count:
        fail("type", "only the first size of an array may be left out", bound.coord)
    count = tree.Literal(c.INT, bound.coord, type.count)
    return VaryingArray(type.element, 0, count).of(_flat(type.element, bound))


def _lengths(type: c.CType) -> Iterator[Expression]:
    while isinstance(type, VaryingArray):
        yield type.length or fail("type", "only the first size of an array may be left out", None)
        type = type.element


def _times(value: Expression, type: c.CType, scope: Scope) -> Expression:
    """The value, times the count of the numbers in that type."""
    for length in _lengths(type):
        value = built_in.binary("*", value, length, scope, value.span)
    return value


def size_of(type: VaryingArray, scope: Scope, span: Span) -> Expression:
    return _times(tree.Literal(c.SIZE, span, declarators.size_of(c.element_of(type), span)), type, scope)


def step(pointer: Expression, index: Expression, scope: Scope) -> tuple[Expression, Expression]:
    """A subscript of a row joins the subscript that chose the row: `(a + i * n)[j]` is `a[i * n + j]`."""
    assert isinstance(pointer.type, c.PointerTo)
    index = _times(index, pointer.type.target, scope)
    row = getattr(pointer, "operand", None)
    if (
        isinstance(pointer, tree.Decay)
        and isinstance(row, tree.Subscript)
        and isinstance(row.type, VaryingArray)
    ):
        start = values.converted(row.pointer, pointer.type)
        return start, built_in.binary("+", row.index, index, scope, index.span)
    return pointer, index


def declare(variable: Variable, node: Node, scope: Scope) -> list[tree.Statement]:
    """Give each length in the variable's type a variable of its own, so that later changes do not matter.

    An array also gets memory that lasts as long as its block, and its name then refers to that.
    """
    statements: list[tree.Statement] = []

    def fixed(type: c.CType) -> c.CType:
        if isinstance(type, c.PointerTo):
            return replace(type, target=fixed(type.target))
        if not isinstance(type, VaryingArray) or not type.length:
            return type
        length, statement = variables.hidden(f"{variable.name}_length", type.length.type, type.length, scope)
        statements.append(statement)
        saved = values.read(values.name_of(length, length.span), scope)
        return replace(type, length=saved, element=fixed(type.element))

    type = variable.type = fixed(variable.type)
    if isinstance(type, VaryingArray):
        if node.init:
            fail("type", "an array of varying length cannot have an initialiser", node.init.coord)
        size = size_of(type, scope, node.coord)
        memory = tree.Intrinsic(c.ANY_POINTER, node.coord, "allocate", "scoped", [size])
        variable.type = c.ReferenceTo(type)
        variable.initialiser = tree.Convert(variable.type, node.coord, memory)
    return statements
