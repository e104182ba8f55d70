"""A call's arrays, and which devices have their latest content. Nothing is copied until it is needed.

This is a write-invalidate coherence protocol, with whole arrays for its lines. Bringing an array to a target
adds that to `valid_on`. A launch that writes it leaves only its own target there. The host's writes of single
elements are passed on to the devices instead. All copies go through the host.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from time import perf_counter
from typing import NamedTuple

import numpy as np

from ...ir.nodes import Variable
from ...runtime.arguments.memory import Array
from ...runtime.devices.device import Buffer
from ...runtime.devices.targets import device_named

HOST = "cpu"


class Transfer(NamedTuple):
    """One copy between the host and a device."""

    array: str
    target: str
    is_upload: bool
    bytes: int
    seconds: float


@dataclass(eq=False, slots=True)
class MirroredArray:
    """An array on the host, with its copies on devices.

    Only the `used` bytes ever go to a device, and only the `changed` ones come back. The targets in
    `valid_on` have the latest content. With none, there is no content yet.
    """

    name: str
    content: Array
    address: int
    is_writable: bool
    used: range
    changed: range
    valid_on: set[str] = field(default_factory=lambda: {HOST})
    buffers: dict[str, Buffer] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, content: Array, is_writable: bool = True) -> MirroredArray:
        whole = range(len(content))
        return cls(name, content, content.ctypes.data, is_writable, whole, whole)

    def buffer(self, target: str) -> Buffer:
        if target not in self.buffers:
            self.buffers[target] = device_named(target).allocate(len(self.content))
        return self.buffers[target]


class ArrayPointer(NamedTuple):
    """A pointer, as the interpreter holds it. One that is in no array is an offset from `NOWHERE`."""

    allocation: MirroredArray
    offset: int = 0

    @property
    def address(self) -> int:
        return (self.allocation.address + self.offset) % 2**64


NOWHERE = MirroredArray("", np.zeros(0, np.uint8), 0, False, range(0), range(0))


class CallMemory:
    """The arrays of one call, and the transfers that it has made."""

    def __init__(self, allocations: Iterable[MirroredArray] = ()) -> None:
        self.allocations = list(allocations)
        self.variables: dict[Variable, ArrayPointer] = {}
        self.transfers: list[Transfer] = []

    def allocate(self, name: str, size: int, is_zeroed: bool) -> ArrayPointer:
        try:
            allocation = MirroredArray.of(name, np.zeros(size, np.uint8))
        except (MemoryError, ValueError):
            return ArrayPointer(NOWHERE)
        allocation.valid_on = {HOST} if is_zeroed else set()
        self.allocations.append(allocation)
        return ArrayPointer(allocation)

    def free(self, allocation: MirroredArray) -> None:
        """Empties the array, so that what still points to it finds no elements."""
        if allocation in self.allocations:
            self.allocations.remove(allocation)
            allocation.content, allocation.used, allocation.changed = NOWHERE.content, range(0), range(0)
            allocation.valid_on, allocation.buffers = {HOST}, {}

    def find(self, address: int, size: int = 1) -> ArrayPointer:
        """A pointer into the array that has `size` bytes at the address, or else into one that ends there."""
        for room in (size, 0):
            for array in self.allocations:
                if 0 <= address - array.address <= len(array.content) - room:
                    return ArrayPointer(array, address - array.address)
        return ArrayPointer(NOWHERE, address)

    def bring(self, allocation: MirroredArray, target: str) -> None:
        """Makes the target's copy valid."""
        valid_on = allocation.valid_on
        if valid_on and target not in valid_on:
            if HOST not in valid_on:
                self._copy(allocation, min(valid_on), allocation.changed, is_upload=False)
                valid_on.add(HOST)
            if target != HOST:
                self._copy(allocation, target, allocation.used, is_upload=True)
        valid_on.add(target)

    def read(self, allocation: MirroredArray, part: range) -> bytes:
        """A few bytes for the host. Only those are fetched, as one element is not worth the whole array."""
        if allocation.valid_on and HOST not in allocation.valid_on:
            self._copy(allocation, min(allocation.valid_on), part, is_upload=False)
        return allocation.content[part.start : part.stop].tobytes()

    def write(self, allocation: MirroredArray, offset: int, content: bytes) -> None:
        """Stores a few bytes from the host, and passes them on to each device that has a valid copy."""
        allocation.content.data[offset : offset + len(content)] = content
        allocation.valid_on = allocation.valid_on or {HOST}
        for target in allocation.valid_on - {HOST}:
            self._copy(allocation, target, range(offset, offset + len(content)), is_upload=True)

    def _copy(self, allocation: MirroredArray, target: str, part: range, is_upload: bool) -> None:
        if part:
            started, buffer = perf_counter(), allocation.buffer(target)
            copy = buffer.upload if is_upload else buffer.download
            copy(allocation.content[part.start : part.stop], part.start)
            seconds = perf_counter() - started
            self.transfers.append(Transfer(allocation.name, target, is_upload, len(part), seconds))
