"""`with on(target, keep=arrays)`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...runtime.arguments.memory import Array, bytes_at, bytes_of
from ...runtime.devices.targets import device_named, settled
from .memory import HOST, Allocation, Memory

TARGETS = "auto, sequential, cpu, gpu, opencl or one such as opencl:1"


def checked_target(target: str) -> str:
    """Each device has one name. Here `auto` stays open, as each task is placed by itself."""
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
    target: str = ""
    kept: list[Allocation] = field(default_factory=list)

    def unlocked(self, argument: Any) -> Any:
        """A kept array is read-only to Python, but not to the functions that it is kept for."""
        if isinstance(argument, np.ndarray) and argument.flags.c_contiguous and argument.size:
            start = argument.ctypes.data
            if any(each.is_writable and 0 <= start - each.address < len(each.content) for each in self.kept):
                return bytes_at(start, argument.nbytes, argument).view(argument.dtype).reshape(argument.shape)
        return argument


SETTING = ContextVar("setting", default=Setting())  # noqa: B039  It is never changed.


@contextmanager
def on(target: str, keep: Iterable[Array]) -> Iterator[None]:
    outer, target = SETTING.get(), checked_target(target)
    arrays: list[Array] = []
    kept = list(outer.kept)
    for each in [keep] if isinstance(keep, np.ndarray) else keep:
        if not isinstance(each, np.ndarray) or not each.flags.c_contiguous or each.dtype.hasobject:
            raise TypeError(f"keep takes contiguous NumPy arrays of numbers, not {each!r:.60}")
        new = Allocation.of("", bytes_of(each), each.flags.writeable)
        if home := next((one for one in kept if np.may_share_memory(one.content, new.content)), None):
            if new.address < home.address or new.address + each.nbytes > home.address + len(home.content):
                raise ValueError("two of the arrays to keep overlap; keep one that holds them both")
        elif each.size:
            kept.append(new)
            arrays += [each] * new.is_writable
    token = SETTING.set(Setting(target, kept))
    for each in arrays:
        each.flags.writeable = False
    try:
        yield
    finally:
        SETTING.reset(token)
        for each in arrays:
            each.flags.writeable = True
        for allocation in kept[len(outer.kept) :]:
            Memory().bring(allocation, HOST)
