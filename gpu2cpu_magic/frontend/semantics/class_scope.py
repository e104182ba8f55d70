"""The names inside a class, and those that it inherits ([class.member.lookup])."""

from collections.abc import Callable, Iterator
from functools import cached_property

from ..errors import fail, unsupported
from ..syntax.heads import is_changeable_reference
from ..syntax.names import CONSTRUCTOR, is_name, split_at_commas
from ..syntax.nodes import ClassBody
from ..syntax.outline import Declaration, Outline
from ..syntax.vocabulary import ACCESS_WORDS
from ..text.tokens import Token, Tokens, after, find_token, outside_brackets, value_at
from . import c_types as c
from . import declarators, signatures, static_members
from .lazy_scope import LazyScope, SymbolTable
from .scopes import SOME_VALUE, DataMember, Entity, Scope, merged
from .templates import instantiation

NOT_FIELDS = frozenset(("static", "typedef", "using", "friend", "static_assert"))


class ClassScope(LazyScope):
    """The scope of a class's members. `word` is the class's name with no template arguments."""

    has_members = True

    def __init__(self, parent: Scope, record: c.Record, word: str, body: ClassBody) -> None:
        super().__init__(parent)
        self.use_table(SymbolTable())
        self.record: c.Record = record
        self.word, self.body = word, body
        self.outline = Outline(body.tokens, word)
        self.fields = list(filter(self.is_field, self.outline.declarations))
        self._field_words = {word for field in self.fields for word in _names_in(field)}

    def is_field(self, declaration: Declaration) -> bool:
        """Whether it declares data members that are not static."""
        return not (declaration.is_function or declaration.templates or declaration.words & NOT_FIELDS)

    def is_for_copies(self, function: Declaration) -> bool:
        """Whether device code may call this constructor or `operator=` for a copy."""
        takes_it = self.takes_own_class(function) or takes_any_variable(function)
        return takes_it and signatures.runs_on_device(function)

    def takes_own_class(self, function: Declaration) -> bool:
        """Whether its first parameter is of this class, by its name or by an alias."""
        parameters = function.parameter_tokens
        words = {token.value for token in parameters[0]} if parameters else set()
        if function.templates or "*" in words:
            return False
        aliases = (word for word in words if any(member.is_alias for member in self.everywhere(word)))
        return self.word in words or any(self.own(alias) == c.Structure(self.record) for alias in aliases)

    def everywhere(self, name: str) -> list[Declaration]:
        """The declarations of a name. A field's counts only if it also defines a struct or an enum."""
        found = self.outline.by_name.get(name, ())
        return [member for member in found if not self.is_field(member) or _defines_within(member, name)]

    @cached_property
    def access(self) -> dict[Declaration, str]:
        """Whether each declaration is `public`, `protected` or `private`."""
        declarations = self.outline.declarations
        starts = {member.tokens[0]: member for member in declarations if member.tokens}
        found, word = {}, "private" if self.body.is_private else "public"
        tokens = self.body.tokens
        for at in outside_brackets(tokens):
            if tokens[at].value in ACCESS_WORDS and value_at(tokens, at + 1) == ":":
                word = tokens[at].value
            elif tokens[at] in starts:
                found[starts[tokens[at]]] = word
        return found

    def hides_a_field(self) -> bool:
        """Whether any data member is private or protected."""
        return any(field.values and self.access[field] != "public" for field in self.fields)

    @cached_property
    def base_access(self) -> dict[c.Structure, str]:
        """Whether each base is `public`, `protected` or `private`."""
        usual = "private" if self.body.is_private else "public"
        return {
            base: tokens[0].value if tokens[0].value in ACCESS_WORDS else usual
            for base, tokens in zip(self.bases, split_at_commas(self.body.bases), strict=True)
        }

    @cached_property
    def bases(self) -> list[c.Structure]:
        found = []
        for tokens in split_at_commas(self.body.bases):
            if virtual := find_token(tokens, "virtual"):
                unsupported("virtual bases", virtual.span)
            assert self.parent
            tokens = [token for token in tokens if token.value not in ACCESS_WORDS]
            type, last = declarators.type_in(tokens, self.parent), tokens[-1]
            if not isinstance(type, c.Structure):
                fail("type", f"`{type}` is not a class, so it cannot be a base", last.span)
            declarators.size_of(type, last.span)
            found.append(type.plain)
        return found

    def own(self, name: str, kind_only: bool = False) -> Entity | None:
        return self._own(name, kind_only, lambda: self.bases)

    def unqualified(self, name: str, kind_only: bool) -> Entity | None:
        """Look up a name that is used inside the class.

        A base that depends on a template's parameters hides no name from outside the class.
        """
        if not (self.record.template and self.body.bases and self.parent):
            return self.own(name, kind_only)
        if found := self._own(name, kind_only, self._fixed_bases):
            return found
        return None if self.parent.find(name, kind_only) else self.own(name, kind_only)

    def _fixed_bases(self) -> list[c.Structure]:
        """The bases that do not depend on the template's parameters."""
        parameters = self.parent.names if self.parent else {}
        pairs = zip(self.bases, split_at_commas(self.body.bases), strict=True)
        return [base for base, tokens in pairs if not find_token(tokens, *parameters)]

    def _own(self, name: str, kind_only: bool, bases: Callable[[], list[c.Structure]]) -> Entity | None:
        """Look in the class itself, and then in these bases."""
        if name == self.word:
            return c.Structure(self.record)
        found = self.declared_here(name, kind_only)
        if found and not any(member.using_target for member in self.everywhere(name)):
            return found
        if not found and kind_only and self._may_be_field(name):
            return SOME_VALUE
        may_be_field = not (found or kind_only) and name in self._field_words
        if may_be_field and self.record.complete() and self.record.path_to(name):
            return DataMember(self.record, name)
        if name == CONSTRUCTOR:
            return None
        inherited = [base.record.scope.own(name, kind_only) for base in bases()]
        return merged([found, *inherited])

    def _analyse(self, declaration: Declaration, name: str) -> None:
        if not self.record.template:
            return self._analyse_member(declaration, name)
        title = f"{self.record.name}::{name}"
        with instantiation.instantiating(self.compilation, title, self.record.first_use):
            return self._analyse_member(declaration, name)

    def _analyse_member(self, declaration: Declaration, name: str) -> None:
        if "static" in declaration.words and (found := static_members.defined_outside(self, name)):
            self.names[name] = found
        else:
            super()._analyse(declaration, name)

    def _may_be_field(self, name: str) -> bool:
        return any(member.declares_value(name) for member in self.outline.by_name.get(name, ()))

    def own_tag(self, name: str) -> c.CType | None:
        return c.Structure(self.record) if name == self.word else self.tag_here(name)

    def tag_here(self, name: str) -> c.CType | None:
        if not any(declaration.defines_tag for declaration in self.everywhere(name)):
            return None
        static_members.refuse_specialised_class(self, name)
        return super().tag_here(name)


def takes_any_variable(function: Declaration) -> bool:
    """Whether it is a template such as `f(T &&)`, which suits a variable better than `const S &` does."""
    parameters = function.parameter_tokens
    return bool(function.templates and parameters) and is_changeable_reference(parameters[0])


def _names_in(field: Declaration) -> list[str]:
    """The names that a field's declaration may declare.

    The outline does not see bit-fields, or into a nameless struct, so for those every name counts.
    """
    is_plain = field.values and not field.has_any("{", ":")
    tokens = field.values if is_plain else _outside_enums(field.tokens)
    return [token.value for token in tokens if is_name(token)]


def _outside_enums(tokens: Tokens) -> Iterator[Token]:
    """All but the lists of enumerators, which declare no field."""
    at, is_enum = 0, False
    while at < len(tokens):
        word = tokens[at].value
        yield tokens[at]
        at = after(tokens, at) if is_enum and word == "{" else at + 1
        is_enum = word == "enum" or (is_enum and word not in ("{", ";"))


def _defines_within(field: Declaration, name: str) -> bool:
    """Whether the name is that of the struct, the enum or an enumerator that the field's type defines."""
    if field.declares_type(name):
        return field.defines_tag
    values = [token.value for token in field.tokens]
    return "enum" in field.words and "}" in values and name in values[: values.index("}")]
