"""One launch of a task: brings its arrays to the target, passes its arguments, and takes its results."""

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
from ..analysis.valuation import Valuation
from ..choices import SEQUENTIAL, Choice
from ..outline.tasks import Task
from .interpreter import HostInterpreter, Leaving
from .kernels import TaskKernels
from .memory import HOST, NOWHERE, ArrayPointer, MirroredArray

BITWISE: dict[str, np.ufunc] = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
COMBINE = BITWISE | {"add": np.add, "mul": np.multiply, "min": np.fmin, "max": np.fmax}


class TaskLaunch:
    """A launch that can be repeated. Making one compiles its kernel.

    It may touch `arrays`, and change those that are `written`.
    """

    def __init__(
        self,
        host: HostInterpreter,
        kernels: TaskKernels,
        task: Task,
        choice: Choice,
        grid: Shape,
        is_checked: bool = False,
    ) -> None:
        self._host, self._task, self._is_checked = host, task, is_checked
        self._nest, self.target = (None, HOST) if choice is SEQUENTIAL else (task.nest, choice.target)
        inputs = {operand: host.of(operand) for operand in kernels.inputs(task, choice)}
        places = {operand: value for operand, value in inputs.items() if type(value) is ArrayPointer}
        self._displaced = tuple(operand for operand, place in places.items() if place.offset)
        self.kernel = kernel = kernels.of(task, choice, self._displaced)
        places |= {variable: host.of(variable) for variable in kernel.globals}
        homes = [place.allocation for place in places.values()]
        written = {places[operand].allocation for operand in kernel.written}
        no_alias = all(homes.count(array) == 1 for array in written)
        self.arrays = list(host.memory.allocations if kernel.reaches_anywhere else dict.fromkeys(homes))
        at_risk = self.arrays if kernel.writes_anywhere else written
        self.written = {array for array in at_risk if array.is_writable}
        self._on_host = {places[variable].allocation for variable in kernel.globals} | {NOWHERE}
        self.shape = Configuration(grid, choice.block, 0, no_alias)
        if self.target == HOST:
            kernel.plan(self.shape, is_checked)
        else:
            kernel.build(self.target)

    def home_of(self, array: MirroredArray) -> str:
        """Where the array must be. A callee's global goes to a device and back with each launch."""
        return HOST if array in self._on_host else self.target

    def bring(self, is_overwritten: Callable[[MirroredArray], bool] = lambda _: False) -> None:
        """Brings each array to where it must be, unless the launch is to overwrite all of it."""
        for array in self.arrays:
            home = self.home_of(array)
            if not (home not in array.valid_on and array in self.written and is_overwritten(array)):
                self._host.memory.bring(array, home)

    def run(self, values: Valuation, limit: float | None = None) -> Outcome | None:
        """Runs the kernel. The outcome is None if it took more than `limit` seconds."""
        bound = self._bound(values)
        for array in self.written:
            array.valid_on = {self.home_of(array)}
        variables = self._host.memory.variables
        outcome = self.kernel.run(self.target, self.shape, bound, variables, self._is_checked, limit)
        if outcome and (outcome.output or outcome.diagnostics or outcome.was_interrupted):
            self._host.print(outcome.output)
            pass_on(outcome, self._nest.root.directive if self._nest and self._is_checked else None)
        return outcome

    def _bound(self, values: Valuation) -> Bound:
        """The kernel's arguments, in the order that `Outlined` gives."""
        bound, outline, starts = Bound(), self.kernel.outline, []
        for operand, parameter in zip(outline.inputs, outline.program.signature, strict=False):
            value = self._host.of(operand)
            if isinstance(parameter.type, Pointer):
                (array, offset), target = value, parameter.type.target
                start, skipped = divmod(offset, max(target.size, 1))
                if operand in self._displaced:
                    starts.append(start)
                content = array.content[skipped:]
                if self.home_of(array) == HOST:
                    bound.memory.append(Passed(parameter.name, content, target, array.is_writable))
                    bound.values += array.address + skipped, len(content)
                else:
                    bound.values += Resident(array.buffer(self.target), skipped), len(content)  # type: ignore[arg-type]
            else:
                bound.values.append(value)
        bound.values += starts + [values.of(number) or 0 for number in outline.numbers]
        self._outputs = []
        first = len(outline.program.signature) - len(outline.outputs)
        for operand, parameter in zip(outline.outputs, outline.program.signature[first:], strict=True):
            count = prod(self.shape.grid) if self._nest and operand in self._nest.scalars.reductions else 1
            type = target_of(parameter.type)
            content = np.zeros(count, dtype_of(type))
            self._outputs.append(content)
            bound.memory.append(Passed(parameter.name, content, type, True))
            bound.values += content.ctypes.data, content.nbytes
        if self.kernel.reaches_anywhere:
            for array in self.arrays:
                bound.memory.append(Passed(array.name, array.content, U8, array.is_writable))
        return bound

    def hand_back(self) -> None:
        """Gives the outputs to the interpreter, and combines the blocks' parts of each reduction."""
        host, outline = self._host, self.kernel.outline
        results: dict[Operand | None, Any] = {}
        for operand, content in zip(outline.outputs, self._outputs, strict=True):
            if self._nest and (operation := self._nest.scalars.reductions.get(operand)):
                combine, start = COMBINE[operation].reduce, host.held[operand]
                with np.errstate(all="ignore"):
                    results[operand] = combine(content, dtype=content.dtype, initial=start).item()
            else:
                type = target_of(operand.type) if operand in host.tasks.nests.plain else operand.type
                results[operand] = host.decoded(type, content.tobytes())
        if self._task is host.tasks.whole or results.get(outline.has_returned):
            raise Leaving("return", results.get(outline.result))
        host.held |= results


def pass_on(outcome: Outcome, checked: Directive | None = None) -> None:
    """Raises the launch's interrupt or errors. A GPU tolerates a read outside an array, but C does not."""
    raise_interrupt(outcome)
    faults = outcome.diagnostics
    if errors := [fault for fault in faults if fault.severity == "error" or fault.kind == "out-of-bounds"]:
        raise KernelError(*(_reworded(error, checked) for error in errors))


def _reworded(found: Diagnostic, checked: Directive | None) -> Diagnostic:
    """The message without its threads, of which sequential C has none. A race keeps them."""
    if checked and found.kind == "race":
        note = f"line {checked.span.line} promises that the iterations are independent; each is a thread"
        return replace(found, notes=(note,))
    message = found.message
    for thread in map(who, found.accesses):
        if found.cause in ("trap", "assert"):
            message = message.removeprefix(f"{thread}: ")
        message = message.replace(thread, "this")
    return replace(found, message=message, severity="error", notes=())


def leave_counter(host: HostInterpreter, task: Task, values: Valuation) -> None:
    """Sets the root's counter to what the loop would have left in it, if it is read afterwards."""
    if task.nest and task.nest.root_trip_count and (counter := task.nest.root.counter):
        distance = max(values.of(task.nest.root_trip_count) or 0, 0) * (values.of(counter.stride) or 0)
        last = host.held[counter.variable] + counter.direction * distance
        host.held[counter.variable] = fit(scalar_of(counter.symbol.type), last)
