"""The parser's place among its tokens, and what it says when it cannot go on."""

from collections.abc import Callable, Iterator
from typing import NoReturn, Protocol, TypeVar

from pycparser import CParser

from ...diagnostics import Span
from ..errors import fail, unsupported
from ..text.tokens import Token, after, joined, value_at
from ..text.vocabulary import KEYWORDS, OPERATOR_WORDS, SYMBOLS, TYPEOF_WORDS, UNSUPPORTED_KEYWORDS
from .names import LongName, any_name, parts_of, read_angles, read_name
from .nodes import MemberStar

Parsed = TypeVar("Parsed")
NAMES = ("ID", "TYPEID")
NAME_STARTS = frozenset(("::", "operator", "template", *TYPEOF_WORDS))
NOT_OPERATORS = frozenset("()[]{};")
AFTER_A_MEMBER = frozenset(("", "(", ")", "]", "}", ";", ",", ".", "?", ":", "==", "!=", "/"))
LAYOUT_WORDS = ("aligned", "packed", "no_unique_address", "vector_size", "mode", "cleanup")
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

    def obstacle(self, name: str) -> str: ...

    def refuse(self, name: str, span: Span) -> NoReturn: ...


class _Backtrack(Exception):
    """A syntax error in what was only being tried."""


def _refuse_layout(attribute: list[Token]) -> None:
    """An attribute in double brackets is dropped, which suits only those that are hints."""
    for token in attribute:
        if token.value.strip("_") in LAYOUT_WORDS:
            unsupported(f"`[[{token.value}]]` attributes", token.span)


class Cursor(CParser):
    """pycparser's parser, reading our tokens instead of its lexer's.

    C++ cannot be parsed without knowing its names: `a * b;` declares a pointer if `a` is a type, and `a < b`
    opens arguments if `a` is a template. So a token gets its type in the grammar only when it is reached, and
    a name is then looked up to tell TYPEID from ID. This is known as the lexer hack.
    """

    _dialect = "c23"  # For `enum E : char`.

    def __init__(self, tokens: list[Token], outer: OuterNames, start: int = 0) -> None:
        self.tokens: list[Token] = []
        self.at, self.outer, self._start = 0, outer, start
        self._given, self._unread = tokens, self._typed(tokens, start)
        self._places: list[range] = []  # Of each of `tokens`, among those that were given.
        # The outer names that were met, and then its own.
        self._scope_stack: list[dict[str, bool]] = [{}, {}]
        self._is_tentative = False
        self.clex, self.filename = self, ""  # pycparser passes its lexer's file name to `_parse_error`.

    def _typed(self, tokens: list[Token], at: int) -> Iterator[tuple[Token, range]]:
        """The tokens as the grammar wants them, each with the positions that it takes in `tokens`."""
        while at < len(tokens):
            token, end = self._next_token(tokens, at)
            if token:
                yield token, range(at, end)
            at = end

    def _next_token(self, tokens: list[Token], at: int) -> tuple[Token | None, int]:
        """The token that starts here, and the position after it. A name with `::` or `<...>` is one token."""
        token, following = tokens[at], value_at(tokens, at + 1)
        value = OPERATOR_WORDS.get(token.value, token.value)
        type = LITERALS.get(token.type) or KEYWORDS.get(value) or SYMBOLS.get(value)
        if token.type == "directive":
            if following != "for":
                fail("syntax", "a `for` loop must follow this", token.span)
            return token, at + 1
        if token.type == "pragma":
            is_unroll = value.startswith("unroll") and following in ("for", "while", "do")
            return Token("UNROLL", f"#pragma {value}", token.span) if is_unroll else None, at + 1
        if value == following == "[":  # An attribute, such as [[fallthrough]].
            _refuse_layout(tokens[at : after(tokens, at)])
            return None, after(tokens, at)
        if value in (".", "->") and following == "*":
            is_folded = value_at(tokens, at + 2) == "..." and value_at(tokens, at + 3) in (")", value)
            return Token("FOLD" if is_folded else "MEMBER_OF", f"{value}*", token.span), at + 2
        if value == "::" and following in ("new", "delete", "~"):
            return Token(KEYWORDS.get(following, "NOT"), f"::{following}", token.span), at + 2
        may_fold = following == "..." and value in SYMBOLS and value not in NOT_OPERATORS
        if may_fold and value_at(tokens, at + 2) in (")", token.value):
            type = "FOLD"  # So that an expression ends before it.
        if type and value not in NAME_STARTS and not (value == "typename" and following):
            return Token(type, value, token.span), at + 1
        if token.type != "name" and value != "::":
            fail("syntax", f"`{value}` belongs in a directive, which must start its line", token.span)
        name, end = self._name(tokens, at + (value == "typename"))
        if value == "typename":
            self._scope_stack[0][name] = True
        end = min(end, len(tokens))
        span = token.span if end == at + 1 else joined(token.span, tokens[end - 1].span)
        if value_at(tokens, end) == "::" and value_at(tokens, end + 1) == "*":
            star = MemberStar("*")
            star.owner = name
            return Token("TIMES", star, span), end + 2
        return Token("ID", name, span), end

    def _name(self, tokens: list[Token], at: int) -> tuple[str, int]:
        """The name that starts here, and the position after it."""
        if value_at(tokens, at + 1) not in ("<", "::") and tokens[at].value not in NAME_STARTS:
            return tokens[at].value, at + 1

        def is_template(word: str) -> bool:
            return not self._is_local(word) and self.outer.is_template(word)

        anywhere = self.outer.may_be_template
        if value_at(tokens, at - 1) == "~" and value_at(tokens, at - 2) in (".", "->", "::"):
            return read_name(tokens, at, anywhere, anywhere)
        if value_at(tokens, at - 1) not in (".", "->") or tokens[at].value == "template":
            return read_name(tokens, at, anywhere, is_template)
        # The object's class is not known yet, but no comparison ends just after its `>`.
        name, end = read_name(tokens, at, anywhere, anywhere)
        is_compared = parts_of(name)[-1].arguments is not None and value_at(tokens, end) not in AFTER_A_MEMBER
        return read_name(tokens, at, anywhere, lambda word: False) if is_compared else (name, end)

    def _read_up_to(self, position: int) -> None:
        while len(self.tokens) <= position:
            token, place = next(self._unread, None) or self._end()
            self.tokens.append(token)
            self._places.append(place)

    def _end(self) -> tuple[Token, range]:
        last, count = self._given[-1].span, len(self._given)
        return Token("END", "", Span(last.source, last.end, last.end)), range(count, count)

    @property
    def position(self) -> int:
        """How many of the given tokens lie before the next one."""
        return self._places[self.at - 1].stop if self.at else self._start

    def given_since(self, mark: int) -> list[Token]:
        """The tokens from there to here, as they were given."""
        return self._given[self._places[mark].start : self.position] if mark < self.at else []

    def take(self, end: int) -> list[Token]:
        """Pass the given tokens up to `end`, and give them. No name among them is looked up."""
        start = self.position
        del self.tokens[self.at :], self._places[self.at :]
        if start < end:
            self.tokens.append(Token("TAKEN", self._given[end - 1].value, self._given[end - 1].span))
            self._places.append(range(start, end))
            self.at += 1
        self._unread = self._typed(self._given, end)
        return self._given[start:end]

    def take_brackets(self) -> list[Token]:
        """Pass the bracket here and all up to its partner, and give what is between the two."""
        self._advance()
        return self.take(after(self._given, self.position - 1))[:-1]

    def tentatively(self, parse: Callable[[], Parsed]) -> Parsed | None:
        """What `parse` gives or, if it meets a syntax error, None and no tokens read ([stmt.ambig])."""
        start, was_tentative = self.at, self._is_tentative
        self._is_tentative = True
        try:
            return parse()
        except _Backtrack:
            self._reset(start)
            return None
        finally:
            self._is_tentative = was_tentative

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

        Such a name may be one that we lack, as `std::string` is, and is then refused as a type.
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
        """Go back. What was passed over whole since then must be read afresh."""
        self.at = mark
        if any(token.type == "TAKEN" for token in self.tokens[mark + 1 :]):
            self._unread = self._typed(self._given, self._places[mark].start)
            del self.tokens[mark:], self._places[mark:]

    def _tok_coord(self, token: Token) -> Span:
        return token.span

    def since(self, first: Token) -> Span:
        """The span from that token to the last one that was read."""
        return joined(first.span, self.tokens[self.at - 1].span)

    def skip_until(self, *ends: str) -> list[Token]:
        """Pass tokens up to one of these that is outside all brackets, and give them as they were given."""
        start = self.at
        self._read_up_to(self.at)
        while (token := self.tokens[self.at]).value not in (*ends, ""):
            if token.value in ("(", "[", "{"):
                self.take_brackets()
            elif token.type == "NAMED_CAST":
                self.take_angles()
            else:
                self.at += 1
            self._read_up_to(self.at)
        return self.given_since(start)

    def take_angles(self) -> list[Token]:
        """Pass a word such as `static_cast` and the `<...>` after it, and give what is between those."""
        self._advance()
        opens = value_at(self._given, self.position) == "<"
        angles = opens and read_angles(self._given, self.position, any_name)
        if not angles or len(angles[0]) != 1:
            self.expected("a type between `<` and `>`")
        self.take(angles[1])
        return angles[0][0]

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
        has_two_types = message == "Invalid multiple types specified"
        if has_two_types and isinstance(place, Span) and not self._is_tentative:
            fail("syntax", "this declaration has two types", place, "is a `;` missing after the first?")
        if "type" in message:
            self.expected("a type", is_type=True)
        self.expected(EXPECTATIONS.get(message, "a name"))

    def expected(self, what: str, is_type: bool = False, is_semicolon: bool = False) -> NoReturn:
        """Report a syntax error here, unless a missing feature or an unknown type explains it."""
        if self._is_tentative:
            raise _Backtrack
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
        if first.value in ("{", ",") and second.type == "ID" and last.value == ":":
            return "GCC's old designators (`name:`)"
        if (second.value, last.value) == ("<=", ">"):
            return "three-way comparisons (`<=>`)"
        if last.value == "*" and second.value == "goto":
            return "computed `goto` statements"
        return ""

    def _blame_a_name(self, wants_type: bool) -> None:
        """Report an undeclared type. `flaot x` and `(flaot *)p` stop the parser just after it."""
        at = self.at if wants_type else self.at - 1
        if not wants_type and self._peek_type() not in (*NAMES, "RPAREN", "RESTRICT", "CONST", "INT"):
            return
        while at > 0 and (self.tokens[at].value == "*" or self.tokens[at].type == "RPAREN"):
            at -= 1
        token, before = self.tokens[at], self.tokens[at - 1]
        could_be_a_type = token.type == "ID" and (at == 0 or before.value in (";", "{", "}", "(", "const"))
        could_be_a_type |= wants_type and token.type == "ID" and self._peek_type(2) != "LPAREN"
        if could_be_a_type and not self._is_local(token.value) and not self.outer.is_declared(token.value):
            self.outer.refuse(token.value, token.span)

    def _is_local(self, name: str) -> bool:
        return any(name in scope for scope in self._scope_stack[1:])
