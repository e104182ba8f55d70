"""The preprocessor's directives ([cpp]).

pcpp drives the reading, and follows the conditionals. It calls this class for the lines of a file
(`group_lines`), the value of a condition (`evalexpr`), an `#include`, and any directive that it does not
know.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from ...diagnostics import Diagnostic, Source, Span
from ..errors import DEEPEST_INCLUDE, MOST_CHARACTERS, MOST_INCLUDES, MOST_TOKENS, fail
from . import conditions, cuda_headers
from .macros import COMPUTED, Macro, MacroExpander
from .tokens import Token, joined, reject_if_stray, source_of, tokenise, tokens_at, without_blanks

# Our library stands in for any `<header>` that is not found, and for these even when they are in quotes.
SYSTEM_HEADER = re.compile(
    r"""(cu(da|blas|rand|fft|sparse|solver|dnn|Complex)\w* | (device|vector|math|driver|builtin|sm|host)_\w+
        | cooperative_groups | mma | nvToolsExt | std\w+ | assert | ctype | errno | fcntl | float | inttypes
        | limits | malloc | math | memory | omp | strings? | time | unistd | sys/\w+)\.h
      | (thrust|cub)/.* | [a-z_]+""",
    re.VERBOSE,
)
FEATURE_TESTS = [
    f"__has_{what}" for what in ("attribute", "builtin", "cpp_attribute", "feature", "extension")
]


class Preprocessor(MacroExpander):
    """It keeps its macros from one `run` to the next. `headers` maps names to text, in place of files."""

    # pcpp's settings, for what we do without: its own `__FILE__`, tracing, and guessing at include guards.
    expand_filemacro = auto_pragma_once_enabled = False
    debugout = None
    rewrite_paths = ()

    def __init__(
        self,
        macros: dict[str, Macro],
        include_dirs: Sequence[str | PathLike[str]] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(macros)
        self.include_dirs = list(map(Path, include_dirs))
        self.headers = headers or {}
        self.warnings: list[Diagnostic] = []
        self.missing: list[Diagnostic] = []  # A header that only the host's compiler can find is no error.
        self.inclusions: list[tuple[Span, Source | None]] = []
        self.include_depth = 0
        self.include_times: list[Any] = []
        self.include_once: dict[str, None] = {}
        self.opened: list[Source] = []
        self.characters_read = self.tokens_read = 0
        self.directive: Span | None = None

    def run(self, source: Source) -> list[Token]:
        """The source's tokens, with its directives obeyed, its macros expanded and its blanks dropped."""
        try:
            tokens = without_blanks(self._read(source, source.name))
        except IndexError:  # pcpp takes it for granted that a directive has its operands.
            fail("preprocessor", "this directive is incomplete", self.directive)
        for token in tokens:
            reject_if_stray(token)
        return tokens

    def predefine(self, values: Mapping[str, object]) -> None:
        """Define macros as a compiler's own headers would, but none that the user has defined."""
        lines = [f"#define {name} {value}\n" for name, value in values.items() if name not in self.macros]
        if lines:
            definer = Preprocessor({})
            definer.run(source_of("<built-in>", "".join(lines), is_library=True))
            self.macros.update(definer.macros)

    def _read(self, source: Source, identity: str) -> Iterator[Token]:
        self.characters_read += len(source.text)
        if self.characters_read > MOST_CHARACTERS:
            fail("limit", f"the source is longer than {MOST_CHARACTERS:,} characters", Span(source, 0, 0))
        self.opened.append(source)
        yield from self.parsegen("", source.name, identity)
        self.opened.pop()

    def group_lines(self, text: str, name: str) -> Iterator[list[Token]]:
        """The tokens of each line of the open file. pcpp's `text` is not used, as it replaces trigraphs."""
        line: list[Token] = []
        for token in tokenise(self.opened[-1]):
            self.tokens_read += token.type != "space"
            if self.tokens_read > MOST_TOKENS:
                fail("limit", f"the source is longer than {MOST_TOKENS:,} tokens", token.span)
            if token.type == "unclosed" and token.value.startswith("/*"):
                reject_if_stray(token)
            line.append(token)
            if token.type == "newline":
                yield line
                line = []
        if line:
            yield line

    def on_directive_handle(self, name: Token, operands: list[Token], *_: object) -> bool:
        self.directive = name.span
        if name.value in ("ifdef", "ifndef", "undef") and operands:
            reject_if_stray(operands[0])
        return True

    def on_unknown_macro_in_defined_expr(self, name: Token) -> bool:
        return name.value in COMPUTED or name.value == "__has_include"

    def on_directive_unknown(
        self, name: Token, operands: list[Token], passing: bool, before: list[Token]
    ) -> bool | None:
        """Obey `#pragma`, `#warning` and `#error`. For pcpp, True drops the line, and None keeps it."""
        span = joined(before[0].span, (operands or [name])[-1].span)
        text = f"#{name.value} {''.join(token.value for token in operands)}".strip()
        if name.value == "pragma":
            pragma = self.pragma(operands, span)
            for token in (*before, name, *operands):
                token.type = "space"
            name.type, name.value, name.span = pragma.type, pragma.value, span
            return None
        if name.value == "warning":
            self.warnings.append(Diagnostic(text, span, "preprocessor", "warning"))
        elif name.value == "error":
            fail("preprocessor", text, span)
        elif name.value not in ("line", "ident") and name.type != "number":
            reject_if_stray(name)
            fail("preprocessor", f"there is no directive `#{name.value}`", name.span)
        return True

    def include(self, operands: list[Token], line: list[Token]) -> Iterator[Token]:
        """The tokens of an included header. One that is not found is noted, and gives none."""
        span = joined(operands[0].span, operands[-1].span)
        name, quoted = _header_name(operands)
        identity = self._find(name, quoted)
        if identity is None and quoted and not SYSTEM_HEADER.fullmatch(name):
            self.missing.append(Diagnostic(f"cannot find the header `{name}`", span, "preprocessor"))
        if identity is None:
            self.predefine(cuda_headers.macros_of(name))
        if identity is None or identity in self.include_once:
            self.inclusions.append((span, None))
            return
        if len(self.opened) > DEEPEST_INCLUDE:
            note = "does a header include itself, with no `#pragma once`?"
            fail("limit", f"includes are nested more than {DEEPEST_INCLUDE} deep", span, note)
        if len(self.include_times) > MOST_INCLUDES:
            fail("limit", f"more than {MOST_INCLUDES:,} files are included", span)
        text = self.headers[identity] if identity in self.headers else _read_file(identity, span)
        header = source_of(identity, text)
        self.inclusions.append((span, header))
        yield from self._read(header, identity)

    def _find(self, name: str, quoted: bool) -> str | None:
        """Where a header is: a key of `headers`, or a file's full path."""
        if name in self.headers:
            return name
        beside = [Path(self.opened[-1].name).parent] if quoted else []
        for folder in beside + self.include_dirs:
            try:
                if (folder / name).is_file():
                    return str((folder / name).resolve())
            except (OSError, ValueError):  # No file could have this name.
                continue
        return None

    def evalexpr(self, tokens: list[Token]) -> tuple[bool, None]:
        span = joined(tokens[0].span, tokens[-1].span)
        tokens = self._answer_questions(self.expand_macros(self._answer_questions(tokens)))
        return conditions.holds(tokens, span), None

    def _answer_questions(self, tokens: list[Token]) -> list[Token]:
        """Replace `defined X`, `__has_include(<x>)` and their kin with 0 or 1."""
        pending, done = without_blanks(reversed(tokens)), []
        while pending:
            token = pending.pop()
            if token.value not in ("defined", "__has_include", *FEATURE_TESTS):
                done.append(token)
                continue
            operand = self._arguments(token, pending)[1][0] if pending[-1].value == "(" else [pending.pop()]
            if token.value == "__has_include":
                name, quoted = _header_name(operand)
                answer = bool(self._find(name, quoted) or SYSTEM_HEADER.fullmatch(name))
            else:
                known = operand[0].value in self.macros or self.on_unknown_macro_in_defined_expr(operand[0])
                answer = token.value == "defined" and known
            done += tokens_at(token.span, str(int(answer)))
        return done


def _header_name(operands: list[Token]) -> tuple[str, bool]:
    """The name after an `#include`, and whether it is in quotes."""
    if operands[0].type == "string":
        return operands[0].value[1:-1], True
    name, closed, _ = "".join(token.value for token in operands[1:]).partition(">")
    if operands[0].value != "<" or not closed:
        reject_if_stray(operands[0])
        fail("preprocessor", 'expected a header, written as "name" or <name>', operands[0].span)
    return name, False


def _read_file(path: str, span: Span) -> str:
    try:
        with open(path, "rb") as file:
            content = file.read(4 * MOST_CHARACTERS)
    except OSError as error:
        fail("preprocessor", f"cannot read `{path}`: {error.strerror}", span)
    return content.decode(errors="replace")  # Other encodings turn up only in comments and strings.
