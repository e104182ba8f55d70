"""Makes the runs that `own_lanes` has marked, with no shuffles.

Each is held as one *whole* vector, in the order of memory: the members of lane 0, then those of lane 1...
"""

from collections.abc import Iterable

from llvmlite import ir

from ....ir.nodes import defined_by
from ..llvm.builder import INT, Values, vector
from ..values.pointers import scaled
from .runs import RunAccess
from .scattered import Positions
from .shuffling import dealt, interleaved


class UnsortedRun(RunAccess):
    """A run whose fast path is one long access, or else a short one for each lane."""

    def emit(self) -> Values:
        if self.writes:
            member = defined_by(self.op.operands[1], "member")
            assert member
            self.whole = self.context.number(member.operands[0])
            return super().emit()
        (whole,) = super().emit()
        self.context.wholes[tuple(member.op.result for member in self.members)] = whole
        return dealt(self.code, whole, len(self.members))  # LLVM drops these, if nothing else wants them.

    def _spaced(self, start: ir.Value, distances: list[int]) -> Values:
        code, count, mask = self.code, len(self.members), self.mask
        if distances != [lane * self.reach for lane in range(self.lanes)]:
            return super()._spaced(start, distances)
        raw = code.at(start, 0, vector(self.type, count * self.lanes))
        if not self.writes:
            return [code.load(raw, align=1)]
        if mask is not None:
            mask = code.permute(mask, [lane for lane in range(self.lanes) for _ in range(count)])
        self.store_lanes(self.whole, raw, mask, self.is_private)
        return []

    def _by_lanes(self, positions: Positions) -> Values:
        if not self.writes or self.mask is None:
            return self._transposing(self.each_pointer(positions))
        code, count = self.code, len(self.members)
        held = code.variable(self.whole)
        subscript_of = code.lane_reader(positions.subscripts)
        with code.for_each_lane(self.context.active_bits(self.op)) as lane:
            own = code.at(code.lane_pointer(held, code.mul(lane, INT(count))), 0, vector(self.type, count))
            place = code.at(
                positions.start, scaled(code, subscript_of(lane), True, positions.scale), own.type.pointee
            )
            code.store(code.load(own, align=1), place, align=1)
        return []

    def _transposing(self, pointers: Iterable[ir.Value], vectors: Values = ()) -> Values:
        """One access at each lane's pointer. There is nothing to transpose."""
        code, count = self.code, len(self.members)
        places = (code.at(pointer, 0, vector(self.type, count)) for pointer in self._looking_ahead(pointers))
        if not self.writes:
            return [code.joined([code.load(place, align=1) for place in places])]
        for lane, place in enumerate(places):
            code.store(code.slice(self.whole, lane * count, count), place, align=1)
        return []

    def _separately(self) -> Values:
        """The slow path takes the members apart."""
        code = self.code
        if not self.writes:
            return [interleaved(code, super()._separately())]
        for member, values in zip(
            self.members, dealt(code, code.opaque(self.whole), len(self.members)), strict=True
        ):
            member.operands = [values]
        return super()._separately()
