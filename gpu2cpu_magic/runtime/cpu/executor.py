"""Runs launches, one at a time, on this thread or on the pool.

A *worker* is one thread that runs blocks. It has a record, for its faults, and scratch memory, for a block's
shared and local variables. The scheduling is work stealing, and is done by the support routines: each worker
takes chunks from its own share of the blocks, in increasing order, and then helps with the others' shares.
So it finds much of the last launch's data in its own caches. There are three special cases:

- A launch that may be short starts on the calling thread, and calls in the pool only after 50 µs.
- The blocks of resumable threads may wait for each other, so they are all one share.
- A kernel with a barrier across its grid gets a thread for each block. A block's first thread then waits
  between two ordinary barriers, so the passes need know nothing more, and the kernel is still vectorised.

Numba's pools abort the process if two threads use `workqueue` at once, or if GNU OpenMP is used after a fork.
So launches take turns under one lock, and a forked child does without the pool.

A small launch takes a few microseconds, so even one more call on this path can be measured.
"""

import ctypes
import mmap
import os
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import prod
from time import perf_counter
from typing import Any, Protocol

import numpy as np

from ...backends.cpu import layout
from ...backends.cpu.layout import WORD, WORTH_SHARING, Fault, Launch, Stop, Worker, round_up
from ...diagnostics import Diagnostic, Span
from ...forks import compiling
from ...interrupts import interrupts_deferred
from ..arguments.binding import Binder, Bound
from ..arguments.tensors import mark_changed
from ..cores import usable_cores
from ..faults import describe, occurrences, running_loops
from ..shapes import Configuration
from ..symbols import Symbols
from .compiled import CompiledKernel
from .native import from_python, native
from .printing import CUT_SHORT, PrintBuffer
from .table import allocation_table, named_with

FEW_THREADS = 1 << 16  # With no loops, these are done long before anyone could want to interrupt them.
PAGE = 4096
NOWHERE = 1 << 62  # An address that nothing has.

# Looking a name up in an enum takes as long as a small block.
SHARES, STOP, PATIENCE, CHUNK, TABLE_LENGTH = map(
    int, (Launch.SHARES, Launch.STOP, Launch.PATIENCE, Launch.CHUNK, Launch.TABLE_LENGTH)
)
FAULT_COUNT, TAKEN, OBSERVER = int(Worker.FAULT_COUNT), int(Worker.TAKEN), int(Launch.OBSERVER)
HEADER, INTERRUPT, HIDDEN_BYTES = Launch.CODE * WORD, int(Stop.INTERRUPT), int(Launch.HIDDEN_BYTES)


class Plan:
    """All of a launch but its arguments. `variables` are the addresses of the module's that it uses."""

    def __init__(
        self,
        compiled: CompiledKernel,
        shape: Configuration,
        binder: Binder,
        symbols: Symbols,
        variables: list[int],
    ) -> None:
        manifest = compiled.manifest
        self.compiled, self.shape, self.binder, self.symbols = compiled, shape, binder, symbols
        self.blocks = prod(shape.grid)
        if manifest.is_cooperative and self.blocks > layout.MOST_RESIDENT:
            rule = f"a grid with a barrier across it has at most {layout.MOST_RESIDENT} blocks"
            raise ValueError(f"{rule}, not {self.blocks}")
        self.is_brief = not manifest.may_run_long and self.blocks * prod(shape.block) <= FEW_THREADS
        self.worker_bytes = round_up(WORD * (Worker.FAULTS + Fault.WORDS * len(manifest.sites)), PAGE)
        self.scratch_bytes = round_up(manifest.scratch_bytes + shape.shared_bytes + layout.MARGIN, PAGE)
        self.scheduler = 0
        if manifest.is_resumable:
            self.scheduler = from_python("backends.cpu.support.scheduler", "run_block")[0]
        header = [compiled.address, self.scheduler, self.worker_bytes, self.scratch_bytes, shape.shared_bytes]
        header += [self.blocks, *shape.grid, *shape.block]
        self.record = struct.Struct(f"={len(header)}q{binder.format}{len(variables)}q")
        self.header, self.variables = header, variables


@dataclass(slots=True)
class Outcome:
    """How a launch went. `reporting` turns it into output, warnings and exceptions."""

    seconds: float = 0.0
    output: str = ""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    was_interrupted: bool = False
    loops: Sequence[Span] = ()  # Those that were running when it was stopped.
    copy_seconds: float = 0.0  # To a device and back.
    kernel: str = ""  # Its name.

    @property
    def has_error(self) -> bool:
        return any(diagnostic.severity == "error" for diagnostic in self.diagnostics)


class Observation(Protocol):
    """The checker or the profile, for one launch."""

    address: int  # Of its record: see `layout.Observer`.
    is_strict: bool  # Whether what a GPU tolerates is an error too.

    def blocks(self) -> Iterator[range]:
        """The blocks to run, by their numbers. Each range is run before the next is asked for."""


class Pages:
    """Zeroed pages, which cost nothing until they are touched."""

    def __init__(self, size: int) -> None:
        self.size, self.words = size, memoryview(mmap.mmap(-1, size, mmap.MAP_PRIVATE)).cast("q")
        self.address = np.frombuffer(self.words).ctypes.data


def _timed(run: Callable[..., Any], *arguments: int) -> tuple[float, Any]:
    started = perf_counter()
    result = run(*arguments)
    return perf_counter() - started, result


class _Executor:
    """Owns the workers' memory, which launches share.

    Between launches the records' counts are all 0, or else `is_clean` is false and the next launch gets fresh
    pages. The scratch memory may hold anything.
    """

    def __init__(self) -> None:
        self.native = native()
        self.output = PrintBuffer()
        self.cores = usable_cores()
        self.launch = self.native.launch
        self.launch[Launch.PRINT] = self.output.address
        self.run_on_cores: Callable[[int, int], None] | None = None
        self._pitch = PAGE
        self._zeros = memoryview(bytes(WORD * max(self.cores, layout.MOST_RESIDENT))).cast("q")
        self._allocate(PAGE, PAGE)

    def _allocate(self, record_bytes: int, scratch_bytes: int) -> None:
        self.records, self.scratch = Pages(record_bytes), Pages(scratch_bytes)
        self.launch[Launch.WORKERS], self.launch[Launch.SCRATCH] = self.records.address, self.scratch.address
        self.is_clean = True

    def run(
        self, plan: Plan, bound: Bound, most_cores: int | None, observation: Observation | None
    ) -> Outcome:
        """Fills in the launch record, runs the blocks, and collects what they printed and their faults."""
        launch, manifest = self.launch, plan.compiled.manifest
        workers = plan.blocks
        if workers > 1 and not manifest.is_cooperative:
            workers = min(workers, self.cores, most_cores or self.cores)
        record_bytes, scratch_bytes = workers * plan.worker_bytes, workers * plan.scratch_bytes
        if record_bytes > self.records.size or scratch_bytes > self.scratch.size or not self.is_clean:
            self._allocate(max(record_bytes, self.records.size), max(scratch_bytes, self.scratch.size))
        if plan.worker_bytes != self._pitch:  # What the records held would be in the wrong places.
            ctypes.memset(self.records.address, 0, self.records.size)
            self._pitch = plan.worker_bytes
        plan.record.pack_into(launch, HEADER, *plan.header, *bound.values, *plan.variables)
        launch[STOP] = launch[TABLE_LENGTH] = launch[HIDDEN_BYTES] = launch[OBSERVER] = 0
        if bound.is_programs:
            launch[Launch.HIDDEN], launch[HIDDEN_BYTES] = NOWHERE, 1
        if manifest.needs_table or bound.is_programs:
            bound.memory += plan.symbols.allocations()
            scratches = range(self.scratch.address, self.scratch.address + scratch_bytes, plan.scratch_bytes)
            table = allocation_table(manifest, bound.memory, scratches, plan.shape.shared_bytes)
            launch[Launch.TABLE], launch[TABLE_LENGTH] = table.ctypes.data, len(table)
        self.output.start(manifest.sites)

        self.is_clean = False
        outcome = Outcome(kernel=plan.binder.kernel)
        outcome.seconds = self._observe(observation) if observation else self._run_blocks(plan, workers)
        outcome.was_interrupted = launch[STOP] == INTERRUPT
        end, step = record_bytes // WORD, plan.worker_bytes // WORD
        self.records.words[TAKEN:end:step] = self._zeros[:workers]
        if any(self.records.words[FAULT_COUNT:end:step]):
            records = np.frombuffer(self.records.words, np.int64, end)
            faults = occurrences(manifest.sites, records.reshape(workers, -1))
            outcome.loops = running_loops(faults)
            is_strict = bool(observation and observation.is_strict)
            outcome.diagnostics = describe(faults, named_with(manifest, bound.memory), plan.shape, is_strict)
        else:
            self.is_clean = True
        if self.output.pieces:
            outcome.output = self.output.content().decode(errors="replace")
            if self.output.is_cut_short:
                outcome.diagnostics.append(Diagnostic(CUT_SHORT, None, "launch", "warning"))
        return outcome

    def _observe(self, observation: Observation) -> float:
        """Runs the blocks that an observer asks for, on this thread, and returns the seconds."""
        self.launch[OBSERVER] = observation.address
        seconds = 0.0
        for blocks in observation.blocks():
            seconds += self._interruptibly(self.native.run_chunk, 0, blocks.start, blocks.stop)[0]
            if self.launch[STOP]:
                break
        return seconds

    def _run_blocks(self, plan: Plan, workers: int) -> float:
        """Runs the whole grid, and returns the seconds. The latest launch predicts whether it is short."""
        launch, compiled = self.launch, plan.compiled
        if compiled.manifest.is_cooperative:
            seconds, has_failed = self._interruptibly(self.native.run_grid)
            if has_failed:
                raise OSError(f"cannot start a thread for each of the launch's {plan.blocks} blocks")
            return seconds
        must_share = compiled.manifest.is_resumable  # Its blocks may wait for each other.
        launch[SHARES] = 1 if must_share else workers
        launch[CHUNK] = 1 if must_share else plan.blocks // (workers * layout.CHUNKS_PER_CORE) or 1
        seconds, is_unfinished = 0.0, 1
        if workers == 1 or not (must_share or compiled.seconds_per_block * plan.blocks > WORTH_SHARING):
            launch[PATIENCE] = int(WORTH_SHARING * 1e9) if workers > 1 else 0
            timed = _timed if plan.is_brief else self._interruptibly
            seconds, is_unfinished = timed(self.native.work, 0)
        if is_unfinished and not launch[STOP]:
            if not self.run_on_cores:
                with interrupts_deferred(), compiling:
                    from .pool import run_on_cores
                self.run_on_cores = run_on_cores
            launch[PATIENCE] = 0
            seconds += self._interruptibly(self.run_on_cores, self.native.work_address, workers)[0]
        compiled.seconds_per_block = seconds / plan.blocks
        return seconds

    def _interruptibly(self, run: Callable[..., Any], *arguments: int) -> tuple[float, Any]:
        """Times a call that Ctrl-C can stop. As in Python, only the main thread is interrupted."""
        try:
            if threading.current_thread() is threading.main_thread():
                self.native.catch_interrupts()
            return _timed(run, *arguments)
        finally:
            self.native.release_interrupts()


_turn = threading.Lock()
_executor: _Executor | None = None


def _start_afresh() -> None:
    global _turn, _executor
    _turn, _executor = threading.Lock(), None


os.register_at_fork(after_in_child=_start_afresh)


def execute(
    plan: Plan, bound: Bound, most_cores: int | None = None, observation: Observation | None = None
) -> Outcome:
    """Runs one launch to its end."""
    global _executor
    if bound.changed:
        mark_changed(bound.changed)
    with _turn:
        _executor = _executor or _Executor()
        return _executor.run(plan, bound, 1 if observation else most_cores, observation)


def execute_within(seconds: float, plan: Plan, bound: Bound) -> Outcome | None:
    """Runs one launch, but stops it and returns None if it takes longer than that."""
    global _executor
    is_late = threading.Event()

    def stop() -> None:
        is_late.set()
        native().launch[STOP] = INTERRUPT

    with _turn:
        _executor = _executor or _Executor()
        alarm = threading.Timer(seconds, stop)
        alarm.start()
        try:
            outcome = _executor.run(plan, bound, None, None)
        finally:
            alarm.cancel()
            alarm.join()
    return None if is_late.is_set() else outcome
