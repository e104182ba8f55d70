"""What one request of a warp costs, and the least that it could. A set of lanes has a bit for each."""

from typing import Annotated, Any

from ...backends.cpu.support.native_calls import compiled
from ...ir.nodes import WARP_SIZE
from .records import BANK_BYTES, BANKS, REQUEST, SECTOR, Kind

Request = Annotated[Any, REQUEST]


@compiled
def count(lanes: int) -> int:
    total = 0
    while lanes:
        total, lanes = total + 1, lanes & lanes - 1
    return total


@compiled
def _distinct(request: Request, lanes: int, size: int) -> int:
    """The first lane in each aligned piece of this size."""
    for lane in range(WARP_SIZE):
        for later in range(lane + 1, WARP_SIZE * (lanes >> lane & 1)):
            lanes &= ~((request.addresses[lane] ^ request.addresses[later] < size) << later)
    return lanes


@compiled
def in_global(request: Request, lanes: int, unit: int) -> None:
    """Memory moves whole sectors, however few of their bytes are wanted."""
    request.cost = count(_distinct(request, lanes, SECTOR))
    request.ideal = -(-count(_distinct(request, lanes, 1)) * unit // SECTOR)


@compiled
def in_constant(request: Request, lanes: int) -> None:
    """Each address takes a turn."""
    request.cost, request.ideal = count(_distinct(request, lanes, 1)), 1


@compiled
def _is_paired(request: Request, lanes: int, distance: int) -> bool:
    for lane in range(WARP_SIZE):
        are_active = lanes >> lane & lanes >> (lane ^ distance) & 1
        if are_active and request.addresses[lane] != request.addresses[lane ^ distance]:
            return False
    return True


@compiled
def _turns(request: Request, lanes: int, kind: int) -> int:
    """A bank serves one word a turn, to any number of lanes. Only atomics on one word must queue."""
    served, most = lanes if kind == Kind.ATOMIC else _distinct(request, lanes, BANK_BYTES), 0
    for bank in range(BANKS):
        request.in_bank[bank] = 0
    for lane in range(WARP_SIZE):
        bank = request.addresses[lane] // BANK_BYTES % BANKS
        request.in_bank[bank] += served >> lane & 1
        most = max(most, request.in_bank[bank])
    return most


@compiled
def in_shared(request: Request, lanes: int, unit: int, kind: int) -> None:
    """A turn carries 128 bytes, so 8-byte accesses go by half warps and 16-byte ones by quarters.

    Lanes conflict only with those that they go `together` with. Twice as many do in a read where each lane
    has the address of its neighbour, or each that of the next but one.
    """
    size, most = BANKS * BANK_BYTES // max(unit, BANK_BYTES), 0
    if size < WARP_SIZE and kind == Kind.READ:
        size <<= _is_paired(request, lanes, 1) or _is_paired(request, lanes, 2)
    request.cost = request.ideal = 0
    for first in range(0, WARP_SIZE, size):
        together = lanes & (1 << size) - 1 << first
        turns = _turns(request, together, kind)
        request.cost, request.ideal = request.cost + turns, request.ideal + (turns > 0)
        if turns > most:
            request.together, most = together, turns
