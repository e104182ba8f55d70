"""Chooses the quickest way to make an access, by how its lanes lie in memory."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from llvmlite import ir

from ....ir.nodes import defined_by
from ....ir.types import lane_count
from ..emit.code import BIT, BYTE, BYTES, INT, LONG, VOID, Values, element_of, like, steps, vector
from ..layout import MARGIN, MOST_LANES, Worker
from .accesses import Access, is_one_lane
from .gathers import gather, gather_out_of_line, load_each, one_by_one, scatter, store_each
from .pointers import Ramp, Term, scaled

WIDEST_STRIDE = 4  # Up to this many elements apart, loading the gaps too is quicker than gathering.
FARTHEST = 1 << 30  # Elements from a pointer to the start of its array, for a gather to stay in 32 bits.


class Positions(NamedTuple):
    """Each lane is a signed number of `steps` from `start`, and `tests` say which lanes are inside."""

    start: ir.Value
    steps: ir.Value
    step: int  # Bytes.
    tests: list[ir.Value]


class LaneAccess(Access):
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
        if tests and self.mask is not None and self._may_overhang(stride):
            first, is_inside = code.either(
                tests[0], lambda: [first, BIT(1)], lambda: self._by_active_ends(stride), likely=False
            )
            tests = [is_inside]
        distance = stride * allocation.row + allocation.pitch
        elements, odd_bytes = divmod(distance, self.width)

        def fast() -> Values:
            start = code.at(allocation.base, scaled(code, first, True, allocation.row))
            if not odd_bytes and (elements == -1 or 0 < elements <= WIDEST_STRIDE):
                return self._side_by_side(start, elements)
            if self.writes and self.mask is not None:
                return self._gather_or_scatter(code.at_each(start, steps(LONG, distance, self.lanes)))
            if self.context.storage.is_long and not self.writes:
                return [
                    gather_out_of_line(
                        code, code.at_each(start, steps(LONG, distance, self.lanes)), self.type
                    )
                ]
            pointers = (code.at(start, k * distance, self.type) for k in range(self.lanes))
            if self.writes:
                store_each(code, pointers, self.operands[0])
                return []
            return [load_each(code, pointers, self.lanes)]

        return self._guarded(self.place, tests, fast, self._stray_lanes)

    def _may_overhang(self, stride: int) -> bool:
        """Whether inactive lanes can be outside the array, and yet within the margins of scratch memory."""
        is_shared = self.is_private and self.place.allocation.has_one_start
        return is_shared and abs(stride) * (MOST_LANES + 1) <= MARGIN

    def _by_active_ends(self, stride: int) -> Values:
        """Lane 0's offset, and whether the active lanes are inside. A tile's edge is met in every block."""
        code, lane = self.code, self._first_lane()
        low = self.place.in_lane(code, lane).offset
        zeroth = code.sub(low, code.mul(code.zext(lane, LONG), LONG(stride)))
        high = code.add(zeroth, code.mul(code.zext(self._last_lane(), LONG), LONG(stride)))
        return [zeroth, code.and_(*(self._has_room(self.place, each, self.width) for each in (low, high)))]

    def _side_by_side(self, start: ir.Value, stride: int) -> Values:
        """One wide access, which takes in any gaps between the lanes' elements."""
        code, before = self.code, (self.lanes - 1) * (stride < 0)
        positions = {before + lane * stride: lane for lane in range(self.lanes)}
        lanes_at = [positions.get(position, self.lanes) for position in range(max(positions) + 1)]
        pointer = code.at(start, -before * self.width, vector(self.type, len(lanes_at)))
        mask = code.splat(BIT(1), self.lanes) if self.mask is None and stride > 1 else self.mask
        mask = None if mask is None else code.permute(mask, lanes_at)
        if self.writes:
            self._store_lanes(code.permute(self.operands[0], lanes_at), pointer, mask, self.is_private)
            return []
        return [code.permute(code.load(pointer, align=1), list(positions))]

    def _store_lanes(
        self, values: ir.Value, pointer: ir.Value, mask: ir.Value | None, may_rewrite: bool
    ) -> None:
        """Without mask registers, a masked store takes ten times as long as a plain one."""

        def store(mask: ir.Value | None) -> Values:
            self.code.store_lanes(values, pointer, mask, may_rewrite)
            return []

        if mask is None or self.mask is None or may_rewrite or self.code.has_masks:
            store(mask)
        else:
            self.code.either(self.code.all(mask), lambda: store(None), lambda: store(mask), likely=False)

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
                return [code.flipped(code.load(pointer, align=1), flips)]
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
                return self._side_by_side(first, stride)
            return [code.splat(code.load(first, align=1), self.lanes)]

        return self._guarded(place, tests, fast, self._anywhere, likely=False)

    def _positions(self, reach: int) -> Positions:
        """Where the lanes are, for accesses of `reach` bytes."""
        code, place, allocation = self.code, self.place, self.place.allocation
        term = place.as_one_term(code)
        if not term or not term.scale:
            offsets = place.offsets(code, self.lanes)
            if not self.is_inside:
                offsets = self._where_active(offsets)
            return Positions(allocation.base, offsets, 1, self._inside(place, offsets, reach))
        if self.is_inside and term.is_signed:
            return Positions(code.at(allocation.base, place.offset), term.subscript, term.scale, [])

        # The subscript can stay in 32 bits, counted from the lowest that is inside.
        scale = LONG(term.scale)
        downward = code.mul(code.lshr(place.offset, LONG(63)), LONG(term.scale - 1))
        before = code.sdiv(code.sub(place.offset, downward), scale)
        before = code.elementwise(
            "smax", code.elementwise("smin", before, LONG(FARTHEST * term.is_signed)), LONG(-FARTHEST)
        )
        lowest = code.sub(place.offset, code.mul(before, scale))
        room = code.elementwise("usub.sat", code.add(allocation.size, scale), LONG(reach))
        count = code.udiv(code.elementwise("usub.sat", room, lowest), scale)
        unwrapped = code.add(code.elementwise("smin", before, LONG(0)), LONG((1 << 31) - 1))
        count = code.trunc(code.smaller(count, unwrapped), INT)
        steps = self._where_active(code.add(term.subscript, code.splat(code.trunc(before, INT), self.lanes)))
        tests = [code.icmp_unsigned("<", steps, code.splat(count, self.lanes))]
        return Positions(code.at(allocation.base, lowest), steps, term.scale, tests)

    def _where_active(self, numbers: ir.Value) -> ir.Value:
        return numbers if self.mask is None else self.code.select(self.mask, numbers, like(numbers, 0))

    def _guarded_in_all_lanes(
        self, positions: Positions, fast: Callable[[], Values], slow: Callable[[], Values]
    ) -> Values:
        """Inactive lanes have been pointed at the start, so that they can load like the others."""
        return self._guarded(self.place, list(map(self.code.all, positions.tests)), fast, slow)

    def _anywhere(self) -> Values:
        code, positions = self.code, self._positions(self.width)

        def fast() -> Values:
            start = code.at(positions.start, 0, ir.ArrayType(BYTE, positions.step))
            if self.context.program.vectors.has_gathers and self.width >= 4:
                return self._gather_or_scatter(code.at_each(start, positions.steps))
            if self.context.storage.is_long and not self.writes:
                return [gather_out_of_line(code, code.at_each(start, positions.steps), self.type)]
            if not self.writes:
                return [load_each(code, self._each_pointer(positions), self.lanes)]
            steps, values = map(self._as_the_last_active, (positions.steps, self.operands[0]))
            store_each(code, self._each_pointer(positions._replace(steps=steps)), values)
            return []

        return self._guarded_in_all_lanes(positions, fast, self._stray_lanes)

    def _each_pointer(self, positions: Positions) -> Iterator[ir.Value]:
        code, (start, steps, step, _) = self.code, positions
        return (code.at(start, scaled(code, each, True, step), self.type) for each in one_by_one(code, steps))

    def _as_the_last_active(self, numbers: ir.Value) -> ir.Value:
        """An inactive lane repeats the last active one's store, where a branch could not be predicted."""
        if self.mask is None:
            return numbers
        return self.code.select(
            self.mask, numbers, self.code.splat(self.code.lane(numbers, self._last_lane()), self.lanes)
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
