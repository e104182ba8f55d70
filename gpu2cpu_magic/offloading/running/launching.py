"""One launch of a task: its arguments, its arrays' journeys, and its results."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ...diagnostics import Diagnostic, KernelError
from ...frontend.c99.directives import Directive
from ...ir.arithmetic import fit
from ...ir.nodes import Operand, Shape
from ...ir.types import U8, Pointer, scalar_of, target_of
from ...runtime.arguments.binding import Bound, Passed
from ...runtime.arguments.dtypes import dtype_of
from ...runtime.cpu.executor import Outcome
from ...runtime.devices.device import Resident
from ...runtime.faults import who
from ...runtime.reporting import raise_interrupt
from ...runtime.shapes import Configuration
from ..analysis.values import Values
from ..choices import SEQUENTIAL, Choice
from ..outline.tasks import Task
from .code import Codes
from .host import Host, Leaving
from .memory import HOST, NOWHERE, Allocation, Place

COMBINE: dict[str, np.ufunc] = {
    **{"add": np.add, "mul": np.multiply, "min": np.fmin, "max": np.fmax},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
}


class Launch:
    """Making one compiles what it needs. It may touch `arrays`, and change those that are `written`."""

    def __init__(
        self, host: Host, codes: Codes, task: Task, choice: Choice, grid: Shape, is_checked: bool = False
    ) -> None:
        self._host, self._task, self._is_checked = host, task, is_checked
        self._nest, self.target = (None, HOST) if choice is SEQUENTIAL else (task.nest, choice.target)
        places = {each: value for each in codes.inputs(task, choice) if type(value := host.of(each)) is Place}
        self._displaced = tuple(each for each, place in places.items() if place.offset)
        self.code = code = codes.of(task, choice, self._displaced)
        places |= {each: host.of(each) for each in code.globals}
        homes = [each.allocation for each in places.values()]
        self.written = {places[each].allocation for each in code.written}
        no_alias = all(homes.count(each) == 1 for each in self.written)
        self.arrays = list(host.memory.allocations if code.reaches_anywhere else dict.fromkeys(homes))
        self.written = {
            each for each in (self.arrays if code.writes_anywhere else self.written) if each.is_writable
        }
        self._on_host = {places[each].allocation for each in code.globals} | {NOWHERE}
        self.shape = Configuration(grid, choice.block, 0, no_alias)
        if self.target == HOST:
            code.plan(self.shape, is_checked)
        else:
            code.build(self.target)

    def home_of(self, array: Allocation) -> str:
        """A global that a function names goes to a device and back with each launch."""
        return HOST if array in self._on_host else self.target

    def bring(self, is_overwritten: Callable[[Allocation], bool] = lambda _: False) -> None:
        for each in self.arrays:
            home = self.home_of(each)
            if not (home not in each.holders and each in self.written and is_overwritten(each)):
                self._host.memory.bring(each, home)

    def run(self, values: Values, limit: float | None = None) -> Outcome | None:
        """None if it took more than `limit` seconds."""
        bound = self._bound(values)
        for each in self.written:
            each.holders = {self.home_of(each)}
        outcome = self.code.run(
            self.target, self.shape, bound, self._host.memory.variables, self._is_checked, limit
        )
        if outcome and (outcome.output or outcome.diagnostics or outcome.was_interrupted):
            self._host.print(outcome.output)
            pass_on(outcome, self._nest.root.directive if self._nest and self._is_checked else None)
        return outcome

    def _bound(self, values: Values) -> Bound:
        bound, outline, starts = Bound(), self.code.outline, []
        for operand, parameter in zip(outline.inputs, outline.program.signature, strict=False):
            value = self._host.of(operand)
            if isinstance(parameter.type, Pointer):
                (array, offset), target = value, parameter.type.target
                start, skipped = divmod(offset, max(target.size, 1))
                starts += [start] * (operand in self._displaced)
                content = array.content[skipped:]
                if self.home_of(array) == HOST:
                    bound.memory.append(Passed(parameter.name, content, target, array.is_writable))
                    bound.values += array.address + skipped, len(content)
                else:
                    bound.values += Resident(array.buffer(self.target), skipped), len(content)  # type: ignore[arg-type]
            else:
                bound.values.append(value)
        bound.values += starts + [values.of(each) or 0 for each in outline.numbers]
        self._outputs = []
        first = len(outline.program.signature) - len(outline.outputs)
        for operand, parameter in zip(outline.outputs, outline.program.signature[first:], strict=True):
            count = prod(self.shape.grid) if self._nest and operand in self._nest.scalars.reductions else 1
            self._outputs.append(content := np.zeros(count, dtype_of(type := target_of(parameter.type))))
            bound.memory.append(Passed(parameter.name, content, type, True))
            bound.values += content.ctypes.data, content.nbytes
        if self.code.reaches_anywhere:
            bound.memory += [Passed(each.name, each.content, U8, each.is_writable) for each in self.arrays]
        return bound

    def hand_back(self) -> None:
        host, outline = self._host, self.code.outline
        results: dict[Operand | None, Any] = {}
        for operand, content in zip(outline.outputs, self._outputs, strict=True):
            if self._nest and (operation := self._nest.scalars.reductions.get(operand)):
                with np.errstate(all="ignore"):
                    total = COMBINE[operation].reduce(
                        content, dtype=content.dtype, initial=host.held[operand]
                    )
                results[operand] = total.item()
            else:
                type = target_of(operand.type) if operand in host.tasks.nests.plain else operand.type
                results[operand] = host.decoded(type, content.tobytes())
        if self._task is host.tasks.whole or results.get(outline.has_returned):
            raise Leaving("return", results.get(outline.result))
        host.held |= results


def pass_on(outcome: Outcome, checked: Directive | None = None) -> None:
    """Its interrupt or its errors. A GPU tolerates a read outside an array, but C does not."""
    raise_interrupt(outcome)
    if errors := [
        each for each in outcome.diagnostics if each.severity == "error" or each.kind == "out-of-bounds"
    ]:
        raise KernelError(*(_reworded(each, checked) for each in errors))


def _reworded(found: Diagnostic, checked: Directive | None) -> Diagnostic:
    """Sequential C has no threads to speak of, unless they are what is being checked."""
    if checked and found.kind == "race":
        note = f"line {checked.span.line} promises that the iterations are independent; each is a thread"
        return replace(found, notes=(note,))
    message = found.message
    for thread in map(who, found.accesses):
        if found.cause in ("trap", "assert"):
            message = message.removeprefix(f"{thread}: ")
        message = message.replace(thread, "this")
    return replace(found, message=message.replace("this launch", "this call"), severity="error", notes=())


def leave_counter(host: Host, task: Task, values: Values) -> None:
    """As the loop would have left it."""
    if task.nest and task.nest.root_rounds and (counter := task.nest.root.counter):
        distance = max(values.of(task.nest.root_rounds) or 0, 0) * (values.of(counter.stride) or 0)
        last = host.held[counter.variable] + counter.direction * distance
        host.held[counter.variable] = fit(scalar_of(counter.symbol.type), last)
