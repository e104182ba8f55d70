"""The pieces that all our HTML is made of.

A parameter called `text` is plain text, and is escaped here, so that a user's source never becomes markup.
One called `html` has been through these functions already.

Styles are inline and there is no script, because Jupyter strips style sheets and scripts from a notebook that
is not trusted. Backgrounds are translucent, so that they suit light and dark themes alike.
"""

import re
from collections.abc import Iterable
from html import escape

from ..wording import sendable

GREEN, AMBER, RED = "#2ea043", "#d29922", "#e5534b"
FAINT = "opacity: 0.7"
CODE = "font: 12px/20px monospace; white-space: pre-wrap"
INLINE_CODE = "font: 12px monospace; padding: 0 3px; border-radius: 3px; background: #8883"
RIGHT_ALIGNED = "text-align: right"
# These undo the look that Jupyter gives to tables, which is meant for data frames.
TABLE = "border-collapse: collapse; table-layout: auto; margin: 4px 0 8px 0; font-size: 13px"
CELL = "padding: 0 16px 0 0; line-height: 20px; vertical-align: top; max-width: none; text-align: left"


def escaped(text: object) -> str:
    return escape(sendable(str(text)))


def element(tag: str, html: str, style: str = "") -> str:
    return f'<{tag} style="{style}">{html}</{tag}>' if style else f"<{tag}>{html}</{tag}>"


def with_code(text: str) -> str:
    """Prose, with whatever stands between backticks set as code."""
    return re.sub(r"`([^`]+)`", element("code", r"\1", INLINE_CODE), escaped(text))


def preformatted(text: str) -> str:
    """Text that keeps its lines and columns. nbconvert gives a bare `<pre>` a proportional font."""
    return element("pre", escaped(text), "font-family: monospace")


def message(text: str) -> str:
    """One line as prose, or several as they stand, since they may be source with a caret under it."""
    return preformatted(text) if "\n" in text else with_code(text)


def folded(summary_html: str, html: str, is_open: bool = False) -> str:
    """Content that a click on its summary shows or hides."""
    start = "<details open>" if is_open else "<details>"
    return f"{start}{element('summary', summary_html, 'cursor: pointer; margin: 2px 0')}{html}</details>"


def cell(html: str, *styles: str) -> str:
    return element("td", html, "; ".join([CELL, *styles]))


def line_number(number: object) -> str:
    """The first cell in a row of a source listing."""
    return cell(escaped(number), RIGHT_ALIGNED, CODE, "white-space: pre", FAINT)


def table(rows: Iterable[Iterable[str]], *styles: str) -> str:
    """A table of rows, each of which is made of `cell`s."""
    body = "".join(element("tr", "".join(cells), "background: none") for cells in rows)
    return element("table", body, "; ".join([TABLE, *styles]))
