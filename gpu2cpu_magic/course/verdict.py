"""How an exercise turned out, as text and as a picture of the arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

import numpy as np

from ..display.explorer.prose import preformatted, with_code
from ..measure.agreement import mismatches
from ..runtime.arguments.memory import Array

RIGHT, WRONG = "#2ea043", "#e5534b"  # Backgrounds are these made translucent, to suit any theme.
MOST_IN_STRIP, MOST_IN_SQUARE = 16, 8
TABLE = "display: inline-table; margin: 6px 18px 0 0; border-collapse: collapse; table-layout: auto"
CELL = "padding: 1px 6px; font: 12px monospace; text-align: right; background: {}; border: {}"


class Comparison(NamedTuple):
    name: str
    found: Array
    wanted: Array


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Verdict:
    """It is true if the exercise is solved. If not, `problem` says why."""

    problem: str
    detail: str = ""
    comparisons: Sequence[Comparison] = ()

    def __bool__(self) -> bool:
        return not self.problem

    def __repr__(self) -> str:
        return "Correct." if self else f"Not yet. {self.problem}\n{self.detail}".rstrip()

    def _repr_html_(self) -> str:
        colour, heading = (RIGHT, "✓ Correct") if self else (WRONG, "✗ Not yet")
        detail = preformatted(self.detail) if "\n" in self.detail else with_code(self.detail)
        style = (
            f"padding: 8px 12px; border-left: 4px solid {colour}; background: {colour}14; overflow-x: auto"
        )
        return (
            f'<div style="{style}"><b>{heading}</b> &nbsp;{with_code(self.problem)}<div>{detail}</div>'
            f"{''.join(_picture(each, bool(self)) for each in self.comparisons if each.wanted.size)}</div>"
        )


def _picture(comparison: Comparison, is_solved: bool) -> str:
    """The part of an array around its first wrong element. A matrix stands beside the wanted one."""
    name, found, wanted = comparison
    is_matrix = wanted.ndim == 2
    found, wanted = (each if is_matrix else each.reshape(1, -1) for each in (found, wanted))
    wrong, most = mismatches(found, wanted), MOST_IN_SQUARE if is_matrix else MOST_IN_STRIP
    rows, columns = (
        range(size)[max(0, min(int(at) - 2, size - most)) :][:most]
        for at, size in zip(np.unravel_index(wrong.argmax(), wrong.shape), wrong.shape, strict=True)
    )

    def line(label: object, values: Array, row: int) -> str:
        colours = [
            "#888888" if values is wanted else WRONG if wrong[row, each] else RIGHT for each in columns
        ]
        texts = [format(values[row, each], ".5g" if values.dtype.kind == "f" else "d") for each in columns]
        return _label(label) + "".join(map(_cell, texts, colours))

    sides = {"yours": found} if is_solved else {"yours": found, "wanted": wanted}
    indices = "".join(map(_label, columns)) + _label("…" * (columns[-1] + 1 < wrong.shape[1]))
    if not is_matrix:
        return _table([_label(name) + indices, *(line(side, values, 0) for side, values in sides.items())])
    return "".join(
        _table([_label(f"{name}, {side}") + indices, *(line(row, values, row) for row in rows)])
        for side, values in sides.items()
    )


def _cell(text: str, colour: str) -> str:
    return f'<td style="{CELL.format(f"{colour}30", "1px solid #8885")}">{text}</td>'


def _label(text: object) -> str:
    return f'<td style="{CELL.format("none", "none")}; opacity: 0.7">{escape(str(text))}</td>'


def _table(rows: Sequence[str]) -> str:
    body = "".join(f'<tr style="background: none">{each}</tr>' for each in rows)
    return f'<table style="{TABLE}">{body}</table>'
