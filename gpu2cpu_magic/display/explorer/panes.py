"""The explorer's panes of code, as HTML.

Choosing a source line needs no script and no trip to Python, and sends no listing again. Each line is a radio
button, and has a rule of CSS that marks the rows that came from it while it is checked:

    .g2c-panes:has(#ID-3:checked) .g2c-from-3 { background: ... }

A browser takes seconds to lay out thousands of highlighted lines. So a listing is cut into chunks, and each
is laid out only when it comes into sight.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from uuid import uuid4

from ...backends.forms import FORMS
from ...diagnostics import Source, Span
from ...ir.nodes import Program
from ...ir.printer import Line
from ..html import escaped
from . import highlight
from .changes import CONTEXT, LinePair, hunks
from .products import PRODUCTS, heading_of
from .steps import TYPED_TREE, ExplorerStep

HUES = 6  # explorer.css has as many.
LONGEST_ASIDE = 12  # A longer run of source lines that are no part of the kernel shows only its ends.
LONGEST_TOOLTIP = 120
MOST_ROWS = 10_000
ROWS_IN_CHUNK = 50
CHOSEN = {  # For the rows from the chosen line, and the chunks that have any.
    "from": "background: var(--g2c-chosen); box-shadow: inset 4px 0 #f0b000; animation: g2c-find 0.4s",
    "has": "content-visibility: visible",
}


class Panes:
    """The panes of one kernel. Each source line that has any IR gets a number, which ties them together."""

    def __init__(self, program: Program) -> None:
        spans = [function.span for function in (program.kernel, *program.functions.values())]
        spans += [op.span for op in program.walk()] + [variable.span for variable in program.variables()]
        self._used: dict[Source, set[int]] = {}
        for span in spans:
            if span and not span.source.is_library:
                self._used.setdefault(span.source, set()).add(span.line)
        places = [(source, line) for source, lines in self._used.items() for line in sorted(lines)]
        self._numbers = {place: number for number, place in enumerate(places)}
        self._start = self._number(program.kernel.span)
        self._id = f"g2c-{uuid4().hex[:8]}"

    def _number(self, span: Span | None) -> int | None:
        return self._numbers.get((span.source, span.line)) if span else None

    # ---- The source

    def source(self) -> str:
        """The source's pane, and the rules that mark the IR of its chosen line."""
        rules = ""
        for kind, style in CHOSEN.items():
            selector = f".g2c-panes:has(#{self._id}-{{0}}:checked) .g2c-{kind}-{{0}}"
            rules += f"{','.join(map(selector.format, self._numbers.values()))} {{ {style} }}"
        rows = "".join(row for source in self._used for row in self._source_rows(source))
        return (
            f"<style>{rules}</style>"
            '<form class="g2c-pane"><div class="g2c-title">Source: click a line to find its IR'
            f'<input type="reset" value="Clear"></div><div class="g2c-code"><div>{rows}</div></div></form>'
        )

    def _source_rows(self, source: Source) -> Iterator[str]:
        if len(self._used) > 1:
            yield _gap(escaped(source.name))
        lines, used = highlight.source_lines(source.text), self._used[source]
        written = [number for number, text in enumerate(source.text.split("\n"), 1) if text.strip()]
        for is_used, group in groupby(range(written[0], written[-1] + 1), used.__contains__):
            rows = [self._source_row(source, number, lines[number - 1]) for number in group]
            if not is_used and len(rows) > LONGEST_ASIDE:
                rows[CONTEXT:-CONTEXT] = [_gap(f"{len(rows) - 2 * CONTEXT:,} more lines")]
            yield from rows

    def _source_row(self, source: Source, line: int, code: str) -> str:
        number = self._numbers.get((source, line))
        if number is None:
            return f'<div class="g2c-row"><span class="g2c-margin">{line}</span>{code}</div>'
        first = " g2c-first" if number == self._start else ""
        return (
            f'<label class="g2c-row g2c-from-{number}{first}">'
            f'<input type="radio" name="line" id="{self._id}-{number}">'
            f'<span class="g2c-margin g2c-hue-{number % HUES}">{line}</span>{code}</label>'
        )

    # ---- The IR

    def listing(self, step: ExplorerStep) -> str:
        """The whole of a step. It opens at the first change, or else at a translation's own code."""
        pairs = [pair for pair in step.pairs if pair.new]
        starts = [pair for pair in pairs if pair.is_change]
        if step.name in FORMS:
            starts += [pair for pair in pairs if pair.new and pair.new.span]
        rows = []
        for pair, line in zip(pairs[:MOST_ROWS], step.snapshot.lines, strict=False):
            classes = "g2c-new" if pair.is_change else ""
            if starts and pair is starts[0]:
                classes += " g2c-first"
            rows.append(self._row(line, highlight.line(line.text, step.name), classes))
        title = heading_of(step.name) if step.name in PRODUCTS else f"IR after {step.name}"
        title = "The typed tree" if step.name == TYPED_TREE else title
        if step.added:
            title += "; a green bar marks a new line"
        return _pane(f'<div class="g2c-title">{title}</div>', _in_chunks(rows), len(pairs))

    def comparison(self, step: ExplorerStep) -> str:
        """The IR before a pass beside the IR after it, with what is far from any change folded."""
        parts = []
        for hunk in hunks(step.pairs[:MOST_ROWS]):
            rows = _in_chunks(list(map(self._both_sides, hunk.pairs)))
            summary = f'<summary class="g2c-gap">{len(hunk.pairs):,} unchanged lines</summary>'
            parts.append(f"<details>{summary}{rows}</details>" if hunk.is_folded else rows)
        titles = f"<span>Before {step.name}</span><span>After {step.name}</span>"
        return _pane(f'<div class="g2c-title g2c-pair">{titles}</div>', "".join(parts), len(step.pairs))

    def _both_sides(self, pair: LinePair) -> str:
        if pair.is_change and pair.old and pair.new:
            old, new = highlight.changed_line(pair.old.text, pair.new.text)
        else:
            old, new = (highlight.line(line.text) if line else "" for line in (pair.old, pair.new))
        left = self._row(pair.old, old, "g2c-removed" if pair.is_change else "")
        right = self._row(pair.new, new, "g2c-added" if pair.is_change else "")
        return f'<div class="g2c-pair">{left}{right}</div>'

    def _row(self, line: Line | None, code: str, classes: str) -> str:
        """A row of IR. Its margin has the number of the user's line, and shows that line under the mouse."""
        if not line:
            return '<div class="g2c-nothing"></div>'
        margin = '<span class="g2c-margin"></span>'
        span, number = line.span, self._number(line.span)
        if span and number is not None:
            source_text = span.source.line(span.line).strip()[:LONGEST_TOOLTIP]
            classes += f" g2c-from-{number}"
            margin = (
                f'<label class="g2c-margin g2c-hue-{number % HUES}" for="{self._id}-{number}" '
                f'title="{escaped(span.source.name)}:{span.line}: {escaped(source_text)}">{span.line}</label>'
            )
        indent = len(line.text) - len(line.text.lstrip())
        return f'<div class="g2c-row {classes}" style="--indent:{indent}ch">{margin}{code}</div>'


def _in_chunks(rows: Sequence[str]) -> str:
    """Groups the rows. A chunk names their source lines, so that it is laid out when one is chosen."""
    parts = []
    for start in range(0, len(rows), ROWS_IN_CHUNK):
        chunk = rows[start : start + ROWS_IN_CHUNK]
        html = "".join(chunk)
        numbers = dict.fromkeys(re.findall(r'<div class="g2c-row [^"]*g2c-from-(\d+)', html))
        classes = "".join(f" g2c-has-{number}" for number in numbers)
        parts.append(f'<div class="g2c-chunk{classes}" style="--rows:{len(chunk)}">{html}</div>')
    return "".join(parts)


def _pane(title: str, rows: str, count: int) -> str:
    """A title above rows that scroll. They are the first `MOST_ROWS` of `count`."""
    if count > MOST_ROWS:
        advice = "the command <code>gpu2cpu passes</code> prints them all"
        rows += _gap(f"{count - MOST_ROWS:,} more lines; {advice}")
    return f'<div class="g2c-pane">{title}<div class="g2c-code"><div>{rows}</div></div></div>'


def _gap(html: str) -> str:
    return f'<div class="g2c-gap">{html}</div>'
