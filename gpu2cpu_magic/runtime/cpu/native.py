"""The support routines, the launch record and the `@compiled` functions, loaded once into this process."""

import ctypes
from importlib import import_module

from llvmlite.binding import ffi

from ...backends.cpu import machine
from ...backends.cpu.layout import MOST_ARGUMENT_WORDS, WORD, Launch
from ...backends.cpu.support.routines import support_module
from ...forks import compiling, hold_across_forks
from .. import disk_cache

CALLED_BY_KERNELS = ("fail", "notice", "find", "stray", "stray_lanes", "clock", "meet")

# Any thread may be in LLVM, as it is while it frees a kernel's code.
hold_across_forks(ffi.lib._lock)


class Native:
    """The support routines, as Python calls them. `launch` is the process's one launch record, as words."""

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
        self.run_grid_address = loaded.address("gpu2cpu.run_grid")
        self.run_grid = ctypes.CFUNCTYPE(ctypes.c_int64)(self.run_grid_address)
        self.run_chunk = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)(loaded.address("gpu2cpu.run_chunk"))
        self.catch_interrupts = ctypes.PYFUNCTYPE(None)(loaded.address("gpu2cpu.catch_interrupts"))
        self.release_interrupts = ctypes.PYFUNCTYPE(None)(loaded.address("gpu2cpu.release_interrupts"))


_loaded: list[Native] = []


def native() -> Native:
    """The process's one `Native`, which the first call loads."""
    if not _loaded:
        with compiling:  # Two launch records would mean two ideas of when to stop.
            _loaded.append(_loaded[0] if _loaded else Native())
    return _loaded[0]


_from_python: dict[str, machine.Loaded] = {}


def from_python(module: str, *names: str) -> list[int]:
    """The addresses of a module's `@compiled` functions. It is imported only if the disk cache lacks them."""
    if module not in _from_python:
        with compiling:
            _from_python.setdefault(module, machine.Loaded(_object_code(module, names)))
    return list(map(_from_python[module].address, names))


def _object_code(module: str, names: tuple[str, ...]) -> bytes:
    code = disk_cache.fetch(module)
    if code is None:
        from ...backends.cpu.support.subset.functions import module_of

        entries = [getattr(import_module(f"gpu2cpu_magic.{module}"), name) for name in names]
        code = machine.object_code(module_of(entries))
        disk_cache.keep(module, code)
    return code
