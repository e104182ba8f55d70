"""A profile's result, as data and as text. `page.py` has the form that a notebook shows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

from ...diagnostics import Source
from ...ir.nodes import WARP_SIZE
from ...measure.replay import Invocation
from ...observers.profile.counts import LineUse, MemoryUse
from ...observers.profile.profiler import count_launch
from ...wording import columns
from .words import MODELLED, amount, branching, cost, label, likely_cause

LONGEST_GAP = 3  # Of lines that never ran, in a stretch of source that is shown whole.


class Profile:
    """How a launch would use a GPU's memory and warps. These are modelled counts, not timings.

    A notebook displays it as annotated source with pictures, and `print` as text.

        accesses             each with line, text, space, action, requests, per_request, ideal and ratio
        lines                each with line, text, active_lanes, branches, divergent_branches and operations
        operations           floating-point ones, in the whole launch
        operations_per_byte  for each byte of global memory that threads ask for, or None if they ask for none
        is_sampled           whether only `blocks_run` of the blocks were run, and the totals scaled up
        rivals               the profile of each launch that it is compared with
    """

    def __init__(self, title: str, launch: Invocation, rivals: Sequence[tuple[str, Invocation]] = ()) -> None:
        self._title, self._shape = title, launch.shape
        spans = (each.span for each in launch.kernel.program.all_functions)
        self._headings = [(each.source, each.line) for each in spans if each and not each.source.is_library]
        self._counts = counts = count_launch(launch)
        self.lines, self.blocks_run = counts.lines, counts.blocks_run
        self.accesses = tuple(each for line in self.lines for each in line.accesses)
        self.is_sampled = counts.is_cut_short or self.blocks_run < prod(launch.shape.grid)
        self.operations = sum(each.operations for each in self.lines)
        asked_for = sum(each._bytes for each in self._in("global"))
        self.operations_per_byte = self.operations / asked_for if asked_for else None
        self.rivals = tuple(Profile(*each) for each in rivals)

    def __repr__(self) -> str:
        everyone = (self, *self.rivals)
        rows = [("", *(each._title for each in everyone)), *self._summary()]
        parts = ["\n".join([*columns(rows), *self._notes()]), *("\n".join(each._text()) for each in everyone)]
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        from .page import page

        return page(self)

    def _in(self, space: str) -> list[MemoryUse]:
        return [each for each in self.accesses if each.space == space]

    def _summary(self) -> list[tuple[str, ...]]:
        """A row for each figure that any of the launches has, with a column for each launch."""
        figures = [each._figures() for each in (self, *self.rivals)]
        names = [name for name in figures[0] if any(each[name] for each in figures)]
        return [(name, *(each[name] or "none" for each in figures)) for name in names]

    def _figures(self) -> dict[str, str]:
        def total(number: float) -> str:
            return f"{'~' * self.is_sampled}{number:,.0f}" if number else ""

        figures = {}
        for space, unit in ("global", "sectors"), ("shared", "turns"), ("constant", "turns"):
            requests = sum(each.requests for each in self._in(space))
            paid = sum(each.requests * each.per_request for each in self._in(space))
            ideal = sum(each.requests * each.ideal for each in self._in(space))
            each_request = f"{amount(paid / requests)} (ideal {amount(ideal / requests)})" if requests else ""
            figures[f"{space} memory: {unit} per request"] = each_request
            figures[f"{space} memory: {unit} in all"] = total(paid)
        runs, branches = sum(each._runs for each in self.lines), sum(each.branches for each in self.lines)
        lanes = sum(each._runs * each.active_lanes for each in self.lines)
        divergent = sum(each.divergent_branches for each in self.lines)
        return figures | {
            "active lanes": f"{amount(lanes / runs)} of {WARP_SIZE}" if runs else "",
            "divergent branches": f"{amount(100 * divergent / branches)}%" if branches else "",
            "floating-point operations": total(self.operations),
            "operations per byte": amount(self.operations_per_byte) if self.operations_per_byte else "",
        }

    def _notes(self) -> Iterator[str]:
        yield MODELLED
        for each in (self, *self.rivals):
            blocks, which = prod(each._shape.grid), "the first " * each._counts.is_in_order
            if each._counts.is_cut_short:
                yield f"{each._title} has such long blocks that it was stopped: ~ counts only what ran."
            elif each.is_sampled:
                sample = f"{which}{each.blocks_run:,} of its {blocks:,} blocks"
                yield f"{each._title} was sampled: ~ is scaled up from {sample}."

    def _listing(self) -> Iterator[tuple[Source, int, LineUse | None] | None]:
        """The lines that ran, with their functions' first lines and closing braces. None stands for a gap."""
        uses = {(each._source, each.line): each for each in self.lines}
        latest, last = None, 0
        for source, line in sorted({*uses, *self._headings}, key=lambda place: (place[0].name, place[1])):
            if source is not latest or line - last > LONGEST_GAP + 1:
                yield from [None] * bool(latest)
                latest, last = source, line - 1
            while line + 1 < len(source.line_starts) and source.line(line + 1).strip() == "}":
                line += 1
            yield from ((source, each, uses.get((source, each))) for each in range(last + 1, line + 1))
            last = max(last, line)

    def _text(self) -> Iterator[str]:
        yield f"{self._title}\n line lanes"
        for entry in self._listing():
            if not entry:
                yield "  ..."
                continue
            source, line, use = entry
            text = source.line(line).expandtabs(4)
            yield f"{line:5} {amount(use.active_lanes) if use else '':>5} | {text}".rstrip()
            margin = " " * 12 + "| " + " " * (len(text) - len(text.lstrip()) + 2)
            if use and use.divergent_branches:
                yield f"{margin}^ {branching(use)}"
            for each in use.accesses if use else ():
                yield f"{margin}^ {label(each)}: {cost(each)}. {likely_cause(each)}".rstrip()
