"""What each pass changed, as data and as plain text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal

from ..diagnostics import Span
from ..ir.printer import Line
from ..passes.pipeline import Snapshot
from ..runtime.kernel import Kernel
from .wording import shape_text

CONTEXT = 3  # Lines, on each side of a change.

Mark = Literal["+", "-", " ", "..."]


@dataclass(frozen=True, slots=True)
class Row:
    """A line that was added, removed or kept, or else a gap in place of many that were kept."""

    mark: Mark
    text: str
    span: Span | None = None


class Step:
    """A snapshot, compared with the one before. The first is compared with nothing and is shown whole."""

    def __init__(self, snapshot: Snapshot, before: Snapshot | None) -> None:
        self.snapshot = snapshot
        self.listing = _rows(" ", snapshot.lines)
        self.changes, self.tally = self.listing, f"{len(self.listing)} lines"
        if before:
            rows = list(_compared(before.lines, snapshot.lines))
            added, removed = (sum(row.mark == mark for row in rows) for mark in "+-")
            self.changes = list(_with_gaps(rows))
            self.tally = f"+{added} -{removed}" if added or removed else "no change"

    @property
    def heading(self) -> str:
        return f"{self.snapshot.name} ({self.tally})"

    def text(self, most_rows: int) -> str:
        """The idea of the pass, its remarks and its changes."""
        idea = self.snapshot.explanation.partition("\n\n")[0]
        rows = [f"{row.mark} {row.text}".rstrip() for row in self.changes[:most_rows]]
        if len(self.changes) > most_rows:
            rows.append(f"... and {len(self.changes) - most_rows:,} more lines")
        return "\n".join([idea, *(f"* {each}" for each in self.snapshot.remarks), "", *rows])


class Passes:
    """A kernel's steps: for this block shape, or else that of its latest launch, or else any."""

    def __init__(self, kernel: Kernel, block: tuple[int, ...] | None) -> None:
        snapshots = kernel.passes(block)
        self.steps = [Step(each, before) for each, before in zip(snapshots, [None, *snapshots], strict=False)]
        if block:
            self.caption = f"{kernel.name}, for blocks of {shape_text(block)} threads"
        elif latest := kernel._latest:
            self.caption = f"{kernel.name}, as last launched: blocks of {shape_text(latest.block)} threads"
        else:
            self.caption = f"{kernel.name}, for blocks of any shape, as it has not been launched"


def _rows(mark: Mark, lines: Sequence[Line]) -> list[Row]:
    """A string such as "\\xff" holds a lone surrogate, which cannot be sent to a browser."""
    return [Row(mark, line.text.encode(errors="backslashreplace").decode(), line.span) for line in lines]


def _compared(before: Sequence[Line], after: Sequence[Line]) -> Iterator[Row]:
    """Indentation is ignored, or else wrapping code in a loop would change all of it."""
    old, new = ([line.text.strip() for line in lines] for lines in (before, after))
    for kind, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            yield from _rows(" ", after[start:end])
        else:
            yield from _rows("-", before[old_start:old_end])
            yield from _rows("+", after[start:end])


def _with_gaps(rows: list[Row]) -> Iterator[Row]:
    runs = [list(run) for _, run in groupby(rows, lambda row: row.mark == " ")]
    for run in runs:
        head, tail = CONTEXT * (run is not runs[0]), CONTEXT * (run is not runs[-1])
        hidden = len(run) - head - tail
        if run[0].mark == " " and hidden > CONTEXT:
            yield from [*run[:head], Row("...", f"{hidden:,} unchanged lines"), *run[head + hidden :]]
        else:
            yield from run
