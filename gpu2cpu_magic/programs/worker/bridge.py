"""The worker's side of the C++ runtime: it compiles kernels, owns their variables, and words their faults."""

import ctypes
import os
import pickle
import traceback
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint, c_void_p
from dataclasses import astuple, replace
from functools import wraps
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...backends.cpu.layout import Launch, Manifest, Named, Stop
from ...diagnostics import CompileError, Diagnostic
from ...ir.heap import DEFAULT_HEAP_LIMIT
from ...ir.types import Scalar
from ...observers.checker.launch import Checker, checked_plan
from ...passes.options import Options
from ...runtime.arguments.binding import must_be_apart, with_values
from ...runtime.arguments.memory import Array
from ...runtime.cores import device_memory_bytes, device_name, usable_cores
from ...runtime.cpu.executor import Plan
from ...runtime.cpu.native import load_allocator, load_queue, native
from ...runtime.cpu.results import CUT_SHORT, faults_of, is_cut_short
from ...runtime.faults import interruption, running_loops
from ...runtime.heap import Heap as DeviceHeap
from ...runtime.heap_blocks import is_block, named_block
from ...runtime.kernel import Kernel
from ...runtime.shapes import Configuration
from ...runtime.textures import Descriptor
from ..protocol import Fetched, Launched, Mistake, ProgramJob
from . import blas, fft
from .device_faults import LAUNCH_FAILURE, explain_faults, with_size_cure
from .device_memory import DeviceSymbols, Heap
from .recording import argument_values, record
from .sites import CallSite
from .size_cures import SizeCures
from .sorting import sort
from .stores import StoreSummary, stores_of, written_parameters
from .waits import Race, Races


class LaunchShape(ctypes.Structure):
    """The start of `Configuration` in gpu2cpu_stubs.h."""

    _fields_ = (("grid", c_uint * 3), ("block", c_uint * 3), ("shared_bytes", c_size_t))

    def configuration(self, no_alias: int = 1) -> Configuration:
        return Configuration(tuple(self.grid), tuple(self.block), self.shared_bytes, bool(no_alias))


CALLBACKS: dict[str, Any] = {
    "must_be_apart": CFUNCTYPE(c_bool, c_char_p, c_int, c_int),
    "prepare": CFUNCTYPE(c_void_p, c_char_p, POINTER(LaunchShape), c_int, POINTER(c_int64), c_size_t),
    "prepare_child": CFUNCTYPE(c_void_p, c_void_p, c_int64, POINTER(LaunchShape)),
    "record": CFUNCTYPE(None, c_char_p, c_void_p, POINTER(LaunchShape), c_int),
    "review": CFUNCTYPE(c_int, c_void_p, POINTER(CallSite), POINTER(LaunchShape)),
    "observe": CFUNCTYPE(c_void_p, c_void_p, POINTER(LaunchShape)),
    "variable": CFUNCTYPE(c_void_p, c_char_p, c_void_p),
    "reset": CFUNCTYPE(None),
    "set_heap_limit": CFUNCTYPE(None, c_size_t),
    "open_heap": CFUNCTYPE(c_void_p),
    "mistake": CFUNCTYPE(None, c_int, c_bool, c_char_p, c_char_p, c_char_p, POINTER(CallSite)),
    "fetched": CFUNCTYPE(None, c_int),
    "blas_routine": CFUNCTYPE(c_void_p, c_char_p),
    "transform": CFUNCTYPE(None, POINTER(fft.Transform)),
    "race": CFUNCTYPE(None, POINTER(Race)),
    "sort": CFUNCTYPE(c_bool, c_void_p, c_size_t, ctypes.c_char, c_int),
}


class BridgeFields(ctypes.Structure):
    """`Bridge` in runtime.h."""

    _fields_: ClassVar[Any] = [
        *((name, c_void_p) for name in ("launch", "run", "share")),
        *CALLBACKS.items(),
        ("device_name", c_char_p),
        *((name, c_int64) for name in ("cores", "memory_bytes", "crash_file", "records", "checks")),
    ]


class _Prepared(NamedTuple):
    """A kernel's code for one block shape. C++ knows it by the address of its `words`: see `Prepared`."""

    words: Array
    kernel: Kernel
    plan: Plan
    stores: StoreSummary


class Bridge:
    """What the C++ runtime calls. Each name in `CALLBACKS` is a method, and gets C's values."""

    def __init__(
        self, runtime: ctypes.CDLL, job: ProgramJob, send: Callable[[object], None], crash_file: int
    ) -> None:
        self.heap = Heap(runtime)
        self.set_heap_limit(DEFAULT_HEAP_LIMIT)
        self._send, self._sources = send, job.sources
        self._recordings = job.recordings
        options = job.options or Options()
        self._checks = options.observer == "check"
        self._checker: Checker | None = None  # Of the launch that is running.
        self._kernels: dict[str, Kernel] = {}
        self._symbols: dict[str, DeviceSymbols] = {}
        for keys, pickled in job.device_code.items():
            programs, variables = pickle.loads(pickled)
            symbols = DeviceSymbols(variables, self.heap)
            for key in keys.split():
                self._symbols[key] = symbols
                for name, program in programs.items():
                    self._kernels[f"{key}:{name}"] = Kernel(name, program, symbols, options)
        self._prepared: dict[int, _Prepared] = {}  # By the address of its words.
        self._addresses: dict[int, int] = {}  # Of those words, by the address of the code.
        self._races = Races(runtime, self.heap, job.sources)
        self._written: dict[bytes, list[int]] = {}  # Positions of parameters, by the kernel's key.
        self._fields = BridgeFields(
            np.frombuffer(native().launch).ctypes.data,
            native().run.address,
            native().share.address,
            *(type(self._guarded(getattr(self, name))) for name, type in CALLBACKS.items()),
            device_name().encode(),
            usable_cores(),
            device_memory_bytes(),
            crash_file,
            job.recordings is not None,
            self._checks,
        )
        runtime.gpu2cpu_connect(ctypes.byref(self._fields))

    def _guarded(self, method: Callable[..., Any]) -> Callable[..., Any]:
        """Wraps a callback so that an exception, which cannot pass through C++, ends the program."""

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

    def must_be_apart(self, key: bytes, first: int, second: int) -> bool:
        """Whether a launch aliases if the pointers at these positions share an allocation."""
        if key not in self._written:
            self._written[key] = written_parameters(self._kernels[key.decode()].program)
        return must_be_apart(first, second, self._written[key])

    def prepare(self, key: bytes, shape: Any, no_alias: int, sampler_words: Any, count: int) -> int:
        """Compiles a kernel for this block shape if need be, and returns the address of a `Prepared`."""
        words, each = sampler_words[:count] if count else [], 1 + Descriptor.SAMPLER_WORDS
        samplers = tuple(tuple(words[start : start + each]) for start in range(0, count, each))
        name, launch = key.decode(), replace(shape.contents.configuration(no_alias), samplers=samplers)
        self._send(Launched(name, *astuple(launch)))
        kernel = self._kernels[name]
        plan = checked_plan(kernel, launch) if self._checks else kernel.plan(launch)
        return self._words_for(kernel, plan)

    def prepare_child(self, parent: int, version: int, shape: Any) -> int:
        """As `prepare`, for a kernel that the launch of `parent` has led to."""
        _, kernel, plan, _ = self._prepared[parent]
        assert plan.family
        return self._words_for(
            kernel.child(version), plan.family.plan(version, shape.contents.configuration(0))
        )

    def _words_for(self, kernel: Kernel, plan: Plan) -> int:
        code = plan.compiled.record.ctypes.data
        if code not in self._addresses:
            assert isinstance(kernel.symbols, DeviceSymbols)
            stores = stores_of(kernel.program, kernel.symbols.is_managed)
            words = [code, self._checks, stores.narrowest, stores.may_signal, stores.flag_parameters]
            words += [plan.compiled.manifest.uses_heap, load_queue().address if plan.family else 0]
            words += [len(plan.variables), *plan.variables]
            array = np.array(words, np.int64)
            self._addresses[code] = array.ctypes.data
            self._prepared[array.ctypes.data] = _Prepared(array, kernel, plan, stores)
        return self._addresses[code]

    def record(self, key: bytes, prepared: int, shape: Any, no_alias: int) -> None:
        """Saves the launch that is about to run."""
        name = key.decode()
        path = Path(self._recordings or "", str(list(self._kernels).index(name)))
        launched = Launched(name, *astuple(shape.contents.configuration(no_alias)))
        plan = self._prepared[prepared].plan
        self._send(record(launched, self._kernels[name], plan, self.heap, self._device_heap, path))

    def observe(self, prepared: int, shape: Any) -> int:
        """Starts the checker for the launch that is about to run, and returns the address of its record."""
        manifest = self._prepared[prepared].plan.compiled.manifest
        self._checker = Checker(manifest, shape.contents.configuration(), self._races.needs_footprint())
        return self._checker.address

    def review(self, prepared: int, site: Any, shape: Any) -> int:
        """Reports on a launch that went wrong, printed too much or was checked. Returns the sticky error."""
        _, kernel, plan, stores = self._prepared[prepared]
        launch_span = site.contents.span(self._sources)
        if is_cut_short():
            self._send(Mistake(0, Diagnostic(CUT_SHORT, launch_span, "launch", "warning")))

        manifest = plan.compiled.manifest
        faults = faults_of(manifest)
        if native().launch[Launch.STOP] == Stop.INTERRUPT:
            words = f"interrupted kernel\n{interruption(kernel.name, running_loops(faults))}"
            os.write(self._fields.crash_file, words.encode(errors="replace"))
            return 0
        launch = shape.contents.configuration()
        cures = SizeCures(self.heap, self._sources, launch, _integer_arguments(kernel, plan))
        codes = explain_faults(faults, manifest, launch, cures, self._checks)
        found = list(codes)
        code = next(filter(None, codes.values()), 0)
        if checker := self._checker:
            if self._races.needs_footprint():
                self._races.note_launch(checker.footprint(), stores)
            self._checker = None
            found = self._findings(checker, found, manifest, cures)
            if checker.has_stopped_it and not code:
                code = LAUNCH_FAILURE
            codes = dict.fromkeys(found, code)
        note = f"the kernel is `{kernel.name}`, and the launch is at {launch_span}"
        for fault in found:
            notes = (*fault.notes, note) if launch_span else fault.notes
            self._send(Mistake(codes[fault], replace(fault, notes=notes), is_in_kernel=True))
        return code

    def _findings(
        self, checker: Checker, faults: list[Diagnostic], manifest: Manifest, cures: SizeCures
    ) -> list[Diagnostic]:
        """The checker's findings. Only the heap has a name for what a stored pointer leads to."""
        arrays: dict[str, tuple[Named, int]] = {}

        def name_array(tag: int, base: int, width: int) -> Named:
            if 0 < abs(tag) <= len(manifest.named):
                array = manifest.named[abs(tag) - 1]
            elif is_block(tag):
                array = named_block(tag, width)
            else:
                array = Named(self.heap.find(base).name or "memory", width)
            arrays[array.name] = array, base
            return array

        return [with_size_cure(finding, arrays, cures) for finding in checker.findings(faults, name_array)]

    # ---- Libraries

    def blas_routine(self, name: bytes) -> int:
        return blas.routine_address(name.decode())

    def transform(self, transform: Any) -> None:
        if transform:
            fft.run(transform.contents, self._fields.cores)
        else:
            fft.scipy_fft()

    # ---- Variables

    def variable(self, key: bytes, shadow: int | None) -> int:
        file, _, name = key.decode().partition(":")
        return self._symbols[file].published_address(name, shadow)

    def reset(self) -> None:
        for symbols in self._symbols.values():
            symbols.reset()
        self.set_heap_limit(DEFAULT_HEAP_LIMIT)

    # ---- The device heap

    def set_heap_limit(self, limit: int) -> None:
        """Starts a new device heap, which has no memory until a kernel needs it."""
        self._device_heap = DeviceHeap(limit, self.heap.reserve_device_heap)
        self._device_heap.enter_in(native().launch)

    def open_heap(self) -> int:
        """Gives the address of `room_in_block`, or 0 if there is no room for the heap."""
        try:
            self._device_heap.open()
        except MemoryError:
            return 0
        self._device_heap.enter_in(native().launch)
        return load_allocator()

    # ---- Errors

    def mistake(
        self, code: int, is_error: bool, kind: bytes | None, message: bytes, note: bytes, site: Any
    ) -> None:
        """Reports a call's mistake. With no kind it changes no result, and with no code CUDA allows it."""
        diagnostic = Diagnostic(
            f"{site.contents.subject} {os.fsdecode(message)}",
            site.contents.span(self._sources),
            kind.decode() if kind else "runtime",
            "error" if is_error else "warning",
            (os.fsdecode(note),) if note else (),
        )
        self._send(Mistake(code, diagnostic))

    def fetched(self, code: int) -> None:
        self._send(Fetched(code))

    sort = staticmethod(sort)

    def race(self, race: Any) -> None:
        self._send(self._races.explain(race.contents, self._checks))


def _integer_arguments(kernel: Kernel, plan: Plan) -> list[int]:
    arguments = with_values(kernel.program.signature, argument_values(plan))
    return [
        value
        for parameter, value, _ in arguments
        if isinstance(parameter.type, Scalar) and parameter.type.is_integer
    ]
