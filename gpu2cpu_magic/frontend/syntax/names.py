"""Names that are more than one token: `a::b`, `f<int, 4>`, `operator+`.

A template's arguments stay tokens until the name is looked up, as only then is it known which are types.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..text.tokens import Token
from .vocabulary import KEYWORDS, NAMED_CASTS

CLOSERS = {"(": ")", "[": "]", "{": "}"}
CONSTRUCTOR, DESTRUCTOR, CONVERSION = "(constructor)", "(destructor)", "(conversion)"
ASSIGNMENT = "operator="

Tokens = list[Token]
IsTemplate = Callable[[str], bool]


class Part(NamedTuple):
    word: str
    arguments: Sequence[Tokens] | None = None


class Name(str):
    """It is a string, so that it can stand wherever pycparser has a name. `::x` starts with an empty part."""

    parts: tuple[Part, ...]

    def __new__(cls, parts: Sequence[Part]) -> Name:
        name = super().__new__(cls, "::".join(map(_spelled, parts)))
        name.parts = tuple(parts)
        return name


def _spelled(part: Part) -> str:
    if part.word == "decltype" and part.arguments:
        return spelling(part.arguments[0])
    return part.word if part.arguments is None else f"{part.word}<{', '.join(map(spelling, part.arguments))}>"


def spelling(tokens: Sequence[Token]) -> str:
    text = ""
    for each in tokens:
        text += " " * (text[-1:].isalnum() and each.value[0].isalnum()) + each.value
    return text


def parts_of(name: str) -> tuple[Part, ...]:
    return name.parts if isinstance(name, Name) else (Part(name),)


def word_in(name: str) -> str:
    """The `f` of `a::f<int>`."""
    return name.partition("<")[0].rpartition("::")[2].strip()


def is_name(token: Token) -> bool:
    return token.type == "name" and token.value not in KEYWORDS


def value_at(tokens: Sequence[Token], at: int) -> str:
    return tokens[at].value if 0 <= at < len(tokens) else ""


def after(tokens: Sequence[Token], at: int) -> int:
    """The next position, where an opening bracket stands for all up to its partner."""
    depth = 0
    for position in range(at, len(tokens)):
        depth += (tokens[position].value in CLOSERS) - (tokens[position].value in (")", "]", "}"))
        if depth <= 0:
            return position + 1
    return len(tokens)


def outside_brackets(tokens: Sequence[Token], at: int = 0) -> Iterator[int]:
    while at < len(tokens):
        yield at
        at = after(tokens, at)


def any_name(word: str) -> bool:
    """For where no comparison can be, so that every name before a `<` is a template's."""
    return True


def read_angles(tokens: Sequence[Token], at: int, is_template: IsTemplate) -> tuple[list[Tokens], int] | None:
    """The items between the `<` here and its `>`, and the position after that. None if it is a comparison."""
    items: list[Tokens] = [[]]
    depth = 1
    for position in outside_brackets(tokens, at + 1):
        token, before = tokens[position], tokens[position - 1]
        if token.value in (";", ")", "]", "}"):
            return None
        if token.value in (">", ">>"):
            for _ in token.value:
                if not (depth := depth - 1):
                    return [each for each in items if each], position + 1
                items[-1].append(Token("symbol", ">", token.span))
        elif token.value == "," and depth == 1:
            items.append([])
        else:
            is_in_std = (value_at(tokens, position - 3), value_at(tokens, position - 2)) == ("std", "::")
            is_opener = before.value in (*NAMED_CASTS, "template") or (
                is_name(before) and (is_in_std or is_template(before.value))
            )
            depth += token.value == "<" and is_opener
            items[-1] += tokens[position : after(tokens, position)]
    return None


def split_at_commas(tokens: Tokens) -> list[Tokens]:
    """For a list of types or of parameters."""
    if not tokens:
        return []
    opening, closing = (Token("symbol", each, tokens[0].span) for each in "<>")
    found = read_angles([opening, *tokens, closing], 0, any_name)
    return found[0] if found else [tokens]


def read_operator(tokens: Sequence[Token], at: int) -> tuple[str, int]:
    """The name that starts with the `operator` here, and the position after it."""
    symbol = value_at(tokens, at + 1)
    if symbol in ("(", "["):
        return f"operator{symbol}{CLOSERS[symbol]}", at + 3
    if symbol in ("new", "delete"):
        is_for_arrays = value_at(tokens, at + 2) == "["
        return (f"operator {symbol}[]", at + 4) if is_for_arrays else (f"operator {symbol}", at + 2)
    if at + 1 < len(tokens) and tokens[at + 1].type != "name":
        return f"operator{symbol}", at + 2
    end = next((each for each in range(at, len(tokens)) if tokens[each].value == "("), len(tokens))
    return CONVERSION, end


def angles_opened(token: str) -> int:
    """How many of a template's brackets the token opens. Those that it closes count as negative."""
    return {"<": 1, ">": -1, ">>": -2}.get(token, 0)


def starts_with_decltype(tokens: Sequence[Token], at: int) -> bool:
    """Whether a name such as `decltype(x)::type` starts here. Its first part has all of `decltype(x)`."""
    return tokens[at].value == "decltype" and value_at(tokens, after(tokens, at + 1)) == "::"


def read_name(
    tokens: Sequence[Token], at: int, is_template: IsTemplate, is_first: IsTemplate
) -> tuple[str, int]:
    """The name that starts here, and the position after it. `is_first` judges its first word."""
    parts = [Part("")] if tokens[at].value == "::" else []
    if starts_with_decltype(tokens, at):
        start, at = at, after(tokens, at + 1)
        parts = [Part("decltype", [list(tokens[start:at])])]
    at += len(parts)
    while at < len(tokens):
        is_marked = tokens[at].value == "template"
        at += is_marked
        if value_at(tokens, at) == "operator":
            word, at = read_operator(tokens, at)
        else:
            word, at = value_at(tokens, at), at + 1
        is_foreign = bool(parts) and parts[0].word == "std"
        may_open = value_at(tokens, at) == "<" and (
            is_marked or is_foreign or (is_template if parts else is_first)(word)
        )
        angles = read_angles(tokens, at, is_template) if may_open else None
        if angles and angles[1] < len(tokens) and tokens[angles[1]].type == "number":
            angles = None
        parts.append(Part(word, angles[0] if angles else None))
        at = angles[1] if angles else at
        goes_on = at + 1 < len(tokens) and (
            is_name(tokens[at + 1]) or tokens[at + 1].value in ("template", "operator")
        )
        if value_at(tokens, at) != "::" or not goes_on:
            break
        at += 1
    is_plain = len(parts) == 1 and parts[0].arguments is None
    return parts[0].word if is_plain else Name(parts), at


def name_in(tokens: Sequence[Token]) -> str:
    """The name that these tokens start with."""
    return read_name(tokens, 0, any_name, any_name)[0]
