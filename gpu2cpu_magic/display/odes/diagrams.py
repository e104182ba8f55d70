"""Draws the phased scheme: what each row of a block's threads is given, and when it does it."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..speedups.plots import FAINT, INK
from .plots import Heading, page, shortened

READ, WRITE, BIN, COUNT = "#9cc4f0", "#2f7ed8", "#f6cf9c", "#e8912d"
TASKS = {
    READ: "read the state, for slopes",
    WRITE: "write the state",
    BIN: "bin the state",
    COUNT: "add to the tables",
}
ROW, AROUND = 0.3, 1.35  # Inches.
BAR = 0.76  # Of a row's height.
LABEL_CHARACTERS = 40  # Across the longest bar.
FIRST_PHASE, SECOND_PHASE, MEMORY_TASK = 0.76, 0.24, 0.5  # Of a stage. They are not to scale.

Groups = Sequence[Sequence[str]]  # The variables of each row that computes.


def draw_phases(heading: Heading, groups: Groups, costs: Sequence[int], memory_rows: int) -> Figure:
    """Draws a row for each group and each memory row: its cost on the left, and its timeline on the right."""
    rows = len(groups) + memory_rows
    patches = [Patch(color=colour, label=label) for colour, label in TASKS.items()]
    barrier = Line2D([], [], color=INK, linestyle="", marker="|", markersize=12, label="barrier")
    with page(heading, AROUND + ROW * rows, [*patches, barrier]) as (figure, body):
        left, right = body.subplots(1, 2, sharey=True, width_ratios=[4, 5], squeeze=False)[0]
        left.set_yticks(range(rows), [f"row {row}" for row in range(rows)])
        left.set_ylim(rows - 0.4, -0.6)
        _draw_partition(left, groups, costs, memory_rows)
        _draw_timeline(right, groups, costs, memory_rows)
    return figure


def _draw_partition(axes: Axes, groups: Groups, costs: Sequence[int], memory_rows: int) -> None:
    indent = 0.02 * max(costs)
    for row, variables in enumerate(groups):
        axes.barh(row, costs[row], BAR, color=READ)
        axes.text(indent, row, _label(variables), va="center", fontsize=8.5)
    for row in range(len(groups), len(groups) + memory_rows):
        axes.text(indent, row, "memory warps", va="center", fontsize=8.5, color=FAINT, style="italic")
    axes.set(xlim=(0, max(costs)), xlabel="estimated cost, in additions")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_title("The partition", fontsize=10)


def _label(variables: Sequence[str]) -> str:
    """As many of the names as fit across a bar, and how many more there are."""
    for count in range(len(variables), 0, -1):
        more = f" and {len(variables) - count} more" if count < len(variables) else ""
        label = ", ".join(variables[:count]) + more
        if count > 1 and len(label) <= LABEL_CHARACTERS:
            return label
    return shortened(variables[0], LABEL_CHARACTERS - 12) + more


def _draw_timeline(axes: Axes, groups: Groups, costs: Sequence[int], memory_rows: int) -> None:
    """Draws the step that follows a time point. In each later stage, a memory row counts one variable."""
    sizes = [len(variables) for variables in groups]
    for stage in range(4):
        for row in range(len(groups)):
            axes.barh(row, FIRST_PHASE * costs[row] / max(costs), BAR, stage, color=READ)
            axes.barh(row, SECOND_PHASE * sizes[row] / max(sizes), BAR, stage + FIRST_PHASE, color=WRITE)
        for row in range(memory_rows):
            if (stage - 1) * memory_rows + row < sum(sizes):
                axes.barh(len(groups) + row, MEMORY_TASK, BAR, stage, color=COUNT if stage else BIN)
        for barrier in stage + FIRST_PHASE, stage + 1:
            axes.axvline(barrier, color=INK, linewidth=1, clip_on=False)
    axes.set_xticks([stage + 0.5 for stage in range(4)], [f"stage {stage}" for stage in range(4)])
    axes.set(xlim=(0, 4), xlabel="the step that follows a time point")
    axes.tick_params(length=0)
    axes.set_title("The phases", fontsize=10)
