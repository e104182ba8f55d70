"""The device heap's allocator: `malloc` and `free` in a kernel.

It is a segregated-fit allocator. Each *size class* has a *region* of addresses to itself, which is cut into
*slots* of one power of two. A slot holds a `Header`, and then a block:

    | record | region 0: slots of 32 bytes | region 1: slots of 64 bytes | region 2: of 128 | ...

So an address alone says which slot it is in, and `routines.find_block` gets a block's bounds with two shifts
and a load, however many blocks there are. That is the idea of low-fat pointers (Duck and Yap, CC 2016).

A region costs only addresses until it is used. Each is twice the heap's limit, and a block's cost is at least
half of its slot. So a block that the limit allows always finds a slot, and the heap never fragments.

Each worker has an *arena*, so that cores seldom touch the same words. An arena has *credit*, a part of the
limit that it has set aside, and a `Pool` of slots for each size class. A worker turns to the others' arenas
only when the heap or a region runs out.

A freed slot waits in a queue, its *quarantine*, before it is used again. Until then its header says that it
was freed, and where. The record and the headers hold offsets and not addresses, so a heap can be copied.
"""

from ....ir.heap import HEADER_BYTES, cost_of_block
from ..layout import (
    ARENAS,
    HEAP_RECORD_BYTES,
    LAUNCH_SYMBOL,
    SITE_NUMBER_BITS,
    SMALLEST_SLOT,
    WORD,
    Arena,
    BlockTag,
    Code,
    Header,
    HeapRecord,
    Launch,
    Pool,
)
from .intrinsics import atomic_add, atomic_load, compare_and_swap, exchange, imported_record, release
from .records import field_address, kernel_of
from .routines import find_block
from .subset.language import Intrinsic, Words, compiled, words_at
from .system_calls import sched_yield

SPARE_CREDIT = 16 << 10  # The most that an arena sets aside, beyond what it needs at once.
RUN_BYTES = 4 << 10  # An arena takes so much of a region at a time.
QUARANTINE_BYTES = 64 << 10  # For each pool. More would no longer stay in a core's caches.

the_launch = imported_record(LAUNCH_SYMBOL)
block_cost = compiled(cost_of_block)
block_at = Intrinsic(lambda code, launch, address: tuple(find_block(code, launch.pointer, address)))


@compiled
def _the_heap() -> Words:
    return words_at(the_launch()[Launch.HEAP] - HEAP_RECORD_BYTES)


@compiled
def _arena(number: int) -> Words:
    return words_at(field_address(_the_heap(), HeapRecord.ARENAS + number % ARENAS * Arena.WORDS))


@compiled
def _pool(arena: Words, size_class: int) -> Words:
    return words_at(field_address(arena, Arena.POOLS + size_class * Pool.WORDS))


@compiled
def _header(block: int) -> Words:
    """The header of the block that is at this offset into the heap."""
    return words_at(the_launch()[Launch.HEAP] + block - Header.WORDS * WORD)


@compiled
def _lock(arena: Words) -> None:
    while exchange(arena, Arena.LOCK, 1):
        sched_yield()


@compiled
def _unlock(arena: Words) -> None:
    release(arena, Arena.LOCK)


# ---- The limit


@compiled
def _pay(arena: Words, cost: int) -> bool:
    """Takes a block's cost from a locked arena's credit, which it may top up. Gives whether it could."""
    heap = _the_heap()
    while arena[Arena.CREDIT] < cost:
        taken, lacking = atomic_load(heap, HeapRecord.TAKEN), cost - arena[Arena.CREDIT]
        left = heap[HeapRecord.LIMIT] - taken - lacking
        if left < 0:
            return False
        wanted = lacking + min(left // ARENAS, SPARE_CREDIT)
        if compare_and_swap(heap, HeapRecord.TAKEN, taken, taken + wanted):
            arena[Arena.CREDIT] += wanted
    arena[Arena.CREDIT] -= cost
    return True


@compiled
def _recall_credit() -> None:
    for number in range(ARENAS):
        arena = _arena(number)
        if atomic_load(arena, Arena.CREDIT):
            _lock(arena)
            atomic_add(_the_heap(), HeapRecord.TAKEN, -arena[Arena.CREDIT])
            arena[Arena.CREDIT] = 0
            _unlock(arena)


# ---- Slots. A slot is known by the offset of its block, which is never 0.


@compiled
def _enqueue(pool: Words, block: int) -> None:
    if pool[Pool.COUNT]:
        _header(pool[Pool.NEWEST])[Header.SIZE] = -block
    else:
        pool[Pool.OLDEST] = block
    pool[Pool.NEWEST] = block
    pool[Pool.COUNT] += 1


@compiled
def _dequeue(pool: Words) -> int:
    block = pool[Pool.OLDEST]
    pool[Pool.OLDEST] = -_header(block)[Header.SIZE]
    pool[Pool.COUNT] -= 1
    return block


@compiled
def _refill(pool: Words, size_class: int) -> bool:
    """Gives the pool a run of slots that have never been used. Gives whether the region had any left."""
    heap, region_bytes = _the_heap(), 1 << the_launch()[Launch.HEAP_REGION_BITS]
    run_bytes = max(SMALLEST_SLOT << size_class, RUN_BYTES)
    while True:
        used = atomic_load(heap, HeapRecord.USED + size_class)
        if used == region_bytes:
            return False
        if compare_and_swap(heap, HeapRecord.USED + size_class, used, used + run_bytes):
            pool[Pool.NEXT] = size_class * region_bytes + used
            pool[Pool.END] = pool[Pool.NEXT] + run_bytes
            return True


@compiled
def _take_slot(pool: Words, size_class: int) -> int:
    """One of the pool's slots, or 0. Under an observer, a freed one is used only if there is no other."""
    slot_bytes = SMALLEST_SLOT << size_class
    is_overdue = pool[Pool.COUNT] > 1 and pool[Pool.COUNT] * slot_bytes > QUARANTINE_BYTES
    if is_overdue and not the_launch()[Launch.OBSERVER]:
        return _dequeue(pool)
    if pool[Pool.NEXT] < pool[Pool.END] or _refill(pool, size_class):
        slot = pool[Pool.NEXT]
        pool[Pool.NEXT] += slot_bytes
        return slot + HEADER_BYTES
    return _dequeue(pool) if pool[Pool.COUNT] else 0


@compiled
def _buy_slot(number: int, cost: int) -> int:
    """Pays for a block from the arena of this number, and gives its slot, or else 0.

    Once it is paid for, some arena is sure to have a slot.
    """
    arena, size_class = _arena(number), ((cost - 1) // SMALLEST_SLOT).bit_length()
    _lock(arena)
    if not _pay(arena, cost):
        _unlock(arena)
        return 0
    while True:
        block = _take_slot(_pool(arena, size_class), size_class)
        _unlock(arena)
        if block:
            return block
        number += 1
        arena = _arena(number)
        _lock(arena)


# ---- What kernels call. `worker` is the address of the core's record, and `site` is one of the kernel's.


@compiled
def _worker_number(worker: int) -> int:
    launch = the_launch()
    return (worker - launch[Launch.WORKERS]) // launch[Launch.WORKER_BYTES]


@compiled
def _site_number(site: int) -> int:
    """The site's number among those of all kernels."""
    return kernel_of(the_launch())[Code.FIRST_SITE] + site


@compiled
def allocate_block(worker: int, site: int, size: int) -> int:
    """`malloc`: gives the address of a new block, or 0."""
    if not 0 <= size <= _the_heap()[HeapRecord.LIMIT]:
        return 0
    number, cost = _worker_number(worker), block_cost(size)
    block = _buy_slot(number, cost)
    if not block:
        _recall_credit()
        block = _buy_slot(number, cost)
    if not block:
        return 0
    header = _header(block)
    reuse = BlockTag.IS_REUSED if header[Header.TAG] else 0
    header[Header.SIZE], header[Header.TAG] = size, BlockTag.IS_BLOCK | reuse | _site_number(site)
    return the_launch()[Launch.HEAP] + block


@compiled
def free_block(worker: int, site: int, address: int) -> bool:
    """`free`: gives whether a live block started at the address. If not, it changes nothing."""
    launch = the_launch()
    start, size, tag = block_at(launch, address)
    if start != address or not tag or tag & BlockTag.IS_FREED:
        return False
    block = address - launch[Launch.HEAP]
    freed = tag | BlockTag.IS_FREED | _site_number(site) << SITE_NUMBER_BITS
    if not compare_and_swap(_header(block), Header.TAG, tag, freed):  # Another core is freeing it too.
        return False
    _header(block)[Header.SIZE] = 0
    arena = _arena(_worker_number(worker))
    _lock(arena)
    _enqueue(_pool(arena, block >> launch[Launch.HEAP_REGION_BITS]), block)
    arena[Arena.CREDIT] += block_cost(size)
    _unlock(arena)
    return True


@compiled
def room_in_block(address: int) -> int:
    """The bytes from an address to the end of the live block that it is in, or 0. Whole programs ask."""
    start, size, _ = block_at(the_launch(), address)
    return max(start + size - address, 0) if address >= start else 0
