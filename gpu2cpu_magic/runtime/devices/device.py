"""What every device has, and the two things that all their drivers get in the way of."""

from __future__ import annotations

import ctypes
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ...analysis.points_to import PointsTo, Unknown
from ...diagnostics import Diagnostic, KernelError
from ...ir.nodes import Program, Variable
from ...passes.pipeline import in_ssa_form
from ..arguments.memory import Array
from ..cpu.executor import Outcome
from ..cpu.printing import MOST_BYTES
from ..kernel import Kernel
from ..shapes import Configuration

if TYPE_CHECKING:
    from .staging import Staging

STILL_RUNNING = "note: a device's kernel cannot be stopped. If this one never ends, restart Python"


class Unavailable(KernelError):
    """A target whose software is missing."""

    @classmethod
    def because(cls, problem: str, *notes: str) -> Unavailable:
        return cls(Diagnostic(problem, None, "target", notes=notes))


class Absent(Unavailable):
    """A target whose hardware is missing, so that there is nothing to install."""


class Built:
    """A kernel's code on one device. Until it has been studied, it may do anything."""

    variables: Sequence[Variable] = ()
    written: Sequence[int] = ()  # Positions of parameters.
    reaches_anywhere = True  # Through a pointer that it found in memory, or made from a number.
    writes_anywhere = True
    prints = True
    compile_seconds = 0.0

    def study(self, program: Program) -> None:
        program = in_ssa_form(program)
        origins, parameters = PointsTo(program), program.kernel.body.parameters
        self.written = [at for at, parameter in enumerate(parameters) if parameter in origins.written]
        self.reaches_anywhere = origins.has_unknown
        self.writes_anywhere = Unknown.ANYWHERE in origins.written
        self.prints = any(op.code in ("printf", "trap") for op in program.walk())

    def run(self, shape: Configuration, staging: Staging) -> Outcome:
        """After an error, the host's arrays are as they were."""
        raise NotImplementedError


class Buffer(Protocol):
    """Memory on a device that outlasts a launch. A copy is finished when its call returns."""

    handle: Any

    def upload(self, content: Array, offset: int) -> None: ...

    def download(self, content: Array, offset: int) -> None: ...


class Resident(NamedTuple):
    """In a launch's arguments it stands for an address, and nothing is copied for it."""

    buffer: Buffer
    offset: int


class Device(Protocol):
    name: str

    def check_software(self) -> None:
        """Raises Unavailable if a launch from Python would need something that is not installed."""

    def build(self, kernel: Kernel) -> Built: ...

    def allocate(self, size: int) -> Buffer: ...


def wait_until(is_done: Callable[[], bool]) -> None:
    """A driver's own waiting would keep Python from seeing an interrupt."""
    started = time.perf_counter()
    try:
        while not is_done():
            time.sleep(min((time.perf_counter() - started) / 50, 0.02))
    except KeyboardInterrupt:
        print(STILL_RUNNING, file=sys.stderr)
        raise


@contextmanager
def printing_into(outcome: Outcome, is_wanted: bool) -> Iterator[None]:
    """A driver prints to the process's own standard output, which is not the cell's."""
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
            outcome.output = file.read(MOST_BYTES).decode(errors="replace")
