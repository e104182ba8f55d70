"""Words that the checker keeps beside the kernel's memory, found by address so that aliases share them.

A tree leads from an address to its page. A page has several *planes*, each with a word for every 4 bytes of
the page, or for every byte. A plane is made when it is first written, so an array that is only stored to
costs twice its size.
"""

from ....backends.cpu.layout import WORD
from ....backends.cpu.support.native_calls import Words, compiled, words_at
from ..records import RADIX_BITS, Store
from .state import Notes, make_room

PAGE = 1 << RADIX_BITS
WRITE, READS, ATOMICS, SLOTS = 0, 1, 3, 5  # Stamps: the last write, then two reads, then two atomics.
RELEASES = SLOTS  # See `fences.py`.
BY_BYTE = RELEASES + 1  # Added to a slot's plane, for words whose bytes have been used apart.
DOUBTS = BY_BYTE + SLOTS
WRITTEN_NAME, LOST_NAME = DOUBTS + 1, DOUBTS + 2  # See `extern_names.py`.
TOUCHED = LOST_NAME + 1  # Plus the kind of an access: see `footprint.py`.
PLANES = TOUCHED + 3


@compiled
def allocate(notes: Notes, size: int) -> int:
    """The address of so many zeroed bytes."""
    address = notes.free
    notes.free += size
    if notes.free > notes.limit:
        make_room(notes, Store.SHADOWS)
    return address


@compiled
def made(notes: Notes, table: Words, index: int, words: int) -> Words:
    """The words that an entry of the table points to. They are allocated when first asked for."""
    if not table[index]:
        table[index] = allocate(notes, words * WORD)
    return words_at(table[index])


@compiled
def page_of(notes: Notes, address: int) -> Words:
    upper = made(notes, words_at(notes.pages), address >> 3 * RADIX_BITS & PAGE - 1, PAGE)
    lower = made(notes, upper, address >> 2 * RADIX_BITS & PAGE - 1, PAGE)
    return made(notes, lower, address >> RADIX_BITS & PAGE - 1, PLANES)


@compiled
def get(page: Words, plane: int, address: int) -> int:
    shift = 2 if plane < BY_BYTE else 0
    return words_at(page[plane])[(address & PAGE - 1) >> shift] if page[plane] else 0


@compiled
def put(notes: Notes, page: Words, plane: int, address: int, word: int) -> None:
    shift = 2 if plane < BY_BYTE else 0
    if word or page[plane]:
        made(notes, page, plane, PAGE >> shift)[(address & PAGE - 1) >> shift] = word
