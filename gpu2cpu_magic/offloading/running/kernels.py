"""Compiles a task's kernels, each when it is first needed, and runs them on a target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from ...analysis.points_to import PointsTo, Unknown
from ...diagnostics import CompileError, Diagnostic
from ...ir.nodes import Operand, Shape, Variable
from ...ir.written import DeviceText
from ...passes.options import Options
from ...passes.pipeline import in_ssa_form
from ...runtime.arguments.binding import Bound
from ...runtime.cpu.executor import Outcome, Plan, execute, execute_within
from ...runtime.devices.staging import built_for, run_on
from ...runtime.devices.targets import device_named
from ...runtime.kernel import Kernel
from ...runtime.shapes import Configuration, check_static_shared, grid_bounds
from ...runtime.symbols import Symbols
from ..choices import SEQUENTIAL, Choice
from ..outline.kernels import Outlined, inputs_of, outlined
from ..outline.tasks import Task, Tasks
from .memory import HOST, ArrayPointer

ONE_THREAD = Options(disabled=frozenset(["vectorise"]))
NO_SYMBOLS = Symbols({})  # A call has its own places for them, which may be copies.


class TaskKernel:
    """One outlined form of a task. `written` has the inputs and the globals that it may write through."""

    def __init__(self, outline: Outlined, options: Options) -> None:
        self.outline, program = outline, outline.program
        check_static_shared(program)
        self._kernel = Kernel(program.kernel.name, program, Symbols({}), options, DeviceText(fuses=False))
        self.globals = [variable for variable in program.variables() if variable.space != "shared"]
        studied = in_ssa_form(program)
        origins = PointsTo(studied)
        inputs = zip(outline.inputs, studied.kernel.body.parameters, strict=False)
        self.written = {operand for operand, parameter in inputs if parameter in origins.written}
        self.written.update(variable for variable in self.globals if variable in origins.written)
        self.reaches_anywhere, self.writes_anywhere = origins.has_unknown, Unknown.ANYWHERE in origins.written
        self._plans: dict[Any, tuple[Plan, list[Variable]]] = {}
        self._not_for_gpu: CompileError | None = None

    @cached_property
    def shown(self) -> Kernel:
        """The kernel with its text as CUDA, which the explorer shows and NVRTC compiles."""
        from ...backends.source.c.cuda import CudaWriter

        try:
            writer = CudaWriter([self.outline.program])
        except CompileError as obstacle:
            self._not_for_gpu = obstacle
            return self._kernel
        names = {name.text: variable for variable, name in writer.variables.items() if name.text}
        text, title = "".join(line.text + "\n" for line in writer.lines()), writer.kernels[0].name
        code = DeviceText(text, (title,), tuple(names), fuses=False)
        return Kernel(title, self.outline.program, Symbols(names), self._kernel.options, code)

    def _kernel_for(self, target: str) -> Kernel:
        if self.reaches_anywhere:
            message = f"this loop follows pointers that are kept in memory, so it cannot run on {target}"
            raise CompileError(Diagnostic(message, self.outline.program.kernel.span, "unsupported"))
        kernel = self.shown if target.startswith("gpu") else self._kernel
        if self._not_for_gpu and target.startswith("gpu"):
            raise self._not_for_gpu
        return kernel

    def build(self, target: str) -> None:
        built_for(self._kernel_for(target), device_named(target))

    def run(
        self,
        target: str,
        shape: Configuration,
        bound: Bound,
        places: Mapping[Variable, ArrayPointer],
        is_checked: bool = False,
        limit: float | None = None,
    ) -> Outcome | None:
        """Launches it. The outcome is None if the CPU stopped it after `limit` seconds."""
        if target != HOST:
            kernel = self._kernel_for(target)
            moved = {kernel.symbols.address(variable): places[variable].address for variable in self.globals}
            return run_on(device_named(target), kernel, shape, bound, moved.__getitem__)
        first, used = self.plan(shape, is_checked)
        addresses = [places[variable].address for variable in used]
        plan = Plan(first.compiled, shape, first.binder, NO_SYMBOLS, addresses)
        if is_checked:
            from ...observers.checker.kernels import run_checked

            return run_checked(plan, bound)
        return execute(plan, bound) if limit is None else execute_within(limit, plan, bound)

    def plan(self, shape: Configuration, is_checked: bool = False) -> tuple[Plan, Sequence[Variable]]:
        """The CPU's code for this shape, and the globals whose addresses it takes."""
        key = shape.block, grid_bounds(shape.grid, shape.block), shape.no_alias, is_checked
        if key not in self._plans:
            if is_checked:
                from ...observers.checker.launch import checked_plan

                plan = checked_plan(self._kernel, shape)
            else:
                plan = self._kernel.plan(shape)
            named = {variable.name: variable for variable in self.globals}
            self._plans[key] = plan, [named[name] for name in plan.compiled.manifest.variables]
        return self._plans[key]


class TaskKernels:
    """The kernels of one function's tasks."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._inputs: dict[tuple[Task, bool], list[Operand]] = {}
        self._made: dict[Any, TaskKernel] = {}

    def inputs(self, task: Task, choice: Choice) -> list[Operand]:
        if (key := (task, choice is not SEQUENTIAL)) not in self._inputs:
            self._inputs[key] = inputs_of(self._tasks, *key)
        return self._inputs[key]

    def of(self, task: Task, choice: Choice, displaced: tuple[Operand, ...] = ()) -> TaskKernel:
        """The kernel for this choice. All targets share it. So do all block shapes, unless it reduces."""
        nest = None if choice is SEQUENTIAL else task.nest
        block: Shape = choice.block if nest and nest.scalars.reductions else (1, 1, 1)
        if (key := (task, nest and choice.mapping, block, displaced)) not in self._made:
            mapping = nest.mappings()[choice.mapping] if nest else ()
            outline = outlined(self._tasks, task, mapping, block, displaced)
            self._made[key] = TaskKernel(outline, Options() if nest else ONE_THREAD)
        return self._made[key]
