"""Cures for a kernel's mistake that comes from a count given for bytes, or from a misused pitch."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import prod

from ...diagnostics import Source
from ...runtime.shapes import Configuration
from .device_memory import Extent, Heap
from .sites import CallSite


@dataclass(frozen=True, slots=True)
class SizeCures:
    """Finds the cures for one launch. `numbers` are its integer arguments."""

    heap: Heap
    sources: Mapping[str, Source]
    launch: Configuration
    numbers: list[int]

    def for_overrun(self, base: int, offset: int, element_size: int) -> str | None:
        """The cure for an overrun at `base + offset`, if the heap shows the cause."""
        extent = self.heap.measure(base)
        if not extent or element_size == 1:
            return None
        position = base - extent.start + offset
        if not extent.size <= position < extent.size * element_size:
            return None
        if extent.pitch:
            return _pitch_cure(extent) if extent.pitch in self.numbers else None
        if self._is_count(extent.size, element_size, extent.made):
            return _count_cure(extent.made, extent.size, element_size)
        return None

    def for_unwritten(self, base: int, offset: int, element_size: int) -> str | None:
        """The cure for a read at `base + offset` of bytes that nothing has written."""
        extent = self.heap.measure(base)
        if not extent:
            return None
        position, filled = base - extent.start + offset, extent.filled_bytes
        if extent.pitch and position % extent.pitch >= extent.row_bytes:
            return _pitch_cure(extent)
        if not filled or position + element_size <= filled:
            return None
        if filled * element_size == extent.size or self._is_count(filled, element_size, extent.filled):
            if self._says_sizeof(extent.filled):
                return None
            return _count_cure(extent.filled, filled, element_size)
        if extent.pitch > extent.row_bytes:
            call = f"{extent.filled.subject} on line {extent.filled.line}"
            return f"{_pitch_fact(extent)}; does {call} step by that pitch, and is its width in bytes?"
        return None

    def _is_count(self, size: int, element_size: int, site: CallSite) -> bool:
        """Whether a call's `size` looks like the number of elements that this launch expects."""
        if element_size == 1 or self._says_sizeof(site):
            return False
        if size % element_size:
            return True
        counts = {*self.numbers, *map(prod, combinations_with_replacement(self.numbers, 2))}
        if size in counts:
            return True
        block = prod(self.launch.block)
        threads = prod(self.launch.grid) * block
        return size // element_size not in counts and threads - block < size <= threads

    def _says_sizeof(self, site: CallSite) -> bool:
        """Whether the call's size has `sizeof` in it, or in the definition of a name that it uses."""
        span = site.span(self.sources)
        if not span:
            return False
        text = span.source.text
        arguments = text[span.start :].partition(";")[0].partition(",")[2]
        if "sizeof" in arguments:
            return True
        names = re.findall(r"[A-Za-z_]\w*", arguments)
        return any(re.search(rf"(\b{name}\s*=[^;,]*|#\s*define\s+{name}\b.*)sizeof", text) for name in names)


def _count_cure(call: CallSite, size: int, element_size: int) -> str:
    return (
        f"{call.subject} on line {call.line} was given {size}, and counts bytes, not elements; "
        f"multiply by the element's sizeof, which is {element_size}"
    )


def _pitch_fact(extent: Extent) -> str:
    call = f"{extent.made.subject} on line {extent.made.line}"
    return f"{call} gave rows of {extent.row_bytes} bytes a pitch of {extent.pitch} bytes"


def _pitch_cure(extent: Extent) -> str:
    return f"{_pitch_fact(extent)}; row y starts at `(char *)pointer + y * pitch`"
