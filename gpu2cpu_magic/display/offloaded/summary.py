"""A call of an offloaded function as plain data, which `report.py` prints and `graph.py` draws."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


class TrialRow(NamedTuple):
    """One way in which a task was tried."""

    target: str
    label: str
    short_label: str  # For the picture.
    seconds: float
    time: str
    is_chosen: bool


@dataclass(eq=False)
class TaskRow:
    """One task. If it did not run by itself, it has no `target` and no figures."""

    line: int
    title: str
    depth: int
    is_nest: bool
    where: str
    trials: list[TrialRow]
    inside: list[TaskRow] = field(default_factory=list)
    target: str = ""
    runs: int = 0
    time: str = ""
    share: str = ""

    def descendants(self) -> list[TaskRow]:
        """The tasks inside it, at any depth."""
        return [row for inner in self.inside for row in (inner, *inner.descendants())]


class CallSummary(NamedTuple):
    """All that a report shows."""

    heading: str
    whole: TaskRow
    tried: list[TaskRow]  # In the order of their trials.
    edges: list[tuple[TaskRow, TaskRow, str]]  # From a writer to a reader, with the arrays' names.
    notes: list[str]
