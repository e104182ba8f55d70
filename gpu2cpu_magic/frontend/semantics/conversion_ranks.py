"""How well an argument suits a parameter."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple


class Match(IntEnum):
    """From best to worst."""

    EXACT = 0
    QUALIFIED = 1
    PROMOTED = 2
    CONVERTED = 3
    TESTED = 4  # A pointer as a `bool`.
    CONSTRUCTED = 5


class Fit(NamedTuple):
    """Of two references that match alike, or two bases, the one with the smaller `distance` is nearer."""

    match: Match
    distance: int | None = None

    def beats(self, other: Fit) -> bool:
        if self.match != other.match or self.distance is None or other.distance is None:
            return self.match < other.match
        return self.distance < other.distance


EXACT = Fit(Match.EXACT)
