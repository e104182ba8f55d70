"""Chooses the placement of tasks on devices that has the least run time plus transfers.

A task's best device depends on its neighbours', since arrays must move between them, and there are too many
placements to time. So each task is timed alone, and a placement's transfers are modelled, by following the
real call's order of launches. The search is hill climbing: it starts with all tasks on one device, and moves
one task at a time while that helps.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...runtime.devices.targets import name_of
from ..choices import INSIDE, SEQUENTIAL, Choice, Planned, choices_for
from ..outline.tasks import Task, Tasks
from .memory import HOST, MirroredArray
from .run import FunctionRun
from .stopwatch import LAUNCH_SECONDS, TimedChoice
from .trials import Trials

MARGIN = 0.9  # Another shape must be this much quicker than the usual one, so that noise does not decide.


@dataclass(frozen=True, slots=True)
class Tuning:
    """What has been learned about one size class."""

    placement: dict[Task, Choice]
    trials: dict[Task, list[TimedChoice]]
    seconds: float  # That it took.


def _home(choice: Choice) -> str:
    """The device whose memory the choice works in."""
    return HOST if choice is SEQUENTIAL else choice.target


class Placer:
    """The search. `profile` is the real call, and `lasting` the arrays that start and end on the host."""

    def __init__(self, profile: FunctionRun, lasting: set[MirroredArray], trials: Trials) -> None:
        self._profile, self._lasting, self._trials = profile, lasting, trials
        options = {task: _best_at_each_home(tried) for task, tried in trials.of.items() if task.nest}
        self._options = {task: by_home for task, by_home in options.items() if HOST in by_home}

    def placement(self) -> dict[Task, Choice]:
        """Climbs from each device in turn, and takes the best result."""
        options = self._options
        homes = {home for by_home in options.values() for home in by_home}
        starts = [{task: home if home in options[task] else HOST for task in options} for home in homes]
        best = min(map(self._improved, starts), key=self._seconds, default={})
        placement = {task: tally.choice for task, tally in self._profile.tallies.items() if not task.nest}
        placement |= {task: self._options[task][home].choice for task, home in best.items()}
        self._settle(self._profile.tasks.whole, best, placement)
        return placement

    def _settle(self, task: Task, homes: dict[Task, str], placement: dict[Task, Choice]) -> float:
        """Decides whether a loop of launches is quicker as sequential code, and gives the task's run time."""
        if not (tally := self._profile.tallies.get(task)):
            return 0.0
        if task in homes:
            return self._options[task][homes[task]].seconds * tally.runs
        if tally.choice is not INSIDE:
            return tally.seconds + tally.runs * LAUNCH_SECONDS
        seconds = sum(self._settle(inner, homes, placement) for inner in task.inside)
        at_home = {nest: HOST for nest in task.nests() if nest in homes}
        copies = self._copy_seconds(homes) - self._copy_seconds(homes | at_home)
        is_plain = not task.allocates and all(placement.get(inner) is SEQUENTIAL for inner in task.inside)
        for trial in self._trials.of.get(task, ()):
            if not trial.was_stopped and trial.seconds * tally.runs < seconds + copies:
                seconds, is_plain = trial.seconds * tally.runs, True
                homes |= at_home
        placement[task] = SEQUENTIAL if is_plain else INSIDE
        return seconds

    def _improved(self, homes: dict[Task, str]) -> dict[Task, str]:
        """Makes the best move of one task, until none helps."""
        options = self._options
        moves = [homes | {task: home} for task in options for home in options[task] if home != homes[task]]
        best = min(moves, key=self._seconds, default=homes)
        return self._improved(best) if self._seconds(best) < self._seconds(homes) else homes

    def _seconds(self, homes: Mapping[Task, str]) -> float:
        tallies = self._profile.tallies
        running = sum(self._options[task][home].seconds * tallies[task].runs for task, home in homes.items())
        return running + self._copy_seconds(homes)

    def _copy_seconds(self, homes: Mapping[Task, str]) -> float:
        """The time for a placement's transfers, found by following the real call's launches."""
        valid_on, seconds = {array: {HOST} for array in self._lasting}, 0.0

        def bring(array: MirroredArray, home: str) -> float:
            now, spent = valid_on.setdefault(array, {home}), 0.0
            if home not in now:
                spent += self._one_copy(min(now), len(array.changed)) if HOST not in now else 0
                spent += self._one_copy(home, len(array.used)) if home != HOST else 0
                now |= {HOST, home}
            return spent

        for task, needed, written in self._profile.events if set(homes.values()) - {HOST} else ():
            home = homes.get(task, HOST)
            seconds += sum(bring(array, home) for array in needed)
            valid_on |= {array: {home} for array in written}
        return seconds + sum(bring(array, HOST) for array in self._lasting)

    def _one_copy(self, target: str, size: int) -> float:
        """The time to copy `size` bytes, scaled from the uploads that the trials made."""
        copies = self._trials.copies.get(target, [(1, 0.0)])
        largest = max(length for length, _ in copies)
        # The slowest counts, because a call's first copy is to new memory.
        slowest = max(seconds for length, seconds in copies if length == largest)
        least = min(seconds for _, seconds in copies) if size >= largest else 0
        return max(least, size * slowest / largest)


def _best_at_each_home(trials: list[TimedChoice]) -> dict[str, TimedChoice]:
    """The best trial on each device. The usual shape and sequential code get a head start of `MARGIN`."""
    homes: dict[str, list[TimedChoice]] = {}
    for trial in (trial for trial in trials if not trial.was_stopped):
        homes.setdefault(_home(trial.choice), []).append(trial)

    def handicapped(trial: TimedChoice) -> float:
        is_usual = trial is homes[_home(trial.choice)][0] or trial.choice is SEQUENTIAL
        return trial.seconds * (MARGIN if is_usual else 1)

    return {home: min(tried, key=handicapped) for home, tried in homes.items()}


def planned(tasks: Tasks, tuning: Tuning | None) -> Planned:
    """Choices for the CUDA file: each nest's best trial on a GPU, or else the best that has all its axes."""
    choices, targets = {}, set()
    for task in tasks.whole.nests():
        assert task.nest
        trials = tuning.trials.get(task, []) if tuning else []
        on_gpu = [trial for trial in trials if trial.choice.target.startswith("gpu")]
        whole = [trial for trial in trials if trial.choice is not SEQUENTIAL and not trial.choice.mapping]
        if finished := [trial for trial in on_gpu or whole if not trial.was_stopped]:
            choices[task] = min(finished, key=lambda trial: trial.seconds).choice
            targets.add(name_of(choices[task].target))
        else:
            choices[task] = choices_for(task.nest, HOST)[0]
    if not targets:
        return Planned(tasks, choices, "Its block shapes have not been tuned.")
    where = " and the ".join(sorted(targets))
    return Planned(tasks, choices, f"Its block shapes were the quickest on the {where}.")
