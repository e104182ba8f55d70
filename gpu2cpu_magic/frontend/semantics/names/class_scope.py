"""The names inside a class, and those that it inherits ([class.member.lookup])."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from ...errors import fail, ill_formed, unsupported
from ...syntax.declaration import Declaration
from ...syntax.names import ASSIGNMENT, CONSTRUCTOR, is_name, split_at_commas
from ...syntax.nodes import ClassBody
from ...syntax.outline import Outline
from ...text.tokens import Token, Tokens, after, find_token, value_at
from ...text.vocabulary import ACCESS_WORDS, ATTRIBUTES
from .. import c_types as c
from ..classes import special_members
from ..declarations import declarators
from ..entities import SOME_VALUE, DataMember, Entity, Functions, merged
from ..templates import instantiation, packs
from .lazy_scope import LazyScope, SymbolTable
from .scopes import Scope

NOT_FIELDS = frozenset(("static", "typedef", "using", "friend", "static_assert"))


class Base(NamedTuple):
    type: c.Structure
    access: str
    is_dependent: bool  # On the parameters of the class's template.


class ClassScope(LazyScope):
    """The scope of a class's members. `word` is the class's name with no template arguments."""

    has_members = True

    def __init__(self, parent: Scope, record: c.Record, word: str, body: ClassBody) -> None:
        super().__init__(parent)
        self.use_table(SymbolTable())
        self.frame, self.is_unevaluated = None, False
        self.record: c.Record = record
        self.word = word
        self.body: ClassBody = body
        self.outline = Outline(body.tokens, word)
        self.fields = list(filter(self.is_field, self.outline.declarations))
        self._field_words = {word for field in self.fields for word in _names_in(field)}
        self._field_names = {token.value for field in self.fields for token in field.variables}

    def is_field(self, declaration: Declaration) -> bool:
        """Whether it declares data members that are not static."""
        return not (declaration.is_function or declaration.templates or declaration.words & NOT_FIELDS)

    def everywhere(self, name: str) -> list[Declaration]:
        """The declarations of a name. A field's counts only if it also defines a struct or an enum."""
        found = self.outline.by_name.get(name, ())
        return [member for member in found if not self.is_field(member) or _defines_within(member, name)]

    def declarations_of(self, name: str) -> list[Declaration]:
        """Its own declarations of a member, be that a field or not."""
        if found := [member for member in self.everywhere(name) if "friend" not in member.words]:
            return found
        return [field for field in self.fields if name in _names_in(field)] if self._is_field(name) else []

    @cached_property
    def special_members(self) -> special_members.SpecialMembers:
        return special_members.SpecialMembers(self)

    @cached_property
    def access(self) -> dict[Declaration, str]:
        """Whether each declaration is `public`, `protected` or `private`."""
        default = "private" if self.body.is_private else "public"
        return {member: member.access or default for member in self.outline.declarations}

    @cached_property
    def is_all_public(self) -> bool:
        """Whether anyone may use every member and base, inherited ones too."""
        levels = [*self.access.values(), *(base.access for base in self.bases)]
        return set(levels) <= {"public"} and all(base.type.record.scope.is_all_public for base in self.bases)

    def hides_a_field(self) -> bool:
        """Whether any data member is private or protected."""
        hidden = (field for field in self.fields if self.access[field] != "public")
        return any(self._is_field(name) for field in hidden for name in _names_in(field))

    @cached_property
    def bases(self) -> list[Base]:
        if not self.body.bases:
            return []
        assert self.parent
        with instantiation.reading_member(self.record, ""):
            written = packs.expanded(split_at_commas(self.body.bases), self.parent)
            return [self._base(tokens, scope) for tokens, scope in written]

    def _base(self, tokens: Tokens, scope: Scope) -> Base:
        if virtual := find_token(tokens, "virtual"):
            unsupported("virtual bases", virtual.span)
        access = "private" if self.body.is_private else "public"
        if tokens[0].value in ACCESS_WORDS:
            access, tokens = tokens[0].value, tokens[1:]
        type, span = declarators.type_in(tokens, scope), tokens[-1].span
        if not isinstance(type, c.Structure):
            fail("type", f"`{type}` is not a class, so it cannot be a base", span)
        if not type.record.is_defined:
            declarators.size_of(type, span)
        assert self.parent
        is_dependent = self.record.template is not None and bool(find_token(tokens, *self.parent.names))
        return Base(type.plain, access, is_dependent)

    def own(self, name: str, kind_only: bool = False) -> Entity | None:
        return self._own(name, kind_only, lambda base: True)

    def unqualified(self, name: str, kind_only: bool) -> Entity | None:
        """Look up a name that is used inside the class.

        A base that depends on a template's parameters hides no name from outside the class.
        """
        if self.record.closure:  # In a lambda, `operator()` is still that of the class around it.
            return None
        if not (self.record.template and self.body.bases and self.parent):
            return self.own(name, kind_only)
        if found := self._own(name, kind_only, lambda base: not base.is_dependent):
            return found
        return None if self.parent.find(name, kind_only) else self.own(name, kind_only)

    def _own(self, name: str, kind_only: bool, counts: Callable[[Base], bool]) -> Entity | None:
        """Look in the class itself, and then in the bases that count."""
        if name in self._field_names and (kind_only or self._is_field(name)):  # It hides a class of its name.
            return SOME_VALUE if kind_only else DataMember(self.record, name)
        if name == self.word:
            return c.Structure(self.record)
        if name in (CONSTRUCTOR, ASSIGNMENT):  # C++ writes these if the class does not.
            return merged([Functions(name, (self,)), *self._brought(name)])
        if found := self.declared_here(name, kind_only):
            return found
        if not kind_only and self._is_field(name):
            return DataMember(self.record, name)
        inherited = (base.type.record.scope.own(name, kind_only) for base in self.bases if counts(base))
        meanings = [*filter(None, inherited)]
        if not kind_only and len({_template_or_itself(meaning, name) for meaning in meanings}) > 1:
            ill_formed(f"several bases of `{self.record.name}` have a `{name}`", None)
        return meanings[0] if meanings else None

    def _brought(self, name: str) -> list[Entity | None]:
        """What its `using` declarations bring of that name."""
        usings = (using for using in self.everywhere(name) if using.using_target)
        return [entity for using in usings for entity in self._resolve_using(using, name, False)]

    def _is_field(self, name: str) -> bool:
        """Whether it has such a data member. While it is being laid out, only the earlier ones are known."""
        if name not in self._field_words:
            return False
        self.record.complete()
        return bool(self.record.path_to(name))

    def _analyse(self, declaration: Declaration, name: str) -> None:
        with instantiation.reading_member(self.record, name):
            super()._analyse(declaration, name)

    def own_tag(self, name: str) -> c.CType | None:
        return c.Structure(self.record) if name == self.word else self.tag_here(name)


def _template_or_itself(meaning: Entity, name: str) -> Entity:
    """The names of the bases `B<int>` and `B<float>` both stand for the template ([temp.local])."""
    template = meaning.record.template if isinstance(meaning, c.Structure) else None
    return template if template and template.name == name else meaning


def _names_in(field: Declaration) -> list[str]:
    """The names that a field's declaration may declare.

    The outline does not see bit-fields, or into a nameless struct, so for those every name counts.
    """
    values = [token.value for token in field.tokens]
    has_width = field.has_any(":") and values.count(":") > values.count("?")
    is_plain = field.values and not field.has_any("{") and not has_width
    tokens = field.values if is_plain else _outside_definitions(field.tokens)
    return [token.value for token in tokens if is_name(token)]


def _outside_definitions(tokens: Tokens) -> Iterator[Token]:
    """All but the lists of enumerators and the bodies of named classes, which declare none of our fields."""
    at, is_skipped = 0, False
    while at < len(tokens):
        word = tokens[at].value
        yield tokens[at]
        at = after(tokens, at) if is_skipped and word == "{" else at + 1
        is_named = word in ("struct", "class", "union") and value_at(tokens, at) not in ("{", *ATTRIBUTES)
        is_skipped = word == "enum" or is_named or (is_skipped and word not in ("{", ";"))


def _defines_within(field: Declaration, name: str) -> bool:
    """Whether the name is that of the struct, the enum or an enumerator that the field's type defines."""
    if field.declares_type(name):
        return field.defines_tag or not field.values
    values = [token.value for token in field.tokens]
    return "enum" in field.words and "}" in values and name in values[: values.index("}")]
