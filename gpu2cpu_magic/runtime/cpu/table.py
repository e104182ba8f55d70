"""The table through which generated code finds the allocation that an address is in."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...backends.cpu.layout import Manifest, Named
from ...ir.types import element_of
from ..arguments.binding import Passed


def named_with(manifest: Manifest, memory: Sequence[Passed]) -> list[Named]:
    """What each tag stands for. The table's own follow the manifest's."""
    return manifest.named + [Named(each.name, max(element_of(each.target).size, 1)) for each in memory]


def allocation_table(
    manifest: Manifest, memory: Sequence[Passed], scratches: range, shared_bytes: int
) -> np.ndarray[Any, Any]:
    """Rows of `Entry`. Arrays that touch, as views of one array may, become one allocation."""
    tags = enumerate(memory, len(manifest.named) + 1)
    arrays = [
        (each.array.ctypes.data, each.array.nbytes, tag if each.is_writable else -tag) for tag, each in tags
    ]
    rows = [[0, 0, 0, 0, 0]]
    for start, size, tag in sorted(arrays):
        first, end, _, _, earlier = rows[-1]
        if start < end or (start == end and (tag > 0) == (earlier > 0)):
            end = max(end, start + size)
            rows[-1] = [first, end, 0, end - first, earlier if earlier > 0 else tag]
        else:
            rows.append([start, start + size, 0, size, tag])
    for scratch in scratches:
        for each in manifest.reachable:
            start, size = scratch + each.offset, shared_bytes if each.size < 0 else each.size
            end = start + (each.copies * each.pitch - 1 if each.pitch else size)
            rows.append([start, end, each.pitch, size, each.tag])
    return np.array(sorted(rows), np.int64)
