"""The two functions that a checked launch calls (see `layout.Observer`), and one for afterwards."""

from ....backends.cpu.layout import Event, Launch, State
from ....backends.cpu.support.subset.language import compiled, words_at
from ...instrument.flat_launches import NextRow
from ..records import EXPIRED, UNWRITTEN, Kind, Mark, Problem
from .arithmetic import poison_shadow, report_use
from .async_copies import end_phase, forget_batches, join_phase, wait_for_groups
from .definedness import UNSET, pass_shadow_value, set_validity, unwritten_shadow
from .divergence import check_barrier, check_group
from .extern_names import check_extern_names
from .fences import acquire_observed, pass_fence
from .footprint import add_to_footprint, list_ranges
from .happens_before import start_turn, synchronise_block
from .heap_blocks import check_free, is_in_reused_slot
from .local_memory import check_local
from .races import check_access
from .state import STATUS, Site, epoch_for, has, is_in_scratch, report, site_of, state_at, thread, waiting_at

__all__ = ["list_ranges", "on_event", "on_site"]


@compiled
def _note_allocation(site: Site, base: int, tag: int) -> None:
    if site.base != base:
        site.has_moved = site.base != 0
        site.base, site.tag = base, tag


@compiled
def on_site(
    observer: int, number: int, rank: int, address: int, base: int, tag: int, value: int, has_changed: int
) -> int:
    """A thread has made an access, or come to a note. Gives a shadow value, where the site has a result.

    For an access, `base` and `tag` are its allocation's, and `value` is the shadow value of what it stored.
    A note's operands come as `value` and `address`, but undefined arithmetic's as `address` and `base`.
    For a block of the heap, `value` is its size.
    """
    state = state_at(observer)
    epoch = epoch_for(state, number, rank)
    site = site_of(state, epoch)
    if state.is_stopped:
        return 0
    if site.kind <= Kind.ATOMIC:  # A read, a write or an atomic.
        _note_allocation(site, base, tag)
        if has_changed:
            state.idle_spins = 0
        offset = address - state.scratch
        if not is_in_scratch(state, address):
            # Two streams that got the same slot, one after the other, have not raced.
            if state.keeps_footprint and not is_in_reused_slot(tag):
                add_to_footprint(state, epoch, address)
        elif state.shared_end <= offset < state.dynamic_start:
            if not check_local(state, epoch, address):
                return 0
        elif state.has_extern_names and offset >= state.dynamic_start:
            check_extern_names(state, epoch, address)
        if not has(site, Mark.UNSHARED):
            check_access(state, epoch, address, has_changed != 0)
        return pass_shadow_value(state, epoch, address, value)
    if site.kind == Kind.ORIGIN:
        return unwritten_shadow(epoch, address) if value == UNSET else value
    if site.kind == Kind.ARITHMETIC:
        return poison_shadow(state, epoch, value, address, base)
    if site.kind == Kind.USE:
        report_use(state, epoch, value, 0)
    elif site.kind == Kind.NEXT_ROW:
        problem = Problem.ROW_WANTED if value == NextRow.WANTED else Problem.ROW_UNWANTED
        report(state, problem, epoch, epoch, address)
    elif site.kind == Kind.SUBSCRIPT:
        report(state, Problem.PAST_ROW, epoch, epoch, address)
    elif site.kind == Kind.FRESH:
        set_validity(state, address, site.width, UNWRITTEN)
    elif site.kind == Kind.EXPIRED:
        set_validity(state, address, site.width, EXPIRED)
    elif site.kind == Kind.ALLOCATE:
        set_validity(state, address, value, UNWRITTEN)
    elif site.kind == Kind.FREE:
        _note_allocation(site, base, tag)
        check_free(state, epoch, address, value)
    elif site.kind == Kind.FENCE:
        pass_fence(state, rank, has(site, Mark.BLOCK_ONLY))
    elif site.kind == Kind.ACQUIRE:
        acquire_observed(state, rank)
    elif site.kind == Kind.COMMIT:
        state.commits[rank] += 1
    elif site.kind == Kind.WAIT_PRIOR:
        wait_for_groups(state, rank, value)
    elif site.kind == Kind.JOIN_PHASE:
        join_phase(state, rank, address, value)
    elif site.kind == Kind.PHASE_ENDED:
        end_phase(state, address, value)
    elif site.kind == Kind.RETURN:
        state.returned[rank] = epoch
    elif site.kind == Kind.ROUNDS:
        state.iteration[rank] = value
    return 0


@compiled
def _enter_block(observer: int, threads: int, count: int) -> None:
    """Gets ready for a block's turn. `threads` is the scheduler's table, in the block's scratch memory.

    Blocks use the same scratch memory one after another. Those that wait at `grid.sync()` each have their
    own, and take turns as coroutines, so that the checker can stay on one core.
    """
    state = state_at(observer)
    state.threads, state.thread_count = threads, count
    state.idle_spins = 0
    launch = words_at(state.launch)
    all_scratch, pitch = launch[Launch.SCRATCH], launch[Launch.SCRATCH_BYTES]
    place = (threads - all_scratch) // pitch
    state.scratch = all_scratch + place * pitch
    state.validity = state.all_validity + place * state.scratch_bytes
    forget_batches(state)
    if start_turn(state):
        dynamic_bytes = state.scratch_bytes - state.dynamic_start
        set_validity(state, state.scratch, state.shared_end, UNWRITTEN)
        set_validity(state, state.scratch + state.dynamic_start, dynamic_bytes, UNWRITTEN)
        return
    for rank in range(count):
        if thread(state, rank)[STATUS] == State.DONE:  # The block's last barrier has missed it already.
            state.missed_in[rank] = state.block_start


@compiled
def on_event(observer: int, event: int, first: int, second: int) -> int:
    """The scheduler is about to do something. `layout.Event` says what its two words are."""
    state = state_at(observer)
    if state.is_stopped:
        return 0
    if event == Event.GROUP:
        check_group(state, first, second)
    elif event == Event.BARRIER:
        check_barrier(state, first, second)
        synchronise_block(state)
    elif event == Event.BLOCK:
        _enter_block(observer, first, second)
    else:
        report(state, Problem.OTHER_BARRIER, waiting_at(state, first), waiting_at(state, second), 0)
    return 0
