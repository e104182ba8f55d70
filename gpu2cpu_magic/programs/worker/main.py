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
from ...runtime.cpu.native import native
from ..executable import PROGRAM_FILE, RUNTIME_FILE
from ..protocol import Call, Job, Mistake, Returned, Started
from .bridge import Bridge

MARGIN = 256


def main() -> NoReturn:
    for each in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):  # Python changes these.
        signal.signal(each, signal.SIG_DFL)
    parent, lifeline = Connection(int(sys.argv[1])), int(sys.argv[2])
    for file in (parent.fileno(), lifeline):
        os.set_inheritable(file, False)
    threading.Thread(target=_end_with_parent, args=[lifeline], daemon=True).start()
    native()
    with suppress(EOFError, ConnectionError):
        _run(parent.recv(), parent, lifeline)
    os._exit(1)


def _end_with_parent(lifeline: int) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # They are for the program's threads.
    with suppress(OSError):
        os.read(lifeline, 1)
    os.kill(0 if os.getpgrp() == os.getpid() else os.getpid(), signal.SIGKILL)


def _run(job: Job, parent: Connection, lifeline: int) -> None:
    runtime = ctypes.CDLL(f"{job.libraries}/{RUNTIME_FILE}")
    os.chdir(job.folder)
    os.environb.clear()
    os.environb.update(job.environment)
    bridge = Bridge(runtime, job, parent.send, lifeline)
    locale.setlocale(locale.LC_ALL, "C")
    parent.send(Started())
    try:
        program = ctypes.CDLL(f"{job.libraries}/{PROGRAM_FILE}")  # This runs its constructors.
    except OSError as error:
        return parent.send(Mistake(0, Diagnostic(f"cannot load the program: {error}", None, "link")))
    shutil.rmtree(job.libraries, ignore_errors=True)  # Now, in case the parent is killed.
    if job.arguments is None:
        while True:
            parent.send(_call(parent.recv(), program, runtime, bridge))
    arguments = [ctypes.create_string_buffer(os.fsencode(each)) for each in job.arguments]
    vector = (ctypes.c_void_p * (len(arguments) + 1))(*map(ctypes.addressof, arguments))
    if failure := runtime.gpu2cpu_start(program.main, len(arguments), vector):
        message = f"cannot start the program: {os.strerror(failure)}"
        return parent.send(Mistake(0, Diagnostic(message, None, "limit")))
    ctypes.CDLL(None).exit(0)


def _call(call: Call, program: ctypes.CDLL, runtime: ctypes.CDLL, bridge: Bridge) -> Returned:
    """The arrays are managed memory for the length of the call, so both the host and kernels can use them."""
    buffers = [_on_own_pages(content) for _, content in call.buffers]
    for (name, _), buffer in zip(call.buffers, buffers, strict=True):
        bridge.heap.allocate(name, buffer.size, memory=buffer.ctypes.data)
    function = program[call.name]
    function.restype = np.ctypeslib.as_ctypes_type(call.result) if call.result else None
    value = function(
        *(
            ctypes.c_void_p(given and buffers[given[0]].ctypes.data + given[1])
            if type == "P"
            else np.ctypeslib.as_ctypes_type(type)(given)
            for type, given in call.arguments
        )
    )
    is_device_stuck = bool(runtime.gpu2cpu_settle())
    for buffer in buffers:
        bridge.heap.withdraw(buffer.ctypes.data)
    return Returned(value, [each.tobytes() for each in buffers], is_device_stuck)


def _on_own_pages(content: bytes) -> np.ndarray[Any, Any]:
    """Copies the bytes to pages that hold nothing else, as the runtime may protect those pages."""
    pages = mmap.mmap(-1, len(content) + MARGIN, mmap.MAP_PRIVATE)
    buffer = np.frombuffer(pages, np.uint8)[: len(content)]
    buffer[:] = np.frombuffer(content, np.uint8)
    return buffer


if __name__ == "__main__":
    main()
