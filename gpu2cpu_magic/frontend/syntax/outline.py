"""Splits tokens into top-level declarations and notes the names in each, without parsing any of them.

Only brackets, semicolons and a few keywords matter here. That is why host code may be any C++ at all.

Such a reader is called a fuzzy parser. For example:

    typedef float real;                    types:  real
    __device__ real a[4], *b;              values: a, b
    __global__ void k(real *x) { ... }     values: k, and a body

A name is then looked up in `by_name`, and only its declarations are parsed. The members of a class are
outlined in the same way, and read as lazily.

This module finds where each declaration ends, and `declared_names.py` finds what it declares.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from ..errors import DEEPEST_BRACKETS, TEXTURE_REFERENCES, fail
from ..text.tokens import CLOSERS, Token, Tokens, outside_brackets, value_at
from ..text.vocabulary import ACCESS_WORDS, ATTRIBUTES
from . import declared_names, packing
from .declaration import DIRECTIVE, GUIDE_OF, TAGS, Declaration, Namespace
from .heads import NOT_FUNCTIONS, head_of
from .names import any_name, is_name, read_angles, split_at_commas, word_in


class Outline:
    """The declarations of a file, or of the inside of the class called `owner`.

    `by_name` lists what is defined outside its class or namespace under `::` and its name.
    """

    def __init__(self, tokens: Tokens, owner: str = "") -> None:
        if any(token.type == "pragma" and token.value.startswith("pack") for token in tokens):
            tokens = packing.marked(tokens)
        self.declarations: list[Declaration] = []
        self.by_name: dict[str, list[Declaration]] = {}
        self.namespaces: set[Namespace] = set()
        self.template_names = set(_template_names(tokens))  # With those of members.
        self.qualifiers = set(_qualifiers(tokens))
        self._tokens, self._owner, self._access = tokens, owner, ""
        self._partner = _match_brackets(tokens)
        self._finder = declared_names.NameFinder(tokens, self._partner, self.by_name, bool(owner))
        self._split(0, len(tokens), ())

    def is_managed(self, variable: str) -> bool:
        return any("__managed__" in declaration.words for declaration in self.by_name[word_in(variable)])

    def renamed(self, names: Mapping[str, str]) -> "Outline":
        """The outline of the same text, with other words in place of these."""
        tokens = [
            replace(token, value=names[token.value]) if token.value in names else token
            for token in self._tokens
        ]
        return Outline(tokens)

    def _split(self, start: int, stop: int, namespace: Namespace) -> None:
        """Outline the tokens from `start` to `stop`."""
        tokens = self._tokens
        while start < stop:
            first = tokens[start]
            if first.type == "pragma" or first.value == ";":
                start += 1
            elif first.value in ACCESS_WORDS and value_at(tokens, start + 1) == ":":
                self._access = first.value
                start += 2
            elif first.value == "extern" and start + 2 < stop and tokens[start + 1].type == "string":
                start = self._take_linkage(start, stop, namespace)
            else:
                start = self._take_declaration(start, stop, namespace)

    def _take_linkage(self, start: int, stop: int, namespace: Namespace) -> int:
        """Take `extern "C"` and the declaration, or the braces, after it. Gives the position after those."""
        language = self._tokens[start + 1].value
        first = len(self.declarations)
        if self._tokens[start + 2].value == "{":
            self._split(start + 3, self._partner[start + 2], namespace)
            end = self._partner[start + 2] + 1
        else:
            end = self._take_declaration(start + 2, stop, namespace)
        for declaration in self.declarations[first:]:
            declaration.has_c_linkage = language == '"C"'
        return end

    def _outside_brackets(self, start: int, stop: int) -> Iterator[int]:
        """Positions of tokens, where an opening bracket stands for all up to its partner."""
        while start < stop:
            yield start
            start = self._partner.get(start, start) + 1

    def _take_declaration(self, start: int, stop: int, namespace: Namespace) -> int:
        """Take all up to a semicolon, or to the end of a function's body. Gives the position after it."""
        tokens = self._tokens
        level: list[int] = []  # The positions of its tokens that are outside all brackets.
        templates, first = _template_headers(tokens, start)
        declaration = Declaration(len(self.declarations), [], namespace=namespace, templates=templates)
        declaration.start, declaration.access = first - start, self._access
        has_parameters = has_initialiser = has_member_initialisers = False
        end, angles_end = stop, 0
        for at in self._outside_brackets(first, stop):
            value = tokens[at].value
            before = tokens[at - 1].value if at > first else ""
            if value == "{" and "namespace" in (tokens[position].value for position in level[:2]):
                return self._take_namespace(level, at, namespace)
            initialises_member = has_member_initialisers and before not in (")", "}", "...")
            if value == "{" and has_parameters and not has_initialiser and not initialises_member:
                end = at
                declaration.body = tokens[at : self._partner[at] + 1]
                break
            level.append(at)
            if value == ";":
                end = at + 1
                break
            if at >= angles_end and not has_initialiser:
                angles_end = _after_angles(tokens, at)
            has_parameters |= value == "(" and before not in NOT_FUNCTIONS and at >= angles_end
            has_initialiser |= value == "=" and before != "operator"
            has_member_initialisers |= value == ":" and has_parameters
        declaration.tokens = tokens[start:end]
        self._add(declaration, [at for at in level if not self._is_attribute(at)])
        return end + len(declaration.body)

    def _take_namespace(self, level: list[int], opening: int, outer: Namespace) -> int:
        """Take a namespace's body. What is in one that is inline or has no name counts as outside it."""
        tokens = [self._tokens[at] for at in level if not self._is_attribute(at)]
        is_inline = tokens[0].value == "inline"
        path = outer if is_inline else outer + tuple(token.value for token in tokens if is_name(token))
        self.namespaces.update(path[: depth + 1] for depth in range(len(path)))
        self._split(opening + 1, self._partner[opening], path)
        return self._partner[opening] + 1

    def _add(self, declaration: Declaration, level: list[int]) -> None:
        """Find what the declaration declares, and record it."""
        words = declaration.words = frozenset(self._tokens[at].value for at in level)
        if declaration.has_any("texture", "surface") and "<" in words and not declaration.templates:
            declaration.obstacle = TEXTURE_REFERENCES
        own = declaration.tokens[declaration.start :]
        head = head_of(own, self._owner) if "(" in words and words.isdisjoint(("typedef", "using")) else None
        if head and (head.is_special or head.returns or declaration.templates):
            declaration.values, declaration.is_function = [head.name], True
        elif own and own[0].value == "using" and "," in words and "=" not in words:
            return self._add_each_used(declaration, own)
        elif own and own[0].value in ("using", "namespace"):
            declared_names.find_used(declaration, own)
        elif declaration.templates and (specialised := declared_names.qualified_specialisation(own)):
            declaration.owner, declaration.types = specialised
            declaration.defines_tag = "{" in words
        elif "::" in words and not head and (member := declared_names.qualified_member(own, declaration)):
            declaration.member = member
            declaration.defines_tag = declaration.has_any(*TAGS) and "=" not in words
        elif level:
            self._finder.find(declaration, level)
        if head and declaration.is_function:
            declaration.head, declaration.values = head, [head.name]
        return self.record(declaration)

    def _add_each_used(self, declaration: Declaration, tokens: Tokens) -> None:
        """`using a::f, b::g;` counts as two declarations."""
        for target in split_at_commas(tokens[1:-1]):
            single = replace(declaration, position=len(self.declarations), trees={})
            declared_names.find_used(single, [tokens[0], *target, tokens[-1]])
            self.record(single)

    def record(self, declaration: Declaration) -> None:
        """Append a declaration, and list it under each name that leads to it."""
        self.declarations.append(declaration)
        names = {token.value for token in declaration.types + declaration.values}
        if declaration.head and declaration.head.qualifier:
            names = {f"::{declaration.head.name.value}"}
        elif declaration.head and declaration.head.is_deduction_guide:
            names = {GUIDE_OF + declaration.head.name.value}
        elif declaration.owner:
            names = {f"::{declaration.types[0].value}"}
        elif declaration.member:
            names = {f"::{declaration.member.word}"}
        elif declaration.using_target and not names:
            names = {DIRECTIVE}
        elif declaration.start and not declaration.templates:
            names = set()  # An explicit instantiation, as in `template void f<int>();`, declares nothing.
        if "friend" not in declaration.words or declaration.body or declaration.has_suffix("delete"):
            for name in names:
                self.by_name.setdefault(name, []).append(declaration)

    def _is_attribute(self, at: int) -> bool:
        value = self._tokens[at].value
        if value == "[":
            return self._tokens[at + 1].value == "["
        return value in ATTRIBUTES or (value == "(" and at > 0 and self._tokens[at - 1].value in ATTRIBUTES)


def _template_headers(tokens: Tokens, at: int) -> tuple[list[list[Tokens]], int]:
    """The parameters of each `template <...>` that starts here, and the position after the last."""
    headers = []
    at += value_at(tokens, at) == "extern" and value_at(tokens, at + 1) == "template"
    while value_at(tokens, at) == "template":
        if value_at(tokens, at + 1) != "<" or not (angles := read_angles(tokens, at + 1, any_name)):
            return [], at + 1
        headers.append(angles[0])
        at = angles[1]
    return headers, at


def _after_angles(tokens: Tokens, at: int) -> int:
    """The end of any template arguments that open here. The `(` in `A<(N > 1)>` starts no parameters."""
    opens = tokens[at].value == "<" and is_name(tokens[at - 1])
    return angles[1] if opens and (angles := read_angles(tokens, at, any_name)) else at


def _qualifiers(tokens: Tokens) -> Iterator[str]:
    """Every word that might be a namespace's name, or that of a template in one."""
    for first, second in pairwise(tokens):
        if second.value in ("::", ";", "<"):
            yield first.value
        elif first.value == "::":
            yield second.value


def _template_names(tokens: Tokens) -> Iterator[str]:
    """The name that each `template <...>` declares, and perhaps some more."""
    for start in (at for at, token in enumerate(tokens) if token.value == "template"):
        angles_end, first = 0, _template_headers(tokens, start)[1]
        if value_at(tokens, start - 1) in ("<", ","):  # A parameter that takes a template.
            yield value_at(tokens, first + 2 if value_at(tokens, first + 1) == "..." else first + 1)
            continue
        for at in outside_brackets(tokens, first):
            if at < angles_end:
                continue
            angles_end = _after_angles(tokens, at)
            if tokens[at].value in ("{", ";", "="):
                break
            if is_name(tokens[at]) and value_at(tokens, at + 1) in ("(", "{", ";", "=", ":", "final"):
                yield tokens[at].value
            if tokens[at].value == "(" and tokens[at - 1].value not in NOT_FUNCTIONS:
                break


def _match_brackets(tokens: list[Token]) -> dict[int, int]:
    """The position of each opening bracket's partner."""
    partner: dict[int, int] = {}
    unclosed: list[int] = []
    for at, token in enumerate(tokens):
        if token.value in CLOSERS:
            unclosed.append(at)
            if len(unclosed) > DEEPEST_BRACKETS:
                fail("limit", f"brackets are nested more than {DEEPEST_BRACKETS} deep", token.span)
        elif token.value in (")", "]", "}"):
            opening = tokens[unclosed[-1]] if unclosed else None
            if not opening or (opening.value == "{" and token.value != "}"):
                fail("syntax", f"this `{token.value}` closes nothing", token.span)
            if CLOSERS[opening.value] != token.value:
                note = f"the `{token.value}` on line {token.span.line} comes first"
                fail("syntax", f"this `{opening.value}` is never closed", opening.span, note)
            partner[unclosed.pop()] = at
    if unclosed:
        fail("syntax", f"this `{tokens[unclosed[-1]].value}` is never closed", tokens[unclosed[-1]].span)
    return partner
