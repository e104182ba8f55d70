"""A model as it was written, in text or in SBML, before anything is checked across its equations."""

from dataclasses import dataclass, field

from ..diagnostics import Span
from ..frontend.errors import fail
from .expressions import Expression

MOST_CHARACTERS = 1_000_000  # Of a model in text.
MOST_SBML_CHARACTERS = 32_000_000
MOST_VARIABLES = 1000
MOST_PARTS = 50_000  # Numbers, names and operations, in all its equations.
DEEPEST_EXPRESSION = 100


@dataclass(frozen=True, slots=True)
class Equation:
    """A right-hand side. `mentions` has where each name in it stands, if that is known."""

    expression: Expression
    span: Span | None
    mentions: dict[str, Span] = field(default_factory=dict)


@dataclass(slots=True)
class Equations:
    """All of a model's equations, by the name on their left. A name with a start but no slope is constant."""

    starts: dict[str, Equation] = field(default_factory=dict)  # What holds at time 0.
    values: dict[str, Equation] = field(default_factory=dict)  # What holds at all times.
    slopes: dict[str, Equation] = field(default_factory=dict)
    unset: dict[str, Span | None] = field(default_factory=dict)  # Declared, but given no value.
    reported: list[str] = field(default_factory=list)  # Even if they never change.
    hidden: set[str] = field(default_factory=set)  # Not reported, though they change.


class Budget:
    """Counts a model's parts while it is being read, to refuse a huge one before it has taken long."""

    def __init__(self) -> None:
        self._parts = 0

    def spend(self, depth: int, span: Span | None, parts: int = 1) -> None:
        self._parts += parts
        if self._parts > MOST_PARTS:
            fail("limit", f"a model may have at most {MOST_PARTS:,} numbers, names and operations", span)
        if depth > DEEPEST_EXPRESSION:
            fail("limit", f"an expression may be nested at most {DEEPEST_EXPRESSION} deep", span)


def start_of(name: str) -> str:
    """The name of a variable's value at time 0: `A(0)` for `A`."""
    return f"{name}(0)"
