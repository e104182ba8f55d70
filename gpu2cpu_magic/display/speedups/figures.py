"""How a benchmark's numbers are written, and its plot."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ...measure.timing import Timing

LONGEST_LABEL = 44
PIXELS_PER_INCH = 96


def label_text(label: str) -> str:
    return label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 3] + "..."


def rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 99.95 else f"{number:#.3g}" if number >= 0.995 else f"{number:#.2g}"


def factor_text(row: Timing) -> str:
    return f"{rounded(row.speedup)}x"


def unit_for(seconds: float) -> tuple[float, str]:
    return (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")


def seconds_text(seconds: float) -> str:
    scale, unit = unit_for(seconds)
    return f"{rounded(seconds * scale)} {unit}"


def time_text(row: Timing) -> str:
    return "~" * row.is_estimate + seconds_text(row.seconds)


def compile_text(row: Timing) -> str:
    return "" if row.compile_seconds is None else f"{row.compile_seconds:.2f} s"


def spread(row: Timing) -> tuple[float, float]:
    """The times between which the middle 80% of the runs lie."""
    low, high = np.percentile(row.times, [10, 90]).tolist()
    return min(low, row.seconds), max(high, row.seconds)


def png_of(plot: Callable[[], Any]) -> tuple[bytes, dict[str, int]]:
    """At twice the size that it is shown, for sharp screens, and on white, for dark themes."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A label may be in any script.
        figure, file = plot(), io.BytesIO()
        figure.savefig(file, format="png", dpi=2 * PIXELS_PER_INCH, facecolor="white", transparent=False)
    return file.getvalue(), {"width": round(figure.get_figwidth() * PIXELS_PER_INCH)}
