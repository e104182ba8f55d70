"""Finds the accesses to local memory that a GPU cannot make.

There, each thread has a local memory of its own at the same addresses, and atomics do not work on it. Here,
all the threads' variables lie side by side, so a pointer to another's would work unless it was checked.
"""

from ....backends.cpu.support.subset.language import Viewer, compiled, octets_at
from ....ir.nodes import MOST_THREADS
from ..records import EXPIRED, LOCAL_ARRAY, Kind, Mark, Problem
from .state import CheckerState, has, rank_of, report, site_of

_array_at, ARRAY_BYTES = Viewer(LOCAL_ARRAY), LOCAL_ARRAY.itemsize


@compiled
def _owner(state: CheckerState, offset: int, otherwise: int) -> int:
    """The rank of the thread whose variable is at this offset into scratch memory.

    A checked kernel has a copy of it for every possible thread, and a recursive function one for each depth.
    """
    for number in range(state.local_array_count):
        array = _array_at(state.local_arrays + number * ARRAY_BYTES)
        if 0 <= offset - array.offset < array.copies * array.pitch:
            return (offset - array.offset) // array.pitch % MOST_THREADS
    return otherwise


@compiled
def check_local(state: CheckerState, epoch: int, address: int) -> bool:
    """Reports what is wrong with an access. Gives whether the thread has a live variable there."""
    site, rank, offset = site_of(state, epoch), rank_of(epoch), address - state.scratch
    owner = _owner(state, offset, rank) if has(site, Mark.INDIRECT) else rank
    if owner != rank:
        report(state, Problem.FOREIGN_LOCAL, epoch, epoch - rank + owner, address)
        return False
    if octets_at(state.validity)[offset] == EXPIRED:
        report(state, Problem.EXPIRED_LOCAL, epoch, epoch, address)
        return False
    if site.kind == Kind.ATOMIC:
        report(state, Problem.LOCAL_ATOMIC, epoch, epoch, address)
    return True
