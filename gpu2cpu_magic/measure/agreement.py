"""Whether two results are the same, but for rounding."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..runtime.arguments.memory import Array
from .replay import Result

SAMPLES = 10_000  # For finding an array's typical magnitude.
Difference = str | None  # In words. It is empty if there is none, and None if nothing could be compared.


def mismatches(found: Array, wanted: Array) -> Array:
    """A mask of the elements that differ, for two arrays of numbers with one shape.

    Floats must share about half of their digits. A value near 0 may be what is left of a cancellation, so it
    is judged by the array's typical magnitude.
    """
    floats = [array.dtype for array in (found, wanted) if array.dtype.kind in "fc"]
    if not floats:
        return found != wanted
    tolerance = max(float(np.finfo(dtype).eps) for dtype in floats) ** 0.5
    with np.errstate(all="ignore"):
        sample = np.abs(wanted.reshape(-1)[:: wanted.size // SAMPLES + 1].astype(complex))
        sample = sample[np.isfinite(sample) & (sample > 0)]
        typical = float(np.median(sample)) if sample.size else 0.0
        return ~np.isclose(found, wanted, tolerance, tolerance * typical, equal_nan=True)


def difference(name: str, found: Array, wanted: Array) -> str:
    """Words for the first element that differs, and how many do. They are empty if none does."""
    for member, ours, theirs in _members(found.reshape(wanted.shape), wanted):
        if np.array_equal(ours, theirs):
            continue
        wrong = mismatches(ours, theirs)
        if count := int(wrong.sum()):
            at = np.unravel_index(wrong.argmax(), wrong.shape)
            element = f"{name}[{', '.join(map(str, at[: wanted.ndim]))}]" if wanted.ndim else name
            others = f" ({count:,} of {wrong.size:,} differ)" if count > 1 else ""
            return f"{element}{member} is {ours[at]!s}, not {theirs[at]!s}{others}"
    return ""


def _members(found: Array, wanted: Array, path: str = "") -> Iterator[tuple[str, Array, Array]]:
    """Takes two arrays of records apart into arrays of numbers, each with a path such as `.velocity.x`."""
    if not wanted.dtype.names:
        yield path, found, wanted
    for name in wanted.dtype.names or ():
        yield from _members(found[name], wanted[name], f"{path}.{name}")


def is_alike(first: Array, second: Array) -> bool:
    """Whether two arrays can be compared."""
    are_numbers = first.dtype.kind in "biufc" and second.dtype.kind in "biufc"
    return first.size == second.size and (are_numbers or first.dtype == second.dtype)


def between_launches(found: Sequence[Result], wanted: Sequence[Result]) -> Difference:
    """Compares the results of two launches, which may be of different kernels.

    An output's counterpart is the same array, or else has its name, or else is the only other output.
    """
    outputs = [result for result in wanted if result.is_output]
    differences = []
    for output in outputs:
        alike = [result for result in found if is_alike(result.content, output.content)]
        their_outputs = [result for result in alike if result.is_output]
        counterparts = [result for result in alike if result.place == output.place]
        counterparts += [result for result in their_outputs if result.name == output.name]
        if len(their_outputs) == len(outputs) == 1:
            counterparts += their_outputs
        if counterparts:
            differences.append(difference(output.name, counterparts[0].content, output.content))
    return next(filter(None, differences), "") if differences else None


def from_value(value: Any, wanted: Sequence[Result]) -> Difference:
    """Compares a Python value with a launch's outputs. It must match one, as must each part of a tuple."""
    outputs = [result for result in wanted if result.is_output]
    differences = []
    for part in value if isinstance(value, tuple) else [value]:
        if isinstance(part, int | float | complex | list) or hasattr(part, "__array__"):
            try:
                found = np.asarray(part)
            except (ValueError, TypeError, RuntimeError):  # A ragged list, or a tensor that is elsewhere.
                continue
            alike = [output for output in outputs if is_alike(found, output.content)]
            tried = [difference(output.name, found, output.content) for output in alike]
            differences += [""] if "" in tried else tried[:1]
    return next(filter(None, differences), "") if differences else None
