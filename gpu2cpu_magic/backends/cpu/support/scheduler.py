"""Decides which of a block's resumable threads runs next. `subset/` compiles this when it is first needed.

Warps take turns. Within one, the lanes that are earliest in the code go first. That is the *minimum PC* rule
for reconvergence: it keeps the lanes in lock-step, and brings them together again after a branch. Lanes that
are spinning go last, and only once in a turn, so that the thread that they wait for gets to run. One of them
that wins a lock runs on in the same turn, and has released it before another warp tries. When every thread
has ended or waits at a barrier, the barrier opens.

A set of lanes is an integer with a bit for each.
"""

from typing import Annotated, Any

import numpy as np

from ....ir.nodes import MOST_THREADS, WARP_SIZE
from ..layout import WORD, Event, Launch, Observer, ResumeStatus, State, Thread
from .subset.language import Viewer, call_address, compiled, set_bits, words_at

STATE, ORDER, SITE, ANSWER = Thread.STATE, Thread.ORDER, Thread.SITE, Thread.ANSWER
MASK, VALUE, SOURCE = (Thread.OPERANDS + position for position in range(3))
SETTLED, SPINNING, OVER = range(3)  # How a warp's turn ends: all wait, some spin, or the launch stops.
LAST_POSITION = (1 << 63) - 1

TABLE = np.dtype((np.int64, (MOST_THREADS, Thread.WORDS)))  # A row of words for each thread.
Table = Annotated[Any, TABLE]
_table_at = Viewer(TABLE)


@compiled
def _notify(launch: int, event: Event, first: int, second: int) -> None:
    """Tells the observer of an event, if there is an observer."""
    observer = words_at(launch)[Launch.OBSERVER]
    if observer:
        call_address(words_at(observer)[Observer.ON_EVENT], observer, event, first, second)


@compiled
def _state_of(warp: Table, group: int) -> int:
    """Why a group has paused. Its lanes all have the same reason."""
    return warp[group.bit_length() - 1, STATE]


@compiled
def _earliest(warp: Table, among: int) -> int:
    """Those of the lanes `among` that wait at the earliest position in the code."""
    group, first = 0, LAST_POSITION
    for lane in set_bits(among):
        position = warp[lane, ORDER] << 32 | warp[lane, SITE]
        if position < first:
            group, first = 0, position
        if position == first:
            group |= 1 << lane
    return group


@compiled
def _with_partners(warp: Table, group: int, live: int) -> int:
    """The group with the lanes that its `_sync` calls name, or 0 if some of those have yet to come."""
    if group == live or _state_of(warp, group) < State.WARP_BARRIER:
        return group
    together = group
    for lane in set_bits(group):
        for partner in set_bits(warp[lane, MASK] & live & ~together):
            if warp[partner, STATE] != warp[lane, STATE] or warp[partner, MASK] != warp[lane, MASK]:
                return 0
            together |= 1 << partner
    return together


@compiled
def _first_ready(warp: Table, waiting: int, live: int) -> int:
    """The earliest group of these lanes that lacks no partner, or 0."""
    while waiting:
        earliest = _earliest(warp, waiting)
        group = _with_partners(warp, earliest, live)
        if group:
            return group
        waiting &= ~earliest
    return 0


@compiled
def _answer(warp: Table, group: int) -> None:
    """Carries out the warp operation at which the group waits, and leaves each lane its result."""
    state = _state_of(warp, group)
    if state == State.ACTIVE_MASK:
        for lane in set_bits(group):
            warp[lane, ANSWER] = group
    elif state == State.BALLOT:
        votes = 0
        for lane in set_bits(group):
            votes |= (warp[lane, VALUE] & 1) << lane
        for lane in set_bits(group):
            warp[lane, ANSWER] = votes & warp[lane, MASK]
    elif state == State.SHUFFLE:
        for lane in set_bits(group):
            source = warp[lane, SOURCE] % WARP_SIZE
            warp[lane, ANSWER] = warp[source, VALUE] if (group & warp[lane, MASK]) >> source & 1 else 0


@compiled
def _take_turn(
    warp: Table, first: int, lane_count: int, resume: int, launch: int, worker: int, scratch: int
) -> int:
    """Runs the warp whose first thread is `first`, until its lanes all wait at a barrier, or spin."""
    live = spinning = waiting = 0
    group = (1 << lane_count) - 1
    has_spun = False
    while True:
        live, spinning, waiting = live & ~group, spinning & ~group, waiting & ~group
        for lane in set_bits(group):  # Only the lanes that have just run are somewhere new.
            live |= (warp[lane, STATE] != State.DONE) << lane
            spinning |= (warp[lane, STATE] == State.SPIN) << lane
            waiting |= (warp[lane, STATE] > State.SPIN) << lane
        if not waiting | spinning:
            return SETTLED
        # With nobody ready and nobody spinning, the missing lanes will never come.
        group = _first_ready(warp, waiting, live) or spinning or _earliest(warp, waiting)
        if group == spinning:
            if has_spun:
                return SPINNING
            has_spun = True
        _notify(launch, Event.GROUP, first, group)
        _answer(warp, group)
        if call_address(resume, launch, worker, scratch, first, group) == ResumeStatus.STOPPED:
            return OVER


@compiled
def run_block(resume: int, launch: int, worker: int, scratch: int, table: int, count: int) -> int:
    """Runs a block to its end. Gives -1, or a thread that waits at another barrier than the rest.

    Threads start as if they were at a barrier. An observed block also returns at the grid's barrier, to be
    called again when the others have come there: see `emit/observed_grid.py`.
    """
    threads, words = _table_at(table), words_at(launch)
    votes, arrived = 0, words[Launch.ARRIVED]
    _notify(launch, Event.BLOCK, table, count)
    while True:
        for rank in range(count):
            if threads[rank, STATE] == State.BARRIER:
                threads[rank, STATE], threads[rank, ANSWER] = State.STEP, votes
                threads[rank, ORDER] = threads[rank, SITE] = 0
        is_settled = False
        while not is_settled:
            is_settled = True
            for first in range(0, count, WARP_SIZE):
                warp = _table_at(table + first * Thread.WORDS * WORD)
                lane_count = min(WARP_SIZE, count - first)
                ending = _take_turn(warp, first, lane_count, resume, launch, worker, scratch)
                if ending == OVER:
                    return -1
                is_settled &= ending == SETTLED
        votes, latest, present = 0, -1, 0
        for rank in range(count):
            if threads[rank, STATE] == State.BARRIER:
                if latest >= 0 and threads[latest, SITE] != threads[rank, SITE]:
                    _notify(launch, Event.ASTRAY, rank, latest)
                    return rank
                votes += threads[rank, MASK] & 1  # The operand of a `barrier_count`.
                present += 1
                latest = rank
        if latest < 0:
            return -1
        _notify(launch, Event.BARRIER, latest, present)
        if words[Launch.OBSERVER] and words[Launch.ARRIVED] != arrived:
            return -1
