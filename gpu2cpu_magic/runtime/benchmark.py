"""Times one launch in several ways, from plain loops on one core to lanes on every core."""

import ctypes
import io
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from copy import copy
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from ..backends.cpu import layout
from ..diagnostics import KernelError
from ..passes.pipeline import OPTIONAL_PASSES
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
class Rival:
    """Other code to time beside the kernel, and the arrays that it may change."""

    label: str
    run: Callable[[], object]
    arrays: Sequence[np.ndarray[Any, Any]]


@dataclass(frozen=True, slots=True)
class _Contender:
    label: str
    run: Callable[[], float]
    is_estimate: bool = False


class _Backup:
    """Launches use the user's own memory, since copies would not keep aliases and stored pointers."""

    def __init__(self, arrays: Iterable[np.ndarray[Any, Any]]) -> None:
        self._saved = [(each, each.copy()) for each in arrays]

    def restore(self) -> None:
        for array, content in self._saved:
            array[...] = content


def time_launch(launch: Launch, arguments: Sequence[Any], rivals: Sequence[Rival]) -> list[Timing]:
    """The baseline comes first, and the `rivals` last. Every run finds the memory as it is now."""
    memory = _writable_memory(launch, arguments)
    backup = _Backup(memory + [array for each in rivals for array in each.arrays])
    try:
        report(launch._run(arguments))  # Only this run prints and warns.
        backup.restore()
        contenders = [_kernel_contender(*stage, arguments, backup) for stage in _stages(launch, arguments)]
        contenders += [_rival_contender(each, backup) for each in rivals]
        best = _best_times(contenders)
    finally:
        backup.restore()
    return [
        Timing(each.label, seconds, best[0] / seconds, each.is_estimate)
        for each, seconds in zip(contenders, best, strict=True)
    ]


def _writable_memory(launch: Launch, arguments: Sequence[Any]) -> list[np.ndarray[Any, Any]]:
    kernel = launch._kernel
    passed = launch._bind(arguments)[1].memory
    list(kernel._symbols.values())  # Allocates those that only a rival uses.
    return [_bytes_of(each.array) for each in passed + kernel._symbols._allocations() if each.is_writable]


def _bytes_of(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Made from the address, because NumPy takes some writable tensors to be read-only."""
    content: Any = (ctypes.c_char * array.nbytes).from_address(array.ctypes.data)
    content.owner = array  # It may be a temporary, such as a packed struct.
    return np.frombuffer(content, np.uint8)


def _stages(launch: Launch, arguments: Sequence[Any]) -> list[tuple[str, Plan, int]]:
    """Each with its number of cores. One that would add nothing, as its passes are disabled, is left out."""
    stages: list[tuple[str, Plan, int]] = []
    shape = launch._bind(arguments)[0].shape
    for label, disabled in STAGES.items():
        plan = launch._kernel._plan(shape, disabled)
        if all(plan.compiled is not earlier.compiled for _, earlier, _ in stages):
            stages.append((label, plan, 1))
    if (cores := min(usable_cores(), plan.blocks)) > 1:
        stages.append((f"+ spread over {cores} cores", plan, cores))
    return stages


def _kernel_contender(
    label: str, plan: Plan, cores: int, arguments: Sequence[Any], backup: _Backup
) -> _Contender:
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
    return _Contender(label, lambda: run(blocks) * plan.blocks / blocks, is_estimate=blocks < plan.blocks)


def _first_blocks(plan: Plan, count: int) -> Plan:
    """The launch stops early, but `gridDim` is what it was."""
    part = copy(plan)
    part.blocks, part.header = count, list(plan.header)
    part.header[layout.Launch.BLOCKS - layout.Launch.CODE] = count
    return part


def _rival_contender(rival: Rival, backup: _Backup) -> _Contender:
    def run() -> float:
        with redirect_stdout(io.StringIO()):
            started = perf_counter()
            rival.run()
            seconds = perf_counter() - started
        backup.restore()
        return seconds

    run()
    return _Contender(rival.label, run)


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
