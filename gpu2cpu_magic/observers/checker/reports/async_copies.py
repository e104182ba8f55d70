"""Puts into words the races of asynchronous copies: a use that comes too soon, or a copy that does."""

from collections.abc import Iterator, Sequence

from ....backends.cpu.layout import Site
from ....diagnostics import Diagnostic
from ....wording import plural
from ..evidence import AccessEvent, Finding, shown
from ..records import Flight, Problem
from .fixes import sites_between
from .grouping import grouped, same_for_arrays, same_for_lines, times

BARRIER_AFTER = "a thread waits only for its own copies, so put __syncthreads() after the wait"
IN_BLOCK = (Problem.RACE_IN_WARP, Problem.RACE_IN_BLOCK)


def is_of_a_copy(finding: Finding) -> bool:
    """Whether it is an access of a copy in flight, or a race between a copy and a read in its block."""
    use, copy = _use_and_copy(finding)
    is_with_read = "asynchronous" in copy.site.marks and use.site.kind == "read"
    return finding.problem == Problem.BEFORE_WAIT or (finding.problem in IN_BLOCK and is_with_read)


def copy_reports(findings: Sequence[Finding], sites: Sequence[Site]) -> Iterator[Diagnostic]:
    """One report for the findings that share a copy's line or a use's."""
    for group in grouped(findings, lambda finding: [finding.event.line, finding.other.line]):
        finding = min(group, key=_distance_from_cure)
        use, copy = _use_and_copy(finding)
        whose = "its" if use.rank == copy.rank else f"{copy.thread}'s"
        if _is_early_refill(finding, sites):
            trouble, cures = "may have overwritten it already", [_refill_cure(use)]
        else:
            trouble, cures = "may not have arrived", _wait_cures(finding, group)
        message = f"{use.who} {use.verb} {use.element}, but {whose} asynchronous copy {trouble}"
        events = [event for other in group for event in other.events]
        notes = [shown("the copy is started", copy.span)]
        notes += same_for_lines(events, use, copy) + same_for_arrays(events, use, copy) + cures
        accesses = (use.access, copy.access)
        yield Diagnostic(message, use.span, "race", "error", tuple(notes), times(group), accesses)


def _use_and_copy(finding: Finding) -> tuple[AccessEvent, AccessEvent]:
    is_copy_earlier = "asynchronous" in finding.other.site.marks
    return finding.events if is_copy_earlier else (finding.other, finding.event)


def _distance_from_cure(finding: Finding) -> tuple[bool, int]:
    """Ranks first the finding whose cure does the most: a missing wait, and of the newest group."""
    return finding.problem != Problem.BEFORE_WAIT, finding.operands[1]


def _is_early_refill(race: Finding, sites: Sequence[Site]) -> bool:
    """Whether the read is meant to come before the copy that it races with.

    That is so if it comes first in the code. But two accesses with a barrier between them can race only from
    different iterations of a loop, and then it is the other way round.
    """
    if race.problem == Problem.BEFORE_WAIT:
        return False
    use, copy = _use_and_copy(race)
    has_barrier = False
    for site in sites_between(race, sites):
        if site.text in ("barrier", "barrier_count") or "phase_ended" in site.marks:
            has_barrier = True
        elif "wait_prior" in site.marks and copy.number < use.number:  # Only a barrier after it counts.
            has_barrier = False
    return (use.number < copy.number) != has_barrier


def _refill_cure(use: AccessEvent) -> str:
    return (
        f"the copy starts while the old contents may still be read; after line {use.access.line}, put "
        "__syncthreads(), or the consumer_release() of a pipeline that the threads share"
    )


def _wait_cures(finding: Finding, group: Sequence[Finding]) -> list[str]:
    flight, newer_groups = finding.operands
    line = f"line {_use_and_copy(finding)[0].access.line}"
    if finding.problem != Problem.BEFORE_WAIT:
        return [f"{BARRIER_AFTER} and before {line}; or have each reader wait for the copy's cuda::barrier"]
    if flight == Flight.IN_PHASE:
        calls = "arrive_and_wait(), or a pipeline's consumer_wait()"
        return [f"the copy ends with a phase of its barrier; wait for that before {line}, with {calls}"]
    if flight == Flight.UNCOMMITTED:
        calls = "__pipeline_commit() or producer_commit()"
        cure = f"a wait covers only committed copies; commit this one with {calls}, and wait before {line}"
    else:
        newer = f"{newer_groups or 'no'} commit {plural(newer_groups or 1, 'group is', 'groups are')} newer"
        calls = f"__pipeline_wait_prior({newer_groups}), or with another consumer_wait()"
        cure = f"{newer} than the copy's, so wait before {line} with {calls}"
    if all(other.event.rank == other.other.rank for other in group):
        return [cure]
    return [cure, f"{BARRIER_AFTER}; a barrier alone does not wait for copies"]
