"""Draws a benchmark: bars for one launch, and lines for a sweep."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle
from math import ceil
from numbers import Integral, Real
from textwrap import wrap

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import LogLocator, NullFormatter

from ...measure.timing import Timing
from .figures import compile_text, factor_text, label_text, spread, time_text, unit_for

COLOURS = {
    "baseline": "#9aa3ad",
    "kernel": "#2f7ed8",
    "other kernel": "#2f7ed8",
    "python": "#e8912d",
    "numba": "#9b59d0",
    "device": "#3f9d3a",
    "with copies": "#a5d3a0",
}
LINE_COLOURS = ("#2f7ed8", "#00a08c", "#9b59d0", "#d8509a", "#7f9416", "#8c6239")
PYTHON_LINE_COLOURS = ("#e8912d", "#b5620a", "#e0b400")
INK, FAINT, GRID, ALARM = "#1f2328", "#59636e", "#e6e9ec", "#cf222e"
STYLE = {
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": INK,
    "axes.edgecolor": FAINT,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": GRID,
}
WIDTH, MARGIN = 8.0, 0.12  # In inches.
HEADING, BAR, NOTE = 0.55, 0.31, 0.17  # The heights of the heading, of one bar and of one line of notes.
NOTE_CHARACTERS = 125
MOST_TICKS = 8


def draw(
    rows: Sequence[Timing], title: str, device: str, swept: str, warnings: Iterable[str], notes: Iterable[str]
) -> Figure:
    """A figure with a heading, bars and notes. If a variable was `swept`, it has lines in place of bars."""
    method = "Medians; the spread shown holds 80% of the runs. A CPU's times do not predict a GPU's."
    footer = [(text, ALARM) for text in warnings] + [(text, FAINT) for text in (*notes, method)]
    lines = [(line, colour) for text, colour in footer for line in wrap(text, NOTE_CHARACTERS)]
    body = 3.0 + 0.2 * ceil(len(_series(rows)) / 3) if swept else 0.75 + BAR * len(rows)
    heights = [HEADING, body, MARGIN + NOTE * len(lines)]
    with style.context(["default", STYLE]):
        figure = Figure((WIDTH, sum(heights)), layout=ConstrainedLayoutEngine(w_pad=MARGIN))
        top, middle, bottom = figure.subfigures(3, height_ratios=heights, squeeze=False)[:, 0]
        left = MARGIN / WIDTH
        top.text(left, 0.48, title, fontsize=12, fontweight="bold")
        top.text(left, 0.1, f"on the {device}", color=FAINT)
        for place, (line, colour) in enumerate(lines):
            bottom.text(left, 1 - NOTE * (place + 0.9) / heights[2], line, color=colour, fontsize=8.5)
        if swept:
            _lines(middle, rows, swept)
        else:
            _bars(middle.subplots(), rows)
    return figure


def _speedup_spread(rows: Sequence[Timing]) -> np.ndarray:
    """The ends of the whiskers: an array of the lowest speedups, and one of the highest."""
    return np.array([[row.speedup * row.seconds / time for time in spread(row)[::-1]] for row in rows]).T


# ---- One launch


def _bars(axes: Axes, rows: Sequence[Timing]) -> None:
    places = range(len(rows))
    speedups = np.array([row.speedup for row in rows])
    lowest, highest = _speedup_spread(rows)
    # A kernel that skips its work may be thousands of times faster. Its bar must not flatten the others.
    longest = 1.15 * float(highest[[row.agrees is not False for row in rows]].max(initial=1))
    speedups, lowest, highest = np.minimum([speedups, lowest, highest], longest)
    bars = axes.barh(places, speedups, height=0.7, color=[COLOURS[row.kind] for row in rows])
    whiskers = abs(speedups - [lowest, highest])
    axes.errorbar(speedups, places, xerr=whiskers, fmt="none", ecolor=INK, lw=0.9, capsize=2.5)
    for place, row, bar, end in zip(places, rows, bars, highest, strict=True):
        text = f"{factor_text(row)}  ({time_text(row)})"
        colour = ALARM if row.agrees is False else INK
        if row.agrees is False:
            bar.set(facecolor="white", edgecolor=ALARM, hatch="////")
            text = f"► {text}  differs" if row.speedup > longest else f"{text}  differs"
        axes.annotate(text, (end, place), (6, 0), textcoords="offset points", va="center", color=colour)
    room_for_text = 1.67 if any(row.agrees is False for row in rows) else 1.42
    axes.set_xlim(0, highest.max() * room_for_text)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_yticks(places, [label_text(row.label) for row in rows])
    axes.tick_params(axis="y", length=0, pad=6)
    axes.set_xlabel("speedup over the first bar (longer is faster)")

    compiling = axes.secondary_yaxis("right")
    compiling.set_ticks(places, [compile_text(row) for row in rows], color=FAINT)
    compiling.tick_params(length=0)
    compiling.spines[:].set_visible(False)
    axes.annotate("compile", (1, 1), (3, 0), "axes fraction", "offset points", color=FAINT, fontsize=8.5)


# ---- A sweep


def _series(rows: Sequence[Timing]) -> list[dict[int, Timing]]:
    """The rows of each line of the plot, by the number of the swept value.

    The rows of one value start with its baseline, and come in the same order as those of any other.
    """
    series: defaultdict[int, dict[int, Timing]] = defaultdict(dict)
    point = line = -1
    for row in rows:
        point, line = (point + 1, 0) if row.kind == "baseline" else (point, line + 1)
        series[line][point] = row
    return list(series.values())


def _lines(figure: SubFigure, rows: Sequence[Timing], swept: str) -> None:
    """Draws times on the left and speedups on the right, against the swept variable."""
    series = _series(rows)
    times, speedups = figure.subplots(1, 2, sharex=True)
    places = _horizontal_axis(times, [row.value for row in series[0].values()])
    palettes = {"baseline": cycle([COLOURS["baseline"]]), "python": cycle(PYTHON_LINE_COLOURS)}
    kernel_palette = cycle(LINE_COLOURS)
    labels = []
    for points in series:
        line, at = list(points.values()), places[list(points)]
        colour = next(palettes.get(line[0].kind, kernel_palette))
        labels.append(_legend_label(line))
        _line(times, at, line, np.array([(row.seconds, *spread(row)) for row in line]).T, colour)
        _line(speedups, at, line, np.array([[row.speedup for row in line], *_speedup_spread(line)]), colour)
    times.set_yscale("log")
    times.yaxis.set_major_formatter(_tick_time)
    times.yaxis.set_minor_formatter(NullFormatter())
    if (limits := times.get_ylim())[1] < 100 * limits[0]:
        times.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    speedups.set_ylim(bottom=0)
    times.set_title("time (lower is faster)", loc="left", fontsize=9.5)
    speedups.set_title("speedup over plain loops at that value", loc="left", fontsize=9.5)
    for axes in times, speedups:
        axes.set_xlabel(swept)
        axes.grid(axis="y")
    handles, _ = times.get_legend_handles_labels()
    columns = 3 if max(map(len, labels)) < 42 else 2
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=8.5)


def _legend_label(line: Sequence[Timing]) -> str:
    """A line's label, with its longest compile."""
    label = label_text(line[0].label)
    compiling = compile_text(max(line, key=lambda row: row.compile_seconds or 0))
    return f"{label} (compile {compiling})" if compiling else label


def _horizontal_axis(axes: Axes, values: Sequence[object]) -> np.ndarray:
    """Labels the axis with the swept values, and returns where each stands.

    Numbers stand at their values, on a logarithmic scale if their gaps grow. Anything else, such as a block's
    shape, stands in order.
    """
    numbers = [float(value) for value in values if isinstance(value, Real)]
    places = np.array(numbers if len(numbers) == len(values) else range(len(values)))
    gaps = np.diff(np.sort(places))
    if places.min() > 0 and len(gaps) > 1 and gaps[-1] > 1.9 * gaps[0]:
        axes.set_xscale("log")
        axes.minorticks_off()
    labels = [f"{value:,}" if isinstance(value, Integral) else label_text(str(value)) for value in values]
    step = ceil(len(values) / MOST_TICKS)
    axes.set_xticks(places[::step], labels[::step])
    if max(map(len, labels)) * len(labels[::step]) > 36:
        for sibling in axes.get_shared_x_axes().get_siblings(axes):
            sibling.tick_params(axis="x", labelrotation=30)
    return places


def _line(axes: Axes, places: np.ndarray, rows: Sequence[Timing], heights: np.ndarray, colour: str) -> None:
    """Draws one line with its spread. An estimate's point is hollow, and a wrong result's is crossed."""
    middle, low, high = heights
    order = np.argsort(places)
    axes.plot(places[order], middle[order], "o-", color=colour, markersize=4, label="a line")
    axes.fill_between(places[order], low[order], high[order], color=colour, alpha=0.18, linewidth=0)
    for place, row, height in zip(places, rows, middle, strict=True):
        if row.is_estimate:
            axes.plot(place, height, "o", color=colour, markerfacecolor="white", markersize=5)
        if row.agrees is False:
            axes.plot(place, height, "x", color=ALARM, markersize=9, markeredgewidth=2)


def _tick_time(seconds: float, _: int) -> str:
    scale, unit = unit_for(seconds * 1.001)  # A tick may fall a hair short of its power of ten.
    return f"{seconds * scale:g} {unit}"
