"""Runs the same kernels on the CPU OpenCL runtimes that pyopencl finds. Only their keywords are respelled."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from .cases import Case

PRELUDE = """
#define __device__ static
#define __shared__ __local
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#define atomicAdd atomic_add
#define rsqrtf rsqrt
#define uchar3 Pixel
typedef struct { unsigned char x, y, z; } Pixel;
""" + "".join(f"#define {name}f {name}\n" for name in ("sqrt", "log", "exp", "erf", "fabs", "fmax"))
BUILTINS = {
    "threadIdx": "local_id",
    "blockIdx": "group_id",
    "blockDim": "local_size",
    "gridDim": "num_groups",
}
NAMES = {"Intel": "Intel", "Portable": "PoCL"}


def respelled(cuda: str, kernel: str) -> str:
    """One kernel, with the file's macros."""
    (text,) = re.findall(rf"^__global__ void {kernel}\(.*?^}}\n", cuda, re.MULTILINE | re.DOTALL)
    head, _, body = text.replace("__global__", "__kernel").partition("{")
    head = re.sub(r"([(,]\s*)([\w ]+\*)", r"\1__global \2", head)
    body = re.sub(
        rf"({'|'.join(BUILTINS)})\.([xyz])",
        lambda found: f"(unsigned)get_{BUILTINS[found[1]]}({'xyz'.index(found[2])})",
        body,
    )
    return PRELUDE + "".join(re.findall(r"^#define .*\n", cuda, re.MULTILINE)) + head + "{" + body


def runtimes() -> dict[str, object]:
    """A context and a queue for each, by its name. There are none without pyopencl."""
    try:
        import pyopencl
    except ImportError:
        return {}
    queues = {}
    with suppress(pyopencl.LogicError):  # It raises this when no runtime is installed.
        for platform in pyopencl.get_platforms():
            name = NAMES.get(re.match(r"\w*", platform.name)[0])
            devices = platform.get_devices(pyopencl.device_type.CPU)
            if name and devices:
                context = pyopencl.Context(devices[:1])
                queues[name] = context, pyopencl.CommandQueue(context)
    return queues


def launcher(runtime, cuda: str, case: Case) -> tuple[Callable[[], object], np.ndarray] | None:
    """A launch on the runtime's own buffers, and its result. None if it needs warps, which OpenCL lacks."""
    import pyopencl

    (context, queue), source = runtime, respelled(cuda, case.name)
    if "warp" in source:
        return None
    kernel = pyopencl.Kernel(pyopencl.Program(context, source).build(), case.name)
    result = case.args[-1]
    result[:] = 0
    flags = pyopencl.mem_flags.COPY_HOST_PTR
    buffers = [
        pyopencl.Buffer(context, flags, hostbuf=argument) if isinstance(argument, np.ndarray) else argument
        for argument in case.args
    ]
    threads = tuple(blocks * size for blocks, size in zip(case.grid, case.block, strict=True))

    def launch() -> None:
        kernel(queue, threads, case.block, *buffers).wait()

    launch()
    pyopencl.enqueue_copy(queue, result, buffers[-1])
    return launch, result.copy()
