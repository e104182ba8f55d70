"""Evaluates CUDA expressions on arrays, a thread to an element, and compares floats."""

from functools import cache

import numpy as np
import support

import gpu2cpu_magic

C_TYPES = {
    "float32": "float",
    "float64": "double",
    "int32": "int",
    "uint32": "unsigned",
    "int64": "long long",
    "uint64": "unsigned long long",
}


def _source(expressions, dtype, inputs):
    types = {name: C_TYPES[array.dtype.name] for name, array in inputs.items()}
    parameters = "".join(f", const {type} *all_{name}" for name, type in types.items())
    loads = "".join(f"{type} {name} = all_{name}[i];\n" for name, type in types.items())
    stores = "".join(
        f"out[{row} * count + i] = ({expression});\n" for row, expression in enumerate(expressions)
    )
    return f"""
    __global__ void evaluate(int count, {C_TYPES[np.dtype(dtype).name]} *out{parameters}) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= count) return;
        int spare_int; float spare_float, other_float; double spare_double, other_double;
        {loads}{stores}
    }}"""


def _prepare(expressions, dtype, inputs):
    (count,) = {len(array) for array in inputs.values()}
    out = np.zeros((len(expressions), count), dtype)
    arguments = (count, out, *map(np.ascontiguousarray, inputs.values()))
    return _source(expressions, dtype, inputs), arguments, -(-count // 64), out


def evaluate(expressions, dtype, **inputs):
    """The values of each expression, from the interpreter and compiled with lanes.

    An expression may name the inputs, and the `spare_` variables where a function needs a pointer.
    """
    source, arguments, blocks, out = _prepare(expressions, dtype, inputs)
    support.run_everywhere(source, *arguments, grid=blocks, block=64, engines=["lanes"])
    return dict(zip(expressions, out, strict=True))


@cache
def _compiled(source):
    return gpu2cpu_magic.compile(source).evaluate


def sweep(expressions, dtype, **inputs):
    """As `evaluate`, but only compiled, for more inputs than the interpreter has time for."""
    source, arguments, blocks, out = _prepare(expressions, dtype, inputs)
    _compiled(source)[blocks, 64](*arguments)
    return dict(zip(expressions, out, strict=True))


def every_pair(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


def edge_cases(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.smallest_normal, 0.5, 1, 2, 3, info.max, np.inf]
    return np.array([*sizes, *(-float(size) for size in sizes), np.nan], dtype)


def ulps_apart(found, exact):
    """CUDA's measure of error: how many floats lie between a result and the correctly rounded one."""
    with np.errstate(all="ignore"):
        wanted = np.asarray(exact, np.float64).astype(found.dtype)
    bits = f"i{found.itemsize}"
    apart = np.abs(np.abs(found).view(bits) - np.abs(wanted).view(bits)).astype(np.float64)
    apart[(np.signbit(found) != np.signbit(wanted)) | (np.isnan(found) != np.isnan(wanted))] = np.inf
    apart[np.isnan(found) & np.isnan(wanted)] = 0
    return apart


def assert_within(ulps, found, exact, label, *inputs):
    """With 0 ulps this asks for the same bits, the sign of zero included. Any NaN matches any other."""
    apart = ulps_apart(found, exact)
    worst = apart.argmax()
    at = [array[worst] for array in inputs]
    assert apart[worst] <= ulps, f"{label} at {at} is {found[worst]!r}, not {exact[worst]!r}"
