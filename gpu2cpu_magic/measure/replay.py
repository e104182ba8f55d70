"""Runs a launch again and again on copies of its memory, so that the user's arrays are never written.

Benchmarks, profiles and exercises all do that. The copies keep the originals' overlaps, their alignment and
their stored pointers, so a kernel cannot tell them apart, and runs as fast on either. The device heap is
copied too, so a replay neither changes its blocks nor uses it up.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy as shallow_copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..backends.cpu import layout
from ..backends.cpu.layout import PAGE
from ..ir.types import VOID, element_of
from ..runtime.arguments.binding import Bound
from ..runtime.arguments.dtypes import dtype_of
from ..runtime.arguments.memory import (
    Array,
    Moves,
    Stretch,
    may_hold_addresses,
    merge_overlapping,
    words_within,
)
from ..runtime.cpu.children import run_family
from ..runtime.cpu.executor import Outcome, Plan, execute
from ..runtime.heap import Heap, HeapImage, process_heap
from ..runtime.kernel import Kernel, Launch
from ..runtime.shapes import Configuration
from ..runtime.symbols import Symbols

ON_THE_HEAP = 1  # Stands for any such pointer in a result.


@dataclass(frozen=True, slots=True)
class Invocation:
    """A launch with its arguments."""

    kernel: Kernel
    shape: Configuration
    bound: Bound
    heap: Heap = field(default_factory=process_heap)

    @classmethod
    def of(cls, launch: Launch, arguments: Sequence[Any]) -> Invocation:
        launch = launch.chosen_by(arguments)
        plan, bound = launch.bind(arguments)
        return cls(launch.kernel, plan.shape, bound)

    def plan(self, disabled: frozenset[str] = frozenset()) -> Plan:
        return self.kernel.plan(self.shape, disabled)


class Result(NamedTuple):
    """An array as a launch left it. `place` is the address and size of the user's own."""

    name: str
    place: tuple[int, int]
    content: Array
    is_output: bool  # Or else it only might have been written.


class _Copy:
    """A copy of a stretch of arrays, at the same offset in its page. `original` is what it is reset to."""

    def __init__(self, stretch: Stretch) -> None:
        self.arrays, self.start = stretch.arrays, stretch.start
        self.original = stretch.content()
        room = np.empty(self.original.size + PAGE, np.uint8)  # What is spare keeps it from touching another.
        self.content = room[(stretch.start - room.ctypes.data) % PAGE :][: self.original.size]
        self.content[:] = self.original

    def part(self, content: Array, array: Array) -> Array:
        """The bytes of `content` that stand for one of the stretch's arrays."""
        return content[array.ctypes.data - self.start :][: array.nbytes]

    def relocate(self, moves: Moves) -> None:
        """Makes its stored pointers lead to the copies.

        A word that two arrays share is safe from moving twice, as no copy lies inside an original.
        """
        if holders := [passed for passed in self.arrays if may_hold_addresses(passed.target)]:
            for passed in holders:
                moves.apply_within(self.part(self.content, passed.array))
            self.original = self.content.copy()


class Replay:
    """One launch's arguments, variables and heap, copied. `plans` are all that will be run on them."""

    def __init__(self, invocation: Invocation, plans: Sequence[Plan]) -> None:
        signature, bound = invocation.kernel.program.signature, invocation.bound
        variables = invocation.kernel.symbols.allocations()
        everything = bound.memory + variables
        copies = list(map(_Copy, merge_overlapping(everything)))
        manifests = [plan.compiled.manifest for plan in plans]
        follows_pointers = bound.is_programs or any(manifest.needs_table for manifest in manifests)
        heap = invocation.heap
        self.heap = Heap.of(heap.image() if follows_pointers else HeapImage(heap.limit, []))
        stretches = [(copy.start, copy.content.size, copy.content.ctypes.data) for copy in copies]
        if self.heap.is_open:
            stretches.append((heap.start, heap.size, self.heap.start))
        elif any(manifest.uses_heap for manifest in manifests):
            self.heap.open()
        self.moves = Moves(stretches)
        for copy in copies:
            copy.relocate(self.moves)
        self.heap.relocate(self.moves)
        self._heap_image = self.heap.image()

        copied = [(copy, passed) for copy in copies for passed in copy.arrays]
        parts = {id(passed): copy.part(copy.content, passed.array) for copy, passed in copied}
        memory = [passed._replace(array=parts[id(passed)]) for passed in everything]
        values = self.moves.of_arguments(signature, bound.values)
        self._bound = replace(bound, values=values, memory=memory, changed=())

        # Only what a run may write need be reset before the next, or be compared afterwards.
        self._outputs = {signature[at].name for manifest in manifests for at in manifest.written}
        at_risk = [passed for passed in bound.memory if passed.name in self._outputs] + variables
        if not self._outputs or any(manifest.needs_table for manifest in manifests):
            at_risk = everything
        risky = {id(passed) for passed in at_risk if passed.is_writable}
        self._at_risk = [(copy, passed) for copy, passed in copied if id(passed) in risky]
        self._written = list(dict.fromkeys(copy for copy, _ in self._at_risk))

    def run(self, plan: Plan, cores: int | None = None, blocks: int | None = None) -> Outcome:
        return run_family(*self.afresh(plan, blocks), lambda plan, bound: execute(plan, bound, cores))

    def afresh(self, plan: Plan, blocks: int | None = None) -> tuple[Plan, Bound]:
        """Resets the copies, and returns the launch on them. `blocks` cuts it short, but not `gridDim`."""
        for copy in self._written:
            copy.content[:] = copy.original
        self.heap.restore(self._heap_image)
        plan = shallow_copy(plan)
        plan.heap = self.heap
        plan.variables = list(map(self.moves, plan.variables))
        plan.symbols = Symbols({})  # Their copies are among the arguments' memory.
        plan.blocks = blocks or plan.blocks
        plan.header = list(plan.header)
        plan.header[layout.Launch.BLOCKS - layout.Launch.CODE] = plan.blocks
        return plan, self._bound

    def results(self) -> list[Result]:
        """What the latest run may have written. Stored pointers lead to the user's arrays again.

        Those into the heap are all made alike, as where a block lies depends on the order of the threads.
        """
        found, back = [], self.moves.inverse()
        for copy, (name, array, target, _) in self._at_risk:
            content = copy.part(copy.content, array).copy()
            is_output = name in self._outputs or (content != copy.part(copy.original, array)).any()
            if may_hold_addresses(target):
                words = words_within(content)
                words[(self.heap.start < words) & (words <= self.heap.start + self.heap.size)] = ON_THE_HEAP
                back.apply_within(content)
            if array.dtype != np.uint8:
                content = content.view(array.dtype).reshape(array.shape)
            elif element_of(target) is not VOID:
                dtype = dtype_of(element_of(target))
                content = content[: len(content) // dtype.itemsize * dtype.itemsize].view(dtype)
            else:
                continue  # With no type, rounding cannot be told from a wrong result.
            found.append(Result(name, (array.ctypes.data, array.nbytes), content, bool(is_output)))
        return found
