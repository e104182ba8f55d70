"""The tallies of a launch's sites, gathered by the places in the source that they stand for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ...backends.cpu.layout import Site
from ...diagnostics import Source, Span
from ...ir.nodes import WARP_SIZE, Shape
from ...runtime.arguments.memory import Array
from ...runtime.faults import position
from ...runtime.shapes import Configuration
from .records import MemorySpace, TallyKind
from .steps import ActiveStep

Counted = list[tuple[Site, Any]]  # Each with a `TALLY`.


@dataclass(frozen=True, slots=True)
class Request:
    """One request of one warp. `addresses` is by lane. Only lanes that go `together` can conflict."""

    block: Shape
    warp: int
    unit: int
    addresses: dict[int, int]
    together: list[int]
    cost: int
    ideal: int


@dataclass(frozen=True, slots=True)
class MemoryUse:
    """One access in the source. A request costs sectors in global memory, and turns in the other spaces."""

    line: int
    text: str
    space: str
    action: str
    requests: int
    per_request: float
    ideal: float
    _bytes: int = field(repr=False)  # That its threads asked for.
    _pieces: int = field(repr=False)  # That a struct is copied in, if it is one.
    _worst: Request = field(repr=False)

    @property
    def ratio(self) -> float:
        """The cost over the ideal: 1 is perfect. In shared memory, N is an N-way bank conflict."""
        return self.per_request / self.ideal


@dataclass(frozen=True, slots=True)
class LineUse:
    """One line of the source. `active_lanes` is the mean, over the times that a warp ran any of it."""

    line: int
    text: str
    active_lanes: float
    branches: int
    divergent_branches: int
    operations: int
    accesses: tuple[MemoryUse, ...]
    _source: Source = field(repr=False)
    _runs: float = field(repr=False)


@dataclass(frozen=True, slots=True)
class Counts:
    """What a profile found. `is_cut_short` if a block was stopped; `is_in_order` if the first were run."""

    lines: tuple[LineUse, ...]
    steps: tuple[ActiveStep, ...]
    blocks_run: int
    is_cut_short: bool
    is_in_order: bool


def lines_from(
    sites: Sequence[Site], tallies: Array, scale: float, shape: Configuration
) -> tuple[LineUse, ...]:
    """Sums the tallies by line, times `scale`. A function that was inlined twice is still one place."""
    by_line: dict[tuple[Source, int], Counted] = defaultdict(list)
    accesses: dict[tuple[Span, str, MemorySpace], Counted] = defaultdict(list)
    for site, by_space in zip(sites, tallies, strict=True):
        for space, tally in zip(MemorySpace, by_space, strict=False):
            if not (site.span and tally["requests"]):
                continue
            by_line[site.span.source, site.span.line].append((site, tally))
            if site.kind != "note":
                accesses[site.span, site.kind, space].append((site, tally))

    uses: dict[tuple[Source, int], list[MemoryUse]] = defaultdict(list)
    for (span, action, space), counted in accesses.items():
        uses[span.source, span.line].append(_memory_use(span, action, space, counted, scale, shape))
    places = sorted(by_line, key=lambda place: (place[0].name, place[1]))
    return tuple(_line_use(*place, by_line[place], uses[place], scale) for place in places)


def _total(counted: Counted, name: str, *kinds: TallyKind) -> int:
    """The sum of one field, over the tallies of these kinds, or of all kinds."""
    return sum(int(tally[name]) for _, tally in counted if not kinds or tally["kind"] in kinds)


def _line_use(source: Source, line: int, counted: Counted, uses: list[MemoryUse], scale: float) -> LineUse:
    # A line that only continues a statement is measured by whatever it has.
    kinds = [TallyKind.STATEMENT] if _total(counted, "requests", TallyKind.STATEMENT) else []
    runs = _total(counted, "requests", *kinds)
    operations = sum(site.width * int(tally["lanes"]) for site, tally in counted if site.kind == "note")
    return LineUse(
        line,
        source.line(line),
        _total(counted, "lanes", *kinds) / runs,
        round(scale * _total(counted, "requests", TallyKind.BRANCH)),
        round(scale * _total(counted, "cost", TallyKind.BRANCH)),
        round(scale * operations),
        tuple(uses),
        source,
        scale * runs,
    )


def _memory_use(
    span: Span, action: str, space: MemorySpace, counted: Counted, scale: float, shape: Configuration
) -> MemoryUse:
    requests = _total(counted, "requests")
    worst = max((tally for _, tally in counted), key=lambda tally: tally["worst_cost"] / tally["worst_ideal"])
    return MemoryUse(
        span.line,
        " ".join(span.text.split()),
        space.name.lower(),
        action,
        round(scale * requests),
        _total(counted, "cost") / requests,
        _total(counted, "ideal") / requests,
        round(scale * sum(site.unit * int(tally["lanes"]) for site, tally in counted)),
        sum("copy" in site.marks for site, _ in counted),
        _request(worst, shape),
    )


def _request(tally: Any, shape: Configuration) -> Request:
    """The worst request that a tally has seen."""

    def lanes(name: str) -> list[int]:
        return [lane for lane in range(WARP_SIZE) if tally[name] >> lane & 1]

    return Request(
        position(int(tally["worst_block"]), shape.grid),
        int(tally["worst_warp"]),
        int(tally["unit"]),
        {lane: int(tally["worst_addresses"][lane]) for lane in lanes("worst_lanes")},
        lanes("worst_together"),
        int(tally["worst_cost"]),
        int(tally["worst_ideal"]),
    )
