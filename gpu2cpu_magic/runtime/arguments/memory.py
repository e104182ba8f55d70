"""Arrays as raw memory: their bytes, their overlaps, and pointers into them once they have been copied."""

from __future__ import annotations

import ctypes
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from ...backends.cpu import layout
from ...ir.nodes import Parameter
from ...ir.types import I64, U64, VOID, Pointer, Scalar, Struct, Type, element_of
from .binding import Passed, address_of, with_values

Array = np.ndarray[Any, Any]


class Moves:
    """A relocation: it maps an address in some memory to the same place in a copy of that memory.

    A pointer just past the end of a stretch moves with it. An address in no stretch stays as it is.
    """

    def __init__(self, stretches: Iterable[tuple[int, int, int]]) -> None:
        """Each stretch is a start, a size and a new start. They must not overlap."""
        self._stretches = sorted(stretches)
        self._starts = [start for start, _, _ in self._stretches]

    def inverse(self) -> Moves:
        return Moves((new, size, start) for start, size, new in self._stretches)

    def __call__(self, address: int) -> int:
        if place := bisect_right(self._starts, address):
            start, size, new = self._stretches[place - 1]
            if address <= start + size:
                return address - start + new
        return address

    def of_arguments(self, signature: Sequence[Parameter], values: Sequence[Any]) -> list[Any]:
        """A launch's words, with each address moved. A 64-bit integer may be an address too."""
        moved: list[Any] = []
        for parameter, value, size in with_values(signature, values):
            if isinstance(parameter.type, Scalar):
                moved.append(self(value) if parameter.type in (I64, U64) else value)
            else:
                moved += self(value), size
        return moved

    def apply_within(self, content: Array) -> None:
        """Moves each word of these bytes that looks like a pointer, as a conservative collector would."""
        words = words_within(content)
        starts, sizes, new_starts = np.array(self._stretches, np.int64).reshape(-1, 3).T
        if len(starts):
            (near,) = np.nonzero((starts[0] <= words) & (words <= starts[-1] + sizes[-1]))
            places = np.searchsorted(starts, words[near], "right") - 1
            is_inside = words[near] <= (starts + sizes)[places]
            words[near] += np.where(is_inside, (new_starts - starts)[places], 0)


def words_within(content: Array) -> Array:
    """A view of the aligned words among these bytes."""
    content = content[-content.ctypes.data % layout.WORD :]
    return content[: len(content) // layout.WORD * layout.WORD].view(np.int64)


def may_hold_addresses(type: Type) -> bool:
    """Whether memory of this type may have a pointer in it, even in the guise of an integer."""
    element = element_of(type)
    if isinstance(element, Struct):
        return any(may_hold_addresses(field.type) for field in element.fields.values())
    return isinstance(element, Pointer) or element in (VOID, I64, U64)


def bytes_at(address: int, size: int, owner: object = None) -> Array:
    """A writable array of the bytes at an address. It keeps their `owner` alive."""
    content: Any = (ctypes.c_char * size).from_address(address)
    content.owner = owner
    return np.frombuffer(content, np.uint8)


def bytes_of(array: Array) -> Array:
    """An array's bytes. A view would not do, as NumPy takes some writable tensors to be read-only."""
    return bytes_at(array.ctypes.data, array.nbytes, array)


@dataclass(slots=True)
class Stretch:
    """The addresses from `start` up to `end`, and the arrays that cover them, sorted by address."""

    start: int
    end: int
    arrays: list[Passed]
    is_writable: bool  # Whether any of the arrays is.

    @property
    def size(self) -> int:
        return self.end - self.start

    def content(self) -> Array:
        """The bytes themselves, and not a copy. They keep the arrays alive."""
        return bytes_at(self.start, self.size, self.arrays)


def merge_overlapping(
    arrays: Iterable[Passed], joins: Callable[[Stretch, Passed], bool] = lambda stretch, neighbour: True
) -> list[Stretch]:
    """Merges the arrays into stretches that share no byte, in the order of their addresses.

    Whoever copies arrays must copy those that overlap as one, or they would no longer alias. This is the
    usual merging of intervals: sort by the start, and sweep. Arrays with one start keep their order.

    `joins` says whether an array that starts exactly where a stretch ends becomes part of it. By default it
    does, so that a pointer just past the end of one stretch is never in another.
    """
    stretches: list[Stretch] = []
    last = None
    for start, passed in sorted([(address_of(passed.array), passed) for passed in arrays], key=itemgetter(0)):
        end = start + passed.array.nbytes
        if last and (start < last.end or (start == last.end and joins(last, passed))):
            last.end = max(last.end, end)
            last.arrays.append(passed)
            last.is_writable |= passed.is_writable
        else:
            last = Stretch(start, end, [passed], passed.is_writable)
            stretches.append(last)
    return stretches
