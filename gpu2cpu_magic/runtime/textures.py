"""Texture and surface objects, for launches from Python.

An object's handle is the address of its *descriptor*: read-only words that say where its texels are and how
to read them. `frontend/include/textures.cuh` reads those, and `programs/host/textures/objects.cpp` writes
them for whole programs.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from ..passes.options import Samplers

MARK = 0x7E87D35C << 32  # It tells a descriptor from any other memory.
MOST_CHANNELS = 2**31 - 1  # In all of a texture, so that an `int` can count them.
LONGEST_SAMPLED = 1 << 17  # Texels along an axis.
ADDRESS_MODES = ("wrap", "clamp", "mirror", "border")  # In the order of CUDA's enum, as the next two are.
FILTERS = ("point", "linear")
KINDS = "iuf"


class Use(IntEnum):
    """The functions that may be given an object. Each is one bit."""

    FETCHING = 1  # `tex1Dfetch`
    SAMPLING = 2
    SURFACE = 4


class Descriptor(IntEnum):
    """The words of a descriptor. A float's bits are the lower half of its word."""

    USES = 0  # With `MARK`.
    CHANNELS = 1
    CHANNEL_BYTES = 2
    KIND = 3
    READS_NORMALISED = 4
    HAS_NORMALISED_COORDINATES = 5
    IS_FILTERED = 6
    ADDRESS_MODES = 7  # For x, y and z.
    SAMPLER_WORDS = 10  # A kernel is compiled for the words before this one.
    BORDER_COLOUR = 10  # For each channel.
    BLENDS_LEVELS = 14
    LEVEL_BIAS = 15
    LOWEST_LEVEL = 16
    HIGHEST_LEVEL = 17
    # Then, for each level of a mipmap: its address, its width, height and depth, and its pitch in texels.
    LEVELS = 18


class Texture:
    """What a `cudaTextureObject_t` or `cudaSurfaceObject_t` parameter takes. It shares `array`'s memory."""

    def __init__(self, array: np.ndarray[Any, Any], channels: int, uses: int) -> None:
        self.array, self.is_surface = array, uses == Use.SURFACE
        depth, height, width = _extent(array, channels)
        if not self.is_surface and width * height * depth > width:
            uses &= ~Use.FETCHING
        if not self.is_surface and max(width, height, depth) > LONGEST_SAMPLED:
            uses &= ~Use.SAMPLING
        if not uses:
            raise ValueError(f"a texture has at most {LONGEST_SAMPLED:,} texels along each of several axes")
        level = [array.ctypes.data, width, height, depth, width]
        self.descriptor = np.array([0] * Descriptor.LEVELS + level, np.uint64)
        self.descriptor[Descriptor.USES] = MARK | uses
        self.descriptor[Descriptor.CHANNELS] = channels
        self.descriptor[Descriptor.CHANNEL_BYTES] = array.itemsize
        self.descriptor[Descriptor.KIND] = KINDS.index(array.dtype.kind)

    def __repr__(self) -> str:
        return f"<{'surface' if self.is_surface else 'texture'} of {self.array.dtype} {self.array.shape}>"

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's descriptor must lead to its own array."""
        vars(self).update(state, descriptor=state["descriptor"].copy())
        self.descriptor[Descriptor.LEVELS] = self.array.ctypes.data


def samplers_among(arguments: Sequence[Any], positions: Sequence[int]) -> Samplers:
    """What a kernel may be compiled for, of the textures and surfaces at these positions."""
    given = ((at, arguments[at]) for at in positions if at < len(arguments))
    textures = ((at, value) for at, value in given if isinstance(value, Texture))
    return tuple((at, *texture.descriptor[: Descriptor.SAMPLER_WORDS].tolist()) for at, texture in textures)


def _extent(array: np.ndarray[Any, Any], channels: int) -> tuple[int, ...]:
    """The depth, height and width of an array that can be a texture. Any other is refused."""
    if not isinstance(array, np.ndarray):
        raise TypeError(f"array must be a NumPy array, not {type(array).__name__}")
    if array.dtype.kind not in KINDS or array.itemsize > 4 or not array.dtype.isnative:
        rule = "a texture holds integers or floats of at most 32 bits"
        raise TypeError(f"{rule}, not {array.dtype}; convert it with .astype(np.float32)")
    if not array.flags.c_contiguous:
        raise ValueError("array must be contiguous, in C order; copy it with np.ascontiguousarray()")
    if channels not in (1, 2, 4):
        raise ValueError(f"channels must be 1, 2 or 4, not {channels!r}; pad three to four")
    if channels > 1 and array.shape[-1:] != (channels,):
        raise ValueError(f"the last axis must have the {channels} channels, but the shape is {array.shape}")
    shape = array.shape[:-1] if channels > 1 else array.shape
    if not 1 <= len(shape) <= 3:
        raise ValueError(f"a texture has 1 to 3 axes beside its channels, but the shape is {array.shape}")
    if not 0 < array.size <= MOST_CHANNELS:
        raise ValueError(f"a texture holds 1 to {MOST_CHANNELS:,} numbers, not {array.size:,}")
    return (1, 1, *shape)[-3:]


def _number_of(choice: str, choices: Sequence[str], name: str) -> int:
    if choice not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {choice!r}")
    return choices.index(choice)


def new_texture(
    array: np.ndarray[Any, Any],
    address: str | Sequence[str],
    filter: str,
    normalized_coords: bool,
    normalized_float: bool,
    border: float | Sequence[float],
    channels: int,
) -> Texture:
    """See `gpu2cpu_magic.texture`."""
    texture = Texture(array, channels, Use.FETCHING | Use.SAMPLING)
    modes = [address] * 3 if isinstance(address, str) else [*address, "clamp", "clamp", "clamp"][:3]
    numbers = [_number_of(mode, ADDRESS_MODES, "address") for mode in modes]
    is_filtered = _number_of(filter, FILTERS, "filter")
    gives_floats = normalized_float or array.dtype.kind == "f"
    if not normalized_coords and not {"wrap", "mirror"}.isdisjoint(modes):
        raise ValueError('"wrap" and "mirror" need normalized_coords=True')
    if normalized_float and (array.dtype.kind == "f" or array.itemsize == 4):
        raise ValueError(f"normalized_float needs integers of 8 or 16 bits, not {array.dtype}")
    if is_filtered and not gives_floats:
        raise ValueError('filter="linear" needs floats, or small integers with normalized_float=True')
    if np.shape(border) not in ((), (channels,)):
        raise ValueError(f"border must be a number, or one for each channel, not {border!r}")

    words = texture.descriptor
    words[Descriptor.READS_NORMALISED] = bool(normalized_float)
    words[Descriptor.HAS_NORMALISED_COORDINATES] = bool(normalized_coords)
    words[Descriptor.IS_FILTERED] = is_filtered
    words[Descriptor.ADDRESS_MODES :][:3] = numbers
    colour = np.broadcast_to(border, channels).astype(np.float32 if gives_floats else np.int32)
    words[Descriptor.BORDER_COLOUR :][:channels] = colour.view(np.uint32)
    return texture


def new_surface(array: np.ndarray[Any, Any], channels: int) -> Texture:
    surface = Texture(array, channels, Use.SURFACE)
    if not array.flags.writeable:
        raise ValueError("a surface needs an array that can be written; pass a .copy() of it")
    return surface
