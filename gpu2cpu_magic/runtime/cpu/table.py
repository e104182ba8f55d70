"""The tables through which generated code finds the allocation that an address is in."""

from collections.abc import Sequence

import numpy as np

from ...backends.cpu.layout import Manifest, Named
from ...ir.types import element_of
from ..arguments.binding import Passed
from ..arguments.memory import Array, Stretch, merge_overlapping

NOTHING = (0, 0, 0, 0, 0)  # Every search finds a row, as a table starts with this one.


def named_with(manifest: Manifest, memory: Sequence[Passed]) -> list[Named]:
    """What each tag stands for. The arguments' tags follow the manifest's."""
    arguments = [Named(passed.name, max(element_of(passed.target).size, 1)) for passed in memory]
    return manifest.named + arguments


def _is_as_writable(stretch: Stretch, neighbour: Passed) -> bool:
    return stretch.is_writable == neighbour.is_writable


def allocation_table(manifest: Manifest, memory: Sequence[Passed]) -> Array:
    """Rows of `layout.Entry` for a launch's arguments, sorted by address.

    Arrays that touch, as views of one array may, become one allocation. It has the tag of the first of them
    that is writable. A tag is negative for memory that is read-only.
    """
    tags = {id(passed): tag for tag, passed in enumerate(memory, len(manifest.named) + 1)}
    rows = [NOTHING]
    for stretch in merge_overlapping(memory, _is_as_writable):
        for named in stretch.arrays:
            if named.is_writable:
                break
        tag = tags[id(named)] if named.is_writable else -tags[id(named)]
        rows.append((stretch.start, stretch.end, 0, stretch.end - stretch.start, tag))
    return np.array(sorted(rows), np.int64)


def scratch_table(manifest: Manifest) -> Array:
    """Rows of `layout.Entry` for what is in any worker's scratch memory, sorted by offset."""
    rows = [NOTHING]
    for local in manifest.reachable:
        reach = local.copies * local.pitch - 1 if local.pitch else max(local.size, 0)
        rows.append((local.offset, local.offset + reach, local.pitch, local.size, local.tag))
    return np.array(sorted(rows), np.int64)
