"""What symbolic execution records: the tree of loops, their induction variables, and the accesses in them.

"Root" has two uses in this package. An access's root is the symbol for the pointer that its address starts
from, and a nest's root is its outermost loop.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ...diagnostics import Span
from ...frontend.c99.directives import Directive
from ...ir.nodes import Op, Operand
from ...ir.types import Scalar, Type
from .polynomials import Formula, Polynomial, Symbol, all_symbols_in

LONGEST_QUOTE = 60  # Characters of source in a message.
MOST_PRIVATE_BYTES = 4096  # Of an array that each thread has its own copy of.


@dataclass(frozen=True, slots=True)
class InductionVariable:
    """A loop's counter. It moves by `stride` in its `direction`, while none of `limits` is negative.

    All this holds only if `needs` does, as an unsigned start may have wrapped round.
    """

    variable: Operand
    symbol: Symbol
    start: Polynomial
    direction: int  # 1 or -1.
    stride: Polynomial
    iteration: Polynomial  # The number of the current iteration, from 0.
    limits: tuple[Polynomial, ...]
    needs: Formula
    can_overshoot: bool  # Whether the loop's test still fails for a thread some way past the last iteration.

    def slacks(self) -> Iterator[tuple[Polynomial, Polynomial]]:
        """For each limit, its value at the start, and how much an iteration takes from that."""
        for limit in self.limits:
            step = limit.factor_of(self.symbol) * self.stride * -self.direction
            yield limit.at(self.symbol, self.start), step


@dataclass(eq=False)
class Loop:
    """One node of the loop tree. A called function's loop has a node for each call."""

    op: Op
    parent: Loop | None
    context: tuple[Formula, ...]  # All that is known to hold when it starts.
    is_own: bool  # Whether it is the function's, and not that of one which it calls.
    counter: InductionVariable | None = None
    starts: dict[Operand, int] = field(default_factory=dict)  # Of the variables that hold a constant then.
    obstacles: list[str] = field(default_factory=list)  # Why it has no trip count.
    effects: list[tuple[Op, str]] = field(default_factory=list)  # What must happen in order, in words.
    workspaces: dict[Operand, Polynomial] = field(default_factory=dict)  # With their bytes: see workspace.py.
    children: list[Loop] = field(default_factory=list)
    accesses: list[ArrayAccess] = field(default_factory=list)  # At any depth.
    operations: int = 0  # In one iteration, without its children's.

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

    def nesting_from(self, outer: Loop) -> tuple[Loop, ...]:
        """The loops from `outer` in to itself, with both ends."""
        return self.nesting[len(outer.nesting) - 1 :]

    def descendants(self) -> list[Loop]:
        """Itself and the loops inside it, each before those that it holds."""
        return [self, *(inner for child in self.children for inner in child.descendants())]

    def shared_accesses(self) -> list[ArrayAccess]:
        """Its accesses to memory that its iterations have in common."""
        return [access for access in self.accesses if not is_private(access.root, self)]


@dataclass(frozen=True, slots=True)
class ArrayAccess:
    """A load or a store of memory. It happens for each value of the counters at which all `facts` hold."""

    root: Symbol
    offset: Polynomial  # In bytes.
    type: Type
    is_write: bool
    home: Loop | None  # The innermost loop around it.
    facts: tuple[Formula, ...]
    span: Span | None = field(compare=False)
    row_sizes: tuple[int, ...] = field(compare=False)  # In bytes, as the types in `a[i][j]` give them.

    def is_in(self, loop: Loop) -> bool:
        return self.home is not None and loop in self.home.nesting

    def loop_among(self, loops: Iterable[Loop]) -> Loop | None:
        """The first of these loops that it is in."""
        return next(filter(self.is_in, loops), None)

    @property
    def text(self) -> str:
        return quoted(self.span) if self.span else f"`{self.root.name}`"


def counter_of(symbol: Symbol) -> InductionVariable | None:
    """The induction variable that the symbol stands for, if it stands for one."""
    return symbol.home.counter if symbol.code == "counter" and isinstance(symbol.home, Loop) else None


def integers_in(accesses: Iterable[ArrayAccess], *others: Polynomial) -> list[Symbol]:
    """The symbols for the integers on which these accesses, and the other polynomials, depend."""
    parts = dict.fromkeys(part for access in accesses for part in (access.offset, *access.facts))
    symbols = dict.fromkeys(symbol for part in (*parts, *others) for symbol in all_symbols_in(part))
    return [symbol for symbol in symbols if isinstance(symbol.type, Scalar)]


def quoted(span: Span) -> str:
    """The source at the span, in backquotes, and cut short if it is long."""
    text = " ".join(span.text.split())
    return f"`{text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + '...'}`"


def is_private(root: Symbol, loop: Loop) -> bool:
    """Whether each of the loop's iterations has its own copy of this memory."""
    return root.code in ("local", "allocate") and root.varies_in(loop)


def is_untraced(root: Symbol, loop: Loop) -> bool:
    """Whether it is a pointer that the loop itself has loaded or chosen, and so may lead anywhere."""
    return root.code == "given" and root.varies_in(loop)
