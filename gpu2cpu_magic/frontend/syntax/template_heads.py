"""Takes apart a `template <...>`, and finds the patterns that `...` repeats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..text.tokens import CLOSERS, Token, Tokens, after, outside_brackets, value_at
from ..text.vocabulary import TYPEOF_WORDS
from .names import angles_opened, any_name, is_name, read_angles


@dataclass(frozen=True, slots=True)
class TemplateParameter:
    """A template's parameter. One that takes a value has the tokens of its `type`.

    One with no name is called by its position.
    """

    name: str
    type: Tokens | None
    default: Tokens
    takes_template: bool = False
    is_pack: bool = False
    inner: Sequence[Tokens] = ()  # The parameters of the template that it takes.


def parameters_of(header: Sequence[Tokens]) -> list[TemplateParameter]:
    """The parameters in a `template <...>`, given the tokens of each."""
    return [_parameter(tokens, position) for position, tokens in enumerate(header)]


def _parameter(tokens: Tokens, position: int) -> TemplateParameter:
    takes_template = tokens[0].value == "template"
    inner: list[Tokens] = []
    if takes_template and (angles := read_angles(tokens, 1, any_name)):
        inner, tokens = angles[0], tokens[angles[1] :]
    equals = next((at for at in outside_brackets(tokens) if tokens[at].value == "="), len(tokens))
    tokens, default = tokens[:equals], tokens[equals + 1 :]
    dots = next((token for token in tokens[-2:] if token.value == "..."), None)
    if is_pack := dots is not None and tokens[-1].value not in (">", ">>", ")"):
        tokens = [token for token in tokens if token is not dots]
    has_name = len(tokens) > 1 and is_name(tokens[-1]) and tokens[-2].value not in ("::", "const")
    is_type = tokens[0].value in ("typename", "class") and len(tokens) == (2 if has_name else 1)
    at = len(tokens) - 1 if has_name else _name_in_brackets(tokens)
    name = value_at(tokens, at) or f"parameter {position + 1}"
    type = None if is_type else tokens[:at] + tokens[at + 1 :]
    return TemplateParameter(name, type, default, takes_template, is_pack, inner)


def _name_in_brackets(tokens: Tokens) -> int:
    """The position of `f` in `float (*f)(float)` or in `float f(float)`, or else the end."""
    values = [token.value for token in tokens]
    if values[-1] not in (")", "const", "noexcept") or values[0] in TYPEOF_WORDS or "(" not in values:
        return len(tokens)
    opening = values.index("(")
    closing = values.index(")")
    at = closing - 1 if values[closing - 2] in ("*", "&", "const") and values[closing + 1 :] else opening - 1
    return at if at and is_name(tokens[at]) else len(tokens)


def is_expansion(tokens: Tokens) -> bool:
    """Whether an item of a list is a pattern with `...` after it."""
    return tokens[-1].value == "..."


def names_in(tokens: Sequence[Token]) -> Iterator[Token]:
    """The names that are looked up by themselves, and not as a member of something."""
    for at, token in enumerate(tokens):
        is_member = value_at(tokens, at - 1) in (".", "->", "::", "template")
        if is_name(token) and not is_member:
            yield token


def unexpanded_names(pattern: Tokens) -> Iterator[Token]:
    """The names in a pattern that no inner `...` repeats. In `f(a, g(b...))` those are `f`, `a` and `g`."""
    kept: Tokens = []
    at = 0
    while at < len(pattern):
        if pattern[at].value == "..." and value_at(pattern, at - 1) == "sizeof":
            at = after(pattern, at + 1)
        elif pattern[at].value == "(" and _is_fold(pattern[at + 1 : after(pattern, at) - 1]):
            at = after(pattern, at)
        elif pattern[at].value == "..." and value_at(pattern, at + 1) in (",", ")", "]", "}", ">", ">>"):
            del kept[_start_of_item(kept) :]
            at += 1
        else:
            kept.append(pattern[at])
            at += 1
    return names_in(kept)


def _is_fold(inside: Tokens) -> bool:
    """Whether these are the tokens between the brackets of `(... + a)`, `(a + ...)` or `(0 + ... + a)`."""
    for at in outside_brackets(inside):
        before, following = value_at(inside, at - 1), value_at(inside, at + 1)
        if inside[at].value == "..." and before != "sizeof":
            is_after_operator = at > 0 and inside[at - 1].type == "symbol" and before not in ")]}>>"
            if at == 0 or (is_after_operator and following in ("", before)):
                return True
    return False


def _start_of_item(tokens: Tokens) -> int:
    """Where the last item starts, in a list that is still open."""
    brackets = angles = 0
    for at in reversed(range(len(tokens))):
        value = tokens[at].value
        brackets += (value in CLOSERS) - (value in CLOSERS.values())
        if brackets == 0:
            angles += angles_opened(value)
        if brackets > 0 or angles > 0 or (value == "," and brackets == angles == 0):
            return at + 1
    return 0
