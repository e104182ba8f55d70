"""Checks one launch: sets up the checker's record, and reads it afterwards."""

import ctypes
from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

import numpy as np

from ...backends.cpu.layout import Launch, Manifest, Site
from ...diagnostics import Diagnostic
from ...passes.pipeline import Options
from ...runtime.cores import memory_bytes
from ...runtime.cpu.executor import Plan
from ...runtime.cpu.native import from_numba, native
from ...runtime.kernel import Kernel
from ...runtime.shapes import Configuration
from ..instrument.pipeline import instrument
from .evidence import Evidence, Namer
from .footprint import Footprint, footprint_of
from .memory import Stores, zeros
from .records import (
    FINDING,
    LOCAL_ARRAY,
    MOST_FINDINGS,
    NOTES,
    RADIX_BITS,
    SITE,
    TOUCHED_RANGE,
    Kind,
    Mark,
    Store,
)
from .reports.findings import reports

Enlarge = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
ListRanges = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


def checked_plan(kernel: Kernel, shape: Configuration) -> Plan:
    return kernel.plan_with(Options(no_alias=shape.no_alias, observer="check"), shape, instrument)


def _row(site: Site) -> tuple[int, ...]:
    """The site as the native code sees it: see `records.SITE`."""
    word = site.marks[0] if site.kind == "note" else site.kind
    marks = sum(Mark.__members__.get(each.upper(), 0) for each in set(site.marks))
    extern_name = next((int(mark.split()[1]) for mark in site.marks if mark.startswith("extern ")), 0)
    return Kind.__members__.get(word.upper(), Kind.OTHER), site.width, marks, extern_name, 0, 0, 0, 0


class Checker:
    """The observer of one launch. It may take up to half of the machine's memory."""

    is_strict = True

    def __init__(self, manifest: Manifest, shape: Configuration, keeps_footprint: bool = False) -> None:
        self._manifest, self._shape = manifest, shape
        self._memory: dict[str, np.ndarray[Any, Any]] = {}
        self._notes = notes = zeros(NOTES, 1)[0]
        self.address = notes.base.ctypes.data
        entries = from_numba("observers.checker.native.entry", "on_site", "on_event", "list_ranges")
        notes["on_site"], notes["on_event"], self._list_ranges = entries
        notes["keeps_footprint"] = keeps_footprint
        notes["launch"] = np.frombuffer(native().launch).ctypes.data
        notes["shared_end"], notes["dynamic_start"] = manifest.shared_end, manifest.scratch_bytes
        notes["scratch_bytes"] = manifest.scratch_bytes + shape.shared_bytes

        sites = np.array(list(map(_row, manifest.sites)), SITE)
        notes["has_extern_names"] = sites["extern_name"].any()
        self._give("sites", sites)
        local_arrays = [(row.offset, row.copies, row.pitch) for row in manifest.reachable if row.pitch]
        notes["local_array_count"] = len(local_arrays)
        self._give("local_arrays", np.array(local_arrays, LOCAL_ARRAY))
        self._give("findings", zeros(FINDING, MOST_FINDINGS))
        resident = prod(shape.grid) if manifest.is_cooperative else 1
        self._give("all_states", zeros(np.uint8, resident * notes["scratch_bytes"]))
        self._give("pages", zeros(np.int64, 1 << RADIX_BITS))

        self._stores = Stores(notes, memory_bytes() // 2)
        self._enlarge = Enlarge(self._stores.enlarge)
        # `ctypes.cast` would make a cycle, which would keep the shadows until the next garbage collection.
        notes["enlarge"] = ctypes.c_void_p.from_buffer(self._enlarge).value

    def _give(self, field: str, array: np.ndarray[Any, Any]) -> None:
        self._memory[field], self._notes[field] = array, array.ctypes.data

    def blocks(self) -> Iterator[range]:
        """From Python, a launch is cooperative whenever its kernel needs that."""
        count = prod(self._shape.grid)
        native().launch[Launch.RESIDENT] = count if self._manifest.is_cooperative else 0
        try:
            yield range(count)
        finally:
            native().launch[Launch.RESIDENT] = 0

    @property
    def has_stopped_it(self) -> bool:
        return bool(self._notes["is_stopped"])

    def footprint(self) -> Footprint:
        """The global memory that the launch touched. Only a checker that `keeps_footprint` knows.

        It is empty if the launch was stopped for lack of memory.
        """
        assert self._notes["keeps_footprint"]
        if self._notes["is_full"]:
            return Footprint([], [], [])
        table = np.zeros(self._notes["range_count"], TOUCHED_RANGE)
        count = ListRanges(self._list_ranges)(self.address, table.ctypes.data)
        return footprint_of(table[:count], self._manifest.sites)

    def _found(self) -> np.ndarray[Any, Any]:
        table = self._memory["findings"][: MOST_FINDINGS * bool(self._notes["finding_count"])]
        return table[table["count"] > 0]

    def findings(self, faults: Sequence[Diagnostic], named: Namer) -> list[Diagnostic]:
        """`faults` are what the guards found. Errors come first."""
        found = []
        if self._notes["is_full"]:
            found.append(self._lack_of_memory())
            self._stores.drop_shadows()
        starts = self._stores.tables[Store.BLOCK_STARTS][: self._notes["blocks"]]
        evidence = Evidence(self._found(), self._manifest, self._shape, starts, named)
        return found + reports(evidence, faults)

    def _lack_of_memory(self) -> Diagnostic:
        message = f"the launch was stopped, as checking it needs more than {self._stores.size >> 20:,} MB"
        notes = ["check it on smaller arrays"]
        if self._stores.is_refused:
            notes.append("the system would give no more memory; `ulimit -d` or `ulimit -v` may be the limit")
        return Diagnostic(message, None, "limit", notes=tuple(notes))
