"""One declaration of a file or a class, as the outline records it: its tokens, and the names it declares."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..text.tokens import Token, Tokens, after, outside_brackets
from .heads import Head
from .names import LongName, Part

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
