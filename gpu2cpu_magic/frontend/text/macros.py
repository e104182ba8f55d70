"""Macro expansion ([cpp.replace]), by Dave Prosser's algorithm of hide sets.

A macro's replacement is scanned again for more macros. Each token carries the set of macros that it came out
of, and cannot start one of those again, so the expansion ends:

    #define x (x + 1)
    x                  =>   (x + 1), where this `x` has the hide set {x}

pcpp reads definitions and substitutes arguments. The rescanning is done here, because it must keep each
token's place, take linear time, and stop when a macro grows without bound.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

import pcpp

from ...diagnostics import Span
from ...wording import plural
from ..errors import DEEPEST_BRACKETS, MOST_CHARACTERS, MOST_TOKENS, fail
from .tokens import BLANK, TOKEN, Token, joined, reject_if_stray, tokens_at

Macro = Any  # pcpp's, which is never changed once it is defined.
COMPUTED = frozenset(("__LINE__", "__FILE__", "__COUNTER__", "__DATE__", "__TIME__", "_Pragma"))


class _PasteLexer:
    """What pcpp asks to read the text that `##` has joined."""

    def clone(self) -> _PasteLexer:
        return _PasteLexer()

    def input(self, text: str) -> None:
        if len(text) > MOST_CHARACTERS // 1000:
            raise OverflowError
        self.matches = TOKEN.finditer(text)

    def token(self) -> Any:
        match = next(self.matches, None)
        return match and Token(match.lastgroup or "", match[0], None)  # type: ignore[arg-type]


class MacroExpander(pcpp.Preprocessor):
    """pcpp's preprocessor, working on our tokens.

    pcpp's constructor only builds and probes its own lexer, so this class states what that would find.
    """

    t_ID, t_STRING, t_DPOUND, t_WS, t_COMMENT = "name", "string", "paste", BLANK, ()
    t_SPACE, t_NEWLINE, t_LINECONT = "space", "newline", None
    lexer = _PasteLexer()

    def __init__(self, macros: dict[str, Macro]) -> None:
        self.macros = dict(macros)
        self.counter = 0
        self.tokens_made = 0
        self.copies: list[int] = []  # For each macro being expanded, how often it uses its parameters.

    def on_error(self, span: Span, line: int, message: str) -> None:
        fail("preprocessor", message[0].lower() + message[1:].strip(), span)

    def define(self, tokens: list[Token]) -> None:
        """Take the tokens after a `#define`."""
        reject_if_stray(tokens[0])
        if tokens[0].type != "name":
            fail("preprocessor", "a macro's name must be an identifier", tokens[0].span)
        if len(tokens) > 1 and tokens[1].type not in BLANK and tokens[1].value != "(":
            tokens = [tokens[0], *tokens_at(tokens[0].span, " "), *tokens[1:]]
        super().define([Token(token.type, token.value, token.span, in_definition=True) for token in tokens])
        macro = self.macros[tokens[0].value]
        if macro.arglist is None:  # pcpp prepares for `##` only in macros that have parameters.
            macro.value = list(_without_blanks_around_pastes(macro.value))
            macro.patch = macro.str_patch = []

    def expand_macros(self, tokens: list[Token]) -> list[Token]:
        """Expand every macro. A replacement goes back on the front of the input, to be scanned again."""
        pending, done = tokens[::-1], []
        while pending:
            token = pending.pop()
            macro = self.macros.get(token.value) if token.type == "name" else None
            if macro is None or token.value in token.hide_set:
                done.append(self._computed(token, pending) if token.value in COMPUTED else token)
            elif macro.arglist is None:
                pending += reversed(self._replacement(macro, token, token, []))
            elif _opens_arguments(pending):
                pending += reversed(self._replacement(macro, token, *self._arguments(token, pending)))
            else:
                done.append(token)
        self._check_room(done)
        return done

    def _check_room(self, argument: list[Token]) -> None:
        """Refuse an argument that is too long to copy. pcpp would make every copy before we could count."""
        if self.copies and len(argument) * self.copies[-1] > 10 * MOST_TOKENS:
            self._count(MOST_TOKENS + 1, argument[0].span)

    def _arguments(self, name: Token, pending: list[Token]) -> tuple[Token, list[list[Token]]]:
        """Take `(a, b, ...)` from the input. Gives the closing bracket and the arguments."""
        macro = self.macros.get(name.value)
        most = len(macro.arglist) if macro and macro.variadic else MOST_TOKENS
        while pending.pop().value != "(":
            pass
        arguments: list[list[Token]] = [[]]
        depth = 0
        while pending:
            token = pending.pop()
            depth += (token.value == "(") - (token.value == ")")
            if depth < 0:
                self._count(sum(map(len, arguments)), name.span)
                return token, [self.tokenstrip(argument) for argument in arguments]
            if token.value == "," and depth == 0 and len(arguments) < most:
                arguments.append([])
            else:
                arguments[-1].append(token)
        fail("preprocessor", f"the arguments of `{name.value}` have no closing `)`", name.span)

    def _replacement(
        self, macro: Macro, name: Token, last: Token, arguments: list[list[Token]]
    ) -> list[Token]:
        """The tokens that a use of a macro, from `name` to `last`, is replaced by.

        The macro's own tokens stand where it is used. Those of its arguments stay where they are.
        """
        use = joined(name.span, last.span)
        wanted = len(macro.arglist or ())
        if macro.variadic and len(arguments) == wanted - 1:
            arguments.append([])
        if len(arguments) != wanted and (wanted or arguments != [[]]):
            takes = f"{wanted} {plural(wanted, 'argument')}"
            fail("preprocessor", f"`{name.value}` takes {takes}, not {len(arguments)}", use)
        self.copies.append(len(macro.patch))
        self._check_room(max(arguments, key=len, default=[]))
        if len(self.copies) > DEEPEST_BRACKETS:
            fail("limit", f"macro arguments are nested more than {DEEPEST_BRACKETS} deep", use)
        try:
            body = self.macro_expand_args(macro, arguments)
        except OverflowError:
            fail("limit", "`##` makes a token that is too long", use)
        self.copies.pop()
        hidden = (name.hide_set & last.hide_set) | {name.value}
        # A long token or a large hide set counts as several, as it takes the memory of several.
        self._count(len(hidden) // 8 + sum(1 + len(token.value) // 8 for token in body) + 4, use)
        replacement = []
        for token in body:
            if token.in_definition:
                replacement.append(Token(token.type, token.value, use, hidden))
            else:
                hide_set = hidden | token.hide_set if token.hide_set else hidden
                replacement.append(Token(token.type, token.value, token.span, hide_set))
        return replacement

    def _count(self, tokens: int, use: Span) -> None:
        self.tokens_made += tokens
        if self.tokens_made > MOST_TOKENS:
            fail("limit", f"macros expand to more than {MOST_TOKENS:,} tokens", use)

    def _computed(self, token: Token, pending: list[Token]) -> Token:
        """The value of a built-in macro such as `__LINE__`, or the pragma of a `_Pragma("...")`."""
        span = token.span
        match token.value:
            case "__LINE__":
                return Token("number", str(span.line), span)
            case "__COUNTER__":
                self.counter += 1
                return Token("number", str(self.counter - 1), span)
            case "__FILE__":
                escaped = span.source.name.replace("\\", "\\\\").replace('"', '\\"')
                return Token("string", f'"{escaped}"', span)
            case "__DATE__" | "__TIME__":
                return Token("string", time.strftime('"%b %e %Y"' if "DATE" in token.value else '"%T"'), span)
        if not _opens_arguments(pending):
            return token
        _, arguments = self._arguments(token, pending)
        text = "".join(word.value[1:-1] for word in self.expand_macros(arguments[0]))
        return self.pragma(tokens_at(span, text), span)

    def pragma(self, words: list[Token], span: Span) -> Token:
        """One token for a pragma that matters to us, and a blank for any other."""
        if not words or words[0].value not in ("unroll", "pack"):
            return Token("space", " ", span)
        text = words[0].value + "".join(word.value for word in self.expand_macros(words[1:]))
        return Token("pragma", text, span)


def _opens_arguments(pending: list[Token]) -> bool:
    return next((token.value for token in reversed(pending) if token.type not in BLANK), "") == "("


def _without_blanks_around_pastes(tokens: list[Token]) -> Iterator[Token]:
    for position, token in enumerate(tokens):
        neighbours = tokens[max(position - 1, 0) : position + 2]
        if token.type not in BLANK or all(neighbour.type != "paste" for neighbour in neighbours):
            yield token
