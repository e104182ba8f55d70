"""The interface that every device has, and the ways to wait and to print that all of them need."""

from __future__ import annotations

import ctypes
import os
import sys
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any, NamedTuple, Protocol

from ...analysis.points_to import PointsTo, Unknown
from ...backends.cpu.layout import MOST_PRINTED_BYTES
from ...diagnostics import Diagnostic, KernelError
from ...ir.nodes import Parameter, Program, Variable
from ...passes.pipeline import in_ssa_form
from ..arguments.binding import Passed, address_of
from ..arguments.memory import Array
from ..cpu.executor import Outcome
from ..kernel import Kernel
from ..shapes import Configuration

STILL_RUNNING = "note: a device's kernel cannot be stopped. If this one never ends, restart Python"


class Unavailable(KernelError):
    """A target whose software is missing."""

    @classmethod
    def because(cls, problem: str, *notes: str) -> Unavailable:
        return cls(Diagnostic(problem, None, "target", notes=notes))


class Absent(Unavailable):
    """A target whose hardware is missing, so that there is nothing to install."""


@dataclass(frozen=True, slots=True)
class Staging:
    """What a launch copies to a device, and what it copies back."""

    arguments: list[tuple[Parameter, Any, int]]  # As `with_values` gives them.
    variables: dict[Variable, int]  # Their addresses on the host.
    memory: list[Passed]  # The arrays and the variables.
    stretches: list[Array]  # Their bytes, sorted by address. Each becomes one allocation on the device.
    outputs: list[Passed]
    read_only: list[Passed]  # The arguments that could not take a change back.

    def find(self, address: int) -> tuple[int, int]:
        """The number of the stretch that an address is in, and its offset there."""
        number = bisect_right(self.stretches, address, key=address_of) - 1
        return number, address - address_of(self.stretches[number])


class BuiltKernel:
    """A kernel's code on one device. Until it has been studied, it may do anything."""

    variables: Sequence[Variable] = ()
    written: Sequence[int] = ()  # Positions of parameters.
    reaches_anywhere = True  # Through a pointer that it found in memory, or made from a number.
    writes_anywhere = True
    prints = True
    compile_seconds = 0.0

    def study(self, program: Program) -> None:
        """Finds by points-to analysis what the kernel may reach and write, so that less need be copied."""
        program = in_ssa_form(program)
        points_to = PointsTo(program)
        parameters = program.kernel.body.parameters
        self.written = [at for at, parameter in enumerate(parameters) if parameter in points_to.written]
        self.reaches_anywhere = points_to.has_unknown
        self.writes_anywhere = Unknown.ANYWHERE in points_to.written
        self.prints = any(op.code in ("printf", "trap") for op in program.walk())

    def run(self, shape: Configuration, staging: Staging) -> Outcome:
        """Copies, launches, waits and copies back. After an error, the host's arrays are as they were."""
        raise NotImplementedError


class Buffer(Protocol):
    """Memory on a device that outlasts a launch. A copy is finished when its call returns."""

    handle: Any

    def upload(self, content: Array, offset: int) -> None: ...

    def download(self, content: Array, offset: int) -> None: ...


class Resident(NamedTuple):
    """A place in a `Buffer`. It stands for an address in a launch's arguments, and nothing is copied."""

    buffer: Buffer
    offset: int


class Device(Protocol):
    """Hardware that builds kernels, and has memory of its own."""

    name: str

    def check_software(self) -> None:
        """Raises Unavailable if a launch from Python would need something that is not installed."""

    def build(self, kernel: Kernel) -> BuiltKernel: ...

    def allocate(self, size: int) -> Buffer: ...


def wait_until(is_done: Callable[[], bool]) -> None:
    """Polls until a launch ends. The driver's own waiting would keep Python from seeing an interrupt."""
    started = time.perf_counter()
    try:
        while not is_done():
            time.sleep(min((time.perf_counter() - started) / 50, 0.02))
    except KeyboardInterrupt:
        print(STILL_RUNNING, file=sys.stderr)
        raise


@contextmanager
def printing_into(outcome: Outcome, is_wanted: bool) -> Iterator[None]:
    """Captures what the driver prints. It uses the process's standard output, which is not the cell's."""
    if not is_wanted:
        yield
        return
    flush = ctypes.CDLL(None).fflush
    with TemporaryFile() as file:
        flush(None)
        original = os.dup(1)
        try:
            os.dup2(file.fileno(), 1)
            yield
        finally:
            flush(None)
            os.dup2(original, 1)
            os.close(original)
            file.seek(0)
            outcome.output = file.read(MOST_PRINTED_BYTES).decode(errors="replace")
