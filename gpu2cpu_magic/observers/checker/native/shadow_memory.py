"""Shadow memory: the checker's own words about each address of the kernel's memory.

Valgrind's Memcheck and ThreadSanitizer have the same. It is found by address and not by array, so two
pointers to one place share it. As in Memcheck, a page table leads there, whose parts are made on first use:

    address:   | 12 bits | 12 bits | 12 bits | 12 bits |
                    │         │         │         └─ the place in the page
               page_table ─ upper ─── lower ─ page ─ plane ─ cell

A page stands for 4,096 bytes, and has a *plane* for each thing that is remembered about them. A plane has an
8-byte *cell* for every 4 bytes of the page, or for every byte. It is made when it is first written, and reads
as zeros until then. So shadow memory grows with the data and not with the threads, and an array that is only
stored to costs twice its size.
"""

from ....backends.cpu.layout import WORD
from ....backends.cpu.support.subset.language import Words, compiled, words_at
from ..records import RADIX_BITS, Growing
from .state import CheckerState, make_room

PAGE = 1 << RADIX_BITS

# The five cells of an access history, which `races.py` draws. Each is in a plane of its own.
LAST_WRITE, READS, ATOMICS, CELLS = 0, 1, 3, 5

WORD_HISTORY = 0  # The first of those planes, for whole 4-byte words.
RELEASED = WORD_HISTORY + CELLS  # See `fences.py`.
BYTE_HISTORY = RELEASED + 1  # The same for single bytes. From here on, a plane has a cell for every byte.
SHADOW_VALUES = BYTE_HISTORY + CELLS  # See `definedness.py`.
WRITTEN_NAME, LOST_NAME = SHADOW_VALUES + 1, SHADOW_VALUES + 2  # See `extern_names.py`.
BATCHES = LOST_NAME + 1  # See `async_copies.py`.
TOUCHED = BATCHES + 1  # Three bitmaps, for the three kinds of access: see `footprint.py`.
PLANES = TOUCHED + 3


@compiled
def allocate(state: CheckerState, size: int) -> int:
    """The address of so many zeroed bytes. They are freed only when the launch is over."""
    address = state.free
    state.free += size
    if state.free > state.limit:
        make_room(state, Growing.SHADOW_MEMORY)
    return address


@compiled
def child(state: CheckerState, table: Words, index: int, words: int) -> Words:
    """The words that an entry of the table points to. They are allocated when first asked for."""
    if not table[index]:
        table[index] = allocate(state, words * WORD)
    return words_at(table[index])


@compiled
def page_of(state: CheckerState, address: int) -> Words:
    """The page that an address is in: a pointer to each of its planes, or 0."""
    upper = child(state, words_at(state.page_table), address >> 3 * RADIX_BITS & PAGE - 1, PAGE)
    lower = child(state, upper, address >> 2 * RADIX_BITS & PAGE - 1, PAGE)
    return child(state, lower, address >> RADIX_BITS & PAGE - 1, PLANES)


@compiled
def get(page: Words, plane: int, address: int) -> int:
    """Reads the address's cell in one plane."""
    shift = 2 if plane < BYTE_HISTORY else 0
    return words_at(page[plane])[(address & PAGE - 1) >> shift] if page[plane] else 0


@compiled
def put(state: CheckerState, page: Words, plane: int, address: int, word: int) -> None:
    """Writes the address's cell in one plane. No plane is made just to hold a zero."""
    shift = 2 if plane < BYTE_HISTORY else 0
    if word or page[plane]:
        child(state, page, plane, PAGE >> shift)[(address & PAGE - 1) >> shift] = word
