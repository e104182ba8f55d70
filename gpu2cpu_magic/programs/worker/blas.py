"""cuBLAS's arithmetic, done by NumPy on views of the device's memory. `host/blas.cpp` checks the calls."""

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...runtime.arguments.memory import Array

# By `cudaDataType`. NumPy has no bfloat16, so that is held as its bits.
TYPES = {0: "f4", 1: "f8", 2: "f2", 3: "i1", 10: "i4", 14: "u2"}
BFLOAT16 = np.dtype("u2")


class Matrices(ctypes.Structure):
    """A batch of matrices: `Matrices` in blas.cpp. Its steps count elements."""

    _fields_ = (
        ("start", ctypes.c_size_t),
        ("type", ctypes.c_int64),
        ("shape", ctypes.c_int64 * 3),
        ("steps", ctypes.c_int64 * 3),
    )

    def view(self) -> Array:
        type, shape = np.dtype(TYPES[self.type]), tuple(self.shape)
        if 0 in shape:
            return np.empty(shape, type)
        strides = tuple(step * type.itemsize for step in self.steps)
        interface = {"data": (self.start, False), "typestr": type.str, "shape": shape, "strides": strides}
        return np.asarray(SimpleNamespace(__array_interface__=interface))


@np.errstate(all="ignore")
def multiply(alpha: Array, a: Array, b: Array, beta: Array, c: Array) -> None:
    """Sets `c = alpha * a @ b + beta * c`. With no `b`, `a` stands for the product.

    A factor of 0 leaves its operand unread, as in any BLAS.
    """
    # A double holds every sum of bytes' products exactly, and BLAS has no integers.
    working = np.dtype("f8" if c.dtype in ("f8", "i4") else "f4")
    of_product, of_c = _widened(alpha, working).item(), _widened(beta, working).item()
    if not of_c:
        total = c if c.dtype == working else np.empty_like(c, working)
    else:
        total = _widened(c, working)
        if of_c != 1:
            total *= of_c
    if not of_product:
        total[...] = total if of_c else 0
    elif not len(b):
        total += of_product * a
    else:
        out = np.empty_like(total) if of_c else total
        product = np.matmul(_widened(a, working), _widened(b, working), out=out)
        if of_product != 1:
            product *= of_product
        if of_c:
            total += product
    if total is not c:
        c[...] = _bfloat16_bits(total) if c.dtype == BFLOAT16 else total


def _widened(values: Array, type: np.dtype[Any]) -> Array:
    if values.dtype == BFLOAT16:
        values = (values.astype(np.uint32) << 16).view(np.float32)
    return values.astype(type, copy=False)


def _bfloat16_bits(values: Array) -> Array:
    bits = values.view(np.uint32)
    return np.where(np.isnan(values), 0x7FFF, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
