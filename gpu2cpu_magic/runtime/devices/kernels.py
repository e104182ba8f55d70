"""Modules, kernels and launches whose target is a device."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...diagnostics import CompileError
from ...frontend import Unit
from ...ir.nodes import MOST_THREADS, Function, Program, Region, Variable
from ...ir.types import Pointer
from ...passes.options import Options
from ..arguments import tensors
from ..arguments.binding import Binder, first_words
from ..cpu.executor import Outcome
from ..kernel import Kernel, Launch
from ..module import Module
from ..numba_target import NUMBA, NumbaOptions
from ..shapes import Configuration
from . import ptx_facts
from .gpu import Gpu
from .gpu_arrays import on_the_gpu
from .gpu_launch import fetch_first_values
from .nvrtc import NvrtcOutput
from .signatures import as_bytes, describing, signature_from
from .staging import built_for, run_on
from .targets import device_named


def module_on(target: str, unit: Unit, options: Options) -> Module:
    """A module for a device. Its code is compiled at once, so that a cell fails where its mistake is."""
    if target == NUMBA:
        return Module(unit, NumbaOptions(disabled=options.disabled), Kernel, NUMBA)
    if isinstance(device := device_named(target), Gpu):
        output = device.compile(unit.device_text)
        on_gpu = _GpuModule(unit, options, DeviceKernel, target)
        if unit.device_text.depends_on_compiler:
            fetch_first_values(device, output, on_gpu.symbols)
        return on_gpu
    module = Module(unit, options, DeviceKernel, target)
    for name in unit.kernel_names:
        if not module[name].obstacle:
            built_for(module[name], device)
    return module


class _GpuModule(Module):
    """A module whose code NVRTC has accepted, so that what our front end refuses is no mistake."""

    def _variable(self, name: str) -> Variable | None:
        try:
            variable = super()._variable(name)
            return None if variable and variable.names_functions else variable
        except CompileError:
            return None

    def _kernel(self, name: str) -> Kernel:
        try:
            kernel = super()._kernel(name)
        except CompileError as obstacle:
            return self._foreign(name, obstacle)
        if kernel.device_text.depends_on_compiler:
            output = self._compiled_with(name)
            # The arguments of `__launch_bounds__` are often chosen by `__CUDA_ARCH__`.
            ptx = ptx_facts.code_of(output.ptx, output.symbols[name].decode())
            kernel.program.most_threads = min(ptx_facts.most_threads(ptx) or MOST_THREADS, MOST_THREADS)
        return kernel

    def _compiled_with(self, name: str) -> NvrtcOutput:
        """What NVRTC makes of the module with that kernel in it."""
        gpu = device_named(self._target)
        assert isinstance(gpu, Gpu)
        return gpu.compile(self._unit.device_text, name)

    def _foreign(self, name: str, obstacle: CompileError) -> Kernel:
        """A kernel that only NVRTC can read. Its IR is empty, and NVRTC tells its parameters."""
        program = Program(Function(name, Region()))
        program.signature = signature_from(self._compiled_with(name).symbols[describing(name)])
        text = self._unit.device_text
        return DeviceKernel(name, program, self.symbols, self._options, text, self._target, obstacle)


class DeviceKernel(Kernel):
    __doc__ = Kernel.__doc__

    def _launch(self, shape: Configuration) -> Launch:
        return _DeviceLaunch(self, shape)


class _DeviceLaunch(Launch):
    def run(self, arguments: Sequence[Any]) -> Outcome:
        kernel, signature = self.kernel, self.kernel.program.signature
        device = device_named(kernel.target)
        written = built_for(kernel, device).written
        given = list(arguments)
        addresses = self._adapt(given, device) if isinstance(device, Gpu) else {}
        bound = Binder(kernel.name, signature, written).bind(given)
        if bound.has_textures:
            raise TypeError("a texture or a surface that Python has made works only on the CPU")
        for at, address in addresses.items():
            bound.values[first_words(signature)[at]] = address
            if at in written and tensors.is_tensor(arguments[at]):
                bound.changed += (arguments[at],)
        kernel.remember_shape(replace(self.shape, no_alias=bound.no_alias))
        return run_on(device, kernel, self.shape, bound)

    def _adapt(self, given: list[Any], gpu: Gpu) -> dict[int, int]:
        """Replaces each argument that a `Binder` would not take by one that it does.

        Returns the addresses of the arrays that are on the GPU already, by their positions.
        """
        kernel, addresses = self.kernel, {}
        for at, (parameter, value) in enumerate(zip(kernel.program.signature, given, strict=False)):
            if isinstance(parameter.type, Pointer):
                try:
                    found = on_the_gpu(value, gpu.number)
                except ValueError as problem:
                    raise ValueError(f"{kernel.name}'s parameter `{parameter.spelling}` {problem}") from None
                if found:
                    addresses[at], given[at] = found
            elif tensors.is_tensor(value) and not value.ndim:
                given[at] = value.cpu()
            elif kernel.obstacle:
                given[at] = as_bytes(parameter, value)
        return addresses
