"""What the latest call of an offloaded function did: a table that a notebook displays as a picture."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...interrupts import interrupts_deferred
from ...offloading.analysis.facts import is_private
from ...offloading.choices import INSIDE, SEQUENTIAL, Choice
from ...offloading.outline.tasks import Task, Tasks
from ...offloading.running.record import Record
from ...offloading.running.stopwatch import Trial
from ...wording import columns, counted, shape_text
from ..speedups.figures import png_of, rounded, seconds_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, slots=True)
class TaskUse:
    line: int
    target: str
    block: tuple[int, ...] | None
    runs: int
    seconds: float


def bytes_text(size: int) -> str:
    scale, unit = next(each for each in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (0, "")) if size >= each[0])
    return f"{rounded(size / scale)} {unit}" if unit else f"{size} bytes"


def choice_text(choice: Choice) -> str:
    if choice in (SEQUENTIAL, INSIDE):
        return choice.target
    return f"{choice.target}, {'outer loop only, ' * bool(choice.mapping)}block {shape_text(choice.block)}"


def trial_text(trial: Trial) -> str:
    return "over " * trial.was_stopped + seconds_text(trial.seconds)


def title_of(task: Task) -> str:
    kind = (
        "parallel loop"
        if task.nest
        else "loop of tasks"
        if task.inside
        else "serial loop"
        if task.loop
        else "call"
    )
    return f"line {task.line}: {kind}"


class Report:
    """A notebook displays it as a task graph, and `print` as a table.

    Each of `tasks` has the `line` of a loop, its `target`, its `block` or None, its `runs` and `seconds`.
    Each of `transfers` has an `array`, a `target`, `is_upload`, `bytes` and `seconds`.
    """

    def __init__(self, tasks: Tasks, record: Record | None) -> None:
        self._whole, self._record = tasks.whole, record
        self._tallies = record.tallies if record else {}
        self._trials = record.tuning.trials if record and record.tuning else {}
        self.transfers = tuple(record.transfers if record else ())
        self.tasks = tuple(
            TaskUse(
                task.line,
                each.choice.target,
                None if each.choice is SEQUENTIAL else each.choice.block,
                each.runs,
                each.seconds,
            )
            for task, each in self._tallies.items()
            if each.choice is not INSIDE
        )

    def __repr__(self) -> str:
        rows = [("", "runs", "time", "share", "where")]
        for task, depth in self._listed(self._whole, 0):
            rows.append(("  " * depth + title_of(task), *self._figures(task), self._where(task)))
        lines = [self._heading(), *(f"  {each}" for each in columns(rows) if len(rows) > 1)]
        lines += [f"  line {start.line} -> line {end.line}: {names}" for start, end, names in self._edges()]
        for task, trials in self._trials.items():
            rows_tried = [
                (choice_text(each.choice), trial_text(each), "chosen" * self._is_chosen(task, each))
                for each in trials
            ]
            title = "the whole function" if task is self._whole else f"line {task.line}"
            lines += [f"Tried for {title}:", *(f"  {each}" for each in columns(rows_tried))] * bool(trials)
        return "\n".join([*lines, *self._notes()])

    def plot(self) -> Figure:
        """A new matplotlib figure, which pyplot does not know of. Its `savefig` writes it to a file."""
        with interrupts_deferred():
            from .graph import draw

        return draw(self)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return png_of(self.plot)

    def _heading(self) -> str:
        name = self._whole.name
        if not self._record:
            return f"{name} has not been called"
        whole, inside = map(seconds_text, (self._record.seconds, self._seconds(self._whole)))
        return f"{name} took {whole}, with {inside} in its tasks"

    def _listed(self, task: Task, depth: int) -> Iterator[tuple[Task, int]]:
        for each in task.inside:
            yield each, depth
            yield from self._listed(each, depth + 1) if each.nests() or each.allocates else ()

    def _seconds(self, task: Task) -> float:
        return sum(self._tallies[each].seconds for each in task.descendants() if each in self._tallies)

    def _figures(self, task: Task) -> tuple[str, str, str]:
        if task not in self._tallies:
            return "", "", ""
        seconds = self._seconds(task)
        return (
            f"{self._tallies[task].runs:,}",
            seconds_text(seconds),
            f"{seconds / (self._seconds(self._whole) or 1):.0%}",
        )

    def _where(self, task: Task) -> str:
        if task in self._tallies:
            return choice_text(self._tallies[task].choice)
        around = (self._tallies.get(each) for each in self._whole.descendants() if task in each.descendants())
        return "sequential" if any(each and each.choice is SEQUENTIAL for each in around) else "not run"

    def _is_chosen(self, task: Task, trial: Trial) -> bool:
        assert self._record and self._record.tuning
        placement = self._record.tuning.placement
        around = (each for each in self._whole.descendants() if task in each.descendants()[1:])
        return trial.choice == (
            SEQUENTIAL if any(placement.get(each) is SEQUENTIAL for each in around) else placement.get(task)
        )

    def _edges(self) -> Iterator[tuple[Task, Task, str]]:
        """From the task that last wrote an array to one that reads it, perhaps in a loop's next round."""
        leaves = [
            each
            for each, _ in self._listed(self._whole, 0)
            if each.nest or not (each.nests() or each.allocates)
        ]

        def arrays(task: Task, is_write: bool) -> list[str]:
            accesses = task.loop.accesses if task.loop else []
            return list(
                {
                    each.root.name: None
                    for each in accesses
                    if each.is_write == is_write and task.loop and not is_private(each.root, task.loop)
                }
            )

        for at, reader in enumerate(leaves):
            outer = reader.loop and reader.loop.parent
            rest = [each for each in leaves if outer and each.loop and outer in each.loop.nesting]
            order = [each for each in leaves[:at] if each not in rest] + [
                each for each in leaves[at + 1 :] if each in rest
            ]
            order += [each for each in leaves[:at] if each in rest]
            sources: dict[Task, list[str]] = {}
            for name in arrays(reader, is_write=False):
                if writer := next(
                    (each for each in reversed(order) if name in arrays(each, is_write=True)), None
                ):
                    sources.setdefault(writer, []).append(name)
            yield from ((writer, reader, ", ".join(names)) for writer, names in sources.items())

    def _notes(self) -> Iterator[str]:
        if not (record := self._record):
            return
        if record.seconds - self._seconds(self._whole) > max(record.seconds / 2, 0.01):
            yield "The rest of its time went on compiling, on transfers, or on the code between the tasks."
        if record.reason and self._whole.nests():
            yield f"All of it was sequential, as {record.reason}."
        for task, each in self._tallies.items():
            yield from [f"Line {task.line} was sequential, as {each.reason}."] * bool(each.reason)
        if (naive := record.copied_by_each_launch)[0]:
            ways = [[each.bytes for each in self.transfers if each.is_upload == way] for way in (True, False)]
            up, down = (
                f"{counted(len(each), noun)} ({bytes_text(sum(each))})"
                for each, noun in zip(ways, ("upload", "download"), strict=True)
            )
            otherwise = f"{naive[0]:,} ({bytes_text(naive[1])})"
            yield f"Transfers: {up} and {down}. Copying for each launch would have made {otherwise}."
        if record.tuning:
            when = (
                "This call was the first of its size, and so was profiled on the CPU. " * record.was_profiled
            )
            spent = seconds_text(record.tuning.seconds)
            yield f"{when}The trials took {spent}; each figure is for one run of its task."
