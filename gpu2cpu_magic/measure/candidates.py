"""Makes contenders of kernels and of Python: warms each up, and compares its result with the launch's."""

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
from ..runtime.heap import process_heap
from ..runtime.reporting import raise_failure, report
from .agreement import Difference, between_launches, from_value
from .replay import Invocation, Replay, Result
from .timing import Contender, Kind, seconds_of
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


class Testbed:
    """A launch and its variants, on one set of copies. Making it runs the launch once, as it would be run."""

    def __init__(self, invocation: Invocation, variants: Sequence[Variant], is_silent: bool = False) -> None:
        self._invocation, self._plan = invocation, invocation.plan()
        self._replay = Replay(invocation, [self._plan, *(variant.plan for variant in variants)])
        tell = raise_failure if is_silent else report
        tell(self._replay.run(self._plan))
        self.results = self._replay.results()

    def contender(self, variant: Variant, kind: Kind, wanted: Sequence[Result] | None = None) -> Contender:
        """Warms a variant up on more and more of the grid.

        If all of it would take too long, its time will be estimated from a part. Its result should be the
        launch's, and the launch's should be `wanted`.
        """
        label, plan, cores = variant

        def run(blocks: int) -> float:
            return _seconds(self._replay.run(plan, cores, blocks)) * plan.blocks / blocks

        blocks = cores
        estimate = run(blocks)
        while estimate * blocks / plan.blocks < SAMPLE and blocks < plan.blocks:
            blocks = min(4 * blocks, plan.blocks)
            estimate = run(blocks)
        if estimate <= LONGEST_LAUNCH and blocks < plan.blocks:
            blocks = plan.blocks
            run(blocks)
        difference = self._difference(blocks) if wanted is None else between_launches(self.results, wanted)
        compiling = plan.compiled.compile_seconds
        return Contender(label, kind, lambda: run(blocks), difference, compiling, blocks < plan.blocks)

    def on_device(self, label: str, device: Device, wanted: Sequence[Result]) -> list[Contender]:
        """Two contenders: the kernel alone, by the device's own events, and with its arrays' copies."""
        kernel, shape, replay = self._invocation.kernel, self._invocation.shape, self._replay

        def run(has_copies: bool) -> float:
            outcome = run_on(device, kernel, shape, replay.afresh(self._plan)[1], replay.moves)
            return max(_seconds(outcome) + (outcome.copy_seconds if has_copies else 0), SHORTEST_EVENT)

        built = built_for(kernel, device)
        started = perf_counter()
        running = run(has_copies=True)
        waiting = perf_counter() - started - running  # OpenCL compiles again for each block shape.
        difference = between_launches(replay.results(), wanted)
        compiling = built.compile_seconds + max(waiting, 0)
        return [
            Contender(label, "device", lambda: run(False), difference, compiling),
            Contender(WITH_COPIES, "with copies", lambda: run(True), None if difference else difference),
        ]

    def _difference(self, blocks: int) -> Difference:
        """How the latest run's results differ from those of the launch's own code on the same blocks."""
        found, wanted = self._replay.results(), self.results
        if blocks < self._plan.blocks:
            _seconds(self._replay.run(self._plan, None, blocks))
            wanted = self._replay.results()
        return between_launches(found, [result._replace(is_output=True) for result in wanted])


def _seconds(outcome: Outcome) -> float:
    raise_failure(outcome)
    return outcome.seconds


def python_contender(label: str, python: Python, beside: Invocation, wanted: Sequence[Result]) -> Contender:
    """Warms up some Python, and compares its result with the launch's.

    It can reach the user's arrays by any name, so it runs on those, and they are put back afterwards.
    """
    list(beside.kernel.symbols.values())  # Allocates those that only the rival's kernels use.
    memory = beside.bound.memory + beside.kernel.symbols.allocations()
    arrays = [bytes_of(passed.array) for passed in memory if passed.is_writable] + list(python.arrays)
    saved = [(array, array.copy()) for array in arrays]
    heap = process_heap()  # It may launch kernels.
    blocks = heap.image()

    @contextmanager
    def turn() -> Iterator[None]:
        try:
            with redirect_stdout(io.StringIO()):
                yield
        finally:
            _put_back(saved)
            heap.restore(blocks)

    with turn():
        value = python.run()
        changed = [(now, was) for now, was in saved if now.tobytes() != was.tobytes()]
        difference = _judge(value, [now for now, _ in changed], wanted)

    def run() -> float:
        seconds = seconds_of(python.run)
        _put_back(changed)  # Putting back all of them would push these out of the cache.
        heap.restore(blocks)
        return seconds

    return Contender(label, "python", run, difference, turn=turn)


def _put_back(saved: Sequence[tuple[Array, Array]]) -> None:
    for array, content in saved:
        array[...] = content


def _judge(value: object, changed: Sequence[Array], wanted: Sequence[Result]) -> Difference:
    """Compares Python's result: its value, or else whichever of the launch's outputs it changed."""
    if (difference := from_value(value, wanted)) is not None:
        return difference
    places = {(array.ctypes.data, array.nbytes): array for array in changed}
    results = [
        result._replace(content=np.frombuffer(places[result.place].tobytes(), result.content.dtype))
        for result in wanted
        if result.place in places
    ]
    return between_launches(results, wanted)
