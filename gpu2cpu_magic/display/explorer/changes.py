"""The diff of two listings, made with `difflib` in two rounds.

The first round matches lines that are equal. Between those, the second pairs each changed line with the one
that it was, so that the two can stand side by side. A value keeps its name from pass to pass, so lines are
paired by their first words:

    %n = mul 4, 8
    %i = add %a, %n    =>    %i = add %a, 32
"""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import NamedTuple

from ...ir.printer import Line

CONTEXT = 3  # The unchanged lines that are shown on each side of a change.


class LinePair(NamedTuple):
    """A line as it was and as it is. One that was added or removed has nothing on the other side."""

    old: Line | None
    new: Line | None
    is_change: bool = True


class Hunk(NamedTuple):
    """Consecutive pairs that are all changed, or all unchanged. A folded hunk is far from any change."""

    pairs: Sequence[LinePair]
    is_folded: bool = False


def compared(before: Sequence[Line], after: Sequence[Line]) -> Iterator[LinePair]:
    """Pairs the lines of two listings. Indentation is ignored, or a new loop would change all inside it."""
    was, now = ([line.text.strip() for line in lines] for lines in (before, after))
    for kind, old_start, old_end, start, end in SequenceMatcher(None, was, now).get_opcodes():
        old, new = before[old_start:old_end], after[start:end]
        if kind == "equal":
            yield from (LinePair(*lines, is_change=False) for lines in zip(old, new, strict=True))
        else:
            yield from _paired_by_first_word(old, new)


def _paired_by_first_word(before: Sequence[Line], after: Sequence[Line]) -> Iterator[LinePair]:
    was, now = ([line.text.strip().partition(" ")[0] for line in lines] for lines in (before, after))
    for _, old_start, old_end, start, end in SequenceMatcher(None, was, now).get_opcodes():
        for old, new in zip_longest(before[old_start:old_end], after[start:end]):
            is_same = old and new and old.text.strip() == new.text.strip()
            yield LinePair(old, new, is_change=not is_same)


def hunks(pairs: Sequence[LinePair]) -> Iterator[Hunk]:
    """Groups the pairs, and folds the middle of each long run that has no change."""
    runs = [list(run) for _, run in groupby(pairs, lambda pair: pair.is_change)]
    for run in runs:
        start = 0 if run is runs[0] else CONTEXT
        end = len(run) if run is runs[-1] else len(run) - CONTEXT
        if run[0].is_change or end - start <= CONTEXT:
            yield Hunk(run)
        else:
            yield from (Hunk(run[:start]), Hunk(run[start:end], is_folded=True), Hunk(run[end:]))


def as_diff(pairs: Sequence[LinePair]) -> Iterator[str]:
    """Lines of text, with `-` before each that was removed and `+` before each that was added."""
    for hunk in hunks(pairs):
        if hunk.is_folded:
            yield f"... {len(hunk.pairs):,} unchanged lines"
            continue
        yield from (f"- {old.text}" for old, _, is_change in hunk.pairs if old and is_change)
        yield from (f"{'+' if is_change else ' '} {new.text}" for _, new, is_change in hunk.pairs if new)
