"""Draws an ensemble's results, with a panel for each variable."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..speedups.figures import png_of
from ..speedups.plots import ALARM, FAINT, INK, STYLE

if TYPE_CHECKING:
    from ...ensembles.results import Simulation, Transitions

BLUE, BAND = "#2f7ed8", "#c9def6"
# In inches.
WIDTH, MARGIN, TITLE, NOTE, LEGEND, PANEL = 8.6, 0.12, 0.32, 0.18, 0.3, 1.9
NOTE_CHARACTERS, LONGEST_LABEL = 135, 32
COLUMNS, USUAL_PANELS, MOST_SAMPLES, MOST_MARKERS = 3, 9, 50, 25


class _Picture(Figure):
    """A notebook would display a plain figure only once pyplot has been used."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return png_of(lambda: self)


@contextmanager
def page(
    title: str, notes: Sequence[str], warnings: Sequence[str], height: float
) -> Iterator[tuple[Figure, SubFigure]]:
    """A figure with a heading, and the part of it that is left to draw in."""
    coloured = [(each, FAINT) for each in notes] + [(each, ALARM) for each in warnings]
    lines = [(line, colour) for text, colour in coloured for line in wrap(text, NOTE_CHARACTERS)]
    heights = [TITLE + NOTE * len(lines) + 0.06, height]
    with style.context(["default", STYLE]):
        figure = _Picture((WIDTH, sum(heights)), layout=ConstrainedLayoutEngine(w_pad=MARGIN))
        top, body = figure.subfigures(2, height_ratios=heights, squeeze=False)[:, 0]
        top.text(MARGIN / WIDTH, 1 - 0.26 / heights[0], title, fontsize=12, fontweight="bold")
        for at, (line, colour) in enumerate(lines):
            top.text(
                MARGIN / WIDTH, 1 - (TITLE + NOTE * (at + 0.8)) / heights[0], line, color=colour, fontsize=8.5
            )
        yield figure, body


def shortened(label: str, most: int = LONGEST_LABEL) -> str:
    return label if len(label) <= most else label[: most - 1] + "\u2026"


@contextmanager
def _panels(
    run: Simulation | Transitions, chosen: Sequence[str], known: Collection[str], legend: Sequence[Any]
) -> Iterator[tuple[Figure, dict[str, Axes]]]:
    names = list(dict.fromkeys(chosen)) or list(known)[:USUAL_PANELS]
    notes = [run._how]
    if not chosen and len(known) > len(names):
        others = f"These are {len(names)} of {len(known)}. For others, use .plot({list(known)[-1]!r}, ...)"
        notes.append(others)
    columns = 2 if len(names) == 4 else min(len(names), COLUMNS)
    rows = -(-len(names) // columns)
    with page(run._title, notes, run._warnings, LEGEND + PANEL * max(rows, 1.3)) as (figure, body):
        panels = {name: body.add_subplot(rows, columns, at + 1) for at, name in enumerate(names)}
        for at, axes in enumerate(panels.values()):
            axes.set(xlim=(0, run.times[-1]), xlabel="t" * (at >= len(names) - columns))
            axes.tick_params(labelsize=8)
            axes.grid()
        body.legend(
            handles=legend,
            loc="outside lower center",
            ncols=len(legend),
            frameon=False,
            fontsize=8.5,
            columnspacing=1.2,
        )
        yield figure, panels


def draw_simulation(run: Simulation, chosen: Sequence[str]) -> Figure:
    thin: dict[str, Any] = {"color": FAINT, "linewidth": 0.5, "alpha": 0.6}
    legend = [
        Line2D([], [], color=BLUE, linewidth=2, label="mean"),
        Patch(color=BAND, label="\u00b1 1 standard deviation"),
    ]
    if count := min(len(next(iter(run.samples.values()))), MOST_SAMPLES):
        legend.append(Line2D([], [], label=f"{count} of the trajectories", **thin))
    with _panels(run, chosen, run.mean, legend) as (figure, panels):
        for name, axes in panels.items():
            mean, std = run.mean[name], run.std[name]
            axes.fill_between(run.times, mean - std, mean + std, color=BAND, linewidth=0)
            axes.plot(run.times, run.samples[name][:count].T, **thin)
            axes.plot(run.times, mean, color=BLUE, linewidth=2)
            axes.set_title(shortened(name), fontsize=10)
    return figure


def draw_transitions(run: Transitions, chosen: Sequence[str]) -> Figure:
    colours = colormaps["plasma"]
    dots: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": 4, "markerfacecolor": "white"}
    legend = [
        Line2D([], [], color=INK, label="simulated"),
        Line2D([], [], color=INK, label="inferred by the network", **dots),
        *(
            Patch(color=colours(at), label=f"{which} bin")
            for at, which in ((0.0, "lowest"), (0.42, "middle"), (0.84, "highest"))
        ),
    ]
    with _panels(run, chosen, run.counts, legend) as (figure, panels):
        for name, axes in panels.items():
            simulated, inferred, edges = run.simulated[name].T, run.inferred[name].T, run.edges[name]
            every = -(-len(run.times) // MOST_MARKERS)
            for line, points, colour in zip(
                simulated, inferred, colours(np.linspace(0, 0.84, len(simulated))), strict=True
            ):
                axes.plot(run.times, line, color=colour)
                axes.plot(run.times[::every], points[::every], color=colour, clip_on=False, **dots)
            given = shortened(f"{name} | {', '.join(run.parents[name])}")
            axes.set_title(f"{given}\nbins from {edges[0]:.3g} to {edges[-1]:.3g}", fontsize=9)
            axes.set_ylim(-0.04, 1.04)
            if (place := axes.get_subplotspec()) and place.is_first_col():
                axes.set_ylabel("share")
    return figure
