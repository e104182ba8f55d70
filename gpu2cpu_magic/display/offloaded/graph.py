"""Draws a call: its tasks and the arrays that pass between them, beside the ways that each was tried."""

from __future__ import annotations

from textwrap import wrap
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Rectangle

from ...wording import counted
from ..speedups.figures import label_text
from ..speedups.plots import COLOURS, FAINT, INK, NOTE, NOTE_CHARACTERS, STYLE, WIDTH
from .summary import CallSummary, TaskRow

# In inches, from the top left.
TOP, LEFT, RIGHT, BOX, GAP, INDENT, TRIAL = 0.7, 1.0, 3.7, 0.62, 0.16, 0.1, 0.19
BARS, LONGEST_BAR = 5.95, 1.1
MOST_TASKS = 24
ARROW: dict[str, Any] = {"arrowstyle": "-|>", "mutation_scale": 9, "color": FAINT, "linewidth": 0.9}
BEHIND_LABEL = {"facecolor": "white", "edgecolor": "none", "pad": 1}


def _colour(target: str) -> str:
    if target in ("sequential", "host", ""):
        return COLOURS["baseline"]
    return COLOURS["kernel" if target == "cpu" else "device"]


class _Drawing:
    """Draws from the top down. `y` is how far it has come."""

    def __init__(self, shown: list[TaskRow], axes: Axes) -> None:
        self.shown, self.axes, self.y = shown, axes, TOP
        self.middles: dict[TaskRow, tuple[float, float]] = {}  # Of each box's left side.

    def text(self, x: float, y: float, words: str, **looks: Any) -> None:
        self.axes.text(x, y, words, va="center", **looks)

    def tasks_in(self, outer: TaskRow) -> None:
        for task in outer.inside:
            if task in self.shown:
                self.task(task)

    def task(self, task: TaskRow) -> None:
        """Draws a task's box, or a dashed frame around the tasks inside it."""
        top, left, right = self.y, LEFT + task.depth * INDENT, RIGHT - task.depth * INDENT
        height = self.trials(task, top)
        looks: dict[str, Any]
        self.text(left + 0.1, top + 0.14, task.title, weight="bold")
        if any(inner in self.shown for inner in task.inside):
            self.y += max(0.3, height + GAP)
            self.tasks_in(task)
            bottom, looks = self.y - GAP / 2, {"facecolor": "none", "edgecolor": FAINT, "linestyle": "dashed"}
            self.y = bottom + GAP
        else:
            self.text(left + 0.1, top + 0.32, task.where, size=8.5)
            if task.runs:
                figures = f"{counted(task.runs, 'run')}, {task.time}, {task.share} of the time"
                self.text(left + 0.1, top + 0.49, figures, size=8.5, color=FAINT)
            colour = _colour(task.target)
            bottom, looks = top + BOX, {"facecolor": colour + "26", "edgecolor": colour}
            self.y, self.middles[task] = top + max(BOX, height) + GAP, (left, top + BOX / 2)
        corners = "round,pad=0,rounding_size=0.06"
        self.axes.add_patch(FancyBboxPatch((left, top), right - left, bottom - top, corners, **looks))

    def trials(self, task: TaskRow, top: float) -> float:
        """Draws a line for each trial, with a bar if the task is a nest. It gives their height."""
        longest = max((trial.seconds for trial in task.trials), default=0)
        for at, trial in enumerate(task.trials):
            y, end = top + (at + 0.5) * TRIAL, BARS
            looks = {"weight": "bold", "color": INK} if trial.is_chosen else {"color": FAINT}
            if task.is_nest:
                length = LONGEST_BAR * trial.seconds / longest
                colour = _colour(trial.target) + ("" if trial.is_chosen else "55")
                self.axes.add_patch(Rectangle((BARS, y - 0.06), length, 0.12, facecolor=colour))
                end += length + 0.05
            self.text(BARS - 0.08, y, trial.short_label, ha="right", size=8.5, **looks)
            self.text(end, y, trial.time, size=8.5, **looks)
        return len(task.trials) * TRIAL

    def edge(self, start: TaskRow, end: TaskRow, names: str) -> None:
        """Draws an arrow, which bends further to the left the more boxes it passes."""
        order = list(self.middles)
        steps = order.index(end) - order.index(start)
        (x0, y0), (x1, y1) = self.middles[start], self.middles[end]
        reach = 0.22 + 0.25 * (abs(steps) - 1) + (0.35 if steps < 0 else 0)
        reach = min(reach + x0 - LEFT, LEFT - 0.3)
        if steps == 1 or steps < 0:
            y0, y1 = y0 + 0.12, y1 - 0.12
        bend = f"arc3,rad={2 * reach / (y1 - y0)}"
        self.axes.add_patch(FancyArrowPatch((x0, y0), (x1, y1), connectionstyle=bend, **ARROW))
        x, y = (x0 + x1) / 2 - reach, (y0 + y1) / 2
        self.text(x, y, label_text(names), ha="center", size=8.5, family="monospace", bbox=BEHIND_LABEL)


def draw(call: CallSummary) -> Figure:
    rows = call.whole.descendants()
    notes = list(call.notes)
    if len(rows) > MOST_TASKS:
        notes.insert(0, f"{len(rows) - MOST_TASKS} more tasks are in the printed form.")
    with style.context(["default", STYLE]):
        figure = Figure()
        axes = figure.add_axes((0, 0, 1, 1))
        drawing = _Drawing(rows[:MOST_TASKS], axes)
        drawing.text(0.12, 0.2, call.heading, size=11.5, weight="bold")
        drawing.text(LEFT, 0.52, "Tasks, and the arrays between them", color=FAINT)
        if call.tried:
            drawing.text(BARS, 0.52, "Trials; the choice is in bold", color=FAINT, ha="center")
        if call.whole.trials:
            drawing.y += drawing.trials(call.whole, TOP) + GAP
        drawing.tasks_in(call.whole)
        for start, end, names in call.edges:
            if start in drawing.middles and end in drawing.middles:
                drawing.edge(start, end, names)
        for note in notes:
            for line in wrap(note.replace("`", ""), NOTE_CHARACTERS):
                drawing.text(0.12, drawing.y + NOTE / 2, line, size=8.5, color=FAINT)
                drawing.y += NOTE
        axes.set(xlim=(0, WIDTH), ylim=(drawing.y + 0.1, 0))
        axes.set_axis_off()
        figure.set_size_inches(WIDTH, drawing.y + 0.1)
    return figure
