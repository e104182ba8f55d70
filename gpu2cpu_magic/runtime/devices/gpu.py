"""An NVIDIA GPU as a device: the software that it needs, and its memory."""

import weakref

from ..arguments.memory import Array
from ..kernel import Kernel
from . import driver, nvrtc
from .device import Buffer, BuiltKernel, Unavailable
from .gpu_context import GpuContext
from .gpu_launch import GpuKernel

# CUDA 13's bindings time a launch with cuEventElapsedTime_v2, which this driver was the first to have.
OLDEST_DRIVER_FOR_BINDINGS_13 = (12, 8)


class Gpu(GpuContext):
    """The `Device` for one card."""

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

    def build(self, kernel: Kernel) -> BuiltKernel:
        return GpuKernel(self, kernel)

    def allocate(self, size: int) -> Buffer:
        return _GpuBuffer(self, size)


class _GpuBuffer:
    def __init__(self, gpu: Gpu, size: int) -> None:
        self._gpu, self.handle = gpu, int(gpu.call("cuMemAlloc", max(size, 1)))
        weakref.finalize(self, gpu.release, "cuMemFree", self.handle).atexit = False

    def upload(self, content: Array, offset: int) -> None:
        self._gpu.call("cuMemcpyHtoD", self.handle + offset, content.ctypes.data, content.nbytes)

    def download(self, content: Array, offset: int) -> None:
        self._gpu.call("cuMemcpyDtoH", content.ctypes.data, self.handle + offset, content.nbytes)
