"""The explorer's panes of code, as HTML.

Choosing a source line needs no script and no trip to Python. Each line is a radio button, and has a rule of
CSS that marks the rows that came from it while it is checked.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby
from uuid import uuid4

from ...backends.forms import FORMS
from ...diagnostics import Source, Span
from ...ir.nodes import Program
from ...ir.printer import Line
from ...wording import sendable
from . import highlight
from .changes import CONTEXT, Pair, stretches
from .products import PRODUCTS, heading_of
from .steps import Step

HUES = 6  # explorer.css has as many.
LONGEST_ASIDE = 12  # Source lines in a row that are no part of the kernel. More are left out.
LONGEST_TOOLTIP = 120
MOST_ROWS = 10_000
ROWS_IN_CHUNK = 50
CHOSEN = {  # For the rows from the chosen line, and the chunks that have any.
    "from": "background: var(--g2c-chosen); box-shadow: inset 4px 0 #f0b000; animation: g2c-find 0.4s",
    "has": "content-visibility: visible",
}


class Panes:
    """Of one kernel. Each source line that has any IR gets a number, which ties the panes together."""

    def __init__(self, program: Program) -> None:
        spans = [each.span for each in (program.kernel, *program.functions.values())]
        spans += [each.span for each in program.walk()] + [each.span for each in program.variables()]
        self._used: dict[Source, set[int]] = {}
        for span in spans:
            if span and not span.source.is_library:
                self._used.setdefault(span.source, set()).add(span.line)
        places = [(source, line) for source, lines in self._used.items() for line in sorted(lines)]
        self._numbers = {place: number for number, place in enumerate(places)}
        self._start, self._id = self._number(program.kernel.span), f"g2c-{uuid4().hex[:8]}"

    def _number(self, span: Span | None) -> int | None:
        return self._numbers.get((span.source, span.line)) if span else None

    # ---- The source

    def source(self) -> str:
        rules = "".join(
            ",".join(
                f".g2c-panes:has(#{self._id}-{each}:checked) .g2c-{kind}-{each}"
                for each in self._numbers.values()
            )
            + f" {{ {style} }}"
            for kind, style in CHOSEN.items()
        )
        rows = "".join(row for source in self._used for row in self._source_rows(source))
        return (
            f"<style>{rules}</style>"
            '<form class="g2c-pane"><div class="g2c-title">Source: click a line to find its IR'
            f'<input type="reset" value="Clear"></div><div class="g2c-code"><div>{rows}</div></div></form>'
        )

    def _source_rows(self, source: Source) -> Iterator[str]:
        if len(self._used) > 1:
            yield f'<div class="g2c-gap">{escape(sendable(source.name))}</div>'
        lines, used = highlight.source_lines(source.text), self._used[source]
        written = [number for number, text in enumerate(source.text.split("\n"), 1) if text.strip()]
        for is_used, group in groupby(range(written[0], written[-1] + 1), used.__contains__):
            rows = [self._source_row(source, number, lines[number - 1]) for number in group]
            if not is_used and len(rows) > LONGEST_ASIDE:
                rows[CONTEXT:-CONTEXT] = [
                    f'<div class="g2c-gap">{len(rows) - 2 * CONTEXT:,} more lines</div>'
                ]
            yield from rows

    def _source_row(self, source: Source, line: int, code: str) -> str:
        number = self._numbers.get((source, line))
        if number is None:
            return f'<div class="g2c-row"><span class="g2c-margin">{line}</span>{code}</div>'
        return (
            f'<label class="g2c-row g2c-from-{number}{" g2c-first" * (number == self._start)}">'
            f'<input type="radio" name="line" id="{self._id}-{number}">'
            f'<span class="g2c-margin g2c-hue-{number % HUES}">{line}</span>{code}</label>'
        )

    # ---- The IR

    def listing(self, step: Step) -> str:
        """The whole of a step. It opens at the first change, or else at a translation's own code."""
        name, pairs = step.snapshot.name, [each for each in step.pairs if each.new]
        own = [each for each in pairs if name in FORMS and each.new and each.new.span]
        first = next((each for each in pairs if each.is_change), own[0] if own else None)
        rows = [
            self._row(
                each.new, highlight.line(each.new.text, name), "g2c-new" * each.is_change, each is first
            )
            for each in pairs[:MOST_ROWS]
            if each.new
        ]
        title = heading_of(name) if name in PRODUCTS else f"IR after {name}"
        title += "; a green bar marks a new line" * bool(step.added)
        return _pane(f'<div class="g2c-title">{title}</div>', _in_chunks(rows) + _rest(len(pairs)))

    def comparison(self, step: Step) -> str:
        parts = []
        for stretch in stretches(step.pairs[:MOST_ROWS]):
            rows = _in_chunks(list(map(self._both_sides, stretch.pairs)))
            summary = f'<summary class="g2c-gap">{len(stretch.pairs):,} unchanged lines</summary>'
            parts.append(f"<details>{summary}{rows}</details>" if stretch.is_folded else rows)
        titles = "".join(f"<span>{when} {step.snapshot.name}</span>" for when in ("Before", "After"))
        return _pane(
            f'<div class="g2c-title g2c-pair">{titles}</div>', "".join(parts) + _rest(len(step.pairs))
        )

    def _both_sides(self, pair: Pair) -> str:
        codes: Sequence[str]
        if pair.is_change and pair.old and pair.new:
            codes = highlight.changed_line(pair.old.text, pair.new.text)
        else:
            codes = [highlight.line(each.text) if each else "" for each in (pair.old, pair.new)]
        sides = (
            self._row(line, code, look * pair.is_change) if line else '<div class="g2c-nothing"></div>'
            for line, code, look in zip(
                (pair.old, pair.new), codes, ("g2c-removed", "g2c-added"), strict=True
            )
        )
        return f'<div class="g2c-pair">{"".join(sides)}</div>'

    def _row(self, line: Line, code: str, look: str, is_first: bool = False) -> str:
        """The margin has the number of the user's line. It shows that line when the mouse is over it."""
        margin, span = '<span class="g2c-margin"></span>', line.span
        if span and (number := self._number(span)) is not None:
            tooltip = (
                f"{span.source.name}:{span.line}: {span.source.line(span.line).strip()[:LONGEST_TOOLTIP]}"
            )
            look += f" g2c-from-{number}"
            margin = (
                f'<label class="g2c-margin g2c-hue-{number % HUES}" for="{self._id}-{number}" '
                f'title="{escape(sendable(tooltip))}">{span.line}</label>'
            )
        indent, look = len(line.text) - len(line.text.lstrip()), look + " g2c-first" * is_first
        return f'<div class="g2c-row {look}" style="--indent:{indent}ch">{margin}{code}</div>'


def _in_chunks(rows: Sequence[str]) -> str:
    """A browser lays out only the chunks that are in sight, and those that it may have to scroll to."""
    parts = []
    for start in range(0, len(rows), ROWS_IN_CHUNK):
        chunk = rows[start : start + ROWS_IN_CHUNK]
        html = "".join(chunk)
        marks = dict.fromkeys(re.findall(r'<div class="g2c-row [^"]*g2c-from-(\d+)', html))
        classes = "".join(f" g2c-has-{each}" for each in marks)
        parts.append(f'<div class="g2c-chunk{classes}" style="--rows:{len(chunk)}">{html}</div>')
    return "".join(parts)


def _pane(title: str, rows: str) -> str:
    return f'<div class="g2c-pane">{title}<div class="g2c-code"><div>{rows}</div></div></div>'


def _rest(count: int) -> str:
    text = f"{count - MOST_ROWS:,} more lines; the command <code>gpu2cpu passes</code> prints them all"
    return f'<div class="g2c-gap">{text}</div>' * (count > MOST_ROWS)
