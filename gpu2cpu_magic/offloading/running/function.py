"""A C function, as Python calls it."""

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
from .memory import HOST, Allocation
from .placing import Placer, Tuning, planned
from .record import Record
from .run import Compiled, Run
from .shapes import ShapeCheck
from .shortcut import Shortcut
from .survey import Surveyor
from .trials import Replay, copied

Reporter = Callable[[Tasks, Record | None], Any]
SMALL = "no kernel would have had enough to do"
TANGLED = "it writes to an array that overlaps one which its subscripts may come from"


class Function:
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
        self.name, self._tasks, self._target, self._is_checked = tasks.name, tasks, target, is_checked
        program, parameters = tasks.program, tasks.program.kernel.body.parameters
        self._variables = variables_of(program, symbols)
        self._compiled, self._reporter = Compiled(tasks), reporter
        self._surveyor = Surveyor(self._compiled, list(self._variables))
        self._shortcut = Shortcut(self._compiled)
        written = [at for at, each in enumerate(parameters) if each in self._surveyor.written]
        self._binder = Binder(self.name, program.signature, written)
        self._shape_checks = [ShapeCheck(shape, tasks, symbols) for shape in shapes]
        self._tunings: dict[tuple[int, int], Tuning] = {}
        self._latest: Record | None = None
        returns_struct = len(parameters) != len(program.signature)
        self._is_callable = isinstance(program.kernel.returns, Scalar) and not returns_struct

    def __repr__(self) -> str:
        return f"<function {self.name}({', '.join(each.spelling for each in self._tasks.program.signature)})>"

    @property
    def report(self) -> Any:
        """The latest call's tasks, timings, placement and transfers."""
        return self._reporter(self._tasks, self._latest)

    def _planned(self) -> Planned:
        return planned(self._tasks, self._tunings[max(self._tunings)] if self._tunings else None)

    def _as_kernels(self) -> list[Kernel]:
        """For the explorer, each with the block shape that it has in the CUDA file."""
        kernels = []
        for task, choice in self._planned().choices.items():
            kernels.append(self._compiled.codes.of(task, choice).shown)
            kernels[-1].remember_shape(Configuration((1, 1, 1), choice.block, 0))
        return kernels

    def __call__(self, *given: Any) -> Any:
        started, setting = perf_counter(), SETTING.get()
        if not self._is_callable:
            raise TypeError(f"{self.name} returns a pointer or a struct, so only C can call it")
        bound = self._binder.bind([*map(setting.unlocked, given)] if setting.kept else given)
        for check_shape in self._shape_checks:
            check_shape(bound, setting.kept)
        target = HOST if self._is_checked else setting.target or self._target
        done = bound.no_alias and not setting.kept and self._shortcut.call(target, bound, started)
        result, self._latest = done or self._run(target, bound, setting.kept, started)
        return bool(result) if self._tasks.program.kernel.returns is BOOL else result

    def _run(self, target: str, bound: Bound, kept: list[Allocation], started: float) -> tuple[Any, Record]:
        memory, arguments, sizes = memory_for(self._tasks.program.signature, bound, self._variables, kept)
        lasting, run = memory.allocations[len(kept) :], Run(self._compiled, memory, arguments, target)
        survey = self._surveyor.survey(run, sizes)
        reason = TANGLED if survey.is_tangled else SMALL * (survey.is_small and target == "auto")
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
        for each in lasting:
            memory.bring(each, HOST)
        seconds = perf_counter() - started
        if before:
            trials = Replay(run, *before).trials()
            placement = Placer(run, {*lasting, *kept}, trials).placement()
            tuning = Tuning(placement, trials.of, perf_counter() - started - seconds)
            self._tunings[survey.size_class] = tuning
        record = Record.of(run, seconds, tuning, reason)
        if survey.extents.is_proved and bound.no_alias and not self._surveyor.reads_memory:
            self._shortcut.remember(target, bound, record)
        return result, record

    def _safely(self, run: Run, extents: Extents) -> Any:
        """If an array may be too short, what the call overwrites is put back when that turns out to be so."""
        at_risk = set() if extents.is_proved else self._surveyor.may_change(run)
        if at_risk and not extents.suspicion:
            at_risk &= {run.of(each).allocation for each in self._surveyor.read}
        saved = {each: each.content.copy() for each in at_risk if each.holders == {HOST}}
        try:
            return run.run()
        except KernelError as error:
            for each, content in saved.items():
                each.content[:], each.holders = content, {HOST}
            if extents.suspicion and any(each.kind == "out-of-bounds" for each in error.diagnostics):
                raise ValueError(extents.suspicion) from None
            raise


def _narrow(run: Run, extents: Extents, allocations: list[Allocation]) -> None:
    """An allocation that several arguments share moves whole."""
    homes = [run.of(each).allocation for each in extents.used]
    for array, home in zip(extents.used, homes, strict=True):
        if home in allocations and homes.count(home) == 1 and not run.of(array).offset:
            home.used, home.changed = extents.used[array], extents.changed[array]
