"""The abstract syntax tree of a translation: statements and nested expressions, in no language yet.

A *block* is a list of statements. A *place* is an expression that can be assigned to, which C calls an
lvalue. Nodes are immutable and compare by content, while names and statements are changed in place, and
compare by identity.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ...diagnostics import Span
from ...ir.nodes import Builtin, Constant, Variable
from ...ir.types import BOOL, Array, Pointer, Type, pointer_into, scalar_of, target_of

OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
Kind = Literal["parameter", "local", "value", "slot", "shared", "device", "constant"]


@dataclass(eq=False, slots=True)
class Name:
    """A variable of the translation.

    A `local` is one that the user declared, a `value` was an SSA value, and a `slot` has an element for each
    thread. The last three kinds are CUDA's memory spaces, and have the IR's `variable`.
    """

    text: str
    type: Type
    kind: Kind
    variable: Variable | None = None
    span: Span | None = None

    @property
    def is_dynamic(self) -> bool:
        """Whether it is an `extern __shared__` array."""
        return self.kind == "shared" and not self.type.size

    @property
    def unit(self) -> Type:
        """What its first subscript counts in: the type of `name[0]`, or of the variable itself."""
        if isinstance(self.type, Pointer):
            return self.type.target
        return self.type.element if isinstance(self.type, Array) else self.type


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
        return [part for part in (self.target, self.value) if part is not None]

    def copy(self) -> Statement:
        return replace(self, blocks=[[inner.copy() for inner in block] for block in self.blocks])


START, TEST, BODY, STEP = range(4)


@dataclass(eq=False, slots=True)
class SourceFunction:
    """A kernel or a function."""

    name: str
    parameters: list[Name]
    returns: Type
    body: list[Statement]
    span: Span | None


def statements_in(block: Iterable[Statement], *codes: str) -> Iterator[Statement]:
    """The statements at every depth, each before those inside it. With `codes`, only those."""
    for statement in block:
        if not codes or statement.code in codes:
            yield statement
        for inner in statement.blocks:
            yield from statements_in(inner, *codes)


def blocks_in(block: list[Statement]) -> list[list[Statement]]:
    """The block and all that it contains, outermost first."""
    return [block, *(inner for statement in statements_in(block) for inner in statement.blocks)]


def parts_of(*expressions: Expression) -> Iterator[Expression]:
    """These expressions and all their subexpressions."""
    for expression in expressions:
        yield expression
        if isinstance(expression, Node):
            yield from parts_of(*expression.operands)


def parts_in(block: Iterable[Statement]) -> Iterator[Expression]:
    """Every expression and subexpression in the block, at every depth."""
    return (part for statement in statements_in(block) for part in parts_of(*statement.expressions))


def nodes_in(block: Iterable[Statement], *codes: str) -> list[Node]:
    return [part for part in parts_in(block) if isinstance(part, Node) and part.code in codes]


def names_in(block: Iterable[Statement]) -> list[Name]:
    """The variables that the block mentions, in order of first use."""
    return list({part: None for part in parts_in(block) if isinstance(part, Name)})


def node_of(expression: Expression | None, *codes: str) -> Node | None:
    """The expression, if it is a node with one of these codes."""
    return expression if isinstance(expression, Node) and expression.code in codes else None


def rewrite(block: Iterable[Statement], change: Callable[[Expression], Expression]) -> None:
    """Applies `change` to every part of every expression, from the inside out."""

    def changed(expression: Expression) -> Expression:
        if isinstance(expression, Node):
            expression = replace(expression, operands=tuple(map(changed, expression.operands)))
        return change(expression)

    for statement in statements_in(block):
        statement.target = statement.target and changed(statement.target)
        statement.value = statement.value and changed(statement.value)


def replace_names(block: Iterable[Statement], replacements: Mapping[Name, Name]) -> None:
    rewrite(block, lambda part: replacements.get(part, part) if isinstance(part, Name) else part)


def negation(condition: Expression) -> Expression:
    """The opposite test. `!(a < b)` is `a >= b` only for integers, as a float may be NaN."""
    if inner := node_of(condition, "not"):
        return inner.operands[0]
    test = node_of(condition, *OPPOSITES)
    if test and (test.code in ("eq", "ne") or not scalar_of(test.operands[0].type).is_float):
        return replace(test, code=OPPOSITES[test.code])
    return Node("not", BOOL, (condition,))


def converted(operand: Expression, type: Type) -> Expression:
    return operand if operand.type is type else Node("convert", type, (operand,))


def is_saturating(conversion: Node) -> bool:
    """Whether it converts a float to an integer, which on a GPU stops at the integer's limits."""
    return scalar_of(conversion.operands[0].type).is_float and scalar_of(conversion.type).is_integer


def is_string(variable: Variable) -> bool:
    return variable.name.partition(".")[0] == "__string"


def string_in(expression: Expression) -> bytes | None:
    """The text of a literal, or of a pointer to its start."""
    name = start.operands[0] if (start := node_of(expression, "start")) else expression
    variable = name.variable if isinstance(name, Name) else None
    return variable.initial if variable and is_string(variable) else None


def pointer_to(place: Expression, may_decay: bool = True) -> Expression:
    """`&place`. As in C, an array decays to a pointer to its first element."""
    if may_decay and isinstance(place.type, Array):
        return Node("start", pointer_into(place.type), (place,))
    return Node("address_of", Pointer(place.type), (place,))


def place_at(pointer: Expression) -> Expression:
    """`*pointer`."""
    if address := node_of(pointer, "address_of"):
        return address.operands[0]
    return Node("deref", target_of(pointer.type), (pointer,))


def owner_of(place: Expression) -> Expression:
    """The variable that a place is part of, as `s` is for `s.v[2]`. One behind a pointer is its own owner."""
    if part := node_of(place, "member", "volatile", "start"):
        return owner_of(part.operands[0])
    element = node_of(place, "at", "deref")
    address = element and node_of(element.operands[0], "start", "address_of")
    return owner_of(address.operands[0]) if address else place


def address_taken_in(block: list[Statement]) -> set[Expression]:
    """The variables whose address is taken, other than to subscript them. A pointer may change these."""
    found: set[Expression] = set()

    def visit(expression: Expression, is_subscripted: bool = False) -> None:
        if isinstance(expression, Node):
            if expression.code == "address_of" or (expression.code == "start" and not is_subscripted):
                found.add(owner_of(expression.operands[0]))
            for position, operand in enumerate(expression.operands):
                visit(operand, expression.code in ("at", "deref") and position == 0)

    for statement in statements_in(block):
        for root in statement.expressions:
            visit(root)
    return found
