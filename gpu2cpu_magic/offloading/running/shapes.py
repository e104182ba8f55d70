"""Refuses an array whose rows are not the declared ones, such as (4, 6) for `double a[6][4]`."""

from __future__ import annotations

from functools import cache
from itertools import accumulate
from math import prod
from operator import mul
from typing import Any

import numpy as np

from ...frontend.c99.array_shapes import DeclaredShape, Extent
from ...ir.types import Scalar
from ...runtime.arguments.binding import Bound, with_values
from ...runtime.symbols import Symbols
from ..outline.tasks import Task, Tasks
from .arrays import memory_for, variables_of
from .caches import BoundedCache
from .interpreter import HostInterpreter
from .memory import MirroredArray


class _Calculation(HostInterpreter):
    """Works out an extent such as `n + 1`. It is all interpreted."""

    def perform(self, task: Task) -> bool:
        return False

    def print(self, text: str) -> None:
        """Prints nothing, as the call itself will."""


class ShapeCheck:
    """The check of one parameter. It remembers what has passed, as a small call takes only microseconds."""

    def __init__(self, declared: DeclaredShape, tasks: Tasks, symbols: Symbols) -> None:
        self._declared, self._function, self._symbols = declared, tasks.name, symbols
        self._signature = tasks.program.signature
        self._name = self._signature[declared.position].name
        self._tasks_of = cache(lambda extent: Tasks(extent()))
        words = list(with_values(self._signature, range(2 * len(self._signature))))
        self._words = [words[position][1] for position in declared.reads]
        self._reads_memory = not all(isinstance(self._signature[at].type, Scalar) for at in declared.reads)
        self._passed = BoundedCache[bool]()

    def __call__(self, bound: Bound, kept: list[MirroredArray]) -> None:
        for passed in bound.memory:
            if passed.name == self._name and passed.array.ndim > 1:
                array = passed.array
                key = array.shape, array.itemsize, *[bound.values[word] for word in self._words]
                if key not in self._passed:
                    self._check(array, bound, kept)
                    if not self._reads_memory:
                        self._passed[key] = True

    def _check(self, array: np.ndarray[Any, Any], bound: Bound, kept: list[MirroredArray]) -> None:
        first, *others = self._declared.extents
        row = tuple(self._value_of(extent, bound, kept) for extent in others)
        if not _fits(array, row, self._declared.element_bytes):
            rows = None if first is None else self._value_of(first, bound, kept)
            raise ValueError(self._about(array, rows, row))

    def _value_of(self, extent: Extent, bound: Bound, kept: list[MirroredArray]) -> int:
        if not callable(extent):
            return extent or 0
        tasks = self._tasks_of(extent)
        variables = variables_of(tasks.program, self._symbols)
        self._reads_memory |= bool(variables)
        memory, arguments, _ = memory_for(self._signature, bound, variables, kept)
        return int(_Calculation(tasks, memory, arguments[: self._declared.position]).run())

    def _about(self, array: np.ndarray[Any, Any], rows: int | None, row: tuple[int, ...]) -> str:
        """The error's message, with the cures that may apply."""
        wanted = f"({', '.join(map(str, ['any' if rows is None else rows, *row]))})"
        cures = ["pass an array of that shape"]
        if self._declared.reads:
            sizes = " and ".join(f"`{self._signature[at].name}`" for at in sorted(self._declared.reads))
            cures.insert(0, f"check the value given for {sizes}")
        if array.shape[::-1][1:] == row:
            cures.append(f"transpose it with np.ascontiguousarray({self._name}.T)")
        if array.size % prod(row) == 0:
            cures.append(f"keep its elements' order with {self._name}.reshape{-1, *row}")
        return (
            f"{self._function}'s parameter `{self._declared.declaration}` takes an array of shape {wanted}, "
            f"but got one of shape {array.shape}; {', or '.join(cures)}"
        )


def _fits(array: np.ndarray[Any, Any], row: tuple[int, ...], element_bytes: int) -> bool:
    """Whether C's subscripts find the elements where NumPy's do. The number of rows does not matter.

    Axes may be joined or split: (6, 4) and (2, 12) both fit `a[2][3][4]`, and so does a flat array.
    """
    is_flat = array.size in array.shape
    if is_flat or min(row) <= 0:
        return True
    if array.ndim == len(row) + 1 and array.itemsize == element_bytes:
        return bool(array.shape[1:] == row)
    declared = set(accumulate(reversed(row), mul, initial=element_bytes))
    given = set(accumulate(reversed(array.shape[1:]), mul, initial=array.itemsize))
    return declared <= given or given <= declared | {array.itemsize}
