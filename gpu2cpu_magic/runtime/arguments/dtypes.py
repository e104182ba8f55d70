"""C's types as NumPy's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...ir.types import I8, VOID, Array, Scalar, Struct, Type, element_of
from ...system import PLAIN_CHAR

KINDS = {"bool": "b", "signed": "i", "unsigned": "u", "float": "f", "void": "u"}


def is_half(type: Type) -> bool:
    """Whether it is one of CUDA's two 16-bit floats."""
    return isinstance(type, Struct) and type.name in ("__half", "__nv_bfloat16")


def dtype_of(type: Type) -> np.dtype[Any]:
    """The dtype with the same layout.

    A pointer is its address, and a bfloat16, which NumPy lacks, its bits.
    """
    if isinstance(type, Scalar):
        return np.dtype(f"{KINDS[type.kind]}{type.size}")
    if isinstance(type, Array):
        inner = dtype_of(type.element)
        return np.dtype((inner.base, (type.count, *inner.shape)))
    if not isinstance(type, Struct):
        return np.dtype(np.uint64)
    if is_half(type):
        return np.dtype(np.float16 if type.name == "__half" else np.uint16)
    fields = type.fields.values()
    members = [(field.name, dtype_of(field.type)) for field in fields]
    layout: Any = {
        "names": [name for name, _ in members],
        "formats": [dtype for _, dtype in members],
        "offsets": [field.offset for field in fields],
        "itemsize": type.size,
    }
    packed, exact = np.dtype(members), np.dtype(layout)
    return packed if packed == exact else exact  # The packed one is shorter to write in a message.


def _numbers(dtype: np.dtype[Any], start: int = 0) -> Iterator[tuple[int, np.dtype[Any]]]:
    """Each number in an element, with its offset."""
    if dtype.fields is not None:
        for field, offset, *_ in dtype.fields.values():
            yield from _numbers(field, start + offset)
    elif dtype.subdtype:
        for offset in range(0, dtype.itemsize, dtype.base.itemsize or 1):
            yield from _numbers(dtype.base, start + offset)
    elif dtype.kind == "c":
        half = np.dtype(f"{dtype.byteorder}f{dtype.itemsize // 2}")
        yield from ((start, half), (start + half.itemsize, half))
    else:
        yield start, dtype


def can_hold(dtype: np.dtype[Any], target: Type) -> bool:
    """Whether an array of `dtype` may be passed as a pointer to `target`.

    A struct takes a structured array with its layout. One like `float4`, which is only numbers of one type,
    also takes a plain array of those.
    """
    element = element_of(target)
    if dtype.hasobject or element is VOID:
        return not dtype.hasobject
    if element in (I8, PLAIN_CHAR):
        return dtype.itemsize == 1 and dtype.kind in "iuS"
    wanted = dtype_of(element)
    if dtype == wanted or not isinstance(element, Struct) or is_half(element):
        return dtype == wanted
    theirs, ours = list(_numbers(dtype)), list(_numbers(wanted))
    if dtype.names is None and len(theirs) == 1:
        return ours == [(offset, dtype) for offset in range(0, wanted.itemsize, dtype.itemsize or 1)]
    is_shuffled = dtype.names != wanted.names and sorted(dtype.names or ()) == sorted(wanted.names or ())
    return theirs == ours and dtype.itemsize == wanted.itemsize and not is_shuffled


def spelling(dtype: np.dtype[Any]) -> str:
    """How to write it in Python."""
    return f"np.{dtype!r}" if dtype.names is not None else f"np.{dtype.name}"
