"""A list of tokens that can be searched in either direction, stepping over brackets."""

from collections.abc import Iterator
from typing import Generic, Protocol, TypeVar

from ..text.tokens import CLOSERS


class Spelled(Protocol):
    @property
    def value(self) -> str: ...


AnyToken = TypeVar("AnyToken", bound=Spelled)


class Bracketed(Generic[AnyToken]):
    """Tokens by their *position*. `partner` pairs the positions of brackets.

    `text[position]` is a token's spelling, or "" outside the list, so a search needs no test for either end.
    """

    def __init__(self, words: list[AnyToken]) -> None:
        self.words = words
        self.partner = self._match_brackets()

    def _match_brackets(self) -> dict[int, int]:
        """Pairs the brackets. One that is never closed reaches to the end; a compiler will report it."""
        partner, unclosed = {}, []
        for at, word in enumerate(self.words):
            if word.value in CLOSERS:
                unclosed.append(at)
                partner[at] = len(self.words) - 1
            elif word.value in (")", "]", "}"):
                partner[at] = opening = unclosed.pop() if unclosed else at
                partner[opening] = at
        return partner

    def __getitem__(self, at: int) -> str:
        return self.words[at].value if 0 <= at < len(self.words) else ""

    def is_name(self, at: int) -> bool:
        """Whether it is an identifier or a keyword."""
        return self[at].replace("$", "_").isidentifier()

    def after(self, at: int) -> int:
        """The next position, where an opening bracket stands for all up to its partner."""
        return self.partner[at] + 1 if self[at] in CLOSERS else at + 1

    def top_level(self, at: int, end: int) -> Iterator[int]:
        """The positions from `at` up to `end`, but for those inside brackets."""
        while at < end:
            yield at
            at = self.after(at)

    def find(self, at: int, *wanted: str) -> int:
        """The position of the next of these tokens that is not inside brackets, or else the end."""
        while self[at] and self[at] not in wanted:
            at = self.after(at)
        return at

    def first_name(self, at: int) -> int:
        """The start of the run of names before a position, such as `static inline` before `__device__`."""
        while self.is_name(at - 1):
            at -= 1
        return at

    def spelling(self, first: int, last: int) -> str:
        """The tokens from `first` to `last`, on one line."""
        return " ".join(word.value for word in self.words[first : last + 1])
