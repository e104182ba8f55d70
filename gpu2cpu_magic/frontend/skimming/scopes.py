"""What a name means at some place in a host function: a local, a parameter, or a member of its class.

A name that is none of those belongs to a namespace, where the front end will find it by itself.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from ..syntax.declaration import TAGS, Declaration
from ..syntax.outline import Outline
from ..text.tokens import Token, Tokens
from .brackets import Bracketed
from .declarators import (
    Declarator,
    after_specifiers,
    declarators_in,
    is_identifier,
    items,
    name_after_tag,
    parameter_name,
    parameters_at,
    template_parameter,
)
from .lambdas import lambda_at

CONTROL = ("for", "if", "while", "switch", "catch", "constexpr")  # Each has brackets, and then a statement.
DIRECTIVE = "using namespace"  # The name under which those are listed.


class Kind(Enum):
    VARIABLE = auto()
    TYPE = auto()  # A template's parameter or a typedef.
    VALUE = auto()  # A template's parameter.
    PACK = auto()
    TEMPLATE = auto()  # A template's parameter.
    DEFINITION = auto()  # What a statement declares that is no variable, such as a local class.
    MEMBER = auto()
    STATIC_MEMBER = auto()  # Or anything else that `Class::` reaches, such as an inner class.


@dataclass(eq=False, frozen=True, slots=True)
class Meaning:
    """One declared name. A local has the positions of its `statement`, and those where it is `visible`."""

    name: str
    kind: Kind
    words: frozenset[str] = frozenset()  # Its specifiers, and the symbols of its declarator.
    statement: range = range(0)
    visible: range = range(0)
    initialiser: range = range(0)  # What follows its `=`.
    owner: str = ""  # A member's class.


@dataclass(eq=False)
class Class:
    """A class's definition, and the classes that it is inside, outermost first."""

    declaration: Declaration
    namespace: tuple[str, ...]
    outer: tuple[Class, ...]

    @property
    def name(self) -> str:
        return self.declaration.types[0].value if self.declaration.types else ""

    @cached_property
    def text(self) -> Bracketed[Token]:
        return Bracketed(self.declaration.tokens)

    @cached_property
    def brace(self) -> int:
        return self.text.find(self.declaration.start, "{")

    @cached_property
    def members(self) -> Outline:
        return Outline(self.declaration.tokens[self.brace + 1 : self.text.partner[self.brace]], self.name)

    def base_names(self) -> Iterator[str]:
        """The last word of each base. C++ looks for no plain name in one that depends on a template."""
        text = self.text
        parameters = {meaning.name for meaning in template_parameters(self.declaration)}
        for base in items(text, text.find(self.declaration.start, ":", "{") + 1, self.brace):
            words = [text[at] for at in base]
            if parameters.isdisjoint(words):
                yield words[words.index("<") - 1] if "<" in words else words[-1]


def is_class(declaration: Declaration) -> bool:
    has_body = "{" in declaration.words and not declaration.body
    return has_body and declaration.has_any(*TAGS) and "enum" not in declaration.words


def classes_in(outline: Outline, around: Class | None = None) -> Iterator[Class]:
    """All the classes that are defined outside functions."""
    for declaration in filter(is_class, outline.declarations):
        if around:
            found = Class(declaration, around.namespace, (*around.outer, around))
        else:
            found = Class(declaration, declaration.namespace, ())
        yield found
        yield from classes_in(found.members, found)


def template_parameters(declaration: Declaration) -> Iterator[Meaning]:
    for header in declaration.templates:
        yield from filter(None, map(_template_parameter, header))


def _template_parameter(tokens: Tokens) -> Meaning | None:
    text = Bracketed(tokens)
    parameter = template_parameter(text, range(len(tokens)))
    if parameter.name is None:
        return None
    return Meaning(text[parameter.name], Kind.PACK if parameter.is_pack else Kind[parameter.takes.upper()])


class Scopes:
    """The scopes in and around one function. `owners` are the classes that it is in, outermost first."""

    def __init__(
        self, function: Declaration, owners: tuple[Class, ...], classes: list[Class], file: Outline
    ) -> None:
        self.text = Bracketed(function.tokens + function.body)
        self.function = function
        self.owners = owners
        self._classes = classes
        self._file = file
        self._locals: dict[str, list[Meaning]] = {}
        text, whole = self.text, range(len(self.text.words))
        if function.head and function.head.parameters:
            self._add_parameters(text.words.index(function.head.parameters[0]), whole.stop)
        for at in whole:
            if text[at] == "{":
                self._add_block(at)
            elif text[at] == "(" and text[at - 1] in CONTROL:
                self._add_condition(at)
            elif text[at] == "[":
                self._add_lambda(at)

    def meaning(self, name: str, at: int) -> Meaning | None:
        """What the name means at that position, by unqualified lookup ([basic.lookup.unqual])."""
        if visible := self.locals_named(name, at):
            return max(visible, key=lambda local: local.visible.start)
        for parameter in template_parameters(self.function):
            if parameter.name == name:
                return parameter
        for owner in reversed(self.owners):
            parameters = (found for found in template_parameters(owner.declaration) if found.name == name)
            if found := self._member(name, owner, owner.name, set()) or next(parameters, None):
                return found
        return None

    def locals_named(self, name: str, at: int) -> list[Meaning]:
        return [local for local in self._locals.get(name, ()) if at in local.visible]

    # ---- Members

    def _member(self, name: str, inside: Class, owner: str, searched: set[Class]) -> Meaning | None:
        """The member of a class or of its bases. A class's own name counts as one."""
        searched.add(inside)
        if name == inside.name:
            return Meaning(name, Kind.TYPE) if not inside.declaration.templates else _own_name(inside)
        for member in inside.members.by_name.get(name, ()):
            if "friend" not in member.words and (kind := _kind_of_member(member, name)):
                return Meaning(name, kind, member.words, owner=owner)
        bases = list(inside.base_names())
        for word in bases:  # A base may go by a typedef's name.
            aliases = (found for found in self._file.by_name.get(word, ()) if found.is_alias)
            bases += {token.value for alias in aliases for token in alias.tokens} - set(bases)
        for base in self._classes:
            is_new_base = base.name in bases and base not in searched
            if is_new_base and (found := self._member(name, base, owner, searched)):
                return found
        return None

    # ---- Locals

    def _add(self, local: Meaning) -> None:
        self._locals.setdefault(local.name, []).append(local)

    def _add_parameters(self, opening: int, end: int) -> None:
        text = self.text
        for parameter in parameters_at(text, opening):
            if name := parameter_name(text, parameter):
                kind = Kind.PACK if text[name - 1] == "..." else Kind.VARIABLE
                self._add(Meaning(text[name], kind, visible=range(name, end)))

    def _add_lambda(self, start: int) -> None:
        if not (found := lambda_at(self.text, start)):
            return
        inside = range(self.text.after(start), found.end)
        for capture in found.captures:
            if capture.initialiser:
                self._add(Meaning(capture.name, Kind.VARIABLE, visible=inside))
        if found.parameters:
            self._add_parameters(found.parameters, found.end)

    def _add_block(self, opening: int) -> None:
        text, closing = self.text, self.text.partner[opening]
        for at in text.top_level(opening + 1, closing):
            if text[at - 1] in ("{", "}", ";") or self._follows_label(at):
                end = text.find(at, ";", "}")
                if text[end] == ";":  # A list of values, such as `{a * b, c}`, has none.
                    self._add_statement(range(at, end), closing)

    def _follows_label(self, at: int) -> bool:
        text = self.text
        if text[at - 1] != ":":
            return False
        while text[at] not in (";", "{", "}", "?", "(", ""):
            at -= 1
        return text[at] in (";", "{", "}") and text[at + 1] not in TAGS

    def _add_condition(self, opening: int) -> None:
        """Adds what `for (int i = 0; ...)`, `for (auto x : list)` or `if (T *p = f())` declares."""
        text, closing = self.text, self.text.partner[opening]
        scope_end = self._after_statement(opening - 1)
        first_end = text.find(opening + 1, ";", ")")
        if text[first_end] == ";" or text[opening - 1] in ("for", "catch"):
            self._add_statement(range(opening + 1, first_end), scope_end)
        if text[opening - 1] not in ("for", "catch"):
            start = first_end + 1 if text[first_end] == ";" else opening + 1
            if text.find(start, "=", "{", ")") < closing:  # `if (a * b)` declares nothing.
                self._add_statement(range(start, closing), scope_end)

    def _after_statement(self, at: int) -> int:
        text = self.text
        if text[at] and text.words[at].type == "pragma":
            return self._after_statement(at + 1)
        if text[at] == "{":
            return text.after(at)
        if text[at] not in CONTROL:
            return text.find(at, ";", "}") + 1
        end = self._after_statement(text.after(text.find(at, "(")))
        has_else = text[at] in ("if", "constexpr") and text[end] == "else"
        return self._after_statement(end + 1) if has_else else end

    def _add_statement(self, statement: range, scope_end: int) -> None:
        """Adds what a statement declares, if it is a declaration. `statement` stops before the `;`."""
        text, start = self.text, statement.start
        if text[start] in ("using", "namespace"):
            return self._add_using(statement, scope_end)
        first = after_specifiers(text, start)
        is_expression = any(local.kind is Kind.VARIABLE for local in self.locals_named(text[start], start))
        if first is None or is_expression:
            return None
        specifiers = frozenset(text[at] for at in text.top_level(start, first))
        if text[start] == "union" and text[start + 1] == "{" and first == statement.stop:
            return self._add_union(start + 1, scope_end)
        if "{" in specifiers:
            self._add_definition(range(start, first), scope_end)
        for item in items(text, first, statement.stop):
            if not (found := declarators_in(text, item)):
                break
            for declarator in found:
                self._add(self._declared(declarator, specifiers, statement, scope_end))
        return None

    def _add_union(self, brace: int, scope_end: int) -> None:
        """The members of an anonymous union are like variables."""
        for at in self.text.top_level(brace + 1, self.text.partner[brace]):
            if self.text[at - 1] in ("{", ";"):
                self._add_statement(range(at, self.text.find(at, ";")), scope_end)

    def _declared(
        self, declarator: Declarator, specifiers: frozenset[str], statement: range, scope_end: int
    ) -> Meaning:
        text, (start, name, end) = self.text, declarator
        equals = min(text.find(start, "=", ";", ")"), end)
        words = specifiers | {text[at] for at in text.top_level(start, equals)}
        kind = Kind.VARIABLE
        if "extern" in words or words >= {"typedef", "{"}:
            kind = Kind.DEFINITION
        elif "typedef" in words:
            kind = Kind.TYPE
        return Meaning(text[name], kind, words, statement, range(name, scope_end), range(equals + 1, end))

    def _add_using(self, statement: range, scope_end: int) -> None:
        text, start = self.text, statement.start
        if text[start + 1] == "namespace":
            name, kind = DIRECTIVE, Kind.DEFINITION
        elif text[start + 2] == "=":
            name = text[start + 1]
            kind = Kind.TYPE if text[start] == "using" else Kind.DEFINITION
        else:
            name, kind = text[statement.stop - 1], Kind.DEFINITION
        self._add(Meaning(name, kind, statement=statement, visible=range(statement.stop, scope_end)))

    def _add_definition(self, specifiers: range, scope_end: int) -> None:
        """Adds a local class or enum, with the enumerators that belong to the scope around it."""
        text = self.text
        tag, brace = text.find(specifiers.start, *TAGS), text.find(specifiers.start, "{")
        if tag > brace:
            return
        names = [name_after_tag(text, tag)]
        if text[tag] == "enum" and text[tag + 1] not in TAGS:
            names += [item.start for item in items(text, brace + 1, text.partner[brace])]
        definition = range(tag, text.after(brace))
        for name in names:
            if is_identifier(text, name):
                visible = range(name, scope_end)
                self._add(Meaning(text[name], Kind.DEFINITION, statement=definition, visible=visible))


def _own_name(template: Class) -> Meaning:
    """Inside a class template, its name alone is a type, though with `<` after it it is the template's."""
    return Meaning(template.name, Kind.TYPE, frozenset(("template",)))


def _kind_of_member(member: Declaration, name: str) -> Kind | None:
    if member.using_target:  # `using Base::x;` is nearly always for a data member or a function.
        is_type = "typename" in member.words
        return Kind.TYPE if is_type else Kind.MEMBER
    if member.declares_value(name):
        is_enumerator = member.words >= {"enum", "{"}
        return Kind.STATIC_MEMBER if is_enumerator or "static" in member.words else Kind.MEMBER
    if not (member.is_alias or member.defines_tag):
        return None  # `struct Node *next;` only mentions `Node`.
    return Kind.TYPE if member.is_alias and not member.templates else Kind.STATIC_MEMBER
