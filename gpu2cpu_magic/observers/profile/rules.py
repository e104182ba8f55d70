"""What one request of a warp costs, and the least that it could: coalescing, and bank conflicts.

For example, 32 lanes read `a[2 * lane]` from an array of floats. In global memory that touches 8 sectors of
32 bytes, where 4 would hold the data. In shared memory, lanes 0 and 16 want different words of bank 0, so it
takes 2 turns, where 1 would do. A set of lanes is an integer with a bit for each.
"""

from typing import Annotated, Any

from ...backends.cpu.support.subset.language import compiled
from ...ir.nodes import WARP_SIZE
from .records import BANK_BYTES, BANKS, REQUEST, SECTOR, TallyKind

OpenRequest = Annotated[Any, REQUEST]


@compiled
def _distinct(request: OpenRequest, lanes: int, size: int) -> int:
    """Keeps only the first of the lanes in each aligned piece of memory of this size."""
    for lane in range(WARP_SIZE):
        if lanes >> lane & 1:
            for later in range(lane + 1, WARP_SIZE):
                is_in_same_piece = request.addresses[lane] ^ request.addresses[later] < size
                lanes &= ~(is_in_same_piece << later)
    return lanes


@compiled
def price_global(request: OpenRequest, lanes: int, unit: int) -> None:
    """Counts sectors. Memory moves whole ones, however few of their bytes are wanted."""
    request.cost = _distinct(request, lanes, SECTOR).bit_count()
    request.ideal = -(-_distinct(request, lanes, 1).bit_count() * unit // SECTOR)


@compiled
def price_constant(request: OpenRequest, lanes: int) -> None:
    """Counts turns, of which each address takes one."""
    request.cost, request.ideal = _distinct(request, lanes, 1).bit_count(), 1


@compiled
def _is_paired(request: OpenRequest, lanes: int, distance: int) -> bool:
    """Whether each lane has the same address as lane `^ distance`, where both are active."""
    for lane in range(WARP_SIZE):
        are_active = lanes >> lane & lanes >> (lane ^ distance) & 1
        if are_active and request.addresses[lane] != request.addresses[lane ^ distance]:
            return False
    return True


@compiled
def _turns(request: OpenRequest, lanes: int, kind: int) -> int:
    """The turns of the busiest bank. It serves one word a turn, to any number of lanes but one atomic."""
    served = lanes if kind == TallyKind.ATOMIC else _distinct(request, lanes, BANK_BYTES)
    most = 0
    for bank in range(BANKS):
        request.in_bank[bank] = 0
    for lane in range(WARP_SIZE):
        bank = request.addresses[lane] // BANK_BYTES % BANKS
        request.in_bank[bank] += served >> lane & 1
        most = max(most, request.in_bank[bank])
    return most


@compiled
def price_shared(request: OpenRequest, lanes: int, unit: int, kind: int) -> None:
    """Counts turns. One carries 128 bytes, so 8-byte accesses go by half warps and 16-byte ones by quarters.

    Lanes conflict only with those that they go `together` with. Twice as many do in a read where each lane
    has the address of its neighbour, or each that of the next but one.
    """
    size = BANKS * BANK_BYTES // max(unit, BANK_BYTES)
    may_pair = size < WARP_SIZE and kind == TallyKind.READ
    if may_pair and (_is_paired(request, lanes, 1) or _is_paired(request, lanes, 2)):
        size *= 2
    request.cost = request.ideal = most = 0
    for first in range(0, WARP_SIZE, size):
        together = lanes & (1 << size) - 1 << first
        turns = _turns(request, together, kind)
        request.cost += turns
        request.ideal += min(turns, 1)
        if turns > most:
            request.together, most = together, turns
