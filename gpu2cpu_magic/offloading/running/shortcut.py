"""A call with the integers and sizes of an earlier one that was all sequential needs no second look."""

from collections.abc import Hashable
from time import perf_counter
from typing import Any

import numpy as np

from ...ir.types import Scalar
from ...runtime.arguments.binding import Bound, Passed, with_values
from ...runtime.arguments.dtypes import dtype_of
from ...runtime.cpu.executor import execute
from ...runtime.shapes import Configuration
from ..choices import SEQUENTIAL
from .launching import pass_on
from .record import Record
from .run import Compiled, Tally

ONE_THREAD = Configuration((1, 1, 1), (1, 1, 1), 0)
MOST_REMEMBERED = 256


class Shortcut:
    """It is for a function that has no globals, and is given arrays that are apart."""

    def __init__(self, compiled: Compiled) -> None:
        self._compiled, self._whole, program = compiled, compiled.tasks.whole, compiled.tasks.program
        words = with_values(program.signature, range(2 * len(program.signature)))
        self._words = [
            at if isinstance(each.type, Scalar) else size_at
            for each, at, size_at in words
            if not getattr(each.type, "is_float", False)
        ]
        self._known: dict[Hashable, Record] = {}

    def _key(self, target: str, bound: Bound) -> Hashable:
        return target, *[bound.values[at] for at in self._words]

    def remember(self, target: str, bound: Bound, record: Record) -> None:
        tally, program = record.tallies.get(self._whole), self._compiled.tasks.program
        if tally and tally.choice is SEQUENTIAL and not record.was_profiled:
            code = self._compiled.codes.of(self._whole, SEQUENTIAL)
            if code.outline.inputs == program.kernel.body.parameters and not code.globals:
                self._plan, self._returns = code.plan(ONE_THREAD)[0], program.kernel.returns
                self._dtype = dtype_of(self._returns) if code.outline.result else None
                if len(self._known) > MOST_REMEMBERED:
                    self._known.clear()
                self._known[self._key(target, bound)] = record

    def call(self, target: str, bound: Bound, started: float) -> tuple[Any, Record] | None:
        if not (earlier := self._known.get(self._key(target, bound))):
            return None
        if result := [np.zeros(1, self._dtype)] * (self._dtype is not None):
            bound.memory.append(Passed("result", result[0], self._returns, True))
            bound.values += result[0].ctypes.data, result[0].nbytes
        outcome = execute(self._plan, bound)
        if outcome.output or outcome.diagnostics or outcome.was_interrupted:
            print(outcome.output, end="")
            pass_on(outcome)
        tallies = {self._whole: Tally(SEQUENTIAL, 1, outcome.seconds)}
        record = Record(perf_counter() - started, tallies, [], [0, 0], earlier.tuning, False, earlier.reason)
        return result[0].item() if result else None, record
