"""The order that barriers and warp operations make within a block, and the masks that they are given.

One clock ticks whenever threads meet. Another thread's access is in a thread's past if it is older than their
last meeting. A warp has two kinds of meeting. `__syncwarp` orders everything. A shuffle or a vote promises
nothing of earlier writes, but the reads before it are over.
"""

from ....backends.cpu.layout import Launch, State, Thread
from ....backends.cpu.support.native_calls import compiled, words_at
from ....ir.nodes import WARP_SIZE
from ..records import TIME_SHIFT, Found, Kind, Mark, Store
from .fences import pool
from .state import Notes, has, make_room, rank_of, report, site_of, stamp_for, stop, thread

FOR_WRITES, FOR_READS = 0, 1
WHOLE_WARP = (1 << WARP_SIZE) - 1
STATE, SITE, MASK = Thread.STATE.value, Thread.SITE.value, Thread.OPERANDS.value
MOST_IDLE_TURNS = 1 << 16  # In which warps only wait, and no memory changes.


@compiled
def is_ordered(notes: Notes, stamp: int, rank: int) -> bool:
    """Whether that access must have come before what this thread does now. Fences are left out."""
    time, other = stamp >> TIME_SHIFT, rank_of(stamp)
    if time < notes.block_start:
        return time < notes.grid_barrier
    if time < notes.barrier or other == rank:
        return True
    if other // WARP_SIZE != rank // WARP_SIZE:
        return False
    clock = FOR_READS if site_of(notes, stamp).kind == Kind.READ else FOR_WRITES
    return time < max(
        notes.warp_clocks[clock, rank // WARP_SIZE], notes.lane_clocks[clock, rank, other % WARP_SIZE]
    )


@compiled
def start_block(notes: Notes, threads: int, count: int) -> bool:
    """A block takes its turn. Gives whether that is its first, as it has another after each `grid.sync()`."""
    launch = words_at(notes.launch)
    turn, number = divmod(notes.blocks, launch[Launch.BLOCKS.value])
    notes.time += 1
    notes.threads, notes.thread_count, notes.idle = threads, count, 0
    # Blocks use the same scratch memory one after another, unless they must wait for each other.
    scratch, pitch = launch[Launch.SCRATCH.value], launch[Launch.SCRATCH_BYTES.value]
    place = (threads - scratch) // pitch
    notes.scratch, notes.states = scratch + place * pitch, notes.all_states + place * notes.scratch_bytes
    notes.first_start = words_at(notes.block_starts)[number] if turn else notes.time
    if turn and not number:
        notes.grid_barrier = notes.time
    for rank in range(count if turn else 0):
        if thread(notes, rank)[STATE] == State.DONE:  # The block's last barrier has missed it already.
            notes.missed_in[rank] = notes.time
    notes.block_start = notes.barrier = words_at(notes.block_starts)[notes.blocks] = notes.time
    notes.blocks += 1
    if notes.blocks > notes.most_blocks:
        make_room(notes, Store.BLOCK_STARTS)
    notes.first_node = notes.node_count + 1
    for rank in range(count if notes.node_count else 0):
        notes.known[rank] = notes.fenced[rank] = 0
    return not turn


@compiled
def pass_barrier(notes: Notes) -> None:
    notes.time += 1
    notes.barrier = notes.time
    if notes.node_count:
        pool(notes, 0, notes.thread_count, WHOLE_WARP)


@compiled
def waiting_at(notes: Notes, rank: int) -> int:
    return stamp_for(notes, thread(notes, rank)[SITE], rank)


@compiled
def _join_clocks(notes: Notes, clock: int, first: int, lanes: int) -> None:
    """Each of these lanes learns all that any of them knew."""
    if lanes == WHOLE_WARP:
        notes.warp_clocks[clock, first // WARP_SIZE] = notes.time
        return
    for other in range(WARP_SIZE):
        notes.joined[other] = notes.time * (lanes >> other & 1)
    for lane in range(WARP_SIZE):
        for other in range(WARP_SIZE * (lanes >> lane & 1)):
            notes.joined[other] = max(notes.joined[other], notes.lane_clocks[clock, first + lane, other])
    for lane in range(WARP_SIZE):
        for other in range(WARP_SIZE * (lanes >> lane & 1)):
            notes.lane_clocks[clock, first + lane, other] = notes.joined[other]


@compiled
def _meet(notes: Notes, first: int, lanes: int, is_syncwarp: bool) -> None:
    notes.time += 1
    for clock in range(FOR_WRITES if is_syncwarp else FOR_READS, FOR_READS + 1):
        _join_clocks(notes, clock, first, lanes)
    if notes.node_count:
        pool(notes, first, WARP_SIZE, lanes)
    for lane in range(WARP_SIZE if is_syncwarp and lanes != WHOLE_WARP else 0):
        if lanes >> lane & 1:
            notes.synced_at[first + lane], notes.synced_with[first + lane] = notes.time, lanes


@compiled
def _call_with_masks(notes: Notes, first: int, group: int, is_syncwarp: bool) -> None:
    """A mask must name its caller. Any other lane in it must call with the same mask, or have ended."""
    lanes, ended, unmet = min(WARP_SIZE, notes.thread_count - first), WHOLE_WARP, group
    for lane in range(lanes):
        ended ^= (thread(notes, first + lane)[STATE] != State.DONE) << lane
    for lane in range(lanes):
        if not unmet >> lane & 1:
            continue
        mask, here, alike = thread(notes, first + lane)[MASK], waiting_at(notes, first + lane), 0
        for other in range(lanes):
            if group >> other & 1 and not (thread(notes, first + other)[MASK] ^ mask) & ~ended:
                alike |= 1 << other
        for other in range(lanes):
            if (alike & ~mask) >> other & 1:
                report(notes, Found.NOT_IN_MASK, waiting_at(notes, first + other), here, mask)
            elif (mask & ~alike & ~ended) >> other & 1:
                report(notes, Found.LANE_MISSING, here, waiting_at(notes, first + other), mask)
        _meet(notes, first, mask & (alike | ended), is_syncwarp)
        unmet &= ~alike


@compiled
def _spin(notes: Notes, first: int, group: int) -> None:
    notes.idle += 1
    for lane in range(WARP_SIZE):
        if group >> lane & 1:
            here = waiting_at(notes, first + lane)
            if not has(site_of(notes, here), Mark.WAITS):
                notes.idle = 0
            if notes.idle == MOST_IDLE_TURNS:
                report(notes, Found.STUCK, here, here, 0)
                return stop(notes)
    return None


@compiled
def resume(notes: Notes, first: int, group: int) -> None:
    lane = 0
    while not group >> lane & 1:
        lane += 1
    state, site = thread(notes, first + lane)[STATE], site_of(notes, waiting_at(notes, first + lane))
    if state == State.SPIN:
        _spin(notes, first, group)
    elif state >= State.WARP_BARRIER and not has(site, Mark.TRUSTED):
        _call_with_masks(notes, first, group, state == State.WARP_BARRIER)
