"""Draws a call: its tasks and the arrays that pass between them, beside the ways that each was tried."""

from __future__ import annotations

from textwrap import wrap
from typing import TYPE_CHECKING, Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Rectangle

from ...offloading.choices import SEQUENTIAL
from ...offloading.outline.tasks import Task
from ..speedups.figures import label_text
from ..speedups.plots import COLOURS, FAINT, INK, NOTE, NOTE_CHARACTERS, STYLE, WIDTH
from .report import choice_text, title_of, trial_text

if TYPE_CHECKING:
    from .report import Report

# In inches, from the top left.
TOP, LEFT, RIGHT, BOX, GAP, INDENT, TRIAL = 0.7, 1.0, 3.7, 0.62, 0.16, 0.1, 0.19
BARS, LONGEST_BAR = 5.95, 1.1
MOST_TASKS = 24


def _colour(where: str) -> str:
    is_plain = where.startswith((SEQUENTIAL.target, "host", "not run"))
    return COLOURS["baseline" if is_plain else "kernel" if where.startswith("cpu") else "device"]


class _Drawing:
    def __init__(self, report: Report, axes: Axes) -> None:
        self.report, self.axes, self.y = report, axes, TOP
        self.middles: dict[Task, tuple[float, float]] = {}
        self.listed = dict(list(report._listed(report._whole, 0))[:MOST_TASKS])

    def text(self, x: float, y: float, words: str, **looks: Any) -> None:
        self.axes.text(x, y, words, va="center", **looks)

    def task(self, task: Task, depth: int) -> None:
        report, top, left, right = self.report, self.y, LEFT + depth * INDENT, RIGHT - depth * INDENT
        inside, where = [each for each in task.inside if each in self.listed], report._where(task)
        runs, seconds, share = report._figures(task)
        figures = f"{runs} run{'s' * (runs != '1')}, {seconds}, {share} of the time" if runs else ""
        rows = self.trials(task, top)
        looks: dict[str, Any]
        self.text(left + 0.1, top + 0.14, title_of(task), weight="bold")
        if inside:
            self.y += max(0.3, rows + GAP)
            for each in inside:
                self.task(each, depth + 1)
            bottom, looks = self.y - GAP / 2, {"facecolor": "none", "edgecolor": FAINT, "linestyle": "dashed"}
            self.y = bottom + GAP
        else:
            self.text(left + 0.1, top + 0.32, where, size=8.5)
            self.text(left + 0.1, top + 0.49, figures, size=8.5, color=FAINT)
            bottom, looks = top + BOX, {"facecolor": _colour(where) + "26", "edgecolor": _colour(where)}
            self.y, self.middles[task] = top + max(BOX, rows) + GAP, (left, top + BOX / 2)
        self.axes.add_patch(
            FancyBboxPatch((left, top), right - left, bottom - top, "round,pad=0,rounding_size=0.06", **looks)
        )

    def trials(self, task: Task, top: float) -> float:
        """Gives the height that they take."""
        trials = self.report._trials.get(task, [])
        longest = max((each.seconds for each in trials), default=0)
        for at, each in enumerate(trials):
            y, is_chosen, label = (
                top + (at + 0.5) * TRIAL,
                self.report._is_chosen(task, each),
                choice_text(each.choice),
            )
            looks = {
                "size": 8.5,
                "weight": "bold" if is_chosen else "normal",
                "color": INK if is_chosen else FAINT,
            }
            if not task.nest:
                self.text(
                    BARS - 0.08,
                    y,
                    f"all of {'it' if task.loop else 'the function'} {label}",
                    ha="right",
                    **looks,
                )
                self.text(BARS, y, trial_text(each), **looks)
                continue
            length, colour = LONGEST_BAR * each.seconds / longest, _colour(label) + "55" * (not is_chosen)
            self.axes.add_patch(Rectangle((BARS, y - 0.06), length, 0.12, facecolor=colour))
            self.text(BARS - 0.08, y, label.replace("outer loop only", "outer only"), ha="right", **looks)
            self.text(BARS + length + 0.05, y, trial_text(each), **looks)
        return len(trials) * TRIAL

    def edges(self) -> None:
        shown = [each for each in self.report._edges() if each[0] in self.middles and each[1] in self.middles]
        order = list(self.middles)
        for start, end, names in shown:
            (x0, y0), (x1, y1), steps = (
                self.middles[start],
                self.middles[end],
                order.index(end) - order.index(start),
            )
            reach = min(0.22 + 0.25 * (abs(steps) - 1) + 0.35 * (steps < 0) + x0 - LEFT, LEFT - 0.3)
            shift = 0.12 if steps == 1 else -0.12 if steps < 0 else 0
            y0, y1 = (y0 + shift, y1 - shift) if steps > 0 else (y0 - shift, y1 + shift)
            bend = f"arc3,rad={2 * reach / (y1 - y0)}"
            looks: dict[str, Any] = {
                "arrowstyle": "-|>",
                "mutation_scale": 9,
                "color": FAINT,
                "linewidth": 0.9,
            }
            self.axes.add_patch(FancyArrowPatch((x0, y0), (x1, y1), connectionstyle=bend, **looks))
            behind = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            self.text(
                (x0 + x1) / 2 - reach,
                (y0 + y1) / 2,
                label_text(names),
                ha="center",
                size=8.5,
                family="monospace",
                bbox=behind,
            )


def draw(report: Report) -> Figure:
    with style.context(["default", STYLE]):
        axes = (figure := Figure()).add_axes((0, 0, 1, 1))
        drawing, whole = _Drawing(report, axes), report._whole
        drawing.text(0.12, 0.2, report._heading(), size=11.5, weight="bold")
        drawing.text(LEFT, 0.52, "Tasks, and the arrays between them", color=FAINT)
        drawing.text(
            BARS, 0.52, "Trials; the choice is in bold" * bool(report._trials), color=FAINT, ha="center"
        )
        drawing.y += (height := drawing.trials(whole, TOP)) + GAP * bool(height)
        for each in whole.inside:
            if each in drawing.listed:
                drawing.task(each, 0)
        drawing.edges()
        left_out = sum(1 for _ in report._listed(whole, 0)) - len(drawing.listed)
        for note in (*[f"{left_out} more tasks are in the printed form."] * bool(left_out), *report._notes()):
            for line in wrap(note.replace("`", ""), NOTE_CHARACTERS):
                drawing.text(0.12, drawing.y + NOTE / 2, line, size=8.5, color=FAINT)
                drawing.y += NOTE
        axes.set(xlim=(0, WIDTH), ylim=(drawing.y + 0.1, 0))
        axes.set_axis_off()
        figure.set_size_inches(WIDTH, drawing.y + 0.1)
    return figure
