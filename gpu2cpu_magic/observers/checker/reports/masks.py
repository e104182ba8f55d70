"""Puts into words a warp operation whose mask does not agree with the lanes that call it."""

from collections.abc import Hashable, Iterator
from math import prod

from ....diagnostics import Diagnostic
from ....ir.nodes import WARP_SIZE
from ..evidence import AccessEvent, Evidence, Finding, shown
from ..records import Problem
from .grouping import grouped, use_of


def is_shuffle(origin: AccessEvent) -> bool:
    """Whether an unwritten value came from a lane that was not there. A variable would have a name."""
    return origin.site.kind == "note" and origin.site.text is None


def mask_reports(evidence: Evidence) -> Iterator[Diagnostic]:
    """One report for each wrong mask, which is often given to several calls."""

    def keys(finding: Finding) -> list[Hashable]:
        if finding.problem == Problem.UNWRITTEN_USED:
            return [finding.other.line]
        return [finding.event.line, finding.address]

    shuffles = [finding for finding in evidence.of(Problem.UNWRITTEN_USED) if is_shuffle(finding.other)]
    for group in grouped(evidence.of(Problem.NOT_IN_MASK, Problem.LANE_MISSING) + shuffles, keys):
        first = group[0]  # A wrong mask comes before a shuffle that suffers from it.
        message, notes, callers = _explained(first, prod(evidence.shape.block))
        count = sum(finding.count for finding in group if finding.problem == first.problem)
        accesses = tuple(caller.access for caller in callers)
        message = f"{callers[0].who} {message}"
        yield Diagnostic(message, callers[0].span, "warp-mask", "error", tuple(notes), count, accesses)


def _explained(finding: Finding, threads: int) -> tuple[str, list[str], list[AccessEvent]]:
    """What a thread did, the notes, and the calls that are involved, with that thread's first."""
    event, other, mask = finding.event, finding.other, f"{finding.address:#010x}"
    if finding.problem == Problem.NOT_IN_MASK:
        message = f"is lane {event.lane}, but calls this with the mask {mask}, which leaves it out"
        fix = "a mask needs a bit for every lane that calls: 0xffffffff is the whole warp"
        return message, [fix], [event]
    if finding.problem == Problem.LANE_MISSING:
        message = f"calls this with the mask {mask}, but lane {other.lane}, which that names,"
        fix = "have every lane call it, or get the mask before the branch with __ballot_sync"
        if other.span == event.span:
            return f"{message} has another mask", [fix], [event, other]
        notes = [shown(f"lane {other.lane} waits", other.span), fix]
        return f"{message} waits on line {other.access.line} instead", notes, [event, other]
    source = other.offset % WARP_SIZE
    is_past_end = other.rank - other.lane + source >= threads
    why = "which the block does not have" if is_past_end else "which is not taking part"
    fix = "have every lane of a full warp take part, with a value such as 0 if it has none"
    return f"shuffles from lane {source}, {why}", [use_of(event), fix], [other]
