"""Tells Python's caller how a launch went: what it printed, and what was wrong with it."""

import linecache
import signal
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from types import FrameType

from ..diagnostics import KernelError, KernelWarning
from .cpu.executor import Outcome
from .faults import interruption

MAGICS = ("IPython", "decorator")  # The packages that call a magic.


def report(outcome: Outcome) -> None:
    """Prints, warns and raises, on behalf of the code that launched the kernel."""
    if outcome.output:
        sys.stdout.write(outcome.output)
    if outcome.was_interrupted or outcome.diagnostics:
        raise_failure(outcome)
    for diagnostic in outcome.diagnostics:
        warnings.warn(f"{diagnostic}\n{launch_note(outcome.kernel)}", KernelWarning, stacklevel=3)


def raise_failure(outcome: Outcome) -> None:
    """Raises the launch's interrupt or its errors, if it has any."""
    raise_interrupt(outcome)
    if outcome.has_error:
        raise KernelError(*outcome.diagnostics, launch=launch_note(outcome.kernel))


def raise_interrupt(outcome: Outcome) -> None:
    """Raises KeyboardInterrupt if the launch was interrupted.

    Python's own handler first gets the signal that we took. Whatever that does, the launch is unfinished.
    """
    if outcome.was_interrupted:
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        raise KeyboardInterrupt(interruption(outcome.kernel, outcome.loops))


def launch_note(kernel: str) -> str:
    """Names the kernel, and quotes the user's line of Python. A notebook shows no traceback that would."""
    frame: FrameType = sys._getframe()
    while frame.f_back and _package_of(frame) == "gpu2cpu_magic":
        frame = frame.f_back
    if _package_of(frame) in MAGICS:
        return f"note: the kernel `{kernel}` was launched by a magic"
    file, number = frame.f_code.co_filename, frame.f_lineno
    text = linecache.getline(file, number).rstrip()
    is_cell = text and frame.f_globals.get("__file__") != file  # A cell's file has a name that nobody knows.
    place = "the cell" if is_cell else Path(file).name
    note = f"note: the kernel `{kernel}` was launched on line {number} of {place}"
    return f"{note}\n{number:5} | {text}" if text else note


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
