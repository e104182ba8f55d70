"""Keeps track of which bytes have been written, and of shadow values while they are in memory.

This is the method of Valgrind's Memcheck (Seward and Nethercote, USENIX 2005), by the byte and not the bit.
`instrument/shadow_values.py` follows a shadow value from a load to a store, and this file from a store to a
load. Each byte has a *validity*:

    UNWRITTEN   nothing has been stored there; a load makes a new shadow value
    WRITTEN     it holds a sound value
    SHADOWED    it holds a value that has a shadow value, which is kept in shadow memory
    EXPIRED     it was part of a local variable whose life has ended: see `local_memory.py`

Shared and local memory and the device heap have validities, and so has a program's device memory, where
copies and memsets keep them up. Of any other memory we cannot tell, so it counts as written.
"""

from ....backends.cpu.layout import Launch
from ....backends.cpu.support.subset.language import compiled, octets_at, words_at
from ..records import (
    OFFSET_BITS,
    SHADOWED,
    SITE_AND_RANK,
    TIME_SHIFT,
    UNWRITTEN,
    UNWRITTEN_BIT,
    WRITTEN,
    Kind,
    Mark,
    Problem,
)
from .arithmetic import is_poison, report_use
from .shadow_memory import SHADOW_VALUES, get, page_of, put
from .state import CheckerState, has, is_in_scratch, report, site_of

UNSET = 1  # The shadow value of a variable that has not been given a value, until it is read.


@compiled
def _validity_at(state: CheckerState, address: int) -> int:
    """Where the validity of this byte is kept, or 0. `heap.cpp` keeps a program's."""
    if is_in_scratch(state, address):
        return state.validity + address - state.scratch
    if 0 <= address - state.heap < state.heap_bytes:
        return state.heap_validity + address - state.heap
    launch = words_at(state.launch)
    hidden, size = launch[Launch.HIDDEN], launch[Launch.HIDDEN_BYTES]
    return address + 2 * size if 0 <= address - hidden - size < size else 0


@compiled
def set_validity(state: CheckerState, start: int, size: int, validity: int) -> None:
    validities = octets_at(_validity_at(state, start))
    for byte in range(size):
        validities[byte] = validity


@compiled
def unwritten_shadow(epoch: int, offset: int) -> int:
    """The shadow value of what was read at this offset into an array, or shuffled from this lane."""
    return UNWRITTEN_BIT | (offset & (1 << OFFSET_BITS) - 1) << TIME_SHIFT | epoch & SITE_AND_RANK


@compiled
def _load(state: CheckerState, epoch: int, address: int, validities: int) -> int:
    """The shadow value of what is read. Reading unwritten global memory is reported at once."""
    site = site_of(state, epoch)
    unwritten = shadow = 0
    for byte in range(site.width):
        unwritten += octets_at(validities)[byte] == UNWRITTEN
        if octets_at(validities)[byte] == SHADOWED:
            shadow = get(page_of(state, address), SHADOW_VALUES, address + byte)
    # A union is copied in words, of which its member may fill only a part.
    if not unwritten or has(site, Mark.TRUSTED) or (has(site, Mark.COPY) and unwritten < site.width):
        return shadow
    if has(site, Mark.COPY) or is_in_scratch(state, address):
        return unwritten_shadow(epoch, address - site.base)
    report(state, Problem.UNWRITTEN_READ, epoch, epoch, address)
    return 0


@compiled
def _store(state: CheckerState, epoch: int, address: int, validities: int, shadow: int) -> None:
    """Keeps the shadow value of what is stored. Storing it in global memory is a use, and is reported.

    A struct may be copied there with some members unwritten, but not with all. So `copy_shadow` is the least
    shadow value of its parts so far, which is 0 once one of them has been sound.
    """
    site = site_of(state, epoch)
    validity = SHADOWED if shadow else WRITTEN
    if not is_in_scratch(state, address):
        if has(site, Mark.COPY) and is_poison(shadow):
            state.copy_shadow = 0
        elif has(site, Mark.COPY):
            validity = UNWRITTEN if shadow else WRITTEN
            state.copy_shadow = shadow if has(site, Mark.FIRST) else min(shadow, state.copy_shadow)
            shadow = state.copy_shadow if has(site, Mark.LAST) else 0
        if shadow:
            validity = WRITTEN
            report_use(state, epoch, shadow, address)
    if validities:
        for byte in range(site.width):
            octets_at(validities)[byte] = validity
            if validity == SHADOWED:
                put(state, page_of(state, address), SHADOW_VALUES, address + byte, shadow)


@compiled
def pass_shadow_value(state: CheckerState, epoch: int, address: int, stored: int) -> int:
    """Takes the shadow value of what an access writes, and gives that of what it reads."""
    site, validities = site_of(state, epoch), _validity_at(state, address)
    only_writes = site.kind == Kind.WRITE or (has(site, Mark.EXCHANGE) and not has(site, Mark.RESULT_USED))
    loaded = _load(state, epoch, address, validities) if validities and not only_writes else 0
    if site.kind != Kind.READ:
        _store(state, epoch, address, validities, stored if has(site, Mark.EXCHANGE) else max(stored, loaded))
    return loaded
