"""Draws an ensemble's results, with a panel for each variable."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from textwrap import wrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..speedups.figures import png_of
from ..speedups.plots import ALARM, FAINT, INK, STYLE

BLUE, BAND = "#2f7ed8", "#c9def6"
WIDTH, MARGIN = 8.6, 0.12  # Inches.
TITLE, NOTE, LEGEND, PANEL = 0.32, 0.18, 0.3, 1.9  # Their heights, in inches.
NOTE_CHARACTERS, LONGEST_LABEL = 135, 32
COLUMNS, MOST_SAMPLES, MOST_MARKERS = 3, 50, 25

Arrays = Mapping[str, np.ndarray]  # By a variable's name.


class Heading(NamedTuple):
    """What stands above a picture: its title, then notes in grey, and then warnings in red."""

    title: str
    notes: Sequence[str]
    warnings: Sequence[str] = ()


class _Picture(Figure):
    """A figure that a notebook displays. A plain one is displayed only once pyplot has been used."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return png_of(lambda: self)


@contextmanager
def page(heading: Heading, height: float, legend: Sequence[Any]) -> Iterator[tuple[Figure, SubFigure]]:
    """A figure with a heading and a legend, and its body to draw in, which is `height` inches high."""
    coloured = [(note, FAINT) for note in heading.notes] + [(warning, ALARM) for warning in heading.warnings]
    lines = [(line, colour) for text, colour in coloured for line in wrap(text, NOTE_CHARACTERS)]
    left, top_height = MARGIN / WIDTH, TITLE + NOTE * len(lines) + 0.06
    with style.context(["default", STYLE]):
        figure = _Picture((WIDTH, top_height + height), layout=ConstrainedLayoutEngine(w_pad=MARGIN))
        top, body = figure.subfigures(2, height_ratios=[top_height, height], squeeze=False)[:, 0]
        top.text(left, 1 - 0.26 / top_height, heading.title, fontsize=12, fontweight="bold")
        for row, (line, colour) in enumerate(lines):
            top.text(left, 1 - (TITLE + NOTE * (row + 0.8)) / top_height, line, color=colour, fontsize=8.5)
        look = {"frameon": False, "fontsize": 8.5, "columnspacing": 1.2}
        body.legend(handles=legend, loc="outside lower center", ncols=len(legend), **look)
        yield figure, body


def shortened(label: str, most: int = LONGEST_LABEL) -> str:
    return label if len(label) <= most else label[: most - 1] + "\u2026"


@contextmanager
def _panels(
    heading: Heading, names: Sequence[str], t_end: float, legend: Sequence[Any]
) -> Iterator[tuple[Figure, dict[str, Axes]]]:
    """A page with a grid of empty panels, one for each name, in which time runs from 0 to `t_end`."""
    columns = 2 if len(names) == 4 else min(len(names), COLUMNS)
    rows = math.ceil(len(names) / columns)
    with page(heading, LEGEND + PANEL * max(rows, 1.3), legend) as (figure, body):
        panels = {name: body.add_subplot(rows, columns, number) for number, name in enumerate(names, 1)}
        for name, axes in panels.items():
            axes.set(xlim=(0, t_end), xlabel="t" if name in names[-columns:] else "")
            axes.tick_params(labelsize=8)
            axes.grid()
        yield figure, panels


def draw_simulation(heading: Heading, times: np.ndarray, mean: Arrays, std: Arrays, paths: Arrays) -> Figure:
    """Draws each variable in `mean`, with a band for its spread and a thin line for each of its `paths`."""
    thin: dict[str, Any] = {"color": FAINT, "linewidth": 0.5, "alpha": 0.6}
    legend = [
        Line2D([], [], color=BLUE, linewidth=2, label="mean"),
        Patch(color=BAND, label="\u00b1 1 standard deviation"),
    ]
    if count := min(len(next(iter(paths.values()))), MOST_SAMPLES):
        legend.append(Line2D([], [], label=f"{count} of the trajectories", **thin))
    with _panels(heading, list(mean), times[-1], legend) as (figure, panels):
        for name, axes in panels.items():
            axes.fill_between(times, mean[name] - std[name], mean[name] + std[name], color=BAND, linewidth=0)
            axes.plot(times, paths[name][:count].T, **thin)
            axes.plot(times, mean[name], color=BLUE, linewidth=2)
            axes.set_title(shortened(name), fontsize=10)
    return figure


def draw_transitions(
    heading: Heading, times: np.ndarray, titles: Mapping[str, str], simulated: Arrays, inferred: Arrays
) -> Figure:
    """Draws each variable in `titles`, with a line for each bin's simulated share and dots for the inferred.

    Both kinds of share are [time point][bin].
    """
    colours, highest = colormaps["plasma"], 0.84  # The map's last colours are too pale to see.
    dots: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": 4, "markerfacecolor": "white"}
    legend = [
        Line2D([], [], color=INK, label="simulated"),
        Line2D([], [], color=INK, label="inferred by the network", **dots),
        Patch(color=colours(0.0), label="lowest bin"),
        Patch(color=colours(highest / 2), label="middle bin"),
        Patch(color=colours(highest), label="highest bin"),
    ]
    every = math.ceil(len(times) / MOST_MARKERS)
    with _panels(heading, list(titles), times[-1], legend) as (figure, panels):
        for name, axes in panels.items():
            bins = simulated[name].shape[1]
            for bin, colour in enumerate(colours(np.linspace(0, highest, bins))):
                axes.plot(times, simulated[name][:, bin], color=colour)
                axes.plot(times[::every], inferred[name][::every, bin], color=colour, clip_on=False, **dots)
            axes.set_title(titles[name], fontsize=9)
            axes.set_ylim(-0.04, 1.04)
            if (place := axes.get_subplotspec()) and place.is_first_col():
                axes.set_ylabel("share")
    return figure
