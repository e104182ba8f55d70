"""Runs kernels on an OpenCL device, through pyopencl."""

import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from math import prod
from time import perf_counter
from typing import Any

import numpy as np

from ...analysis.alignment import WIDEST_ACCESS
from ...backends.cpu.layout import Fault, Worker
from ...backends.source.c.guarded import GuardedWriter
from ...backends.source.c.opencl import NO_FUSING
from ...backends.source.tree import names_in
from ...diagnostics import CompileError, Diagnostic, KernelError
from ...interrupts import interrupts_deferred
from ...ir.types import Pointer, Scalar
from ..arguments.dtypes import dtype_of
from ..arguments.memory import Array, bytes_at, bytes_of
from ..cpu.executor import Outcome
from ..faults import describe, occurrences
from ..kernel import Kernel
from ..shapes import Configuration
from .device import Absent, Buffer, BuiltKernel, Resident, Staging, Unavailable, printing_into, wait_until

UNLIMITED_STACK = 2 << 20  # What glibc gives a thread when the process has no limit.


def _pyopencl() -> Any:
    try:
        with interrupts_deferred():
            import pyopencl
    except ImportError:
        raise Unavailable.because("OpenCL needs pyopencl", "install it with: pip install pyopencl") from None
    return pyopencl


def opencl_devices() -> list["OpenCLDevice"]:
    """The devices of every platform, with the GPUs first."""
    cl = _pyopencl()
    platforms, found = [], []
    with suppress(cl.Error):  # The loader's way to say that it has no drivers,
        platforms = cl.get_platforms()
    for platform in platforms:
        with suppress(cl.Error):  # and a driver's that it has no devices.
            found += platform.get_devices()
    if not found:
        note = "install your GPU's driver, or PoCL for the CPU: apt install pocl-opencl-icd"
        raise Absent.because("no OpenCL device was found", note)
    return list(map(OpenCLDevice, sorted(found, key=lambda device: not device.type & cl.device_type.GPU)))


class OpenCLDevice:
    """The `Device` for one of pyopencl's."""

    def __init__(self, handle: Any) -> None:
        self.handle, self.name = handle, f"OpenCL device ({' '.join(handle.name.split())})"

    @cached_property
    def context(self) -> Any:
        return _pyopencl().Context([self.handle])

    @cached_property
    def queue(self) -> Any:
        """The queue for copies. A launch has its own, as it may never end."""
        return _pyopencl().CommandQueue(self.context)

    def check_software(self) -> None:
        """Finding the device took pyopencl and a driver, and a launch needs no more."""

    def build(self, kernel: Kernel) -> BuiltKernel:
        return _OpenCLKernel(self, kernel)

    def allocate(self, size: int) -> Buffer:
        return _OpenCLBuffer(self, size)


class _OpenCLBuffer:
    def __init__(self, device: OpenCLDevice, size: int) -> None:
        self._cl, self._device = _pyopencl(), device
        with self._reporting():
            self.handle = self._cl.Buffer(device.context, self._cl.mem_flags.READ_WRITE, max(size, 1))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except self._cl.Error as error:
            message = f"the {self._device.name} cannot hold an array: {error}"
            raise KernelError(Diagnostic(message, None, "launch")) from None

    def upload(self, content: Array, offset: int) -> None:
        with self._reporting():
            self._cl.enqueue_copy(self._device.queue, self.handle, content, dst_offset=offset)

    def download(self, content: Array, offset: int) -> None:
        with self._reporting():
            self._cl.enqueue_copy(self._device.queue, content, self.handle, src_offset=offset)


class _OpenCLKernel(BuiltKernel):
    """A kernel translated to OpenCL C, with bounds checks that record their faults as the CPU's do."""

    def __init__(self, device: OpenCLDevice, kernel: Kernel) -> None:
        self._device = device
        cl = _pyopencl()
        started = perf_counter()
        writer = GuardedWriter(kernel.program)
        text = "".join(line.text + "\n" for line in writer.lines())
        if not kernel.device_text.fuses:
            text = f"{NO_FUSING}\n{text}"
        (routine,) = writer.kernels
        self._sites = [replace(site, kernel=kernel.program) for site in writer.sites]
        self._named = writer.named
        self.variables = [extra.variable for extra in writer.extras(routine) if extra.variable]
        self.study(kernel.program)
        own = names_in(statement for function in writer.routines for statement in function.body)
        self._own_bytes = sum(name.type.size for name in own if name.kind == "local")
        is_exact = device.handle.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        flags = ["-w", "-cl-fp32-correctly-rounded-divide-sqrt"] if is_exact else ["-w"]
        try:
            self._code = cl.Kernel(cl.Program(device.context, text).build(flags), routine.name)
        except cl.Error as error:
            message, span = f"the {device.name} cannot compile {kernel.name}", kernel.program.kernel.span
            raise CompileError(Diagnostic(message, span, "unsupported", notes=(str(error),))) from None
        self.compile_seconds = perf_counter() - started

    def run(self, shape: Configuration, staging: Staging) -> Outcome:
        cl, outcome = _pyopencl(), Outcome()
        is_cpu = self._device.handle.type & cl.device_type.CPU
        needed, room = self._own_bytes * prod(shape.block), _room_on_a_stack()
        if is_cpu and needed > room:
            message = f"a block's threads have {needed:,} bytes of their own variables"
            message += f", but the {self._device.name} has room for {room:,}"
            return Outcome(diagnostics=[Diagnostic(message, None, "launch", notes=("use a smaller block",))])
        try:
            self._run(cl, shape, staging, outcome)
        except cl.Error as error:
            limit = cl.kernel_work_group_info.WORK_GROUP_SIZE
            most = self._code.get_work_group_info(limit, self._device.handle)
            notes = (
                (f"a block of this kernel may have {most} threads there",) if prod(shape.block) > most else ()
            )
            message = f"the {self._device.name} did not run the launch: {error}"
            outcome.diagnostics.append(Diagnostic(message, None, "launch", notes=notes))
        return outcome

    def _run(self, cl: Any, shape: Configuration, staging: Staging, outcome: Outcome) -> None:
        context, started = self._device.context, perf_counter()
        queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
        faults = np.zeros((1, Worker.FAULTS + Fault.WORDS * len(self._sites)), np.int64)
        buffers = []
        for content in (*staging.stretches, faults):
            buffers.append(cl.Buffer(context, cl.mem_flags.READ_WRITE, content.nbytes))
            cl.enqueue_copy(queue, buffers[-1], content)
        outcome.copy_seconds = perf_counter() - started

        dynamic = cl.LocalMemory(max(shape.shared_bytes, WIDEST_ACCESS)), np.int64(shape.shared_bytes)
        self._code.set_args(*_arguments(staging, buffers), *dynamic, buffers[-1])
        with printing_into(outcome, self.prints):
            threads = tuple(blocks * size for blocks, size in zip(shape.grid, shape.block, strict=True))
            launch = cl.enqueue_nd_range_kernel(queue, self._code, threads, shape.block)
            queue.flush()
            wait_until(lambda: launch.command_execution_status <= cl.command_execution_status.COMPLETE)
            cl.enqueue_copy(queue, faults, buffers[-1])
        outcome.seconds = (launch.profile.end - launch.profile.start) * 1e-9
        outcome.diagnostics = describe(occurrences(self._sites, faults), self._named, shape)

        started = perf_counter()
        if not outcome.has_error:
            for passed in staging.outputs:
                place, offset = staging.find(passed.array.ctypes.data)
                cl.enqueue_copy(queue, bytes_of(passed.array), buffers[place], src_offset=offset)
        outcome.copy_seconds += perf_counter() - started


def _room_on_a_stack() -> int:
    """The bytes for a block's variables. A CPU's driver keeps all on one stack, and crashes on more."""
    limit = resource.getrlimit(resource.RLIMIT_STACK)[0]
    return (UNLIMITED_STACK if limit == resource.RLIM_INFINITY else limit) * 3 // 4


def _arguments(staging: Staging, buffers: list[Any]) -> list[Any]:
    """The kernel's arguments, in the order of `GuardedWriter.parameters`.

    An array is a buffer, an offset and a size. An empty array is not null, so it borrows a buffer.
    """
    plain, arrays = [], []
    for parameter, value, size in staging.arguments:
        if isinstance(parameter.type, Scalar):
            plain.append(np.array(value, dtype_of(parameter.type)).tobytes())
        elif isinstance(parameter.type, Pointer):
            arrays.append((value, size))
        else:
            plain.append(bytes_at(value, size).tobytes())
    arrays += [(address, variable.content.size) for variable, address in staging.variables.items()]
    words = []
    for address, size in arrays:
        if isinstance(address, Resident):
            words += [address.buffer.handle, np.int64(address.offset), np.int64(size)]
            continue
        place, offset = staging.find(address) if size else (-1, 0)
        words += [buffers[place] if address else None, np.int64(offset), np.int64(size)]
    return plain + words
