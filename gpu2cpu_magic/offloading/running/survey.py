"""Works out what follows from a call's integers and sizes, before any of it runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

from ...ir.nodes import Operand, Variable
from ...ir.types import Pointer
from ..analysis.loops import integers_in
from ..analysis.reach import ArrayUses
from ..analysis.valuation import Valuation
from ..analysis.variables import name_of
from .arrays import Extents, extents_of
from .caches import BoundedCache
from .memory import MirroredArray
from .run import CompiledFunction, FunctionRun

CLASS_WIDTH = 4  # Calls whose work and bytes are within this factor are tuned alike.


@dataclass(frozen=True, slots=True)
class Survey:
    """What is known of a call ahead. It `is_small` if none of its nests is worth a launch."""

    extents: Extents
    size_class: tuple[int, int]
    is_small: bool
    overwrites_constants: bool  # Whether it writes to what the analysis took to be constant.


class Surveyor:
    """Surveys one function's calls. `written` and `read` have the arrays that it is seen to access."""

    def __init__(self, compiled: CompiledFunction, variables: Sequence[Variable]) -> None:
        self._compiled, self._tasks, self._variables = compiled, compiled.tasks, variables
        program, summary = self._tasks.program, self._tasks.summary
        self._arrays = ArrayUses(program, summary.accesses, self._tasks.nests.plain)
        self.written, self.read = self._arrays.written, self._arrays.read

        counters = filter(None, (loop.counter for loop in summary.all_loops()))
        bounds = [part for counter in counters for part in (counter.start, counter.stride, *counter.limits)]
        fixed = (symbol for symbol in integers_in(summary.accesses, *bounds) if not symbol.home)
        self._integers = [symbol for symbol in fixed if symbol.code in ("given", "load")]
        self.reads_memory = any(symbol.code == "load" for symbol in self._integers)
        self._surveys = BoundedCache[Survey]()

    def may_change(self, run: FunctionRun) -> set[MirroredArray]:
        """The arrays that the run may write to: all that are writable, if some write could not be traced."""
        if not self._tasks.summary.is_complete or any(access.is_write for access in self._arrays.untraced):
            return {array for array in run.memory.allocations if array.is_writable}
        return {run.of(operand).allocation for operand in self.written}

    def survey(self, run: FunctionRun, sizes: list[int]) -> Survey:
        """The survey of a run that has not started. `sizes` has each argument's bytes."""
        values, overwrites_constants = run.values(), self._overwrites_constants(run, sizes)
        key = (overwrites_constants, *sizes, *map(values.of_symbol, self._integers))
        if key not in self._surveys:
            extents = Extents(is_proved=False) if overwrites_constants else self._extents(sizes, values)
            work = sum(map(values.work, self._tasks.summary.loops))
            size_class = int(log(1 + work, CLASS_WIDTH)), int(log(1 + sum(sizes), CLASS_WIDTH))
            is_small = all(tests.is_small(values) for tests in self._compiled.tests.values())
            self._surveys[key] = Survey(extents, size_class, is_small, overwrites_constants)
        return self._surveys[key]

    def _by_array(self, sizes: list[int]) -> dict[Operand, int]:
        pairs = zip(self._tasks.program.kernel.body.parameters, sizes, strict=True)
        given: dict[Operand, int] = {array: size for array, size in pairs if isinstance(array.type, Pointer)}
        return given | {variable: variable.content.size for variable in self._variables}

    def _extents(self, sizes: list[int], values: Valuation) -> Extents:
        program, titles = self._tasks.program, dict[Operand, str]()
        for parameter, declared in zip(program.kernel.body.parameters, program.signature, strict=True):
            titles[parameter] = f"{self._tasks.name}'s parameter `{declared.spelling}`"
        titles |= {variable: f"`{name_of(variable)}`" for variable in self._variables}
        found = extents_of(self._arrays, self._by_array(sizes), titles, values)
        return found if self._tasks.summary.is_complete else Extents({}, {}, found.suspicion, False)

    def _overwrites_constants(self, run: FunctionRun, sizes: list[int]) -> bool:
        """Whether an array that is written overlaps one whose integers the analysis took to be constant."""
        constants = [root.source for root in self._tasks.summary.relies_on if root.source]
        size = self._by_array(sizes) if constants else {}
        return any(
            -size[constant] < run.of(constant).address - run.of(written).address < size[written]
            for constant in constants
            for written in self.written - {constant}
        )
