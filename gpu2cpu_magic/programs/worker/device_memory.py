"""The runtime's heap as Python sees it, and the variables that live there."""

import ctypes
from collections.abc import Mapping
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any, Literal, NamedTuple

from ...diagnostics import CompileError, Diagnostic
from ...ir.nodes import Variable
from ...runtime.arguments.memory import Array, bytes_at
from ...runtime.symbols import Symbols
from .sites import CallSite

State = Literal["live", "freed", "between", "host"]
STATES: dict[str, State] = {"L": "live", "F": "freed", "B": "between", "H": "host"}


class HeapEntry(NamedTuple):
    """What is at an address. `history` says where it was allocated and freed."""

    state: State
    name: str
    history: str


class Extent(ctypes.Structure):
    """How an allocation was made and filled: `Extent` in heap.cpp."""

    _fields_ = (
        ("start", c_uint64),
        ("size", c_size_t),
        ("pitch", c_size_t),
        ("row_bytes", c_size_t),
        ("filled_bytes", c_size_t),
        ("made", CallSite),
        ("filled", CallSite),
    )


class Heap:
    """Calls the functions at the end of heap.cpp."""

    def __init__(self, runtime: ctypes.CDLL) -> None:
        self._runtime = runtime
        self._names: dict[str, bytes] = {}  # C++ keeps pointers to them.
        signatures: Any = (
            (runtime.gpu2cpu_provide, c_void_p, [c_char_p, c_size_t, c_int, c_void_p]),
            (runtime.gpu2cpu_reserve_heap, c_void_p, [c_size_t]),
            (runtime.gpu2cpu_withdraw, None, [c_void_p]),
            (runtime.gpu2cpu_readable, c_void_p, [c_void_p]),
            (runtime.gpu2cpu_describe, c_char_p, [c_void_p]),
            (runtime.gpu2cpu_measure, c_bool, [c_void_p, POINTER(Extent)]),
        )
        for function, result, parameters in signatures:
            function.restype, function.argtypes = result, parameters

    def allocate(self, name: str, size: int, is_constant: bool = False, memory: int | None = None) -> int:
        """Device memory, or else the host's `memory` made managed. Gives the program's address for it."""
        kept = self._names.setdefault(name, name.encode())
        if address := self._runtime.gpu2cpu_provide(kept, size, is_constant, memory):
            return address
        raise CompileError(Diagnostic(f"there is no room for the {size:,} bytes of {name}", None, "limit"))

    def reserve_device_heap(self, size: int) -> Array | None:
        """Device memory for the blocks that kernels allocate, or None if there is no room."""
        address = self._runtime.gpu2cpu_reserve_heap(size)
        return self.view(address, size) if address else None

    def withdraw(self, memory: int) -> None:
        self._runtime.gpu2cpu_withdraw(memory)

    def view(self, address: int, size: int) -> Array:
        """The bytes behind one of the program's addresses."""
        return bytes_at(self._runtime.gpu2cpu_readable(address), size)

    def is_seen_by_host(self, address: int) -> bool:
        """Whether host code can use what a program's pointer leads to."""
        return bool(self._runtime.gpu2cpu_readable(address) == address)

    def find(self, address: int) -> HeapEntry:
        text = self._runtime.gpu2cpu_describe(address % 2**64).decode(errors="replace")
        name, _, history = text[1:].partition("\n")
        return HeapEntry(STATES[text[0]], name, history)

    def measure(self, address: int) -> Extent | None:
        extent = Extent()
        return extent if self._runtime.gpu2cpu_measure(address % 2**64, extent) else None


class DeviceSymbols(Symbols):
    """A program's variables. Each is an allocation like any other, so copies and stored pointers find it."""

    def __init__(self, variables: Mapping[str, Variable], heap: Heap) -> None:
        super().__init__(variables)
        self._heap = heap
        self._published: dict[Variable, int] = {}

    def published_address(self, name: str, shadow: int | None) -> int:
        """The address of a variable as the program knows it.

        A `__managed__` variable is the host's own `shadow`, which the host's compiler has initialised.
        """
        variable = self.variables[name]
        if shadow:
            self._published[variable] = self._heap.allocate(name, variable.content.size, memory=shadow)
            self.memory[variable] = self._heap.view(shadow, variable.content.size)
        return self._stored_address(variable)

    def is_managed(self, variable: Variable) -> bool:
        return self._heap.is_seen_by_host(self._stored_address(variable))

    def reset(self) -> None:
        for variable, memory in list(self.memory.items()):
            memory[:] = 0
            self._initialise(variable, memory)

    def _allocate(self, variable: Variable) -> Array:
        name, size = variable.name.partition(".")[0], variable.content.size
        self._published[variable] = self._heap.allocate(name, size, variable.space == "constant")
        return self._heap.view(self._published[variable], size)

    def _stored_address(self, variable: Variable) -> int:
        self.bytes_of(variable)
        return self._published[variable]
