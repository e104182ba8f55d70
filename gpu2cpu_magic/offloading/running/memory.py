"""A call's arrays, and which devices have their latest content. Nothing is copied until it is needed."""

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
    array: str
    target: str
    is_upload: bool
    bytes: int
    seconds: float


@dataclass(eq=False, slots=True)
class Allocation:
    """Only the `used` bytes ever go to a device, and only the `changed` ones come back.

    Each of `holders` has the latest content. With none, there is no content yet.
    """

    name: str
    content: Array
    address: int
    is_writable: bool
    used: range
    changed: range
    holders: set[str] = field(default_factory=lambda: {HOST})
    buffers: dict[str, Buffer] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, content: Array, is_writable: bool = True) -> Allocation:
        whole = range(len(content))
        return cls(name, content, content.ctypes.data, is_writable, whole, whole)

    def buffer(self, target: str) -> Buffer:
        if target not in self.buffers:
            self.buffers[target] = device_named(target).allocate(len(self.content))
        return self.buffers[target]


class Place(NamedTuple):
    """A pointer."""

    allocation: Allocation
    offset: int = 0

    @property
    def address(self) -> int:
        return (self.allocation.address + self.offset) % 2**64


NOWHERE = Allocation("", np.zeros(0, np.uint8), 0, False, range(0), range(0))


class Memory:
    def __init__(self, allocations: Iterable[Allocation] = ()) -> None:
        self.allocations = list(allocations)
        self.variables: dict[Variable, Place] = {}
        self.transfers: list[Transfer] = []

    def allocate(self, name: str, size: int, is_zeroed: bool) -> Place:
        try:
            allocation = Allocation.of(name, np.zeros(size, np.uint8))
        except (MemoryError, ValueError):
            return Place(NOWHERE)
        allocation.holders = {HOST} if is_zeroed else set()
        self.allocations.append(allocation)
        return Place(allocation)

    def free(self, allocation: Allocation) -> None:
        """What still points to it finds an array with no elements."""
        if allocation in self.allocations:
            self.allocations.remove(allocation)
            allocation.content, allocation.used, allocation.changed = NOWHERE.content, range(0), range(0)
            allocation.holders, allocation.buffers = {HOST}, {}

    def find(self, address: int, size: int = 1) -> Place:
        """The allocation that has `size` bytes there, or else one that ends there."""
        for room in (size, 0):
            for each in self.allocations:
                if 0 <= address - each.address <= len(each.content) - room:
                    return Place(each, address - each.address)
        return Place(NOWHERE, address)

    def bring(self, allocation: Allocation, target: str) -> None:
        holders = allocation.holders
        if holders and target not in holders:
            if HOST not in holders:
                self._copy(allocation, min(holders), allocation.changed, is_upload=False)
                holders.add(HOST)
            if target != HOST:
                self._copy(allocation, target, allocation.used, is_upload=True)
        holders.add(target)

    def read(self, allocation: Allocation, part: range) -> bytes:
        """One element is not worth the whole array's journey."""
        if allocation.holders and HOST not in allocation.holders:
            self._copy(allocation, min(allocation.holders), part, is_upload=False)
        return allocation.content[part.start : part.stop].tobytes()

    def write(self, allocation: Allocation, offset: int, content: bytes) -> None:
        allocation.content.data[offset : offset + len(content)] = content
        allocation.holders = allocation.holders or {HOST}
        for each in allocation.holders - {HOST}:
            self._copy(allocation, each, range(offset, offset + len(content)), is_upload=True)

    def _copy(self, allocation: Allocation, target: str, part: range, is_upload: bool) -> None:
        if part:
            started, buffer = perf_counter(), allocation.buffer(target)
            (buffer.upload if is_upload else buffer.download)(
                allocation.content[part.start : part.stop], part.start
            )
            self.transfers.append(
                Transfer(allocation.name, target, is_upload, len(part), perf_counter() - started)
            )
