"""Chooses the quickest way to make an access, by how its lanes lie in memory."""

from dataclasses import replace

from llvmlite import ir

from ...ir.nodes import Op, defined_by
from ...ir.types import BOOL, is_pointer, lane_count, scalar_of
from .accesses import Access, find, is_one_lane
from .code import (
    BIT,
    BYTE,
    BYTES,
    INT,
    LONG,
    VOID,
    Values,
    element_of,
    like,
    steps,
    vector,
)
from .context import Context, Held
from .gathers import gather, load_runs, one_by_one, scatter
from .layout import Worker
from .pointers import Ramp, Term, scaled

WIDEST_STRIDE = 4  # Up to this many elements apart, loading the gaps too is quicker than gathering.


def access(context: Context, op: Op) -> Held | None:
    if run := context.storage.runs.get(op):
        if op is run[0]:
            together = _LaneAccess(context, op).together_with(run)
            for member, result in zip(run, together, strict=True):
                context.define(member.result, result)
        return None
    results = _LaneAccess(context, op).run()
    if not op.results:
        return None
    if is_pointer(op.result.type):
        return find(context, results[0])
    return context.code.nonzero(results[0]) if scalar_of(op.result.type) is BOOL else results[0]


class _LaneAccess(Access):
    def run(self) -> Values:
        code, allocation = self.code, self.place.allocation
        if self.op.code == "atomic" and self.context.lanes:
            return self._atomics()
        if not self.lanes:
            return self._in_one_place()
        if is_one_lane(self.op.mask):
            return self._in_one_lane()
        self.operands = [code.splat(each, self.lanes) for each in self.operands]
        if not allocation.differs_by_lane and (ramp := self.place.as_ramp(code)):
            return self._evenly_spaced(*ramp)
        if allocation.has_one_start and (pair := self._as_butterfly()):
            return self._butterfly(*pair)
        return self._scattered()

    def _evenly_spaced(self, first: ir.Value, stride: int) -> Values:
        code, allocation, last = self.code, self.place.allocation, self.lanes - 1
        lowest = first if stride >= 0 else code.add(first, LONG(stride * last))
        tests = self._inside(self.place, lowest, abs(stride) * last + self.width)
        distance = stride * allocation.row + allocation.pitch

        elements, odd_bytes = divmod(distance, self.width)
        is_close = not odd_bytes and (elements == -1 or 0 < elements <= WIDEST_STRIDE)

        def fast() -> Values:
            start = code.at(allocation.base, scaled(code, first, True, allocation.row))
            if is_close:
                return self._side_by_side(start, elements, are_all_inside=True)
            if self.writes:
                return self._gather_or_scatter(code.at_each(start, steps(LONG, distance, self.lanes)))
            return [code.load_each([code.at(start, k * distance, self.type) for k in range(self.lanes)])]

        def at_an_edge() -> Values:
            """A tile's edge is met in every block. The lanes that overhang it are usually masked off."""
            lane = code.zext(self._first_lane(), LONG)
            low = self.place.in_lane(code, self._first_lane()).offset
            zeroth = code.sub(low, code.mul(lane, LONG(stride)))
            high = code.add(zeroth, code.mul(code.zext(self._last_lane(), LONG), LONG(stride)))
            ends = [*self._inside(self.place, low, self.width), *self._inside(self.place, high, self.width)]
            start = code.at(allocation.base, zeroth)
            return self._guarded(
                self.place, ends, lambda: self._side_by_side(start, elements), self._stray_lanes
            )

        has_edges = is_close and self.mask is not None and self.is_private and not allocation.pitch
        return self._guarded(self.place, tests, fast, at_an_edge if has_edges else self._stray_lanes)

    def _side_by_side(self, start: ir.Value, stride: int, are_all_inside: bool = False) -> Values:
        """One wide access, which takes in any gaps between the lanes' elements."""
        code, before = self.code, (self.lanes - 1) * (stride < 0)
        positions = {before + lane * stride: lane for lane in range(self.lanes)}
        lanes_at = [positions.get(position, self.lanes) for position in range(max(positions) + 1)]
        pointer = code.at(start, -before * self.width, vector(self.type, len(lanes_at)))
        mask = code.splat(BIT(1), self.lanes) if self.mask is None and stride > 1 else self.mask
        mask = None if mask is None else code.permute(mask, lanes_at)
        if self.writes:
            may_rewrite = self.is_private and are_all_inside
            code.store_lanes(code.permute(self.operands[0], lanes_at), pointer, mask, may_rewrite)
            return []
        return [code.permute(code.load_lanes(pointer, None if are_all_inside else mask), list(positions))]

    def _as_butterfly(self) -> tuple[Ramp, ir.Value] | None:
        """The `t` and the `j` of `a[t ^ j]`."""
        step = defined_by(self.op.operands[0], "index")
        flip = defined_by(step.operands[1], "xor") if step else None
        if not flip or len(self.place.terms) != 1 or self.place.terms[0].scale != self.width:
            return None
        for one, other in (flip.operands, flip.operands[::-1]):
            ramp = self.context.held(one)
            if (
                isinstance(ramp, Ramp)
                and ramp.stride == 1
                and not lane_count(other.type)
                and one.type.size >= 4 * self.lanes
            ):
                return ramp, self.context.number(other)
        return None

    def _butterfly(self, ramp: Ramp, flips: ir.Value) -> Values:
        """If the lanes of `t` are one aligned group, so are those of `t ^ j`, in another order."""
        code, low_bits = self.code, like(flips, self.lanes - 1)
        group = code.and_(code.xor(ramp.first, flips), code.not_(low_bits))
        first = replace(self.place, terms=()).moved(code, group, self.place.terms[0].is_signed, self.width)
        is_aligned = code.not_(code.nonzero(code.and_(ramp.first, low_bits)))
        pointer = code.at(first.allocation.base, first.offset, vector(self.type, self.lanes))

        def fast() -> Values:
            if not self.writes:
                return [code.flipped(code.load_lanes(pointer, None), flips)]
            mask = (
                None
                if self.mask is None
                else code.nonzero(code.flipped(code.resize(self.mask, INT, True), flips))
            )
            code.store_lanes(code.flipped(self.operands[0], flips), pointer, mask, self.is_private)
            return []

        return self._guarded(
            first,
            [is_aligned, self._has_room(first, first.offset, self.width * self.lanes)],
            fast,
            self._stray_lanes,
        )

    def _scattered(self) -> Values:
        code, place = self.code, self.place
        if not place.allocation.has_one_start:
            pointers = code.inttoptr(place.addresses(code, self.lanes), vector(BYTES, self.lanes))
            tests = self._inside(place, place.offsets(code, self.lanes), self.width)
            return self._guarded(place, tests, lambda: self._gather_or_scatter(pointers), self._stray_lanes)
        if "likely" in self.op.attributes and len(place.terms) == 1 and self._is_wide(place.terms[0]):
            return self._as_guessed(place.terms[0], self.op.attributes["likely"])
        return self._anywhere()

    def _is_wide(self, term: Term) -> bool:
        return not isinstance(term.subscript, Ramp) and element_of(term.subscript).width >= 32

    def _as_guessed(self, term: Term, stride: int) -> Values:
        """Clamps move the lanes at the ends, so the middle one says where the group should start."""
        code, place = self.code, self.place
        starts = code.sub(term.subscript, steps(element_of(term.subscript), stride, self.lanes))
        start = code.lane(starts, INT(self.lanes // 2))
        offset = replace(place, terms=()).moved(code, start, term.is_signed, term.scale).offset
        reach = (stride * (self.lanes - 1) + 1) * self.width
        tests = [
            code.icmp_unsigned("==", starts, code.splat(start, self.lanes)),
            self._has_room(place, offset, reach),
        ]

        def fast() -> Values:
            first = code.at(place.allocation.base, offset, self.type)
            if stride:
                return self._side_by_side(first, stride, are_all_inside=True)
            return [code.splat(code.load(first, align=1), self.lanes)]

        return self._guarded(place, tests, fast, self._anywhere, likely=False)

    def _positions(self, reach: int) -> tuple[ir.Value, ir.Value, int, list[ir.Value]]:
        """A start, each lane's number of steps from it, the bytes in a step, and the test of all that."""
        code, place, allocation = self.code, self.place, self.place.allocation
        term = place.terms[0] if len(place.terms) == 1 else None
        if (
            not term
            or not self._is_wide(term)
            or element_of(term.subscript) != INT
            or not term.scale
            or not (place.is_at_start or (self.is_inside and term.is_signed))
        ):
            offsets = place.offsets(code, self.lanes)
            return allocation.base, offsets, 1, self._inside(place, offsets, reach)
        start = code.at(allocation.base, place.offset)
        if self.is_inside and term.is_signed:
            return start, term.subscript, term.scale, []
        # `a[i]` can stay in 32 bits.
        room = code.elementwise("usub.sat", code.add(allocation.size, LONG(term.scale)), LONG(reach))
        count = code.trunc(code.smaller(code.udiv(room, LONG(term.scale)), LONG(1 << 31)), INT)
        tests = [code.icmp_unsigned("<", term.subscript, code.splat(count, self.lanes))]
        return start, term.subscript, term.scale, [] if self.is_inside else tests

    def _anywhere(self) -> Values:
        code, (start, positions, step, tests) = self.code, self._positions(self.width)

        def fast() -> Values:
            return self._gather_or_scatter(
                code.at_each(code.at(start, 0, ir.ArrayType(BYTE, step)), positions)
            )

        return self._guarded(self.place, tests, fast, self._stray_lanes)

    def _each_pointer(self, start: ir.Value, positions: ir.Value, step: int) -> list[ir.Value]:
        """An inactive lane points where the first active one does."""
        code = self.code
        if self.mask is not None:
            spare = code.splat(code.lane(positions, self._first_lane()), self.lanes)
            positions = code.select(self.mask, positions, spare)
        return [
            code.at(start, scaled(code, each, True, step), self.type) for each in one_by_one(code, positions)
        ]

    def together_with(self, run: list[Op]) -> Values:
        """What each gather of a run gives. This one has the lowest address."""
        code = self.code

        def separately() -> Values:
            return [_LaneAccess(self.context, op)._stray_lanes()[0] for op in run]

        if not self.place.allocation.has_one_start:
            return separately()
        self.is_inside = False
        start, positions, step, tests = self._positions(len(run) * self.width)
        return self._guarded(
            self.place,
            tests,
            lambda: load_runs(code, self._each_pointer(start, positions, step), len(run)),
            separately,
        )

    def _gather_or_scatter(self, pointers: ir.Value) -> Values:
        if self.writes:
            scatter(self.code, pointers, self.operands[0], self.mask)
            return []
        return [gather(self.code, pointers, self.type, self.mask)]

    def _stray_lanes(self) -> Values:
        code, worker, allocation = self.code, self.context.worker, self.place.allocation
        if not allocation.has_one_start:
            return self._lane_by_lane()
        code.write(worker, Worker.OFFSETS, self.place.offsets(code, self.lanes))
        for operand in self.operands:
            code.write(worker, Worker.DATA, operand)
        arguments = self._stray_arguments(allocation, code.zext(self.context.rank, LONG))
        arguments.append(self.context.active_bits(self.op))
        code.declared("gpu2cpu.stray_lanes", VOID, arguments, "cold nounwind")
        return [] if self.writes else [code.read(worker, Worker.DATA, vector(self.type, self.lanes))]
