"""The small pieces of English that all messages share: plurals, lists, guesses and figures."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

MOST_NAMES = 8


def plural(count: float, one: str, several: str = "") -> str:
    """The word that goes with the count: `plural(2, "line")` is "lines", and `plural(2, "is", "are")`."""
    if count == 1:
        return one
    return several or one + ("es" if one.endswith(("ch", "ss")) else "s")


def counted(count: int, one: str, several: str = "") -> str:
    """The count with its noun: "1 thread", "1,024 threads"."""
    return f"{count:,} {plural(count, one, several)}"


def series(items: Iterable[object], conjunction: str = "and") -> str:
    """The items as "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def listed(names: Sequence[str]) -> str:
    """The names with commas between them. A long list is cut short, and ends "and 5 more"."""
    shown = ", ".join(names[:MOST_NAMES])
    return f"{shown} and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else shown


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known word that was most likely meant, if any is as similar as `cutoff`, from 0 to 1."""
    return next(iter(get_close_matches(word, list(known), 1, cutoff)), None)


def suggestion(word: str, known: Collection[str], cutoff: float = 0.7) -> str:
    """What to say after "there is no such name": a guess, or else all the names that there are."""
    if guess := closest(word, known, cutoff):
        return f"did you mean {guess}?"
    return f"it has {', '.join(known) or 'none'}"


def shape_text(shape: Sequence[int]) -> str:
    """As one would write it in a launch: `256`, or `(16, 16)`."""
    x, y, z = (*shape, 1, 1)[:3]
    return str((x, y, z) if z > 1 else (x, y) if y > 1 else x)


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table's lines. The first column is names, and the others are figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip()
        for name, *others in rows
    ]


def sendable(text: str) -> str:
    """A string such as "\\xff" holds a lone surrogate, which cannot be sent to a browser."""
    return text.encode(errors="backslashreplace").decode()
