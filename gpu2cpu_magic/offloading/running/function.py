"""A C function as Python calls it: checks the arguments, runs the function, and tunes it if that is due."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

from ...diagnostics import KernelError
from ...frontend.c99.array_shapes import DeclaredShape
from ...ir.types import BOOL, Scalar
from ...runtime.arguments.binding import Binder, Bound
from ...runtime.arguments.tensors import mark_changed
from ...runtime.kernel import Kernel
from ...runtime.shapes import Configuration
from ...runtime.symbols import Symbols
from ..choices import SEQUENTIAL, Planned
from ..outline.tasks import Tasks
from .arrays import Extents, memory_for, variables_of
from .keeping import SETTING
from .memory import HOST, MirroredArray
from .placing import Placer, Tuning, planned
from .record import CallRecord
from .run import CompiledFunction, FunctionRun
from .shapes import ShapeCheck
from .shortcut import Shortcut
from .survey import Surveyor
from .trials import TrialRun, copied

Reporter = Callable[[Tasks, CallRecord | None], Any]
SMALL = "no kernel would have had enough to do"
OVERWRITES_CONSTANTS = (
    "an array that it writes overlaps another whose integers it reads, and which may be subscripts"
)


class OffloadedFunction:
    """A function of sequential C. Call it with numbers and NumPy arrays, which change in place."""

    def __init__(
        self,
        tasks: Tasks,
        shapes: Sequence[DeclaredShape],
        symbols: Symbols,
        target: str,
        is_checked: bool,
        reporter: Reporter,
    ) -> None:
        self.name, self.tasks, self._target, self._is_checked = tasks.name, tasks, target, is_checked
        program, parameters = tasks.program, tasks.program.kernel.body.parameters
        self._variables = variables_of(program, symbols)
        self._compiled, self._reporter = CompiledFunction(tasks), reporter
        self._surveyor = Surveyor(self._compiled, list(self._variables))
        self._shortcut = Shortcut(self._compiled)
        written = [at for at, parameter in enumerate(parameters) if parameter in self._surveyor.written]
        self._binder = Binder(self.name, program.signature, written)
        self._shape_checks = [ShapeCheck(shape, tasks, symbols) for shape in shapes]
        self._tunings: dict[tuple[int, int], Tuning] = {}
        self._latest: CallRecord | None = None
        returns_struct = len(parameters) != len(program.signature)
        self.is_callable = isinstance(program.kernel.returns, Scalar) and not returns_struct

    def __repr__(self) -> str:
        parameters = ", ".join(parameter.spelling for parameter in self.tasks.program.signature)
        return f"<function {self.name}({parameters})>"

    @property
    def report(self) -> Any:
        """The latest call's tasks, timings, placement and transfers."""
        return self._reporter(self.tasks, self._latest)

    def planned(self) -> Planned:
        """The choices for its CUDA file, from the largest size class that has been tuned."""
        return planned(self.tasks, self._tunings[max(self._tunings)] if self._tunings else None)

    def as_kernels(self) -> list[Kernel]:
        """Its kernels for the explorer, each with the block shape that it has in the CUDA file."""
        kernels = []
        for task, choice in self.planned().choices.items():
            kernels.append(self._compiled.kernels.of(task, choice).shown)
            kernels[-1].remember_shape(Configuration((1, 1, 1), choice.block, 0))
        return kernels

    def __call__(self, *given: Any) -> Any:
        started, setting = perf_counter(), SETTING.get()
        if not self.is_callable:
            raise TypeError(f"{self.name} returns a pointer or a struct, so only C can call it")
        bound = self._binder.bind([*map(setting.unlocked, given)] if setting.kept else given)
        for check_shape in self._shape_checks:
            check_shape(bound, setting.kept)
        target = HOST if self._is_checked else setting.target or self._target
        done = bound.no_alias and not setting.kept and self._shortcut.call(target, bound, started)
        result, self._latest = done or self._run(target, bound, setting.kept, started)
        return bool(result) if self.tasks.program.kernel.returns is BOOL else result

    def _run(
        self, target: str, bound: Bound, kept: list[MirroredArray], started: float
    ) -> tuple[Any, CallRecord]:
        """Makes the call. The first of each size class is profiled, and run again on copies for trials."""
        memory, arguments, sizes = memory_for(self.tasks.program.signature, bound, self._variables, kept)
        lasting = memory.allocations[len(kept) :]  # These must be on the host when the call returns.
        run = FunctionRun(self._compiled, memory, arguments, target)
        survey = self._surveyor.survey(run, sizes)
        reason = SMALL if survey.is_small and target == "auto" else ""
        if survey.overwrites_constants:
            reason = OVERWRITES_CONSTANTS
        run.target, run.is_checked = SEQUENTIAL.target if reason else target, self._is_checked
        tuning = self._tunings.get(survey.size_class) if run.target == "auto" else None
        run.placement = tuning.placement if tuning else {}
        run.is_profiled = run.target == "auto" and not tuning
        if run.target not in (HOST, SEQUENTIAL.target):
            _narrow(run, survey.extents, lasting)
        before = copied(run, self._surveyor.may_change(run)) if run.is_profiled else None
        if bound.changed:
            mark_changed(bound.changed)
        result = self._safely(run, survey.extents)
        for array in lasting:
            memory.bring(array, HOST)
        seconds = perf_counter() - started
        if before:
            trials = TrialRun(run, *before).trials()
            placement = Placer(run, {*lasting, *kept}, trials).placement()
            tuning = Tuning(placement, trials.of, perf_counter() - started - seconds)
            self._tunings[survey.size_class] = tuning
        record = CallRecord.of(run, seconds, tuning, reason)
        if survey.extents.is_proved and bound.no_alias and not self._surveyor.reads_memory:
            self._shortcut.remember(target, bound, record)
        return result, record

    def _safely(self, run: FunctionRun, extents: Extents) -> Any:
        """Runs it. If an array may be too short, what the call overwrites is put back when it proves so."""
        at_risk = set() if extents.is_proved else self._surveyor.may_change(run)
        if at_risk and not extents.suspicion:
            at_risk &= {run.of(operand).allocation for operand in self._surveyor.read}
        saved = {array: array.content.copy() for array in at_risk if array.valid_on == {HOST}}
        try:
            return run.run()
        except KernelError as error:
            for array, content in saved.items():
                array.content[:], array.valid_on = content, {HOST}
            if extents.suspicion and any(fault.kind == "out-of-bounds" for fault in error.diagnostics):
                raise ValueError(extents.suspicion) from None
            raise


def _narrow(run: FunctionRun, extents: Extents, allocations: list[MirroredArray]) -> None:
    """Limits each array's transfers to its extent. One that several arguments share moves whole."""
    homes = [run.of(array).allocation for array in extents.used]
    for array, home in zip(extents.used, homes, strict=True):
        if home in allocations and homes.count(home) == 1 and not run.of(array).offset:
            home.used, home.changed = extents.used[array], extents.changed[array]
