"""A benchmark's result: a table that a notebook displays as a plot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from ...backends.cpu.layout import WORTH_SHARING
from ...interrupts import interrupts_deferred
from ...measure.timing import Timing
from ...measure.variants import SPREAD
from ...runtime.cores import device_name
from ...wording import columns
from .figures import compile_text, factor_text, label_text, png_of, rounded, seconds_text, spread, time_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHORTEST_TELLING_LAUNCH = 200e-6  # In seconds. A shorter launch is mostly overhead.
MOST_DIFFERENCES = 4


class Speedups:
    """How much faster each way of running a launch is than plain loops on one core.

    A notebook displays it as a plot, and `print` as a table. Each of `rows` has:

        label            what was run
        seconds          the median of its `times`
        speedup          the first row's seconds over its own
        times            the seconds of each run
        compile_seconds  what compiling it took, or None for Python
        is_estimate      whether only the grid's first blocks were timed
        agrees           whether its result is the launch's, or None if they could not be compared
        difference       the first element that differs, in words
        kind             "baseline", "kernel", "other kernel", "python", "numba", "device" or "with copies"
        value            in a sweep, that of the variable
    """

    def __init__(
        self, title: str, rows: Sequence[Timing], swept: str = "", has_each_pass: bool = False
    ) -> None:
        self.rows = tuple(rows)
        self._title, self._swept, self._device = title, swept, device_name()
        self._has_each_pass = has_each_pass

    def __repr__(self) -> str:
        cells = [("", "time", "speedup", "most runs", "compile")]
        for row in self.rows:
            usual = " to ".join(map(seconds_text, spread(row)))
            cells.append((self._name(row), time_text(row), factor_text(row), usual, compile_text(row)))
        lines = [f"  {line}" for line in columns(cells)]
        return "\n".join([f"{self._title} on the {self._device}", *lines, *self._warnings(), *self._notes()])

    def plot(self) -> Figure:
        """A new matplotlib figure, which pyplot does not know of. Its `savefig` writes it to a file."""
        with interrupts_deferred():
            from .plots import draw

        return draw(self.rows, self._title, self._device, self._swept, self._warnings(), self._notes())

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return png_of(self.plot)

    def _name(self, row: Timing) -> str:
        label = label_text(row.label)
        return f"{self._swept} = {row.value}: {label}" if self._swept else label

    def _warnings(self) -> Iterator[str]:
        differing = [row for row in self.rows if row.agrees is False]
        for row in differing[:MOST_DIFFERENCES]:
            yield f"{self._name(row)} gives a different result: {row.difference}"
        if len(differing) > MOST_DIFFERENCES:
            yield f"So do {len(differing) - MOST_DIFFERENCES} more."

    def _notes(self) -> Iterator[str]:
        if any(
            row.agrees is False and row.kind in ("baseline", "kernel", "numba", "device") for row in self.rows
        ):
            yield "One kernel with two results may have a race, or depend on its shape or its atomics' order."
        unjudged = [row for row in self.rows if row.agrees is None and row.kind in ("other kernel", "python")]
        if labels := dict.fromkeys(label_text(row.label) for row in unjudged):
            yield f"Not compared, as no result has the size of the kernel's: {'; '.join(labels)}"
        if gains := [row.seconds / ours.seconds for ours, row in pairwise(self.rows) if row.kind == "numba"]:
            gain = "" if self._swept else f" Our passes and lanes are {rounded(gains[0])} times as fast."
            yield f"Numba runs the kernel's Python translation, one thread at a time on each core.{gain}"
        if any(row.kind == "device" for row in self.rows):
            yield "A device times its kernel by its own events. Its copies include allocating its memory."
        if self._has_each_pass:
            yield "Each row adds a pass to those above. One that changes no machine code has no row."
        if any(row.is_estimate for row in self.rows):
            mark = "~, or a hollow point," if self._swept else "~"
            yield f"{mark} is an estimate from the grid's first blocks, as all of them would take too long."
        before_sharing = [row for row, below in pairwise(self.rows) if below.label.startswith(SPREAD)]
        if max(row.seconds for row in self.rows if row.kind == "baseline") < SHORTEST_TELLING_LAUNCH:
            yield "This launch is too short to gain much; try larger arrays."
        elif any(row.seconds < WORTH_SHARING for row in before_sharing):
            yield "This launch is too short for more cores to help; try larger arrays."
