"""The race detector: a happens-before detector, with epochs in shadow memory.

Two accesses *conflict* if they touch the same byte and at least one writes. They *race* if neither happens
before the other, which is to say that no barrier, warp operation or fence orders them. That does not depend
on which of them ran first here, so one run stands for every order of the threads that takes the same paths.

Each access is known by its *epoch*: the time, the site and the thread, written `time@thread` below. Time
ticks only when threads synchronise. For each 4-byte word, shadow memory keeps an *access history*:

                     LAST_WRITE       READS            ATOMICS
    4 bytes  ──────  | epoch |  | epoch | epoch |  | epoch | epoch |

`check_access` is called after each access, and takes two steps. `find_race` asks of each conflicting epoch
in the history whether it happens before the new one. `_record` then puts the new epoch in the history.

For example, take a block of two threads, and follow the word `s[1]`. Thread 0 runs first, as far as it can.

    s[t] = t;  out[t] = s[1 - t];                        last write   reads
        time 1: thread 0 reads s[1]                          -         1@0
        time 1: thread 1 writes it. No barrier has come
                since 1@0, so they race                     1@1         -

    s[t] = t;  __syncthreads();  out[t] = s[1 - t];
        time 1: thread 1 writes s[1]                        1@1         -
        time 2: the barrier
        time 2: thread 0 reads it. 1@1 is earlier than
                the barrier, so it happens before           1@1        2@0

Invariants:
- One write is enough. Each earlier access happens before the last write, or has been compared with it and
  found to race. So a plain write clears the reads and the atomics.
- Two reads are enough. Threads form a tree of grid, blocks, warps and lanes, and the history keeps the two
  unordered reads that are farthest apart in it. A barrier that orders both of those before a later write
  takes in the whole subtree that holds them, and so every read that was dropped. The same goes for atomics.
  A partial mask or a fence does not follow the tree, and then a race with a third reader can be missed.
- A block's shared and local variables are in *scratch memory*, which blocks use one after another. An epoch
  there from before this block began to run is *stale*, and counts as an empty cell.
- A word has one history, or else it is `SPLIT` and each of its bytes has one. It is never joined again.

One rule does depend on the order of this run. A thread that tests an atomic's result with `==` or `!=`, as in
`if (atomicAdd(&done, 1) == blocks - 1)`, has drawn a *ticket*. It counts as coming after the atomics that ran
before it on that word, so that it may then reset the counter. If its test does not really show that it came
last, a race with those atomics is missed.

Each `@compiled` function becomes machine code, so they use only integers and records.

Epochs are FastTrack's (Flanagan and Freund, PLDI 2009), but that falls back on a whole vector clock for a
word with several readers. Keeping two is the way of detectors for nested fork-join programs (Mellor-Crummey,
Supercomputing 1991). ThreadSanitizer also has a few shadow cells for each word, but evicts any one of them.

Read on in `happens_before.py` and `fences.py` for the order, `exemptions.py` for the races that are
forgiven, `shadow_memory.py` for where the cells are, and `../records.py` for an epoch's bits.
"""

from ....backends.cpu.support.subset.language import Words, compiled
from ..records import TIME_SHIFT, Kind, Mark
from .async_copies import as_landed, start_copy
from .exemptions import ANY_BENIGN, NO_RACE, classify, distance, is_atomic, leniency
from .fences import acquire, is_fenced_before, release
from .happens_before import happens_before
from .shadow_memory import ATOMICS, BYTE_HISTORY, CELLS, LAST_WRITE, READS, WORD_HISTORY, get, page_of, put
from .state import CheckerState, finding, has, is_in_scratch, rank_of, report, site_of

SPLIT = -1  # Stands in place of a word's last write.


@compiled
def find_race(
    state: CheckerState, page: Words, history: int, address: int, epoch: int, oldest: int, has_changed: bool
) -> tuple[int, int]:
    """Compares an access with one history. Gives the worst race, and the earlier epoch that it is with.

    `page` is the shadow memory around `address`, and `history` numbers the history's first cell there.
    An epoch that is less than `oldest` is stale, or is no epoch.
    """
    site, rank = site_of(state, epoch), rank_of(epoch)
    worst, rival = NO_RACE, 0
    for cell in range(CELLS):
        if site.kind == Kind.READ and READS <= cell < ATOMICS:  # Two reads do not conflict.
            continue
        earlier = get(page, history + cell, address)
        if state.last_batch_taken and cell == LAST_WRITE:
            is_repeat = has(site, Mark.ASYNCHRONOUS) and not has_changed
            earlier = as_landed(state, page, address, earlier, epoch, is_repeat)
        if earlier < oldest or happens_before(state, earlier, rank):
            continue
        race = classify(state, earlier, epoch, has_changed)
        # Searching the fences is slow, so it comes last, and is skipped where this race is known already.
        may_be_fenced = race and state.acquired[rank] and not finding(state, race, epoch, earlier).count
        if may_be_fenced and is_fenced_before(state, earlier, rank):
            race = NO_RACE
        # On a tie, `flag = 1` is blamed on the read that it races with, and not on an earlier store.
        if race > worst or (race == worst and has(site, Mark.CONSTANT)):
            worst, rival = race, earlier
    return worst, rival


@compiled
def _add_to_pair(state: CheckerState, page: Words, pair: int, address: int, epoch: int, oldest: int) -> None:
    """Puts a read or an atomic in one of its two cells, unless the two that are there stand for it.

    It may take the place of an access that happens before it, since whatever races with that from now on also
    races with this. That would hide a race only if this one were the more easily forgiven.
    """
    marks = site_of(state, epoch).marks
    for plane in range(pair, pair + 2):
        earlier = get(page, plane, address)
        if earlier < oldest or (
            happens_before(state, earlier, rank_of(epoch))
            and leniency(marks) <= leniency(site_of(state, earlier).marks)
        ):
            put(state, page, plane, address, epoch)
            return

    # Three accesses want two cells. Keep one that is not benign, or else the two that are farthest apart.
    first, second = get(page, pair, address), get(page, pair + 1, address)
    is_benign, was_benign = marks & ANY_BENIGN != 0, site_of(state, second).marks & ANY_BENIGN != 0
    if is_benign != was_benign:
        is_better = was_benign
    else:
        is_better = distance(state, first, epoch) > distance(state, first, second)
    if is_better:
        put(state, page, pair + 1, address, epoch)


@compiled
def _record(
    state: CheckerState, page: Words, history: int, address: int, epoch: int, oldest: int, has_changed: bool
) -> None:
    """Puts an access in one history.

    A thread that draws a ticket, or reads a flag, counts as coming after the word's atomics.
    So those are dropped.
    """
    site, rank = site_of(state, epoch), rank_of(epoch)
    is_ticket = has(site, Mark.RESULT_TESTED) or (has(site, Mark.RESULT_USED) and state.releasable[rank] != 0)
    if is_ticket or (site.kind == Kind.READ and has(site, Mark.FLAG)):
        for cell in range(ATOMICS, CELLS):
            put(state, page, history + cell, address, 0)

    if site.kind == Kind.READ or is_atomic(site):
        pair = READS if site.kind == Kind.READ else ATOMICS
        _add_to_pair(state, page, history + pair, address, epoch, oldest)
        return
    # If threads 0 and 1 both store 7, the second is forgiven. Thread 1 may then read the word, and only the
    # first store shows that to be a race. So a store that changes nothing leaves an unordered one in place.
    if not has_changed:
        last_write = get(page, history + LAST_WRITE, address)
        if last_write >= oldest and not happens_before(state, last_write, rank):
            return
    for cell in range(CELLS):
        put(state, page, history + cell, address, epoch if cell == LAST_WRITE else 0)
    if has(site, Mark.ASYNCHRONOUS):
        start_copy(state, page, address, 4 if history == WORD_HISTORY else 1, rank)


@compiled
def _split(state: CheckerState, page: Words, word: int) -> None:
    """Gives each byte of a word a copy of its history, as threads may use neighbouring bytes apart."""
    for cell in range(CELLS):
        for byte in range(word, word + 4):
            put(state, page, BYTE_HISTORY + cell, byte, get(page, WORD_HISTORY + cell, word))
    put(state, page, WORD_HISTORY + LAST_WRITE, word, SPLIT)


@compiled
def check_access(state: CheckerState, epoch: int, address: int, has_changed: bool) -> None:
    """Reports the worst race that an access is in, and records it. `has_changed` if it changed memory.

    An access is aligned to its width, so it is within one page, and a narrow one is within one word.
    """
    site, page = site_of(state, epoch), page_of(state, address)
    oldest = state.block_start << TIME_SHIFT if is_in_scratch(state, address) else 1
    if state.node_count:  # Until there has been a fence, there is nothing to acquire or release.
        acquire(state, page, address, epoch)

    worst, rival = NO_RACE, 0
    at = address
    while at < address + site.width:
        is_split = get(page, WORD_HISTORY + LAST_WRITE, at) == SPLIT
        if site.width < 4 and not is_split:
            _split(state, page, at & ~3)
            is_split = True
        history = BYTE_HISTORY if is_split else WORD_HISTORY
        race, earlier = find_race(state, page, history, at, epoch, oldest, has_changed)
        _record(state, page, history, at, epoch, oldest, has_changed)
        if race > worst:
            worst, rival = race, earlier
        at += 1 if is_split else 4
    if worst != NO_RACE:
        report(state, worst, epoch, rival, address)

    if state.node_count:
        release(state, page, address, epoch, has_changed)
