"""Names that are more than one token: `a::b`, `f<int, 4>`, `operator+`.

A template's arguments stay tokens until the name is looked up, as only then is it known which are types.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..text.tokens import CLOSERS, Token, Tokens, after, outside_brackets, value_at
from ..text.vocabulary import KEYWORDS, NAMED_CASTS, OPERATOR_WORDS, TYPEOF_WORDS

CONSTRUCTOR, DESTRUCTOR, CONVERSION = "(constructor)", "(destructor)", "(conversion)"
ASSIGNMENT = "operator="

IsTemplate = Callable[[str], bool]


class Part(NamedTuple):
    """What stands between two `::`: a word, and the tokens of any template arguments after it.

    The operand of `decltype`, and the type in `operator int`, count as one argument.
    """

    word: str
    arguments: Sequence[Tokens] | None = None


class LongName(str):
    """A name with `::` or `<...>` in it. That of `::x` starts with an empty part.

    It is a string, so that it can stand wherever pycparser has a name.
    """

    parts: tuple[Part, ...]

    def __new__(cls, parts: Sequence[Part]) -> LongName:
        name = super().__new__(cls, "::".join(map(_spelled, parts)))
        name.parts = tuple(parts)
        return name


def _spelled(part: Part) -> str:
    if part.word in TYPEOF_WORDS and part.arguments:
        return f"{part.word}({spelling(part.arguments[0])})"
    return part.word if part.arguments is None else f"{part.word}<{', '.join(map(spelling, part.arguments))}>"


def spelling(tokens: Sequence[Token]) -> str:
    """The tokens as text, with a space only between two words."""
    text = ""
    for token in tokens:
        if text[-1:].isalnum() and token.value[0].isalnum():
            text += " "
        text += token.value
    return text


def parts_of(name: str) -> tuple[Part, ...]:
    return name.parts if isinstance(name, LongName) else (Part(name),)


def word_in(name: str) -> str:
    """The `f` of `a::f<int>`."""
    return name.partition("<")[0].rpartition("::")[2].strip()


def is_name(token: Token) -> bool:
    return token.type == "name" and token.value not in KEYWORDS


def any_name(word: str) -> bool:
    """Take every name before a `<` for a template's. This suits a place where no comparison can be."""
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
                depth -= 1
                if depth == 0:
                    return [item for item in items if item], position + 1
                items[-1].append(Token("symbol", ">", token.span))
        elif token.value == "," and depth == 1:
            items.append([])
        else:
            is_in_std = (value_at(tokens, position - 3), value_at(tokens, position - 2)) == ("std", "::")
            is_templates_name = is_name(before) and (is_in_std or is_template(before.value))
            if token.value == "<" and (is_templates_name or before.value in (*NAMED_CASTS, "template")):
                depth += 1
            items[-1] += tokens[position : after(tokens, position)]
    return None


def split_at_commas(tokens: Tokens) -> list[Tokens]:
    """The items of a list of types or of parameters. A comma in `<...>` or brackets splits nothing."""
    if not tokens:
        return []
    opening, closing = (Token("symbol", symbol, tokens[0].span) for symbol in "<>")
    found = read_angles([opening, *tokens, closing], 0, any_name)
    return found[0] if found else [tokens]


def _read_operator(tokens: Sequence[Token], at: int) -> tuple[Part, int]:
    """The name that starts with the `operator` here, and the position after it."""
    symbol = OPERATOR_WORDS.get(value_at(tokens, at + 1), value_at(tokens, at + 1))
    if symbol == '""':
        return Part(f'operator""{value_at(tokens, at + 2)}'), at + 3
    if symbol == "->" and value_at(tokens, at + 2) == "*":
        return Part("operator->*"), at + 3
    if symbol in ("(", "["):
        return Part(f"operator{symbol}{CLOSERS[symbol]}"), at + 3
    if symbol in ("new", "delete") and value_at(tokens, at + 2) == "[":
        return Part(f"operator {symbol}[]"), at + 4
    if symbol in ("new", "delete"):
        return Part(f"operator {symbol}"), at + 2
    if not (symbol.isidentifier() or symbol == "::"):
        return Part(f"operator{symbol}"), at + 2
    end = at + 1
    while end < len(tokens) and tokens[end].value not in ("(", ";"):
        if tokens[end].value == "<" and (angles := read_angles(tokens, end, any_name)):
            end = angles[1]
        else:
            end = after(tokens, end + 1) if tokens[end].value in TYPEOF_WORDS else end + 1
    return Part(CONVERSION, [list(tokens[at + 1 : end])]), end


def angles_opened(token: str) -> int:
    """How many of a template's brackets the token opens. Those that it closes count as negative."""
    return {"<": 1, ">": -1, ">>": -2}.get(token, 0)


def read_name(
    tokens: Sequence[Token], at: int, is_template: IsTemplate, is_first: IsTemplate
) -> tuple[str, int]:
    """The name that starts here, and the position after it. `is_first` judges its first word."""
    parts = [Part("")] if tokens[at].value == "::" else []
    at += len(parts)
    while at < len(tokens):
        is_in_std = bool(parts) and parts[0].word in ("std", "cuda")
        may_open = any_name if is_in_std else is_template if parts else is_first
        part, at = _read_part(tokens, at, may_open, is_template)
        parts.append(part)
        if value_at(tokens, at) != "::" or at + 1 >= len(tokens):
            break
        if not is_name(tokens[at + 1]) and tokens[at + 1].value not in ("template", "operator"):
            break
        at += 1
    is_plain = len(parts) == 1 and parts[0].arguments is None
    return parts[0].word if is_plain else LongName(parts), at


def _read_part(
    tokens: Sequence[Token], at: int, may_open: IsTemplate, is_template: IsTemplate
) -> tuple[Part, int]:
    """One part of a name, and the position after it. `may_open` says whether its word is a template's."""
    if tokens[at].value == "template":
        may_open, at = any_name, at + 1
    if value_at(tokens, at) in TYPEOF_WORDS and value_at(tokens, at + 1) == "(":
        end = after(tokens, at + 1)
        return Part(tokens[at].value, [list(tokens[at + 2 : end - 1])]), end
    if value_at(tokens, at) == "operator":
        part, at = _read_operator(tokens, at)
        may_open = any_name
    else:
        part, at = Part(value_at(tokens, at)), at + 1
    opens = value_at(tokens, at) == "<" and may_open(part.word)
    if not opens or not (angles := read_angles(tokens, at, is_template)):
        return part, at
    arguments, end = angles
    is_comparison = end < len(tokens) and tokens[end].type == "number"  # It was `a < b > 1`.
    return (part, at) if is_comparison else (Part(part.word, arguments), end)


def name_in(tokens: Sequence[Token]) -> str:
    """The name that these tokens start with."""
    return read_name(tokens, 0, any_name, any_name)[0]
