"""The support routines, the launch record and the `@compiled` functions, loaded once into this process."""

import ctypes
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import NamedTuple

from llvmlite import ir
from llvmlite.binding import ffi

from ...backends.cpu import machine
from ...backends.cpu.layout import LAUNCH_SYMBOL, MOST_ARGUMENT_WORDS, WORD, Launch
from ...forks import compiling, hold_across_forks
from .. import disk_cache

SLOW_PATHS = ("fail", "notice", "find", "stray", "stray_lanes")

# Any thread may be in LLVM, as it is while it frees a kernel's code.
hold_across_forks(ffi.lib._lock)


def _load(key: str, write_module: Callable[[], ir.Module]) -> machine.Loaded:
    """Loads a module's machine code for good. It is written only if the disk cache lacks it."""
    code = disk_cache.fetch(key)
    if code is None:
        code = machine.object_code(write_module())
        disk_cache.keep(key, code)
    loaded = machine.Loaded(code)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(loaded))  # The pool's threads run it even as Python exits.
    return loaded


def _launch_module() -> ir.Module:
    from ...backends.cpu.support.modules import launch_module

    return launch_module()


class Routine(NamedTuple):
    """A native function of words. Other Python threads may run during a call."""

    address: int
    call: Callable[..., int]


class Native:
    """The support routines, as Python calls them. `launch` is the process's one launch record, as words."""

    def __init__(self) -> None:
        machine.provide("PyOS_setsig", ctypes.cast(ctypes.pythonapi.PyOS_setsig, ctypes.c_void_p).value or 0)
        loaded = _load("launch", _launch_module)
        for name in SLOW_PATHS:
            machine.provide(f"gpu2cpu.{name}", loaded.address(f"gpu2cpu.{name}"))
        machine.provide("gpu2cpu.clock", loaded.address("now"))
        machine.provide("gpu2cpu.meet", loaded.address("meet"))
        machine.provide(LAUNCH_SYMBOL, loaded.address(LAUNCH_SYMBOL))
        record = ctypes.c_char * (WORD * (Launch.ARGUMENTS + MOST_ARGUMENT_WORDS))
        self.launch = memoryview(record.from_address(loaded.address(LAUNCH_SYMBOL))).cast("B").cast("q")

        def routine(name: str, arity: int) -> Routine:
            address = loaded.address(name)
            return Routine(address, ctypes.CFUNCTYPE(*[ctypes.c_int64] * (1 + arity))(address))

        self.run, self.interruptibly = routine("run", 1), routine("interruptibly", 3)
        self.begin, self.run_alone = routine("begin", 1), routine("run_alone", 2)
        self.conclude, self.share = routine("conclude", 0), routine("share", 3)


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
            _from_python.setdefault(module, _load(module, partial(_module_of, module, names)))
    return list(map(_from_python[module].address, names))


def _module_of(module: str, names: tuple[str, ...]) -> ir.Module:
    from ...backends.cpu.support.subset.functions import module_of

    return module_of([getattr(import_module(f"gpu2cpu_magic.{module}"), name) for name in names])


def load_allocator() -> int:
    """Lets kernels call `allocate_block` and `free_block`, and gives the address of `room_in_block`."""
    names = "allocate_block", "free_block"
    *for_kernels, room_in_block = from_python("backends.cpu.support.heap", *names, "room_in_block")
    for name, address in zip(names, for_kernels, strict=True):
        machine.provide(f"gpu2cpu.{name}", address)
    return room_in_block


def load_queue() -> Routine:
    """Lets kernels launch kernels, and gives the routine `next_child`."""
    open_queue, next_child = from_python("backends.cpu.support.children", "open_queue", "next_child")
    if not ctypes.CFUNCTYPE(ctypes.c_int64)(open_queue)():
        raise MemoryError("there is no room for the queue of the launches that kernels make")
    return Routine(next_child, ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(next_child))


def load_printf() -> int:
    """Lets kernels call `print_line`, and gives the address of `gather_output`."""
    print_line, gather_output = from_python("backends.cpu.support.printing", "print_line", "gather_output")
    machine.provide("gpu2cpu.print_line", print_line)
    return gather_output
