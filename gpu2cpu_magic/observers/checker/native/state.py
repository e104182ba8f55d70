"""The checker's record of a launch: its sites, its stamps, and what has been found."""

from typing import Annotated, Any

from ....backends.cpu.layout import WORD, Launch, Stop, Thread
from ....backends.cpu.support.native_calls import Words, call_address, compiled, record_viewer, words_at
from ..records import (
    DOUBT,
    FINDING,
    MOST_FINDINGS,
    NOTES,
    RANK_BITS,
    SITE,
    SITE_BITS,
    TIME_SHIFT,
    Found,
    Mark,
    Store,
)

Notes = Annotated[Any, NOTES]
Site = Annotated[Any, SITE]
notes_at, _site_at, _finding_at = map(record_viewer, (NOTES, SITE, FINDING))
SITE_BYTES, FINDING_BYTES, THREAD_BYTES = SITE.itemsize, FINDING.itemsize, Thread.WORDS * WORD


@compiled
def stamp_for(notes: Notes, site: int, rank: int) -> int:
    return notes.time << TIME_SHIFT | site << RANK_BITS | rank


@compiled
def rank_of(stamp: int) -> int:
    return stamp & (1 << RANK_BITS) - 1


@compiled
def site_number(stamp: int) -> int:
    return stamp >> RANK_BITS & (1 << SITE_BITS) - 1


@compiled
def site_of(notes: Notes, stamp: int) -> Site:
    return _site_at(notes.sites + site_number(stamp) * SITE_BYTES)


@compiled
def has(site: Site, mark: Mark) -> bool:
    return site.marks & mark != 0


@compiled
def thread(notes: Notes, rank: int) -> Words:
    """The scheduler's own record: see `layout.Thread`."""
    return words_at(notes.threads + rank * THREAD_BYTES)


@compiled
def is_in_scratch(notes: Notes, address: int) -> bool:
    """Shared and local memory are."""
    return 0 <= address - notes.scratch < notes.scratch_bytes


@compiled
def stop(notes: Notes) -> None:
    """The threads run on until they next poll, but nothing more is noted."""
    notes.is_stopped, launch = 1, words_at(notes.launch)
    launch[Launch.STOP.value] = max(launch[Launch.STOP.value], Stop.FAULT.value)


@compiled
def make_room(notes: Notes, store: Store) -> None:
    """Asks for more memory, or else stops. Each store has room past its limit, for the rest of this call."""
    if not notes.is_full and not call_address(notes.enlarge, (store,)):
        notes.is_full = 1
        stop(notes)


@compiled
def finding(notes: Notes, kind: Found, stamp: int, other: int) -> Any:
    """The entry of a hash table for these two sites. It may be an empty one."""
    site, other_site = site_number(stamp), site_number(other)
    slot = (site * 1021 + other_site) * 29 + kind
    while True:
        entry = _finding_at(notes.findings + slot % MOST_FINDINGS * FINDING_BYTES)
        is_same = site_number(entry.stamp) == site and site_number(entry.other) == other_site
        if not entry.count or (entry.kind == kind and is_same):
            return entry
        slot += 1


@compiled
def report(notes: Notes, kind: Found, stamp: int, other: int, address: int) -> None:
    """Once the table is half full, there is more than anyone will read."""
    entry = finding(notes, kind, stamp, other)
    if entry.count:
        entry.count += 1
    elif notes.finding_count < MOST_FINDINGS // 2:
        notes.finding_count += 1
        entry.kind, entry.count, entry.stamp, entry.other, entry.address = kind, 1, stamp, other, address
        site, other_site = site_of(notes, stamp), site_of(notes, other)
        if other_site.has_moved and not other & DOUBT:  # Then its array is not known, and ours will do.
            other_site = site
        entry.base, entry.tag, entry.other_base, entry.other_tag = (
            site.base,
            site.tag,
            other_site.base,
            other_site.tag,
        )
