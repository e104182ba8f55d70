"""Chooses the placement with the least run time plus transfers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...runtime.devices.targets import name_of
from ..choices import INSIDE, SEQUENTIAL, Choice, Planned, choices_for
from ..outline.tasks import Task, Tasks
from .memory import HOST, Allocation
from .run import Run
from .stopwatch import LAUNCH_SECONDS, Trial
from .trials import Trials

MARGIN = 0.9  # Another shape must be this much quicker than the usual one, so that noise does not decide.


@dataclass(frozen=True, slots=True)
class Tuning:
    placement: dict[Task, Choice]
    trials: dict[Task, list[Trial]]
    seconds: float  # That it took.


def _home(choice: Choice) -> str:
    return HOST if choice is SEQUENTIAL else choice.target


class Placer:
    """`profile` is the real call, and `lasting` the arrays that it must find and leave on the host."""

    def __init__(self, profile: Run, lasting: set[Allocation], trials: Trials) -> None:
        self._profile, self._lasting, self._trials = profile, lasting, trials
        self._options = {task: _best_at_each_home(each) for task, each in trials.of.items() if task.nest}
        self._options = {task: each for task, each in self._options.items() if HOST in each}

    def placement(self) -> dict[Task, Choice]:
        """From each device in turn, tasks move one at a time while that helps."""
        homes = {home for each in self._options.values() for home in each}
        starts = [
            {task: home if home in each else HOST for task, each in self._options.items()} for home in homes
        ]
        best = min(map(self._improved, starts), key=self._seconds, default={})
        placement = {task: tally.choice for task, tally in self._profile.tallies.items() if not task.nest}
        placement |= {task: self._options[task][home].choice for task, home in best.items()}
        self._settle(self._profile.tasks.whole, best, placement)
        return placement

    def _settle(self, task: Task, homes: dict[Task, str], placement: dict[Task, Choice]) -> float:
        """Gives its run time. A loop of launches becomes sequential if that was quicker than they will be."""
        if not (tally := self._profile.tallies.get(task)):
            return 0.0
        if task in homes:
            return self._options[task][homes[task]].seconds * tally.runs
        if tally.choice is not INSIDE:
            return tally.seconds + tally.runs * LAUNCH_SECONDS
        seconds = sum(self._settle(each, homes, placement) for each in task.inside)
        at_home = {each: HOST for each in task.nests() if each in homes}
        copies = self._copy_seconds(homes) - self._copy_seconds(homes | at_home)
        is_plain = not task.allocates and all(placement.get(each) is SEQUENTIAL for each in task.inside)
        for trial in self._trials.of.get(task, ()):
            if not trial.was_stopped and trial.seconds * tally.runs < seconds + copies:
                seconds, is_plain = trial.seconds * tally.runs, True
                homes |= at_home
        placement[task] = SEQUENTIAL if is_plain else INSIDE
        return seconds

    def _improved(self, homes: dict[Task, str]) -> dict[Task, str]:
        moves = [
            homes | {task: other}
            for task, each in self._options.items()
            for other in each
            if other != homes[task]
        ]
        best = min(moves, key=self._seconds, default=homes)
        return self._improved(best) if self._seconds(best) < self._seconds(homes) else homes

    def _seconds(self, homes: Mapping[Task, str]) -> float:
        running = (
            self._options[task][home].seconds * self._profile.tallies[task].runs
            for task, home in homes.items()
        )
        return sum(running) + self._copy_seconds(homes)

    def _copy_seconds(self, homes: Mapping[Task, str]) -> float:
        """Follows the real call's launches, as `Memory` would."""
        holders, seconds = {each: {HOST} for each in self._lasting}, 0.0

        def bring(array: Allocation, home: str) -> float:
            now, spent = holders.setdefault(array, {home}), 0.0
            if home not in now:
                spent += self._one_copy(min(now), len(array.changed)) if HOST not in now else 0
                spent += self._one_copy(home, len(array.used)) if home != HOST else 0
                now |= {HOST, home}
            return spent

        for task, needed, written in self._profile.events if set(homes.values()) - {HOST} else ():
            home = homes.get(task, HOST)
            seconds += sum(bring(each, home) for each in needed)
            holders |= {each: {home} for each in written}
        return seconds + sum(bring(each, HOST) for each in self._lasting)

    def _one_copy(self, target: str, size: int) -> float:
        copies = self._trials.copies.get(target, [(1, 0.0)])
        largest = max(each for each, _ in copies)
        slowest = max(seconds for each, seconds in copies if each == largest)  # The first is to new memory.
        return max(min(seconds for _, seconds in copies) * (size >= largest), size * slowest / largest)


def _best_at_each_home(trials: list[Trial]) -> dict[str, Trial]:
    homes: dict[str, list[Trial]] = {}
    for each in (each for each in trials if not each.was_stopped):
        homes.setdefault(_home(each.choice), []).append(each)

    def handicapped(trial: Trial) -> float:
        is_usual = trial is homes[_home(trial.choice)][0] or trial.choice is SEQUENTIAL
        return trial.seconds * (MARGIN if is_usual else 1)

    return {home: min(each, key=handicapped) for home, each in homes.items()}


def planned(tasks: Tasks, tuning: Tuning | None) -> Planned:
    """For a GPU: each nest's best trial there, or else the best elsewhere that keeps all its axes."""
    choices, targets = {}, set()
    for task in tasks.whole.nests():
        assert task.nest
        trials = [
            each for each in (tuning.trials.get(task, []) if tuning else []) if each.choice is not SEQUENTIAL
        ]
        on_gpu = [each for each in trials if each.choice.target.startswith("gpu")]
        finished = [
            each for each in on_gpu or trials if not each.was_stopped and (on_gpu or not each.choice.mapping)
        ]
        choices[task] = (
            min(finished, key=lambda each: each.seconds).choice
            if finished
            else choices_for(task.nest, HOST)[0]
        )
        targets |= {name_of(choices[task].target)} if finished else set()
    if not targets:
        return Planned(tasks, choices, "Its block shapes have not been tuned.")
    return Planned(
        tasks, choices, f"Its block shapes were the quickest on the {' and the '.join(sorted(targets))}."
    )
