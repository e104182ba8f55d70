"""Makes candidates of kernels and of Python: warms each up, and compares its result with the launch's."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from ..runtime.arguments.memory import Array, bytes_of
from ..runtime.cpu.executor import Outcome
from ..runtime.devices.device import Device
from ..runtime.devices.staging import built_for, run_on
from ..runtime.reporting import raise_failure, report
from .agreement import Difference, between_launches, from_value
from .replay import Invocation, Replay, Result
from .timing import Candidate, Kind, seconds_of
from .variants import Variant

# In seconds.
LONGEST_LAUNCH = 0.5
SAMPLE = 0.05
SHORTEST_EVENT = 1e-6

WITH_COPIES = "... with copies there and back"


@dataclass(frozen=True, slots=True)
class Python:
    """Code to time beside a kernel, and the arrays that it may change besides the launch's."""

    run: Callable[[], object]
    arrays: Sequence[Array] = ()


class Trial:
    """A launch and its variants, on one set of copies. Making it runs the launch once, as it would be run."""

    def __init__(self, invocation: Invocation, variants: Sequence[Variant], is_silent: bool = False) -> None:
        self._invocation, self._plan = invocation, invocation.plan()
        self._rehearsal = Replay(invocation, [self._plan, *(each.plan for each in variants)])
        (_seconds if is_silent else report)(self._rehearsal.run(self._plan))
        self.results = self._rehearsal.results()

    def candidate(self, variant: Variant, kind: Kind, wanted: Sequence[Result] | None = None) -> Candidate:
        """Warms up on more and more of the grid, which also tells whether all of it would take too long.

        Its result should be the launch's, and the launch's should be `wanted`.
        """
        label, plan, cores = variant

        def run(blocks: int) -> float:
            return _seconds(self._rehearsal.run(plan, cores, blocks)) * plan.blocks / blocks

        blocks = cores
        while (whole := run(blocks)) * blocks / plan.blocks < SAMPLE and blocks < plan.blocks:
            blocks = min(4 * blocks, plan.blocks)
        if whole <= LONGEST_LAUNCH and blocks < plan.blocks:
            run(blocks := plan.blocks)
        difference = self._difference(blocks) if wanted is None else between_launches(self.results, wanted)
        return Candidate(
            label, kind, lambda: run(blocks), difference, plan.compiled.compile_seconds, blocks < plan.blocks
        )

    def on_device(self, label: str, device: Device, wanted: Sequence[Result]) -> list[Candidate]:
        """The kernel alone, by the device's own events, and then with its arrays' trips there and back."""
        kernel, shape, replay = self._invocation.kernel, self._invocation.shape, self._rehearsal

        def run(has_copies: bool) -> float:
            outcome = run_on(device, kernel, shape, replay.afresh(self._plan)[1], replay.moves)
            return max(_seconds(outcome) + outcome.copy_seconds * has_copies, SHORTEST_EVENT)

        built, started = built_for(kernel, device), perf_counter()
        first, seconds = run(True), perf_counter() - started  # OpenCL compiles again for each block shape.
        difference = between_launches(replay.results(), wanted)
        compiling = built.compile_seconds + max(seconds - first, 0)
        return [
            Candidate(label, "device", lambda: run(False), difference, compiling),
            Candidate(WITH_COPIES, "with copies", lambda: run(True), None if difference else difference),
        ]

    def _difference(self, blocks: int) -> Difference:
        """Of the latest run, from the launch's own code on the same blocks."""
        found, wanted = self._rehearsal.results(), self.results
        if blocks < self._plan.blocks:
            _seconds(self._rehearsal.run(self._plan, None, blocks))
            wanted = self._rehearsal.results()
        return between_launches(found, [each._replace(is_output=True) for each in wanted])


def _seconds(outcome: Outcome) -> float:
    raise_failure(outcome)
    return outcome.seconds


def python_contender(label: str, python: Python, beside: Invocation, wanted: Sequence[Result]) -> Candidate:
    """Python can reach the user's arrays by any name, so it runs on them, and they are put back."""
    list(beside.kernel.symbols.values())  # Allocates those that only the rival's kernels use.
    passed = beside.bound.memory + beside.kernel.symbols.allocations()
    arrays = [bytes_of(each.array) for each in passed if each.is_writable] + list(python.arrays)
    saved = [(each, each.copy()) for each in arrays]

    @contextmanager
    def turn() -> Iterator[None]:
        try:
            with redirect_stdout(io.StringIO()):
                yield
        finally:
            _put_back(saved)

    with turn():
        value = python.run()
        changed = [(now, was) for now, was in saved if now.tobytes() != was.tobytes()]
        difference = _judge(value, [now for now, _ in changed], wanted)

    def run() -> float:
        """Putting back all the arrays each time would push the ones that it uses out of the cache."""
        seconds = seconds_of(python.run)
        _put_back(changed)
        return seconds

    return Candidate(label, "python", run, difference, turn=turn)


def _put_back(saved: Sequence[tuple[Array, Array]]) -> None:
    for array, content in saved:
        array[...] = content


def _judge(value: object, changed: Sequence[Array], wanted: Sequence[Result]) -> Difference:
    """With no value, Python's result is whichever of the launch's outputs it changed."""
    if (difference := from_value(value, wanted)) is not None:
        return difference
    places = {(each.ctypes.data, each.nbytes): each for each in changed}
    results = [
        each._replace(content=np.frombuffer(places[each.place].tobytes(), each.content.dtype))
        for each in wanted
        if each.place in places
    ]
    return between_launches(results, wanted)
