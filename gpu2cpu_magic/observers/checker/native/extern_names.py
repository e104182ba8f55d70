"""Finds two `extern __shared__` arrays that are used as if they were apart.

The sign is a lost write: a byte is written through one array, overwritten through another, and then read
through the first. Using the memory in phases never does that. Nor does handing it over, as when a function
reads through its own array what its caller wrote, and leaves its result there.
"""

from ....backends.cpu.support.native_calls import compiled
from ..records import TIME_SHIFT, Found, Kind
from .shadow import LOST_NAME, WRITTEN_NAME, get, page_of, put
from .state import Notes, report, site_of


@compiled
def _name(notes: Notes, stamp: int) -> int:
    """The number of the array that an access of this block went through, or 0."""
    return site_of(notes, stamp).extern_name if stamp >> TIME_SHIFT >= notes.first_start else 0


@compiled
def follow_names(notes: Notes, stamp: int, address: int) -> None:
    site, page, overwriter = site_of(notes, stamp), page_of(notes, address), 0
    name = site.extern_name
    for byte in range(address, address + site.width):
        written, lost = get(page, WRITTEN_NAME, byte), get(page, LOST_NAME, byte)
        if site.kind != Kind.WRITE and _name(notes, written) != name:
            if name and _name(notes, lost) == name:
                overwriter = written
            else:
                written = lost = 0  # The value has been handed over.
        if site.kind != Kind.READ:
            if _name(notes, written) != name:
                lost = written if name else 0
            written = stamp
        put(notes, page, WRITTEN_NAME, byte, written)
        put(notes, page, LOST_NAME, byte, lost)
    if overwriter:
        report(notes, Found.EXTERN_OVERLAP, stamp, overwriter, address)
