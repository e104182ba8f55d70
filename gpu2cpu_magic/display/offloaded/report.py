"""What the latest call of an offloaded function did: a table that a notebook displays as a picture."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...interrupts import interrupts_deferred
from ...offloading.choices import INSIDE, SEQUENTIAL, Choice
from ...offloading.outline.tasks import Task, Tasks
from ...offloading.running.record import CallRecord
from ...wording import columns, counted, shape_text
from ..speedups.figures import png_of, rounded, seconds_text
from .summary import CallSummary, TaskRow, TrialRow

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, slots=True)
class TaskUse:
    """What one task did in the call."""

    line: int
    target: str
    block: tuple[int, ...] | None
    runs: int
    seconds: float


def bytes_text(size: int) -> str:
    for scale, unit in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if size >= scale:
            return f"{rounded(size / scale)} {unit}"
    return f"{size} bytes"


def choice_text(choice: Choice, outer_only: str = "outer loop only") -> str:
    if choice in (SEQUENTIAL, INSIDE):
        return choice.target
    mapping = [outer_only] if choice.mapping else []
    return ", ".join([choice.target, *mapping, f"block {shape_text(choice.block)}"])


def _kind_of(task: Task) -> str:
    if task.nest:
        return "parallel loop"
    if task.inside:
        return "loop of tasks"
    return "serial loop" if task.loop else "call"


def _is_leaf(task: Task) -> bool:
    """Whether it is shown without the tasks inside it, since the host never goes in there."""
    return bool(task.nest) or not (task.nests() or task.allocates)


def _arrays(task: Task, is_write: bool) -> list[str]:
    """The names of the arrays that the task writes, or reads."""
    accesses = task.loop.shared_accesses() if task.loop else []
    return list(dict.fromkeys(access.root.name for access in accesses if access.is_write == is_write))


def _flows(leaves: list[Task]) -> Iterator[tuple[Task, Task, str]]:
    """From the task that last wrote an array to one that reads it, perhaps in a loop's next iteration."""
    for at, reader in enumerate(leaves):
        outer = reader.loop and reader.loop.parent
        beside = [task for task in leaves if outer and task.loop and outer in task.loop.nesting]
        # In the order in which they last ran: before its loop, in the iteration before, and in this one.
        order = [task for task in leaves[:at] if task not in beside]
        order += [task for task in (*leaves[at + 1 :], *leaves[:at]) if task in beside]
        sources: dict[Task, list[str]] = {}
        for name in _arrays(reader, is_write=False):
            if writers := [task for task in order if name in _arrays(task, is_write=True)]:
                sources.setdefault(writers[-1], []).append(name)
        yield from ((writer, reader, ", ".join(names)) for writer, names in sources.items())


class Report:
    """The report of a call. A notebook displays it as a task graph, and `print` as a table.

    Each of `tasks` has the `line` of a loop, its `target`, its `block` or None, its `runs` and `seconds`.
    Each of `transfers` has an `array`, a `target`, `is_upload`, `bytes` and `seconds`.
    """

    def __init__(self, tasks: Tasks, record: CallRecord | None) -> None:
        self._whole, self._record = tasks.whole, record
        self._tallies = record.tallies if record else {}
        self._trials = record.tuning.trials if record and record.tuning else {}
        self._placement = record.tuning.placement if record and record.tuning else {}
        self.transfers = tuple(record.transfers if record else ())
        self.tasks = tuple(self._uses())

    def _uses(self) -> Iterator[TaskUse]:
        for task, tally in self._tallies.items():
            if tally.choice is not INSIDE:
                block = None if tally.choice is SEQUENTIAL else tally.choice.block
                yield TaskUse(task.line, tally.choice.target, block, tally.runs, tally.seconds)

    def __repr__(self) -> str:
        call = self._summary()
        table = [("", "runs", "time", "share", "where")]
        for row in call.whole.descendants():
            runs = f"{row.runs:,}" if row.runs else ""
            table.append(("  " * row.depth + row.title, runs, row.time, row.share, row.where))
        lines = [call.heading, *(f"  {line}" for line in columns(table) if len(table) > 1)]
        lines += [f"  line {start.line} -> line {end.line}: {names}" for start, end, names in call.edges]
        for row in call.tried:
            title = "the whole function" if row is call.whole else f"line {row.line}"
            tried = [(trial.label, trial.time, "chosen" if trial.is_chosen else "") for trial in row.trials]
            lines += [f"Tried for {title}:", *(f"  {line}" for line in columns(tried))]
        return "\n".join(lines + call.notes)

    def plot(self) -> Figure:
        """A new matplotlib figure, which pyplot does not know of. Its `savefig` writes it to a file."""
        with interrupts_deferred():
            from .graph import draw

        return draw(self._summary())

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return png_of(self.plot)

    def _heading(self) -> str:
        name = self._whole.name
        if not self._record:
            return f"{name} has not been called"
        whole, inside = map(seconds_text, (self._record.seconds, self._seconds(self._whole)))
        return f"{name} took {whole}, with {inside} in its tasks"

    def _seconds(self, task: Task) -> float:
        return sum(self._tallies[inner].seconds for inner in task.descendants() if inner in self._tallies)

    def _summary(self) -> CallSummary:
        rows: dict[Task, TaskRow] = {}
        whole = self._row(self._whole, [], rows)
        tried = [rows[task] for task, trials in self._trials.items() if trials]
        leaves = [task for task in rows if task is not self._whole and _is_leaf(task)]
        edges = [(rows[writer], rows[reader], names) for writer, reader, names in _flows(leaves)]
        return CallSummary(self._heading(), whole, tried, edges, list(self._notes()))

    def _row(self, task: Task, around: list[Task], rows: dict[Task, TaskRow]) -> TaskRow:
        """The row of a task that is inside those `around`. It is added to `rows`, as are those inside it."""
        is_serial = any(tally.choice is SEQUENTIAL for tally in map(self._tallies.get, around) if tally)
        title, where = f"line {task.line}: {_kind_of(task)}", "sequential" if is_serial else "not run"
        trials = list(self._trial_rows(task, around))
        row = rows[task] = TaskRow(task.line, title, len(around) - 1, bool(task.nest), where, trials)
        if tally := self._tallies.get(task):
            seconds = self._seconds(task)
            row.target, row.where, row.runs = tally.choice.target, choice_text(tally.choice), tally.runs
            row.time, row.share = seconds_text(seconds), f"{seconds / (self._seconds(self._whole) or 1):.0%}"
        if task is self._whole or not _is_leaf(task):
            row.inside = [self._row(inner, [*around, task], rows) for inner in task.inside]
        return row

    def _trial_rows(self, task: Task, around: list[Task]) -> Iterator[TrialRow]:
        is_serial = any(self._placement.get(outer) is SEQUENTIAL for outer in around)
        chosen = SEQUENTIAL if is_serial else self._placement.get(task)
        for trial in self._trials.get(task, ()):
            choice, time = trial.choice, seconds_text(trial.seconds)
            label, short = choice_text(choice), choice_text(choice, "outer only")
            if not task.nest:
                short = f"all of {'it' if task.loop else 'the function'} {label}"
            time = f"over {time}" if trial.was_stopped else time
            yield TrialRow(choice.target, label, short, trial.seconds, time, choice == chosen)

    def _notes(self) -> Iterator[str]:
        if not (record := self._record):
            return
        if record.seconds - self._seconds(self._whole) > max(record.seconds / 2, 0.01):
            yield "The rest of its time went on compiling, on transfers, or on the code between the tasks."
        if record.reason and self._whole.nests():
            yield f"All of it was sequential, as {record.reason}."
        for task, tally in self._tallies.items():
            if tally.reason:
                yield f"Line {task.line} was sequential, as {tally.reason}."
        copies, size = record.copied_by_each_launch
        if copies:
            up, down = self._transfers_text("upload", True), self._transfers_text("download", False)
            otherwise = f"{copies:,} ({bytes_text(size)})"
            yield f"Transfers: {up} and {down}. Copying for each launch would have made {otherwise}."
        if record.tuning:
            spent = seconds_text(record.tuning.seconds)
            note = f"The trials took {spent}; each figure is for one run of its task."
            first = "This call was the first of its size, and so was profiled on the CPU."
            yield f"{first} {note}" if record.was_profiled else note

    def _transfers_text(self, noun: str, is_upload: bool) -> str:
        sizes = [transfer.bytes for transfer in self.transfers if transfer.is_upload == is_upload]
        return f"{counted(len(sizes), noun)} ({bytes_text(sum(sizes))})"
