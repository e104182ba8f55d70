"""Runs a translation by itself, with nothing of this package's."""

import ctypes
import subprocess
import sys
from types import ModuleType

import numpy as np
from support import shape

from gpu2cpu_magic.ir.types import Pointer, Scalar
from gpu2cpu_magic.runtime.arguments.dtypes import dtype_of


class Dim3(ctypes.Structure):
    _fields_ = tuple((axis, ctypes.c_uint) for axis in "xyz")


def _if_dynamic(kernel, argument):
    """The extra argument that a kernel with dynamic shared memory takes, in a list, or else an empty one."""
    return [argument] if any(variable.is_dynamic for variable in kernel.program.variables()) else []


def as_python(module):
    translated = sys.modules["translated"] = ModuleType("translated")  # Numba's recursion looks there.
    exec(compile(module.source("numba"), "translated.py", "exec"), vars(translated))

    def launch(name, grid, block, arguments, shared_bytes=0):
        dynamic = _if_dynamic(module[name], shared_bytes)
        getattr(translated, name)(grid, block, *arguments, *dynamic)

    return launch


def as_c(module, folder):
    """Built as its first lines say, and with no warning."""
    text = module.source("openmp")
    (folder / "translated.c").write_text(text)
    command = text.partition("Build it with: ")[2].partition(" -c ")[0].split()
    quiet = [
        "-Wall",
        "-Werror",
        "-Wno-unused",
        "-Wno-maybe-uninitialized",
        "-Wno-format",
        "-Wno-bool-compare",
        "-Wno-tautological-compare",
    ]
    subprocess.run(
        [*command, *quiet, "-shared", "-fPIC", "translated.c", "-o", "translated.so", "-lm"],
        cwd=folder,
        check=True,
    )
    library = ctypes.CDLL(str(folder / "translated.so"))

    def converted(type, value):
        if isinstance(type, Pointer):
            return ctypes.c_void_p(None if value is None else value.ctypes.data)
        kind = np.ctypeslib.as_ctypes_type(dtype_of(type))
        return kind(value) if isinstance(type, Scalar) else kind(*value)

    def launch(name, grid, block, arguments, shared_bytes=0):
        types = [parameter.type for parameter in module[name].program.signature]
        sizes = [Dim3(*shape(grid)), Dim3(*shape(block)), *_if_dynamic(module[name], shared_bytes)]
        getattr(library, name)(*sizes, *map(converted, types, arguments))
        ctypes.CDLL(None).fflush(None)

    return launch


def as_opencl(module):
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue, program = (
        cl.CommandQueue(context),
        cl.Program(context, module.source("opencl")).build(["-w", "-cl-std=CL1.2"]),
    )

    def converted(type, value):
        if isinstance(type, Pointer):
            return None if value is None else cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=value)
        return np.array(value, dtype_of(type)).tobytes()

    def launch(name, grid, block, arguments, shared_bytes=0):
        given = list(
            map(converted, (parameter.type for parameter in module[name].program.signature), arguments)
        )
        threads = tuple(np.multiply(shape(grid), shape(block)).tolist())
        cl.Kernel(program, name)(
            queue,
            threads,
            shape(block),
            *given,
            *_if_dynamic(module[name], cl.LocalMemory(shared_bytes or 1)),
        )
        for array, buffer in zip(arguments, given, strict=True):
            if isinstance(array, np.ndarray):
                cl.enqueue_copy(queue, array, buffer)
        queue.finish()

    return launch


def on_target(module_text, target):
    import gpu2cpu_magic

    module = gpu2cpu_magic.compile(module_text, target)
    return lambda name, grid, block, arguments, shared_bytes=0: module[name][grid, block, 0, shared_bytes](
        *arguments
    )
