"""Splits tokens into top-level declarations and notes the names in each, without parsing any of them.

Only brackets, semicolons and a few keywords matter here. That is why host code may be any C++ at all.

Such a reader is called a fuzzy parser. For example:

    typedef float real;                    types:  real
    __device__ real a[4], *b;              values: a, b
    __global__ void k(real *x) { ... }     values: k, and a body

A name is then looked up in `by_name`, and only its declarations are parsed. The members of a class are
outlined in the same way, and read as lazily.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

from ..errors import DEEPEST_BRACKETS, fail
from ..text.tokens import CLOSERS, Token, Tokens, after, outside_brackets, value_at
from ..text.vocabulary import ACCESS_WORDS, ATTRIBUTES, TYPE_KEYWORDS
from . import packing
from .heads import NOT_FUNCTIONS, Head, head_of
from .names import (
    LongName,
    Part,
    angles_opened,
    any_name,
    is_name,
    name_in,
    parts_of,
    read_angles,
    read_name,
    split_at_commas,
    word_in,
)

TAGS = ("struct", "union", "enum", "class")
# What `by_name` has the declarations under that declare no name.
DIRECTIVE, INHERITED_CONSTRUCTORS, GUIDE_OF = "using namespace", "using constructors", "guide of "

Namespace = tuple[str, ...]


class QualifiedMember(NamedTuple):
    """The `A<T>::n` of `const int A<T>::n = 1`, and where it lies among the tokens after any headers."""

    owners: list[Part]
    word: str
    start: int
    end: int


@dataclass(eq=False)
class Declaration:
    """The tokens of one declaration, and what can be told from them without parsing.

    A function's `tokens` stop before its `body`, so that an overload can be weighed without reading it.
    """

    position: int  # Among its file's declarations, as it cannot see later ones.
    tokens: Tokens
    body: Tokens = field(default_factory=list)
    words: frozenset[str] = frozenset()  # Those outside all brackets, such as `__global__`.
    namespace: Namespace = ()
    templates: list[list[Tokens]] = field(default_factory=list)  # The parameters of each `template <...>`,
    start: int = 0  # and how many of `tokens` those take.
    types: Tokens = field(default_factory=list)  # The names that it declares as types,
    values: Tokens = field(default_factory=list)  # and as variables, functions or enumerators.
    head: Head | None = None
    owner: LongName | None = None  # The `a` of `template <> struct a::B<int>`.
    member: QualifiedMember | None = None
    using_target: Tokens = field(default_factory=list)  # Of `using a::b;` or `namespace c = a::b;`.
    is_function: bool = False
    defines_tag: bool = False  # Whether it has the body of a named struct, union or enum.
    has_c_linkage: bool = False
    access: str = ""  # The last `public`, `protected` or `private` before it.
    obstacle: str = ""  # A feature that we lack, which the declaration depends on.
    trees: dict[str, Any] = field(default_factory=dict)  # What has been parsed so far.

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"trees": {}}

    @property
    def name(self) -> Token:
        """The name of a function, or the last of several variables."""
        return self.values[-1]

    @property
    def variables(self) -> Tokens:
        """Its values, without the enumerators of `enum { a, b } x;`."""
        if not self.words >= {"enum", "{"}:
            return self.values
        closing = next(at for at, token in enumerate(self.tokens) if token.value == "}")
        return [token for token in self.tokens[closing:] if token in self.values]

    @property
    def class_body(self) -> Tokens:
        """What is between the braces of the class that it defines."""
        opening = next((at for at in outside_brackets(self.tokens) if self.tokens[at].value == "{"), 0)
        return self.tokens[opening + 1 : after(self.tokens, opening) - 1] if self.defines_tag else []

    def has_any(self, *words: str) -> bool:
        """Whether any of these stands outside all its brackets."""
        return not self.words.isdisjoint(words)

    def has_suffix(self, word: str) -> bool:
        """Whether the word follows a function's parameters, as in `f() const` or `f() = delete`."""
        return self.head is not None and word in self.head.words

    @property
    def is_user_provided(self) -> bool:
        """Whether it is a function that is neither `= default` nor `= delete`."""
        return self.head is not None and self.head.words.isdisjoint(("default", "delete"))

    @property
    def is_explicit_specialisation(self) -> bool:
        """Whether it starts with `template <>` alone."""
        return self.templates == [[]]

    @property
    def parameter_tokens(self) -> list[Tokens]:
        return self.head.parameter_tokens if self.head else []

    def declares_value(self, name: str) -> bool:
        return any(token.value == name for token in self.values)

    def declares_type(self, name: str) -> bool:
        return any(token.value == name for token in self.types)

    @property
    def is_alias(self) -> bool:
        return not self.using_target and not self.words.isdisjoint(("typedef", "using"))

    @property
    def has_work(self) -> bool:
        """Whether a constructor's body or its list of initialisers has anything in it."""
        return len(self.body) > 2 or bool(self.head and self.head.initialisers)

    def qualified(self, name: str) -> str:
        return "::".join((*self.namespace, name))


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
        self._split(0, len(tokens), ())

    def is_managed(self, variable: str) -> bool:
        return any("__managed__" in declaration.words for declaration in self.by_name[word_in(variable)])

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
        language, first = self._tokens[start + 1].value, len(self.declarations)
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
            value, before = tokens[at].value, tokens[at - 1].value if at > first else ""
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
        if ("texture" in words or "surface" in words) and "<" in words and not declaration.templates:
            declaration.obstacle = "textures and surfaces"
        own = declaration.tokens[declaration.start :]
        head = head_of(own, self._owner) if "(" in words and words.isdisjoint(("typedef", "using")) else None
        if head and (head.is_special or head.returns or declaration.templates):
            declaration.values, declaration.is_function = [head.name], True
        elif own and own[0].value == "using" and "," in words and "=" not in words:
            return self._add_each_used(declaration, own)
        elif own and own[0].value in ("using", "namespace"):
            _find_used(declaration, own)
        elif declaration.templates and (specialised := _qualified_specialisation(own)):
            declaration.owner, declaration.types = specialised
            declaration.defines_tag = "{" in words
        elif "::" in words and not head and (member := _qualified_member(own, declaration)):
            declaration.member = member
            declaration.defines_tag = declaration.has_any(*TAGS) and "=" not in words
        elif level:
            self._find_names(declaration, level)
            self._find_enumerators(declaration)
            _find_member_pointers(declaration, own)
        if head and declaration.is_function:
            declaration.head, declaration.values = head, [head.name]
        return self.record(declaration)

    def _add_each_used(self, declaration: Declaration, tokens: Tokens) -> None:
        """`using a::f, b::g;` counts as two declarations."""
        for target in split_at_commas(tokens[1:-1]):
            single = replace(declaration, position=len(self.declarations), trees={})
            _find_used(single, [tokens[0], *target, tokens[-1]])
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
        if "friend" not in declaration.words or declaration.body:
            for name in names:
                self.by_name.setdefault(name, []).append(declaration)

    def _is_attribute(self, at: int) -> bool:
        value = self._tokens[at].value
        if value == "[":
            return self._tokens[at + 1].value == "["
        return value in ATTRIBUTES or (value == "(" and at > 0 and self._tokens[at - 1].value in ATTRIBUTES)

    def _find_names(self, declaration: Declaration, level: list[int]) -> None:
        """Note the names that it declares. Such a name follows a type, and precedes one of `( [ { = , ;`."""
        tokens = [self._tokens[at] for at in level]
        values = [token.value for token in tokens] + [";"]
        names = declaration.types if "typedef" in declaration.words else declaration.values
        has_type = in_initialiser = in_bases = False
        angles = 0
        for position, token in enumerate(tokens):
            value, before, following = token.value, values[position - 1], values[position + 1]
            if in_initialiser:
                in_initialiser = value != "," or bool(declaration.templates)  # A template has only one name.
            elif angles or value == "<":
                angles = max(0, angles + angles_opened(value))
            elif value == "=":
                in_initialiser = True
            elif value == "(" and has_type and (at := self._name_in_brackets(level[position], following)):
                names.append(self._tokens[at])
                is_alone = self._tokens[at - 1].value == "("  # As in `(f)`, where we look past the `)`.
                is_function = self._tokens[at + 2 if is_alone else at + 1].value == "("
                declaration.is_function |= is_function and names is declaration.values
            elif value in (":", "{") and declaration.has_any(*TAGS):
                has_type, in_bases = True, value == ":"
            elif in_bases:
                continue
            elif not is_name(token):
                has_type = has_type or value in TYPE_KEYWORDS or value == "{"
            elif before in TAGS:
                has_type = True
                declaration.defines_tag |= following in ("{", ":", "final", "<") and "{" in values
                declaration.types.append(token)
            elif has_type and before not in ("::", ":") and following in ("(", "[", "{", "=", ",", ";", "<"):
                if following == "<" and not (declaration.templates and "=" in values):
                    continue
                names.append(token)
                if following == "(" and names is declaration.values:
                    declaration.is_function |= self._holds_parameters(level[position + 1])
            else:
                has_type = True

    def _name_in_brackets(self, opening: int, following: str) -> int | None:
        """The position of `f` in `int (*f)[4]`, or in `int (f)(int)`."""
        inside = range(opening + 1, self._partner[opening])
        if self._tokens[opening + 1].value in ("*", "&") or (len(inside) == 1 and following == "("):
            return next((at for at in inside if is_name(self._tokens[at])), None)
        return None

    def _holds_parameters(self, opening: int) -> bool:
        """Tells `int f(int n)` from `int n(4)`."""
        first = self._tokens[opening + 1]
        if self._owner:
            return True
        if first.type != "name" or first.value in ("true", "false", "nullptr", "sizeof"):
            return first.value in (")", "::", "...", "[")
        known = self.by_name.get(first.value, ())
        return not any(declaration.declares_value(first.value) for declaration in known)

    def _find_enumerators(self, declaration: Declaration) -> None:
        """Note the enumerators of an unscoped enum, which belong to the scope around it."""
        tokens = declaration.tokens
        if not declaration.words >= {"enum", "{"} or declaration.has_any("class", "struct"):
            return
        depth = 0
        for before, token in pairwise(tokens):
            depth += (before.value in CLOSERS) - (before.value in CLOSERS.values())
            if depth == 1 and before.value in ("{", ",") and is_name(token):
                declaration.values.append(token)
            elif depth == 1 and token.value == "}":
                return


def _find_member_pointers(declaration: Declaration, tokens: Tokens) -> None:
    """Note the `p` of `int (A::*p)()`, so that a use of it can be refused for the right reason."""
    if declaration.has_any("(") and not declaration.is_function:
        names = declaration.types if declaration.has_any("typedef") else declaration.values
        for colons, star, name in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if (colons.value, star.value) == ("::", "*") and is_name(name):
                names.append(name)


def _leading_names(tokens: Tokens) -> Iterator[tuple[tuple[Part, ...], int, int]]:
    """The parts, the start and the end of each name before an initialiser, a body or a list of bases."""
    at = 0
    while at < len(tokens) and tokens[at].value not in ("=", "{", ":", ";"):
        if not is_name(tokens[at]):
            at = after(tokens, at)
            continue
        name, end = read_name(tokens, at, any_name, any_name)
        yield parts_of(name), at, end
        at = end


def _qualified_specialisation(tokens: Tokens) -> tuple[LongName, Tokens] | None:
    """The `a` and the `B` of `struct a::B<int> { ... }` or of `constexpr int a::B<int> = 1`."""
    for (*owners, last), start, end in _leading_names(tokens):
        if owners and last.arguments is not None and value_at(tokens, end) in ("=", "{", ":", "final"):
            return LongName(owners), [Token("name", last.word, tokens[start].span)]
    return None


def _qualified_member(tokens: Tokens, declaration: Declaration) -> QualifiedMember | None:
    """The static member, or the inner class, that is defined outside its class."""
    words = declaration.words
    if words.isdisjoint(("=", "{")):
        return None
    for (*owners, last), start, end in _leading_names(tokens):
        if owners and start and value_at(tokens, end) in ("=", "{", "[", ":", "final"):
            return QualifiedMember(owners, last.word, start, end)
    return None


def _find_used(declaration: Declaration, tokens: Tokens) -> None:
    """Note the names in `using T = int;`, `using a::b;`, `using namespace a;` or `namespace b = a;`."""
    if value_at(tokens, 2) == "=":
        declaration.types = tokens[1:2]
        declaration.using_target = tokens[3:-1] if tokens[0].value == "namespace" else []
    elif tokens[0].value == "using":
        keywords = ("namespace", "typename")
        declaration.using_target = [token for token in tokens[1:-1] if token.value not in keywords]
        if value_at(tokens, 1) != "namespace" and declaration.using_target:
            *owners, last = parts_of(name_in(declaration.using_target))
            word = INHERITED_CONSTRUCTORS if owners and owners[-1].word == last.word else last.word
            declaration.types = [Token("name", word, declaration.using_target[-1].span)]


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
