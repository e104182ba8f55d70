"""Puts into words the accesses outside an array or a row, with the other faults that any launch finds."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from ....diagnostics import Diagnostic
from ..evidence import Evidence, Finding, line_of
from ..records import Problem
from .grouping import grouped, numbered_lines, same_for_lines
from .races import MILD_RACES, RACES


def fault_reports(faults: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """Merges the faults of one mistake: a missing `if` sends the same threads outside several arrays."""

    def keys(fault: Diagnostic) -> Iterator[Hashable]:
        yield fault.kind, line_of(fault.span) or fault.message
        for access in fault.accesses:
            yield fault.kind, access.array or fault.message
            yield fault.kind, access.thread, access.block, fault.count

    for group in grouped(_root_causes(faults), keys):
        writes = [fault for fault in group if fault.accesses and fault.accesses[0].action != "read"]
        first = (writes or group)[0]
        accesses = [*first.accesses, *(fault.accesses[0] for fault in group if fault.accesses)]
        others = list(dict.fromkeys((access.array, access.line) for access in accesses))[1:]
        notes = (*first.notes, f"the same goes for {_places(others)}") if others else first.notes
        yield replace(first, notes=notes, count=sum(fault.count for fault in group))


def _root_causes(faults: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Drops the null pointers of threads that read outside an array, as such a read gives 0."""
    others = [fault for fault in faults if fault.cause != "null-pointer"]
    reads = [access for fault in others for access in fault.accesses if access.action == "read"]
    misled = {(read.thread, read.block) for read in reads}
    return [
        fault
        for fault in faults
        if fault in others or misled.isdisjoint((access.thread, access.block) for access in fault.accesses)
    ]


def _places(uses: list[tuple[str | None, int | None]]) -> str:
    """Such as "a on lines 3 and 5, b on line 4"."""
    by_array: dict[str, list[int]] = {}
    for array, line in sorted(uses, key=lambda use: use[1] or 0):
        by_array.setdefault(array or "a pointer", []).append(line or 0)
    return ", ".join(f"{array} on {numbered_lines(lines)}" for array, lines in by_array.items())


def _lines_out_of_bounds(faults: Sequence[Diagnostic]) -> set[Hashable]:
    return {line_of(fault.span) for fault in faults if fault.kind == "out-of-bounds"}


def races_past_rows(evidence: Evidence, faults: Sequence[Diagnostic]) -> list[Finding]:
    """The races that come of a block that is too large for its tile, so that two threads share an element."""
    lines = {finding.event.line for finding in evidence.of(Problem.PAST_ROW)} & _lines_out_of_bounds(faults)
    races = evidence.of(*RACES, *MILD_RACES)
    return [race for race in races if race.event.span == race.other.span and race.event.line in lines]


def row_reports(evidence: Evidence, faults: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """Warns of subscripts that leave their row. Some programs mean to walk a tile from its first row."""
    reported = _lines_out_of_bounds(faults)
    found = [finding for finding in evidence.of(Problem.PAST_ROW) if finding.event.line not in reported]
    for group in grouped(found, lambda finding: [finding.event.line, finding.event.name.partition("[")[0]]):
        event = group[0].event
        message = f"{event.who} has {group[0].address} as the last subscript of {event.name}"
        message += f", where it must be from 0 to {event.site.width - 1}"
        others = same_for_lines([finding.event for finding in group], event)
        notes = ("so it lands in a neighbouring row, or in another member of a struct", *others)
        count = sum(finding.count for finding in group)
        yield Diagnostic(message, event.span, "out-of-bounds", "warning", notes, count, (event.access,))
