"""Puts races into words."""

from collections.abc import Hashable, Iterator, Sequence

from ....backends.cpu.layout import Site
from ....diagnostics import Diagnostic
from ..evidence import Finding, shown
from ..records import Problem
from .fixes import HAND_OVER, fixes, marks_of_both, update_in
from .grouping import Severity, grouped, same_for_arrays, same_for_lines, times

RACES = (Problem.RACE_IN_WARP, Problem.RACE_IN_BLOCK, Problem.RACE_IN_GRID)
MILD_RACES = (Problem.SAME_VALUE, Problem.BENIGN, Problem.LOCK_STEP)
ENDINGS = {
    Problem.SAME_VALUE: ", with the same value this time",
    Problem.LOCK_STEP: ": this depends on their warp running in lock-step",
}


def race_reports(races: Sequence[Finding], sites: Sequence[Site]) -> Iterator[Diagnostic]:
    """One report for the races that share a line, or an array and a fix. A broken lock joins all arrays."""

    def keys(race: Finding) -> list[Hashable]:
        fix = fixes(race, sites)[0]
        return [race.event.line, race.other.line, fix if fix == HAND_OVER else (fix, race.event.access.array)]

    for group in grouped(races, keys):
        if any(race.problem in RACES for race in group):
            group = [race for race in group if race.problem not in (Problem.BENIGN, Problem.LOCK_STEP)]
        yield _report(group, sites)


def _interest(race: Finding) -> tuple[int, bool, bool]:
    """Ranks a group's races: the worst first, then a lost update, and two stores of constants last."""
    return race.problem, bool(update_in(race)), not marks_of_both(race, "constant")


def _report(group: list[Finding], sites: Sequence[Site]) -> Diagnostic:
    """Shows one race of the group, and leads with its write."""
    race = max(group, key=_interest)
    writer, other = (race.other, race.event) if race.event.site.kind == "read" else race.events
    what = "it" if other.element == writer.element else f"the same memory as {other.element}"
    rival = other.thread if other.access.block == writer.access.block else other.who
    message = f"{writer.who} {writer.verb} {writer.element}, and {rival} {other.verb} {what}"
    message += ENDINGS.get(race.problem, ", in no fixed order")

    events = [event for finding in group for event in finding.events]
    notes = same_for_lines(events, writer, other) + same_for_arrays(events, writer, other)
    if other.span != writer.span:
        notes.insert(0, shown(f"the other thread's {other.site.kind} is", other.span))
    notes += fixes(race, sites, group)
    accesses = (writer.access, other.access)
    severity: Severity = "error" if race.problem in RACES else "warning"
    return Diagnostic(message, writer.span, "race", severity, tuple(notes), times(group), accesses)
