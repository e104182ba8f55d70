"""Allocations, and pointers into them."""

from __future__ import annotations

from dataclasses import dataclass

from ..arithmetic import fit, from_bits, to_bits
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


class Memory:
    """The allocations of a launch. An access outside its allocation fails, and changes nothing."""

    def __init__(self) -> None:
        self.allocations: list[Allocation] = []
        self.variables: dict[Variable, Location] = {}
        self.next_address = 1 << 56  # Past any real address.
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
