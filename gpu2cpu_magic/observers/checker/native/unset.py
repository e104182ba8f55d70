"""Which bytes have been written, and the doubts that are kept in memory. See `shadow_values.py`.

Shared and local memory have a state for each byte, and so has a program's device memory, where copies and
memsets keep it up. Of any other memory we cannot tell, so it counts as written.
"""

from ....backends.cpu.layout import Launch
from ....backends.cpu.support.native_calls import compiled, octets_at, words_at
from ..records import DOUBT, OFFSET_BITS, TIME_SHIFT, Found, Kind, Mark
from .arithmetic import is_arithmetic, report_use
from .shadow import DOUBTS, get, page_of, put
from .state import Notes, has, is_in_scratch, report, site_of

UNWRITTEN, WRITTEN, DOUBTFUL, EXPIRED = range(4)
UNSET = 1  # The doubt of a variable that has not been given a value.


@compiled
def _states(notes: Notes, address: int) -> int:
    """Where the states of these bytes are, or 0. `heap.cpp` has a program's."""
    if is_in_scratch(notes, address):
        return notes.states + address - notes.scratch
    launch = words_at(notes.launch)
    hidden, part = launch[Launch.HIDDEN.value], launch[Launch.HIDDEN_BYTES.value]
    return address + 2 * part if 0 <= address - hidden - part < part else 0


@compiled
def set_states(notes: Notes, start: int, size: int, state: int) -> None:
    states = octets_at(_states(notes, start))
    for at in range(size):
        states[at] = state


@compiled
def new_doubt(stamp: int, detail: int) -> int:
    return DOUBT | (detail & (1 << OFFSET_BITS) - 1) << TIME_SHIFT | stamp & (1 << TIME_SHIFT) - 1


@compiled
def _load(notes: Notes, stamp: int, address: int, states: int) -> int:
    site, unwritten, doubt = site_of(notes, stamp), 0, 0
    for at in range(site.width):
        unwritten += octets_at(states)[at] == UNWRITTEN
        if octets_at(states)[at] == DOUBTFUL:
            doubt = get(page_of(notes, address), DOUBTS, address + at)
    # A union is copied in words, of which its member may fill only a part.
    if not unwritten or has(site, Mark.TRUSTED) or (has(site, Mark.COPY) and unwritten < site.width):
        return doubt
    if has(site, Mark.COPY) or is_in_scratch(notes, address):
        return new_doubt(stamp, address - site.base)
    report(notes, Found.UNSET_READ, stamp, stamp, address)
    return 0


@compiled
def _store(notes: Notes, stamp: int, address: int, states: int, doubt: int) -> None:
    """A doubt ends in global memory. A struct may go there with some members unset, but not with all."""
    site, state = site_of(notes, stamp), DOUBTFUL if doubt else WRITTEN
    if not is_in_scratch(notes, address):
        if has(site, Mark.COPY) and is_arithmetic(doubt):
            notes.parts_doubt = 0
        elif has(site, Mark.COPY):
            state = UNWRITTEN if doubt else WRITTEN
            notes.parts_doubt = doubt if has(site, Mark.FIRST) else min(doubt, notes.parts_doubt)
            doubt = notes.parts_doubt * has(site, Mark.LAST)
        if doubt:
            state = WRITTEN
            report_use(notes, stamp, doubt, address)
    for at in range(site.width if states else 0):
        octets_at(states)[at] = state
        if state == DOUBTFUL:
            put(notes, page_of(notes, address), DOUBTS, address + at, doubt)


@compiled
def follow_doubt(notes: Notes, stamp: int, address: int, stored: int) -> int:
    """Takes the doubt of what an access writes, and gives that of what it reads."""
    site, states, loaded = site_of(notes, stamp), _states(notes, address), 0
    is_replaced = site.kind == Kind.WRITE or (has(site, Mark.EXCHANGE) and not has(site, Mark.ANSWERED))
    if states and not is_replaced:
        loaded = _load(notes, stamp, address, states)
    if site.kind != Kind.READ:
        _store(notes, stamp, address, states, stored if has(site, Mark.EXCHANGE) else max(stored, loaded))
    return loaded
