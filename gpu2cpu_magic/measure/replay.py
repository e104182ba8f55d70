"""Runs a launch again and again on copies of its memory, so that the user's arrays are never written."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..backends.cpu import layout
from ..ir.types import VOID, element_of
from ..runtime.arguments.binding import Bound
from ..runtime.arguments.dtypes import dtype_of
from ..runtime.arguments.memory import Array, Moves, Stretch, may_hold_addresses, merge_overlapping
from ..runtime.cpu.executor import PAGE, Outcome, Plan, execute
from ..runtime.kernel import Kernel, Launch
from ..runtime.shapes import Configuration
from ..runtime.symbols import Symbols


@dataclass(frozen=True, slots=True)
class Invocation:
    """A launch with its arguments."""

    kernel: Kernel
    shape: Configuration
    bound: Bound

    @classmethod
    def of(cls, launch: Launch, arguments: Sequence[Any]) -> Invocation:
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


class _Stretch:
    """Arrays that touch or overlap, and one copy of them all, at the same place in its page."""

    def __init__(self, stretch: Stretch) -> None:
        self.arrays, self.start, self.size = stretch.arrays, stretch.start, stretch.size
        self.original = stretch.content()
        room = np.empty(self.size + PAGE, np.uint8)  # What is spare keeps it from touching another.
        self.copy = room[(self.start - room.ctypes.data) % PAGE :][: self.size]
        self.copy[:] = self.original

    def part(self, content: Array, array: Array) -> Array:
        return content[array.ctypes.data - self.start :][: array.nbytes]

    def follow(self, moves: Moves) -> None:
        """A word that two arrays share is safe from moving twice, as no copy lies inside an original."""
        if holders := [each for each in self.arrays if may_hold_addresses(each.target)]:
            for each in holders:
                moves.apply_within(self.part(self.copy, each.array))
            self.original = self.copy.copy()


class Replay:
    """Copies keep the originals' aliases, alignment and stored pointers. `plans` are all that will be run."""

    def __init__(self, invocation: Invocation, plans: Sequence[Plan]) -> None:
        kernel, bound = invocation.kernel, invocation.bound
        variables = kernel.symbols.allocations()
        stretches = list(map(_Stretch, merge_overlapping(bound.memory + variables)))
        self.moves = Moves((each.start, each.size, each.copy.ctypes.data) for each in stretches)
        for stretch in stretches:
            stretch.follow(self.moves)

        copies = {id(one): each.part(each.copy, one.array) for each in stretches for one in each.arrays}
        memory = [each._replace(array=copies[id(each)]) for each in bound.memory + variables]
        values = self.moves.of_arguments(kernel.program.signature, bound.values)
        self._bound = replace(bound, values=values, memory=memory, changed=())

        manifests = [each.compiled.manifest for each in plans]
        self._outputs = {kernel.program.signature[at].name for each in manifests for at in each.written}
        at_risk = [each for each in bound.memory if each.name in self._outputs] + variables
        if not self._outputs or any(each.needs_table for each in manifests):
            at_risk = bound.memory + variables
        risky = {id(each) for each in at_risk if each.is_writable}
        self._at_risk = [(each, one) for each in stretches for one in each.arrays if id(one) in risky]
        self._written = list(dict.fromkeys(each for each, _ in self._at_risk))

    def run(self, plan: Plan, cores: int | None = None, blocks: int | None = None) -> Outcome:
        return execute(*self.afresh(plan, blocks), cores)

    def afresh(self, plan: Plan, blocks: int | None = None) -> tuple[Plan, Bound]:
        """The launch, on the memory as it was given. With `blocks` it stops early, but `gridDim` stays."""
        for each in self._written:
            each.copy[:] = each.original
        plan = copy(plan)
        plan.variables, plan.symbols = list(map(self.moves, plan.variables)), Symbols({})
        plan.blocks, plan.header = blocks or plan.blocks, list(plan.header)
        plan.header[layout.Launch.BLOCKS - layout.Launch.CODE] = plan.blocks
        return plan, self._bound

    def results(self) -> list[Result]:
        """What the latest run may have written. Stored pointers lead to the user's arrays again."""
        found, back = [], self.moves.inverse()
        for stretch, (name, array, target, _) in self._at_risk:
            content = stretch.part(stretch.copy, array).copy()
            is_output = name in self._outputs or (content != stretch.part(stretch.original, array)).any()
            if may_hold_addresses(target):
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
