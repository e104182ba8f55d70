"""Finds the threads that are missing from a barrier. See `observers/instrument/barriers.py`."""

from ....backends.cpu.layout import State
from ....backends.cpu.support.native_calls import compiled
from ..records import TIME_SHIFT, Found, Mark
from .happens_before import STATE, waiting_at
from .state import Notes, has, report, site_number, site_of, stamp_for, stop, thread


@compiled
def call_roll(notes: Notes, present: int, count: int) -> None:
    """`present` is one of the `count` threads that wait. One that has ended is missed only once."""
    here = waiting_at(notes, present)
    is_counted = has(site_of(notes, here), Mark.COUNTED)
    for rank in range(notes.thread_count if is_counted or count < notes.thread_count else 0):
        if thread(notes, rank)[STATE] != State.DONE:
            if is_counted and notes.rounds[rank] != notes.rounds[present]:
                report(notes, Found.OTHER_ROUND, waiting_at(notes, rank), here, 0)
                return stop(notes)
        elif notes.missed_in[rank] != notes.block_start:
            notes.missed_in[rank], left = notes.block_start, notes.returned[rank]
            if left >> TIME_SHIFT < notes.block_start:
                left = stamp_for(notes, site_number(here), rank)
            report(notes, Found.ABSENT, here, left, 0)
    return None
