"""What the explorer says about a step, as HTML. All text goes through `escape`."""

import re
from html import escape
from textwrap import dedent

from ...wording import sendable
from .steps import Step


def faint(text: str) -> str:
    return f'<span class="g2c-faint">{escape(text)}</span>'


def preformatted(text: str) -> str:
    """nbconvert's pages would give it a proportional font."""
    return f'<pre style="font-family: monospace">{escape(sendable(text))}</pre>'


def about(step: Step) -> str:
    """A pass's docstring is paragraphs and indented examples. Its first paragraph is the idea."""
    snapshot = step.snapshot
    idea, *paragraphs = snapshot.explanation.split("\n\n")
    counts = "".join(_count(*each) for each in step.counts())
    remarks = "".join(f"<li>{with_code(each)}</li>" for each in step.remarks())
    rest = (preformatted(dedent(each)) if each[0] == " " else f"<p>{_prose(each)}</p>" for each in paragraphs)
    return (
        f'<div class="g2c-about"><p><b class="g2c-name">{escape(snapshot.name)}</b> <b>{_prose(idea)}</b></p>'
        f'<p class="g2c-counts">{counts}</p><ul class="g2c-remarks">{remarks}</ul>{"".join(rest)}</div>'
    )


def _count(words: str, old: int, new: int) -> str:
    if old == new:
        return f"<span>{words} <b>{new:,}</b></span>"
    return f'<span class="g2c-moved">{words} {old:,} → <b>{new:,}</b></span>'


def _prose(text: str) -> str:
    return re.sub(r"(?<!\S)\*(\w+)\*", r"<i>\1</i>", with_code(text))


def with_code(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(sendable(text)))
