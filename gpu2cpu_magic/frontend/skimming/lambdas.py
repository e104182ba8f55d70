"""Finds the parts of a lambda ([expr.prim.lambda]).

[=, n = 2 * m]    __device__    (int i)       mutable -> float    { ... }
captures                        parameters                        body
"""

from dataclasses import dataclass
from typing import NamedTuple

from ..text.vocabulary import ATTRIBUTES
from .declarators import ENDS, Text, after_attributes, is_identifier, items

SPACES = ("__device__", "__host__")
BEFORE_TAIL = (*SPACES, "__noinline__", "__forceinline__", "inline")
STARTS_TAIL = ("{", "->", "mutable", "constexpr", "noexcept", *BEFORE_TAIL, *ATTRIBUTES)


class Capture(NamedTuple):
    """One item of a lambda's captures. `name` is `*this` for that, and "" for the default."""

    name: str
    is_reference: bool
    positions: range
    initialiser: range  # Without its `=`. It is empty if there is none.


@dataclass(frozen=True, slots=True)
class Lambda:
    """The positions of a lambda's `[`, of its `(` if it has one, of its `->` likewise, and of its braces."""

    start: int
    parameters: int | None
    arrow: int | None
    body: int
    end: int
    words: frozenset[str]  # Those between its captures and its body, such as `__device__` and `mutable`.
    captures: list[Capture]

    @property
    def is_for_device(self) -> bool:
        return "__device__" in self.words

    @property
    def is_for_host(self) -> bool:
        return "__host__" in self.words or not self.is_for_device


def lambda_at(text: Text, start: int) -> Lambda | None:
    """The lambda that starts here, if this `[` is not that of a subscript, an array or an attribute."""
    if text[start] != "[" or "[" in (text[start - 1], text[start + 1]):
        return None
    if is_identifier(text, start - 1) or text[start - 1] in ("]", "operator", "auto"):
        return None
    at = head = text.after(start)
    while text[at] in BEFORE_TAIL or after_attributes(text, at) > at:
        at = max(at + 1, after_attributes(text, at))
    parameters = at if text[at] == "(" else None
    tail = at if parameters is None else text.after(at)
    if text[tail] not in STARTS_TAIL:
        return None
    body = text.find(tail, "{", *ENDS)
    if text[body] != "{":
        return None
    arrow = next((at for at in text.top_level(tail, body) if text[at] == "->"), None)
    words = frozenset(text[at] for at in text.top_level(head, body))
    captures = [_capture(text, item) for item in items(text, start + 1, head - 1)]
    return Lambda(start, parameters, arrow, body, text.partner[body], words, captures)


def _capture(text: Text, item: range) -> Capture:
    is_reference = text[item.start] == "&"
    name = item.start + (text[item.start] in ("&", "=", "*"))
    if name == item.stop:
        return Capture("", is_reference, item, range(0))
    spelled = "*this" if text[item.start] == "*" else text[name]
    first = name + 2 if text[name + 1] in ("=", "...") else name + 1
    return Capture(spelled, is_reference, item, range(first, item.stop))
