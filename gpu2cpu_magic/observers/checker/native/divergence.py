"""Finds threads that fail to synchronise: missed barriers, wrong masks, and loops that wait for ever.

The scheduler calls `check_barrier` before a block passes a barrier (see `instrument/barriers.py`), and
`check_group` before it resumes some lanes of a warp. A set of lanes is an integer with a bit for each, and
`first` is the rank of their warp's lane 0.
"""

from ....backends.cpu.layout import State
from ....backends.cpu.support.subset.language import compiled, set_bits
from ....ir.nodes import WARP_SIZE
from ..records import TIME_SHIFT, Mark, Problem
from .happens_before import WHOLE_WARP, synchronise_lanes
from .state import MASK, STATUS, CheckerState, has, report, site_of, stop, thread, waiting_at

MOST_IDLE_SPINS = 1 << 16  # In which warps only wait, and no memory changes.


@compiled
def _check_masks(state: CheckerState, first: int, group: int, is_syncwarp: bool) -> None:
    """Synchronises the lanes of the group that gave the same mask, and reports the masks that are wrong.

    A mask must name its caller. Any other lane in it must call with the same mask, or have ended.
    """
    lane_count = min(WARP_SIZE, state.thread_count - first)
    ended, unchecked = WHOLE_WARP, group
    for lane in range(lane_count):
        if thread(state, first + lane)[STATUS] != State.DONE:
            ended ^= 1 << lane
    for lane in range(lane_count):
        if not unchecked >> lane & 1:
            continue
        mask, here = thread(state, first + lane)[MASK], waiting_at(state, first + lane)
        agreeing = 0
        for other in range(lane_count):
            if group >> other & 1 and not (thread(state, first + other)[MASK] ^ mask) & ~ended:
                agreeing |= 1 << other
        for other in range(lane_count):
            if (agreeing & ~mask) >> other & 1:
                report(state, Problem.NOT_IN_MASK, waiting_at(state, first + other), here, mask)
            elif (mask & ~agreeing & ~ended) >> other & 1:
                report(state, Problem.LANE_MISSING, here, waiting_at(state, first + other), mask)
        synchronise_lanes(state, first, mask & (agreeing | ended), is_syncwarp)
        unchecked &= ~agreeing


@compiled
def _check_progress(state: CheckerState, first: int, group: int) -> None:
    """Stops the launch if its threads have done nothing but wait for a long time."""
    state.idle_spins += 1
    for lane in set_bits(group):
        here = waiting_at(state, first + lane)
        if not has(site_of(state, here), Mark.WAITS):
            state.idle_spins = 0
        if state.idle_spins == MOST_IDLE_SPINS:
            report(state, Problem.STUCK, here, here, 0)
            stop(state)
            return


@compiled
def check_group(state: CheckerState, first: int, group: int) -> None:
    """Checks lanes that are about to go on together. They all paused for one reason, so one lane is asked."""
    lane = 0
    while not group >> lane & 1:
        lane += 1
    status, site = thread(state, first + lane)[STATUS], site_of(state, waiting_at(state, first + lane))
    if status == State.SPIN:
        _check_progress(state, first, group)
    elif status >= State.WARP_BARRIER and not has(site, Mark.TRUSTED):
        _check_masks(state, first, group, status == State.WARP_BARRIER)


@compiled
def check_barrier(state: CheckerState, present: int, count: int) -> None:
    """Reports the threads that have ended, each only once, and any that waits in another iteration.

    `present` is one of the `count` threads that wait. The scheduler has seen that all are at one site.
    """
    here = waiting_at(state, present)
    is_counted = has(site_of(state, here), Mark.COUNTED)
    if count == state.thread_count and not is_counted:
        return
    for rank in range(state.thread_count):
        if thread(state, rank)[STATUS] != State.DONE:
            if is_counted and state.iteration[rank] != state.iteration[present]:
                report(state, Problem.OTHER_ITERATION, waiting_at(state, rank), here, 0)
                stop(state)
                return
        elif state.missed_in[rank] != state.block_start:
            state.missed_in[rank] = state.block_start
            departure = state.returned[rank]
            if departure >> TIME_SHIFT < state.block_start:  # It ended without a `return`.
                departure = here - present + rank  # The barrier's epoch, with this thread's rank.
            report(state, Problem.MISSED_BARRIER, here, departure, 0)
