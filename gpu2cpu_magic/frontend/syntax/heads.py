"""Takes apart the head of a function, so that what is left for the parser is C's.

template <class T> __device__ auto Stack<T>::top(int depth) const -> T &
                   specifiers      qualifier name parameters words    returns
"""

from dataclasses import dataclass, field

from ..text.tokens import Token, joined
from .names import (
    CONSTRUCTOR,
    CONVERSION,
    DESTRUCTOR,
    Name,
    Part,
    Tokens,
    after,
    any_name,
    is_name,
    outside_brackets,
    parts_of,
    read_name,
    split_at_commas,
    value_at,
)
from .vocabulary import ATTRIBUTES

NOT_FUNCTIONS = frozenset((*ATTRIBUTES, "decltype", "typeof", "__typeof__", "noexcept", "throw", "sizeof"))
TRAILING_WORDS = ("const", "volatile", "&", "&&", "override", "final")


@dataclass(slots=True)
class Head:
    specifiers: Tokens
    qualifier: Name | None
    name: Token
    arguments: list[Tokens] | None  # Of a specialisation.
    parameters: Tokens  # With their brackets, and any attributes after those.
    returns: Tokens = field(default_factory=list)
    words: frozenset[str] = frozenset()  # Such as `const`, and the `delete` of `= delete`.
    initialisers: Tokens = field(default_factory=list)

    @property
    def is_special(self) -> bool:
        return bool(self.qualifier) or not self.name.value.isidentifier()

    @property
    def returns_decltype(self) -> bool:
        return self.name.value != CONVERSION and any(each.value == "decltype" for each in self.returns)

    @property
    def parameter_tokens(self) -> list[Tokens]:
        """The tokens of each parameter."""
        inside = self.parameters[1 : after(self.parameters, 0) - 1]
        return [] if [token.value for token in inside] == ["void"] else split_at_commas(inside)

    def prototype(self) -> Tokens:
        """`-> decltype(...)` may name the parameters, so it is read with the body, as `auto` is."""
        returns = self.returns
        if self.name.value in (CONSTRUCTOR, DESTRUCTOR):
            returns = [Token("name", "void", self.name.span)]
        elif self.returns_decltype:
            returns = []
        specifiers = [each for each in self.specifiers if not (returns and each.value == "auto")]
        return [*specifiers, *returns, self.name, *self.parameters, Token("symbol", ";", self.name.span)]


def is_reference(type: Tokens) -> bool:
    return any(token.value in ("&", "&&") for token in type)


def is_changeable_reference(parameter: Tokens) -> bool:
    return is_reference(parameter) and all(token.value != "const" for token in parameter)


def head_of(tokens: Tokens, owner: str) -> Head | None:
    """None if they are not one function's. `owner` is the class that they are in, if any."""
    at = 0
    while at < len(tokens) and tokens[at].value not in ("=", "{", ";", ":"):
        token = tokens[at]
        if not (is_name(token) or token.value in ("operator", "::", "~")):
            at = after(tokens, at + (token.value in NOT_FUNCTIONS and value_at(tokens, at + 1) == "("))
            continue
        parts, end = _declared_name(tokens, at, owner)
        if value_at(tokens, end) == "(" and value_at(tokens, end + 1) not in ("*", "&"):
            return _finished(tokens, at, parts, end)
        at = end
    return None


def _declared_name(tokens: Tokens, at: int, owner: str) -> tuple[list[Part], int]:
    parts: list[Part] = []
    if tokens[at].value != "~":
        name, at = read_name(tokens, at, any_name, any_name)
        parts = list(parts_of(name))
    if value_at(tokens, tilde := at + bool(parts)) == "~" and (not parts or tokens[at].value == "::"):
        return [*parts, Part(DESTRUCTOR)], tilde + 2
    if parts[-1].word == (parts[-2].word if len(parts) > 1 else owner):
        parts[-1] = Part(CONSTRUCTOR)
    return parts, at


def _finished(tokens: Tokens, start: int, parts: list[Part], opening: int) -> Head | None:
    *qualifier, (word, arguments) = parts
    first = start
    if qualifier:
        first = max(at for at in range(start, opening) if tokens[at].value == "::" and at + 1 < opening) + 1
    name = Token("name", word, joined(tokens[first].span, tokens[first if arguments else opening - 1].span))
    closing = after(tokens, opening)
    owner = Name(qualifier) if qualifier else None
    head = Head(
        tokens[:start], owner, name, None if arguments is None else list(arguments), tokens[opening:closing]
    )
    if word == CONVERSION:
        head.returns = tokens[[each.value for each in tokens].index("operator") + 1 : opening]

    receiver = head.parameters
    for at in outside_brackets(tokens, closing):
        value = tokens[at].value
        if value == ":":
            head.initialisers = tokens[at + 1 :]
        if value == "=":
            head.words |= {value_at(tokens, at + 1)}
        if value in (":", "=", ";"):
            break
        if value == "->":
            receiver = head.returns
        elif receiver is head.parameters and value == ",":
            return None
        elif value in TRAILING_WORDS and receiver is head.parameters:
            head.words |= {value}
        else:
            receiver += tokens[at : after(tokens, at)]
    return head
