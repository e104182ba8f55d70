"""C99's variable-length arrays. The IR has only flat arrays, so `a[i][j]` becomes `a[i * n + j]`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pycparser import c_ast

from ...diagnostics import CompileError, Span
from ...ir import types as ir
from ...ir.nodes import Constant, defined_by
from ..errors import fail, unsupported
from ..lowering import constants, conversions, expressions, lvalues, operators
from ..lowering.emitter import Emitter, Lvalue, Rvalue, Term
from ..semantics import c_types as c
from ..semantics import declarators
from ..semantics.scopes import Object, Scope
from ..syntax.nodes import Node


@dataclass(frozen=True)
class VaryingArray(c.PointerTo):
    """A pointer to an array of `target`, with a variable for the length of each of its dimensions.

    If it stands for a whole array, `count` has how many of those there are.
    """

    lengths: tuple[Lvalue, ...] = field(default=(), compare=False)
    count: Lvalue | None = field(default=None, compare=False)


def dimensions_of(node: Node) -> tuple[list[Node], Node]:
    """The sizes in a declarator, and the element after them. A pointer counts as a first size of None."""
    sizes: list[Node] = []
    if isinstance(node, c_ast.PtrDecl):
        sizes, node = [None], node.type
    while isinstance(node, c_ast.ArrayDecl):
        sizes, node = [*sizes, node.dim], node.type
    return sizes, node


def _is_constant(size: Node, scope: Scope) -> bool:
    with suppress(CompileError):
        return size is None or constants.typed(size, scope, "") is not None
    return False


def names_in(node: Node) -> Iterator[str]:
    if isinstance(node, c_ast.ID):
        yield node.name
    elif isinstance(node, c_ast.Node):
        for child in node:
            yield from names_in(child)


def flat_parameter(parameter: Node, scope: Scope) -> c.PointerTo | None:
    """The plain pointer that a parameter such as `double a[n][m]` is passed as, if its rows vary.

    A name among its lengths may be an earlier parameter's, so it is taken to vary whatever it is.
    """
    sizes, element = dimensions_of(parameter.type)
    varies = any(name for size in sizes[1:] for name in names_in(size))
    return c.PointerTo(declarators.type_of(element, scope)) if varies else None


def parameter_type(code: Emitter, parameter: Node) -> VaryingArray | None:
    """The type that such a parameter has inside its function, whose entry works out the lengths."""
    if not flat_parameter(parameter, code.scope):
        return None
    sizes, element = dimensions_of(parameter.type)
    return _rows(code, [None, *sizes[1:]], element, parameter.name or "")


def type_of(code: Emitter, declaration: Node) -> VaryingArray | None:
    """The type of a variable, a cast or a `sizeof`, if it varies. It emits the code for the lengths."""
    sizes, element = dimensions_of(declaration.type)
    if not code.compilation.is_c or all(_is_constant(size, code.scope) for size in sizes):
        return None
    return _rows(code, sizes, element, declaration.name or "array")


def _rows(code: Emitter, sizes: list[Node], element: Node, name: str) -> VaryingArray:
    def length(size: Node) -> Lvalue:
        value = expressions.value(code, size)
        if not c.is_integer(value.type):
            fail("type", f"the size of an array must be an integer, not `{value.type}`", size.coord)
        value = conversions.implicit(code, value, c.promoted(value.type))
        lvalue = Lvalue(value.type, code.at(size.coord).local(value.type.ir, f"{name}_length"), size.coord)
        lvalues.write(code, lvalue, value)
        return lvalue

    if not all(sizes[1:]):
        fail("type", "only the first size of an array may be left out", element.coord)
    count = sizes[0] and length(sizes[0])
    return VaryingArray(declarators.type_of(element, code.scope), tuple(map(length, sizes[1:])), count)


def declare(code: Emitter, node: Node, type: VaryingArray) -> None:
    """Declare a variable-length array, with memory that lasts as long as its block."""
    if node.init:
        fail("type", "an array of varying length cannot have an initialiser", node.init.coord)
    size = size_of(code, type, node.coord)
    memory = code.value("allocate", ir.Pointer(ir.VOID), size.operand, detail="scoped")
    variable = code.local(type.ir, node.name)
    code.store(variable, code.cast(memory, type.ir))
    code.scope.declare(node.name, Object(type.qualified(const=True), variable), node.coord)


def size_of(code: Emitter, type: VaryingArray, span: Span) -> Rvalue:
    assert type.count
    element = Rvalue(c.UNSIGNED_LONG, Constant(ir.U64, declarators.size_of(type.target, span)), span)
    return _times(code, element, (type.count, *type.lengths))


def _times(code: Emitter, value: Rvalue, lengths: tuple[Lvalue, ...]) -> Rvalue:
    for length in lengths:
        value = operators.binary(code, "*", value, lvalues.read(code, length), value.span)
    return value


def moved(code: Emitter, symbol: str, pointer: Rvalue, steps: Rvalue, span: Span) -> Rvalue:
    """`pointer + steps` or `pointer - steps`."""
    assert isinstance(pointer.type, VaryingArray)
    if symbol == "-" and isinstance(steps.type, c.PointerTo) and pointer.type.lengths:
        unsupported("differences of pointers to arrays of varying length", span)
    flat = replace(pointer, type=c.PointerTo(pointer.type.target))
    if not c.is_integer(steps.type):
        return operators.binary(code, symbol, flat, steps, span)
    result = operators.binary(code, symbol, flat, _times(code, steps, pointer.type.lengths), span)
    return replace(result, type=replace(pointer.type, count=None).plain)


def element(code: Emitter, pointer: Rvalue, index: Rvalue, span: Span) -> Term:
    """`pointer[index]`: an element, or a row.

    A row is a pointer too, and the next subscript joins the last: `(a + i * n)[j]` is `a[i * n + j]`.
    """
    type = pointer.type
    assert isinstance(type, VaryingArray)
    flat = replace(pointer, type=c.PointerTo(type.target))
    row = defined_by(pointer.operand, "index")
    if row and type.count and row.operands[0].type == type.ir and c.is_integer(index.type):
        start = Rvalue(c.OF_SCALAR[ir.scalar_of(row.operands[1].type)], row.operands[1], span)
        index = operators.binary(code, "+", start, _times(code, index, type.lengths), span)
        flat.operand = row.operands[0]
    elif c.is_integer(index.type):
        index = _times(code, index, type.lengths)
    lvalue = operators.element_of(code, flat, index, span)
    if not type.lengths:
        return lvalue
    row_type = VaryingArray(type.target, type.lengths[1:], type.lengths[0])
    return Rvalue(row_type, code.cast(lvalue.address, type.ir), span)
