"""Times candidates fairly, and keeps what was found."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import Any, Literal

from .agreement import Difference

ROUNDS = 3
# In seconds.
TURN = 0.07
NO_NEW_ROUND_AFTER = 4.0

Kind = Literal["baseline", "kernel", "other kernel", "python", "device", "with copies"]
Progress = Callable[[float, str], None]  # Is told the fraction that is done, and what comes next.


@dataclass(frozen=True, slots=True)
class Candidate:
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
    """For a part of the work, which counts from 0 to 1 by itself."""
    return lambda done, doing: progress(start + done * (end - start), prefix + doing)


def race(candidates: Sequence[Candidate], progress: Progress, parts: int = 1) -> list[Timing]:
    """They take turns, so that all see the same machine. A turn outlasts the spinning of idle threads.

    The first is the baseline. If this is one of several `parts` of a benchmark, it gives up sooner.
    """
    times: list[list[float]] = [[] for _ in candidates]
    deadline = perf_counter() + NO_NEW_ROUND_AFTER / parts
    for round in range(ROUNDS):
        for place, (candidate, found) in enumerate(zip(candidates, times, strict=True)):
            progress((round + place / len(candidates)) / ROUNDS, f"timing {candidate.label}")
            with candidate.turn():
                end_of_turn = perf_counter() + TURN
                found.append(candidate.run())
                while perf_counter() < end_of_turn:
                    found.append(candidate.run())
        if round and perf_counter() > deadline:
            break
    return [
        Timing(
            each.label,
            each.kind,
            median(found),
            median(times[0]) / median(found),
            tuple(found),
            each.compile_seconds,
            each.is_estimate,
            None if each.difference is None else not each.difference,
            each.difference or "",
        )
        for each, found in zip(candidates, times, strict=True)
    ]
