"""The fast path for small calls, which goes straight to the compiled sequential function.

A call with the integers and sizes of an earlier one that was all sequential needs no second look.
"""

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
from .caches import BoundedCache
from .launching import pass_on
from .record import CallRecord
from .run import CompiledFunction, TaskTally

ONE_THREAD = Configuration((1, 1, 1), (1, 1, 1), 0)


class Shortcut:
    """The fast path of one function. That must have no globals, and be given arrays that do not overlap."""

    def __init__(self, compiled: CompiledFunction) -> None:
        self._compiled, self._whole, program = compiled, compiled.tasks.whole, compiled.tasks.program
        words = with_values(program.signature, range(2 * len(program.signature)))
        # The key is the integers and the arrays' sizes. Floats and addresses decide nothing.
        self._words = [
            at if isinstance(parameter.type, Scalar) else size_at
            for parameter, at, size_at in words
            if not getattr(parameter.type, "is_float", False)
        ]
        self._known = BoundedCache[CallRecord]()

    def _key(self, target: str, bound: Bound) -> Hashable:
        return target, *[bound.values[at] for at in self._words]

    def remember(self, target: str, bound: Bound, record: CallRecord) -> None:
        """Lets later calls like this one take the fast path, if it ran whole on one thread."""
        tally, program = record.tallies.get(self._whole), self._compiled.tasks.program
        if tally and tally.choice is SEQUENTIAL and not record.was_profiled:
            kernel = self._compiled.kernels.of(self._whole, SEQUENTIAL)
            if kernel.outline.inputs == program.kernel.body.parameters and not kernel.globals:
                self._plan, self._returns = kernel.plan(ONE_THREAD)[0], program.kernel.returns
                self._dtype = dtype_of(self._returns) if kernel.outline.result else None
                self._known[self._key(target, bound)] = record

    def call(self, target: str, bound: Bound, started: float) -> tuple[Any, CallRecord] | None:
        """The result and the record of the call, or None if it must take the long way."""
        if not (earlier := self._known.get(self._key(target, bound))):
            return None
        result = None if self._dtype is None else np.zeros(1, self._dtype)
        if result is not None:
            bound.memory.append(Passed("result", result, self._returns, True))
            bound.values += result.ctypes.data, result.nbytes
        outcome = execute(self._plan, bound)
        if outcome.output or outcome.diagnostics or outcome.was_interrupted:
            print(outcome.output, end="")
            pass_on(outcome)
        tallies = {self._whole: TaskTally(SEQUENTIAL, 1, outcome.seconds)}
        seconds = perf_counter() - started
        record = CallRecord(seconds, tallies, [], [0, 0], earlier.tuning, False, earlier.reason)
        return None if result is None else result.item(), record
