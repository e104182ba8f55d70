"""Records which bytes of global memory a launch touches, in a bitmap for each kind of access.

An access that touches new bytes, where the byte before them is untouched, may be the start of a range. Only
such accesses are listed, so a kernel that walks through an array in order adds one entry to the list.
"""

from ....backends.cpu.layout import Launch
from ....backends.cpu.support.subset.language import Viewer, compiled, words_at
from ..records import TOUCHED_RANGE
from .shadow_memory import PAGE, TOUCHED, allocate, child, page_of
from .state import CheckerState, site_number, site_of, state_at

BITS = 64  # In a word of the bitmap.
_range_at, RANGE_BYTES = Viewer(TOUCHED_RANGE), TOUCHED_RANGE.itemsize


@compiled
def _bits_from(state: CheckerState, kind: int, address: int) -> int:
    """The bitmap's word for an address, shifted so that its lowest bit is that of the address."""
    bitmap = page_of(state, address)[TOUCHED + kind]
    return words_at(bitmap)[address % PAGE // BITS] >> address % BITS if bitmap else 0


@compiled
def _set_bits(state: CheckerState, kind: int, start: int, end: int) -> None:
    while start < end:
        count = min(end - start, BITS - start % BITS)
        bitmap = child(state, page_of(state, start), TOUCHED + kind, PAGE // BITS)
        bitmap[start % PAGE // BITS] |= (1 << count) - 1 << start % BITS
        start += count


@compiled
def add_to_footprint(state: CheckerState, epoch: int, address: int) -> None:
    """Sets the bits of an access, and lists it if it may start a range.

    A kernel reaches a program's device memory at a second address. The footprint has the one that the program
    knows: see `published` in `backends/cpu/support`.
    """
    site, launch = site_of(state, epoch), words_at(state.launch)
    hidden, size = launch[Launch.HIDDEN], launch[Launch.HIDDEN_BYTES]
    start = address - size if 0 <= address - size - hidden < size else address
    if not _bits_from(state, site.kind, start) & 1 and not _bits_from(state, site.kind, start - 1) & 1:
        place = allocate(state, RANGE_BYTES)
        touched = _range_at(place)
        touched.kind, touched.start, touched.site = site.kind, start, site_number(epoch)
        touched.previous, state.last_range = state.last_range, place
        state.range_count += 1
    _set_bits(state, site.kind, start, start + site.width)


@compiled
def list_ranges(observer: int, table: int) -> int:
    """After the launch, fills a table of `TOUCHED_RANGE` from the starts that are left. Gives its length."""
    state = state_at(observer)
    place, count = state.last_range, 0
    while place:
        touched = _range_at(place)
        if not _bits_from(state, touched.kind, touched.start - 1) & 1:
            row = _range_at(table + count * RANGE_BYTES)
            row.kind, row.start, row.site = touched.kind, touched.start, touched.site
            end = touched.start
            while _bits_from(state, touched.kind, end) & 1:
                is_word_full = _bits_from(state, touched.kind, end) == -1
                end += BITS - end % BITS if is_word_full else 1
            row.end = end
            count += 1
        place = touched.previous
    return count
