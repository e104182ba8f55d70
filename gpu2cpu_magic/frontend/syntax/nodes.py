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


class MemberStar(str):
    """The `*` of `int S::*p`, with the name of its class."""

    owner: str


class BindingNames(str):
    """What stands for the variable's name in `auto [a, b] = ...`."""

    names: list[Token]


class BracketedName(c_ast.ID):
    """`(x)`, which `decltype` takes for an expression, and which has no argument-dependent lookup."""

    __slots__ = ()


class BracketedMember(c_ast.StructRef):
    """`(a.b)`, which `decltype` takes for an expression."""

    __slots__ = ()


class DirectList(c_ast.InitList):
    """A list in braces with no `=` before it, which may call an `explicit` constructor."""

    __slots__ = ()


class ConstexprIf(c_ast.If):
    """`if constexpr`. The side that is not taken is never parsed."""

    __slots__ = ()


@dataclass(eq=False)
class Unparsed:
    """An expression that is parsed when it is wanted, and in the scope that it then has."""

    tokens: list[Token]
    coord: Span


@dataclass(eq=False)
class Body:
    """The statements in braces, or the one after a test. Each is parsed once the last is understood."""

    tokens: list[Token]
    coord: Span


@dataclass(eq=False)
class StatementExpression:
    """GCC's `({ int t = f(); t * t; })`, whose value is that of its last statement."""

    body: Body
    coord: Span


@dataclass(eq=False)
class CaseRange:
    """GCC's `case 'a' ... 'z':`"""

    first: Node
    last: Node
    coord: Span


@dataclass(eq=False)
class Parameter:
    """A function's parameter. A pack, such as `T... items`, has the tokens of its type as its `pattern`."""

    name: str | None
    type: Node
    default: Unparsed | None
    pattern: list[Token] | None
    coord: Span


@dataclass(eq=False)
class AttributeSpecifier:
    """`aligned` (however it was spelled), `packed` or `launch_bounds`. Those that are only hints are dropped.

    A function's declarator keeps its `const`, `&` and `noexcept` as such too, and the type after its `->` as
    `returns`.
    """

    name: str
    argument: Node


@dataclass(eq=False)
class Arguments:
    """The initialiser in `dim3 shape(4, 4)`. It has the fields of an `InitList`."""

    exprs: list[Node]
    coord: Span


@dataclass(eq=False)
class Launch:
    """`kernel<<<configuration>>>(arguments)`"""

    kernel: Node
    configuration: list[Node]
    arguments: Arguments
    coord: Span


@dataclass(eq=False)
class ClassBody:
    """What a `Struct` has for its `decls`. Members are parsed one by one, when they are wanted."""

    is_private: bool  # At first, as in a `class`.
    bases: list[Token]
    tokens: list[Token]
    span: Span  # Of its name.
    is_final: bool = False
    packing: int = 0  # From `#pragma pack`.


@dataclass(eq=False)
class Lambda:
    """The tokens of its captures, of its parameters and what follows those, and of its body."""

    captures: list[Token]
    head: list[Token]
    body: list[Token]
    coord: Span


@dataclass(eq=False)
class WithInitialiser:
    """`if (init; ...)` or `switch (init; ...)`."""

    init: list[Node]
    stmt: Node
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
    """`static_cast<T>(x)` or one of its kin."""

    keyword: str
    to_type: list[Token]
    expr: Node
    coord: Span


@dataclass(eq=False)
class Unrolled:
    """A loop after `#pragma unroll`."""

    count: Unparsed | None
    loop: Node
    coord: Span


@dataclass(eq=False)
class AssemblyOperand:
    """As in `"=r"(x)`."""

    constraint: str
    value: Node


@dataclass(eq=False)
class Assembly:
    """An `asm` statement."""

    text: str
    outputs: list[AssemblyOperand]
    inputs: list[AssemblyOperand]
    clobbers: list[str]
    coord: Span


@dataclass(eq=False)
class Directed:
    """A loop after a directive of sequential C: see `c99/directives.py`."""

    directive: Any
    loop: Node
    coord: Span


@dataclass(eq=False)
class PackExpansion:
    """`pattern...`, in a list of arguments."""

    pattern: Node
    tokens: list[Token]
    coord: Span


@dataclass(eq=False)
class Fold:
    """`(left op ... op right)`, where either side may be missing."""

    op: str
    left: PackExpansion | None
    right: PackExpansion | None
    coord: Span


@dataclass(eq=False)
class UserLiteral:
    """`2.5_km`, as the plain literal and its suffix."""

    literal: Node
    suffix: str
    coord: Span


@dataclass(eq=False)
class SizeOfPack:
    """`sizeof...(name)`"""

    name: str
    coord: Span


@dataclass(eq=False)
class Trait:
    """`__is_class(T)` or one of its kin, with the tokens of each type."""

    name: str
    types: list[list[Token]]
    coord: Span


@dataclass(eq=False)
class New:
    """`new (placement) type init`. After `::`, no class's own `operator new` counts."""

    placement: list[Node]
    type: Node
    init: Node | None
    is_global: bool
    coord: Span


@dataclass(eq=False)
class Delete:
    """`delete expr` or `delete[] expr`."""

    expr: Node
    is_array: bool
    is_global: bool
    coord: Span


@dataclass(eq=False)
class DestructorCall:
    """`owner.~T()` or `owner->~T()`. In `owner->T::~T()` the call `is_qualified`, and so is not virtual."""

    owner: Node
    symbol: str
    name: Node
    is_qualified: bool
    coord: Span
