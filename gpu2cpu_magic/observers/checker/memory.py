"""The checker's own memory, which is taken from the system as a launch needs it.

Setting it all aside at once would cost nothing, but `ulimit -d` and `ulimit -v` count untouched pages too.
"""

from typing import Any

import numpy as np

from ...backends.cpu.layout import WORD
from ...ir.types import round_up
from ...runtime.arguments.memory import Array
from ...runtime.cpu.executor import Pages
from .records import FENCE_NODE, Growing

SPARE_BYTES = 1 << 20  # See `make_room` in `native/state.py`.
CHUNK_BYTES = 16 << 20  # Shadow memory is allocated from chunks of this size.
FIRST_LENGTH = 1 << 12  # Of a table.
# For each table, the type of its rows, and the fields of the state that have its address and its length.
TABLES = {
    Growing.FENCE_NODES: (FENCE_NODE, "nodes", "most_nodes"),
    Growing.TURN_STARTS: (np.dtype(np.int64), "turn_starts", "most_turns"),
}


def zeros(dtype: Any, count: int) -> Array:
    """An array whose pages cost nothing until they are used."""
    size = np.dtype(dtype).itemsize * int(count)
    return np.frombuffer(Pages(round_up(size, WORD)).words, dtype, count)


class GrowingMemory:
    """The memory that grows during a launch. `state` is a `CHECKER_STATE`."""

    def __init__(self, state: Any, most_bytes: int) -> None:
        self._state, self._most_bytes = state, most_bytes
        self._chunks: list[Array] = []
        self.tables: dict[Growing, Array] = {}
        self.is_refused = False  # Whether it was the system that had no more to give.
        self._add_chunk()
        for table in TABLES:
            self._resize(table, FIRST_LENGTH)

    @property
    def size(self) -> int:
        """The bytes that have been taken, without the spare ones."""
        return sum(array.nbytes - SPARE_BYTES for array in (*self._chunks, *self.tables.values()))

    def enlarge(self, part: int) -> bool:
        """Makes more room, when the native code finds that a part is full. Gives whether it could."""
        if self.size >= self._most_bytes:
            return False
        try:
            if part == Growing.SHADOW_MEMORY:
                self._add_chunk()
            else:
                self._resize(Growing(part), 2 * len(self.tables[Growing(part)]))
        except (OSError, MemoryError):
            self.is_refused = True
        return not self.is_refused

    def drop_shadow_memory(self) -> None:
        """Gives it back to the system, so that Python has room for the report."""
        self._chunks.clear()

    def _add_chunk(self) -> None:
        size = min(CHUNK_BYTES, self._most_bytes)
        self._chunks.append(zeros(np.uint8, size + SPARE_BYTES))
        self._state["free"] = self._chunks[-1].ctypes.data
        self._state["limit"] = self._state["free"] + size

    def _resize(self, table: Growing, length: int) -> None:
        row, address_field, length_field = TABLES[table]
        larger = zeros(row, length + SPARE_BYTES // row.itemsize)
        if table in self.tables:
            larger[: len(self.tables[table])] = self.tables[table]
        self.tables[table] = larger
        self._state[address_field], self._state[length_field] = larger.ctypes.data, length
