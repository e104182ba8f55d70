"""Puts into words a barrier that not every thread comes to."""

from collections.abc import Iterator
from dataclasses import replace

from ....diagnostics import Diagnostic
from ....runtime.faults import SAME_BARRIER
from ..evidence import Deed, Evidence, Finding, same_for_lines, shown
from ..records import Found
from .cures import shared_marks

CURE = f"{SAME_BARRIER}; move it out of the `if`, or give every thread's loop the same rounds"


def barrier_reports(evidence: Evidence) -> Iterator[Diagnostic]:
    """Threads that skip a barrier and end are the milder form of those that go on to another."""
    if astray := evidence.of(Found.ASTRAY, Found.OTHER_ROUND):
        yield _astray(astray[0])
    elif skips := _skips(evidence):
        yield _skipped(skips, races_past_barriers(evidence))


def races_past_barriers(evidence: Evidence) -> list[Finding]:
    """Those that a barrier would have prevented, if every thread had come to it.

    One within a loop is left to stand: it may be why the threads disagree about when the loop ends.
    """
    astray = evidence.of(Found.ASTRAY, Found.OTHER_ROUND)
    barriers = [each.deed for each in astray + _skips(evidence)] + [each.other for each in astray]

    def is_past_one(race: Finding) -> bool:
        first, last = sorted((race.deed.number, race.other.number))
        return any(first < each.number < last for each in barriers) and not shared_marks(race, "loop")

    return list(filter(is_past_one, evidence.of(Found.RACE_IN_WARP, Found.RACE_IN_BLOCK)))


def absence_before(evidence: Evidence, read: Deed) -> Finding | None:
    """A thread that may have left shared memory unwritten, as it missed a barrier before this read."""
    for each in evidence.of(Found.ABSENT) if read.array and read.array.space == "shared" else ():
        missed_a_write = any(
            site.kind == "write" for site in evidence.sites[each.other.number : each.deed.number]
        )
        if each.deed.number < read.number and (missed_a_write or each in _skips(evidence)):
            return each
    return None


def absence_note(absence: Finding, evidence: Evidence) -> str:
    barrier, absent = absence.deed, absence.other
    how, deed = ("skips the barrier", barrier) if absence in _skips(evidence) else ("returns", absent)
    cure = "if it has elements to write, let it stay, and guard only its use of global memory"
    return f"{absent.who} {how} on line {deed.access.line}; {cure}"


def _astray(finding: Finding) -> Diagnostic:
    deed, other = finding.deed, finding.other
    if finding.kind == Found.OTHER_ROUND:
        where = "it in another round of the loop"
    else:
        where = "another call of it" if deed.span == other.span else f"the one on line {other.access.line}"
    message = f"{deed.who} waits at this barrier, while {other.thread} waits at {where}"
    notes = [shown("the other barrier is", other.span)] * (deed.span != other.span)
    return Diagnostic(
        message, deed.span, "divergent-barrier", "error", (*notes, CURE), 1, (deed.access, other.access)
    )


def _skips(evidence: Evidence) -> list[Finding]:
    """`other` is at the thread's `return`, or at the barrier itself if it made none."""
    return [each for each in evidence.of(Found.ABSENT) if each.deed.site.marks[0] in each.other.site.marks]


def _skipped(skips: list[Finding], races: list[Finding]) -> Diagnostic:
    """GPUs tolerate it, so it is an error only if it lets threads race."""
    waiting, absent = skips[0].deed, skips[0].other
    message = f"{absent.who} skips this barrier and ends, while {waiting.thread} waits at it"
    notes = [
        f"so the {race.deed.site.kind} of {race.deed.element} on line {race.deed.access.line} "
        f"races with the {race.other.site.kind} on line {race.other.access.line}"
        for race in races[:1]
    ]
    notes += same_for_lines([skip.deed for skip in skips], waiting)
    return Diagnostic(
        message,
        waiting.span,
        "divergent-barrier",
        "error" if races else "warning",
        (*notes, CURE),
        sum(each.count for each in skips),
        (replace(absent.access, line=waiting.access.line), waiting.access),
    )
