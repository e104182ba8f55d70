"""What the checker found, turned from stamps and addresses into threads and array elements."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, TypeVar

import numpy as np

from ...backends.cpu.layout import Manifest, Named, Site
from ...diagnostics import Access, Span
from ...ir.nodes import WARP_SIZE
from ...runtime.faults import VERBS, access_by, position, spelled, who
from ...runtime.shapes import Configuration
from .records import OFFSET_BITS, RANK_BITS, SITE_BITS, TIME_SHIFT, Found

Namer = Callable[[int, int, int], Named]  # From a tag, a base and the width of an access.
Item = TypeVar("Item")
WITH_A_DOUBT = (
    Found.DOUBT_USED,
    Found.MILD_ARITHMETIC,
    Found.GRAVE_ARITHMETIC,
)  # In place of a second stamp.


@dataclass(frozen=True, slots=True)
class Deed:
    """One thread at one site. `detail` is a doubt's offset or lane."""

    number: int  # The site's. They follow the order of the code.
    site: Site
    rank: int
    access: Access
    array: Named | None
    base: int
    detail: int

    @property
    def span(self) -> Span | None:
        return self.site.span

    @property
    def line(self) -> Hashable:
        return line_of(self.span)

    @property
    def lane(self) -> int:
        return self.rank % WARP_SIZE

    @property
    def who(self) -> str:
        return who(self.access)

    @property
    def thread(self) -> str:
        """`who`, for where the block has been said."""
        return self.who.partition(" of ")[0]

    @property
    def element(self) -> str:
        return spelled(self.access.array, self.access.index)

    @property
    def verb(self) -> str:
        return VERBS[self.site.kind]


@dataclass(frozen=True, slots=True)
class Finding:
    """`deed` came later than `other`. `address` is a mask, for a warp operation.

    `operands` are those of undefined arithmetic.
    """

    kind: Found
    count: int
    deed: Deed
    other: Deed
    address: int
    operands: tuple[int, int]


class Evidence:
    def __init__(
        self, table: np.ndarray[Any, Any], manifest: Manifest, shape: Configuration, starts: Any, named: Namer
    ) -> None:
        """`starts` has the time at which each turn of a block started."""
        self.sites, self.shape, self._starts, self._named = manifest.sites, shape, starts, named
        self.findings = [self._finding(*each) for each in np.sort(table, order="stamp").tolist()]

    def of(self, *kinds: Found) -> list[Finding]:
        return [each for each in self.findings if each.kind in kinds]

    def _finding(self, kind: int, count: int, stamp: int, other: int, address: int, *details: int) -> Finding:
        base, tag, other_base, other_tag, left, right = details
        time = stamp >> TIME_SHIFT
        deed = self._deed(stamp, time, base, tag, address - base)
        if kind in WITH_A_DOUBT:  # A doubt never leaves its block.
            half = 1 << OFFSET_BITS - 1
            offset = ((other >> TIME_SHIFT) + half) % (2 * half) - half
            earlier = self._deed(other, time, other_base, other_tag, offset)
        else:
            earlier = self._deed(other, other >> TIME_SHIFT, other_base, other_tag, address - other_base)
        return Finding(Found(kind), count, deed, earlier, address, (left, right))

    def _deed(self, stamp: int, time: int, base: int, tag: int, offset: int) -> Deed:
        number, rank = stamp >> RANK_BITS & (1 << SITE_BITS) - 1, stamp & (1 << RANK_BITS) - 1
        site, turn = self.sites[number], int(np.searchsorted(self._starts, time, "right")) - 1
        block = turn % prod(self.shape.grid)
        array = self._named(tag, base, site.width) if site.kind in VERBS else None
        access = access_by(
            site, position(rank, self.shape.block), position(block, self.shape.grid), array, offset
        )
        return Deed(number, site, rank, access, array, base, offset)


def times(findings: Sequence[Finding]) -> int:
    """A struct is copied member by member, but the source has one access."""
    counts: dict[Hashable, int] = {}
    for each in findings:
        places = (deed.span if "copy" in deed.site.marks else deed.number for deed in (each.deed, each.other))
        key = each.kind, *places
        counts[key] = max(counts.get(key, 0), each.count)
    return sum(counts.values())


def line_of(span: Span | None) -> Hashable:
    return span and (span.source.name, span.line)


def linked(items: Sequence[Item], ties: Callable[[Item], Iterable[Hashable]]) -> list[list[Item]]:
    """Groups of items that share a tie, or are joined by others that do. The order is kept."""
    groups: list[tuple[set[Hashable], list[int]]] = []
    for place, item in enumerate(items):
        own, members = set(ties(item)), [place]
        for theirs, others in [each for each in groups if not each[0].isdisjoint(own)]:
            groups.remove((theirs, others))
            own, members = own | theirs, members + others
        groups.append((own, sorted(members)))
    return [[items[place] for place in members] for members in sorted(members for _, members in groups)]


def listed(words: Iterable[object]) -> str:
    *others, last = map(str, dict.fromkeys(words))
    return f"{', '.join(others)} and {last}" if others else last


def same_for_lines(deeds: Iterable[Deed], *shown_already: Deed) -> list[str]:
    """A note that names the other lines of a report, if it has any."""
    lines = {deed.access.line or 0 for deed in deeds} - {deed.access.line for deed in shown_already}
    noun = "lines" if len(lines) > 1 else "line"
    return [f"the same goes for {noun} {listed(sorted(lines))}"] if lines else []


def use_of(deed: Deed) -> str:
    """A note that says where a doubtful value mattered."""
    how = f"is stored in {deed.element}" if deed.array else deed.site.text
    return f"what comes of it {how}, on line {deed.access.line}"


def shown(what: str, span: Span | None) -> str:
    """A note that points to a second place."""
    return f"{what} at {span}\n{span.excerpt()}" if span else what
