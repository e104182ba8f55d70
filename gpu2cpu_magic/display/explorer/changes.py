"""What differs between two listings, line by line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, zip_longest

from ...ir.printer import Line

CONTEXT = 3  # Lines, on each side of a change.


@dataclass(frozen=True, slots=True)
class Pair:
    """A line as it was and as it is. One that was added or removed has nothing on the other side."""

    old: Line | None
    new: Line | None
    is_change: bool = True


@dataclass(frozen=True, slots=True)
class Stretch:
    """Consecutive pairs. A folded one is far from any change."""

    pairs: Sequence[Pair]
    is_folded: bool = False


def unchanged(lines: Sequence[Line]) -> list[Pair]:
    return [Pair(each, each, is_change=False) for each in lines]


def compared(before: Sequence[Line], after: Sequence[Line]) -> Iterator[Pair]:
    """Indentation is ignored, or else wrapping code in a loop would change all of it."""
    was, now = ([line.text.strip() for line in lines] for lines in (before, after))
    for kind, old_start, old_end, start, end in SequenceMatcher(None, was, now).get_opcodes():
        old, new = before[old_start:old_end], after[start:end]
        if kind == "equal":
            yield from (Pair(*lines, is_change=False) for lines in zip(old, new, strict=True))
        else:
            yield from _lined_up(old, new)


def _lined_up(before: Sequence[Line], after: Sequence[Line]) -> Iterator[Pair]:
    """A value keeps its name from pass to pass, so a line's first word says which line it used to be."""
    was, now = ([line.text.strip().partition(" ")[0] for line in lines] for lines in (before, after))
    for _, old_start, old_end, start, end in SequenceMatcher(None, was, now).get_opcodes():
        for old, new in zip_longest(before[old_start:old_end], after[start:end]):
            yield Pair(old, new, not (old and new and old.text.strip() == new.text.strip()))


def stretches(pairs: Sequence[Pair]) -> Iterator[Stretch]:
    runs = [list(run) for _, run in groupby(pairs, lambda pair: pair.is_change)]
    for run in runs:
        start, end = CONTEXT * (run is not runs[0]), len(run) - CONTEXT * (run is not runs[-1])
        if run[0].is_change or end - start <= CONTEXT:
            yield Stretch(run)
        else:
            yield from (Stretch(run[:start]), Stretch(run[start:end], is_folded=True), Stretch(run[end:]))


def as_diff(pairs: Sequence[Pair]) -> Iterator[str]:
    for stretch in stretches(pairs):
        if stretch.is_folded:
            yield f"... {len(stretch.pairs):,} unchanged lines"
            continue
        yield from (f"- {each.old.text}" for each in stretch.pairs if each.old and each.is_change)
        yield from (f"{' +'[each.is_change]} {each.new.text}" for each in stretch.pairs if each.new)
