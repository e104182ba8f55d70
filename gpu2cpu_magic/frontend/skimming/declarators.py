"""Finds the names that a declaration declares ([dcl.dcl]), without knowing which names are types.

static const std::pair<int, int>    *first = find(a, b),    rest[4];
specifiers                          declarator              declarator
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from ..syntax.declaration import TAGS
from ..syntax.names import angles_opened
from ..text.vocabulary import ATTRIBUTES, KEYWORDS, NUMBER_WORDS, SPECIFIERS, TYPEOF_WORDS
from .brackets import Bracketed

Text = Bracketed[Any]

QUALIFIERS = frozenset(
    (*SPECIFIERS, "const", "volatile", "static", "extern", "typedef", "typename", "thread_local")
)
TYPE_WORDS = frozenset((*NUMBER_WORDS, "auto"))
BEFORE_NAME = frozenset(("*", "&", "&&", "...", "const", "volatile", "__restrict__", "__restrict"))
AFTER_NAME = ("=", ",", ";", ":", "(", "{", "[", ")", "", *ATTRIBUTES)
ENDS = ("", ";", ")", "]", "}")


class Declarator(NamedTuple):
    """The positions of a declarator's first token and of its name, and the one after its initialiser."""

    start: int
    name: int
    end: int


class TemplateParameter(NamedTuple):
    """Where the parts of a template's parameter lie in the text. `name` is a position."""

    takes: Literal["type", "value", "template"]
    name: int | None
    is_pack: bool
    declaration: range  # All but its default.
    has_default: bool


def is_identifier(text: Text, at: int) -> bool:
    return text.is_name(at) and text[at] not in KEYWORDS and text[at] != "this"


def after_angles(text: Text, opening: int) -> int | None:
    """The position after the `>` that closes this `<`, if one does before the statement ends."""
    depth, at = 0, opening
    while text[at] not in ENDS:
        depth += angles_opened(text[at])
        at = text.after(at)
        if depth <= 0:
            return at
    return None


def after_name(text: Text, at: int) -> int:
    """The position after a name such as `::a::template b<int>::c`, or after `decltype(x)`."""
    while True:
        while text[at] in ("::", "template"):
            at += 1
        at = text.after(at + 1) if text[at] in TYPEOF_WORDS else at + 1
        if text[at] == "<":
            at = after_angles(text, at) or at
        if text[at] != "::":
            return at


def after_attributes(text: Text, at: int) -> int:
    while text[at] in ATTRIBUTES or text[at] == text[at + 1] == "[":
        at = text.after(at if text[at] == "[" else at + 1)
    return at


def after_specifiers(text: Text, at: int) -> int | None:
    """Where the first declarator would start. None if no type is named here."""
    has_type = False
    while True:
        at = after_attributes(text, at)
        if text[at] in QUALIFIERS:
            at += 1
            continue
        if text[at] in TYPE_WORDS:
            at += 1
        elif text[at] in TAGS:
            at = _after_tag(text, at)
        elif not has_type and (is_identifier(text, at) or text[at] in ("::", *TYPEOF_WORDS)):
            at = after_name(text, at)
        else:
            return at if has_type else None
        has_type = True


def name_after_tag(text: Text, at: int) -> int:
    """Where the name would be, after the `struct`, `enum class` or the like that starts here."""
    while text[at] in TAGS:
        at += 1
    return after_attributes(text, at)


def _after_tag(text: Text, at: int) -> int:
    """The position after `struct S`, or after its body if it has one."""
    at = name_after_tag(text, at)
    if is_identifier(text, at):
        at = after_name(text, at)
    return text.after(text.find(at, "{", ";")) if text[at] in ("{", ":", "final") else at


def items(text: Text, start: int, end: int) -> Iterator[range]:
    """The parts of a list of parameters or of declarators. A comma in `f<a, b>` splits nothing."""
    at, is_in_value = start, False
    while at < end:
        if text[at] == ",":
            yield range(start, at)
            start, is_in_value = at + 1, False
        is_in_value |= text[at] == "="
        closed = after_angles(text, at) if text[at] == "<" and text.is_name(at - 1) else None
        is_comparison = not closed or (is_in_value and text[closed] not in ("(", "{", "::", ",", *ENDS))
        at = text.after(at) if is_comparison or not closed else closed
    if start < end:
        yield range(start, end)


def declarators_in(text: Text, item: range) -> list[Declarator]:
    """The one name of a declarator, or the several of a structured binding. Empty if it has no name."""
    at = item.start
    while text[at] in BEFORE_NAME:
        at += 1
    is_binding = text[at] == "[" and "auto" in (text[item.start - 1], text[item.start - 2])
    if is_binding:
        return [Declarator(item.start, name, item.stop) for name in range(at + 1, text.partner[at], 2)]
    has_suffix = text[at + 1] in ("*", "&") and text[text.after(at)] in ("(", "[")
    if text[at] == "(" and (has_suffix or text[item.start - 1] in TYPE_WORDS):
        inner = declarators_in(text, range(at + 1, text.partner[at]))  # As in `(*rows)[4]`.
        return [Declarator(item.start, found.name, item.stop) for found in inner]
    has_identifier = at < item.stop and is_identifier(text, at)
    is_named = has_identifier and (text[at + 1] in AFTER_NAME or at + 1 == item.stop)
    return [Declarator(item.start, at, item.stop)] if is_named else []


def parameter_name(text: Text, parameter: range) -> int | None:
    """The position of a function parameter's name, if it has one."""
    start = after_specifiers(text, parameter.start)
    found = declarators_in(text, range(start, parameter.stop)) if start else []
    return found[0].name if found else None


def template_parameter(text: Text, parameter: range) -> TemplateParameter:
    start = parameter.start
    if text[start] == "template":
        start = after_angles(text, start + 1) or parameter.stop
    declaration = range(parameter.start, min(text.find(start, "="), parameter.stop))
    rest = [at for at in range(start + 1, declaration.stop) if text[at] != "..."]
    has_default = declaration.stop < parameter.stop
    if text[start] in ("class", "typename") and len(rest) < 2:
        takes: Literal["type", "template"] = "type" if start == parameter.start else "template"
        name = rest[0] if rest else None
        return TemplateParameter(takes, name, text[start + 1] == "...", declaration, has_default)
    name = parameter_name(text, declaration)
    return TemplateParameter("value", name, is_pack(text, declaration), declaration, has_default)


def is_pack(text: Text, parameter: range) -> bool:
    """Whether a parameter has its `...` last, or before its name."""
    return text[(parameter_name(text, parameter) or parameter.stop) - 1] == "..."


def parameters_at(text: Text, opening: int) -> list[range]:
    """The parameters in the brackets that open here. `(void)` has none."""
    closing = text.partner[opening]
    return [] if text.spelling(opening, closing) == "( void )" else list(items(text, opening + 1, closing))
