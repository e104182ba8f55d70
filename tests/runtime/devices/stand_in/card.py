"""A pytest plugin that plays the kernels for the stand-in driver, in a process that has been given that.

The source that NVRTC was given is read again with the card's own `__CUDA_ARCH__`, and run by our CPU engine
on the stand-in's memory. It can reach nothing else, so a host's address in an argument is a fault.
"""

import ctypes
import gc
import os
import re
import struct
import traceback
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint, c_void_p
from functools import cache

import numpy as np
import pytest

from gpu2cpu_magic import frontend
from gpu2cpu_magic.ir.operations import waits_for_grid
from gpu2cpu_magic.ir.types import U8, Pointer, Scalar
from gpu2cpu_magic.passes.options import Options
from gpu2cpu_magic.runtime.arguments.binding import Bound, Passed
from gpu2cpu_magic.runtime.arguments.dtypes import dtype_of
from gpu2cpu_magic.runtime.arguments.memory import bytes_at
from gpu2cpu_magic.runtime.cpu.executor import execute
from gpu2cpu_magic.runtime.devices import nvrtc
from gpu2cpu_magic.runtime.module import Module
from gpu2cpu_magic.runtime.shapes import Configuration

ALLOCATION, EVENT, MODULE, VARIABLE = 1, 2, 3, 4
ILLEGAL_ADDRESS, LAUNCH_FAILED = 700, 719
# A test adds such a statement to a kernel so that only NVRTC can read it.
ASSEMBLY = re.compile(r'asm volatile\(".*?"\);')


class Context(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("architecture", c_int),
        ("most_shared", c_int),
        ("is_retained", c_bool),
        ("fault", c_int),
    )


class Object(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("context", c_void_p),
        ("content", c_void_p),
        ("size", c_size_t),
        ("module", c_void_p),
        ("name", c_char_p),
        ("state", c_int),
    )


driver = ctypes.CDLL("libcuda.so.1")
contexts = (Context * 2).in_dll(driver, "contexts")
compiled = {}  # The source, the architecture and the output of each cubin, by its address.
launches = []  # Each one's kernel, and whether it was cooperative.


def live(*kinds):
    objects = (Object * c_int.in_dll(driver, "object_count").value).in_dll(driver, "objects")
    return [found for found in objects if found.kind in kinds]


def bytes_moved():
    return np.array([c_size_t.in_dll(driver, f"bytes_{way}").value for way in ("uploaded", "downloaded")])


def noting(compile_text):
    def compile_and_note(code, names, architecture, has_lines=False):
        output = compile_text(code, names, architecture, has_lines)
        compiled[np.frombuffer(output.cubin, np.uint8).ctypes.data] = code, architecture, output
        return output

    return compile_and_note


@cache
def on_our_engine(handle):
    """The stand-in's module with this handle. Its variables are in the stand-in's memory."""
    code, architecture, output = compiled[Object.from_address(handle).content]
    text = f"#undef __CUDA_ARCH__\n#define __CUDA_ARCH__ {architecture}0\n{ASSEMBLY.sub('', code.text)}"
    module = Module(frontend.load(text, fuse_multiply_add=code.fuses), Options())
    homes = {found.name: found for found in live(VARIABLE) if found.module == handle}
    for name, variable in module.symbols.variables.items():
        if home := homes.get(output.symbols.get(f"&{name}")):
            module.symbols.memory[variable] = bytes_at(home.content, home.size)
    return module, {symbol: name for name, symbol in output.symbols.items()}


def bound_from(signature, arguments, context):
    owned = [found for found in live(ALLOCATION, VARIABLE) if found.context == context]
    bound = Bound(memory=[Passed("memory", bytes_at(it.content, it.size), U8, True) for it in owned])
    for at, parameter in enumerate(signature):
        content = bytes_at(arguments[at], parameter.type.size)
        if isinstance(parameter.type, Scalar):
            bound.values.append(content.view(dtype_of(parameter.type)).item())
        elif isinstance(parameter.type, Pointer):
            (address,) = struct.unpack("Q", content)
            room = [it.content + it.size - address for it in owned if 0 <= address - it.content < it.size]
            bound.values += address, sum(room)
        else:
            bound.values += arguments[at], parameter.type.size
    return bound


def run(function, sizes, arguments, is_cooperative):
    module, names = on_our_engine(function.module)
    kernel = module[names[function.name]]
    launches.append((kernel.name, is_cooperative))
    if any(map(waits_for_grid, kernel.program.walk())) and not is_cooperative:
        return LAUNCH_FAILED
    if sizes[3] * sizes[4] * sizes[5] > kernel.program.most_threads:
        return LAUNCH_FAILED
    plan = kernel.plan(Configuration(tuple(sizes[:3]), tuple(sizes[3:6]), sizes[6], no_alias=False))
    outcome = execute(plan, bound_from(kernel.program.signature, arguments, function.context))
    os.write(1, outcome.output.encode())
    return ILLEGAL_ADDRESS if outcome.diagnostics else 0


@ctypes.CFUNCTYPE(c_int, POINTER(Object), POINTER(c_uint), POINTER(c_void_p), c_bool)
def play(function, sizes, arguments, is_cooperative):
    try:
        return run(function.contents, sizes[:7], arguments, is_cooperative)
    except Exception:  # ctypes would swallow it.
        traceback.print_exc()
        return LAUNCH_FAILED


c_void_p.in_dll(driver, "play").value = ctypes.cast(play, c_void_p).value
nvrtc.compile_text = noting(nvrtc.compile_text)


@pytest.fixture(autouse=True)
def nothing_is_left_behind():
    before = len(live(ALLOCATION, EVENT))
    launches.clear()
    yield
    has_faulted = any(context.fault for context in contexts)
    for context in contexts:
        context.fault = 0
    assert driver.cuCtxSynchronize() != 0, "a context is still current"
    if len(live(ALLOCATION, EVENT)) > before and not has_faulted:  # After a fault, nothing can be freed.
        gc.collect()
        assert len(live(ALLOCATION, EVENT)) <= before
