"""What follows from a call's integers and sizes, before any of it runs."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import log

from ...ir.nodes import Operand, Variable
from ...ir.types import Pointer, Scalar
from ..analysis.polynomials import Meaning, with_parts
from ..analysis.reach import Arrays
from ..analysis.values import Values
from .arrays import Extents, extents_of
from .memory import Allocation
from .run import Compiled, Run

MOST_REMEMBERED = 256
CLASS_WIDTH = 4  # Calls whose work and bytes are within this factor are tuned alike.


@dataclass(frozen=True, slots=True)
class Survey:
    extents: Extents
    size_class: tuple[int, int]
    is_small: bool
    is_tangled: bool  # Whether it writes to what the analysis took to be constant.


class Surveyor:
    """`written` and `read` have the parameters and globals that the function is seen to access."""

    def __init__(self, compiled: Compiled, variables: Sequence[Variable]) -> None:
        self._compiled, self._tasks, self._variables = compiled, compiled.tasks, variables
        program, findings = self._tasks.program, self._tasks.findings
        self._arrays = Arrays(program, findings.accesses, self._tasks.nests.plain)
        self.written, self.read = self._arrays.written, self._arrays.read

        parts: list[Meaning] = [part for each in findings.accesses for part in (each.offset, *each.facts)]
        for counter in (each.counter for outer in findings.loops for each in outer.descendants()):
            parts += (counter.start, counter.stride, *counter.limits) if counter else ()
        symbols = dict.fromkeys(one for each in dict.fromkeys(parts) for one in with_parts(each))
        numbers = [each for each in symbols if isinstance(each.type, Scalar) and not each.home]
        self._integers = [each for each in numbers if each.code in ("given", "load")]
        self.reads_memory = any(each.code == "load" for each in self._integers)
        self._surveys: dict[Hashable, Survey] = {}

    def may_change(self, run: Run) -> set[Allocation]:
        if not self._tasks.findings.is_complete or any(each.is_write for each in self._arrays.untraced):
            return {each for each in run.memory.allocations if each.is_writable}
        return {run.of(each).allocation for each in self.written}

    def survey(self, run: Run, sizes: list[int]) -> Survey:
        """`sizes` has each argument's bytes."""
        values, is_tangled = run.values(), self._is_tangled(run, sizes)
        if (key := (is_tangled, *sizes, *map(values.of_symbol, self._integers))) not in self._surveys:
            if len(self._surveys) > MOST_REMEMBERED:
                self._surveys.clear()
            extents = Extents(is_proved=False) if is_tangled else self._extents(sizes, values)
            work = sum(map(values.work, self._tasks.findings.loops))
            size_class = int(log(1 + work, CLASS_WIDTH)), int(log(1 + sum(sizes), CLASS_WIDTH))
            is_small = all(each.is_small(values) for each in self._compiled.conditions.values())
            self._surveys[key] = Survey(extents, size_class, is_small, is_tangled)
        return self._surveys[key]

    def _by_array(self, sizes: list[int]) -> dict[Operand, int]:
        pairs = zip(self._tasks.program.kernel.body.parameters, sizes, strict=True)
        given: dict[Operand, int] = {each: size for each, size in pairs if isinstance(each.type, Pointer)}
        return given | {each: each.content.size for each in self._variables}

    def _extents(self, sizes: list[int], values: Values) -> Extents:
        program, titles = self._tasks.program, dict[Operand, str]()
        for each, declared in zip(program.kernel.body.parameters, program.signature, strict=True):
            titles[each] = f"{self._tasks.name}'s parameter `{declared.spelling}`"
        titles |= {each: f"`{each.name.partition('.')[0]}`" for each in self._variables}
        found = extents_of(self._arrays, self._by_array(sizes), titles, values)
        return found if self._tasks.findings.is_complete else Extents({}, {}, found.suspicion, False)

    def _is_tangled(self, run: Run, sizes: list[int]) -> bool:
        constants = [each.source for each in self._tasks.findings.relies_on if each.source]
        size = self._by_array(sizes) if constants else {}
        return any(
            -size[one] < run.of(one).address - run.of(other).address < size[other]
            for one in constants
            for other in self.written - {one}
        )
