"""The one harness that times alternatives.

A *run* is a function that does the work once and returns the seconds that it took. It keeps its own clock,
so it can leave out the restoring of its arrays, or ask a device's events. `seconds_of` makes a run of any
function. A *turn* is a series of runs of one alternative, and `repeat` takes one. There are three users:

- A benchmark, in `race` below, gives each contender several turns of a fixed length, and reports medians:

      repeat(contender.run, seconds=TURN)

- Offloading's tuner tries dozens of launches. It keeps the least time of each, and drops a loser early:

      min(repeat(run, seconds=0.03, fewest=3, most=15, has_lost=lambda times: min(times) > limit))

- An ensemble keeps the least of three runs of each scheme, as the first may have to compile:

      min(repeat(lambda: seconds_of(launch), fewest=3))
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from math import inf
from statistics import median
from time import perf_counter
from typing import Any, Literal

from .agreement import Difference

ROUNDS = 3
TURN = 0.07  # Seconds. It outlasts the spinning of the threads that the turn before left idle.
NO_NEW_ROUND_AFTER = 4.0  # Seconds.

Kind = Literal["baseline", "kernel", "other kernel", "python", "numba", "device", "with copies"]
Progress = Callable[[float, str], None]  # Is told the fraction that is done, and what comes next.


def seconds_of(work: Callable[[], object]) -> float:
    """How long one call takes, by the wall clock."""
    started = perf_counter()
    work()
    return perf_counter() - started


def repeat(
    run: Callable[[], float],
    *,
    seconds: float = 0.0,
    fewest: int = 1,
    most: float = inf,
    has_lost: Callable[[list[float]], bool] = lambda times: False,
) -> list[float]:
    """Takes one turn, and returns the time of each of its runs.

    It goes on until `seconds` have passed and it has made the `fewest` runs. It ends sooner if it has made
    the `most`, or if `has_lost` says so of the times so far. There is always one run.
    """
    end = perf_counter() + seconds
    times = [run()]
    while (len(times) < fewest or perf_counter() < end) and len(times) < most and not has_lost(times):
        times.append(run())
    return times


@dataclass(frozen=True, slots=True)
class Contender:
    """One way to get a result. It has been warmed up, and `run` gives the seconds that it takes."""

    label: str
    kind: Kind
    run: Callable[[], float]
    difference: Difference
    compile_seconds: float | None = None
    is_estimate: bool = False
    turn: Callable[[], AbstractContextManager[None]] = nullcontext  # Surrounds a series of runs.


@dataclass(frozen=True, slots=True, repr=False)
class Timing:
    """A row of a benchmark. `seconds` is the median of `times`. `value` is that of a sweep's variable."""

    label: str
    kind: Kind
    seconds: float
    speedup: float
    times: tuple[float, ...]
    compile_seconds: float | None = None
    is_estimate: bool = False
    agrees: bool | None = True
    difference: str = ""
    value: Any = None

    def __repr__(self) -> str:
        shown = (f"{name}={getattr(self, name)!r}" for name in self.__slots__ if name != "times")
        return f"Timing({', '.join(shown)}, times=<{len(self.times)} runs>)"


def share(progress: Progress, start: float, end: float, prefix: str = "") -> Progress:
    """The progress of a part of the work, which counts from 0 to 1 as the whole goes from start to end."""
    return lambda done, doing: progress(start + done * (end - start), prefix + doing)


def race(contenders: Sequence[Contender], progress: Progress, parts: int = 1) -> list[Timing]:
    """Times the contenders, of which the first is the baseline.

    They take turns, round after round, so that all see the same machine. If this race is one of several
    `parts` of a benchmark, it gives up sooner.
    """
    all_times: list[list[float]] = [[] for _ in contenders]
    deadline = perf_counter() + NO_NEW_ROUND_AFTER / parts
    for round in range(ROUNDS):
        for position, contender in enumerate(contenders):
            progress((round + position / len(contenders)) / ROUNDS, f"timing {contender.label}")
            with contender.turn():
                all_times[position] += repeat(contender.run, seconds=TURN)
        if round and perf_counter() > deadline:
            break
    return [
        Timing(
            contender.label,
            contender.kind,
            median(times),
            median(all_times[0]) / median(times),
            tuple(times),
            contender.compile_seconds,
            contender.is_estimate,
            None if contender.difference is None else not contender.difference,
            contender.difference or "",
        )
        for contender, times in zip(contenders, all_times, strict=True)
    ]
