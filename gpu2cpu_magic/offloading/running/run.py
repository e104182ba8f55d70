"""One run of a function: decides how to run each task that the interpreter comes to, and launches it."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

from ...ir.nodes import Shape
from ..analysis.valuation import Valuation
from ..choices import INSIDE, SEQUENTIAL, Choice, choices_for
from ..outline.tasks import Task, Tasks
from .caches import BoundedCache
from .interpreter import HostInterpreter
from .kernels import TaskKernels
from .launch_tests import LaunchTests
from .launching import TaskLaunch, leave_counter
from .memory import HOST, CallMemory, MirroredArray

Placement = Mapping[Task, Choice]
MANY_LAUNCHES = 5000
NARROW = 8  # Iterations along x. With fewer, most of a block would be idle.
MOST_EVENTS, MOST_DECISIONS = 20_000, 64


class CompiledFunction:
    """All that a function's calls share."""

    def __init__(self, tasks: Tasks) -> None:
        self.tasks, self.kernels = tasks, TaskKernels(tasks)
        algebra = tasks.summary.algebra
        self.tests = {task: LaunchTests(algebra, task.nest) for task in tasks.at.values() if task.nest}


@dataclass(slots=True)
class TaskTally:
    """What a task did in one run. `reason` says why it was once sequential, though that was not chosen."""

    choice: Choice
    runs: int = 0
    seconds: float = 0.0
    reason: str = ""
    works: list[float] = field(default_factory=list)  # Of each run, if the call is profiled.


class LaunchEvent(NamedTuple):
    """One launch of a profiled call, with the arrays whose content it needed, and those that it wrote."""

    task: Task
    needed: list[MirroredArray]
    written: set[MirroredArray]


class _Decision(NamedTuple):
    """How to run a task. There is no `launch` if it has no iterations, or if the host goes inside it."""

    choice: Choice
    reason: str
    launch: TaskLaunch | None


class FunctionRun(HostInterpreter):
    """The interpreter, with the means to run tasks.

    A task with no `placement` goes to `target`. With `auto` that is the CPU, unless the task is small.
    """

    def __init__(
        self, compiled: CompiledFunction, memory: CallMemory, arguments: list[Any], target: str
    ) -> None:
        super().__init__(compiled.tasks, memory, arguments)
        self.compiled, self.target = compiled, target
        self.placement: Placement = {}
        self.is_checked = self.is_profiled = False
        self.tallies: dict[Task, TaskTally] = {}
        self.events: list[LaunchEvent] = []
        self.copied_by_each_launch = [0, 0]  # Copies and bytes, if nothing had stayed on a device.
        self._decisions = BoundedCache[_Decision](MOST_DECISIONS)

    def run(self) -> Any:
        try:
            return super().run()
        finally:
            self._decisions.clear()  # They refer back to it, and would keep a device's memory.

    def print(self, text: str) -> None:
        sys.stdout.write(text)

    def usual_choice(self, task: Task, values: Valuation) -> Choice:
        """The choice for a task that has not been tuned."""
        if not task.allocates and (self.target == SEQUENTIAL.target or self._is_too_small(task, values)):
            return SEQUENTIAL
        target = HOST if self.target == "auto" else self.target
        return self.usual_on(target, task, values) if task.nest else INSIDE

    def _is_too_small(self, task: Task, values: Valuation) -> bool:
        """Whether launching its nests would cost more than it gains."""
        nests = task.nests()
        roots = [nest.nest.root for nest in nests if nest.nest]
        start = len(task.loop.nesting) - 1 if task.loop else 0
        launches = sum(prod(map(values.max_trip_count, root.nesting[start:-1])) for root in roots)
        is_frequent = launches >= MANY_LAUNCHES and task.loop is not None
        if nests and self.target != "auto" and (not is_frequent or any(root.directive for root in roots)):
            return False
        return all(self.compiled.tests[nest].is_small(values, is_frequent) for nest in nests)

    def usual_on(self, target: str, task: Task, values: Valuation) -> Choice:
        """A nest's usual choice on the target: all its axes, unless only the outermost is long."""
        assert task.nest
        mappings = self.compiled.tests[task].mappings
        is_narrow = len(mappings) > 1 and (values.of(mappings[0][0].trip_count) or 0) < NARROW
        is_narrow = is_narrow and (values.of(mappings[1][0].trip_count) or 0) >= NARROW
        return choices_for(task.nest, target, int(is_narrow))[0]

    def _fitted(self, task: Task, choice: Choice, values: Valuation) -> tuple[Choice, Shape, str]:
        """The choice that passes the launch's tests, its grid, and the reason if that is `SEQUENTIAL`.

        The outermost axis alone may pass, when all of them do not.
        """
        tests = self.compiled.tests[task]
        grid = reason = tests.grid(choice, self, values)
        if isinstance(grid, str) and choice.mapping + 1 < len(tests.mappings):
            choice = choices_for(tests.nest, choice.target, choice.mapping + 1)[0]
            grid = tests.grid(choice, self, values)
        return (SEQUENTIAL, (1, 1, 1), str(reason)) if isinstance(grid, str) else (choice, grid, "")

    def _decided(self, task: Task, values: Valuation) -> _Decision:
        choice, grid, reason = self.placement.get(task) or self.usual_choice(task, values), (1, 1, 1), ""
        if task.nest and choice is not SEQUENTIAL:
            choice, grid, reason = self._fitted(task, choice, values)
        if choice is INSIDE or not grid[0]:
            return _Decision(choice, reason, None)
        is_promised = choice is not SEQUENTIAL and bool(task.nest and task.nest.is_promised)
        launch = TaskLaunch(self, self.compiled.kernels, task, choice, grid, self.is_checked and is_promised)
        return _Decision(choice, reason, launch)

    def _decision_for(self, task: Task, values: Valuation) -> _Decision:
        """The decision, which is cached: a time loop comes to its nests again with the same numbers."""
        if not task.nest:
            return self._decided(task, values)
        inputs = map(self.of, self.compiled.kernels.inputs(task, SEQUENTIAL))
        key = task, *[value for value in inputs if type(value) is not float]
        if not (decision := self._decisions.get(key)):
            decision = self._decided(task, values)
            if not (decision.launch and decision.launch.kernel.reaches_anywhere):
                self._decisions[key] = decision
        return decision

    def perform(self, task: Task) -> bool:
        values = self.values()
        choice, reason, launch = self._decision_for(task, values)
        tally = self.tallies.get(task) or self.tallies.setdefault(task, TaskTally(choice))
        if choice is not SEQUENTIAL:
            tally.choice = choice
        tally.reason = tally.reason or reason
        tally.runs += 1
        if self.is_profiled and len(tally.works) < MOST_EVENTS:
            tally.works.append(values.work(task.loop) if task.loop else 0)
        if launch:
            self._launch(task, launch, values, tally)
        if task.nest and choice is not SEQUENTIAL:
            leave_counter(self, task, values)
        return choice is not INSIDE

    def _launch(self, task: Task, launch: TaskLaunch, values: Valuation, tally: TaskTally) -> None:
        """Makes the launch, and notes what the placer and the report need to know about it."""

        def is_overwritten(array: MirroredArray) -> bool:
            return task.nest is not None and self.compiled.tests[task].overwrites(array, self, values)

        if self.is_profiled and len(self.events) < MOST_EVENTS:
            overwritten = set(filter(is_overwritten, launch.written))
            needed = [array for array in launch.arrays if array not in overwritten]
            self.events.append(LaunchEvent(task, needed, launch.written))
        if launch.target != HOST:
            copied = [len(array.content) for array in (*launch.arrays, *launch.written)]
            self.copied_by_each_launch[0] += len(copied)
            self.copied_by_each_launch[1] += sum(copied)
        launch.bring(is_overwritten)
        outcome = launch.run(values)
        tally.seconds += outcome.seconds if outcome else 0
        launch.hand_back()
