"""The support routines and the launch record, loaded once into this process."""

import ctypes
from threading import Lock

from ..backends.cpu import machine
from ..backends.cpu.layout import MOST_ARGUMENT_WORDS, WORD, Launch
from ..backends.cpu.support import support_module
from . import disk_cache

CALLED_BY_KERNELS = ("fail", "find", "stray", "stray_lanes", "clock")


class Native:
    def __init__(self) -> None:
        code = disk_cache.fetch("support")
        if code is None:
            code = machine.object_code(support_module())
            disk_cache.keep("support", code)
        machine.provide("PyOS_setsig", ctypes.cast(ctypes.pythonapi.PyOS_setsig, ctypes.c_void_p).value or 0)
        self._loaded = loaded = machine.Loaded(code)
        for name in CALLED_BY_KERNELS:
            machine.provide(f"gpu2cpu.{name}", loaded.address(f"gpu2cpu.{name}"))
        record = ctypes.c_char * (WORD * (Launch.ARGUMENTS + MOST_ARGUMENT_WORDS))
        self.launch = memoryview(record.from_address(loaded.address("gpu2cpu.launch"))).cast("B").cast("q")
        self.work_address = loaded.address("gpu2cpu.work")
        self.work = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(self.work_address)
        self.catch_interrupts = ctypes.PYFUNCTYPE(None)(loaded.address("gpu2cpu.catch_interrupts"))
        self.release_interrupts = ctypes.PYFUNCTYPE(None)(loaded.address("gpu2cpu.release_interrupts"))


_loading = Lock()
_loaded: list[Native] = []


def native() -> Native:
    if not _loaded:
        with _loading:  # Two launch records would mean two ideas of when to stop.
            _loaded.append(_loaded[0] if _loaded else Native())
    return _loaded[0]
