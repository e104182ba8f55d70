"""What the explorer says about a step, as HTML."""

import re
from textwrap import dedent

from ..html import element, escaped, preformatted, with_code
from .steps import ExplorerStep


def about(step: ExplorerStep) -> str:
    """The step's idea, its counts and remarks, and then the rest of its explanation.

    A pass's explanation is its docstring: paragraphs, of which the first is the idea, and indented examples.
    """
    idea, *paragraphs = step.snapshot.explanation.split("\n\n")
    heading = f'<b class="g2c-name">{escaped(step.name)}</b> <b>{_prose(idea)}</b>'
    counts = "".join(_count(*count) for count in step.counts())
    remarks = "".join(element("li", with_code(remark)) for remark in step.remarks())
    rest = (preformatted(dedent(text)) if text[0] == " " else f"<p>{_prose(text)}</p>" for text in paragraphs)
    return (
        f'<div class="g2c-about"><p>{heading}</p><p class="g2c-counts">{counts}</p>'
        f'<ul class="g2c-remarks">{remarks}</ul>{"".join(rest)}</div>'
    )


def _count(name: str, old: int, new: int) -> str:
    if old == new:
        return f"<span>{name} <b>{new:,}</b></span>"
    return f'<span class="g2c-moved">{name} {old:,} → <b>{new:,}</b></span>'


def _prose(text: str) -> str:
    """Text with `code` and *emphasis*."""
    return re.sub(r"(?<!\S)\*(\w+)\*", r"<i>\1</i>", with_code(text))
