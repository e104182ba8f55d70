"""Finds the accesses to local memory that a GPU cannot make.

There, each thread has a local memory of its own at the same addresses, and atomics do not work on it.
"""

from ....backends.cpu.support.native_calls import compiled, octets_at, record_viewer
from ....ir.nodes import MOST_THREADS
from ..records import LOCAL_ARRAY, Found, Kind, Mark
from .state import Notes, has, rank_of, report, site_of
from .unset import EXPIRED

_array_at, ARRAY_BYTES = record_viewer(LOCAL_ARRAY), LOCAL_ARRAY.itemsize


@compiled
def is_local(notes: Notes, address: int) -> bool:
    return notes.shared_end <= address - notes.scratch < notes.dynamic_start


@compiled
def _owner(notes: Notes, offset: int, otherwise: int) -> int:
    """The rank of the thread whose variable is at this offset into scratch memory.

    A checked kernel has a copy of it for every possible thread, and a recursive function one for each depth.
    """
    for number in range(notes.local_array_count):
        array = _array_at(notes.local_arrays + number * ARRAY_BYTES)
        if 0 <= offset - array.offset < array.copies * array.pitch:
            return (offset - array.offset) // array.pitch % MOST_THREADS
    return otherwise


@compiled
def misuses_local(notes: Notes, stamp: int, address: int) -> bool:
    """Reports what is wrong with an access. Gives whether the thread has no variable there."""
    site, rank, offset = site_of(notes, stamp), rank_of(stamp), address - notes.scratch
    owner = _owner(notes, offset, rank) if has(site, Mark.INDIRECT) else rank
    if owner != rank:
        report(notes, Found.FOREIGN_LOCAL, stamp, stamp - rank + owner, address)
        return True
    if octets_at(notes.states)[offset] == EXPIRED:
        report(notes, Found.EXPIRED_LOCAL, stamp, stamp, address)
        return True
    if site.kind == Kind.ATOMIC:
        report(notes, Found.LOCAL_ATOMIC, stamp, stamp, address)
    return False
