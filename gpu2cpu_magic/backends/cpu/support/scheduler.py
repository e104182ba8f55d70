"""Decides which of a block's resumable threads runs next. Numba compiles this when it is first needed.

Warps take turns. Within one, the lanes that are earliest in the code go first, which keeps them in lock-step
and brings them together again after a branch. Lanes that are spinning go last, and end the warp's turn.
"""

from typing import Annotated, Any

import numpy as np
from numba import int64
from numba.types import UniTuple

from ....ir.nodes import MOST_THREADS
from ..layout import Event, Launch, Observer, Returned, State, Thread
from .native_calls import call_address, compiled, record_viewer, words_at

WARP = 32
STATE, ORDER, SITE, ANSWER = (each.value for each in (Thread.STATE, Thread.ORDER, Thread.SITE, Thread.ANSWER))
MASK, VALUE, SOURCE = (Thread.OPERANDS + position for position in range(3))
WORDS = Thread.WORDS.value
DONE, BARRIER, SPIN, STEP, ACTIVE_MASK, WARP_BARRIER, BALLOT, SHUFFLE = (each.value for each in State)
FINISHED, STOPPED = Returned.FINISHED.value, Returned.STOPPED.value
SETTLED, SPINNING, OVER = range(3)  # How a warp's turn ends.

# A row of words for each thread. A set of lanes is an integer with a bit for each.
Table = Annotated[Any, int64[:, ::1]]
Records = Annotated[tuple[int, int, int], UniTuple(int64, 3)]
_table_at = record_viewer(np.dtype([("rows", np.int64, (MOST_THREADS, WORDS))], align=True))


@compiled
def _tell(launch: int, event: Event, one: int, other: int) -> None:
    observer = words_at(launch)[Launch.OBSERVER.value]
    if observer:
        call_address(words_at(observer)[Observer.ON_EVENT.value], (observer, event, one, other))


@compiled
def _earliest(warp: Table, among: int) -> int:
    group, first = 0, (np.iinfo(np.int64).max, 0)
    for lane in range(len(warp)):
        place = warp[lane, ORDER], warp[lane, SITE]
        if among >> lane & 1 and place <= first:
            group, first = (group if place == first else 0) | 1 << lane, place
    return group


@compiled
def _with_partners(warp: Table, group: int, live: int) -> int:
    """The group and the lanes that it names, or none if some of those have yet to come."""
    together = group
    for lane in range(len(warp)):
        if group >> lane & 1 and warp[lane, STATE] >= WARP_BARRIER and warp[lane, MASK] & live & ~together:
            for other in range(len(warp)):
                if (warp[lane, MASK] & live & ~together) >> other & 1:
                    if warp[other, STATE] != warp[lane, STATE] or warp[other, MASK] != warp[lane, MASK]:
                        return 0
                    together |= 1 << other
    return together


@compiled
def _answer(warp: Table, group: int) -> None:
    votes = 0
    for lane in range(len(warp)):
        votes |= (group >> lane & warp[lane, VALUE] & 1) << lane
    for lane in range(len(warp)):
        if group >> lane & 1:
            state, source = warp[lane, STATE], warp[lane, SOURCE] % WARP
            if state == ACTIVE_MASK:
                warp[lane, ANSWER] = group
            elif state == BALLOT:
                warp[lane, ANSWER] = votes & warp[lane, MASK]
            elif state == SHUFFLE:
                warp[lane, ANSWER] = warp[source, VALUE] if (group & warp[lane, MASK]) >> source & 1 else 0


@compiled
def _take_turn(warp: Table, first: int, resume: int, records: Records) -> int:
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
            group, untried = _with_partners(warp, earliest, live), untried & ~earliest
        # With nobody ready and nobody spinning, the missing lanes will never come.
        group = group or spinning or _earliest(warp, waiting)
        _tell(records[0], Event.GROUP, first, group)
        _answer(warp, group)
        for lane in range(len(warp)):
            if group >> lane & 1:
                returned = call_address(resume, (records[0], records[1], records[2], first + lane))
                if returned == STOPPED:
                    return OVER
                if returned == FINISHED:
                    warp[lane, STATE] = DONE
        if group == spinning:
            return SPINNING


@compiled
def run_block(resume: int, launch: int, worker: int, scratch: int, table: int, count: int) -> int:
    """Gives -1, or a thread that waits at another barrier than the rest.

    Threads start as if they were at a barrier. An observed block also returns at the grid's barrier, to be
    called again when the others have come there: see `observed_grid.py`.
    """
    threads, words = _table_at(table).rows[:count], words_at(launch)
    votes, arrived = 0, words[Launch.ARRIVED.value]
    _tell(launch, Event.BLOCK, table, count)
    while True:
        for rank in range(count):
            if threads[rank, STATE] == BARRIER:
                threads[rank, STATE], threads[rank, ORDER], threads[rank, ANSWER] = STEP, 0, votes
                threads[rank, SITE] = 0
        is_settled = False
        while not is_settled:
            is_settled = True
            for first in range(0, count, WARP):
                ending = _take_turn(threads[first : first + WARP], first, resume, (launch, worker, scratch))
                if ending == OVER:
                    return -1
                is_settled &= ending == SETTLED
        votes, latest, present = 0, -1, 0
        for rank in range(count):
            if threads[rank, STATE] == BARRIER:
                if latest >= 0 and threads[latest, SITE] != threads[rank, SITE]:
                    _tell(launch, Event.ASTRAY, rank, latest)
                    return rank
                votes, latest, present = votes + (threads[rank, MASK] & 1), rank, present + 1
        if latest < 0:
            return -1
        _tell(launch, Event.BARRIER, latest, present)
        if words[Launch.OBSERVER.value] and words[Launch.ARRIVED.value] != arrived:
            return -1
