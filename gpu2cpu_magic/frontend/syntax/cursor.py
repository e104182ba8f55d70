"""The parser's place among its tokens, and what it says when it cannot go on."""

from collections.abc import Iterator
from typing import NoReturn, Protocol

from pycparser import CParser

from ...diagnostics import Span
from ..errors import fail, unsupported
from ..text.tokens import Token, after, joined, tokens_at, value_at, without_blanks
from .names import LongName, parts_of, read_name, starts_with_decltype
from .nodes import Using
from .vocabulary import KEYWORDS, OPERATOR_WORDS, SYMBOLS, UNSUPPORTED_KEYWORDS

NAMES = ("ID", "TYPEID")
NAME_STARTS = ("::", "operator", "template")
LITERALS = {"number": "FLOAT_CONST", "character": "CHAR_CONST", "string": "STRING_LITERAL"}
SPELLINGS = {**{type: f"`{text}`" for text, type in SYMBOLS.items()}, "ID": "a name", "WHILE": "`while`"}
# What was expected, by pycparser's own message.
EXPECTATIONS = {"Invalid expression": "an expression", "Invalid declarator": "a name"}


class OuterNames(Protocol):
    """What the parser must know about the names declared outside its tokens. `Scope` explains each."""

    def is_type(self, name: str) -> bool: ...

    def is_template(self, name: str) -> bool: ...

    def may_be_template(self, name: str) -> bool:
        """Whether any template has this name, be it a member or in a namespace."""

    def is_declared(self, name: str) -> bool: ...

    def with_used(self, used: Using) -> "OuterNames": ...

    def obstacle(self, name: str) -> str: ...

    def refuse(self, name: str, span: Span) -> NoReturn: ...


def _starts_long_name(tokens: list[Token], at: int) -> bool:
    """Whether a keyword or a symbol here is the start of a name."""
    return tokens[at].value in NAME_STARTS or starts_with_decltype(tokens, at)


class Cursor(CParser):
    """pycparser's parser, reading our tokens instead of its lexer's.

    C++ cannot be parsed without knowing its names: `a * b;` declares a pointer if `a` is a type, and `a < b`
    opens arguments if `a` is a template. So a token gets its type in the grammar only when it is reached, and
    a name is then looked up to tell TYPEID from ID. This is known as the lexer hack.
    """

    _dialect = "c23"  # For `enum E : char`.

    def __init__(self, tokens: list[Token], outer: OuterNames) -> None:
        self.tokens: list[Token] = []
        self.at, self.outer = 0, outer
        self._given, self._unread = tokens, self._typed(tokens)
        self._starts: list[int] = []  # Of each of `tokens`, among those that were given.
        self._scope_stack: list[dict[str, bool]] = [{}]
        self.clex, self.filename = self, ""  # pycparser passes its lexer's file name to `_parse_error`.

    def _typed(self, tokens: list[Token]) -> Iterator[tuple[Token, int]]:
        """The tokens as the grammar wants them, each with the position at which it starts in `tokens`.

        A name with `::` or `<...>` in it becomes one token.
        """
        at = 0
        while at < len(tokens):
            start, token, following = at, tokens[at], value_at(tokens, at + 1)
            value = OPERATOR_WORDS.get(token.value, token.value)
            type = KEYWORDS.get(value) or SYMBOLS.get(value)
            at += 1
            if token.type in LITERALS:
                yield Token(LITERALS[token.type], value, token.span), start
            elif token.type == "directive":
                if following != "for":
                    fail("syntax", "a `for` loop must follow this", token.span)
                yield token, start
            elif token.type == "pragma":
                if value.startswith("pack"):
                    unsupported("packed structs (`#pragma pack`)", token.span)
                if following in ("for", "while", "do"):
                    count = without_blanks(tokens_at(token.span, value.removeprefix("unroll") + ";"))
                    yield Token("UNROLL", "#pragma unroll", token.span), start
                    yield from ((typed, start) for typed, _ in self._typed(count))
            elif value == following == "[":  # An attribute, such as [[fallthrough]].
                at = after(tokens, start)
            elif value == "typename" and at < len(tokens):
                name, at = self._name(tokens, at)
                self._scope_stack[0][name] = True
                yield Token("ID", name, joined(token.span, tokens[at - 1].span)), start
            elif type and not _starts_long_name(tokens, start):
                yield Token(type, value, token.span), start
            elif token.type == "name" or value == "::":
                name, at = self._name(tokens, start)
                yield Token("ID", name, joined(token.span, tokens[min(at, len(tokens)) - 1].span)), start
            else:
                fail("syntax", f"`{value}` belongs in a directive, which must start its line", token.span)

    def _name(self, tokens: list[Token], at: int) -> tuple[str, int]:
        """The name that starts here, and the position after it."""
        if value_at(tokens, at + 1) not in ("<", "::") and not _starts_long_name(tokens, at):
            return tokens[at].value, at + 1

        def is_template(word: str) -> bool:
            return not self._is_local(word) and self.outer.is_template(word)

        anywhere = self.outer.may_be_template
        if value_at(tokens, at - 1) not in (".", "->"):
            return read_name(tokens, at, anywhere, is_template)
        # The object's class is not known yet, but a member that is a template can only be called.
        name, end = read_name(tokens, at, anywhere, anywhere)
        is_compared = parts_of(name)[-1].arguments is not None and value_at(tokens, end) != "("
        return read_name(tokens, at, anywhere, lambda word: False) if is_compared else (name, end)

    def _read_up_to(self, position: int) -> None:
        last = self._given[-1].span
        end = Token("END", "", Span(last.source, last.end, last.end)), len(self._given)
        while len(self.tokens) <= position:
            token, start = next(self._unread, end)
            self.tokens.append(token)
            self._starts.append(start)

    def given_since(self, mark: int) -> list[Token]:
        """The tokens from there to here, as they were given."""
        self._read_up_to(self.at)
        return self._given[self._starts[mark] : self._starts[self.at]]

    def _peek(self, k: int = 1) -> Token:
        position = self.at + k - 1
        if position >= len(self.tokens):
            self._read_up_to(position)
        token = self.tokens[position]
        if token.type in NAMES:
            is_type = self._is_type_in_scope(token.value)
            token.type = "TYPEID" if is_type or self._seems_a_type(position) else "ID"
        return token

    def _seems_a_type(self, position: int) -> bool:
        """Whether a qualified name is followed by another name, and so must be a type.

        `A::B` cannot be looked up yet if it depends on a local name, but only a type precedes a name.
        """
        if not isinstance(self.tokens[position].value, LongName):
            return False
        self._read_up_to(position + 1)
        return self.tokens[position + 1].type in NAMES

    def _peek_type(self, k: int = 1) -> str:
        return self._peek(k).type

    def _advance(self) -> Token:
        token = self._peek()
        if token.type == "END":
            self.expected("more")
        self.at += 1
        return token

    def _expect(self, type: str) -> Token:
        if self._peek_type() != type:
            self.expected(SPELLINGS.get(type, "a name"), is_semicolon=type == "SEMI")
        return self._advance()

    def _mark(self) -> int:
        return self.at

    def _reset(self, mark: int) -> None:
        self.at = mark

    def _tok_coord(self, token: Token) -> Span:
        return token.span

    def since(self, first: Token) -> Span:
        """The span from that token to the last one that was read."""
        return joined(first.span, self.tokens[self.at - 1].span)

    def skip(self) -> Token:
        """Pass one token or, from an opening bracket, all up to its partner.

        No name is looked up, as that could instantiate a template that nothing uses.
        """
        depth = 0
        while True:
            self._read_up_to(self.at)
            if (token := self.tokens[self.at]).type == "END":
                self.expected("more")
            self.at += 1
            depth += (token.value in ("(", "[", "{")) - (token.value in (")", "]", "}"))
            if depth <= 0:
                return token

    def _is_type_in_scope(self, name: str) -> bool:
        for scope in reversed(self._scope_stack):
            if name in scope:
                return scope[name]
        is_type = not self._is_local(parts_of(name)[0].word) and self.outer.is_type(name)
        return self._scope_stack[0].setdefault(name, is_type)

    def _add_typedef_name(self, name: str, span: Span) -> None:
        self._scope_stack[-1][name] = True

    def _add_identifier(self, name: str, span: Span) -> None:
        self._scope_stack[-1][name] = False

    def _parse_error(self, message: str, place: Span | str | None) -> NoReturn:
        if message == "Invalid multiple types specified" and isinstance(place, Span):
            fail("syntax", "this declaration has two types", place, "is a `;` missing after the first?")
        if "type" in message:
            self.expected("a type", is_type=True)
        self.expected(EXPECTATIONS.get(message, "a name"))

    def expected(self, what: str, is_type: bool = False, is_semicolon: bool = False) -> NoReturn:
        """Report a syntax error here, unless a missing feature or an unknown type explains it."""
        self._blame_a_feature()
        self._blame_a_name(is_type)
        token, last = self._peek(), self.tokens[self.at - 1].span
        if is_semicolon and token.span.line != last.line:
            fail("syntax", "expected `;` after this", last)
        message = f"expected {what} before `{token.value}`" if token.value else f"expected {what}"
        if token.type not in ("END", "UNROLL") and not token.span.text.startswith(token.value):
            note = f"the `{token.value}` comes from this macro; check its `#define`"
            fail("syntax", message, token.span, note)
        fail("syntax", message, token.span)

    def _blame_a_feature(self) -> None:
        """Report a feature that we lack, if the statement so far uses one."""
        self._peek()
        start = self.at
        while start and self.tokens[start - 1].value not in (";", "{", "}"):
            start -= 1
        for at in range(start, self.at + 1):
            token, before = self.tokens[at], self.tokens[at - 1]
            if token.type == "UNSUPPORTED":
                unsupported(UNSUPPORTED_KEYWORDS[token.value], token.span)
            if (before.value, token.value) == ("<<", "<"):
                chevrons = joined(before.span, token.span)
                unsupported("launches from device code (dynamic parallelism)", chevrons)
            if at == self.at and (feature := self._feature_ending_here()):
                unsupported(feature, token.span)
            is_a_use = token.type in NAMES and before.type not in ("INT", "TYPEID", "PERIOD", "ARROW")
            if is_a_use and not self._is_local(token.value) and self.outer.obstacle(token.value):
                self.outer.refuse(token.value, token.span)

    def _feature_ending_here(self) -> str:
        """The missing feature that the last three tokens show, if any."""
        first, second, last = (self.tokens[max(self.at - back, 0)] for back in (2, 1, 0))
        if (second.value, last.value) == ("?", ":"):
            return "conditionals with no middle operand"
        if first.value in (".", "->") and second.value == "~":
            return "calls of a destructor by its name"
        if last.value == "noexcept":
            return "uses of `noexcept` as an operator"
        if last.value == "...":
            return "`case` ranges" if first.value == "case" else "variadic templates"
        return ""

    def _blame_a_name(self, wants_type: bool) -> None:
        """Report an undeclared type. `flaot x` and `(flaot *)p` stop the parser just after it."""
        at = self.at if wants_type else self.at - 1
        if not wants_type and self._peek_type() not in (*NAMES, "RPAREN", "RESTRICT", "CONST", "INT"):
            return
        while at > 0 and (self.tokens[at].value == "*" or self.tokens[at].type == "RPAREN"):
            at -= 1
        token, before = self.tokens[at], self.tokens[at - 1]
        could_be_a_type = token.type == "ID" and before.value in ("", ";", "{", "}", "(", "const")
        could_be_a_type |= wants_type and token.type == "ID" and self._peek_type(2) != "LPAREN"
        if could_be_a_type and not self._is_local(token.value) and not self.outer.is_declared(token.value):
            self.outer.refuse(token.value, token.span)

    def _is_local(self, name: str) -> bool:
        return any(name in scope for scope in self._scope_stack[1:])
