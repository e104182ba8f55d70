"""Sequential C with a verdict under each loop: whether it runs in parallel, and why."""

from collections.abc import Sequence

from ...diagnostics import Source
from ...offloading.verdicts import Verdict
from ..html import AMBER, CODE, GREEN, cell, element, escaped, line_number, table, with_code

CONTEXT = 6  # The lines that are shown on each side of a loop's first line.
CHARACTER_WIDTH = 7.2  # In pixels.


def as_html(source: Source, verdicts: Sequence[Verdict]) -> str:
    """A listing of a cell from its line 2, as line 1 is the magic. Dots stand for lines far from any loop."""
    near = {verdict.line + step for verdict in verdicts for step in range(-CONTEXT, CONTEXT + 1)}
    rows = []
    for number, text in enumerate(source.text.rstrip().expandtabs(4).split("\n")[1:], 2):
        if number in near:
            indent = len(text) - len(text.lstrip())
            notes = "".join(_note(verdict, indent) for verdict in verdicts if verdict.line == number)
            rows.append([line_number(number), cell(element("div", escaped(text), CODE) + notes)])
        elif number - 1 in near or number == 2:
            rows.append([line_number("⋮")])
    return table(rows)


def _note(verdict: Verdict, indent: int) -> str:
    colour, heading = (GREEN, "runs in parallel") if verdict.parallel else (AMBER, "stays serial")
    style = f"margin: 1px 0 3px {indent * CHARACTER_WIDTH}px; padding: 0 8px; width: fit-content"
    style += f"; border-left: 3px solid {colour}; background: {colour}22"
    return element("div", f"<b>{heading}</b>: {with_code(verdict.reason)}", style)
