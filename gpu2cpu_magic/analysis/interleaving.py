"""Finds the arrays whose copies, one for each lane, can be *interleaved*: element 0 of all, then element 1...

The lanes of `v[k]` are then side by side, and one vector load gets them. That is possible if every access has
one width, every pointer moves by whole elements, and the code never looks at an address.
"""

from collections import defaultdict

from ..ir.nodes import Program, Value
from ..ir.operations import POINTER_STEPS, accesses_memory
from ..ir.types import Struct, is_pointer, target_of
from .points_to import Origin, PointsTo


def canonical(origin: Origin) -> Origin:
    """One name for an allocation. Each thread loop has its own `own` operation for the same slots."""
    if isinstance(origin, Value) and origin.op and origin.op.code == "own":
        assert isinstance(origin.op.operands[0], Value)
        return origin.op.operands[0]
    return origin


class Interleaving:
    def __init__(self, program: Program, points_to: PointsTo) -> None:
        self.program, self.points_to = program, points_to
        self._widths, self._distances = self._access_patterns()

    def width_of(self, origin: Origin) -> int:
        """The width of an array's elements if they can be interleaved with those of its copies, else 0."""
        widths, distances = self._widths[canonical(origin)], self._distances[canonical(origin)]
        width = min(widths) if len(widths) == 1 else 0
        return width if width and all(distance % width == 0 for distance in distances) else 0

    def _access_patterns(self) -> tuple[dict[Origin, set[int]], dict[Origin, set[int]]]:
        """How wide each allocation's accesses are, and how far its pointers step.

        A width of 0 says that the code looks at an address, or mixes it with those of other allocations.
        """
        widths, distances = defaultdict[Origin, set[int]](set), defaultdict[Origin, set[int]](set)
        for op in self.program.walk():
            parameters = [parameter for region in op.regions for parameter in region.parameters]
            for origins in map(self.points_to.of, (*op.results, *parameters)):
                if len(origins) > 1:
                    for origin in origins:
                        widths[canonical(origin)].add(0)
            for position, pointer in enumerate(op.operands):
                if not is_pointer(pointer.type):
                    continue
                target = target_of(pointer.type)
                for origin in map(canonical, self.points_to.of(pointer)):
                    if accesses_memory(op) and position == 0:
                        widths[origin].add(target.size)
                    elif op.code == "field" and isinstance(target, Struct):
                        distances[origin].add(target.fields[op.detail].offset)
                    elif op.code == "index":
                        distances[origin].add(target.size)
                    elif op.code not in (*POINTER_STEPS, "yield", "while", "select", "put", "inside"):
                        widths[origin].add(0)
        return widths, distances
