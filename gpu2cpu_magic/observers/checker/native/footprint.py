"""Records which bytes of global memory a launch touches, in a bitmap for each kind of access.

An access that touches new bytes, where the byte before them is untouched, may be the start of a range. Only
such accesses are listed, so a kernel that walks through an array in order adds one entry to the list.
"""

from ....backends.cpu.layout import Launch
from ....backends.cpu.support.native_calls import compiled, record_viewer, words_at
from ..records import TOUCHED_RANGE
from .shadow import PAGE, TOUCHED, allocate, made, page_of
from .state import Notes, notes_at, site_number, site_of

BITS = 64  # In a word of the bitmap.
_range_at, RANGE_BYTES = record_viewer(TOUCHED_RANGE), TOUCHED_RANGE.itemsize


@compiled
def _published(notes: Notes, address: int) -> int:
    """The address as the program knows it: see `support.published`."""
    launch = words_at(notes.launch)
    hidden, size = launch[Launch.HIDDEN.value], launch[Launch.HIDDEN_BYTES.value]
    return address - size if 0 <= address - size - hidden < size else address


@compiled
def _bits_from(notes: Notes, kind: int, address: int) -> int:
    """The bitmap's word for an address, shifted so that its lowest bit is that of the address."""
    bitmap = page_of(notes, address)[TOUCHED + kind]
    return words_at(bitmap)[address % PAGE // BITS] >> address % BITS if bitmap else 0


@compiled
def _set_bits(notes: Notes, kind: int, start: int, end: int) -> None:
    while start < end:
        count = min(end - start, BITS - start % BITS)
        bitmap = made(notes, page_of(notes, start), TOUCHED + kind, PAGE // BITS)
        bitmap[start % PAGE // BITS] |= (1 << count) - 1 << start % BITS
        start += count


@compiled
def note_touch(notes: Notes, stamp: int, address: int) -> None:
    site, start = site_of(notes, stamp), _published(notes, address)
    if not _bits_from(notes, site.kind, start) & 1 and not _bits_from(notes, site.kind, start - 1) & 1:
        place = allocate(notes, RANGE_BYTES)
        touched = _range_at(place)
        touched.kind, touched.start, touched.site = site.kind, start, site_number(stamp)
        touched.previous, notes.last_range = notes.last_range, place
        notes.range_count += 1
    _set_bits(notes, site.kind, start, start + site.width)


@compiled
def _end_of_range(notes: Notes, kind: int, start: int) -> int:
    end = start
    while _bits_from(notes, kind, end) & 1:
        is_word_full = _bits_from(notes, kind, end) == -1
        end += BITS - end % BITS if is_word_full else 1
    return end


@compiled
def list_ranges(record: int, table: int) -> int:
    """After the launch, fills a table of `TOUCHED_RANGE`. Gives its length."""
    notes, count = notes_at(record), 0
    place = notes.last_range
    while place:
        touched = _range_at(place)
        if not _bits_from(notes, touched.kind, touched.start - 1) & 1:
            row = _range_at(table + count * RANGE_BYTES)
            row.kind, row.start, row.site = touched.kind, touched.start, touched.site
            row.end = _end_of_range(notes, touched.kind, touched.start)
            count += 1
        place = touched.previous
    return count
