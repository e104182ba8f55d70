"""The sort behind Thrust's and CUB's, for plain numbers. NumPy's is vectorised, and we give it every core."""

import ctypes
from threading import Thread

import numpy as np

from ...runtime.arguments.memory import Array
from ...runtime.cores import usable_cores

WORTH_A_THREAD = 200_000  # Keys.


def sort(address: int, count: int, kind: bytes, size: int) -> bool:
    """Sorts in place, unless zeros of both signs might lose their order. Says whether it did."""
    memory = (ctypes.c_uint8 * (count * size)).from_address(address)
    keys = np.ctypeslib.as_array(memory).view(f"{kind.decode()}{size}")
    if kind == b"f" and _has_negative_zero(keys):
        return False
    _sort_on(usable_cores(), keys)
    return True


def _has_negative_zero(keys: Array) -> bool:
    bits = keys.view(f"i{keys.itemsize}")
    return bool(bits.min() == np.iinfo(bits.dtype).min)


def _sort_on(cores: int, keys: Array) -> None:
    """Splits the keys at a quantile, and sorts the two parts side by side."""
    if keys.itemsize == 1:
        keys.sort(kind="stable")  # That is a counting sort.
    elif cores == 1 or len(keys) < WORTH_A_THREAD:
        keys.sort()
    else:
        helpers = cores // 2
        split = len(keys) * helpers // cores
        keys.partition(split)
        helper = Thread(target=_sort_on, args=(helpers, keys[:split]))
        helper.start()
        _sort_on(cores - helpers, keys[split:])
        helper.join()
