"""Whether two results are the same, but for rounding."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..runtime.arguments.memory import Array
from .replay import Result

SAMPLES = 10_000  # For finding an array's typical magnitude.
Difference = str | None  # In words. It is empty if there is none, and None if nothing could be compared.


def mismatches(found: Array, wanted: Array) -> Array:
    """For two arrays of numbers with one shape. Floats must share about half of their digits.

    A value near 0 may be what is left of a cancellation, so it is judged by the array's typical magnitude.
    """
    floats = [each.dtype for each in (found, wanted) if each.dtype.kind in "fc"]
    if not floats:
        return found != wanted
    tolerance = max(float(np.finfo(each).eps) for each in floats) ** 0.5
    with np.errstate(all="ignore"):
        sample = np.abs(wanted.reshape(-1)[:: wanted.size // SAMPLES + 1].astype(complex))
        sample = sample[np.isfinite(sample) & (sample > 0)]
        typical = float(np.median(sample)) if sample.size else 0.0
        return ~np.isclose(found, wanted, tolerance, tolerance * typical, equal_nan=True)


def difference(name: str, found: Array, wanted: Array) -> str:
    """The first element that differs, and how many do."""
    for member, ours, theirs in _members(found.reshape(wanted.shape), wanted):
        if not np.array_equal(ours, theirs) and (wrong := mismatches(ours, theirs)).any():
            at, count = np.unravel_index(wrong.argmax(), wrong.shape), int(wrong.sum())
            element = f"{name}[{', '.join(map(str, at[: wanted.ndim]))}]" if wanted.ndim else name
            others = f" ({count:,} of {wrong.size:,} differ)" * (count > 1)
            return f"{element}{member} is {ours[at]!s}, not {theirs[at]!s}{others}"
    return ""


def _members(found: Array, wanted: Array, path: str = "") -> Iterator[tuple[str, Array, Array]]:
    if not wanted.dtype.names:
        yield path, found, wanted
    for name in wanted.dtype.names or ():
        yield from _members(found[name], wanted[name], f"{path}.{name}")


def is_alike(one: Array, other: Array) -> bool:
    are_numbers = one.dtype.kind in "biufc" and other.dtype.kind in "biufc"
    return one.size == other.size and (are_numbers or one.dtype == other.dtype)


def between_launches(found: Sequence[Result], wanted: Sequence[Result]) -> Difference:
    """An output's counterpart is the same array, or else has its name, or else is the only other output."""
    outputs = [each for each in wanted if each.is_output]
    differences = []
    for output in outputs:
        alike = [each for each in found if is_alike(each.content, output.content)]
        theirs = [each for each in alike if each.is_output]
        counterparts = [each for each in alike if each.place == output.place]
        counterparts += [each for each in theirs if each.name == output.name]
        counterparts += theirs * (len(theirs) == len(outputs) == 1)
        differences += [difference(output.name, each.content, output.content) for each in counterparts[:1]]
    return next(filter(None, differences), "") if differences else None


def from_value(value: Any, wanted: Sequence[Result]) -> Difference:
    """What a Python expression gave must be one of the launch's outputs. A tuple's items each must."""
    differences = []
    for item in value if isinstance(value, tuple) else [value]:
        if isinstance(item, int | float | complex | list) or hasattr(item, "__array__"):
            try:
                found = np.asarray(item)
            except (ValueError, TypeError, RuntimeError):  # A ragged list, or a tensor that is elsewhere.
                continue
            outputs = [each for each in wanted if each.is_output and is_alike(found, each.content)]
            tried = [difference(each.name, found, each.content) for each in outputs]
            differences += [""] if "" in tried else tried[:1]
    return next(filter(None, differences), "") if differences else None
