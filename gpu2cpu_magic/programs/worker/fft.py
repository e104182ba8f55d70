"""cuFFT's arithmetic, done by SciPy on views of the device's memory. `host/fft.cpp` checks the calls."""

import ctypes
import importlib
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ...runtime.arguments.memory import Array
from .blas import one_blas_thread

AXES = 4
FORWARD = -1
WORTH_SHARING = 1 << 15  # Elements.
COMPLEX_HALF = np.dtype([("real", "f2"), ("imag", "f2")])  # NumPy has none.
# By `cudaDataType`.
TYPES: dict[int, Any] = {0: "f4", 1: "f8", 2: "f2", 4: "c8", 5: "c16", 6: COMPLEX_HALF}


class StridedArray(ctypes.Structure):
    """`Array` in fft.cpp. Its steps count elements."""

    _fields_ = (
        ("start", ctypes.c_size_t),
        ("type", ctypes.c_int64),
        ("lengths", ctypes.c_int64 * AXES),
        ("steps", ctypes.c_int64 * AXES),
    )

    def view(self) -> Array:
        type = np.dtype(TYPES[self.type])
        interface = {
            "data": (self.start, False),
            "typestr": type.str,
            "shape": tuple(self.lengths),
            "strides": tuple(step * type.itemsize for step in self.steps),
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface)).view(type)


class Transform(ctypes.Structure):
    """`Transform` in fft.cpp. The last `rank` axes are transformed."""

    _fields_ = (
        ("input", StridedArray),
        ("output", StridedArray),
        ("rank", ctypes.c_int64),
        ("direction", ctypes.c_int64),
    )


@cache
def scipy_fft() -> ModuleType:
    with one_blas_thread():
        return importlib.import_module("scipy.fft")


@np.errstate(all="ignore")
def run(transform: Transform, cores: int) -> None:
    """Neither direction divides by the length, as in cuFFT."""
    source, target = _widened(transform.input.view()), transform.output.view()
    axes = range(AXES - transform.rank, AXES)
    workers = cores if source.size >= WORTH_SHARING else 1
    fft = scipy_fft()
    if source.dtype.kind == "f":
        result = fft.rfftn(source, axes=axes, workers=workers)
    elif target.dtype.kind == "f":
        result = fft.irfftn(source, target.shape[-transform.rank :], axes, "forward", workers=workers)
    else:
        if source.dtype == target.dtype:  # SciPy can then work in place, with no array of its own.
            target[...] = source
            source = target
        function, norm = (fft.fftn, "backward") if transform.direction == FORWARD else (fft.ifftn, "forward")
        result = function(source, axes=axes, norm=norm, overwrite_x=True, workers=workers)

    # NumPy skips an assignment of an array to itself.
    if target.dtype == COMPLEX_HALF:
        target["real"], target["imag"] = result.real, result.imag
    else:
        target[...] = result


def _widened(values: Array) -> Array:
    return values["real"] + np.complex64(1j) * values["imag"] if values.dtype == COMPLEX_HALF else values
