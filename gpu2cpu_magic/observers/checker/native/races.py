"""Two accesses race if they touch the same byte, one writes, and nothing orders them.

That does not depend on which ran first, so one run finds what any order of the threads could show. A word's
shadow has its last write, and the reads and atomics since. Two of each are enough: a later write that races
with any of them races with one of the two that are farthest apart, in the tree of blocks, warps and lanes.
"""

from ....backends.cpu.support.native_calls import Words, compiled
from ....ir.nodes import WARP_SIZE
from ..records import TIME_SHIFT, Found, Kind, Mark
from .fences import acquire, is_fenced_before, release
from .happens_before import is_ordered
from .shadow import ATOMICS, BY_BYTE, READS, SLOTS, WRITE, get, page_of, put
from .state import Notes, Site, finding, has, is_in_scratch, rank_of, report, site_of

SPLIT = -1  # In place of a word's last write, if each of its bytes has slots of its own.
READ, ATOMIC, IN_WARP = Kind.READ.value, Kind.ATOMIC.value, Found.RACE_IN_WARP.value
EXPECTS_CHANGE = Mark.VOLATILE | Mark.PEEK
BENIGN_WITHIN_BLOCK = Mark.BENIGN | Mark.BENIGN_IN_BLOCK
FORGIVEN = EXPECTS_CHANGE | BENIGN_WITHIN_BLOCK  # Such an access does not stand for others.


@compiled
def _distance(notes: Notes, older: int, newer: int) -> int:
    if older >> TIME_SHIFT < notes.block_start:
        return Found.RACE_IN_GRID.value
    return (
        IN_WARP if rank_of(older) // WARP_SIZE == rank_of(newer) // WARP_SIZE else Found.RACE_IN_BLOCK.value
    )


@compiled
def _is_indivisible(site: Site) -> bool:
    return site.kind == ATOMIC or has(site, Mark.SIGNAL)


@compiled
def _tolerates(site: Site, other: Site) -> bool:
    return _is_indivisible(other) and (site.kind == ATOMIC or site.marks & EXPECTS_CHANGE != 0)


@compiled
def _is_benign(site: Site, other: Site, distance: int) -> bool:
    """Whether one tests a flag and the other sets it. See `observers/instrument/benign.py`."""
    marks = Mark.BENIGN.value if distance == Found.RACE_IN_GRID else BENIGN_WITHIN_BLOCK
    return site.kind != other.kind and site.marks & other.marks & marks != 0


@compiled
def _conflict(notes: Notes, old: int, new: int, has_changed: bool) -> int:
    """The kind of race between two stamps that no barrier orders, if any."""
    before, now, distance = site_of(notes, old), site_of(notes, new), _distance(notes, old, new)
    if _tolerates(before, now) or _tolerates(now, before):
        if distance != Found.RACE_IN_GRID or not (before.marks | now.marks) & Mark.BLOCK_ONLY:
            return 0
    elif before.kind == now.kind == Kind.WRITE and not has_changed:
        if before.marks & now.marks & Mark.CONSTANT:
            return 0
        distance = Found.SAME_VALUE.value
    elif _is_benign(before, now, distance):
        distance = Found.BENIGN.value
    elif distance == IN_WARP and (before.marks | now.marks) & Mark.VOLATILE:
        distance = Found.LOCK_STEP.value
    if notes.known[rank_of(new)] and not finding(notes, distance, new, old).count:
        return 0 if is_fenced_before(notes, old, rank_of(new)) else distance
    return distance


@compiled
def _keep(notes: Notes, page: Words, plane: int, address: int, stamp: int, oldest: int) -> None:
    """Puts the stamp in one of two slots, unless those that are there already cover it."""
    is_tolerant = site_of(notes, stamp).marks & FORGIVEN
    for slot in range(plane, plane + 2):
        old = get(page, slot, address)
        if old < oldest or (
            is_ordered(notes, old, rank_of(stamp)) and is_tolerant <= site_of(notes, old).marks & FORGIVEN
        ):
            return put(notes, page, slot, address, stamp)
    first, second = get(page, plane, address), get(page, plane + 1, address)
    is_benign = site_of(notes, stamp).marks & BENIGN_WITHIN_BLOCK != 0
    was_benign = site_of(notes, second).marks & BENIGN_WITHIN_BLOCK != 0
    is_farther = _distance(notes, first, stamp) > _distance(notes, first, second)
    if is_farther if is_benign == was_benign else was_benign:
        put(notes, page, plane + 1, address, stamp)
    return None


@compiled
def _touch(
    notes: Notes, page: Words, planes: int, address: int, stamp: int, has_changed: bool
) -> tuple[int, int]:
    """Checks and updates the slots of a word or a byte. Gives the worst race, and the stamp it is with."""
    site, worst, rival = site_of(notes, stamp), 0, 0
    oldest = notes.block_start << TIME_SHIFT if is_in_scratch(notes, address) else 1
    is_contested = False
    for slot in range(SLOTS):
        old = 0 if site.kind == READ and READS <= slot < ATOMICS else get(page, planes + slot, address)
        if old >= oldest and not is_ordered(notes, old, rank_of(stamp)):
            is_contested |= slot == WRITE
            kind = _conflict(notes, old, stamp, has_changed)
            # Two stores of one constant are no mistake, so what came between them makes the better report.
            if kind > worst or (kind == worst and has(site, Mark.CONSTANT)):
                worst, rival = kind, old

    # A thread that sees what atomics have made of a word comes after them, as the last block does.
    is_ticket = has(site, Mark.COMPARED) or (has(site, Mark.ANSWERED) and notes.fenced[rank_of(stamp)] != 0)
    if is_ticket or (site.kind == READ and has(site, Mark.SIGNAL)):
        for slot in range(ATOMICS, SLOTS):
            put(notes, page, planes + slot, address, 0)
    if site.kind == READ or _is_indivisible(site):
        _keep(notes, page, planes + (READS if site.kind == READ else ATOMICS), address, stamp, oldest)
    elif has_changed or not is_contested:
        for slot in range(SLOTS):
            put(notes, page, planes + slot, address, stamp if slot == WRITE else 0)
    return worst, rival


@compiled
def _split(notes: Notes, page: Words, word: int) -> None:
    for slot in range(SLOTS):
        for address in range(word, word + 4):
            put(notes, page, BY_BYTE + slot, address, get(page, slot, word))
    put(notes, page, WRITE, word, SPLIT)


@compiled
def look_for_race(notes: Notes, stamp: int, address: int, has_changed: bool) -> None:
    """The access is aligned to its width, so it is within one page, and a narrow one is within one word."""
    site, page = site_of(notes, stamp), page_of(notes, address)
    if notes.node_count and (has(site, Mark.ANSWERED) or (site.kind == READ and has(site, Mark.VOLATILE))):
        acquire(notes, page, address, rank_of(stamp))

    worst, rival, at = 0, 0, address
    while at < address + site.width:
        if site.width < 4 and get(page, WRITE, at) != SPLIT:
            _split(notes, page, at & ~3)
        is_split = get(page, WRITE, at) == SPLIT
        kind, old = _touch(notes, page, BY_BYTE * is_split, at, stamp, has_changed)
        if kind > worst:
            worst, rival = kind, old
        at += 1 if is_split else 4
    if worst:
        report(notes, worst, stamp, rival, address)

    is_announcement = site.kind == ATOMIC or (site.kind != READ and has(site, Mark.VOLATILE))
    if notes.node_count and is_announcement and (has_changed or not has(site, Mark.COMPARE_EXCHANGE)):
        release(notes, page, address, rank_of(stamp))
