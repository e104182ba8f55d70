"""Runs a call again on copies of its arrays, and stops at its tasks to time other ways of running them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from time import perf_counter
from typing import Any

from ...diagnostics import Reported
from ...runtime.devices.targets import present
from ..choices import INSIDE, SEQUENTIAL, choices_for
from ..outline.tasks import Task
from .memory import HOST, Allocation, Memory, Place
from .run import Run, Tally
from .stopwatch import CLOSE, LAUNCH_SECONDS, LOST, Stopwatch, Trial

BUDGET = 10.0  # Seconds, for all the trials of a size class. A trial that has started is finished.
HOT = 0.02  # A task's share of the call's time.
LONGEST_TRIAL = 0.25  # Seconds. Of a longer launch, only the first blocks are timed.


@dataclass(slots=True)
class Trials:
    of: dict[Task, list[Trial]] = field(default_factory=dict)
    copies: dict[str, list[tuple[int, float]]] = field(default_factory=dict)  # Bytes and seconds, by target.


class _Finished(Exception):
    pass


def copied(run: Run, written: set[Allocation]) -> tuple[Memory, list[Any]]:
    """The memory and the arguments of a run that has not started."""
    copies = {}
    for each in run.memory.allocations:
        run.memory.bring(each, HOST)
        content = each.content.copy() if each in written else each.content
        is_writable = each.is_writable and each in written
        copies[each] = Allocation(
            each.name, content, content.ctypes.data, is_writable, each.used, each.changed
        )

    def moved(value: Any) -> Any:
        return (
            Place(copies.get(value.allocation, value.allocation), value.offset)
            if type(value) is Place
            else value
        )

    memory = Memory(copies.values())
    memory.variables = {each: moved(place) for each, place in run.memory.variables.items()}
    return memory, [moved(run.held[each]) for each in run.tasks.program.kernel.body.parameters]


class Replay(Run):
    """`profile` is the real call, which has been made."""

    def __init__(self, profile: Run, memory: Memory, arguments: list[Any]) -> None:
        super().__init__(profile.compiled, memory, arguments, "auto")
        self._profile, self._found, self._left = profile.tallies, Trials(), BUDGET
        self._devices = dict.fromkeys(
            present("gpu", "opencl"), 0.0
        )  # Its least time over the best, once known.
        self._total = self._cost(self.tasks.whole)
        self._waiting = {each for each, tally in self._profile.items() if self._is_open(each, tally)}

    def _is_open(self, task: Task, tally: Tally) -> bool:
        """What a test at the launch made sequential says nothing about the next call."""
        if any(self._profile[each].reason for each in task.nests() if each in self._profile):
            return False
        return bool(task.nest) or (tally.choice is INSIDE and not task.allocates)

    def _cost(self, task: Task, overhead: float = LAUNCH_SECONDS) -> float:
        tallies = [self._profile[each] for each in task.descendants() if each in self._profile]
        return sum(each.seconds + each.runs * overhead * (each.choice is not INSIDE) for each in tallies)

    def print(self, text: str) -> None:
        pass

    def trials(self) -> Trials:
        """A mistake that only the copies make, as with a stored pointer to an original, ends them early."""
        with suppress(_Finished, Reported):
            self.run()
        return self._found

    def perform(self, task: Task) -> bool:
        if task in self._waiting and self._is_typical(task):
            self._waiting.remove(task)
            started = perf_counter()
            watch = self._try_nest(task, started + self._left) if task.nest else self._try_as_one(task)
            self._found.of[task] = watch.finish()
            for each in watch.uploads:
                self._found.copies.setdefault(each.target, []).append((each.bytes, each.seconds))
            self._left -= perf_counter() - started
        if not self._waiting or self._left < 0:
            raise _Finished
        return super().perform(task)

    def _is_typical(self, task: Task) -> bool:
        works = self._profile[task].works
        mean = sum(works) / len(works)
        nearest = min(abs(each - mean) for each in works)
        return not task.loop or abs(self.values().work(task.loop) - mean) <= max(nearest, mean / 4)

    def _try_as_one(self, task: Task) -> Stopwatch:
        """A loop of launches may be quicker as plain sequential code."""
        watch, cost = Stopwatch(self, task), self._cost(task)
        each_run, is_mostly_launching = (
            cost / self._profile[task].runs,
            self._cost(task, overhead=0) < cost / 2,
        )
        if is_mostly_launching or (len(task.inside) > 1 and each_run < LONGEST_TRIAL):
            watch.attempt(SEQUENTIAL, min(LOST * each_run, BUDGET / 2))
        return watch

    def _try_nest(self, task: Task, deadline: float) -> Stopwatch:
        tally, values, started = self._profile[task], self.values(), perf_counter()
        share = min(LONGEST_TRIAL * tally.runs / max(tally.seconds, 1e-9), 1.0)
        watch = Stopwatch(self, task, share)
        is_hot = self._cost(task) >= HOT * self._total and not self.compiled.conditions[task].is_small(values)
        watch.attempt(self.usual_on(HOST, task, values) if tally.choice is SEQUENTIAL else tally.choice)
        if share == 1:
            watch.attempt(SEQUENTIAL)
        for target, gap in self._devices.items():
            if watch.trials and (is_hot or not gap or gap < LOST) and perf_counter() < deadline:
                watch.attempt(self.usual_on(target, task, values))
                self._devices[target] = min(gap or inf, watch.best(target) / watch.best()) if is_hot else gap
        if is_hot:  # The nests that are waiting need some time too.
            everyone = sum(self._cost(each) for each in (task, *self._waiting) if each.nest)
            self._try_shapes(task, watch, started + (deadline - started) * self._cost(task) / everyone)
        return watch

    def _try_shapes(self, task: Task, watch: Stopwatch, deadline: float) -> None:
        conditions = self.compiled.conditions[task]
        for target in sorted((HOST, *self._devices), key=watch.best):
            for mapping in range(len(conditions.mappings)):
                for choice in choices_for(conditions.nest, target, mapping):
                    if watch.best(target) > LOST * watch.best() or perf_counter() > deadline:
                        break
                    watch.attempt(choice)
                    trial = watch.trials.get(choice)
                    if mapping and not (trial and trial.seconds < CLOSE * watch.best()):
                        break
