"""Times one launch in several ways, from plain loops on one core to lanes on every core."""

import ctypes
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from copy import copy
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from ..backends.cpu import layout
from ..diagnostics import KernelError
from ..passes.pipeline import OPTIONAL_PASSES
from .arguments import Passed
from .cores import usable_cores
from .executor import Plan, execute, pass_on_interrupt
from .kernel import Launch, report

STAGES = {  # What each leaves disabled.
    "plain loops on 1 core": frozenset(OPTIONAL_PASSES),
    "+ scalar optimisations": frozenset({"vectorise"}),
    "+ SIMD lanes": frozenset[str](),
}
ROUNDS = 3
# In seconds.
TURN = 0.08
NO_NEW_ROUND_AFTER = 2.0
LONGEST_LAUNCH = 1.5
SAMPLE = 0.1


@dataclass(frozen=True, slots=True)
class Timing:
    """The best time of one way to run. An estimate is scaled up from the time of the grid's first blocks."""

    label: str
    seconds: float
    speedup: float
    is_estimate: bool


@dataclass(frozen=True, slots=True)
class _Contender:
    run: Callable[[], float]
    is_estimate: bool = False


class _Backup:
    """Launches use the user's own memory, since copies would not keep aliases and stored pointers."""

    def __init__(self, memory: Iterable[Passed]) -> None:
        self._saved = [(each.array, each.array.tobytes()) for each in memory if each.is_writable]

    def restore(self) -> None:
        for array, content in self._saved:
            # Not through NumPy, which takes some writable tensors to be read-only.
            ctypes.memmove(array.ctypes.data, content, len(content))


def time_launch(
    launch: Launch, arguments: Sequence[Any], rivals: Mapping[str, Callable[[], object]]
) -> list[Timing]:
    """The baseline comes first, and the `rivals` last. Every run finds the launch's memory as it is now."""
    kernel = launch._kernel
    plan = kernel._plan(launch._shape)
    backup = _Backup(plan.binder.bind(arguments).memory + kernel._symbols._allocations())
    try:
        report(launch._run(arguments))  # Only this run prints and warns.
        backup.restore()
        contenders = {
            label: _kernel_contender(plan, cores, arguments, backup)
            for label, (plan, cores) in _stages(launch).items()
        }
        contenders |= {label: _rival_contender(rival, backup) for label, rival in rivals.items()}
        best = _best_times(list(contenders.values()))
    finally:
        backup.restore()
    return [
        Timing(label, seconds, best[0] / seconds, contender.is_estimate)
        for (label, contender), seconds in zip(contenders.items(), best, strict=True)
    ]


def _stages(launch: Launch) -> dict[str, tuple[Plan, int]]:
    """Each with its number of cores. One that would add nothing, as its passes are disabled, is left out."""
    stages: dict[str, tuple[Plan, int]] = {}
    for label, disabled in STAGES.items():
        plan = launch._kernel._plan(launch._shape, disabled)
        if all(plan.compiled is not earlier.compiled for earlier, _ in stages.values()):
            stages[label] = plan, 1
    if (cores := min(usable_cores(), plan.blocks)) > 1:
        stages[f"+ spread over {cores} cores"] = plan, cores
    return stages


def _kernel_contender(plan: Plan, cores: int, arguments: Sequence[Any], backup: _Backup) -> _Contender:
    """Warms up on more and more of the grid, which also tells whether all of it would take too long."""

    def run(blocks: int) -> float:
        outcome = execute(_first_blocks(plan, blocks), plan.binder.bind(arguments), cores)
        backup.restore()
        if outcome.was_interrupted:
            pass_on_interrupt()
        if any(each.severity == "error" for each in outcome.diagnostics):
            raise KernelError(*outcome.diagnostics)
        return outcome.seconds

    blocks = cores
    while (seconds := run(blocks)) < SAMPLE and blocks < plan.blocks:
        blocks = min(4 * blocks, plan.blocks)
    if seconds * plan.blocks / blocks <= LONGEST_LAUNCH:
        blocks = plan.blocks
    return _Contender(lambda: run(blocks) * plan.blocks / blocks, is_estimate=blocks < plan.blocks)


def _first_blocks(plan: Plan, count: int) -> Plan:
    """The launch stops early, but `gridDim` is what it was."""
    part = copy(plan)
    part.blocks, part.header = count, list(plan.header)
    part.header[layout.Launch.BLOCKS - layout.Launch.CODE] = count
    return part


def _rival_contender(rival: Callable[[], object], backup: _Backup) -> _Contender:
    def run() -> float:
        with redirect_stdout(io.StringIO()):
            started = perf_counter()
            rival()
            seconds = perf_counter() - started
        backup.restore()
        return seconds

    run()
    return _Contender(run)


def _best_times(contenders: Sequence[_Contender]) -> list[float]:
    """They take turns, so that all see the same machine. A turn outlasts the spinning of idle threads."""
    times: list[list[float]] = [[] for _ in contenders]
    deadline = perf_counter() + NO_NEW_ROUND_AFTER
    for _ in range(ROUNDS):
        for contender, found in zip(contenders, times, strict=True):
            end_of_turn = perf_counter() + TURN
            found.append(contender.run())
            while perf_counter() < end_of_turn:
                found.append(contender.run())
        if perf_counter() > deadline:
            break
    return [min(each) for each in times]
