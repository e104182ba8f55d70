"""How times, speedups and labels are written, and how a plot is sent to a notebook."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ...measure.timing import Timing

LONGEST_LABEL = 44
PIXELS_PER_INCH = 96


def label_text(label: str, longest: int = LONGEST_LABEL) -> str:
    """The label, cut short with dots if it is too long."""
    return label if len(label) <= longest else label[: longest - 3] + "..."


def rounded(number: float) -> str:
    """A measurement, to three digits, or to two if it is less than 1."""
    if number >= 99.95:
        return f"{number:,.0f}"
    return f"{number:#.3g}" if number >= 0.995 else f"{number:#.2g}"


def factor_text(row: Timing) -> str:
    return f"{rounded(row.speedup)}x"


def unit_for(seconds: float) -> tuple[float, str]:
    """The unit that suits a time: how many of it make a second, and its symbol."""
    if seconds >= 1:
        return 1, "s"
    return (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")


def seconds_text(seconds: float) -> str:
    scale, unit = unit_for(seconds)
    return f"{rounded(seconds * scale)} {unit}"


def time_text(row: Timing) -> str:
    return f"~{seconds_text(row.seconds)}" if row.is_estimate else seconds_text(row.seconds)


def compile_text(row: Timing) -> str:
    return "" if row.compile_seconds is None else f"{row.compile_seconds:.2f} s"


def spread(row: Timing) -> tuple[float, float]:
    """The times between which the middle 80% of the runs lie."""
    low, high = np.percentile(row.times, [10, 90]).tolist()
    return min(low, row.seconds), max(high, row.seconds)


def png_of(plot: Callable[[], Any]) -> tuple[bytes, dict[str, int]]:
    """The figure that `plot` draws, as `_repr_png_` returns it: the image, and the width to show it at.

    A PNG survives in the saved notebook, and on white it reads in a dark theme too. It has twice the pixels
    that it is shown with, for sharp screens.
    """
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A label may be in any script.
        figure = plot()
        figure.savefig(file, format="png", dpi=2 * PIXELS_PER_INCH, facecolor="white", transparent=False)
    return file.getvalue(), {"width": round(figure.get_figwidth() * PIXELS_PER_INCH)}
