"""Finds *runs*: loads, or stores, in which each lane reaches neighbouring elements of its own.

    load p[i].x;  load p[i].y;  load p[i].z        one run of three

Vectorisers know these as interleaved access groups (Nuzman, Rosen and Zaks, PLDI 2006). One sweep through a
region sorts its accesses into groups by the anchors of their addresses. A group ends at any operation that
its members could not be moved across, and is then cut into runs of consecutive offsets.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from ..ir.nodes import Op, Program, defined_by, regions_within
from ..ir.operations import Effect
from ..ir.pointers import root_of, steps_of
from ..ir.types import BOOL, Scalar, lane_count, target_of
from ..ir.vectors import Vectors
from .affine import displacement, is_gather, lane_stride
from .aliasing import Aliasing, accesses_in, only_loads_and_stores, writes
from .points_to import Unknown, is_local

MOST_GROUPS = 16  # That wait for more members.


def longest_run(vectors: Vectors, size: int) -> int:
    """The most elements of this size in a run. With free permutes, that is a register of words."""
    if size < 4:
        return 16 // size
    return max(vectors.width // size, 4) if vectors.has_permutes else 4


def runs_in(ops: list[Op], aliasing: Aliasing, vectors: Vectors) -> Iterator[list[Op]]:
    """The runs among these statements, each in order of address.

    The loads of a run can all be made with the earliest of them, and its stores with the latest.
    """
    groups: dict[Hashable, _Group] = {}
    for op in ops:
        if groups:
            is_opaque = op.code not in ("prefetch", "put") and not only_loads_and_stores([op], Effect.OWN)
            accesses = accesses_in([op])
            for key, group in list(groups.items()):
                if is_opaque or any(map(group.is_ended_by, accesses)):
                    yield from groups.pop(key).runs()
                else:
                    group.note_stores(accesses)
        if not may_be_in_a_run(op, aliasing):
            continue
        anchor, offset = displacement(op.operands[0], aliasing.affine)
        key = (anchor, op.code, target_of(op.operands[0].type), op.mask)
        if key in groups and groups[key].is_overwritten(offset):
            yield from groups.pop(key).runs()
        if key not in groups:
            # The stores of the other groups may yet move down past this access.
            waiting = [member for group in groups.values() for member in group.members.values()]
            groups[key] = _Group(op, anchor, aliasing, vectors)
            groups[key].note_stores(waiting)
        groups[key].members.setdefault(offset, op)
        if len(groups) > MOST_GROUPS:
            yield from groups.pop(next(iter(groups))).runs()
    for group in groups.values():
        yield from group.runs()


def may_be_in_a_run(op: Op, aliasing: Aliasing) -> bool:
    """Whether it is a plain load or store whose lanes are in one array, and not side by side."""
    if op.code not in ("load", "store") or op.detail or "likely" in op.attributes:
        return False
    pointer = op.operands[0]
    element = target_of(pointer.type)
    if not isinstance(element, Scalar) or element is BOOL or not lane_count(pointer.type):
        return False
    if defined_by(pointer, "own_copy"):
        return False
    array = aliasing.points_to.only(pointer)
    if lane_count(root_of(pointer).type) and (is_local(array) or array is Unknown.ANYWHERE):
        return False
    spreads = [spread for step in steps_of(pointer) if (spread := defined_by(step.operands[-1], "spread"))]
    places = set(zip(*(spread.attributes["offsets"] for spread in spreads), strict=True))
    if op.code == "load" and not is_gather(pointer) and 0 < len(places) <= lane_count(pointer.type) // 2:
        return False  # Its lanes are in a few places, and a load and a shuffle will do.
    stride = lane_stride(pointer)
    return stride is None or abs(stride) > element.size


@dataclass(slots=True)
class _Group:
    """Loads, or stores, whose addresses share an anchor. `members` has them by their offsets.

    For loads, `overwritten` has the offsets that were stored to since the first. A later load of one of those
    must see the store, and so cannot move up to join the group.
    """

    first: Op
    anchor: Hashable
    aliasing: Aliasing
    vectors: Vectors
    members: dict[int, Op] = field(default_factory=dict)
    overwritten: list[range] = field(default_factory=list)

    @property
    def width(self) -> int:
        return target_of(self.first.operands[0].type).size

    def is_ended_by(self, access: Op) -> bool:
        """Whether later members cannot be made together with those so far."""
        has_store = writes(access) or writes(self.first)
        if not has_store or not self.aliasing.may_overlap(self.first.operands[0], access.operands[0]):
            return False
        offsets = self._offsets_met_by(access)
        return offsets is None or (writes(self.first) and any(offset in offsets for offset in self.members))

    def note_stores(self, accesses: list[Op]) -> None:
        if not writes(self.first):
            self.overwritten += filter(None, map(self._offsets_met_by, filter(writes, accesses)))

    def is_overwritten(self, offset: int) -> bool:
        return any(offset in offsets for offsets in self.overwritten)

    def _offsets_met_by(self, access: Op) -> range | None:
        """The offsets at which a member would overlap the access. None if that has another anchor."""
        anchor, start = displacement(access.operands[0], self.aliasing.affine)
        end = start + target_of(access.operands[0].type).size
        return range(start - self.width + 1, end) if anchor == self.anchor else None

    def runs(self) -> Iterator[list[Op]]:
        """Cuts the group into runs. Small elements pay only as words, or with no gaps, as pixels have."""
        pointer = self.first.operands[0]
        stride = lane_stride(pointer)
        longest = min(
            longest_run(self.vectors, self.width), max(lane_count(pointer.type), 4) * max(4 // self.width, 1)
        )
        if stride:
            longest = min(longest, abs(stride) // self.width)
        while self.members:
            start = min(self.members)
            length = 1
            while length < longest and start + length * self.width in self.members:
                length += 1
            length = length if length <= 4 else 1 << length.bit_length() - 1
            run = [self.members.pop(start + place * self.width) for place in range(length)]
            if length > 1 and (length * self.width % 4 == 0 or stride == length * self.width):
                yield run


def marked_runs(program: Program) -> dict[Op, list[Op]]:
    """The run that each access is in, once `combine_gathers` has marked them.

    A copy of a loop has the same numbers as the original, so only neighbours are grouped.
    """
    runs: dict[Op, list[Op]] = {}
    for region in regions_within(program.block_body):
        for number, neighbours in groupby(region.ops, lambda op: op.attributes.get("run")):
            run = list(neighbours)
            if number and len(run) > 1 and [op.attributes["place"] for op in run] == list(range(len(run))):
                runs |= dict.fromkeys(run, run)
    return runs
