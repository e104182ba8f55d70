"""A benchmark's result: a table that a notebook displays as a plot."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..runtime.benchmark import Rival, Timing, time_launch
from ..runtime.cores import device_name
from ..runtime.kernel import Launch
from .wording import shape_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BASELINE_COLOUR, KERNEL_COLOUR, RIVAL_COLOUR, FAINT_COLOUR = "#9aa3ad", "#2f7ed8", "#e8912d", "#59636e"
LONGEST_LABEL = 40
SHORTEST_TELLING_LAUNCH = 200e-6  # Seconds.
PIXELS_PER_INCH = 96


class Speedups:
    """How much faster each way of running a launch is than plain loops on one core.

    Each of `rows` has `label`, `seconds`, `speedup` and `is_estimate`.
    """

    def __init__(self, title: str, own: Sequence[Timing], rivals: Sequence[Timing] = ()) -> None:
        self.rows = (*own, *rivals)
        self._title, self._device = title, device_name()
        self._colours = [BASELINE_COLOUR] + [KERNEL_COLOUR] * (len(own) - 1) + [RIVAL_COLOUR] * len(rivals)

    def __repr__(self) -> str:
        width = max(len(_label(row)) for row in self.rows)
        lines = [f"  {_label(row):{width}}  {_time(row):>9}  {_factor(row):>7}" for row in self.rows]
        return "\n".join([f"{self._title} on the {self._device}", *lines, *self._notes()])

    def plot(self) -> Figure:
        """A new matplotlib figure, which pyplot does not know of. Its `savefig` writes it to a file."""
        from matplotlib import style
        from matplotlib.figure import Figure

        notes, places = self._notes(), range(len(self.rows))
        with style.context(["default", {"text.parse_math": False}]):
            figure = Figure((7.5, 1.2 + 0.38 * len(self.rows) + 0.16 * len(notes)), layout="constrained")
            figure.suptitle(self._title, fontweight="bold", x=0.01, horizontalalignment="left")
            axes = figure.subplots()
            bars = axes.barh(places, [row.speedup for row in self.rows], height=0.68, color=self._colours)
            axes.bar_label(bars, [f"{_factor(row)}  ({_time(row)})" for row in self.rows], padding=5)
            axes.set_yticks(places, [_label(row) for row in self.rows])
            axes.set_xlim(0, 1.4 * max(row.speedup for row in self.rows))
            axes.set_xlabel(f"speedup on the {self._device}")
            axes.invert_yaxis()
            axes.tick_params(axis="y", length=0)
            axes.spines[["top", "right"]].set_visible(False)
            if notes:
                figure.supxlabel("\n".join(notes), x=0.01, ha="left", fontsize="small", color=FAINT_COLOUR)
        return figure

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """At twice the size that it is shown, for sharp screens, and on white, for dark themes."""
        figure, file = self.plot(), io.BytesIO()
        figure.savefig(file, format="png", dpi=2 * PIXELS_PER_INCH, facecolor="white", transparent=False)
        return file.getvalue(), {"width": round(figure.get_figwidth() * PIXELS_PER_INCH)}

    def _notes(self) -> list[str]:
        notes = []
        if any(row.is_estimate for row in self.rows):
            notes.append("~ is an estimate from the grid's first blocks, as all of them would take too long.")
        if self.rows[0].seconds < SHORTEST_TELLING_LAUNCH:
            notes.append("This launch is too short to gain much; try larger arrays.")
        return notes


def compare(launch: Launch, arguments: Sequence[Any], rivals: Sequence[Rival] = ()) -> Speedups:
    timings = time_launch(launch, arguments, rivals)
    own = len(timings) - len(rivals)
    title = f"{launch._kernel.name}[{shape_text(launch._shape.grid)}, {shape_text(launch._shape.block)}]"
    return Speedups(title, timings[:own], timings[own:])


def _label(row: Timing) -> str:
    return row.label if len(row.label) <= LONGEST_LABEL else row.label[: LONGEST_LABEL - 3] + "..."


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:#.3g}" if number >= 1 else f"{number:.2g}"


def _factor(row: Timing) -> str:
    return f"{_rounded(row.speedup)}x"


def _time(row: Timing) -> str:
    scale, unit = (1, "s") if row.seconds >= 1 else (1e3, "ms") if row.seconds >= 1e-3 else (1e6, "µs")
    return f"{'~' * row.is_estimate}{_rounded(row.seconds * scale)} {unit}"
