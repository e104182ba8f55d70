"""What a profile says, as text or as HTML: a summary, some notes, and a listing of each launch."""

from collections.abc import Iterator, Sequence
from math import prod

from ...diagnostics import Source
from ...ir.nodes import WARP_SIZE
from ...measure.replay import Invocation
from ...observers.profile.counts import Counts, LineUse
from .words import amount

LONGEST_GAP = 3  # Up to this many lines in a row that never ran are still listed.


class ProfiledLaunch:
    """The counts of one launch, with their totals. It does not keep the launch's arrays alive."""

    def __init__(self, title: str, launch: Invocation, counts: Counts) -> None:
        self.title, self.shape, self.counts = title, launch.shape, counts
        spans = (function.span for function in launch.kernel.program.all_functions)
        self._headings = [(span.source, span.line) for span in spans if span and not span.source.is_library]
        self.accesses = tuple(use for line in counts.lines for use in line.accesses)
        self.is_sampled = counts.is_cut_short or counts.blocks_run < prod(launch.shape.grid)
        self.operations = sum(line.operations for line in counts.lines)
        asked_for = sum(use._bytes for use in self.accesses if use.space == "global")
        self.operations_per_byte = self.operations / asked_for if asked_for else None

    def figures(self) -> dict[str, str]:
        """Its column of the summary. A figure that it does not have is empty."""
        mark = "~" if self.is_sampled else ""
        figures = {}
        for space, unit in ("global", "sectors"), ("shared", "turns"), ("constant", "turns"):
            uses = [use for use in self.accesses if use.space == space]
            requests = sum(use.requests for use in uses)
            paid = sum(use.requests * use.per_request for use in uses)
            ideal = sum(use.requests * use.ideal for use in uses)
            mean = f"{amount(paid / requests)} (ideal {amount(ideal / requests)})" if requests else ""
            figures[f"{space} memory: {unit} per request"] = mean
            figures[f"{space} memory: {unit} in all"] = f"{mark}{paid:,.0f}" if paid else ""
        runs = sum(line._runs for line in self.counts.lines)
        lanes = sum(line._runs * line.active_lanes for line in self.counts.lines)
        branches = sum(line.branches for line in self.counts.lines)
        divergent = sum(line.divergent_branches for line in self.counts.lines)
        return figures | {
            "active lanes": f"{amount(lanes / runs)} of {WARP_SIZE}" if runs else "",
            "divergent branches": f"{amount(100 * divergent / branches)}%" if branches else "",
            "floating-point operations": f"{mark}{self.operations:,}" if self.operations else "",
            "operations per byte": amount(self.operations_per_byte) if self.operations_per_byte else "",
        }

    def listing(self) -> Iterator[tuple[int, str, LineUse | None] | None]:
        """The number, text and counts of each line to list, with None where lines are left out.

        Those are the lines that ran, the first line of each function, and the closing braces after them.
        """
        uses = {(use._source, use.line): use for use in self.counts.lines}
        current: Source | None = None
        listed_to = 0
        for source, line in sorted({*uses, *self._headings}, key=lambda place: (place[0].name, place[1])):
            if source is not current or line - listed_to > LONGEST_GAP + 1:
                if current:
                    yield None
                current, listed_to = source, line - 1
            while line + 1 < len(source.line_starts) and source.line(line + 1).strip() == "}":
                line += 1
            for number in range(listed_to + 1, line + 1):
                yield number, source.line(number).expandtabs(4), uses.get((source, number))
            listed_to = max(listed_to, line)


def summary(launches: Sequence[ProfiledLaunch]) -> list[tuple[str, ...]]:
    """A row for each figure that any of the launches has, with a column for each launch."""
    columns = [launch.figures() for launch in launches]
    names = [name for name in columns[0] if any(column[name] for column in columns)]
    return [(name, *(column[name] or "none" for column in columns)) for name in names]


def notes(launches: Sequence[ProfiledLaunch]) -> Iterator[str]:
    yield "These counts are modelled from the addresses of a run on the CPU. They are not timings."
    for launch in launches:
        if launch.counts.is_cut_short:
            yield f"{launch.title} has such long blocks that it was stopped: ~ counts only what ran."
        elif launch.is_sampled:
            which = "the first " if launch.counts.is_in_order else ""
            sample = f"{which}{launch.counts.blocks_run:,} of its {prod(launch.shape.grid):,} blocks"
            yield f"{launch.title} was sampled: ~ is scaled up from {sample}."
