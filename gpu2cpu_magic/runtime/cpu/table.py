"""The table through which generated code finds the allocation that an address is in."""

from collections.abc import Sequence

import numpy as np

from ...backends.cpu.layout import Manifest, Named
from ...ir.types import element_of
from ..arguments.binding import Passed
from ..arguments.memory import Array, Stretch, merge_overlapping


def named_with(manifest: Manifest, memory: Sequence[Passed]) -> list[Named]:
    """What each tag stands for. The arguments' tags follow the manifest's."""
    arguments = [Named(passed.name, max(element_of(passed.target).size, 1)) for passed in memory]
    return manifest.named + arguments


def _is_as_writable(stretch: Stretch, neighbour: Passed) -> bool:
    return stretch.is_writable == neighbour.is_writable


def allocation_table(
    manifest: Manifest, memory: Sequence[Passed], scratches: range, shared_bytes: int
) -> Array:
    """Rows of `layout.Entry`, sorted by address: the arguments, and what is in each worker's scratch memory.

    Arrays that touch, as views of one array may, become one allocation. It has the tag of the first of them
    that is writable. A tag is negative for memory that is read-only.
    """
    tags = {id(passed): tag for tag, passed in enumerate(memory, len(manifest.named) + 1)}
    rows = [(0, 0, 0, 0, 0)]
    for stretch in merge_overlapping(memory, _is_as_writable):
        for named in stretch.arrays:
            if named.is_writable:
                break
        tag = tags[id(named)] if named.is_writable else -tags[id(named)]
        rows.append((stretch.start, stretch.end, 0, stretch.end - stretch.start, tag))
    for scratch in scratches:
        for local in manifest.reachable:
            start = scratch + local.offset
            size = shared_bytes if local.size < 0 else local.size
            end = start + (local.copies * local.pitch - 1 if local.pitch else size)
            rows.append((start, end, local.pitch, size, local.tag))
    return np.array(sorted(rows), np.int64)
