"""Takes apart the head of a function, so that what is left for the parser is C's.

template <class T> __device__ auto Stack<T>::top(int depth) const -> T &
                   specifiers      qualifier name parameters words    returns
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..text.tokens import Token, Tokens, after, joined, outside_brackets, value_at
from ..text.vocabulary import ATTRIBUTES, SPECIFIERS, TYPEOF_WORDS
from . import names
from .names import CONSTRUCTOR, CONVERSION, DESTRUCTOR, LongName, Part

NOT_FUNCTIONS = frozenset((*ATTRIBUTES, *TYPEOF_WORDS, "noexcept", "throw", "sizeof"))
NOT_OF_THE_TYPE = frozenset((*SPECIFIERS, "static", "extern"))
QUALIFIERS = ("const", "volatile", "&", "&&")


@dataclass(slots=True)
class Head:
    """The parts of a function's declaration, before its body."""

    specifiers: Tokens
    qualifier: LongName | None
    name: Token
    arguments: Sequence[Tokens] | None  # Of a specialisation.
    parameters: Tokens  # With their brackets, and any attributes after those.
    returns: Tokens = field(default_factory=list)
    words: frozenset[str] = frozenset()  # Such as `const`, and the `delete` of `= delete`.
    initialisers: Tokens = field(default_factory=list)
    noexcept: Tokens | None = None  # Its condition, which is empty if it has none.

    @property
    def is_special(self) -> bool:
        """Whether C has no such name: a qualified one, an operator's, a constructor's or a destructor's."""
        return bool(self.qualifier) or not self.name.value.isidentifier()

    @property
    def is_deduction_guide(self) -> bool:
        """Whether it is such as `Box(const char *) -> Box<Text>`."""
        has_no_type = all(token.value in ("explicit", "__device__", "__host__") for token in self.specifiers)
        return has_no_type and bool(self.returns) and not self.is_special

    @property
    def parameter_tokens(self) -> list[Tokens]:
        """The tokens of each parameter."""
        inside = self.parameters[1 : after(self.parameters, 0) - 1]
        return [] if [token.value for token in inside] == ["void"] else names.split_at_commas(inside)

    def prototype(self) -> Tokens:
        """The head as a prototype of C. The type after `->` is read later, as it may name the parameters."""
        specifiers = self.specifiers
        if self.returns or self.name.value in (CONSTRUCTOR, DESTRUCTOR):
            specifiers = [token for token in specifiers if token.value != "auto"]
            specifiers.append(Token("name", "void", self.name.span))
        return [*specifiers, self.name, *self.parameters, Token("symbol", ";", self.name.span)]


def head_of(tokens: Tokens, owner: str) -> Head | None:
    """The head that these tokens are, if they declare one function. `owner` is their class, if any."""
    at = 0
    while at < len(tokens) and tokens[at].value not in ("=", "{", ";", ":"):
        token = tokens[at]
        if value_at(tokens, at + 1) == "(" and token.value in TYPEOF_WORDS:
            at = names.read_name(tokens, at, names.any_name, names.any_name)[1]
            continue
        if token.value == "(" and (head := _around_its_name(tokens, at, owner)):
            return head
        if not (names.is_name(token) or token.value in ("operator", "::", "~")):
            has_operand = token.value in NOT_FUNCTIONS and value_at(tokens, at + 1) == "("
            at = after(tokens, at + 1 if has_operand else at)
            continue
        parts, end = _declared_name(tokens, at, owner)
        if value_at(tokens, end) == "(" and value_at(tokens, end + 1) not in ("*", "&"):
            is_member_pointer = _names_a_member_pointer(tokens, end + 1)
            return None if is_member_pointer else _rest_of_head(tokens, at, parts, end)
        at = end
    return None


def _names_a_member_pointer(tokens: Tokens, at: int) -> bool:
    """Whether `A::*` starts here and its brackets are followed by others, as in `T (A::*p)()`."""
    if at >= len(tokens) or not names.is_name(tokens[at]):
        return False
    end = names.read_name(tokens, at, names.any_name, names.any_name)[1]
    is_called = value_at(tokens, after(tokens, at - 1)) == "("
    return is_called and (value_at(tokens, end), value_at(tokens, end + 1)) == ("::", "*")


def _around_its_name(tokens: Tokens, opening: int, owner: str) -> Head | None:
    """Reads `int (&row(int i) const)[2]` as `auto row(int i) const -> int (&)[2]`."""
    if value_at(tokens, opening + 1) not in ("*", "&"):
        return None
    closing = after(tokens, opening) - 1
    head = head_of(tokens[opening + 1 : closing], owner)
    if not head or not (head.is_special or head.words):  # The others are C's.
        return None
    before, rest = tokens[:opening], tokens[closing:]
    end = next((at for at in outside_brackets(rest) if rest[at].value in (";", "=")), len(rest))
    type = [token for token in before if token.value not in NOT_OF_THE_TYPE]
    head.returns = [*type, tokens[opening], *head.specifiers, *rest[:end]]
    head.specifiers = [token for token in before if token.value in NOT_OF_THE_TYPE]
    head.specifiers.append(Token("name", "auto", head.name.span))
    head.words |= {value_at(rest, end + 1)} if value_at(rest, end) == "=" else set()
    return head


def _declared_name(tokens: Tokens, at: int, owner: str) -> tuple[list[Part], int]:
    """The parts of the name that starts here, and the position after it."""
    parts: list[Part] = []
    if tokens[at].value != "~":
        name, at = names.read_name(tokens, at, names.any_name, names.any_name)
        parts = list(names.parts_of(name))
    tilde = at + 1 if parts else at
    if value_at(tokens, tilde) == "~" and (not parts or tokens[at].value == "::"):
        return [*parts, Part(DESTRUCTOR)], tilde + 2
    if parts[-1].word == (parts[-2].word if len(parts) > 1 else owner):
        parts[-1] = Part(CONSTRUCTOR)
    return parts, at


def _rest_of_head(tokens: Tokens, start: int, parts: list[Part], opening: int) -> Head | None:
    """The head whose name runs from `start` to the bracket at `opening`. None if another name follows."""
    *qualifier, (word, arguments) = parts
    first = start
    if qualifier:
        first = max(at for at in range(start, opening) if tokens[at].value == "::" and at + 1 < opening) + 1
    name = Token("name", word, joined(tokens[first].span, tokens[first if arguments else opening - 1].span))
    closing = after(tokens, opening)
    owner = LongName(qualifier) if qualifier else None
    head = Head(tokens[:start], owner, name, arguments, tokens[opening:closing])
    if word == CONVERSION:
        head.returns, head.arguments = (arguments or [[]])[0], None

    section = head.parameters
    for at in outside_brackets(tokens, closing):
        value, before = tokens[at].value, tokens[at - 1].value
        if value == ":":
            head.initialisers = tokens[at + 1 :]
        if value == "=":
            head.words |= {value_at(tokens, at + 1)}
        if value in (":", "=", ";"):
            break
        if value == "->":
            section = head.returns
        elif section is head.parameters and value == ",":
            return None
        elif value in ("override", "final") or (value in QUALIFIERS and section is head.parameters):
            head.words |= {value}
        elif value in ("noexcept", "throw") and section is head.parameters:
            head.noexcept = []
        elif value == "(" and before in ("noexcept", "throw") and section is head.parameters:
            head.noexcept = tokens[at + 1 : after(tokens, at) - 1]
        else:
            section += tokens[at : after(tokens, at)]
    return head
