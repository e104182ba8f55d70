"""Autotuning: runs a call again on copies of its arrays, and stops at its tasks to time other choices.

A second run gives each trial the task's real data, and leaves the user's arrays alone. A task that runs many
times is tried once, at a run whose work is near its mean.
"""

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
from .memory import HOST, ArrayPointer, CallMemory, MirroredArray
from .run import FunctionRun, TaskTally
from .stopwatch import CLOSE, LAUNCH_SECONDS, LOST, Stopwatch, TimedChoice

BUDGET = 10.0  # Seconds, for all the trials of a size class. A trial that has started is finished.
HOT = 0.02  # A task's share of the call's time.
LONGEST_TRIAL = 0.25  # Seconds. Of a longer launch, only the first blocks are timed.


@dataclass(slots=True)
class Trials:
    """The timings of each task, and of the uploads that they needed."""

    of: dict[Task, list[TimedChoice]] = field(default_factory=dict)
    copies: dict[str, list[tuple[int, float]]] = field(default_factory=dict)  # Bytes and seconds, by target.


class _Finished(Exception):
    """Ends the second run, once every task has been tried or the time is up."""

    pass


def copied(run: FunctionRun, written: set[MirroredArray]) -> tuple[CallMemory, list[Any]]:
    """The memory and the arguments of a run that has not started. Only the `written` arrays are copied."""
    copies = {}
    for array in run.memory.allocations:
        run.memory.bring(array, HOST)
        content = array.content.copy() if array in written else array.content
        copies[array] = MirroredArray.of(array.name, content, array.is_writable and array in written)
        copies[array].used, copies[array].changed = array.used, array.changed

    def moved(value: Any) -> Any:
        if type(value) is not ArrayPointer:
            return value
        return ArrayPointer(copies.get(value.allocation, value.allocation), value.offset)

    memory = CallMemory(copies.values())
    memory.variables = {variable: moved(place) for variable, place in run.memory.variables.items()}
    return memory, [moved(run.held[parameter]) for parameter in run.tasks.program.kernel.body.parameters]


class TrialRun(FunctionRun):
    """The second run. `profile` is the real call, which has been made."""

    def __init__(self, profile: FunctionRun, memory: CallMemory, arguments: list[Any]) -> None:
        super().__init__(profile.compiled, memory, arguments, "auto")
        self._profile, self._found, self._left = profile.tallies, Trials(), BUDGET
        # Each device's least time over the best time for a task, or 0 until that is known.
        self._devices = dict.fromkeys(present("gpu", "opencl"), 0.0)
        self._total = self._cost(self.tasks.whole)
        self._waiting = {task for task, tally in self._profile.items() if self._is_open(task, tally)}

    def _is_open(self, task: Task, tally: TaskTally) -> bool:
        """Whether the task is worth trials. A run that a test made sequential says nothing about the next."""
        if any(self._profile[nest].reason for nest in task.nests() if nest in self._profile):
            return False
        return bool(task.nest) or (tally.choice is INSIDE and not task.allocates)

    def _cost(self, task: Task, overhead: float = LAUNCH_SECONDS) -> float:
        """The seconds that the task took in the real call, with `overhead` for each launch."""
        tallies = [self._profile[inner] for inner in task.descendants() if inner in self._profile]
        launches = sum(tally.runs for tally in tallies if tally.choice is not INSIDE)
        return sum(tally.seconds for tally in tallies) + launches * overhead

    def print(self, text: str) -> None:
        pass

    def trials(self) -> Trials:
        """Makes the trials. A fault of the copies alone, as by a stored pointer to an original, ends them."""
        with suppress(_Finished, Reported):
            self.run()
        return self._found

    def perform(self, task: Task) -> bool:
        if task in self._waiting and self._is_typical(task):
            self._waiting.remove(task)
            started = perf_counter()
            watch = self._try_nest(task, started + self._left) if task.nest else self._try_as_one(task)
            self._found.of[task] = watch.finish()
            for upload in watch.uploads:
                self._found.copies.setdefault(upload.target, []).append((upload.bytes, upload.seconds))
            self._left -= perf_counter() - started
        if not self._waiting or self._left < 0:
            raise _Finished
        return super().perform(task)

    def _is_typical(self, task: Task) -> bool:
        """Whether this run of the task has about its mean work, as a triangle's middle row does."""
        works = self._profile[task].works
        mean = sum(works) / len(works)
        nearest = min(abs(work - mean) for work in works)
        return not task.loop or abs(self.values().work(task.loop) - mean) <= max(nearest, mean / 4)

    def _try_as_one(self, task: Task) -> Stopwatch:
        """Times a loop of launches as plain sequential code, if that may be quicker."""
        watch, cost = Stopwatch(self, task), self._cost(task)
        per_run = cost / self._profile[task].runs
        is_mostly_launching = self._cost(task, overhead=0) < cost / 2
        if is_mostly_launching or (len(task.inside) > 1 and per_run < LONGEST_TRIAL):
            watch.attempt(SEQUENTIAL, min(LOST * per_run, BUDGET / 2))
        return watch

    def _try_nest(self, task: Task, deadline: float) -> Stopwatch:
        """Times a nest on the CPU, on one thread and on each device. A hot one gets more block shapes."""
        tally, values, started = self._profile[task], self.values(), perf_counter()
        share = min(LONGEST_TRIAL * tally.runs / max(tally.seconds, 1e-9), 1.0)
        watch = Stopwatch(self, task, share)
        is_hot = self._cost(task) >= HOT * self._total and not self.compiled.tests[task].is_small(values)
        watch.attempt(self.usual_on(HOST, task, values) if tally.choice is SEQUENTIAL else tally.choice)
        if share == 1:
            watch.attempt(SEQUENTIAL)
        for target, gap in self._devices.items():
            if watch.trials and (is_hot or not gap or gap < LOST) and perf_counter() < deadline:
                watch.attempt(self.usual_on(target, task, values))
                self._devices[target] = min(gap or inf, watch.best(target) / watch.best()) if is_hot else gap
        if is_hot:  # The nests that are waiting need some time too.
            everyone = sum(self._cost(waiting) for waiting in (task, *self._waiting) if waiting.nest)
            self._try_shapes(task, watch, started + (deadline - started) * self._cost(task) / everyone)
        return watch

    def _try_shapes(self, task: Task, watch: Stopwatch, deadline: float) -> None:
        """Times the other block shapes and mappings, on each target that is still in the running."""
        tests = self.compiled.tests[task]
        for target in sorted((HOST, *self._devices), key=watch.best):
            for mapping in range(len(tests.mappings)):
                for choice in choices_for(tests.nest, target, mapping):
                    if watch.best(target) > LOST * watch.best() or perf_counter() > deadline:
                        break
                    watch.attempt(choice)
                    trial = watch.trials.get(choice)
                    if mapping and not (trial and trial.seconds < CLOSE * watch.best()):
                        break
