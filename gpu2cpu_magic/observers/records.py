"""Records that Python fills in and that an observer's compiled code works on.

Each is a NumPy record of 8-byte words, so that both sides agree on its layout.
"""

from typing import Any

import numpy as np

from ..backends.cpu.layout import Manifest
from ..runtime.cpu.native import native
from ..runtime.shapes import Configuration

# Every observer's state starts with these. `layout.Observer` explains the first two, which are functions.
OBSERVER_FIELDS = "on_site on_event launch shared_end dynamic_start scratch_bytes"


def record(*words: str, **arrays: int | tuple[int, ...]) -> np.dtype[Any]:
    """The type of a record. `record("start end", lanes=32)` has two words and then an array of 32."""
    fields: list[Any] = [(name, np.int64) for name in " ".join(words).split()]
    fields += [(name, np.int64, shape) for name, shape in arrays.items()]
    return np.dtype(fields, align=True)


def describe_launch(state: Any, manifest: Manifest, shape: Configuration) -> None:
    """Tells an observer where the launch's record is, and how a block's scratch memory is divided.

    | __shared__ variables | the threads' own memory | dynamic shared memory |
    0                  shared_end              dynamic_start           scratch_bytes
    """
    state["launch"] = np.frombuffer(native().launch).ctypes.data
    state["shared_end"], state["dynamic_start"] = manifest.shared_end, manifest.scratch_bytes
    state["scratch_bytes"] = manifest.scratch_bytes + shape.shared_bytes
