"""Gathers the findings that come of one mistake, and writes the notes that sum such a group up."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal, TypeVar

from ....wording import plural, series
from ..evidence import AccessEvent, Finding

Item = TypeVar("Item")
Severity = Literal["error", "warning"]


def grouped(items: Sequence[Item], keys: Callable[[Item], Iterable[Hashable]]) -> list[list[Item]]:
    """The connected components of the items, where two are joined if they share a key. Order is kept."""
    groups: list[tuple[set[Hashable], list[int]]] = []  # The keys of each, and its items' places.
    for place, item in enumerate(items):
        own, members = set(keys(item)), [place]
        for theirs, others in [group for group in groups if not group[0].isdisjoint(own)]:
            groups.remove((theirs, others))
            own, members = own | theirs, members + others
        groups.append((own, sorted(members)))
    return [[items[place] for place in members] for members in sorted(members for _, members in groups)]


def times(findings: Sequence[Finding]) -> int:
    """How often a mistake was made. A struct is copied member by member, but that counts as one access."""
    counts: dict[Hashable, int] = {}
    for finding in findings:
        places = (event.span if "copy" in event.site.marks else event.number for event in finding.events)
        key = finding.problem, *places
        counts[key] = max(counts.get(key, 0), finding.count)
    return sum(counts.values())


def numbered_lines(lines: Sequence[int]) -> str:
    """Such as "lines 3 and 5"."""
    return f"{plural(len(lines), 'line')} {series(dict.fromkeys(lines))}"


def same_for_lines(events: Iterable[AccessEvent], *shown: AccessEvent) -> list[str]:
    """A note that names the lines of a group that its report has not shown, if there are any."""
    lines = {event.access.line or 0 for event in events} - {event.access.line for event in shown}
    return [f"the same goes for {numbered_lines(sorted(lines))}"] if lines else []


def same_for_arrays(events: Iterable[AccessEvent], *shown: AccessEvent) -> list[str]:
    """A note that names the arrays of a group that its report has not shown, if there are any."""
    known = {event.access.array for event in shown}
    arrays = dict.fromkeys(event.access.array for event in events if event.access.array not in known)
    return [f"the same goes for {series(arrays)}"] if arrays else []


def use_of(event: AccessEvent) -> str:
    """A note that says where an unwritten or undefined value mattered."""
    how = f"is stored in {event.element}" if event.array else event.site.text
    return f"it, or a value computed from it, {how} on line {event.access.line}"
