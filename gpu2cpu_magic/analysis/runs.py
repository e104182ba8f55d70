"""Finds *runs*: loads, or stores, in which each lane reaches neighbouring elements of its own."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from ..ir.nodes import Op, Value, defined_by
from ..ir.operations import POINTER_STEPS, Effect, effects
from ..ir.types import BOOL, Scalar, lane_count, target_of
from .affine import displacement, lane_stride
from .aliasing import Conflicts, accesses_in, writes
from .points_to import Unknown

LONGEST_RUN = 4  # Elements.
MOST_GROUPS = 16  # That wait for more members.


def runs_in(ops: list[Op], conflicts: Conflicts) -> Iterator[list[Op]]:
    """Each is in order of address. Its loads can all be made with the first, or its stores with the last."""
    groups: dict[Hashable, _Group] = {}
    for op in ops:
        is_opaque = op.code not in ("prefetch", "put") and effects([op]) & ~(
            Effect.READS | Effect.WRITES | Effect.OWN
        )
        accesses = accesses_in([op])
        for key, group in list(groups.items()):
            if is_opaque or any(
                each.code == "atomic" or group.is_ended_by(each, conflicts) for each in accesses
            ):
                yield from groups.pop(key).runs()
            elif not writes(group.first):
                for store in filter(writes, accesses):
                    group.note(store)
        if may_be_in_a_run(op, conflicts):
            anchor, distance = displacement(op.operands[0])
            key = (anchor, op.code, target_of(op.operands[0].type), op.mask, op.attributes.get("ahead"))
            if key in groups and groups[key].is_rewritten(distance):
                yield from groups.pop(key).runs()
            if key not in groups:
                held_back = [
                    each for group in groups.values() for each in group.members.values() if writes(each)
                ]
                groups[key] = _Group(op)
                for store in held_back if op.code == "load" else ():  # They may yet move past this load.
                    groups[key].note(store)
            groups[key].members.setdefault(distance, op)
            if len(groups) > MOST_GROUPS:
                yield from groups.pop(next(iter(groups))).runs()
    for group in groups.values():
        yield from group.runs()


def may_be_in_a_run(op: Op, conflicts: Conflicts) -> bool:
    """Whether its lanes are in one array, and not side by side."""
    if op.code not in ("load", "store") or op.detail or "likely" in op.attributes:
        return False
    pointer = op.operands[0]
    element, stride = target_of(pointer.type), lane_stride(pointer)
    if not isinstance(element, Scalar) or element is BOOL:
        return False
    array = conflicts.origins.only(pointer)
    while step := defined_by(pointer, *POINTER_STEPS):
        pointer = step.operands[0]
    is_own = isinstance(array, Value) and bool(array.op)
    has_one_start = not lane_count(pointer.type) or not (is_own or array is Unknown.ANYWHERE)
    return has_one_start and (element.size >= 4 if stride is None else stride > element.size)


@dataclass(slots=True)
class _Group:
    """Accesses that differ only by their displacements. `stored` has what was written among the loads."""

    first: Op
    members: dict[int, Op] = field(default_factory=dict)
    stored: list[range] = field(default_factory=list)

    @property
    def width(self) -> int:
        return target_of(self.first.operands[0].type).size

    def is_ended_by(self, access: Op, conflicts: Conflicts) -> bool:
        """Whether later members cannot be made together with those so far."""
        ours, theirs = self.first.operands[0], access.operands[0]
        if not (writes(access) or writes(self.first)) or not conflicts.may_overlap(ours, theirs):
            return False
        if displacement(theirs)[0] != displacement(ours)[0]:
            return True
        return writes(self.first) and any(each in self._met_by(access) for each in self.members)

    def note(self, store: Op) -> None:
        if displacement(store.operands[0])[0] == displacement(self.first.operands[0])[0]:
            self.stored.append(self._met_by(store))

    def _met_by(self, access: Op) -> range:
        """The displacements of the members that would overlap an access with the same anchor."""
        start = displacement(access.operands[0])[1]
        return range(start - self.width + 1, start + target_of(access.operands[0].type).size)

    def is_rewritten(self, distance: int) -> bool:
        return any(distance in each for each in self.stored)

    def runs(self) -> Iterator[list[Op]]:
        """Small elements pay only if they leave no gaps, as the colours of a pixel do."""
        stride, width = lane_stride(self.first.operands[0]), self.width
        longest = min(LONGEST_RUN, stride // width) if stride else LONGEST_RUN
        while self.members:
            first, run = min(self.members), list[Op]()
            while len(run) < longest and first + len(run) * width in self.members:
                run.append(self.members.pop(first + len(run) * width))
            if len(run) > 1 and (width >= 4 or stride == len(run) * width):
                yield run
