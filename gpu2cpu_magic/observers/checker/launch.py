"""Checks one launch: sets up the checker's state, and reads it afterwards."""

import ctypes
from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from ...backends.cpu.layout import Launch, Manifest, Site
from ...diagnostics import Diagnostic
from ...passes.options import Options
from ...runtime.arguments.memory import Array
from ...runtime.cores import memory_bytes
from ...runtime.cpu.executor import Plan
from ...runtime.cpu.native import from_python, native
from ...runtime.heap import Heap, unbacked_bytes
from ...runtime.kernel import Kernel
from ...runtime.shapes import Configuration
from ..instrument.pipeline import instrument
from ..records import describe_launch
from . import records
from .evidence import Evidence, Namer
from .footprint import Footprint, footprint_of
from .memory import GrowingMemory, zeros
from .records import MOST_FINDINGS, RADIX_BITS, WRITTEN, Growing, Kind, Mark
from .reports.findings import reports

Enlarge = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
ListRanges = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


def checked_plan(kernel: Kernel, shape: Configuration) -> Plan:
    """Compiles the kernel for the checker, with its passes in place of the optimising ones."""
    return kernel.plan_with(Options(no_alias=shape.no_alias, observer="check"), shape, instrument)


def _row(site: Site) -> tuple[int, ...]:
    """The site as the native code sees it: see `records.SITE`."""
    word = site.marks[0] if site.kind == "note" else site.kind
    marks = sum(Mark.__members__.get(mark.upper(), 0) for mark in set(site.marks))
    extern_name = next((int(mark.split()[1]) for mark in site.marks if mark.startswith("extern ")), 0)
    return Kind.__members__.get(word.upper(), Kind.OTHER), site.width, marks, extern_name, 0, 0, 0, 0


class Checker:
    """The observer of one launch. It may take up to half of the machine's memory."""

    is_strict = True

    def __init__(self, manifest: Manifest, shape: Configuration, keeps_footprint: bool = False) -> None:
        self._manifest, self._shape = manifest, shape
        self._arrays: dict[str, Array] = {}
        self._state = state = zeros(records.CHECKER_STATE, 1)[0]
        self.address = state.base.ctypes.data
        entries = from_python("observers.checker.native.entry", "on_site", "on_event", "list_ranges")
        state["on_site"], state["on_event"], self._list_ranges = entries
        state["keeps_footprint"] = keeps_footprint
        describe_launch(state, manifest, shape)

        sites = np.array(list(map(_row, manifest.sites)), records.SITE)
        state["has_extern_names"] = sites["extern_name"].any()
        self._give("sites", sites)
        local_arrays = [(row.offset, row.copies, row.pitch) for row in manifest.reachable if row.pitch]
        state["local_array_count"] = len(local_arrays)
        self._give("local_arrays", np.array(local_arrays, records.LOCAL_ARRAY))
        self._give("findings", zeros(records.FINDING, MOST_FINDINGS))
        resident = prod(shape.grid) if manifest.is_cooperative else 1
        self._give("all_validity", zeros(np.uint8, resident * state["scratch_bytes"]))
        self._give("page_table", zeros(np.int64, 1 << RADIX_BITS))

        self._growing = GrowingMemory(state, memory_bytes() // 2)
        self._enlarge = Enlarge(self._growing.enlarge)
        # `ctypes.cast` would make a cycle, which would keep shadow memory until the next garbage collection.
        state["enlarge"] = ctypes.c_void_p.from_buffer(self._enlarge).value

    def watch(self, heap: Heap) -> None:
        """Has it keep the validities of the heap's bytes. After an unchecked launch, all are written.

        A whole program needs no call of this, as its heap is a part of its device memory.
        """
        if not heap.is_open:
            return
        if heap.validity is None:
            validity = unbacked_bytes(heap.size)
            if validity is None:
                raise MemoryError(f"there is no room to check a device heap of {heap.limit:,} bytes")
            for region in heap.used_regions():
                validity[region.ctypes.data - heap.start :][: region.size] = WRITTEN
            heap.validity = validity
        self._state["heap"], self._state["heap_bytes"] = heap.start, heap.size
        self._give("heap_validity", heap.validity)

    def _give(self, field: str, array: Array) -> None:
        """Points a field of the state at an array, and keeps the array alive."""
        self._arrays[field], self._state[field] = array, array.ctypes.data

    def blocks(self) -> Iterator[range]:
        """Gives all the blocks to run. From Python, a launch is cooperative if its kernel needs that."""
        count = prod(self._shape.grid)
        native().launch[Launch.RESIDENT] = count if self._manifest.is_cooperative else 0
        try:
            yield range(count)
        finally:
            native().launch[Launch.RESIDENT] = 0

    @property
    def has_stopped_it(self) -> bool:
        return bool(self._state["is_stopped"])

    def footprint(self) -> Footprint:
        """The global memory that the launch touched. Only a checker that `keeps_footprint` knows.

        It is empty if the launch was stopped for lack of memory.
        """
        assert self._state["keeps_footprint"]
        if self._state["is_full"]:
            return Footprint([], [], [])
        table = np.zeros(self._state["range_count"], records.TOUCHED_RANGE)
        count = ListRanges(self._list_ranges)(self.address, table.ctypes.data)
        return footprint_of(table[:count], self._manifest.sites)

    def _found(self) -> Array:
        """The entries of the hash table. An empty one is not searched, which would touch all its pages."""
        table = self._arrays["findings"]
        return table[table["count"] > 0] if self._state["finding_count"] else table[:0]

    def findings(self, faults: Sequence[Diagnostic], named: Namer) -> list[Diagnostic]:
        """The launch's reports, with errors first. `faults` are what its bounds checks found."""
        found = []
        if self._state["is_full"]:
            found.append(self._lack_of_memory())
            self._growing.drop_shadow_memory()
        starts = self._growing.tables[Growing.TURN_STARTS][: self._state["turns"]]
        evidence = Evidence(self._found(), self._manifest, self._shape, starts, named)
        return found + reports(evidence, faults)

    def _lack_of_memory(self) -> Diagnostic:
        message = f"the launch was stopped, as checking it needs more than {self._growing.size >> 20:,} MB"
        notes = ["check it on smaller arrays"]
        if self._growing.is_refused:
            notes.append("the system would give no more memory; `ulimit -d` or `ulimit -v` may be the limit")
        return Diagnostic(message, None, "limit", notes=tuple(notes))
