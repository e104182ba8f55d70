"""Finds two `extern __shared__` arrays that are used as if they were apart.

The sign is a lost write: a byte is written through one array, overwritten through another, and then read
through the first. Using the memory in phases never does that. Nor does handing it over, as when a function
reads through its own array what its caller wrote, and leaves its result there.
"""

from ....backends.cpu.support.subset.language import compiled
from ..records import TIME_SHIFT, Kind, Problem
from .shadow_memory import LOST_NAME, WRITTEN_NAME, get, page_of, put
from .state import CheckerState, report, site_of


@compiled
def _name(state: CheckerState, epoch: int) -> int:
    """The number of the array that an access of this block went through, or 0."""
    return site_of(state, epoch).extern_name if epoch >> TIME_SHIFT >= state.first_start else 0


@compiled
def check_extern_names(state: CheckerState, epoch: int, address: int) -> None:
    """Checks an access to dynamic shared memory.

    For each byte, `written` is the epoch of its last write. `lost` is that of the write through another
    array which that one overwrote.
    """
    site, page = site_of(state, epoch), page_of(state, address)
    name, overwriter = site.extern_name, 0
    for byte in range(address, address + site.width):
        written, lost = get(page, WRITTEN_NAME, byte), get(page, LOST_NAME, byte)
        if site.kind != Kind.WRITE and _name(state, written) != name:
            if name and _name(state, lost) == name:
                overwriter = written
            else:
                written = lost = 0  # The value has been handed over.
        if site.kind != Kind.READ:
            if _name(state, written) != name:
                lost = written if name else 0
            written = epoch
        put(state, page, WRITTEN_NAME, byte, written)
        put(state, page, LOST_NAME, byte, lost)
    if overwriter:
        report(state, Problem.EXTERN_OVERLAP, epoch, overwriter, address)
