"""Statements and nested expressions: the shape that source code has, in no language yet."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ...diagnostics import Span
from ...ir.nodes import Builtin, Constant, Variable
from ...ir.types import Array, Pointer, Type, pointer_into, scalar_of, target_of

Kind = Literal["parameter", "local", "value", "each", "shared", "device", "constant"]


@dataclass(eq=False, slots=True)
class Name:
    """A variable. A `value` comes from SSA form, and an `each` has a slot for each thread."""

    text: str
    type: Type
    kind: Kind
    variable: Variable | None = None
    span: Span | None = None


@dataclass(frozen=True, slots=True)
class Node:
    """An operation of the IR, or one of these:

    at, deref, member   the places p[i], *p and s.detail
    address_of, start   &place, and an array's pointer to its first element
    volatile            a place, accessed as volatile
    choice, both, any   c ? a : b, a && b and a || b, which evaluate only what they need
    """

    code: str
    type: Type
    operands: tuple[Expression, ...] = ()
    detail: str = ""
    span: Span | None = field(default=None, compare=False)
    is_assertion: bool = False  # Of a `trap`.


Expression = Name | Constant | Builtin | Node


@dataclass(eq=False, slots=True)
class Statement:
    """One of these, by its `code`:

    assign    target = value                      declare   the same for a new variable, perhaps with no value
    do        value, for its effect               if        value chooses between two blocks
    threads   a block for each thread             break, continue, return (perhaps with a value)
    loop      its blocks are a start, a test that ends with `value`, a body and a step
    """

    code: str
    value: Expression | None = None
    target: Expression | None = None
    blocks: list[list[Statement]] = field(default_factory=list)
    attributes: dict[str, Any] = field(default_factory=dict)
    span: Span | None = None

    @property
    def expressions(self) -> list[Expression]:
        return [each for each in (self.target, self.value) if each is not None]

    def copy(self) -> Statement:
        return replace(self, blocks=[[each.copy() for each in block] for block in self.blocks])


START, TEST, BODY, STEP = range(4)


@dataclass(eq=False, slots=True)
class Routine:
    name: str
    parameters: list[Name]
    returns: Type
    body: list[Statement]
    span: Span | None


def statements_in(block: Iterable[Statement]) -> Iterator[Statement]:
    for statement in block:
        yield statement
        for inner in statement.blocks:
            yield from statements_in(inner)


def blocks_in(block: list[Statement]) -> list[list[Statement]]:
    return [block, *(inner for each in statements_in(block) for inner in each.blocks)]


def parts_of(*expressions: Expression) -> Iterator[Expression]:
    for each in expressions:
        yield each
        if isinstance(each, Node):
            yield from parts_of(*each.operands)


def parts_in(block: Iterable[Statement]) -> Iterator[Expression]:
    return (part for each in statements_in(block) for part in parts_of(*each.expressions))


def nodes_in(block: Iterable[Statement], *codes: str) -> list[Node]:
    return [each for each in parts_in(block) if isinstance(each, Node) and each.code in codes]


def names_in(block: Iterable[Statement]) -> list[Name]:
    return list({each: None for each in parts_in(block) if isinstance(each, Name)})


def node_of(expression: Expression | None, *codes: str) -> Node | None:
    return expression if isinstance(expression, Node) and expression.code in codes else None


def rewrite(block: Iterable[Statement], change: Callable[[Expression], Expression]) -> None:
    """Applies `change` to every part of every expression, from the inside out."""

    def changed(expression: Expression) -> Expression:
        if isinstance(expression, Node):
            expression = replace(expression, operands=tuple(map(changed, expression.operands)))
        return change(expression)

    for each in statements_in(block):
        each.target, each.value = each.target and changed(each.target), each.value and changed(each.value)


def converted(operand: Expression, type: Type) -> Expression:
    return operand if operand.type is type else Node("convert", type, (operand,))


def is_saturating(conversion: Node) -> bool:
    return scalar_of(conversion.operands[0].type).is_float and scalar_of(conversion.type).is_integer


def is_string(variable: Variable) -> bool:
    return variable.name.partition(".")[0] == "__string"


def string_in(expression: Expression) -> bytes | None:
    """The text of a literal, or of a pointer to its start."""
    name = start.operands[0] if (start := node_of(expression, "start")) else expression
    variable = name.variable if isinstance(name, Name) else None
    return variable.initial if variable and is_string(variable) else None


def pointer_to(place: Expression, may_decay: bool = True) -> Expression:
    if may_decay and isinstance(place.type, Array):
        return Node("start", pointer_into(place.type), (place,))
    return Node("address_of", Pointer(place.type), (place,))


def place_at(pointer: Expression) -> Expression:
    if address := node_of(pointer, "address_of"):
        return address.operands[0]
    return Node("deref", target_of(pointer.type), (pointer,))


def owner_of(place: Expression) -> Expression:
    """The variable that a place is part of. One that is reached through a pointer has only itself."""
    while (node := node_of(place, "member", "volatile", "start")) or (
        (node := node_of(place, "at", "deref")) and node_of(node.operands[0], "start", "address_of")
    ):
        place = node.operands[0]
        place = address.operands[0] if (address := node_of(place, "address_of")) else place
    return place


def exposed_in(block: list[Statement]) -> set[Expression]:
    """The variables that a pointer is taken to, other than for a subscript."""
    found: set[Expression] = set()

    def visit(expression: Expression, is_subscripted: bool = False) -> None:
        if isinstance(expression, Node):
            if expression.code == "address_of" or (expression.code == "start" and not is_subscripted):
                found.add(owner_of(expression.operands[0]))
            for position, each in enumerate(expression.operands):
                visit(each, expression.code in ("at", "deref") and not position)

    for statement in statements_in(block):
        for each in statement.expressions:
            visit(each)
    return found
