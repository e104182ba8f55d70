"""The pass viewer's HTML. All text goes through `escape`, and viewer.css gives the classes their looks."""

import re
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from textwrap import dedent

from pygments.token import Keyword, Name, Number, String

from ..diagnostics import Span
from ..passes.pipeline import Snapshot
from .ir_lexer import IRLexer
from .steps import Row

TOKEN_CLASSES = {
    Keyword: "keyword",
    Keyword.Type: "type",
    Name.Function: "operation",
    Name.Builtin: "builtin",
    Number: "literal",
    String: "literal",
}
ROW_CLASSES = {"+": "added", "-": "removed", " ": "kept"}
LONGEST_TOOLTIP = 120


def stylesheet() -> str:
    return f"<style>{files(__package__).joinpath('viewer.css').read_text()}</style>"


def faint(text: str) -> str:
    return f'<span class="g2c-faint">{escape(text)}</span>'


def preformatted(text: str) -> str:
    """nbconvert's pages would give it a proportional font."""
    return f'<pre style="font-family: monospace">{escape(text)}</pre>'


def folded(heading: str, text: str) -> str:
    """It needs no script and no stylesheet, which GitHub would strip."""
    return f"<details><summary><code>{escape(heading)}</code></summary>{preformatted(text)}</details>"


def explanation(snapshot: Snapshot) -> str:
    """A pass's docstring is paragraphs and indented examples. Its first paragraph is the idea."""
    idea, *paragraphs = snapshot.explanation.split("\n\n")
    parts = [f"<p><b>{_prose(idea)}</b></p>"]
    parts += [
        preformatted(dedent(each)) if each.startswith(" ") else f"<p>{_prose(each)}</p>"
        for each in paragraphs
    ]
    return f'<div class="g2c-prose">{"".join(parts)}</div>'


def remarks(snapshot: Snapshot) -> str:
    items = "".join(f"<li>{_with_code(str(each))}</li>" for each in snapshot.remarks)
    return f'<ul class="g2c-prose g2c-remarks">{items}</ul>' if items else ""


def listing(rows: Sequence[Row]) -> str:
    lexer = IRLexer(stripnl=False, ensurenl=False)
    return f'<div class="g2c-listing"><div>{"".join(_row(each, lexer) for each in rows)}</div></div>'


def _prose(text: str) -> str:
    return re.sub(r"(?<!\S)\*(\w+)\*", r"<i>\1</i>", _with_code(text))


def _with_code(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))


def _row(row: Row, lexer: IRLexer) -> str:
    if row.mark == "...":
        return f'<div class="g2c-gap">{escape(row.text)}</div>'
    code = "".join(
        f'<span class="g2c-{TOKEN_CLASSES[kind]}">{escape(text)}</span>'
        if kind in TOKEN_CLASSES
        else escape(text)
        for kind, text in lexer.get_tokens(row.text)
    )
    return f'<div class="g2c-{ROW_CLASSES[row.mark]}">{_margin(row.span)}{row.mark} {code}</div>'


def _margin(span: Span | None) -> str:
    """The number of the user's line, which shows that line when the mouse is over it."""
    if not span or span.source.is_library:
        return '<span class="g2c-margin"></span>'
    tooltip = f"{span.source.name}:{span.line}: {span.source.line(span.line).strip()[:LONGEST_TOOLTIP]}"
    return f'<span class="g2c-margin" title="{escape(tooltip)}">{span.line}</span>'
