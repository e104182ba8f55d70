"""The memory of the device heap, which `malloc` takes blocks from. It lasts from launch to launch.

The allocator itself is native code: see `backends/cpu/support/heap.py`. This module gives it its addresses,
and copies what it has used of them.
"""

import mmap
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..backends.cpu.layout import HEAP_RECORD_BYTES, MOST_SIZE_CLASSES, SMALLEST_SLOT, HeapRecord, Launch
from ..ir.heap import DEFAULT_HEAP_LIMIT
from .arguments.memory import Array, Moves

SMALLEST_REGION_BITS = 16
# Python 3.13 has a name for it. Without it, Linux refuses more addresses than it has memory for.
MAP_NORESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000 if sys.platform == "linux" else 0)


def unbacked_bytes(size: int) -> Array | None:
    """Zeros that cost only addresses until they are touched, or None if there are too few of those."""
    try:
        return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE | MAP_NORESERVE), np.uint8)
    except (OSError, OverflowError):
        return None


class HeapImage(NamedTuple):
    """A copy of what a heap has used: its record, and then the start of each region."""

    limit: int
    parts: list[Array]


class Heap:
    """One heap. It has no memory until it is opened, for the first kernel that calls `malloc` or `free`."""

    def __init__(
        self, limit: int = DEFAULT_HEAP_LIMIT, reserve: Callable[[int], Array | None] = unbacked_bytes
    ) -> None:
        self.limit, self._reserve = limit, reserve
        self._region_bits = max((2 * limit - 1).bit_length(), SMALLEST_REGION_BITS)
        self._size_classes = self._region_bits - SMALLEST_SLOT.bit_length() + 1
        self._memory: Array | None = None
        self.start = self.size = 0  # Of the regions.
        self.validity: Array | None = None  # The checker's, for as long as it has seen every write.

    @property
    def is_open(self) -> bool:
        return self._memory is not None

    def open(self) -> None:
        """Raises MemoryError if the system will not give it its addresses."""
        if self.is_open:
            return
        size = self._size_classes << self._region_bits
        if self._size_classes <= MOST_SIZE_CLASSES:
            self._memory = self._reserve(HEAP_RECORD_BYTES + size)
        if self._memory is None:
            raise MemoryError(f"there is no room for a device heap of {self.limit:,} bytes")
        self._memory.view(np.int64)[HeapRecord.LIMIT] = self.limit
        self.start, self.size = self._memory.ctypes.data + HEAP_RECORD_BYTES, size

    def enter_in(self, launch: memoryview) -> None:
        """Makes it the heap of the launch record."""
        launch[Launch.HEAP], launch[Launch.HEAP_BYTES] = self.start, self.size
        launch[Launch.HEAP_REGION_BITS] = self._region_bits

    def used_regions(self) -> list[Array]:
        """The start of each region, as far as it has ever had slots."""
        if self._memory is None:
            return []
        used = self._memory.view(np.int64)[HeapRecord.USED :][: self._size_classes]
        regions = self._memory[HEAP_RECORD_BYTES:].reshape(self._size_classes, -1)
        return [region[:size] for region, size in zip(regions, used, strict=True)]

    def _used_parts(self) -> list[Array]:
        return [] if self._memory is None else [self._memory[:HEAP_RECORD_BYTES], *self.used_regions()]

    def image(self) -> HeapImage:
        return HeapImage(self.limit, [part.copy() for part in self._used_parts()])

    def restore(self, image: HeapImage) -> None:
        """Makes it as the heap of the image was. That one had the same limit."""
        if image.parts:
            self.open()
        if self._memory is None:
            return
        for part in self._used_parts():
            part[:] = 0
        self._memory.view(np.int64)[HeapRecord.LIMIT] = self.limit
        if image.parts:
            self._memory[:HEAP_RECORD_BYTES] = image.parts[0]  # It says how long the other parts are.
            for region, content in zip(self.used_regions(), image.parts[1:], strict=True):
                region[:] = content
        self.validity = None

    @classmethod
    def of(cls, image: HeapImage) -> "Heap":
        """A new heap with the image's blocks, at other addresses."""
        heap = cls(image.limit)
        heap.restore(image)
        return heap

    def relocate(self, moves: Moves) -> None:
        """Moves the pointers that are stored in its blocks."""
        for region in self.used_regions():
            moves.apply_within(region)


_of_process = Heap()


def process_heap() -> Heap:
    """The heap of the launches from Python. All modules share it, as they would share a GPU's."""
    return _of_process


def replace_process_heap(limit: int) -> None:
    global _of_process
    _of_process = Heap(limit)
