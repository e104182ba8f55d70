"""One run of a function, with each task where its placement says."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

from ...ir.nodes import Shape
from ..analysis.values import Values
from ..choices import INSIDE, SEQUENTIAL, Choice, choices_for
from ..outline.tasks import Task, Tasks
from .code import Codes
from .conditions import Conditions
from .host import Host
from .launching import Launch, leave_counter
from .memory import HOST, Allocation, Memory

Placement = Mapping[Task, Choice]
MANY_LAUNCHES = 5000
NARROW = 8  # Rounds along x. With fewer, most of a block would be idle.
MOST_EVENTS, MOST_DECISIONS = 20_000, 64


class Compiled:
    """All that a function's calls share."""

    def __init__(self, tasks: Tasks) -> None:
        self.tasks, self.codes = tasks, Codes(tasks)
        self.conditions = {
            each: Conditions(tasks.nests, each.nest) for each in tasks.at.values() if each.nest
        }


@dataclass(slots=True)
class Tally:
    """What a task did in one run. `reason` says why it was once sequential, though that was not chosen."""

    choice: Choice
    runs: int = 0
    seconds: float = 0.0
    reason: str = ""
    works: list[float] = field(default_factory=list)  # Of each run, if the call is profiled.


class Event(NamedTuple):
    task: Task
    needed: list[Allocation]
    written: set[Allocation]


class _Decision(NamedTuple):
    choice: Choice
    reason: str
    launch: Launch | None


class Run(Host):
    """A task with no `placement` goes to `target`. With `auto` that is the CPU, unless it is small."""

    def __init__(self, compiled: Compiled, memory: Memory, arguments: list[Any], target: str) -> None:
        super().__init__(compiled.tasks, memory, arguments)
        self.compiled, self.target = compiled, target
        self.placement: Placement = {}
        self.is_checked = self.is_profiled = False
        self.tallies: dict[Task, Tally] = {}
        self.events: list[Event] = []
        self.copied_by_each_launch = [0, 0]  # Copies and bytes, if nothing had stayed on a device.
        self._decisions: dict[Hashable, _Decision] = {}

    def run(self) -> Any:
        try:
            return super().run()
        finally:
            self._decisions.clear()  # They refer back to it, and would keep a device's memory.

    def print(self, text: str) -> None:
        sys.stdout.write(text)

    def usual_choice(self, task: Task, values: Values) -> Choice:
        if not task.allocates and (self.target == SEQUENTIAL.target or self._is_too_small(task, values)):
            return SEQUENTIAL
        target = HOST if self.target == "auto" else self.target
        return self.usual_on(target, task, values) if task.nest else INSIDE

    def _is_too_small(self, task: Task, values: Values) -> bool:
        nests = task.nests()
        roots = [each.nest.root for each in nests if each.nest]
        start = len(task.loop.nesting) - 1 if task.loop else 0
        launches = sum(prod(map(values.most_rounds, each.nesting[start:-1])) for each in roots)
        is_frequent = launches >= MANY_LAUNCHES and task.loop is not None
        if nests and self.target != "auto" and (not is_frequent or any(each.directive for each in roots)):
            return False
        return all(self.compiled.conditions[each].is_small(values, is_frequent) for each in nests)

    def usual_on(self, target: str, task: Task, values: Values) -> Choice:
        assert task.nest
        mappings = self.compiled.conditions[task].mappings
        is_narrow = len(mappings) > 1 and (values.of(mappings[0][0].rounds) or 0) < NARROW
        is_narrow = is_narrow and (values.of(mappings[1][0].rounds) or 0) >= NARROW
        return choices_for(task.nest, target, int(is_narrow))[0]

    def _fitted(self, task: Task, choice: Choice, values: Values) -> tuple[Choice, Shape, str]:
        """The outermost axis alone may do, when all of them will not."""
        conditions = self.compiled.conditions[task]
        grid = reason = conditions.grid(choice, self, values)
        if isinstance(grid, str) and choice.mapping + 1 < len(conditions.mappings):
            choice = choices_for(conditions.nest, choice.target, choice.mapping + 1)[0]
            grid = conditions.grid(choice, self, values)
        return (SEQUENTIAL, (1, 1, 1), str(reason)) if isinstance(grid, str) else (choice, grid, "")

    def _decided(self, task: Task, values: Values) -> _Decision:
        choice, grid, reason = self.placement.get(task) or self.usual_choice(task, values), (1, 1, 1), ""
        if task.nest and choice is not SEQUENTIAL:
            choice, grid, reason = self._fitted(task, choice, values)
        if choice is INSIDE or not grid[0]:
            return _Decision(choice, reason, None)
        is_promised = choice is not SEQUENTIAL and bool(task.nest and task.nest.is_promised)
        launch = Launch(self, self.compiled.codes, task, choice, grid, self.is_checked and is_promised)
        return _Decision(choice, reason, launch)

    def _decision_for(self, task: Task, values: Values) -> _Decision:
        """A time loop comes to its nests again and again with the same integers and pointers."""
        if not task.nest:
            return self._decided(task, values)
        inputs = map(self.of, self.compiled.codes.inputs(task, SEQUENTIAL))
        key = task, *[each for each in inputs if type(each) is not float]
        if not (decision := self._decisions.get(key)):
            decision = self._decided(task, values)
            if len(self._decisions) > MOST_DECISIONS:
                self._decisions.clear()
            if not (decision.launch and decision.launch.code.reaches_anywhere):
                self._decisions[key] = decision
        return decision

    def perform(self, task: Task) -> bool:
        choice, reason, launch = self._decision_for(task, values := self.values())
        tally = self.tallies.get(task) or self.tallies.setdefault(task, Tally(choice))
        tally.choice, tally.reason = tally.choice if choice is SEQUENTIAL else choice, tally.reason or reason
        tally.runs += 1
        if self.is_profiled and len(tally.works) < MOST_EVENTS:
            tally.works.append(values.work(task.loop) if task.loop else 0)
        if launch:
            self._launch(task, launch, values, tally)
        if task.nest and choice is not SEQUENTIAL:
            leave_counter(self, task, values)
        return choice is not INSIDE

    def _launch(self, task: Task, launch: Launch, values: Values, tally: Tally) -> None:
        def is_overwritten(array: Allocation) -> bool:
            return task.nest is not None and self.compiled.conditions[task].overwrites(array, self, values)

        if self.is_profiled and len(self.events) < MOST_EVENTS:
            needed = [each for each in launch.arrays if not (each in launch.written and is_overwritten(each))]
            self.events.append(Event(task, needed, launch.written))
        if launch.target != HOST:
            copied = [len(each.content) for each in (*launch.arrays, *launch.written)]
            self.copied_by_each_launch[0] += len(copied)
            self.copied_by_each_launch[1] += sum(copied)
        launch.bring(is_overwritten)
        outcome = launch.run(values)
        tally.seconds += outcome.seconds if outcome else 0
        launch.hand_back()
