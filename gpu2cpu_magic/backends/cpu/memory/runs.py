"""Makes the loads or the stores of a run together: see the pass `combine_gathers`."""

from llvmlite import ir

from ....ir.nodes import Op
from ..emit.code import LONG, Values, steps, vector
from ..emit.context import Context
from .gathers import joined, load_runs, store_runs
from .lane_accesses import LaneAccess, Positions


class Run(LaneAccess):
    """As an access it is the run's first, which has the lowest address."""

    def __init__(self, context: Context, ops: list[Op]) -> None:
        super().__init__(context, ops[0])
        self.others = [LaneAccess(context, op) for op in ops[1:]]
        self.members, self.length = [self, *self.others], len(ops)
        self.is_inside = all(each.is_inside for each in self.members)
        for member in self.members:
            member.operands = [self.code.splat(each, self.lanes) for each in member.operands]

    def run(self) -> Values:
        code, reach = self.code, self.length * self.width
        if not self.place.allocation.has_one_start:
            return self._separately()
        if ramp := self.place.as_ramp(code):
            first, stride = ramp
            tests = self._inside(self.place, first, stride * (self.lanes - 1) + reach)
            start = code.at(self.place.allocation.base, first, self.type)
            return self._guarded(self.place, tests, lambda: self._from(start, stride), self._separately)
        positions = self._positions(reach)
        return self._guarded_in_all_lanes(positions, lambda: self._by_lanes(positions), self._separately)

    def _separately(self) -> Values:
        """Masked lanes may overhang a shared array in every block, so that must be quick too."""
        has_edges = self.is_private and self.mask is not None
        one = LaneAccess.run if has_edges else LaneAccess._stray_lanes
        return [each for member in self.members for each in one(member)]

    def _from(self, start: ir.Value, stride: int) -> Values:
        """Four words for each lane are quicker to turn over in squares than to sort."""
        code = self.code
        if stride == self.length * self.width and (self.length < 4 or self.width < 4):
            return self._without_gaps(start)
        if self.writes and self.mask is not None:
            return self._by_lanes(Positions(start, steps(LONG, stride, self.lanes), 1, []))
        pointers = (code.at(start, lane * stride, self.type) for lane in range(self.lanes))
        if not self.writes:
            return load_runs(code, pointers, self.length)
        store_runs(code, pointers, [each.operands[0] for each in self.members])
        return []

    def _without_gaps(self, start: ir.Value) -> Values:
        code, length, count = self.code, self.length, self.length * self.lanes
        pointer = code.at(start, 0, vector(self.type, count))
        if not self.writes:
            whole = code.load(pointer, align=1)
            return [code.permute(whole, list(range(place, count, length))) for place in range(length)]
        vectors = [each.operands[0] for each in self.members]
        whole = joined(code, vectors + vectors[-1:] * (length == 3))
        values = code.permute(whole, [each % length * self.lanes + each // length for each in range(count)])
        mask = (
            None if self.mask is None else code.permute(self.mask, [each // length for each in range(count)])
        )
        self._store_lanes(values, pointer, mask, self.is_private)
        return []

    def _by_lanes(self, positions: Positions) -> Values:
        if not self.writes:
            return load_runs(self.code, self._each_pointer(positions), self.length)
        vectors = [self._as_the_last_active(each.operands[0]) for each in self.members]
        positions = positions._replace(steps=self._as_the_last_active(positions.steps))
        store_runs(self.code, self._each_pointer(positions), vectors)
        return []
