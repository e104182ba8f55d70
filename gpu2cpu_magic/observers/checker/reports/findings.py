"""One report for each mistake of a checked launch."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from math import prod

from ....diagnostics import Access, Diagnostic
from ....ir.nodes import WARP_SIZE
from ..evidence import Deed, Evidence, Finding, line_of, linked, listed, same_for_lines, shown, times, use_of
from ..records import Found
from .arithmetic import arithmetic_reports
from .barriers import absence_before, absence_note, barrier_reports, races_past_barriers
from .cures import is_between_externs
from .launches import flat_launch_reports
from .memory import extern_reports, local_reports
from .races import MILD_RACES, RACES, race_reports

MOST_REPORTS = 10
HOW_TO_SET = {
    "global": "cudaMalloc does not clear memory; use cudaMemset or cudaMemcpy, whose sizes are in bytes",
    "shared": "shared memory starts as rubbish; write every element that is read, such as 0 past an edge",
    "local": "give it a value where it is declared",
}


def reports(evidence: Evidence, faults: Sequence[Diagnostic]) -> list[Diagnostic]:
    barriers, unset = list(barrier_reports(evidence)), _unset_findings(evidence, faults)
    if any(absence_before(evidence, each.other) for each in unset):  # That error names the skipped barrier.
        barriers = [each for each in barriers if each.severity == "error"]
    explained = races_past_barriers(evidence) + _races_past_rows(evidence, faults)
    races = [each for each in evidence.of(*RACES, *MILD_RACES) if each not in explained]
    found = [
        *_merged([each for each in _causes(faults) if not (barriers and each.kind == "divergent-barrier")]),
        *barriers,
        *(_stuck(each, evidence) for each in evidence.of(Found.STUCK)),
        *_masks(evidence),
        *local_reports(evidence),
        *race_reports(races, evidence.sites),
        *(() if any(map(is_between_externs, races)) else extern_reports(evidence)),
        *_unset(unset, evidence),
        *arithmetic_reports(evidence, faults),
        *_rows(evidence, faults),
        *flat_launch_reports(evidence),
    ]
    return sorted(found, key=lambda each: each.severity)[:MOST_REPORTS]


def _causes(faults: Sequence[Diagnostic]) -> list[Diagnostic]:
    """A stray read gives 0, which its thread may go on to use as a pointer."""
    others = [each for each in faults if each.cause != "null-pointer"]
    misled = {
        (each.thread, each.block) for fault in others for each in fault.accesses if each.action == "read"
    }
    return [
        fault
        for fault in faults
        if fault in others or misled.isdisjoint((each.thread, each.block) for each in fault.accesses)
    ]


def _merged(faults: list[Diagnostic]) -> Iterator[Diagnostic]:
    """A missing guard sends the same threads outside several arrays."""

    def ties(fault: Diagnostic) -> Iterator[Hashable]:
        yield fault.kind, line_of(fault.span) or fault.message
        for each in fault.accesses:
            yield fault.kind, each.array or fault.message
            yield fault.kind, each.thread, each.block, fault.count

    for group in linked(faults, ties):
        first = next(
            (each for each in group if each.accesses[:1] and each.accesses[0].action != "read"), group[0]
        )
        others = [each.accesses[0] for each in group if each.accesses]
        places = _places(
            list(dict.fromkeys((each.array, each.line) for each in (*first.accesses, *others)))[1:]
        )
        notes = (*first.notes, f"the same goes for {places}") if places else first.notes
        yield replace(first, notes=notes, count=sum(each.count for each in group))


def _places(uses: list[tuple[str | None, int | None]]) -> str:
    """Such as "a on lines 3 and 5, b on line 4"."""
    lines: dict[str, list[int]] = {}
    for array, line in sorted(uses, key=lambda each: each[1] or 0):
        lines.setdefault(array or "a pointer", []).append(line or 0)
    return ", ".join(f"{array} on line{'s' * (len(own) > 1)} {listed(own)}" for array, own in lines.items())


def _lines_astray(faults: Sequence[Diagnostic]) -> set[Hashable]:
    return {line_of(each.span) for each in faults if each.kind == "out-of-bounds"}


def _races_past_rows(evidence: Evidence, faults: Sequence[Diagnostic]) -> list[Finding]:
    """A block that is too large for its tile also has two threads write one element."""
    lines = {each.deed.line for each in evidence.of(Found.PAST_ROW)} & _lines_astray(faults)
    races = evidence.of(*RACES, *MILD_RACES)
    return [each for each in races if each.deed.span == each.other.span and each.deed.line in lines]


def _rows(evidence: Evidence, faults: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """Only a warning, as some programs walk a whole tile from its first row."""
    found = [each for each in evidence.of(Found.PAST_ROW) if each.deed.line not in _lines_astray(faults)]
    for group in linked(found, lambda each: [each.deed.line, _name(each.deed).partition("[")[0]]):
        deed = group[0].deed
        message = f"{deed.who} has {group[0].address} as the last subscript of {_name(deed)}"
        message += f", where it must be from 0 to {deed.site.width - 1}"
        notes = ["so it lands in a neighbouring row, or in another member of a struct"]
        notes += same_for_lines([finding.deed for finding in group], deed)
        count = sum(each.count for each in group)
        yield Diagnostic(message, deed.span, "out-of-bounds", "warning", tuple(notes), count, (deed.access,))


def _stuck(finding: Finding, evidence: Evidence) -> Diagnostic:
    deed = finding.deed
    message = f"{deed.who} waits in this loop for something that no running thread will do"
    if all(index + 1 == size for index, size in zip(deed.access.block, evidence.shape.grid, strict=True)):
        return Diagnostic(
            message, deed.span, "launch", notes=("is a lock never released?",), accesses=(deed.access,)
        )
    note = "blocks are checked one by one, so none can wait for a later one; nor does a GPU promise that"
    return Diagnostic(message, deed.span, "launch", notes=(note,), accesses=(deed.access,))


def _masks(evidence: Evidence) -> Iterator[Diagnostic]:
    for group in linked(_mask_findings(evidence), _mask_lines):
        finding = min(group, key=lambda each: each.kind == Found.DOUBT_USED)
        count = sum(each.count for each in group if each.kind == finding.kind)
        deed, other, mask = finding.deed, finding.other, f"{finding.address:#010x}"
        accesses: tuple[Access, ...] = (deed.access,)
        if finding.kind == Found.NOT_IN_MASK:
            message = f"is lane {deed.lane}, but calls this with the mask {mask}, which leaves it out"
            notes = ["a mask needs a bit for every lane that calls: 0xffffffff is the whole warp"]
        elif finding.kind == Found.LANE_MISSING:
            is_elsewhere, accesses = other.span != deed.span, (deed.access, other.access)
            message = f"calls this with the mask {mask}, but lane {other.lane}, which that names, "
            message += f"waits on line {other.access.line} instead" if is_elsewhere else "has another mask"
            notes = [shown(f"lane {other.lane} waits", other.span)] * is_elsewhere
            notes.append("have every lane call it, or get the mask before the branch with __ballot_sync")
        else:
            use, deed, accesses = deed, other, (other.access,)
            is_past_end = deed.rank - deed.lane + deed.detail % WARP_SIZE >= prod(evidence.shape.block)
            why = "which the block does not have" if is_past_end else "which is not taking part"
            message = f"shuffles from lane {deed.detail % WARP_SIZE}, {why}"
            notes = [
                use_of(use),
                "have every lane of a full warp take part, with a value such as 0 if it has none",
            ]
        yield Diagnostic(
            f"{deed.who} {message}", deed.span, "warp-mask", "error", tuple(notes), count, accesses
        )


def _is_shuffle(origin: Deed) -> bool:
    return origin.site.kind == "note" and origin.site.text is None


def _mask_findings(evidence: Evidence) -> list[Finding]:
    absent = [each for each in evidence.of(Found.DOUBT_USED) if _is_shuffle(each.other)]
    return evidence.of(Found.NOT_IN_MASK, Found.LANE_MISSING) + absent


def _mask_lines(finding: Finding) -> list[Hashable]:
    """One wrong mask is often given to several calls."""
    if finding.kind == Found.DOUBT_USED:
        return [finding.other.line]
    return [finding.deed.line, finding.address]


def _unset_findings(evidence: Evidence, faults: Sequence[Diagnostic]) -> list[Finding]:
    """A read that comes before its write, or whose write went astray, has been reported already."""
    racing = {deed.span for each in evidence.of(*RACES) for deed in (each.deed, each.other)}
    missed = {each.array for fault in faults for each in fault.accesses if each.action != "read"}
    return [
        each
        for each in evidence.of(Found.UNSET_READ, Found.DOUBT_USED)
        if not _is_shuffle(each.other) and each.other.span not in racing and _name(each.other) not in missed
    ]


def _unset(found: list[Finding], evidence: Evidence) -> Iterator[Diagnostic]:
    """A thread that leaves too soon leaves its part of several tiles unwritten."""

    def ties(each: Finding) -> list[Hashable]:
        array, absence = _name(each.other).partition("[")[0], absence_before(evidence, each.other)
        return [array, absence.deed.number if absence else array]

    for group in linked(found, ties):
        use, read = group[0].deed, group[0].other
        access = read.access if read.array else replace(read.access, action="read", array=_name(read))
        what = f"{read.verb} {read.element}" if read.array else f"reads {_name(read)}"
        message = f"{read.who} {what}, which nothing has written"
        cure = HOW_TO_SET[read.array.space if read.array else "local"]
        if read.site.kind == "atomic" and read.array and read.array.space == "shared":
            cure = "shared memory starts as rubbish; set it to 0 and call __syncthreads() before the atomics"
        if "no_return" in read.site.marks:
            message = f"{read.who} comes to the end of {_name(read)} without a `return`"
            cure = "return a value on every path"
        notes = [*[use_of(use)] * (group[0].kind == Found.DOUBT_USED), cure]
        if arrays := [
            each.other.access.array for each in group if each.other.access.array != read.access.array
        ]:
            notes.insert(-1, f"the same goes for {listed(arrays)}")
        if absence := absence_before(evidence, read):
            notes.append(absence_note(absence, evidence))
        count = times(group)
        yield Diagnostic(message, read.span, "uninitialized", "error", tuple(notes), count, (access,))


def _name(read: Deed) -> str:
    return read.access.array or read.site.text or (read.span.text if read.span else "a variable")
