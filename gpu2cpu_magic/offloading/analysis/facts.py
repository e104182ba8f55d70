"""What the walk through a function finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from ...diagnostics import Span
from ...frontend.c99.directives import Directive
from ...ir.nodes import Op, Operand
from ...ir.types import Type
from .polynomials import Formula, Polynomial, Symbol

LONGEST_QUOTE = 60


@dataclass(frozen=True, slots=True)
class Counter:
    """It moves by `stride` in its `direction` while none of `limits` is negative.

    All this holds only if `needs` does, as an unsigned start may have wrapped round.
    """

    variable: Operand
    symbol: Symbol
    start: Polynomial
    direction: int  # 1 or -1.
    stride: Polynomial
    round: Polynomial  # From 0.
    limits: tuple[Polynomial, ...]
    needs: Formula
    can_overshoot: bool  # Whether the loop's test still fails for a thread some way past the last round.

    def rooms(self) -> list[tuple[Polynomial, Polynomial]]:
        """For each limit, what it is at the start, and how much a round takes from it."""
        return [
            (each.at(self.symbol, self.start), each.factor_of(self.symbol) * self.stride * -self.direction)
            for each in self.limits
        ]


@dataclass(eq=False)
class Loop:
    op: Op
    parent: Loop | None
    context: tuple[Formula, ...]  # All that is known to hold when it starts.
    is_own: bool  # Whether it is the function's, and not that of one which it calls.
    counter: Counter | None = None
    starts: dict[Operand, int] = field(default_factory=dict)  # Of the variables that hold a constant then.
    obstacles: list[str] = field(default_factory=list)  # Why its rounds cannot be counted ahead.
    effects: list[tuple[Op, str]] = field(default_factory=list)  # What must happen in order, in words.
    workspaces: dict[Operand, Polynomial] = field(default_factory=dict)  # With their bytes: see workspace.py.
    children: list[Loop] = field(default_factory=list)
    accesses: list[Access] = field(default_factory=list)  # At any depth.
    operations: int = 0  # In one round, without its children's.

    @cached_property
    def nesting(self) -> tuple[Loop, ...]:
        """The loops around it, from the outermost, and itself."""
        return (*(self.parent.nesting if self.parent else ()), self)

    @property
    def line(self) -> int:
        return self.op.span.line if self.op.span else 0

    @property
    def directive(self) -> Directive | None:
        return self.op.attributes.get("directive")

    def descendants(self) -> list[Loop]:
        """Itself too, and each before those inside it."""
        return [self, *(inner for each in self.children for inner in each.descendants())]


@dataclass(frozen=True, slots=True)
class Access:
    """It happens, for each value of the counters, if all of `facts` hold."""

    root: Symbol
    offset: Polynomial  # In bytes.
    type: Type
    is_write: bool
    home: Loop | None
    facts: tuple[Formula, ...]
    span: Span | None = field(compare=False)
    row_sizes: tuple[int, ...] = field(compare=False)  # In bytes, as the types in `a[i][j]` give them.

    def is_in(self, loop: Loop) -> bool:
        return self.home is not None and loop in self.home.nesting

    @property
    def text(self) -> str:
        return quoted(self.span) if self.span else f"`{self.root.name}`"


def quoted(span: Span) -> str:
    text = " ".join(span.text.split())
    return f"`{text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + '...'}`"


def is_private(root: Symbol, loop: Loop) -> bool:
    """Whether each of the loop's iterations has its own."""
    return root.code in ("local", "allocate") and root.varies_in(loop)


def is_untraced(root: Symbol, loop: Loop) -> bool:
    """Whether it is a pointer that the loop itself has loaded or chosen, and so may lead anywhere."""
    return root.code == "given" and root.varies_in(loop)
