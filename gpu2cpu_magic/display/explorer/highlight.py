"""Code as HTML, in colours. explorer.css gives the classes their looks."""

from collections.abc import Container, Iterable, Sequence
from difflib import SequenceMatcher
from functools import cache, lru_cache
from html import escape
from typing import Any

from pygments.lexers import CLexer, CudaLexer, GasLexer, LlvmLexer, PythonLexer
from pygments.token import Comment, Keyword, Name, Number, String

from ...wording import sendable
from .ir_lexer import IRLexer, PTXLexer
from .products import ASSEMBLY, LLVM, PTX

Token = tuple[str, str]  # A class, or "" for none, and the text.

CLASSES = {  # The first that fits is taken.
    Keyword.Type: "type",
    Keyword: "keyword",
    Name.Function: "operation",
    Name.Builtin: "builtin",
    Name.Label: "builtin",
    Comment.Preproc: "keyword",
    Comment: "comment",
    Number: "literal",
    String: "literal",
}
LEXERS = {
    **{LLVM: LlvmLexer, ASSEMBLY: GasLexer, PTX: PTXLexer},
    **{"numba": PythonLexer, "openmp": CLexer, "opencl": CLexer, "cuda": CudaLexer},
}
LONGEST_LINE = 400
LEAST_LIKENESS = 0.6  # Of two lines, for their differing words to be worth marking.


@cache
def _class_of(kind: Any) -> str:
    return next((name for parent, name in CLASSES.items() if kind in parent), "")


@cache
def _lexer(step: str) -> Any:
    return LEXERS.get(step, IRLexer)()


@lru_cache(maxsize=1 << 15)  # Most lines outlast many passes.
def _tokens(text: str, language: str) -> tuple[Token, ...]:
    text = text if len(text) <= LONGEST_LINE else text[:LONGEST_LINE] + " ..."
    found = _lexer(language).get_tokens_unprocessed(text + "\n")
    return tuple((_class_of(kind), word.rstrip("\n")) for _, kind, word in found)


def _html(tokens: Iterable[Token], marked: Container[int] = ()) -> str:
    parts = []
    for place, (kind, text) in enumerate(tokens):
        part = f'<span class="g2c-{kind}">{escape(text)}</span>' if kind else escape(text)
        parts.append(f"<mark>{part}</mark>" if place in marked else part)
    return sendable("".join(parts).replace("</mark><mark>", ""))


def line(text: str, step: str = "") -> str:
    """A line of the step of this name, without its indentation."""
    return _html(_tokens(text.strip(), step if step in LEXERS else ""))


def changed_line(before: str, after: str) -> tuple[str, str]:
    """Two lines of IR, with the words that differ marked."""
    old, new = _tokens(before.strip(), ""), _tokens(after.strip(), "")
    matcher = SequenceMatcher(None, old, new)
    if matcher.ratio() < LEAST_LIKENESS:
        return _html(old), _html(new)
    edits = [each for each in matcher.get_opcodes() if each[0] != "equal"]
    gone = {place for _, start, end, _, _ in edits for place in range(start, end)}
    come = {place for _, _, _, start, end in edits for place in range(start, end)}
    return _html(old, gone), _html(new, come)


def source_lines(text: str) -> Sequence[str]:
    """CUDA is read as a whole, since a comment may run over many lines."""
    lines: list[list[Token]] = [[]]
    for _, kind, word in CudaLexer().get_tokens_unprocessed(text + "\n"):
        first, *others = word.split("\n")
        lines[-1].append((_class_of(kind), first))
        lines += [[(_class_of(kind), each)] for each in others]
    return [_html(each) for each in lines[:-1]]
