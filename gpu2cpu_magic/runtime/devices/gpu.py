"""An NVIDIA GPU: its compiler, its context and its memory. CuPy and PyTorch share that context."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from ...diagnostics import Diagnostic, KernelError
from ...ir.written import DeviceText
from ..arguments.memory import Array
from ..kernel import Kernel
from ..symbols import Symbols
from . import driver, nvrtc
from .device import Buffer, Built, Unavailable
from .driver import DriverError
from .gpu_launch import GpuKernel
from .signatures import describing

# CUDA 13's bindings time a launch with cuEventElapsedTime_v2, which this driver was the first to have.
OLDEST_DRIVER_FOR_BINDINGS_13 = (12, 8)


class Gpu:
    def __init__(self, card: driver.Card) -> None:
        self.number, self.name, self.architecture = card.number, f"GPU ({card.model})", card.architecture
        self._handle, self._context = card.handle, None
        self._modules: dict[tuple[bytes, int], Any] = {}

    def check_software(self) -> None:
        """Raises Unavailable unless NVRTC and the bindings are here, and suit this card and its driver."""
        major, minor = nvrtc.version()
        supported = driver.version()
        if major > supported[0]:
            cures = ["update the driver"]
            if supported[0] == 12:
                cures.append("or else: pip uninstall nvidia-cuda-nvrtc; pip install nvidia-cuda-nvrtc-cu12")
            problem = f"NVRTC is from CUDA {major}, but the driver supports only CUDA {supported[0]}"
            raise Unavailable.because(problem, *cures)
        if driver.bindings().CUDA_VERSION >= 13000 and supported < OLDEST_DRIVER_FOR_BINDINGS_13:
            raise Unavailable.because(
                f"cuda-bindings is too new for a driver of CUDA {supported[0]}.{supported[1]}",
                'update the driver, or else: pip install "cuda-bindings<13"',
            )
        if not nvrtc.can_compile_for(self.architecture):
            raise Unavailable.because(
                f"NVRTC {major}.{minor} cannot compile for the {self.name}",
                "that of CUDA 12.9 knows the most GPUs: pip install --upgrade nvidia-cuda-nvrtc-cu12",
                "CUDA 13's is preferred if it is there too; its package is nvidia-cuda-nvrtc",
            )

    def compile(self, code: DeviceText, kernel: str = "") -> nvrtc.Output:
        """All of a module's plain kernels are in one cubin. `kernel` may add a template's instance."""
        kernels = dict.fromkeys(filter(None, (*code.kernels, kernel)))
        names = (*kernels, *map(describing, kernels), *(f"&{name}" for name in code.variables))
        return nvrtc.compile_text(code, names, self.architecture)

    def build(self, kernel: Kernel) -> Built:
        return GpuKernel(self, kernel)

    def allocate(self, size: int) -> Buffer:
        return _GpuBuffer(self, size)

    @contextmanager
    def current(self) -> Iterator[None]:
        """Makes its primary context current. Whichever was current before is so again afterwards."""
        self._context = self._context or driver.call("cuDevicePrimaryCtxRetain", self._handle)
        driver.call("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            driver.bindings().cuCtxPopCurrent()

    def call(self, function: str, *arguments: Any) -> Any:
        """Calls the driver in its context, and waits, as a copy may return before it has finished."""
        try:
            with self.current():
                result = driver.call(function, *arguments)
                driver.call("cuCtxSynchronize")
                return result
        except DriverError as error:
            message = f"{function} failed on the {self.name}: {error}"
            raise KernelError(Diagnostic(message, None, "launch")) from None

    def load(self, cubin: bytes, owner: Symbols) -> Any:
        """The driver's module. Its static variables live on the card, so each owner has a copy of its own."""
        key = cubin, id(owner)
        if key not in self._modules:
            self._modules[key] = self.call("cuModuleLoadData", np.frombuffer(cubin, np.uint8).ctypes.data)
            weakref.finalize(owner, self._unload, key).atexit = False
        return self._modules[key]

    def _unload(self, key: tuple[bytes, int]) -> None:
        self.release("cuModuleUnload", self._modules.pop(key))

    def release(self, function: str, handle: Any) -> None:
        with suppress(KernelError):  # A kernel's fault has been reported already.
            self.call(function, handle)


class _GpuBuffer:
    def __init__(self, gpu: Gpu, size: int) -> None:
        self._gpu, self.handle = gpu, int(gpu.call("cuMemAlloc", max(size, 1)))
        weakref.finalize(self, gpu.release, "cuMemFree", self.handle).atexit = False

    def upload(self, content: Array, offset: int) -> None:
        self._gpu.call("cuMemcpyHtoD", self.handle + offset, content.ctypes.data, content.nbytes)

    def download(self, content: Array, offset: int) -> None:
        self._gpu.call("cuMemcpyDtoH", content.ctypes.data, self.handle + offset, content.nbytes)
