"""A GPU's primary context: calls of the driver in it, and the modules that are loaded into it.

CuPy and PyTorch use the primary context too, so the addresses of their arrays are valid in our launches.
"""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from ...diagnostics import Diagnostic, KernelError
from ...ir.written import DeviceText
from ..symbols import Symbols
from . import driver, nvrtc
from .signatures import describing


class GpuContext:
    """One card, as its kernels and its buffers use it. The context is retained when it is first needed."""

    def __init__(self, card: driver.Card) -> None:
        self.number, self.name, self.architecture = card.number, f"GPU ({card.model})", card.architecture
        self._handle, self._context = card.handle, None
        self._modules: dict[tuple[bytes, int], Any] = {}

    def compile(self, code: DeviceText, kernel: str = "") -> nvrtc.NvrtcOutput:
        """Compiles all of a module's plain kernels into one cubin. `kernel` may add a template's instance."""
        kernels = dict.fromkeys(filter(None, (*code.kernels, kernel)))
        names = (*kernels, *map(describing, kernels), *(f"&{name}" for name in code.variables))
        return nvrtc.compile_text(code, names, self.architecture)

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
        except driver.DriverError as error:
            message = f"{function} failed on the {self.name}: {error}"
            raise KernelError(Diagnostic(message, None, "launch")) from None

    def load(self, cubin: bytes, owner: Symbols) -> Any:
        """Loads a cubin, once for each owner, as its static variables live on the card."""
        key = cubin, id(owner)
        if key not in self._modules:
            self._modules[key] = self.call("cuModuleLoadData", np.frombuffer(cubin, np.uint8).ctypes.data)
            weakref.finalize(owner, self._unload, key).atexit = False
        return self._modules[key]

    def _unload(self, key: tuple[bytes, int]) -> None:
        self.release("cuModuleUnload", self._modules.pop(key))

    def release(self, function: str, handle: Any) -> None:
        """Calls one of the driver's functions that free something."""
        with suppress(KernelError):  # A kernel's fault has been reported already.
            self.call(function, handle)
