"""Allocations, and pointers into them."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass

from ..arithmetic import fit, from_bits, to_bits
from ..heap import DEFAULT_HEAP_LIMIT, cost_of_block
from ..nodes import Number, Variable
from ..types import I64, U64, Scalar, Type

GAP = 4096  # Between allocations, which are also aligned to it: no variable may ask for more.


@dataclass(eq=False, slots=True)
class Allocation:
    address: int
    data: memoryview
    is_local: bool = False


@dataclass(frozen=True, slots=True)
class Location:
    """A pointer: an allocation, and an offset into it in bytes."""

    allocation: Allocation
    offset: int

    def moved(self, distance: int) -> Location:
        return Location(self.allocation, int(fit(I64, self.offset + distance)))

    @property
    def address(self) -> int:
        return int(fit(U64, self.allocation.address + self.offset))

    def view(self, size: int) -> memoryview | None:
        """The bytes here, if they are all inside the allocation."""
        data = self.allocation.data
        return data[self.offset : self.offset + size] if 0 <= self.offset <= len(data) - size else None


NOWHERE = Allocation(0, memoryview(b""))


class Heap:
    """The blocks that `allocate` has given, which may serve several launches. No address is used twice."""

    def __init__(self, limit: int = DEFAULT_HEAP_LIMIT) -> None:
        self._left = limit
        self._blocks: list[Allocation] = []  # In the order of their addresses. A freed one has no bytes.
        self._live: set[Allocation] = set()
        self._next_address = 1 << 57  # Past those of `Memory`.

    def allocate(self, size: int) -> Location:
        if cost_of_block(size) > self._left:
            return Location(NOWHERE, 0)
        block = Allocation(self._next_address, memoryview(bytearray(size)))
        self._left -= cost_of_block(size)
        self._next_address += cost_of_block(size)
        self._blocks.append(block)
        self._live.add(block)
        return Location(block, 0)

    def free(self, address: int) -> bool:
        """Gives whether a live block started there."""
        place = self.find(address)
        if not place or place.offset or place.allocation not in self._live:
            return False
        self._live.remove(place.allocation)
        self._left += cost_of_block(len(place.allocation.data))
        place.allocation.data = NOWHERE.data
        return True

    def find(self, address: int) -> Location | None:
        """The pointer into the last block that starts at or before the address, if that is in the heap."""
        count = bisect_right(self._blocks, address, key=lambda block: block.address)
        if not count or address >= self._next_address:
            return None
        block = self._blocks[count - 1]
        return Location(block, address - block.address)


class Memory:
    """The allocations of a launch. An access outside its allocation fails, and changes nothing."""

    def __init__(self, heap: Heap) -> None:
        self.heap = heap
        self.allocations: list[Allocation] = []
        self.variables: dict[Variable, Location] = {}
        self.next_address = 1 << 56  # Past any real address.
        self.shared_start = 0  # What the shared addresses of the block that is running count from.
        self.changes = 0  # Writes that another thread could notice.
        # A stored pointer that strays outside its allocation still belongs to it.
        self.stored_pointers: dict[Location, Location] = {}

    def adopt(self, address: int, data: memoryview, is_local: bool = False) -> Location:
        self.allocations.append(Allocation(address, data, is_local))
        return Location(self.allocations[-1], 0)

    def allocate(self, size: int, is_local: bool = False) -> Location:
        address = self.next_address
        self.next_address += (size // GAP + 2) * GAP
        return self.adopt(address, memoryview(bytearray(size)), is_local)

    def variable(self, variable: Variable) -> Location:
        if variable not in self.variables:
            place = self.variables[variable] = self.allocate(variable.content.size)
            place.allocation.data[: len(variable.initial)] = variable.initial
            for where, target, offset in variable.links:
                self.write(place.moved(where), target.type, self.variable(target).moved(offset))
            if variable.space == "constant":
                place.allocation.data = place.allocation.data.toreadonly()
        return self.variables[variable]

    def find(self, address: int) -> Location:
        """The pointer that an address stands for. It may be just past the end of its allocation."""
        if in_heap := self.heap.find(address):
            return in_heap
        for past_the_end in (0, 1):
            for allocation in self.allocations:
                if 0 <= address - allocation.address < len(allocation.data) + past_the_end:
                    return Location(allocation, address - allocation.address)
        return Location(NOWHERE, address)

    def read(self, place: Location, type: Type) -> Number | Location | None:
        view = place.view(type.size)
        if view is None:
            return None
        bits = int.from_bytes(view, "little")
        if isinstance(type, Scalar):
            return from_bits(type, bits)
        stored = self.stored_pointers.get(place)
        return stored if stored and stored.address == bits else self.find(bits)

    def write(self, place: Location, type: Type, value: Number | Location) -> bool:
        view = place.view(type.size)
        if view is None or view.readonly:
            return False
        data = bits_of(type, value).to_bytes(type.size, "little")
        self.changes += view != data and not place.allocation.is_local
        view[:] = data
        if isinstance(value, Location):
            self.stored_pointers[place] = value
        return True


def bits_of(type: Type, value: Number | Location) -> int:
    if isinstance(value, Location):
        return value.address
    assert isinstance(type, Scalar)
    return to_bits(type, value)
