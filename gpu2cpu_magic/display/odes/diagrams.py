"""Draws the phased scheme: what each row of a block's threads is given, and when it does it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..speedups.plots import FAINT, INK
from .plots import page, shortened

if TYPE_CHECKING:
    from ...ensembles.results import Phases

TASKS = {
    "slopes": ("#9cc4f0", "read the state, for slopes"),
    "write": ("#2f7ed8", "write the state"),
    "bin": ("#f6cf9c", "bin the state"),
    "count": ("#e8912d", "add to the tables"),
}
ROW, AROUND = 0.3, 1.35  # Inches.
LABEL_CHARACTERS = 40  # Across the longest bar.
FIRST_PHASE, SECOND_PHASE, MEMORY_TASK = 0.76, 0.24, 0.5  # Of a stage. They are not to scale.


def draw_phases(phases: Phases) -> Figure:
    groups, rows = phases.groups, len(phases.groups) + phases.memory_rows
    notes = [
        phases._how + ".",
        "A row is whole warps, and its lanes are trajectories. So all of a warp's lanes have the same task.",
    ]
    if (repeated := sum(each.cost for each in groups) / phases._cost - 1) >= 0.01:
        notes.append(
            f"Groups that need the same formula each work it out, which adds {repeated:.0%} to the cost."
        )
    with page(phases._title, notes, [], AROUND + ROW * rows) as (figure, body):
        left, right = body.subplots(1, 2, sharey=True, width_ratios=[4, 5], squeeze=False)[0]
        left.set_yticks(range(rows), [f"row {each}" for each in range(rows)])
        left.set_ylim(rows - 0.4, -0.6)
        _partition(left, phases)
        _timeline(right, phases)
        legend = [Patch(color=colour, label=label) for colour, label in TASKS.values()]
        handles = [
            *legend,
            Line2D([], [], color=INK, linestyle="", marker="|", markersize=12, label="barrier"),
        ]
        body.legend(
            handles=handles, loc="outside lower center", ncols=len(handles), frameon=False, fontsize=8.5
        )
    return figure


def _partition(axes: Axes, phases: Phases) -> None:
    most = max(each.cost for each in phases.groups)
    for row, group in enumerate(phases.groups):
        axes.barh(row, group.cost, 0.76, color=TASKS["slopes"][0])
        axes.text(0.02 * most, row, _names(group.variables), va="center", fontsize=8.5)
    for row in range(len(phases.groups), len(phases.groups) + phases.memory_rows):
        axes.text(0.02 * most, row, "memory warps", va="center", fontsize=8.5, color=FAINT, style="italic")
    axes.set(xlim=(0, most), xlabel="estimated cost, in additions")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_title("The partition", fontsize=10)


def _names(variables: tuple[str, ...]) -> str:
    for count in range(len(variables), 1, -1):
        more = len(variables) - count
        if len(label := ", ".join(variables[:count]) + f" and {more} more" * bool(more)) <= LABEL_CHARACTERS:
            return label
    return shortened(variables[0], LABEL_CHARACTERS - 12) + f" and {len(variables) - 1} more" * (
        len(variables) > 1
    )


def _timeline(axes: Axes, phases: Phases) -> None:
    """The step that follows a time point. In each of its later stages, a memory row counts one variable."""
    groups = phases.groups
    most, largest = max(each.cost for each in groups), max(len(each.variables) for each in groups)
    variables = sum(len(each.variables) for each in groups)

    def task(name: str, row: int, start: float, length: float) -> None:
        axes.barh(row, length, 0.76, start, color=TASKS[name][0])

    for stage in range(4):
        for row, group in enumerate(groups):
            task("slopes", row, stage, FIRST_PHASE * group.cost / most)
            task("write", row, stage + FIRST_PHASE, SECOND_PHASE * len(group.variables) / largest)
        for row in range(phases.memory_rows):
            if (stage - 1) * phases.memory_rows + row < variables:
                task("count" if stage else "bin", len(groups) + row, stage, MEMORY_TASK)
        for at in stage + FIRST_PHASE, stage + 1:
            axes.axvline(at, color=INK, linewidth=1, clip_on=False)
    axes.set_xticks([each + 0.5 for each in range(4)], [f"stage {each}" for each in range(4)])
    axes.set(xlim=(0, 4), xlabel="the step that follows a time point")
    axes.tick_params(length=0)
    axes.set_title("The phases", fontsize=10)
