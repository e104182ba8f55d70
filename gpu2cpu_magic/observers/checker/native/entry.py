"""The two functions that a checked launch calls (see `layout.Observer`), and one for afterwards."""

from ....backends.cpu.layout import Event
from ....backends.cpu.support.native_calls import compiled
from ...instrument.axes import NextRow
from ..records import Found, Kind, Mark
from .arithmetic import report_use, undefined_result
from .barriers import call_roll
from .extern_names import follow_names
from .fences import fence
from .footprint import list_ranges, note_touch
from .happens_before import pass_barrier, resume, start_block, waiting_at
from .local_memory import is_local, misuses_local
from .races import look_for_race
from .state import has, is_in_scratch, notes_at, report, site_of, stamp_for
from .unset import EXPIRED, UNSET, UNWRITTEN, follow_doubt, new_doubt, set_states

__all__ = ["list_ranges", "on_event", "on_site"]


@compiled
def on_site(
    record: int, number: int, rank: int, address: int, base: int, tag: int, value: int, has_changed: int
) -> int:
    notes = notes_at(record)
    stamp = stamp_for(notes, number, rank)
    site = site_of(notes, stamp)
    if notes.is_stopped:
        return 0
    if site.kind <= Kind.ATOMIC:
        if site.base != base:
            site.base, site.tag, site.has_moved = base, tag, site.base != 0
        if has_changed:
            notes.idle = 0
        if not is_in_scratch(notes, address):
            if notes.keeps_footprint:
                note_touch(notes, stamp, address)
        elif is_local(notes, address):
            if misuses_local(notes, stamp, address):
                return 0
        elif notes.has_extern_names and address - notes.scratch >= notes.dynamic_start:
            follow_names(notes, stamp, address)
        if not has(site, Mark.UNSHARED):
            look_for_race(notes, stamp, address, has_changed != 0)
        return follow_doubt(notes, stamp, address, value)
    if site.kind == Kind.ORIGIN:
        return new_doubt(stamp, address) if value == UNSET else value
    if site.kind == Kind.ARITHMETIC:
        return undefined_result(notes, stamp, value, address, base)
    if site.kind == Kind.USE:
        report_use(notes, stamp, value, 0)
    elif site.kind == Kind.NEXT_ROW:
        report(
            notes, Found.ROW_WANTED if value == NextRow.WANTED else Found.ROW_UNWANTED, stamp, stamp, address
        )
    elif site.kind == Kind.SUBSCRIPT:
        report(notes, Found.PAST_ROW, stamp, stamp, address)
    elif site.kind == Kind.FRESH:
        set_states(notes, address, site.width, UNWRITTEN)
    elif site.kind == Kind.EXPIRED:
        set_states(notes, address, site.width, EXPIRED)
    elif site.kind == Kind.FENCE:
        fence(notes, rank, has(site, Mark.BLOCK_ONLY))
    elif site.kind == Kind.RETURN:
        notes.returned[rank] = stamp
    elif site.kind == Kind.ROUNDS:
        notes.rounds[rank] = value
    return 0


@compiled
def on_event(record: int, event: int, one: int, other: int) -> int:
    notes = notes_at(record)
    if notes.is_stopped:
        return 0
    if event == Event.GROUP:
        resume(notes, one, other)
    elif event == Event.BARRIER:
        call_roll(notes, one, other)
        pass_barrier(notes)
    elif event == Event.BLOCK:
        if start_block(notes, one, other):
            dynamic_bytes = notes.scratch_bytes - notes.dynamic_start
            set_states(notes, notes.scratch, notes.shared_end, UNWRITTEN)
            set_states(notes, notes.scratch + notes.dynamic_start, dynamic_bytes, UNWRITTEN)
    else:
        report(notes, Found.ASTRAY, waiting_at(notes, one), waiting_at(notes, other), 0)
    return 0
