"""What is kept of a call for its report. It holds none of the call's arrays."""

from __future__ import annotations

from dataclasses import dataclass

from ..outline.tasks import Task
from .memory import Transfer
from .placing import Tuning
from .run import Run, Tally


@dataclass(frozen=True, slots=True)
class Record:
    seconds: float
    tallies: dict[Task, Tally]
    transfers: list[Transfer]
    copied_by_each_launch: list[int]
    tuning: Tuning | None
    was_profiled: bool
    reason: str  # Why all of it was sequential, though that was not asked for.

    @classmethod
    def of(cls, run: Run, seconds: float, tuning: Tuning | None, reason: str) -> Record:
        copies = run.memory.transfers, run.copied_by_each_launch
        return cls(seconds, run.tallies, *copies, tuning, run.is_profiled, reason)
