"""Learns from NVRTC the parameters of a kernel that our front end cannot read.

NVRTC has no way to describe a function, but it will mangle any name. So stand_ins.h has a template whose
arguments are a number for each of a kernel's parameters, and we read those off its mangled name. The number
is a place in `PLACES`, plus `POINTER` and `CONST` where they hold, plus `BYTE` times the size.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...frontend.skimming.kernel_names import KernelName
from ...ir import types
from ...ir.nodes import Parameter
from ...ir.types import BOOL, F32, F64, U8, VOID, Array, Field, Pointer, Struct

SIGNED, UNSIGNED = (types.I8, types.I16, types.I32, types.I64), (U8, types.U16, types.U32, types.U64)
PLACES = (VOID, BOOL, *SIGNED, *UNSIGNED, F32, F64)
POINTER, CONST, BYTE = 16, 32, 64


def expression_for(kernel: str) -> str:
    """C++ for a kernel. Its `::` is needed, as `using namespace std` would hide a kernel called `swap`."""
    stem, arguments, parameters = KernelName.of(kernel)
    if parameters and not arguments:
        return f"static_cast<void (*){parameters}>(&::{stem})"
    return f"::{stem}{arguments}"


def describing(kernel: str) -> str:
    """The name to ask NVRTC for. Its mangled form has a number for each parameter."""
    return f"gpu2cpu_describe<decltype(gpu2cpu_codes_of({expression_for(kernel)}))>"


def as_bytes(parameter: Parameter, value: Any) -> Any:
    """Adapts the argument for a struct of unknown members: `bytes`, or a NumPy record or array."""
    if not isinstance(parameter.type, Struct):
        return value
    content = value.tobytes() if isinstance(value, np.ndarray | np.generic) else value
    if not isinstance(content, bytes | bytearray) or len(content) != parameter.type.size:
        wanted = f"{parameter.type.size} bytes, as `bytes` or a NumPy record or array"
        raise TypeError(f"`{parameter.name}` takes {wanted}, but got {value!r:.60}")
    return {"bytes": list(content)}


def _codes(mangled: bytes) -> list[int]:
    return [int(code) for code in re.findall(rb"Lj(\d+)E", mangled)]


def differing_parameter(signature: Sequence[Parameter], mangled: bytes) -> str | None:
    """Words for the first of our front end's parameters that NVRTC gave another type or size."""
    codes = _codes(mangled)
    if len(codes) != len(signature):
        return "the number of parameters"
    for parameter, code in zip(signature, codes, strict=True):
        ours = parameter.type.target if isinstance(parameter.type, Pointer) else parameter.type
        theirs, size = PLACES[code % POINTER], code // BYTE
        is_same_kind = isinstance(parameter.type, Pointer) == bool(code & POINTER)
        is_same_type = size in (0, ours.size) if theirs is VOID else theirs == ours
        if not (is_same_kind and is_same_type):
            return f"the parameter `{parameter.spelling}`"
    return None


def signature_from(mangled: bytes) -> tuple[Parameter, ...]:
    """The parameters. A type that we do not know is so many bytes, and a pointer to one takes any array."""
    parameters = []
    for position, code in enumerate(_codes(mangled), 1):
        name = f"argument{position}"
        type, size = PLACES[code % POINTER], code // BYTE
        if code & POINTER:
            qualifier = "const " if code & CONST else ""
            parameters.append(Parameter(name, Pointer(type), f"{qualifier}{type} *{name}"))
        elif type is VOID:
            opaque = Struct(f"bytes{size}", {"bytes": Field("bytes", Array(U8, size), 0)}, size)
            parameters.append(Parameter(name, opaque, f"{opaque} {name}"))
        else:
            parameters.append(Parameter(name, type, f"{type} {name}"))
    return tuple(parameters)
