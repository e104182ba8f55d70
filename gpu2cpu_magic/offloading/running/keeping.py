"""Implements `with on(target, keep=arrays)`, which sets the target and keeps arrays there between calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...runtime.arguments.memory import Array, bytes_at, bytes_of
from ...runtime.devices.targets import device_named, settled
from .memory import HOST, CallMemory, MirroredArray

TARGETS = "auto, sequential, cpu, gpu, opencl or one such as opencl:1"


def checked_target(target: str) -> str:
    """The target's one full name, such as `gpu:0`. `auto` stays open, as each task is placed by itself."""
    if target in ("auto", "sequential", HOST):
        return target
    try:
        device_named(settled(target))
    except ValueError:
        raise ValueError(f"the target must be {TARGETS}, not {target!r}") from None
    kind, _, number = target.partition(":")
    return f"{kind}:{int(number or 0)}"


@dataclass(frozen=True, slots=True)
class Setting:
    """What the innermost `with on(...)` has asked for."""

    target: str = ""
    kept: list[MirroredArray] = field(default_factory=list)

    def unlocked(self, argument: Any) -> Any:
        """A writable view of a kept array, which is read-only only to Python. Any other argument as it is."""
        if isinstance(argument, np.ndarray) and argument.flags.c_contiguous and argument.size:
            start = argument.ctypes.data
            if any(kept.is_writable and 0 <= start - kept.address < len(kept.content) for kept in self.kept):
                return bytes_at(start, argument.nbytes, argument).view(argument.dtype).reshape(argument.shape)
        return argument


SETTING = ContextVar("setting", default=Setting())  # noqa: B039  It is never changed.


@contextmanager
def on(target: str, keep: Iterable[Array]) -> Iterator[None]:
    """Sets the target for a `with` block. The arrays in `keep` are read-only until it ends."""
    outer, target = SETTING.get(), checked_target(target)
    locked: list[Array] = []
    kept = list(outer.kept)
    for array in [keep] if isinstance(keep, np.ndarray) else keep:
        if not isinstance(array, np.ndarray) or not array.flags.c_contiguous or array.dtype.hasobject:
            raise TypeError(f"keep takes contiguous NumPy arrays of numbers, not {array!r:.60}")
        new = MirroredArray.of("", bytes_of(array), array.flags.writeable)
        if home := next((old for old in kept if np.may_share_memory(old.content, new.content)), None):
            if new.address < home.address or new.address + array.nbytes > home.address + len(home.content):
                raise ValueError("two of the arrays to keep overlap; keep one that holds them both")
        elif array.size:
            kept.append(new)
            if new.is_writable:
                locked.append(array)
    token = SETTING.set(Setting(target, kept))
    for array in locked:
        array.flags.writeable = False
    try:
        yield
    finally:
        SETTING.reset(token)
        for array in locked:
            array.flags.writeable = True
        for allocation in kept[len(outer.kept) :]:
            CallMemory().bring(allocation, HOST)
