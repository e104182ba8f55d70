"""Launches from Python: fills in the launch record, and reads what the launch has left.

The launch itself is native code, which whole programs call too: see `backends/cpu/support/launching.py`.
There is one launch record in the process, so launches take turns under a lock.

A small launch takes a few microseconds, so even one more call on this path can be measured.
"""

import mmap
import os
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from math import prod
from time import perf_counter
from typing import Protocol

import numpy as np

from ...backends.cpu import layout
from ...backends.cpu.layout import WORD, Ending, Launch, Stop
from ...diagnostics import Diagnostic, Span
from ...ir.nodes import Variable
from ..arguments.binding import Binder, Bound
from ..arguments.tensors import mark_changed
from ..cores import usable_cores
from ..faults import describe, running_loops
from ..heap import Heap, process_heap
from ..shapes import Configuration
from ..symbols import Symbols
from .compiled import CompiledKernel
from .native import native
from .results import CUT_SHORT, faults_of, is_cut_short, output
from .table import allocation_table, named_with

FEW_THREADS = 1 << 16  # With no loops, these are done long before anyone could want to interrupt them.
NOWHERE = 1 << 62  # An address that nothing has.

# Looking a name up in an enum takes as long as a small block.
STOP, TABLE_LENGTH, HIDDEN_BYTES, OBSERVER = map(
    int, (Launch.STOP, Launch.TABLE_LENGTH, Launch.HIDDEN_BYTES, Launch.OBSERVER)
)
HEADER = Launch.CODE * WORD


@dataclass(frozen=True, slots=True)
class Family:
    """All the kernels that one kernel's launches may lead to.

    `plan` compiles one, for a `layout.Version` and a shape. `variables` are all that they use. Their
    addresses end the first kernel's `Plan.variables`.
    """

    plan: Callable[[int, Configuration], "Plan"]
    variables: list[Variable]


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
        header = [compiled.record.ctypes.data, manifest.is_cooperative, shape.shared_bytes]
        header += [self.blocks, *shape.grid, *shape.block]
        self.record = struct.Struct(f"={len(header)}q{binder.format}{len(variables)}q")
        self.header, self.variables = header, variables
        self.heap: Heap | None = None  # A replay has one in place of the process's.
        self.family: Family | None = None  # If the kernel launches kernels.

    def for_child(self, shape: Configuration, variables: list[int], parent: "Plan") -> "Plan":
        """The same code, for a launch that a kernel has made."""
        plan = Plan(self.compiled, shape, self.binder, self.symbols, variables)
        plan.heap = parent.heap
        return plan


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


class _Executor:
    """The routines and the cores of this process."""

    def __init__(self) -> None:
        self.native = native()
        self.launch = self.native.launch
        self.cores = usable_cores()

    def run(
        self, plan: Plan, bound: Bound, most_cores: int | None, observation: Observation | None
    ) -> Outcome:
        """Fills in the launch record, runs the blocks, and collects what they printed and their faults."""
        launch, manifest = self.launch, plan.compiled.manifest
        plan.record.pack_into(launch, HEADER, *plan.header, *bound.values, *plan.variables)
        launch[STOP] = launch[TABLE_LENGTH] = launch[HIDDEN_BYTES] = launch[OBSERVER] = 0
        if bound.is_programs:
            launch[Launch.HIDDEN], launch[HIDDEN_BYTES] = NOWHERE, 1
        if manifest.needs_table or bound.is_programs:
            table = bound.table
            if table is None:
                bound.memory += plan.symbols.allocations()
                table = allocation_table(manifest, bound.memory)
            if plan.family:
                launch[Launch.QUEUED] = 0
            launch[Launch.TABLE], launch[TABLE_LENGTH] = table.ctypes.data, len(table)
            heap = heap_for(plan)
            heap.enter_in(launch)
            if not observation:
                heap.validity = None

        cores = min(self.cores, most_cores) if most_cores else self.cores
        started = perf_counter()
        if observation:
            ending = self._observe(plan, observation)
        elif plan.is_brief or not _may_be_interrupted():
            ending = self.native.run.call(cores)
        else:
            ending = self.native.interruptibly.call(self.native.run.address, cores, 0)
        outcome = Outcome(perf_counter() - started, kernel=plan.binder.kernel)
        if launch[STOP]:  # It may have been stopped just after it had ended.
            ending |= Ending.FAULTS
        if ending:
            is_strict = bool(observation and observation.is_strict)
            self._explain(ending, outcome, plan, bound, is_strict)
        return outcome

    def _observe(self, plan: Plan, observation: Observation) -> int:
        """Runs the blocks that an observer asks for, on this thread, and returns the `Ending`."""
        routines = self.native
        self.launch[OBSERVER] = observation.address
        if not routines.begin.call(plan.blocks if plan.compiled.manifest.is_cooperative else 1):
            return Ending.NO_MEMORY
        for blocks in observation.blocks():
            if _may_be_interrupted():
                routines.interruptibly.call(routines.run_alone.address, blocks.start, blocks.stop)
            else:
                routines.run_alone.call(blocks.start, blocks.stop)
            if self.launch[STOP]:
                break
        return routines.conclude.call()

    def _explain(self, ending: int, outcome: Outcome, plan: Plan, bound: Bound, is_strict: bool) -> None:
        """Adds to the outcome whatever the launch has left to report."""
        manifest = plan.compiled.manifest
        if ending & Ending.NO_MEMORY:
            raise OSError(f"there is no room for the shared and local memory of {outcome.kernel}")
        if ending & Ending.NO_THREADS:
            raise OSError(f"cannot start a thread for each of the launch's {plan.blocks} blocks")
        if ending & Ending.FAULTS:
            faults = faults_of(manifest)
            outcome.was_interrupted = self.launch[STOP] == Stop.INTERRUPT
            outcome.loops = running_loops(faults)
            outcome.diagnostics = describe(faults, named_with(manifest, bound.memory), plan.shape, is_strict)
        if ending & Ending.OUTPUT:
            outcome.output = output().decode(errors="replace")
            if is_cut_short():
                outcome.diagnostics.append(Diagnostic(CUT_SHORT, None, "launch", "warning"))


def heap_for(plan: Plan) -> Heap:
    """The heap that a launch may reach, which is open if the kernel calls `malloc` or `free`."""
    heap = plan.heap or process_heap()
    if plan.compiled.manifest.uses_heap:
        heap.open()
    return heap


def _may_be_interrupted() -> bool:
    """As in Python, Ctrl-C stops only the main thread."""
    return threading.current_thread() is threading.main_thread()


_turn = threading.RLock()
_executor: _Executor | None = None


def _start_afresh() -> None:
    global _turn, _executor
    _turn, _executor = threading.RLock(), None


os.register_at_fork(after_in_child=_start_afresh)


def execute(
    plan: Plan, bound: Bound, most_cores: int | None = None, observation: Observation | None = None
) -> Outcome:
    """Runs one grid to its end. `children.run_family` also runs the kernels that it launches."""
    global _executor
    if bound.changed:
        mark_changed(bound.changed)
    with _turn:
        _executor = _executor or _Executor()
        return _executor.run(plan, bound, most_cores, observation)


def turn() -> AbstractContextManager[bool]:
    """Keeps other threads from launching, as between a launch and its children."""
    return _turn


def execute_within(seconds: float, plan: Plan, bound: Bound) -> Outcome | None:
    """Runs one launch, but stops it and returns None if it takes longer than that."""
    global _executor
    is_late = threading.Event()

    def stop() -> None:
        is_late.set()
        native().launch[STOP] = Stop.INTERRUPT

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
