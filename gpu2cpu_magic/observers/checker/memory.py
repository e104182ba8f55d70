"""The checker's own memory, which is taken from the system as a launch needs it.

Setting it all aside at once would cost nothing, but `ulimit -d` and `ulimit -v` count untouched pages too.
"""

from typing import Any

import numpy as np

from ...backends.cpu.layout import WORD, round_up
from ...runtime.cpu.executor import Pages
from .records import NODE, Store

Array = np.ndarray[Any, Any]

SPARE_BYTES = 1 << 20  # See `notes.make_room`.
CHUNK_BYTES = 16 << 20  # Shadows are allocated from chunks of this size.
FIRST_LENGTH = 1 << 12  # Of a table.
# For each table, the type of its rows, and the fields of the record that have its address and its length.
TABLES = {
    Store.NODES: (NODE, "nodes", "most_nodes"),
    Store.BLOCK_STARTS: (np.dtype(np.int64), "block_starts", "most_blocks"),
}


def zeros(dtype: Any, count: int) -> Array:
    """An array whose pages cost nothing until they are used."""
    size = np.dtype(dtype).itemsize * int(count)
    return np.frombuffer(Pages(round_up(size, WORD)).words, dtype, count)


class Stores:
    """The memory that grows during a launch. `notes` is the checker's record."""

    def __init__(self, notes: Any, most_bytes: int) -> None:
        self._notes, self._most_bytes = notes, most_bytes
        self._chunks: list[Array] = []
        self.tables: dict[Store, Array] = {}
        self.is_refused = False  # Whether it was the system that had no more to give.
        self._add_chunk()
        for table in TABLES:
            self._resize(table, FIRST_LENGTH)

    @property
    def size(self) -> int:
        """In bytes, without what is spare."""
        return sum(array.nbytes - SPARE_BYTES for array in (*self._chunks, *self.tables.values()))

    def enlarge(self, store: int) -> bool:
        """The native code calls this when a `Store` is full. Gives whether there is now more room."""
        if self.size >= self._most_bytes:
            return False
        try:
            if store == Store.SHADOWS:
                self._add_chunk()
            else:
                self._resize(Store(store), 2 * len(self.tables[Store(store)]))
        except (OSError, MemoryError):
            self.is_refused = True
        return not self.is_refused

    def drop_shadows(self) -> None:
        """Gives their memory back, so that Python has room for the report."""
        self._chunks.clear()

    def _add_chunk(self) -> None:
        size = min(CHUNK_BYTES, self._most_bytes)
        self._chunks.append(zeros(np.uint8, size + SPARE_BYTES))
        self._notes["free"] = self._chunks[-1].ctypes.data
        self._notes["limit"] = self._notes["free"] + size

    def _resize(self, table: Store, length: int) -> None:
        row, address_field, length_field = TABLES[table]
        larger = zeros(row, length + SPARE_BYTES // row.itemsize)
        if table in self.tables:
            larger[: len(self.tables[table])] = self.tables[table]
        self.tables[table] = larger
        self._notes[address_field], self._notes[length_field] = larger.ctypes.data, length
