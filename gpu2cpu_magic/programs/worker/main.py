"""The process in which host code runs. It warms up, runs one program, and ends with that program's status.

Its arguments are two sockets to its parent. Messages go over the first. The second takes a crash's last
words, and closes when the parent is gone.
"""

import ctypes
import locale
import mmap
import os
import shutil
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import numpy as np

from ...diagnostics import Diagnostic
from ...runtime.arguments.memory import Array
from ...runtime.cpu.native import native
from ..executable import PROGRAM_FILE, RUNTIME_FILE
from ..protocol import CallResult, HostCall, Mistake, ProgramJob, Started
from .bridge import Bridge

MARGIN = 256  # Bytes after an array from Python, so that its end is not the start of another.


def main() -> NoReturn:
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):  # Python changes these.
        signal.signal(number, signal.SIG_DFL)
    parent, lifeline = meet_parent(sys.argv[1:])
    with suppress(EOFError, ConnectionError):
        _run(parent.recv(), parent, lifeline)
    os._exit(1)


def meet_parent(sockets: list[str]) -> tuple[Connection, int]:
    """Takes over the two sockets, and warms up."""
    parent, lifeline = Connection(int(sockets[0])), int(sockets[1])
    for file in (parent.fileno(), lifeline):
        os.set_inheritable(file, False)
    threading.Thread(target=_end_with_parent, args=[lifeline], daemon=True).start()
    native()
    return parent, lifeline


def _end_with_parent(lifeline: int) -> None:
    """Waits for the parent to go, and then kills this process, with its group if it leads one."""
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # They are for the program's threads.
    with suppress(OSError):
        os.read(lifeline, 1)
    os.kill(0 if os.getpgrp() == os.getpid() else os.getpid(), signal.SIGKILL)


def connected(runtime: ctypes.CDLL, job: ProgramJob, parent: Connection, lifeline: int) -> Bridge:
    """Gives the process the program's surroundings, and the runtime its bridge to Python."""
    os.chdir(job.folder)
    os.environb.clear()
    os.environb.update(job.environment)
    bridge = Bridge(runtime, job, parent.send, lifeline)
    locale.setlocale(locale.LC_ALL, "C")
    parent.send(Started())
    return bridge


def _run(job: ProgramJob, parent: Connection, lifeline: int) -> None:
    """Loads the program, and runs its `main` or serves calls. It returns only if that fails."""
    runtime = ctypes.CDLL(f"{job.libraries}/{RUNTIME_FILE}")
    bridge = connected(runtime, job, parent, lifeline)
    try:
        program = ctypes.CDLL(f"{job.libraries}/{PROGRAM_FILE}")  # This runs its constructors.
    except OSError as error:
        return parent.send(Mistake(0, Diagnostic(f"cannot load the program: {error}", None, "link")))
    shutil.rmtree(job.libraries, ignore_errors=True)  # Now, in case the parent is killed.
    if job.arguments is None:
        while True:
            parent.send(_call(parent.recv(), program, runtime, bridge))
    arguments = [ctypes.create_string_buffer(os.fsencode(word)) for word in job.arguments]
    vector = (ctypes.c_void_p * (len(arguments) + 1))(*map(ctypes.addressof, arguments))
    if failure := runtime.gpu2cpu_start(program.main, len(arguments), vector):
        message = f"cannot start the program: {os.strerror(failure)}"
        return parent.send(Mistake(0, Diagnostic(message, None, "limit")))
    ctypes.CDLL(None).exit(0)


def _call(call: HostCall, program: ctypes.CDLL, runtime: ctypes.CDLL, bridge: Bridge) -> CallResult:
    """Makes a call for Python. Its arrays are managed memory meanwhile, for both the host and kernels."""
    buffers = [_on_own_pages(content) for _, content in call.buffers]
    for (name, _), buffer in zip(call.buffers, buffers, strict=True):
        bridge.heap.allocate(name, buffer.size, memory=buffer.ctypes.data)
    function = program[call.name]
    function.restype = np.ctypeslib.as_ctypes_type(call.result) if call.result else None
    value = function(*(_c_value(type, given, buffers) for type, given in call.arguments))
    is_device_stuck = bool(runtime.gpu2cpu_settle())
    for buffer in buffers:
        bridge.heap.withdraw(buffer.ctypes.data)
    return CallResult(value, [buffer.tobytes() for buffer in buffers], is_device_stuck)


def _c_value(type: str, given: Any, buffers: list[Array]) -> Any:
    if type != "P":
        return np.ctypeslib.as_ctypes_type(type)(given)
    return ctypes.c_void_p(buffers[given[0]].ctypes.data + given[1] if given else None)


def _on_own_pages(content: bytes) -> Array:
    """Copies the bytes to pages that hold nothing else, as the runtime may protect those pages."""
    pages = mmap.mmap(-1, len(content) + MARGIN, mmap.MAP_PRIVATE)
    buffer = np.frombuffer(pages, np.uint8)[: len(content)]
    buffer[:] = np.frombuffer(content, np.uint8)
    return buffer


if __name__ == "__main__":
    main()
