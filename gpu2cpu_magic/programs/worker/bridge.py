"""The worker's side of the C++ runtime: it compiles kernels, owns their variables, and words their faults."""

import ctypes
import os
import pickle
import traceback
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint, c_uint64, c_void_p
from dataclasses import astuple, replace
from functools import wraps
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ...backends.cpu.layout import WORD, Launch, Manifest, Named, Stop
from ...diagnostics import CompileError, Diagnostic
from ...ir.types import Scalar
from ...observers.checker.launch import Checker, checked_plan
from ...passes.pipeline import Options
from ...runtime.arguments.binding import with_values
from ...runtime.cores import device_name, memory_bytes, usable_cores
from ...runtime.cpu.executor import Plan
from ...runtime.cpu.native import native
from ...runtime.cpu.printing import MOST_BYTES, PrintBuffer
from ...runtime.faults import interruption, occurrences, running_loops
from ...runtime.kernel import Kernel
from ...runtime.shapes import Configuration
from ..protocol import Fetched, Job, Launched, Mistake
from . import blas
from .device_faults import LAUNCH_FAILURE, explain_faults, with_size_cure
from .device_memory import DeviceSymbols, Heap
from .recording import argument_values, record
from .sites import Site
from .size_cures import SizeCures
from .stores import Stores, stores_of
from .waits import Race, Races


class Shape(ctypes.Structure):
    _fields_ = (("grid", c_uint * 3), ("block", c_uint * 3), ("shared_bytes", c_size_t))

    def configuration(self) -> Configuration:
        return Configuration(tuple(self.grid), tuple(self.block), self.shared_bytes)


CALLBACKS: dict[str, Any] = {
    "print": CFUNCTYPE(None, c_void_p, POINTER(c_uint64), c_int64),
    "prepare": CFUNCTYPE(c_void_p, c_char_p, POINTER(Shape), c_int),
    "record": CFUNCTYPE(None, c_char_p, c_void_p, POINTER(Shape), c_int),
    "review": CFUNCTYPE(c_int, c_void_p, POINTER(Site), POINTER(Shape), POINTER(c_int64), c_int64),
    "observe": CFUNCTYPE(c_void_p, c_void_p, POINTER(Shape)),
    "variable": CFUNCTYPE(c_void_p, c_char_p, c_void_p),
    "reset": CFUNCTYPE(None),
    "mistake": CFUNCTYPE(None, c_int, c_bool, c_char_p, c_char_p, c_char_p, POINTER(Site)),
    "fetched": CFUNCTYPE(None, c_int),
    "multiply": CFUNCTYPE(None, POINTER(blas.Matrices * 5)),
    "race": CFUNCTYPE(None, POINTER(Race)),
}


class Connection(ctypes.Structure):
    """`Bridge` in runtime.h."""

    _fields_: ClassVar[Any] = (
        *(("launch", c_void_p), ("work", c_void_p), ("run_grid", c_void_p), *CALLBACKS.items()),
        ("device_name", c_char_p),
        *(("cores", c_int64), ("memory_bytes", c_int64), ("crash_file", c_int64), ("records", c_int64)),
        ("checks", c_int64),
    )


class Bridge:
    """Each name in `CALLBACKS` is a method."""

    def __init__(
        self, runtime: ctypes.CDLL, job: Job, send: Callable[[object], None], crash_file: int
    ) -> None:
        self.heap = Heap(runtime)
        self._runtime, self._send, self._sources = runtime, send, job.sources
        self._recordings, options = job.recordings, job.options or Options()
        self._checks = options.observer == "check"
        self._checker: Checker | None = None  # Of the launch that is running.
        self._kernels: dict[str, Kernel] = {}
        self._symbols: dict[str, DeviceSymbols] = {}
        for key, pickled in job.device_code.items():
            programs, variables = pickle.loads(pickled)
            symbols = self._symbols[key] = DeviceSymbols(variables, self.heap)
            for name, program in programs.items():
                self._kernels[f"{key}:{name}"] = Kernel(name, program, symbols, options)
        self._prepared: dict[int, np.ndarray[Any, Any]] = {}  # By the address of the code.
        self._plans: dict[int, Plan] = {}  # By the address of what was prepared.
        self._launched: dict[int, tuple[Kernel, Stores]] = {}  # By the same address.
        self._races = Races(runtime, self.heap, job.sources)
        self._output = PrintBuffer()
        self._connection = Connection(
            np.frombuffer(native().launch).ctypes.data,
            native().work_address,
            native().run_grid_address,
            *(type(self._guarded(getattr(self, name))) for name, type in CALLBACKS.items()),
            device_name().encode(),
            usable_cores(),
            memory_bytes() * 2 // 5,  # A program that fills the device often keeps a host copy of it all.
            crash_file,
            job.recordings is not None,
            self._checks,
        )
        runtime.gpu2cpu_connect(ctypes.byref(self._connection))

    def _guarded(self, method: Callable[..., Any]) -> Callable[..., Any]:
        """An exception cannot pass through C++, so it ends the program."""

        @wraps(method)
        def guarded(*arguments: Any) -> Any:
            try:
                return method(*arguments)
            except CompileError as error:
                problem = error.diagnostics[0]
            except Exception:
                problem = Diagnostic(f"gpu2cpu failed:\n{traceback.format_exc()}", None, "internal")
            self._send(Mistake(0, problem))
            ctypes.CDLL(None).fflush(None)
            os._exit(1)

        return guarded

    # ---- Kernels

    def prepare(self, key: bytes, shape: Any, no_alias: int) -> int:
        launch = replace(shape.contents.configuration(), no_alias=bool(no_alias))
        self._send(Launched(key.decode(), *astuple(launch)))
        kernel = self._kernels[key.decode()]
        plan = checked_plan(kernel, launch) if self._checks else kernel.plan(launch)
        code, manifest = plan.compiled.address, plan.compiled.manifest
        if code not in self._prepared:
            words = [code, plan.scheduler, plan.worker_bytes, manifest.scratch_bytes]
            words += [len(plan.variables), len(manifest.reachable), self._checks]
            stores = stores_of(kernel.program, self._symbols[key.decode().partition(":")[0]].is_managed)
            words += [stores.narrowest, stores.may_signal, stores.flag_parameters, *plan.variables]
            words += [word for each in manifest.reachable for word in astuple(each)]
            self._prepared[code] = np.array(words, np.int64)
            self._plans[self._prepared[code].ctypes.data] = plan
            self._launched[self._prepared[code].ctypes.data] = kernel, stores
        return self._prepared[code].ctypes.data

    def record(self, key: bytes, prepared: int, shape: Any, no_alias: int) -> None:
        name, launch = key.decode(), replace(shape.contents.configuration(), no_alias=bool(no_alias))
        path = Path(self._recordings or "", str(list(self._kernels).index(name)))
        launched = Launched(name, *astuple(launch))
        self._send(record(launched, self._kernels[name], self._plans[prepared], self.heap, path))

    def observe(self, prepared: int, shape: Any) -> int:
        manifest = self._plans[prepared].compiled.manifest
        self._checker = Checker(manifest, shape.contents.configuration(), self._races.needs_footprint())
        return self._checker.address

    def print(self, prepared: int, worker: Any, site: int) -> None:
        self._output.sites = self._plans[prepared].compiled.manifest.sites
        self._output.print(worker, site)

    def review(self, prepared: int, site: Any, shape: Any, records: Any, workers: int) -> int:
        """After a launch that printed, went wrong or was checked. Gives the device's sticky error."""
        plan, launch_span = self._plans[prepared], site.contents.span(self._sources)
        if text := self._output.content():
            self._runtime.gpu2cpu_queue_output(text, c_size_t(len(text)))
        if self._output.is_cut_short:
            message = f"the launch printed more than {MOST_BYTES >> 20} MB, and the rest was dropped"
            self._send(Mistake(0, Diagnostic(message, launch_span, "launch", "warning")))
        self._output.start([])

        manifest = plan.compiled.manifest
        faults = occurrences(
            manifest.sites, np.ctypeslib.as_array(records, (workers, plan.worker_bytes // WORD))
        )
        kernel, stores = self._launched[prepared]
        if native().launch[Launch.STOP] == Stop.INTERRUPT:
            words = f"interrupted kernel\n{interruption(kernel.name, running_loops(faults))}"
            os.write(self._connection.crash_file, words.encode(errors="replace"))
            return 0
        launch = shape.contents.configuration()
        cures = SizeCures(self.heap, self._sources, launch, _integer_arguments(kernel, plan))
        codes = explain_faults(faults, manifest, launch, cures, self._checks)
        found, code = list(codes), next(filter(None, codes.values()), 0)
        if checker := self._checker:
            if self._races.needs_footprint():
                self._races.note_launch(checker.footprint(), stores)
            found, self._checker = self._findings(checker, found, manifest, cures), None
            code = code or LAUNCH_FAILURE * checker.has_stopped_it
            codes = dict.fromkeys(found, code)
        for each in found:
            note = f"the kernel is `{kernel.name}`, and the launch is at {launch_span}"
            notes = (*each.notes, note) if launch_span else each.notes
            self._send(Mistake(codes[each], replace(each, notes=notes), is_in_kernel=True))
        return code

    def _findings(
        self, checker: Checker, faults: list[Diagnostic], manifest: Manifest, cures: SizeCures
    ) -> list[Diagnostic]:
        arrays: dict[str, tuple[Named, int]] = {}

        def name_array(tag: int, base: int, width: int) -> Named:
            array = self._named(manifest, tag, base, width)
            arrays[array.name] = array, base
            return array

        return [with_size_cure(finding, arrays, cures) for finding in checker.findings(faults, name_array)]

    def _named(self, manifest: Manifest, tag: int, base: int, width: int) -> Named:
        """Only the heap has a name for what a stored pointer leads to."""
        is_own = 0 < abs(tag) <= len(manifest.named)
        return manifest.named[abs(tag) - 1] if is_own else Named(self.heap.find(base).name or "memory", width)

    def multiply(self, operands: Any) -> None:
        blas.multiply(*(each.view() for each in operands.contents))

    # ---- Variables

    def variable(self, key: bytes, shadow: int | None) -> int:
        file, _, name = key.decode().partition(":")
        return self._symbols[file].published_address(name, shadow)

    def reset(self) -> None:
        for each in self._symbols.values():
            each.reset()

    # ---- Errors

    def mistake(
        self, code: int, is_error: bool, kind: bytes | None, message: bytes, note: bytes, site: Any
    ) -> None:
        """One with no kind changes no result, and one with no code is not an error to CUDA."""
        diagnostic = Diagnostic(
            f"{site.contents.subject} {os.fsdecode(message)}",
            site.contents.span(self._sources),
            kind.decode() if kind else "runtime",
            "error" if is_error else "warning",
            (os.fsdecode(note),) * bool(note),
        )
        self._send(Mistake(code, diagnostic))

    def fetched(self, code: int) -> None:
        self._send(Fetched(code))

    def race(self, race: Any) -> None:
        self._send(self._races.explain(race.contents, self._checks))


def _integer_arguments(kernel: Kernel, plan: Plan) -> list[int]:
    arguments = with_values(kernel.program.signature, argument_values(plan))
    return [
        value
        for parameter, value, _ in arguments
        if isinstance(parameter.type, Scalar) and parameter.type.is_integer
    ]
