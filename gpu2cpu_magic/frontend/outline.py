"""Splits tokens into top-level declarations and notes the names in each, without parsing any of them.

Only brackets, semicolons and a few keywords matter here. That is why host code may be any C++ at all.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from .errors import DEEPEST_BRACKETS, fail
from .tokens import Token
from .vocabulary import ATTRIBUTES, KEYWORDS, TYPE_KEYWORDS

CLOSERS = {"(": ")", "[": "]", "{": "}"}
TAGS = ("struct", "union", "enum", "class")
NOT_FUNCTIONS = frozenset((*ATTRIBUTES, "decltype", "typeof", "__typeof__", "noexcept", "throw", "sizeof"))


@dataclass(eq=False)
class Declaration:
    """A function's `tokens` stop before its `body`, so that an overload can be weighed without reading it."""

    position: int
    tokens: list[Token]
    body: list[Token] = field(default_factory=list)
    words: frozenset[str] = frozenset()  # Those outside all brackets, such as `__global__`.
    types: list[Token] = field(default_factory=list)
    values: list[Token] = field(default_factory=list)
    is_function: bool = False
    defines_tag: bool = False
    has_c_linkage: bool = False
    obstacle: str = ""  # A feature that we lack, which the declaration depends on.
    trees: dict[str, Any] = field(default_factory=dict)  # What has been parsed so far.

    def declares_value(self, name: str) -> bool:
        return any(each.value == name for each in self.values)

    def declares_type(self, name: str) -> bool:
        return any(each.value == name for each in self.types)


class Outline:
    def __init__(self, tokens: list[Token]) -> None:
        self.declarations: list[Declaration] = []
        self.by_name: dict[str, list[Declaration]] = {}
        self._tokens = tokens
        self._partner = _match_brackets(tokens)
        self._packed = False
        self._split(0, len(tokens), "")

    def _split(self, start: int, stop: int, obstacle: str) -> None:
        tokens = self._tokens
        while start < stop:
            first = tokens[start]
            if first.type == "pragma" or first.value == ";":
                if first.value.startswith("pack"):
                    self._packed = any(map(str.isdigit, first.value))
                start += 1
            elif first.value == "extern" and start + 2 < stop and tokens[start + 1].type == "string":
                start = self._take_linkage(start, stop, obstacle)
            else:
                start = self._take_declaration(start, stop, obstacle)

    def _take_linkage(self, start: int, stop: int, obstacle: str) -> int:
        """`extern "C"` before a declaration, or before some in braces."""
        language, first = self._tokens[start + 1].value, len(self.declarations)
        if self._tokens[start + 2].value == "{":
            self._split(start + 3, self._partner[start + 2], obstacle)
            end = self._partner[start + 2] + 1
        else:
            end = self._take_declaration(start + 2, stop, obstacle)
        for each in self.declarations[first:]:
            each.has_c_linkage = language == '"C"'
        return end

    def _outside_brackets(self, start: int, stop: int) -> Iterator[int]:
        """Positions of tokens, where an opening bracket stands for all up to its partner."""
        while start < stop:
            yield start
            start = self._partner.get(start, start) + 1

    def _take_declaration(self, start: int, stop: int, obstacle: str) -> int:
        """It ends at a semicolon, or with a function's body. Gives the position after it."""
        tokens = self._tokens
        level: list[int] = []
        has_parameters = has_initialiser = False
        for at in self._outside_brackets(start, stop):
            value, before = tokens[at].value, tokens[at - 1].value if at > start else ""
            if value == "{" and "namespace" in (tokens[each].value for each in level[:2]):
                self._split(at + 1, self._partner[at], obstacle if before == "namespace" else "namespaces")
                return self._partner[at] + 1
            if value == "{" and has_parameters and not has_initialiser:
                self._add(level, tokens[start:at], tokens[at : self._partner[at] + 1], obstacle)
                return self._partner[at] + 1
            level.append(at)
            if value == ";":
                self._add(level, tokens[start : at + 1], [], obstacle)
                return at + 1
            if value == "(" and before not in NOT_FUNCTIONS:
                has_parameters = True
            elif value == "=" and before != "operator":
                has_initialiser = has_parameters or tokens[start].value != "template"
        self._add(level, tokens[start:stop], [], obstacle)
        return stop

    def _add(self, level: list[int], tokens: list[Token], body: list[Token], obstacle: str) -> None:
        level = [at for at in level if not self._is_attribute(at)]
        words = frozenset(self._tokens[at].value for at in level)
        declaration = Declaration(len(self.declarations), tokens, body, words, obstacle=obstacle)
        if "template" in words:
            declaration.obstacle = "templates"
        elif "texture" in words or "surface" in words:
            declaration.obstacle = "textures and surfaces" * ("<" in words) or obstacle
        elif self._packed and "{" in words and not words.isdisjoint(TAGS):
            declaration.obstacle = "packed structs (`#pragma pack`)"
        self._find_names(declaration, level)
        self._find_enumerators(declaration)
        self.record(declaration)

    def record(self, declaration: Declaration) -> None:
        self.declarations.append(declaration)
        for name in {each.value for each in declaration.types + declaration.values}:
            self.by_name.setdefault(name, []).append(declaration)

    def _is_attribute(self, at: int) -> bool:
        value = self._tokens[at].value
        if value == "[":
            return self._tokens[at + 1].value == "["
        return value in ATTRIBUTES or (value == "(" and at > 0 and self._tokens[at - 1].value in ATTRIBUTES)

    def _find_names(self, declaration: Declaration, level: list[int]) -> None:
        """A declared name follows a type, and is followed by one of `( [ { = , ;`."""
        tokens = [self._tokens[at] for at in level]
        values = [each.value for each in tokens] + [";"]
        if values[0] == "using":
            declaration.types += tokens[1:2] if values[2:3] == ["="] else []
            return
        names = declaration.types if "typedef" in declaration.words else declaration.values
        has_type = in_initialiser = in_bases = False
        angles = 0
        for position, token in enumerate(tokens):
            value, before, after = token.value, values[position - 1], values[position + 1]
            if in_initialiser:
                in_initialiser = value != ","
            elif value == "operator":
                declaration.values.append(token)
                declaration.is_function, declaration.obstacle = True, "overloaded operators"
                return
            elif angles or value == "<":
                angles = max(0, angles + {"<": 1, ">": -1, ">>": -2}.get(value, 0))
            elif value == "=":
                in_initialiser = True
            elif value == "(" and has_type and (at := self._name_in_brackets(level[position], after)):
                names.append(self._tokens[at])
                is_alone = self._tokens[at - 1].value == "("
                is_function = self._tokens[at + 1 + is_alone].value == "("
                declaration.is_function |= is_function and names is declaration.values
            elif value in (":", "{") and not declaration.words.isdisjoint(TAGS):
                has_type, in_bases = True, value == ":"
            elif in_bases:
                continue
            elif not _is_name(token):
                has_type = has_type or value in TYPE_KEYWORDS or value == "{"
            elif before in TAGS:
                has_type = True
                declaration.defines_tag |= after in ("{", ":", "final")
                declaration.types.append(token)
            elif has_type and before not in ("::", ":") and after in ("(", "[", "{", "=", ",", ";", "<"):
                if after == "<" and "template" not in declaration.words:
                    continue
                names.append(token)
                if (
                    after == "("
                    and names is declaration.values
                    and self._holds_parameters(level[position + 1])
                ):
                    declaration.is_function = True
            else:
                has_type = True

    def _name_in_brackets(self, opening: int, after: str) -> int | None:
        """The position of `f` in `int (*f)[4]`, or in `int (f)(int)`."""
        inside = range(opening + 1, self._partner[opening])
        if self._tokens[opening + 1].value in ("*", "&") or (len(inside) == 1 and after == "("):
            return next((at for at in inside if _is_name(self._tokens[at])), None)
        return None

    def _holds_parameters(self, opening: int) -> bool:
        """Tells `int f(int n)` from `int n(4)`."""
        first = self._tokens[opening + 1]
        if first.type != "name":
            return first.value in (")", "::", "...", "[")
        known = self.by_name.get(first.value, ())
        return not any(each.declares_value(first.value) for each in known)

    def _find_enumerators(self, declaration: Declaration) -> None:
        tokens = declaration.tokens
        if "enum" not in declaration.words or "{" not in declaration.words or "class" in declaration.words:
            return
        depth = 0
        for before, token in pairwise(tokens):
            depth += (before.value in CLOSERS) - (before.value in CLOSERS.values())
            if depth == 1 and before.value in ("{", ",") and _is_name(token):
                declaration.values.append(token)
            elif depth == 1 and token.value == "}":
                return


def _is_name(token: Token) -> bool:
    return token.type == "name" and token.value not in KEYWORDS


def _match_brackets(tokens: list[Token]) -> dict[int, int]:
    partner: dict[int, int] = {}
    unclosed: list[int] = []
    for at, token in enumerate(tokens):
        if token.value in CLOSERS:
            unclosed.append(at)
            if len(unclosed) > DEEPEST_BRACKETS:
                fail("limit", f"brackets are nested more than {DEEPEST_BRACKETS} deep", token.span)
        elif token.value in (")", "]", "}"):
            if not unclosed:
                fail("syntax", f"this `{token.value}` closes nothing", token.span)
            opening = tokens[unclosed[-1]]
            if CLOSERS[opening.value] != token.value:
                if opening.value == "{":
                    fail("syntax", f"this `{token.value}` closes nothing", token.span)
                note = f"the `{token.value}` on line {token.span.line} comes first"
                fail("syntax", f"this `{opening.value}` is never closed", opening.span, note)
            partner[unclosed.pop()] = at
    if unclosed:
        fail("syntax", f"this `{tokens[unclosed[-1]].value}` is never closed", tokens[unclosed[-1]].span)
    return partner
