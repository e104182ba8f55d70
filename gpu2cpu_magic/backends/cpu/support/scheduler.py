"""Decides which of a block's resumable threads runs next. Numba compiles this when it is first needed.

Warps take turns. Within one, the lanes that are earliest in the code go first. That is the *minimum PC* rule
for reconvergence: it keeps the lanes in lock-step, and brings them together again after a branch. Lanes that
are spinning go last, and end the warp's turn, so that the thread that holds a lock gets to release it. When
every thread has ended or waits at a barrier, the barrier opens.

The enums are copied into plain integers below, which Numba takes as constants.
"""

from typing import Annotated, Any

import numpy as np
from numba import int64
from numba.types import UniTuple

from ....ir.nodes import MOST_THREADS, WARP_SIZE
from ..layout import Event, Launch, Observer, ResumeStatus, State, Thread
from .native_calls import call_address, compiled, record_viewer, words_at

STATE, ORDER, SITE, ANSWER = map(int, (Thread.STATE, Thread.ORDER, Thread.SITE, Thread.ANSWER))
MASK, VALUE, SOURCE = (Thread.OPERANDS + position for position in range(3))
WORDS = Thread.WORDS.value
DONE, BARRIER, SPIN, STEP, ACTIVE_MASK, WARP_BARRIER, BALLOT, SHUFFLE = map(int, State)
FINISHED, STOPPED = ResumeStatus.FINISHED.value, ResumeStatus.STOPPED.value
SETTLED, SPINNING, OVER = range(3)  # How a warp's turn ends: all wait, some spin, or the launch stops.

# A row of words for each thread. A set of lanes is an integer with a bit for each.
Table = Annotated[Any, int64[:, ::1]]
Records = Annotated[tuple[int, int, int], UniTuple(int64, 3)]
_table_at = record_viewer(np.dtype([("rows", np.int64, (MOST_THREADS, WORDS))], align=True))


@compiled
def _notify(launch: int, event: Event, first: int, second: int) -> None:
    """Tells the observer of an event, if there is an observer."""
    observer = words_at(launch)[Launch.OBSERVER.value]
    if observer:
        call_address(words_at(observer)[Observer.ON_EVENT.value], (observer, event, first, second))


@compiled
def _earliest(warp: Table, among: int) -> int:
    """Those of the lanes `among` that wait at the earliest position in the code."""
    group, first = 0, (np.iinfo(np.int64).max, 0)
    for lane in range(len(warp)):
        position = warp[lane, ORDER], warp[lane, SITE]
        if among >> lane & 1 and position <= first:
            if position < first:
                group, first = 0, position
            group |= 1 << lane
    return group


@compiled
def _with_partners(warp: Table, group: int, live: int) -> int:
    """The group with the lanes that its `_sync` calls name, or 0 if some of those have yet to come."""
    together = group
    for lane in range(len(warp)):
        if group >> lane & 1 and warp[lane, STATE] >= WARP_BARRIER and warp[lane, MASK] & live & ~together:
            for partner in range(len(warp)):
                if (warp[lane, MASK] & live & ~together) >> partner & 1:
                    if warp[partner, STATE] != warp[lane, STATE] or warp[partner, MASK] != warp[lane, MASK]:
                        return 0
                    together |= 1 << partner
    return together


@compiled
def _answer(warp: Table, group: int) -> None:
    """Carries out the warp operation at which the group waits, and leaves each lane its result."""
    votes = 0
    for lane in range(len(warp)):
        votes |= (group >> lane & warp[lane, VALUE] & 1) << lane
    for lane in range(len(warp)):
        if group >> lane & 1:
            state, source = warp[lane, STATE], warp[lane, SOURCE] % WARP_SIZE
            if state == ACTIVE_MASK:
                warp[lane, ANSWER] = group
            elif state == BALLOT:
                warp[lane, ANSWER] = votes & warp[lane, MASK]
            elif state == SHUFFLE:
                warp[lane, ANSWER] = warp[source, VALUE] if (group & warp[lane, MASK]) >> source & 1 else 0


@compiled
def _take_turn(warp: Table, first: int, resume: int, records: Records) -> int:
    """Runs the warp whose first thread is `first`, until its lanes all wait at a barrier, or spin."""
    while True:
        live = spinning = waiting = 0
        for lane in range(len(warp)):
            live |= int64(warp[lane, STATE] != DONE) << lane
            spinning |= int64(warp[lane, STATE] == SPIN) << lane
            waiting |= int64(warp[lane, STATE] > SPIN) << lane
        if not waiting | spinning:
            return SETTLED
        group, untried = 0, waiting
        while untried and not group:
            earliest = _earliest(warp, untried)
            group = _with_partners(warp, earliest, live)
            untried &= ~earliest
        # With nobody ready and nobody spinning, the missing lanes will never come.
        group = group or spinning or _earliest(warp, waiting)
        _notify(records[0], Event.GROUP, first, group)
        _answer(warp, group)
        for lane in range(len(warp)):
            if group >> lane & 1:
                status = call_address(resume, (records[0], records[1], records[2], first + lane))
                if status == STOPPED:
                    return OVER
                if status == FINISHED:
                    warp[lane, STATE] = DONE
        if group == spinning:
            return SPINNING


@compiled
def run_block(resume: int, launch: int, worker: int, scratch: int, table: int, count: int) -> int:
    """Runs a block to its end. Gives -1, or a thread that waits at another barrier than the rest.

    Threads start as if they were at a barrier. An observed block also returns at the grid's barrier, to be
    called again when the others have come there: see `emit/observed_grid.py`.
    """
    threads, words = _table_at(table).rows[:count], words_at(launch)
    votes, arrived = 0, words[Launch.ARRIVED.value]
    _notify(launch, Event.BLOCK, table, count)
    while True:
        for rank in range(count):
            if threads[rank, STATE] == BARRIER:
                threads[rank, STATE], threads[rank, ANSWER] = STEP, votes
                threads[rank, ORDER] = threads[rank, SITE] = 0
        is_settled = False
        while not is_settled:
            is_settled = True
            for first in range(0, count, WARP_SIZE):
                ending = _take_turn(
                    threads[first : first + WARP_SIZE], first, resume, (launch, worker, scratch)
                )
                if ending == OVER:
                    return -1
                is_settled &= ending == SETTLED
        votes, latest, present = 0, -1, 0
        for rank in range(count):
            if threads[rank, STATE] == BARRIER:
                if latest >= 0 and threads[latest, SITE] != threads[rank, SITE]:
                    _notify(launch, Event.ASTRAY, rank, latest)
                    return rank
                votes += threads[rank, MASK] & 1  # The operand of a `barrier_count`.
                present += 1
                latest = rank
        if latest < 0:
            return -1
        _notify(launch, Event.BARRIER, latest, present)
        if words[Launch.OBSERVER.value] and words[Launch.ARRIVED.value] != arrived:
            return -1
