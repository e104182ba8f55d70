"""The nodes that C++ and CUDA add to pycparser's syntax trees. In every node, `coord` is a `Span`."""

from dataclasses import dataclass
from typing import Any

from ..diagnostics import Span

Node = Any  # One of `pycparser.c_ast`'s, or one of these.


@dataclass(eq=False)
class Attribute:
    """`aligned` (however it was spelled) or `launch_bounds`. Attributes that are only hints are dropped."""

    name: str
    argument: Node


@dataclass(eq=False)
class Arguments:
    """The initialiser in `dim3 shape(4, 4)`. It has the fields of an `InitList`."""

    exprs: list[Node]
    coord: Span


@dataclass(eq=False)
class Method:
    """A member function, which is skipped: it takes no room in its struct."""

    name: str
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
