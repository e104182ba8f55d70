"""Times one task in several ways, each from the same state of its arrays."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from time import perf_counter

from ...diagnostics import Reported
from ...runtime.arguments.memory import Array
from ..choices import SEQUENTIAL, Choice
from ..outline.tasks import Task
from .launching import Launch
from .memory import HOST, Allocation, Transfer
from .run import Run

LOST, CLOSE = 2.0, 1.25  # Times the best so far.
ENOUGH, FEWEST_RUNS, MOST_RUNS = 0.03, 3, 15  # Seconds and runs, of one trial.
FINALISTS = 4
LAUNCH_SECONDS = 5e-5  # Roughly what the host spends on one.


@dataclass(frozen=True, slots=True)
class Trial:
    """If it `was_stopped`, it takes more than these seconds."""

    choice: Choice
    seconds: float
    was_stopped: bool = False


class Stopwatch:
    """It times the `share` of a grid that comes first, and scales that up."""

    def __init__(self, run: Run, task: Task, share: float = 1.0) -> None:
        self._run, self._task, self._share, self._values = run, task, share, run.values()
        self.trials: dict[Choice, Trial] = {}
        self.uploads: list[Transfer] = []
        self._launches: dict[Choice, Launch] = {}
        self._saved: dict[Allocation, Array] = {}

    def best(self, target: str = "") -> float:
        finished = (each for each in self.trials.values() if not each.was_stopped)
        return min((each.seconds for each in finished if target in ("", each.choice.target)), default=inf)

    def attempt(self, choice: Choice, limit: float = inf) -> None:
        run, task, limit = self._run, self._task, min(limit, LOST * self.best())
        grid = (
            (1, 1, 1)
            if choice is SEQUENTIAL
            else run.compiled.conditions[task].grid(choice, run, self._values)
        )
        if choice in self.trials or isinstance(grid, str) or not grid[0]:
            return
        with suppress(Reported):  # What a device cannot run is no choice.
            launch = self._launches[choice] = Launch(run, run.compiled.codes, task, choice, grid)
            self._saved |= {each: each.content.copy() for each in launch.written - self._saved.keys()}
            seconds = self._least(launch, limit) if self._keeps_up(launch, limit) else inf
            self.trials[choice] = Trial(choice, limit if seconds == inf else seconds, seconds == inf)

    def finish(self) -> list[Trial]:
        """The first and the leaders take turns again, as the machine may have been busy for one of them."""
        finished = [each for each in self.trials.values() if not each.was_stopped]
        leaders = sorted(finished, key=lambda each: each.seconds)[:FINALISTS]
        close = [
            each.choice
            for each in (*finished[:1], *leaders)
            if each is finished[0] or each.seconds < CLOSE * self.best()
        ]
        for choice in [*dict.fromkeys(close)] * 2 if len(set(close)) > 1 else ():
            seconds = self._least(self._launches[choice], LOST * self.best(), fewest=1)
            self.trials[choice] = Trial(choice, min(seconds, self.trials[choice].seconds))
        self._restore()
        return list(self.trials.values())

    def _restore(self) -> None:
        for each, content in self._saved.items():
            each.content[:], each.holders = content, {HOST}

    def _keeps_up(self, launch: Launch, limit: float) -> bool:
        """A device's kernel cannot be stopped, so it gets few blocks first. Its first run may compile."""
        if launch.target == HOST or limit <= ENOUGH:
            return True
        few = min(self._time(launch, inf, self._share / 32) for _ in range(2))
        return few < 2 * limit and min(few, self._time(launch, inf, self._share / 4)) < 2 * limit

    def _least(self, launch: Launch, limit: float, fewest: int = FEWEST_RUNS) -> float:
        least, end = inf, perf_counter() + ENOUGH
        for runs in range(1, MOST_RUNS + 1):
            least = min(least, self._time(launch, limit, self._share))
            has_lost = least > limit and (runs > 1 or (limit > ENOUGH and launch.target == HOST))
            if has_lost or (runs >= fewest and perf_counter() > end):
                break
        return least

    def _time(self, launch: Launch, limit: float, share: float) -> float:
        """Infinite if it was stopped."""
        self._restore()
        shape, transfers, nest = launch.shape, self._run.memory.transfers, self._task.nest
        done, grid = len(transfers), list(shape.grid)
        launch.bring()
        self.uploads += transfers[done:]
        axis = max((at for at, each in enumerate(grid) if each > 1), default=0)
        if axis or not (nest and nest.scalars.reductions):  # Or else fewer blocks would do as much.
            grid[axis] = min(grid[axis], max(int(grid[axis] * share), 2))
        launch.shape, scale = replace(shape, grid=(grid[0], grid[1], grid[2])), shape.grid[axis] / grid[axis]
        may_be_long = limit < inf and (limit > ENOUGH or shape.block == (1, 1, 1))
        started = perf_counter()
        outcome = launch.run(self._values, max(limit / scale, ENOUGH / 10) if may_be_long else None)
        launch.shape = shape
        if not outcome:
            return inf
        overhead = LAUNCH_SECONDS if launch.target == HOST else perf_counter() - started - outcome.seconds
        return outcome.seconds * scale + overhead
