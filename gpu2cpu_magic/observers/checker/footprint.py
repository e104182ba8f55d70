"""The global memory that a checked launch has touched."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...backends.cpu.layout import Site
from ...diagnostics import Span
from .records import Kind


class TouchedRange(NamedTuple):
    """The bytes from `start` to just before `end`. `span` is that of an access to the first of them."""

    start: int
    end: int
    span: Span | None


@dataclass(frozen=True, slots=True)
class Footprint:
    """The ranges that each kind of access touched. An atomic is neither a read nor a write.

    Each list is sorted, and no two of its ranges touch. Addresses are those that the program's own pointers
    hold, such as the one that `cudaMalloc` gave.
    """

    reads: list[TouchedRange]
    writes: list[TouchedRange]
    atomics: list[TouchedRange]


def footprint_of(table: np.ndarray[Any, Any], sites: Sequence[Site]) -> Footprint:
    """Sorts out a table of `TOUCHED_RANGE`, whose rows may be in any order."""
    table = table[np.argsort(table["start"])]

    def ranges(kind: Kind) -> list[TouchedRange]:
        rows = table[table["kind"] == kind][["start", "end", "site"]].tolist()
        return [TouchedRange(start, end, sites[site].span) for start, end, site in rows]

    return Footprint(ranges(Kind.READ), ranges(Kind.WRITE), ranges(Kind.ATOMIC))
