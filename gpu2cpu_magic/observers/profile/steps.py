"""Which threads of the first block are active at each step, from the lines that each of its warps ran."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from ...backends.cpu.layout import Site
from ...ir.nodes import WARP_SIZE
from ...runtime.arguments.memory import Array
from .records import MOST_STEPS

# How many barriers have been passed, a site, and how often the warp has been there since the last of them.
Moment = tuple[int, int, int]
START = (-1, -1, -1)


@dataclass(frozen=True, slots=True)
class ActiveStep:
    """Lines that run one after another in the same `threads`, which has a bit for each.

    A step with no lines stands for all that was not recorded.
    """

    lines: tuple[int, ...]
    threads: int


def steps_from(sites: Sequence[Site], warps: Sequence[Array]) -> tuple[ActiveStep, ...]:
    """Merges the warps' records into one list of steps, which keeps the order of each warp.

    Warps run apart between barriers, so equal moments are matched up. `following` is a linked list. A
    moment that no earlier warp had goes in straight after the one before it in its own warp.
    """
    following: dict[Moment, Moment | None] = {START: None}
    threads: dict[Moment, int] = defaultdict(int)
    unfinished = set()  # Where a warp's record is full, and nothing more is known.
    for number, steps in enumerate(warps):
        latest = START
        for moment, lanes in _moments(steps):
            if moment not in following:
                following[moment], following[latest] = following[latest], moment
            threads[moment] |= lanes << number * WARP_SIZE
            latest = moment
        if len(steps) == MOST_STEPS:
            unfinished.add(latest)

    merged, latest = [], START
    while latest not in unfinished and (after := following[latest]):
        merged.append(after)
        latest = after
    merged.sort(key=lambda moment: moment[0])  # By barrier.
    found = [
        ActiveStep(
            tuple(dict.fromkeys(span.line for _, site, _ in alike if (span := sites[site].span))), active
        )
        for active, alike in groupby(merged, threads.__getitem__)
    ]
    return (*found, ActiveStep((), 0)) if unfinished else tuple(found)


def _moments(steps: Array) -> Iterator[tuple[Moment, int]]:
    """The moment and the lanes of each step in a warp's record."""
    visits: Counter[tuple[int, int]] = Counter()
    for barriers, site, lanes in steps.tolist():
        visits[barriers, site] += 1
        yield (barriers, site, visits[barriers, site]), lanes
