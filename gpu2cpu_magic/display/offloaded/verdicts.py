"""The source with each loop's verdict. The HTML has no style sheet, so that it survives saving."""

import re
from collections.abc import Sequence
from html import escape

from ...diagnostics import Source
from ...offloading.verdicts import Verdict
from ...wording import sendable

GREEN, AMBER = "#2ea043", "#d29922"
CONTEXT = 12  # Lines. Of a longer stretch with no loop in it, only the ends are shown.
CELL = "padding: 0 12px 0 0; line-height: 20px; vertical-align: top; max-width: none; text-align: "
CODE = "font: 12px/20px monospace; white-space: pre-wrap"
WORD = "font: 12px monospace; padding: 0 3px; border-radius: 3px; background: #8883"


def as_text(verdicts: Sequence[Verdict]) -> str:
    return sendable("\n".join(map(repr, verdicts)))


def as_html(source: Source, verdicts: Sequence[Verdict]) -> str:
    lines, rows = source.text.rstrip().split("\n"), list[str]()
    found: dict[int, list[Verdict]] = {}
    for each in verdicts:
        found.setdefault(each.line, []).append(each)
    near = {line + step for line in found for step in range(-CONTEXT // 2, CONTEXT // 2 + 1)}
    for number, text in enumerate(lines[1:], 2):
        if number in near:
            rows.append(_row(str(number), text, found.get(number, [])))
        elif number - 1 in near or number == 2:
            rows.append(_row("⋮", "", []))
    style = "border-collapse: collapse; table-layout: auto; margin: 4px 0; font-size: 13px"
    return sendable(f'<table style="{style}">{"".join(rows)}</table>')


def _row(number: str, text: str, verdicts: list[Verdict]) -> str:
    indent = len(text.expandtabs(4)) - len(text.expandtabs(4).lstrip())
    notes = "".join(_note(each, indent) for each in verdicts)
    return (
        f'<tr style="background: none"><td style="{CELL}right; {CODE}; opacity: 0.6">{number}</td>'
        f'<td style="{CELL}left"><div style="{CODE}">{escape(text.expandtabs(4))}</div>{notes}</td></tr>'
    )


def _note(verdict: Verdict, indent: int) -> str:
    colour, word = (GREEN, "runs in parallel") if verdict.parallel else (AMBER, "stays serial")
    reason = re.sub("`([^`]*)`", rf'<span style="{WORD}">\1</span>', escape(verdict.reason))
    box = f"margin: 1px 0 3px {indent * 7.2}px; padding: 0 8px; width: fit-content"
    box += f"; border-left: 3px solid {colour}; background: {colour}22"
    return f'<div style="{box}"><b>{word}</b>: {reason}</div>'
