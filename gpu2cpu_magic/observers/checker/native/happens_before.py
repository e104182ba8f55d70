"""Happens-before: the order that barriers and warp operations put accesses in (Lamport, 1978).

The textbook way gives each thread a *vector clock*, which has, for every other thread, the last time at which
it heard from it. An access happens before all that a thread does now if its time is earlier than that entry.
With a million threads that is too much to keep. But CUDA's threads mostly synchronise in whole groups, and
they run on one core here. So one counter, `time`, serves them all: it ticks when a block starts and whenever
threads synchronise. Nearly all of a vector clock's entries are then equal, and one number stands for them:

    the other thread is in   its access happens before ours if it is earlier than
    another block            grid_barrier   the last `grid.sync()`, or 0
    this block               barrier        the last `__syncthreads()`
    this warp                warp_clocks    the last time that the whole warp synchronised, or
                             lane_clocks    a true vector clock of 32 entries, for masks that name only some

For example, lanes 0 and 1 call `__syncwarp(0b011)` at time 2, and lanes 1 and 2 call `__syncwarp(0b110)` at
time 3. Lane 2's clock is then [2, 3, 3, 0, ...], so it comes after what lane 0 wrote at time 1, although the
two never met.

A warp has two sets of clocks. `__syncwarp` orders all that came before it. A shuffle or a vote promises
nothing of earlier writes, but the reads before it are over, so it advances only the clocks `FOR_READS`.

A block runs in one *turn*, or in one more after each `grid.sync()`, and no other block runs during a turn.

Invariants:
- `grid_barrier <= block_start <= barrier <= time`, and none of them ever goes back.
- An epoch is of the running turn exactly if its time is at least `block_start`.
- The warps' clocks are never reset: what an earlier turn left in them is less than `block_start`.
"""

from ....backends.cpu.layout import Launch
from ....backends.cpu.support.subset.language import compiled, set_bits, words_at
from ....ir.nodes import WARP_SIZE
from ..records import FOR_READS, FOR_WRITES, TIME_SHIFT, Growing, Kind
from .fences import share_fences
from .state import CheckerState, make_room, rank_of, site_of

WHOLE_WARP = (1 << WARP_SIZE) - 1


@compiled
def happens_before(state: CheckerState, epoch: int, rank: int) -> bool:
    """Whether that access must come before what this thread does now. Fences are left to `fences.py`."""
    time, other = epoch >> TIME_SHIFT, rank_of(epoch)
    if time < state.block_start:
        return time < state.grid_barrier
    if time < state.barrier or other == rank:
        return True
    warp = rank // WARP_SIZE
    if other // WARP_SIZE != warp:
        return False
    clock = FOR_READS if site_of(state, epoch).kind == Kind.READ else FOR_WRITES
    return time < max(state.warp_clocks[clock, warp], state.lane_clocks[clock, rank, other % WARP_SIZE])


@compiled
def start_turn(state: CheckerState) -> bool:
    """Sets the clocks for a block that is about to run. Gives whether this is its first turn.

    `turn_starts` keeps the time at which each turn began, which is how a report finds an epoch's block.
    """
    grid_barriers, block = divmod(state.turns, words_at(state.launch)[Launch.BLOCKS])
    turn_starts = words_at(state.turn_starts)
    state.time += 1
    state.block_start = state.barrier = turn_starts[state.turns] = state.time
    state.first_start = turn_starts[block]  # Since then, its scratch memory has been its own.
    if grid_barriers and block == 0:
        state.grid_barrier = state.time
    state.turns += 1
    if state.turns > state.most_turns:
        make_room(state, Growing.TURN_STARTS)
    state.first_node = state.node_count + 1
    if state.node_count:
        for rank in range(state.thread_count):
            state.acquired[rank] = state.releasable[rank] = state.observed[rank] = 0
    return grid_barriers == 0


@compiled
def synchronise_block(state: CheckerState) -> None:
    """The block's threads pass `__syncthreads()`."""
    state.time += 1
    state.barrier = state.time
    if state.node_count:
        share_fences(state, 0, state.thread_count, WHOLE_WARP)


@compiled
def _join_clocks(state: CheckerState, clock: int, first: int, lanes: int) -> None:
    """Gives each of these lanes the *join* of their vector clocks: the latest of each entry."""
    if lanes == WHOLE_WARP:
        state.warp_clocks[clock, first // WARP_SIZE] = state.time
        return
    for entry in range(WARP_SIZE):
        state.joined[entry] = state.time if lanes >> entry & 1 else 0
    for lane in set_bits(lanes):
        for entry in range(WARP_SIZE):
            state.joined[entry] = max(state.joined[entry], state.lane_clocks[clock, first + lane, entry])
    for lane in set_bits(lanes):
        for entry in range(WARP_SIZE):
            state.lane_clocks[clock, first + lane, entry] = state.joined[entry]


@compiled
def synchronise_lanes(state: CheckerState, first: int, lanes: int, is_syncwarp: bool) -> None:
    """These lanes pass `__syncwarp`, a shuffle or a vote together. `first` is the rank of their lane 0."""
    state.time += 1
    for clock in range(FOR_WRITES if is_syncwarp else FOR_READS, FOR_READS + 1):
        _join_clocks(state, clock, first, lanes)
    if state.node_count:
        share_fences(state, first, WARP_SIZE, lanes)
    if is_syncwarp and lanes != WHOLE_WARP:
        for lane in set_bits(lanes):
            state.synced_at[first + lane], state.synced_with[first + lane] = state.time, lanes
