"""`extern "C"` host functions, called from Python. They run in a worker, where a crash harms nobody."""

import threading
import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from ...diagnostics import CompileError, Diagnostic, KernelError, KernelWarning
from ...frontend import Unit
from ...ir.nodes import Parameter
from ...ir.types import VOID, Array, Pointer, Scalar, Struct, Type
from ...passes.options import Options
from ...runtime.arguments.binding import Binder, with_values
from ...runtime.arguments.dtypes import dtype_of
from ...runtime.arguments.memory import Stretch, bytes_of, merge_overlapping
from ...runtime.arguments.tensors import mark_changed
from ..executable import Executable
from ..protocol import CallResult, HostCall
from .endings import ledger_for
from .running import Relay, WorkerProcess


def _is_plain_data(type: Type) -> bool:
    """Whether it is made only of numbers. An address would mean nothing in another process."""
    if isinstance(type, Struct):
        return bool(type.size) and all(_is_plain_data(field.type) for field in type.fields.values())
    return _is_plain_data(type.element) if isinstance(type, Array) else isinstance(type, Scalar)


def _can_be_sent(type: Type) -> bool:
    return _is_plain_data(type.target) if isinstance(type, Pointer) else isinstance(type, Scalar)


def callable_exports(unit: Unit, note: Callable[[str], None]) -> list[str]:
    """The exported functions that take numbers and arrays, and return a number or nothing."""
    names = []
    for name in unit.export_names:
        try:
            returns, signature = unit.export(name)
        except CompileError:  # It has a type that only the host's compiler knows.
            returns, signature = None, ()
        if isinstance(returns, Scalar) and all(_can_be_sent(parameter.type) for parameter in signature):
            names.append(name)
        else:
            note(f"Python cannot call `{name}`: only numbers and arrays can go in, and a number come out")
    return names


class _Library:
    """One worker serves a cell's functions, so their static variables last until one of them crashes."""

    def __init__(self, executable: Executable, options: Options) -> None:
        self._executable, self._options = executable, options
        self._turn = threading.Lock()
        self._worker: WorkerProcess | None = None

    def call(self, call: HostCall) -> tuple[CallResult | None, list[Diagnostic]]:
        with self._turn:
            if not self._worker or not self._worker.is_alive:
                self._worker = WorkerProcess(is_relayed=True)
                self._worker.load(self._executable, None, self._options)
            ledger = ledger_for(self._options, lambda found: warnings.warn(str(found), KernelWarning, 1))
            self._worker.send(call)
            ending = self._worker.watch(ledger, Relay())
            if isinstance(ending, int):
                exited = Diagnostic(f"{call.name} called exit(0)", None, "exit")
                return None, ledger.verdict(ending) or [exited]
            if ending.is_device_stuck:
                self._worker.close()
            return ending, ledger.verdict(0)


class HostFunction:
    """An `extern "C"` function. Call it with numbers and NumPy arrays, which change in place.

    It sees them as managed memory, which it can use itself, copy to the device, or give straight to a kernel.
    """

    def __init__(self, name: str, returns: Type, signature: Sequence[Parameter], library: _Library) -> None:
        self.name = name
        self._result = None if returns is VOID else dtype_of(returns).char
        self._signature, self._library = signature, library
        targets = [parameter.spelling.partition("*")[0].split() for parameter in signature]
        self._written = [position for position, words in enumerate(targets) if "const" not in words]
        self._binder = Binder(name, signature, self._written)

    def __repr__(self) -> str:
        parameters = ", ".join(parameter.spelling for parameter in self._signature)
        return f"<host function {self.name}({parameters})>"

    def __call__(self, *arguments: Any) -> Any:
        bound = self._binder.bind(arguments)
        stretches = merge_overlapping(bound.memory)
        typed: list[tuple[str, Any]] = []
        for parameter, value, _ in with_values(self._signature, bound.values):
            if isinstance(parameter.type, Pointer):
                places = (
                    (number, value - stretch.start)
                    for number, stretch in enumerate(stretches)
                    if stretch.start <= value <= stretch.end
                )
                typed.append(("P", next(places, None)))
            else:
                typed.append((dtype_of(parameter.type).char, value))
        buffers = [(stretch.arrays[0].name, stretch.content().tobytes()) for stretch in stretches]
        returned, errors = self._library.call(HostCall(self.name, self._result, typed, buffers))
        if returned:
            mark_changed(bound.changed)
            written = {self._signature[position].name for position in self._written}
            for stretch, content in zip(stretches, returned.buffers, strict=True):
                _copy_back(stretch, content, written)
        if errors or not returned:
            raise KernelError(*errors)
        return returned.value


def _copy_back(stretch: Stretch, content: bytes, names: Collection[str]) -> None:
    """Gives the stretch's arrays with these names what the worker left in its copy of them."""
    for passed in stretch.arrays:
        if passed.name in names and passed.array.nbytes:
            offset = passed.array.ctypes.data - stretch.start
            bytes_of(passed.array)[:] = np.frombuffer(content, np.uint8, passed.array.nbytes, offset)


def host_functions(
    executable: Executable, unit: Unit, names: list[str], options: Options
) -> list[HostFunction]:
    library = _Library(executable, options)
    return [HostFunction(name, *unit.export(name), library) for name in names]
