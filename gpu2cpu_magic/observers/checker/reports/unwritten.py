"""Puts into words a read of memory, or of a variable, that nothing has written."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from ....diagnostics import Diagnostic
from ..evidence import Evidence, Finding
from ..records import Problem
from .barriers import absence_before, absence_note
from .grouping import grouped, same_for_arrays, times, use_of
from .masks import is_shuffle
from .races import RACES

HOW_TO_SET = {
    "global": "cudaMalloc does not clear memory; use cudaMemset or cudaMemcpy, whose sizes are in bytes",
    "shared": "shared memory starts as rubbish; write every element that is read, such as 0 past an edge",
    "heap": "malloc and new do not clear memory; write every element that is read",
    "local": "give it a value where it is declared",
}


def unwritten_reads(evidence: Evidence, faults: Sequence[Diagnostic]) -> list[Finding]:
    """Those that no other report explains, as a race with the write does, or a write outside its array."""
    racing = {event.span for race in evidence.of(*RACES) for event in race.events}
    missed = {access.array for fault in faults for access in fault.accesses if access.action != "read"}
    return [
        finding
        for finding in evidence.of(Problem.UNWRITTEN_READ, Problem.UNWRITTEN_USED)
        if not (is_shuffle(finding.other) or finding.other.span in racing or finding.other.name in missed)
    ]


def unwritten_reports(found: list[Finding], evidence: Evidence) -> Iterator[Diagnostic]:
    """One report for each array, or for all the tiles of which a thread that left too soon had a part."""

    def keys(finding: Finding) -> list[Hashable]:
        array, absence = finding.other.name.partition("[")[0], absence_before(evidence, finding.other)
        return [array, absence.event.number] if absence else [array]

    for group in grouped(found, keys):
        use, read = group[0].events
        access = read.access if read.array else replace(read.access, action="read", array=read.name)
        what = f"{read.verb} {read.element}" if read.array else f"reads {read.name}"
        message, fix = f"{read.who} {what}, which nothing has written", HOW_TO_SET[read.space or "local"]
        if read.array and read.array.is_on_heap:
            fix = HOW_TO_SET["heap"]
        if read.site.kind == "atomic" and read.space == "shared":
            fix = "shared memory starts as rubbish; set it to 0 and call __syncthreads() before the atomics"
        if "no_return" in read.site.marks:
            message = f"{read.who} comes to the end of {read.name} without a `return`"
            fix = "return a value on every path"
        notes = [use_of(use)] if group[0].problem == Problem.UNWRITTEN_USED else []
        notes += [*same_for_arrays([finding.other for finding in group], read), fix]
        if absence := absence_before(evidence, read):
            notes.append(absence_note(absence, evidence))
        yield Diagnostic(message, read.span, "uninitialized", "error", tuple(notes), times(group), (access,))
