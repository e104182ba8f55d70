"""Puts races into words. Races that share a line are one mistake, as are an array's that share a cure."""

from collections.abc import Hashable, Iterator, Sequence

from ....backends.cpu.layout import Site
from ....diagnostics import Diagnostic
from ..evidence import Finding, linked, listed, same_for_lines, shown, times
from ..records import Found
from .cures import HAND_OVER, cures, shared_marks, update_in

RACES = (Found.RACE_IN_WARP, Found.RACE_IN_BLOCK, Found.RACE_IN_GRID)
MILD_RACES = (Found.SAME_VALUE, Found.BENIGN, Found.LOCK_STEP)


def race_reports(races: Sequence[Finding], sites: Sequence[Site]) -> Iterator[Diagnostic]:
    def ties(race: Finding) -> list[Hashable]:
        cure = cures(race, sites)[0]
        return [race.deed.line, race.other.line, (cure, cure == HAND_OVER or race.deed.access.array)]

    for group in linked(races, ties):
        if any(each.kind in RACES for each in group):
            group = [each for each in group if each.kind not in (Found.BENIGN, Found.LOCK_STEP)]
        yield _report(group, sites)


def _report(group: list[Finding], sites: Sequence[Site]) -> Diagnostic:
    """It shows the race between the threads that are farthest apart, and leads with a write."""
    race = max(group, key=lambda each: (each.kind, bool(update_in(each)), not shared_marks(each, "constant")))
    writer, other = (race.other, race.deed) if race.deed.site.kind == "read" else (race.deed, race.other)
    deeds = [deed for each in group for deed in (each.deed, each.other)]
    what = "it" if other.element == writer.element else f"the same memory as {other.element}"
    rival = other.thread if other.access.block == writer.access.block else other.who
    message = f"{writer.who} {writer.verb} {writer.element}, and {rival} {other.verb} {what}"
    message += {
        Found.SAME_VALUE: ", with the same value this time",
        Found.LOCK_STEP: ": this depends on their warp running in lock-step",
    }.get(race.kind, ", in no fixed order")

    notes = [shown(f"the other thread's {other.site.kind} is", other.span)] * (other.span != writer.span)
    notes += same_for_lines(deeds, writer, other)
    arrays = [each.access.array for each in deeds]
    if arrays := [each for each in arrays if each not in (writer.access.array, other.access.array)]:
        notes.append(f"the same goes for {listed(arrays)}")
    return Diagnostic(
        message,
        writer.span,
        "race",
        "error" if race.kind in RACES else "warning",
        (*notes, *cures(race, sites, group)),
        times(group),
        (writer.access, other.access),
    )
