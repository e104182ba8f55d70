"""How an exercise turned out, as text and as a picture of the arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..display import html
from ..display.html import GREEN, RED
from ..measure.agreement import mismatches
from ..runtime.arguments.memory import Array

MOST_IN_STRIP, MOST_IN_SQUARE = 16, 8  # The elements that are shown of a vector, and along a matrix's side.
GREY = "#888888"
CELL = "padding: 1px 6px; font: 12px monospace; text-align: right"


class Comparison(NamedTuple):
    """An array as the learner's work left it, and as it should be."""

    name: str
    found: Array
    wanted: Array


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Feedback:
    """What `grade` returns. It is true if the exercise is solved. If not, `problem` says why."""

    problem: str
    detail: str = ""
    comparisons: Sequence[Comparison] = ()

    def __bool__(self) -> bool:
        return not self.problem

    def __repr__(self) -> str:
        return "Correct." if self else f"Not yet. {self.problem}\n{self.detail}".rstrip()

    def _repr_html_(self) -> str:
        colour, heading = (GREEN, "✓ Correct") if self else (RED, "✗ Not yet")
        page = f"<b>{heading}</b> &nbsp;{html.with_code(self.problem)}<div>{html.message(self.detail)}</div>"
        page += "".join(_picture(arrays, bool(self)) for arrays in self.comparisons if arrays.wanted.size)
        edge = f"border-left: 4px solid {colour}; background: {colour}14"
        return html.element("div", page, f"padding: 8px 12px; {edge}; overflow-x: auto")


def _picture(comparison: Comparison, is_solved: bool) -> str:
    """The part of an array around its first wrong element. A matrix stands beside the wanted one."""
    name, found, wanted = comparison
    is_matrix = wanted.ndim == 2
    if not is_matrix:
        found, wanted = found.reshape(1, -1), wanted.reshape(1, -1)
    wrong = mismatches(found, wanted)
    first_wrong = np.unravel_index(wrong.argmax(), wrong.shape)
    most = MOST_IN_SQUARE if is_matrix else MOST_IN_STRIP
    rows, columns = (_around(int(at), size, most) for at, size in zip(first_wrong, wrong.shape, strict=True))

    def cells(label: object, values: Array, row: int) -> Iterator[str]:
        yield _label(label)
        for column in columns:
            colour = RED if wrong[row, column] else GREEN
            style = f"background: {GREY if values is wanted else colour}30; border: 1px solid #8885"
            yield html.cell(
                format(values[row, column], ".5g" if values.dtype.kind == "f" else "d"), CELL, style
            )

    def table(title: str, body: list[Iterator[str]]) -> str:
        heading = map(_label, [title, *columns, "…" if columns.stop < wrong.shape[1] else ""])
        return html.table([heading, *body], "display: inline-table; margin: 6px 18px 0 0")

    sides = {"yours": found} if is_solved else {"yours": found, "wanted": wanted}
    if not is_matrix:
        return table(name, [cells(side, values, 0) for side, values in sides.items()])
    return "".join(table(f"{name}, {side}", [cells(row, sides[side], row) for row in rows]) for side in sides)


def _around(index: int, size: int, most: int) -> range:
    """Up to `most` of an axis's indices, starting two before `index` if there is room."""
    start = max(0, min(index - 2, size - most))
    return range(start, min(start + most, size))


def _label(text: object) -> str:
    return html.cell(html.escaped(text), CELL, html.FAINT)
