"""Reads and writes the checker's state: epochs, sites and findings. `../records.py` has their layouts."""

from typing import Annotated, Any

from ....backends.cpu.layout import WORD, Launch, Stop, Thread
from ....backends.cpu.support.subset.language import Viewer, Words, call_address, compiled, words_at
from .. import records
from ..records import MOST_FINDINGS, RANK_BITS, SITE_BITS, TIME_SHIFT, UNWRITTEN_BIT, Growing, Mark, Problem

CheckerState = Annotated[Any, records.CHECKER_STATE]
Site = Annotated[Any, records.SITE]
Finding = Annotated[Any, records.FINDING]
state_at, _site_at, _finding_at = map(Viewer, (records.CHECKER_STATE, records.SITE, records.FINDING))
SITE_BYTES, FINDING_BYTES, THREAD_BYTES = records.SITE.itemsize, records.FINDING.itemsize, Thread.WORDS * WORD
STATUS, SITE_NUMBER, MASK = Thread.STATE, Thread.SITE, Thread.OPERANDS


@compiled
def epoch_for(state: CheckerState, site: int, rank: int) -> int:
    """The epoch of what this thread does now, at this site."""
    return state.time << TIME_SHIFT | site << RANK_BITS | rank


@compiled
def rank_of(epoch: int) -> int:
    return epoch & (1 << RANK_BITS) - 1


@compiled
def site_number(epoch: int) -> int:
    return epoch >> RANK_BITS & (1 << SITE_BITS) - 1


@compiled
def site_of(state: CheckerState, epoch: int) -> Site:
    return _site_at(state.sites + site_number(epoch) * SITE_BYTES)


@compiled
def has(site: Site, mark: Mark) -> bool:
    return site.marks & mark != 0


@compiled
def thread(state: CheckerState, rank: int) -> Words:
    """The scheduler's record of a thread, which says why and where it has paused: see `layout.Thread`."""
    return words_at(state.threads + rank * THREAD_BYTES)


@compiled
def waiting_at(state: CheckerState, rank: int) -> int:
    """The epoch of a thread at the barrier or the warp operation where it has paused."""
    return epoch_for(state, thread(state, rank)[SITE_NUMBER], rank)


@compiled
def is_in_scratch(state: CheckerState, address: int) -> bool:
    """Whether the address is in the running block's shared or local memory."""
    return 0 <= address - state.scratch < state.scratch_bytes


@compiled
def stop(state: CheckerState) -> None:
    """Ends the launch. The threads run on until they next poll, but nothing more is checked."""
    state.is_stopped = 1
    launch = words_at(state.launch)
    launch[Launch.STOP] = max(launch[Launch.STOP], Stop.FAULT)


@compiled
def make_room(state: CheckerState, part: Growing) -> None:
    """Asks Python for more memory, or else stops. Each part has room past its limit for this one access."""
    if not state.is_full and not call_address(state.enlarge, part):
        state.is_full = 1
        stop(state)


@compiled
def finding(state: CheckerState, problem: Problem, epoch: int, other: int) -> Finding:
    """The entry for this problem at these two sites, in a hash table with linear probing. It may be empty."""
    site, other_site = site_number(epoch), site_number(other)
    slot = (site * 1021 + other_site) * 29 + problem
    while True:
        entry = _finding_at(state.findings + slot % MOST_FINDINGS * FINDING_BYTES)
        is_same = site_number(entry.epoch) == site and site_number(entry.other) == other_site
        if not entry.count or (entry.problem == problem and is_same):
            return entry
        slot += 1


@compiled
def report(state: CheckerState, problem: Problem, epoch: int, other: int, address: int) -> None:
    """Counts a problem, and keeps its details if it is new. `other` is an earlier epoch, or a shadow value.

    New ones are dropped once the table is half full, as it then has more than anyone will read.
    """
    entry = finding(state, problem, epoch, other)
    if entry.count:
        entry.count += 1
    elif state.finding_count < MOST_FINDINGS // 2:
        state.finding_count += 1
        entry.problem, entry.count = problem, 1
        entry.epoch, entry.other, entry.address = epoch, other, address
        site, other_site = site_of(state, epoch), site_of(state, other)
        if other_site.has_moved and not other & UNWRITTEN_BIT:  # Its array is not known, and ours will do.
            other_site = site
        entry.base, entry.tag = site.base, site.tag
        entry.other_base, entry.other_tag = other_site.base, other_site.tag
