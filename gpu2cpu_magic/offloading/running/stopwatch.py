"""Times one task in several ways, each from the same state of its arrays.

Each way keeps its least time, and one that is clearly losing is dropped early. On the CPU a launch is stopped
when it passes the limit. A device's kernel cannot be stopped, so it gets a slice of the grid first.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from time import perf_counter

from ...diagnostics import Reported
from ...measure.timing import repeat
from ...runtime.arguments.memory import Array
from ..choices import SEQUENTIAL, Choice
from ..outline.tasks import Task
from .launching import TaskLaunch
from .memory import HOST, MirroredArray, Transfer
from .run import FunctionRun

LOST, CLOSE = 2.0, 1.25  # Times the best so far.
ENOUGH, FEWEST_RUNS, MOST_RUNS = 0.03, 3, 15  # Seconds and runs, of one trial.
FINALISTS = 4
LAUNCH_SECONDS = 5e-5  # Roughly what the host spends on one.


@dataclass(frozen=True, slots=True)
class TimedChoice:
    """How long a task takes with one choice. If it `was_stopped`, it takes more than these seconds."""

    choice: Choice
    seconds: float
    was_stopped: bool = False


class Stopwatch:
    """Times the trials of one task. It runs only the first `share` of a grid, and scales that time up."""

    def __init__(self, run: FunctionRun, task: Task, share: float = 1.0) -> None:
        self._run, self._task, self._share, self._values = run, task, share, run.values()
        self.trials: dict[Choice, TimedChoice] = {}
        self.uploads: list[Transfer] = []
        self._launches: dict[Choice, TaskLaunch] = {}
        self._saved: dict[MirroredArray, Array] = {}

    def best(self, target: str = "") -> float:
        """The least time so far, on that target or on any."""
        finished = (trial for trial in self.trials.values() if not trial.was_stopped)
        return min((trial.seconds for trial in finished if target in ("", trial.choice.target)), default=inf)

    def attempt(self, choice: Choice, limit: float = inf) -> None:
        """Times one more choice, if it can be launched."""
        run, task, limit = self._run, self._task, min(limit, LOST * self.best())
        grid = (1, 1, 1) if choice is SEQUENTIAL else run.compiled.tests[task].grid(choice, run, self._values)
        if choice in self.trials or isinstance(grid, str) or not grid[0]:
            return
        with suppress(Reported):  # What a device cannot run is no choice.
            launch = self._launches[choice] = TaskLaunch(run, run.compiled.kernels, task, choice, grid)
            self._saved |= {array: array.content.copy() for array in launch.written - self._saved.keys()}
            seconds = self._least(launch, limit) if self._keeps_up(launch, limit) else inf
            self.trials[choice] = TimedChoice(choice, limit if seconds == inf else seconds, seconds == inf)

    def finish(self) -> list[TimedChoice]:
        """Gives the trials, and leaves the arrays as it found them.

        The first choice and the leaders take two more turns, as the machine may have been busy for one.
        """
        finished = [trial for trial in self.trials.values() if not trial.was_stopped]
        leaders = sorted(finished, key=lambda trial: trial.seconds)[:FINALISTS]
        close = [trial for trial in leaders if trial.seconds < CLOSE * self.best()]
        finalists = list(dict.fromkeys(trial.choice for trial in finished[:1] + close))
        for choice in finalists * 2 if len(finalists) > 1 else ():
            seconds = self._least(self._launches[choice], LOST * self.best(), fewest=1)
            self.trials[choice] = TimedChoice(choice, min(seconds, self.trials[choice].seconds))
        self._restore()
        return list(self.trials.values())

    def _restore(self) -> None:
        for array, content in self._saved.items():
            array.content[:], array.valid_on = content, {HOST}

    def _keeps_up(self, launch: TaskLaunch, limit: float) -> bool:
        """Whether a device is quick enough on a few blocks to be given all. Its first run may compile."""
        if launch.target == HOST or limit <= ENOUGH:
            return True
        few = min(self._time(launch, inf, self._share / 32) for _ in range(2))
        return few < 2 * limit and min(few, self._time(launch, inf, self._share / 4)) < 2 * limit

    def _least(self, launch: TaskLaunch, limit: float, fewest: int = FEWEST_RUNS) -> float:
        """The least time in one turn. A slow first run is forgiven, unless it was a long one on the CPU."""

        def has_lost(times: list[float]) -> bool:
            return min(times) > limit and (len(times) > 1 or (limit > ENOUGH and launch.target == HOST))

        run = partial(self._time, launch, limit, self._share)
        return min(repeat(run, seconds=ENOUGH, fewest=fewest, most=MOST_RUNS, has_lost=has_lost))

    def _time(self, launch: TaskLaunch, limit: float, share: float) -> float:
        """The seconds for a whole launch, judged from a `share` of its grid. Infinite if it was stopped."""
        self._restore()
        shape, transfers, nest = launch.shape, self._run.memory.transfers, self._task.nest
        done, grid = len(transfers), list(shape.grid)
        launch.bring()
        self.uploads += transfers[done:]
        axis = max((at for at, blocks in enumerate(grid) if blocks > 1), default=0)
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
