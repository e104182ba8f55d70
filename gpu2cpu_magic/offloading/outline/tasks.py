"""Splits a function into tasks, which are compiled, and the code between them, which the host runs."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...ir.nodes import Op, Program, Region, Value, walk
from ...ir.operations import is_pure
from ...passes.normalise.inline import is_library
from ..analysis.facts import Loop
from ..analysis.nests import Nest, Nests
from ..analysis.variables import touched
from ..prepare.copying import is_bulk
from ..prepare.preparing import prepared, reached_from


@dataclass(eq=False, slots=True)
class Task:
    """A loop, a call of a function that has one, or the whole function.

    If it is no `nest`, the host may run its control flow itself, and so come to the tasks `inside` it.
    """

    name: str
    ops: list[Op]  # A loop comes after what gives its counter a first value.
    line: int
    loop: Loop | None = None
    nest: Nest | None = None
    inside: list[Task] = field(default_factory=list)
    allocates: bool = False  # Only the host can.

    def nests(self) -> list[Task]:
        return [self] if self.nest else [one for each in self.inside for one in each.nests()]

    def descendants(self) -> list[Task]:
        return [self, *(one for each in self.inside for one in each.descendants())]


class Tasks:
    """Those of one function."""

    def __init__(self, source: Program) -> None:
        self.program, self.name = prepared(source), source.kernel.name.partition(".")[0]
        self.nests = Nests(self.program)
        self.findings = self.nests.findings
        self.at: dict[Op, Task] = {}
        body, span = self.program.kernel.body, source.kernel.span
        self.whole = Task(self.name, body.ops, span.line if span else 0, allocates=_allocates(body.ops))
        self.whole.inside = self._within(body)

    def _within(self, region: Region) -> list[Task]:
        found = []
        for op in region.ops:
            if op.code == "while":
                found.append(task := self._task(op, self._first_value(op, region)))
                task.loop, task.nest = self.nests.loops[op], self.nests.found.get(op)
                task.inside = [] if task.nest else [one for each in op.regions for one in self._within(each)]
            elif op.code == "call" and self._may_be_long(op):
                found.append(self._task(op, []))
            else:
                found += [one for each in op.regions for one in self._within(each)]
        return found

    def _task(self, op: Op, before: list[Op]) -> Task:
        line = op.span.line if op.span else 0
        twins = sum(each.line == line for each in self.at.values())
        name = f"{self.name}_line{line}" + f"_{twins + 1}" * bool(twins)
        return self.at.setdefault(op, Task(name, [*before, op], line, allocates=_allocates([op])))

    def _may_be_long(self, call: Op) -> bool:
        return is_bulk(call, self.program) or any(
            op.code == "while"
            or (op.code == "call" and is_bulk(op, self.program))
            or (op.code == "call" and name in reached_from([op], self.program))
            for name, each in reached_from([call], self.program).items()
            if not is_library(each)
            for op in walk(each.body.ops)
        )

    def _first_value(self, op: Op, region: Region) -> list[Op]:
        """The `i = n - 1` of its first line, if that can be repeated. A kernel then needs no `i`."""
        counter, ops = self.nests.loops[op].counter, region.ops[: region.ops.index(op)]
        if not counter or not ops or ops[-1].code != "store" or ops[-1].operands[0] is not counter.variable:
            return []
        fixed = self.nests.plain.difference(touched([op], "store", self.nests.plain))
        found, wanted = [ops.pop()], set[Value]()
        while wanted := wanted | _computed_for(found[0]):
            step = ops.pop() if ops else op
            is_read = step.code == "load" and step.operands[0] in fixed
            if not (is_read or is_pure(step)) or step.result not in wanted:
                return []
            wanted.remove(step.result)
            found.insert(0, step)
        return found


def _computed_for(op: Op) -> set[Value]:
    return {each for each in op.operands if isinstance(each, Value) and each.op and each.op.code != "local"}


def _allocates(ops: list[Op]) -> bool:
    return any(op.code in ("allocate", "free") for op in walk(ops))
