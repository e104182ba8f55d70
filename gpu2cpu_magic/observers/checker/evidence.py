"""What the checker found, turned from epochs and addresses into threads and array elements."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from math import prod

import numpy as np

from ...backends.cpu.layout import Manifest, Named, Site
from ...diagnostics import Access, Span
from ...ir.nodes import WARP_SIZE
from ...runtime.arguments.memory import Array
from ...runtime.faults import VERBS, access_by, position, spelled, who
from ...runtime.shapes import Configuration
from .records import OFFSET_BITS, RANK_BITS, SITE_BITS, TIME_SHIFT, Problem

Namer = Callable[[int, int, int], Named]  # From a tag, a base and the width of an access.
# These have a shadow value in place of a second epoch.
OF_SHADOW_VALUES = (Problem.UNWRITTEN_USED, Problem.MILD_ARITHMETIC, Problem.GRAVE_ARITHMETIC)


class AccessEvent:
    """An epoch, decoded: one thread at one site, which is usually an access to memory.

    Sites are numbered in the order of the code. `offset` is into the array, or is the lane that a shuffle
    read. `who`, `thread`, `verb` and `element` are the parts of a sentence about it.
    """

    def __init__(
        self, number: int, site: Site, rank: int, access: Access, array: Named | None, offset: int
    ) -> None:
        self.number, self.site, self.span, self.line = number, site, site.span, line_of(site.span)
        self.rank, self.lane = rank, rank % WARP_SIZE
        self.access, self.array, self.offset = access, array, offset
        self.space = array.space if array else None
        self.name = access.array or site.text or (site.span.text if site.span else "a variable")
        self.who = who(access)
        self.thread = f"thread ({','.join(map(str, access.thread))})"  # For where the block has been said.
        self.verb = VERBS.get(site.kind)
        self.element = spelled(access.array, access.index)


@dataclass(frozen=True, slots=True)
class Finding:
    """A problem at a pair of sites, with the details of the first of `count` times.

    It showed at `event`. `other` is the earlier access of a race, the origin of a bad value, or another
    thread that is involved. `address` is the mask of a warp operation, or the number that a note gave.
    `operands` are those of undefined arithmetic.
    """

    problem: Problem
    count: int
    event: AccessEvent
    other: AccessEvent
    address: int
    operands: tuple[int, int]

    @property
    def events(self) -> tuple[AccessEvent, AccessEvent]:
        return self.event, self.other

    @property
    def in_code_order(self) -> list[AccessEvent]:
        return sorted(self.events, key=lambda event: event.number)


class Evidence:
    """All the findings of a launch, in order of time. `turn_starts` has the time at which each turn began."""

    def __init__(
        self, table: Array, manifest: Manifest, shape: Configuration, turn_starts: Array, named: Namer
    ) -> None:
        self.sites, self.shape, self._turn_starts, self._named = manifest.sites, shape, turn_starts, named
        self.findings = [self._finding(*row) for row in np.sort(table, order="epoch").tolist()]

    def of(self, *problems: Problem) -> list[Finding]:
        return [finding for finding in self.findings if finding.problem in problems]

    def _finding(self, problem: int, count: int, epoch: int, other: int, address: int, *rest: int) -> Finding:
        """Decodes a row of `records.FINDING`."""
        base, tag, other_base, other_tag, left, right = rest
        time = epoch >> TIME_SHIFT
        event = self._event(epoch, time, base, tag, address - base)
        if problem in OF_SHADOW_VALUES:  # It has a signed offset for a time, but never leaves its block.
            half = 1 << OFFSET_BITS - 1
            offset = ((other >> TIME_SHIFT) + half) % (2 * half) - half
            earlier = self._event(other, time, other_base, other_tag, offset)
        else:
            earlier = self._event(other, other >> TIME_SHIFT, other_base, other_tag, address - other_base)
        return Finding(Problem(problem), count, event, earlier, address, (left, right))

    def _event(self, epoch: int, time: int, base: int, tag: int, offset: int) -> AccessEvent:
        number, rank = epoch >> RANK_BITS & (1 << SITE_BITS) - 1, epoch & (1 << RANK_BITS) - 1
        site = self.sites[number]
        turn = int(np.searchsorted(self._turn_starts, time, "right")) - 1
        block = position(turn % prod(self.shape.grid), self.shape.grid)
        array = self._named(tag, base, site.width) if site.kind in VERBS else None
        access = access_by(site, position(rank, self.shape.block), block, array, offset)
        return AccessEvent(number, site, rank, access, array, offset)


def line_of(span: Span | None) -> Hashable:
    """Tells a line apart from those of the same number in other files."""
    return span and (span.source.name, span.line)


def shown(what: str, span: Span | None) -> str:
    """A note that points to a second place."""
    return f"{what} at {span}\n{span.excerpt()}" if span else what
