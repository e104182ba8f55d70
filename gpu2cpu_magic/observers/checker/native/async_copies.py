"""Asynchronous copies: a destination may not be used until the copy has been waited for.

The kernel makes each copy at once, so the race detector first sees an ordinary write. That finds a copy that
starts too soon. But a GPU may make the write at any time until the wait, so the copy stays *in flight* here.

    __pipeline_memcpy_async(&s[t], ...);    s[t] is in flight, and any access of it is an error
    __pipeline_commit();
    __pipeline_wait_prior(0);               it has *landed*, and counts as written now, by this thread
    __syncthreads();                        so other threads need a barrier after the wait

The copies that a thread starts between two commits are one *batch*. Shadow memory says which batch last wrote
each byte. A batch lands when its thread waits for its commit group. Or else it joins a phase of a
`cuda::barrier`, and lands when any thread sees that phase end; the barrier's own fences then give the order.

Batches last for one turn of a block, and are then used again. What is still in flight counts as landed.
"""

from typing import Annotated, Any

from ....backends.cpu.support.subset.language import Viewer, Words, compiled
from ..records import BATCH, SITE_AND_RANK, TIME_SHIFT, Flight, Mark, Problem
from .fences import is_fenced_before
from .happens_before import happens_before
from .shadow_memory import BATCHES, allocate, get, put
from .state import CheckerState, finding, has, rank_of, report, site_of

Batch = Annotated[Any, BATCH]
_batch_at, BATCH_BYTES = Viewer(BATCH), BATCH.itemsize


@compiled
def forget_batches(state: CheckerState) -> None:
    """A block starts its turn."""
    if state.last_batch_taken:
        state.last_batch_taken = state.joined_batches = 0
        for rank in range(state.thread_count):
            state.newest_batch[rank] = state.commits[rank] = 0


@compiled
def _spare_batch(state: CheckerState) -> int:
    """The address of the next batch in the list of all, which grows if it has no more."""
    if not state.first_batch:
        state.first_batch = allocate(state, BATCH_BYTES)
    if not state.last_batch_taken:
        state.last_batch_taken = state.first_batch
        return state.last_batch_taken
    last = _batch_at(state.last_batch_taken)
    if not last.next_spare:
        last.next_spare = allocate(state, BATCH_BYTES)
    state.last_batch_taken = last.next_spare
    return state.last_batch_taken


@compiled
def _open_batch(state: CheckerState, rank: int) -> int:
    """The address of the batch to which this thread's copies are now added."""
    newest = state.newest_batch[rank]
    if newest and _batch_at(newest).group == state.commits[rank] and not _batch_at(newest).barrier:
        return newest
    state.newest_batch[rank] = _spare_batch(state)
    batch = _batch_at(state.newest_batch[rank])
    batch.earlier, batch.group = newest, state.commits[rank]
    batch.barrier = batch.has_landed = batch.waited_at = 0
    return state.newest_batch[rank]


@compiled
def start_copy(state: CheckerState, page: Words, address: int, width: int, rank: int) -> None:
    """These bytes have just been written by an asynchronous copy."""
    batch = _open_batch(state, rank)
    for byte in range(address, address + width):
        put(state, page, BATCHES, byte, batch)


@compiled
def wait_for_groups(state: CheckerState, rank: int, newest_groups: int) -> None:
    """Lands the thread's commit groups, but for so many of the newest."""
    address = state.newest_batch[rank]
    while address and not _batch_at(address).waited_at:
        batch = _batch_at(address)
        if batch.group < state.commits[rank] - newest_groups:
            batch.has_landed, batch.waited_at = 1, state.time
        address = batch.earlier


@compiled
def join_phase(state: CheckerState, rank: int, barrier: int, parity: int) -> None:
    """The thread's copies so far are to land at the end of this phase of a barrier."""
    address = state.newest_batch[rank]
    while address and not _batch_at(address).barrier and not _batch_at(address).has_landed:
        batch = _batch_at(address)
        batch.barrier, batch.parity, batch.next_joined = barrier, parity, state.joined_batches
        state.joined_batches, address = address, batch.earlier


@compiled
def end_phase(state: CheckerState, barrier: int, parity: int) -> None:
    """Lands the batches that joined this phase, and keeps the others in the list."""
    address, state.joined_batches = state.joined_batches, 0
    while address:
        batch = _batch_at(address)
        following = batch.next_joined
        if batch.barrier == barrier and batch.parity == parity:
            batch.has_landed = 1
        else:
            batch.next_joined, state.joined_batches = state.joined_batches, address
        address = following


@compiled
def _report_early_use(state: CheckerState, batch: Batch, copy: int, epoch: int, address: int) -> None:
    """Reports an access of what is in flight, with what its copy still lacks."""
    report(state, Problem.BEFORE_WAIT, epoch, copy, address)
    entry = finding(state, Problem.BEFORE_WAIT, epoch, copy)
    if entry.count == 1:
        entry.right = state.commits[rank_of(copy)] - batch.group - 1  # The groups that are newer.
        entry.left = Flight.UNCOMMITTED if entry.right < 0 else Flight.COMMITTED
        if batch.barrier:
            entry.left = Flight.IN_PHASE


@compiled
def as_landed(state: CheckerState, page: Words, address: int, write: int, epoch: int, is_repeat: bool) -> int:
    """The epoch at which a word's last `write` counts as made, for the access at `epoch`.

    It is 0 if that is a copy in flight, which is reported here. But if the access need not even follow the
    copy's start, or only copies the same value again (`is_repeat`), they are judged as any two accesses are.
    """
    if write >> TIME_SHIFT < state.block_start or not has(site_of(state, write), Mark.ASYNCHRONOUS):
        return write
    batch = _batch_at(get(page, BATCHES, address))
    if batch.has_landed:
        return max(write, batch.waited_at << TIME_SHIFT | write & SITE_AND_RANK)
    rank = rank_of(epoch)
    is_fenced = state.acquired[rank] != 0 and is_fenced_before(state, write, rank)
    if is_repeat or not (is_fenced or happens_before(state, write, rank)):
        return write
    _report_early_use(state, batch, write, epoch, address)
    return 0
