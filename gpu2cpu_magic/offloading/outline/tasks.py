"""Splits a function into tasks, which are compiled, and the code between them, which the host runs.

    void jacobi(...) {                  the whole function, which is a task too
        for (t...) {                    a serial loop, with two tasks inside it
            for (i...) b[i] = ...;      a nest
            for (i...) a[i] = ...;      a nest
        }
    }

Any task that does not allocate can be compiled for one thread. Only a nest can be compiled for many.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from ...ir.nodes import Op, Program, Region, Value, walk
from ...ir.operations import is_pure
from ...passes.normalise.inline import is_library
from ..analysis.calls import callees_of
from ..analysis.loops import Loop
from ..analysis.nests import Nest, Nests
from ..analysis.variables import is_store_to, touched
from ..prepare.copying import is_bulk
from ..prepare.preparing import prepared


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
        """The tasks in it that are nests, or itself if it is one."""
        return [self] if self.nest else [nest for task in self.inside for nest in task.nests()]

    def descendants(self) -> list[Task]:
        return [self, *(inner for task in self.inside for inner in task.descendants())]


class Tasks:
    """One function, prepared and analysed, with its tree of tasks. `at` has the task of each loop or call."""

    def __init__(self, source: Program) -> None:
        self.name = source.kernel.name.partition(".")[0]
        self.program, self.summary = prepared(source)
        self.nests = Nests(self.program, self.summary)
        self.at: dict[Op, Task] = {}
        body, span = self.program.kernel.body, source.kernel.span
        self.whole = Task(self.name, body.ops, span.line if span else 0, allocates=_allocates(body.ops))
        self.whole.inside = self._within(body)

    def _within(self, *regions: Region) -> list[Task]:
        found = []
        for region in regions:
            for op in region.ops:
                if op.code == "while":
                    task = self._task(op, self._first_value(op, region))
                    task.loop, task.nest = self.nests.loops[op], self.nests.found.get(op)
                    task.inside = [] if task.nest else self._within(*op.regions)
                    found.append(task)
                elif op.code == "call" and self._may_be_long(op):
                    found.append(self._task(op, []))
                else:
                    found += self._within(*op.regions)
        return found

    def _task(self, op: Op, before: list[Op]) -> Task:
        line = op.span.line if op.span else 0
        twins = sum(task.line == line for task in self.at.values())
        name = f"{self.name}_line{line}_{twins + 1}" if twins else f"{self.name}_line{line}"
        return self.at.setdefault(op, Task(name, [*before, op], line, allocates=_allocates([op])))

    def _may_be_long(self, call: Op) -> bool:
        """Whether the call comes to a loop, a large copy or a recursion, and so should not be interpreted."""
        program = self.program
        for name, callee in callees_of([call], program).items():
            for op in walk([] if is_library(callee) else callee.body.ops):
                if op.code == "while":
                    return True
                if op.code == "call" and (is_bulk(op, program) or name in callees_of([op], program)):
                    return True
        return is_bulk(call, program)

    def _first_value(self, op: Op, region: Region) -> list[Op]:
        """The operations of the loop's `i = n - 1`, if they can be repeated. A kernel then needs no `i`."""
        counter, ops = self.nests.loops[op].counter, region.ops[: region.ops.index(op)]
        if not counter or not ops or not is_store_to(ops[-1], counter.variable):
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
    """Its operands that other operations compute."""
    values = (operand for operand in op.operands if isinstance(operand, Value))
    return {value for value in values if value.op and value.op.code != "local"}


def _allocates(ops: list[Op]) -> bool:
    return any(op.code in ("allocate", "free") for op in walk(ops))
