"""Syntax highlighting: code as HTML, with classes that explorer.css gives colours to."""

from collections.abc import Container, Iterable, Sequence
from difflib import SequenceMatcher
from functools import cache, lru_cache
from typing import Any

from pygments.lexers import CLexer, CudaLexer, GasLexer, LlvmLexer, PythonLexer
from pygments.token import Comment, Keyword, Name, Number, String

from ..html import escaped
from .ir_lexer import IRLexer, PTXLexer, TreeLexer
from .products import ASSEMBLY, LLVM, PTX
from .steps import TYPED_TREE

Word = tuple[str, str]  # A class of CSS, or "" for none, and the text.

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
LEXERS = {LLVM: LlvmLexer, ASSEMBLY: GasLexer, PTX: PTXLexer}  # By a step's name. Any other step is IR.
LEXERS |= {"numba": PythonLexer, "openmp": CLexer, "opencl": CLexer, "cuda": CudaLexer}
LEXERS[TYPED_TREE] = TreeLexer
LONGEST_LINE = 400
LEAST_LIKENESS = 0.6  # The differing words of two lines are marked only if the lines are this alike.


@cache
def _class_of(kind: Any) -> str:
    return next((name for parent, name in CLASSES.items() if kind in parent), "")


@lru_cache(maxsize=1 << 15)  # Most lines outlast many passes.
def _words(text: str, lexer: Any) -> tuple[Word, ...]:
    text = text if len(text) <= LONGEST_LINE else text[:LONGEST_LINE] + " ..."
    found = lexer().get_tokens_unprocessed(text + "\n")
    return tuple((_class_of(kind), word.rstrip("\n")) for _, kind, word in found)


def _html(words: Iterable[Word], marked: Container[int] = ()) -> str:
    parts = []
    for place, (kind, text) in enumerate(words):
        part = f'<span class="g2c-{kind}">{escaped(text)}</span>' if kind else escaped(text)
        parts.append(f"<mark>{part}</mark>" if place in marked else part)
    return "".join(parts).replace("</mark><mark>", "")


def line(text: str, step: str = "") -> str:
    """A line without its indentation, coloured for the language of the step that it is from."""
    return _html(_words(text.strip(), LEXERS.get(step, IRLexer)))


def changed_line(before: str, after: str) -> tuple[str, str]:
    """Two lines of IR, with the words that differ marked."""
    old, new = _words(before.strip(), IRLexer), _words(after.strip(), IRLexer)
    matcher = SequenceMatcher(None, old, new)
    if matcher.ratio() < LEAST_LIKENESS:
        return _html(old), _html(new)
    edits = [edit for edit in matcher.get_opcodes() if edit[0] != "equal"]
    removed = {place for _, start, end, _, _ in edits for place in range(start, end)}
    added = {place for _, _, _, start, end in edits for place in range(start, end)}
    return _html(old, removed), _html(new, added)


def source_lines(text: str) -> Sequence[str]:
    """Each line of some CUDA. The text is lexed as a whole, since a comment may run over many lines."""
    lines: list[list[Word]] = [[]]
    for _, kind, word in CudaLexer().get_tokens_unprocessed(text + "\n"):
        first, *others = word.split("\n")
        lines[-1].append((_class_of(kind), first))
        lines += [[(_class_of(kind), piece)] for piece in others]
    return [_html(words) for words in lines[:-1]]
