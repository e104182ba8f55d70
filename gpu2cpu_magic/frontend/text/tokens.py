"""The lexer: C++'s preprocessing tokens ([lex.pptoken]), each with its exact place in the source.

pcpp's own lexer cuts up `1e-3f`, `1'024`, `^=` and raw strings, and keeps only line numbers.
"""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ...diagnostics import Source, Span
from ..errors import fail

TOKEN = re.compile(
    r"""
      (?P<space>     (?: [ \t\f\v]+ | //[^\n]* | /\*.*?\*/ )+ )
    | (?P<newline>   \n )
    | (?P<string>    (?:u8|[uUL])? (?: R"(?P<fence>[^\s()\\]{0,16})\( .*? \)(?P=fence)"
                                     | "(?:[^"\\\n]|\\.)*+" ) )
    | (?P<character> (?:u8|[uUL])? '(?:[^'\\\n]|\\.)++' )
    | (?P<number>    \.?[0-9] (?:[eEpP][+-]|'?\w|\.)*+ )
    | (?P<unclosed>  /\*.* | ["'][^\n]* | (?:u8|[uUL])? R"[^\s()\\]{0,16}\(.* )
    | (?P<name>      (?:[^\W\d]|\$) [\w$]* )
    | (?P<paste>     \#\# )
    | (?P<symbol>    \.\.\. | <<=? | >>=? | -> | \+\+ | -- | && | \|\| | :: | [-+*/%&|^<>=!]=
                   | [-+*/%&|^<>=!~?:;,.(){}\[\]\#] )
    | (?P<stray>     . )
    """,
    re.VERBOSE | re.DOTALL,
)
SPLICE = re.compile(r"\\[ \t]*\n")
# Read as UTF-8, a file in UTF-16 has a zero beside each letter, after any byte-order mark.
UTF_16 = re.compile(r".{0,3}(?:[\t-~]\x00){2}", re.DOTALL)
BLANK = ("space", "newline")
CLOSERS = {"(": ")", "[": "]", "{": "}"}

# What word processors, slides and Chinese keyboards put in place of what was meant.
LOOKALIKES = {
    **dict.fromkeys("\u2018\u2019", ("a curly quote", "'")),
    **dict.fromkeys("\u201c\u201d\u201e", ("a curly quote", '"')),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", ("a typographic dash", "-")),
    **dict.fromkeys("\u00d7\u2217", ("a multiplication sign", "*")),
    **dict.fromkeys("\u00a0\u202f", ("a no-break space", " ")),
}


@dataclass(slots=True, eq=False)
class Token:
    """One word, literal or symbol, and its place.

    `type` is a group of `TOKEN`, "pragma" or "directive". pcpp and pycparser both rely on `type` and `value`.
    """

    type: str
    value: str
    span: Span
    hide_set: frozenset[str] = frozenset()  # The macros that it came out of, which it cannot start again.
    in_definition: bool = False  # Part of a macro's body, and so yet to be given the place of a use.

    def __copy__(self) -> Token:
        return Token(self.type, self.value, self.span, self.hide_set, self.in_definition)

    # pcpp reports an error as `on_error(token.source, token.lineno, message)`, and does no more with these.
    @property
    def source(self) -> Span:
        return self.span

    lineno = 0


Tokens = list[Token]


def source_of(name: str, text: str, is_library: bool = False) -> Source:
    """A file's text, with no byte-order mark and with `\\n` for each line end, however it was saved."""
    if UTF_16.match(text):
        note = "save it as UTF-8; PowerShell's `>` and Notepad's \"Unicode\" both write UTF-16"
        fail("character", f"`{name}` is saved as UTF-16, which compilers cannot read", None, note)
    return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), is_library)


def joined(first: Span, last: Span) -> Span:
    """The span that covers both, or the first if they are in different files."""
    if first.source is not last.source:
        return first
    return Span(first.source, min(first.start, last.start), max(first.end, last.end))


def tokenise(source: Source) -> Iterator[Token]:
    """The source's tokens. A line that ends in a backslash is joined to the next, even inside a token."""
    seams: list[int] = []  # Where lines were joined, in the joined text,
    removed = [0]  # and how many characters had been removed by then.
    for splice in SPLICE.finditer(source.text):
        seams.append(splice.start() - removed[-1])
        removed.append(removed[-1] + len(splice[0]))
    for match in TOKEN.finditer(SPLICE.sub("", source.text)):
        start, end = match.span()
        if seams:
            start += removed[bisect_right(seams, start)]
            end += removed[bisect_right(seams, end - 1)]
        type = match.lastgroup or ""
        yield Token(type, " " if type == "space" else match[0], Span(source, start, end))


def tokens_at(span: Span, text: str) -> list[Token]:
    """Tokens for text that we made, which stand at `span`."""
    return [Token(match.lastgroup or "", match[0], span) for match in TOKEN.finditer(text)]


def reject_if_stray(token: Token) -> None:
    """Refuse a character that starts no token, or a string or a comment that is never closed.

    Anything may stand in a comment or a skipped `#if`, so this waits until a token is really used.
    """
    if token.type == "unclosed":
        what = {"/": "comment", "'": "character constant"}.get(token.value[0], "string")
        fail("syntax", f"this {what} is never closed", token.span)
    if token.type != "stray":
        return
    character = token.value
    name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
    usual = unicodedata.normalize("NFKC", character)
    if character in LOOKALIKES or (usual != character and usual.isascii()):
        what, meant = LOOKALIKES.get(character, ("a lookalike character", usual))
        fix = "an ordinary space" if meant == " " else f"`{meant}`"
        note = f"text pasted from a slide or a web page often has these; retype it as {fix}"
        fail("character", f"{what} ({name}) cannot appear in code", token.span, note)
    shown = f"`{character}`" if character.isascii() and character.isprintable() else f"the character {name}"
    fail("character", f"{shown} cannot appear in code", token.span)


# ---- Walking a list of tokens


def without_blanks(tokens: Iterable[Token]) -> list[Token]:
    return [token for token in tokens if token.type not in BLANK]


def find_token(tokens: Iterable[Token], *values: str) -> Token | None:
    """The first token that is spelled as one of these."""
    return next((token for token in tokens if token.value in values), None)


def value_at(tokens: Sequence[Token], at: int) -> str:
    """The text of the token at that position, or "" past either end."""
    return tokens[at].value if 0 <= at < len(tokens) else ""


def after(tokens: Sequence[Token], at: int) -> int:
    """The next position, where an opening bracket stands for all up to its partner."""
    depth = 0
    for position in range(at, len(tokens)):
        depth += (tokens[position].value in CLOSERS) - (tokens[position].value in (")", "]", "}"))
        if depth <= 0:
            return position + 1
    return len(tokens)


def outside_brackets(tokens: Sequence[Token], at: int = 0) -> Iterator[int]:
    """The positions from `at` on, where an opening bracket stands for all up to its partner."""
    while at < len(tokens):
        yield at
        at = after(tokens, at)
