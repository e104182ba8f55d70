"""Puts into words a barrier that not every thread comes to."""

from collections.abc import Iterator
from dataclasses import replace

from ....diagnostics import Diagnostic
from ....runtime.faults import SAME_BARRIER
from ..evidence import AccessEvent, Evidence, Finding, shown
from ..records import Problem
from .fixes import marks_of_both
from .grouping import Severity, same_for_lines

FIX = f"{SAME_BARRIER}; move it out of the `if`, or have every thread run the loop equally often"


def barrier_reports(evidence: Evidence) -> Iterator[Diagnostic]:
    """At most one report: of threads that wait apart, or else, more mildly, of threads that skip and end."""
    if apart := evidence.of(Problem.OTHER_BARRIER, Problem.OTHER_ITERATION):
        yield _waiting_apart(apart[0])
    elif skips := _skips(evidence):
        yield _skipping(skips, races_past_barriers(evidence))


def races_past_barriers(evidence: Evidence) -> list[Finding]:
    """The races that a barrier would have prevented, if every thread had come to it.

    One within a loop is left to stand: it may be why the threads disagree about when the loop ends.
    """
    apart = evidence.of(Problem.OTHER_BARRIER, Problem.OTHER_ITERATION)
    barriers = [finding.event for finding in apart + _skips(evidence)] + [finding.other for finding in apart]

    def is_past_one(race: Finding) -> bool:
        first, last = race.in_code_order
        is_across = any(first.number < barrier.number < last.number for barrier in barriers)
        return is_across and not marks_of_both(race, "loop")

    return list(filter(is_past_one, evidence.of(Problem.RACE_IN_WARP, Problem.RACE_IN_BLOCK)))


def absence_before(evidence: Evidence, read: AccessEvent) -> Finding | None:
    """Finds a thread that may have left shared memory unwritten, as it missed a barrier before this read."""
    if read.space == "shared":
        for absence in evidence.of(Problem.MISSED_BARRIER):
            barrier, departure = absence.events
            skipped = {site.kind for site in evidence.sites[departure.number : barrier.number]}
            if barrier.number < read.number and ("write" in skipped or absence in _skips(evidence)):
                return absence
    return None


def absence_note(absence: Finding, evidence: Evidence) -> str:
    barrier, departure = absence.events
    how, where = ("skips the barrier", barrier) if absence in _skips(evidence) else ("returns", departure)
    fix = "if it has elements to write, let it stay, and guard only its use of global memory"
    return f"{departure.who} {how} on line {where.access.line}; {fix}"


def _waiting_apart(finding: Finding) -> Diagnostic:
    event, other = finding.events
    if finding.problem == Problem.OTHER_ITERATION:
        where = "it in another iteration of the loop"
    else:
        where = "another call of it" if event.span == other.span else f"the one on line {other.access.line}"
    message = f"{event.who} waits at this barrier, while {other.thread} waits at {where}"
    notes = (FIX,) if event.span == other.span else (shown("the other barrier is", other.span), FIX)
    accesses = (event.access, other.access)
    return Diagnostic(message, event.span, "divergent-barrier", "error", notes, 1, accesses)


def _skips(evidence: Evidence) -> list[Finding]:
    """The missed barriers that no early `return` excuses.

    `other` is at the thread's `return`, or at the barrier itself if it made none. Its marks name the barriers
    that it does not excuse, and a barrier's first mark is its name: see `instrument/barriers.py`.
    """
    absences = evidence.of(Problem.MISSED_BARRIER)
    return [absence for absence in absences if absence.event.site.marks[0] in absence.other.site.marks]


def _skipping(skips: list[Finding], races: list[Finding]) -> Diagnostic:
    """Reports threads that skip a barrier. GPUs tolerate that, so it is an error only if threads race."""
    waiting, absent = skips[0].events
    message = f"{absent.who} skips this barrier and ends, while {waiting.thread} waits at it"
    notes = [
        f"so the {race.event.site.kind} of {race.event.element} on line {race.event.access.line} "
        f"races with the {race.other.site.kind} on line {race.other.access.line}"
        for race in races[:1]
    ]
    notes += same_for_lines([skip.event for skip in skips], waiting)
    severity: Severity = "error" if races else "warning"
    count = sum(skip.count for skip in skips)
    accesses = (replace(absent.access, line=waiting.access.line), waiting.access)
    return Diagnostic(message, waiting.span, "divergent-barrier", severity, (*notes, FIX), count, accesses)
