"""The nodes that C++ and CUDA add to pycparser's syntax trees. In every node, `coord` is a `Span`."""

from dataclasses import dataclass
from typing import Any

from pycparser import c_ast

from ...diagnostics import Span
from ..text.tokens import Token

Node = Any  # One of `pycparser.c_ast`'s, or one of these.


class DirectiveText(str):
    """The value of a directive's token, which the preprocessor keeps whatever it does with the token."""

    directive: Any


class BracketedName(c_ast.ID):
    """The `f` of `(f)(x)`, for which there is no argument-dependent lookup."""

    __slots__ = ()


@dataclass(eq=False)
class AttributeSpecifier:
    """`aligned` (however it was spelled) or `launch_bounds`. Attributes that are only hints are dropped."""

    name: str
    argument: Node


@dataclass(eq=False)
class Arguments:
    """The initialiser in `dim3 shape(4, 4)`. It has the fields of an `InitList`."""

    exprs: list[Node]
    coord: Span


@dataclass(eq=False)
class ClassBody:
    """What a `Struct` has for its `decls`. Members are parsed one by one, when they are wanted."""

    is_private: bool  # At first, as in a `class`.
    bases: list[Token]
    tokens: list[Token]


@dataclass(eq=False)
class Lambda:
    """The tokens of its captures, of its parameters and what follows those, and of its body."""

    captures: list[Token]
    head: list[Token]
    body: list[Token]
    coord: Span


@dataclass(eq=False)
class ConstexprIf:
    """`if constexpr`. The side that is not taken is never parsed."""

    cond: Node
    if_true: list[Token]
    if_false: list[Token]
    coord: Span


@dataclass(eq=False)
class RangeFor:
    """`for (variable : range) stmt`"""

    variable: Node
    range: Node
    stmt: Node
    coord: Span


@dataclass(eq=False)
class Using:
    """`using a::b;`, which brings the `name` b, or `using namespace a;`, which has none."""

    name: str
    target: str
    coord: Span


@dataclass(eq=False)
class NamedCast:
    """`static_cast<T>(x)` or one of its kin. It has the fields of a `Cast`."""

    keyword: str
    to_type: Node
    expr: Node
    coord: Span


@dataclass(eq=False)
class Unrolled:
    """A loop after `#pragma unroll`."""

    count: Node | None
    loop: Node
    coord: Span


@dataclass(eq=False)
class Directed:
    """A loop after a directive of sequential C: see `c99/directives.py`."""

    directive: Any
    loop: Node
    coord: Span
