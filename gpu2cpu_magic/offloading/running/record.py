"""What is kept of a call for its report. It holds none of the call's arrays."""

from __future__ import annotations

from dataclasses import dataclass

from ..outline.tasks import Task
from .memory import Transfer
from .placing import Tuning
from .run import FunctionRun, TaskTally


@dataclass(frozen=True, slots=True)
class CallRecord:
    """The figures of one call."""

    seconds: float
    tallies: dict[Task, TaskTally]
    transfers: list[Transfer]
    copied_by_each_launch: list[int]
    tuning: Tuning | None
    was_profiled: bool
    reason: str  # Why all of it was sequential, though that was not asked for.

    @classmethod
    def of(cls, run: FunctionRun, seconds: float, tuning: Tuning | None, reason: str) -> CallRecord:
        copies = run.memory.transfers, run.copied_by_each_launch
        return cls(seconds, run.tallies, *copies, tuning, run.is_profiled, reason)
