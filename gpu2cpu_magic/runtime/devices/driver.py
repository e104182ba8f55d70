"""NVIDIA's driver, `libcuda`.

Finding the cards takes only ctypes, so a whole program needs no Python package. Launches from Python call
the driver through `cuda.bindings`, and not through CuPy, so that an argument is bytes of our own layout.
"""

import ctypes
from typing import Any, NamedTuple

from .device import Absent

ON_COLAB = "on Colab, choose Runtime, Change runtime type, and a GPU; --target cpu needs none"
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # Their numbers in CUdevice_attribute.


class DriverError(Exception):
    """A call of the driver has failed."""


class Card(NamedTuple):
    """A GPU as the driver lists it."""

    number: int
    handle: int
    model: str
    architecture: int  # 75 for sm_75.


def bindings() -> Any:
    from cuda.bindings import driver

    return driver


def call(function: str, *arguments: Any) -> Any:
    """Calls the driver through the bindings, and gives the function's result, or a tuple of several."""
    status, *results = getattr(bindings(), function)(*arguments)
    if status != bindings().CUresult.CUDA_SUCCESS:
        words = bindings().cuGetErrorString(status)[1] or b"an unknown error"
        raise DriverError(f"{words.decode()} ({status.name})")
    return results[0] if len(results) == 1 else tuple(results)


def cards() -> list[Card]:
    _call_directly("cuInit", 0)
    return [_card(number) for number in range(_integer_from("cuDeviceGetCount"))]


def version() -> tuple[int, int]:
    """The newest CUDA that the driver supports."""
    major, rest = divmod(_integer_from("cuDriverGetVersion"), 1000)
    return major, rest // 10


def _card(number: int) -> Card:
    handle = _integer_from("cuDeviceGet", number)
    major = _integer_from("cuDeviceGetAttribute", CAPABILITY_MAJOR, handle)
    minor = _integer_from("cuDeviceGetAttribute", CAPABILITY_MINOR, handle)
    model = ctypes.create_string_buffer(256)
    _call_directly("cuDeviceGetName", model, len(model), handle)
    return Card(number, handle, model.value.decode(), 10 * major + minor)


def _integer_from(function: str, *arguments: int) -> int:
    result = ctypes.c_int()
    _call_directly(function, ctypes.byref(result), *arguments)
    return result.value


def _call_directly(function: str, *arguments: Any) -> None:
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise Absent.because("there is no NVIDIA GPU here, or it has no driver", ON_COLAB) from None
    if status := getattr(library, function)(*arguments):
        raise Absent.because(f"NVIDIA's driver finds no GPU that it can use (its error {status})", ON_COLAB)
