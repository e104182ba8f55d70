"""Chooses the quickest way to make the access of a group of lanes, by how those lie in memory.

With `t` for the thread's number:

    a[k]                 uniform          one scalar access
    a[t], a[2 * t]       side by side     one vector access, which takes in any gaps
    a[t * 100]           evenly spaced    one access for each lane, with one guard on the whole range
    a[t / 4], a[t % 4]   in a pattern     a vector access or two, and a fixed shuffle
    a[t ^ j]             a butterfly      one vector access, and a shuffle
    a[b[t] & 31]         in a table       a load of the whole table, and a permute
    a[min(t, n)]         guessed          one vector access, if a test finds the lanes side by side after all
    a[t / 18 * n + t % 18]   in rows      one masked vector access for each row, after such a test
    rows[t / 4][t % 4]   in quads         one load for each four lanes, if a test finds them in one row
    a[b[t]]              anywhere         a gather or a scatter, guarded by one vector comparison

A fast path may load through inactive lanes, but only where that cannot leave the allocation or the margins of
scratch memory. It never writes through one where another core could see it.
"""

from dataclasses import replace
from functools import reduce

from llvmlite import ir

from ....analysis.lane_patterns import stretches, windows
from ....analysis.slices import arithmetic_from
from ....ir.nodes import BLOCK_INDEX, defined_by
from ....ir.products import QUAD
from ....ir.types import lane_count
from ..layout import MARGIN, MOST_LANES
from ..llvm.builder import BIT, BYTES, INT, LONG, Values, element_of, like, steps, vector
from ..values.pointers import Ramp, Term, scaled
from .accesses import is_one_lane
from .gathers import gather_out_of_line, load_each, store_each
from .quads import are_quads, in_quads, load_quads
from .scattered import Positions, ScatteredAccess
from .shuffling import load_windows, store_stretches
from .tables import from_a_table

WIDEST_STRIDE = 4  # Up to this many elements apart, loading the gaps too is quicker than gathering.


class LaneAccess(ScatteredAccess):
    """An access in a kernel that may have lanes."""

    def emit(self) -> Values:
        code, allocation = self.code, self.pointer.allocation
        if not self.lanes:
            return self.uniform()
        if is_one_lane(self.op.mask):
            return self.in_one_lane()
        self.operands = [code.splat(operand, self.lanes) for operand in self.operands]
        if not allocation.differs_by_lane and (ramp := self.pointer.as_ramp(code)):
            return self._evenly_spaced(*ramp)
        spread = self.pointer.as_spread(code) if allocation.has_one_start else None
        if spread and self._suits_vectors(spread[1]):
            return self._in_a_pattern(*spread)
        if allocation.has_one_start and (pair := self._as_butterfly()):
            return self._butterfly(*pair)
        return from_a_table(self) or in_quads(self) or self._scattered()

    def _evenly_spaced(self, first: ir.Value, stride: int) -> Values:
        """An access whose lanes' offsets are `first`, `first + stride` and so on."""
        code, allocation, last = self.code, self.pointer.allocation, self.lanes - 1
        lowest = first if stride >= 0 else code.add(first, LONG(stride * last))
        tests = self.ramp_tests(lowest, abs(stride) * last + self.width)
        is_often_at_an_end = tests and self.mask is not None and self._is_reread(stride)
        if is_often_at_an_end or (tests and self.mask is not None and self._may_overhang(stride)):
            all_inside = reduce(code.and_, tests)
            first, is_inside = code.either(all_inside, lambda: [first, BIT(1)], lambda: self._by_ends(stride))
            tests = [is_inside]
        distance = stride * allocation.row + allocation.pitch
        elements, odd_bytes = divmod(distance, self.width)

        def fast() -> Values:
            start = code.at(allocation.base, scaled(code, first, True, allocation.row))
            if not odd_bytes and (elements == -1 or 0 < elements <= WIDEST_STRIDE):
                return self._side_by_side(start, elements, is_masked=bool(is_often_at_an_end))
            distances = steps(LONG, distance, self.lanes)
            if self.writes and self.mask is not None:
                return self.gather_or_scatter(code.at_each(start, distances))
            if self.context.storage.is_long and not self.writes:
                return [gather_out_of_line(code, code.at_each(start, distances), self.type)]
            pointers = (code.at(start, lane * distance, self.type) for lane in range(self.lanes))
            if self.writes:
                store_each(code, pointers, self.operands[0])
                return []
            return [load_each(code, pointers, self.lanes)]

        return self.guarded(self.pointer, tests, fast, self.stray_lanes)

    def ramp_tests(self, lowest: ir.Value, reach: int, beyond: int = 0) -> list[ir.Value]:
        """The tests that evenly spaced lanes really are so, and lie inside; or none, if that is proved."""
        if self.is_inside:
            return []
        if cut := self.pointer.cut_before_wrapping(self.code, beyond):
            return [self.has_room(cut, lowest, reach)]
        return [self.has_room(self.pointer, lowest, reach), *self.pointer.wrap_tests(self.code, beyond)]

    def _may_overhang(self, stride: int) -> bool:
        """Whether inactive lanes can be outside the array, and yet within the margins of scratch memory."""
        is_shared = self.is_private and self.pointer.allocation.has_one_start
        return is_shared and abs(stride) * (MOST_LANES + 1) <= MARGIN

    def _is_reread(self, stride: int) -> bool:
        """Whether every block reads these same elements, side by side. Such an array is often a short one."""
        is_one_load = abs(stride) == self.width and self.width >= 4 and self.code.vectors.has_masked_loads
        if self.writes or self.is_private or not is_one_load:
            return False
        return not any(arithmetic_from(axis, self.op.operands[0]) for axis in BLOCK_INDEX)

    def _by_ends(self, stride: int) -> Values:
        """Lane 0's offset, and whether the first and the last of the active lanes are inside.

        This second test spares a tile's edge the slow path, which it would otherwise take in every block.
        """
        code, lane = self.code, self.first_lane()
        low = self.pointer.in_lane(code, lane).offset
        zeroth = code.sub(low, code.mul(code.zext(lane, LONG), LONG(stride)))
        high = code.add(zeroth, code.mul(code.zext(self.last_lane(), LONG), LONG(stride)))
        does_not_wrap = code.icmp_signed("==", high, self.pointer.in_lane(code, self.last_lane()).offset)
        are_inside = code.and_(*(self.has_room(self.pointer, end, self.width) for end in (low, high)))
        return [zeroth, code.and_(does_not_wrap, are_inside)]

    def _side_by_side(self, start: ir.Value, stride: int, is_masked: bool = False) -> Values:
        """One wide access, gaps and all. A load reads inactive lanes too, unless it `is_masked`."""
        code = self.code
        if stride > 1 and not self.writes:
            positions = range(0, stride * self.lanes, stride)
            return [
                load_windows(code, code.at(start, 0, self.type), positions, code.vectors.width // self.width)
            ]
        before = self.lanes - 1 if stride < 0 else 0  # How many elements lie below lane 0's.
        places = {before + lane * stride: lane for lane in range(self.lanes)}
        length = max(places) + 1
        if self.is_private and self.pointer.allocation.has_one_start:
            # The margin of scratch memory has room for whole vectors.
            length = 1 << (length - 1).bit_length()
        lanes_at = [places.get(position, self.lanes) for position in range(length)]
        raw = code.at(start, -before * self.width, vector(self.type, len(lanes_at)))
        mask = code.splat(BIT(1), self.lanes) if self.mask is None and stride > 1 else self.mask
        mask = None if mask is None else code.permute(mask, lanes_at)
        if self.writes:
            self.store_lanes(code.permute(self.operands[0], lanes_at), raw, mask, self.is_private)
            return []
        return [code.permute(code.load_lanes(raw, mask if is_masked else None), list(places))]

    def _suits_vectors(self, distances: list[int]) -> bool:
        """Whether lanes that are so many bytes from the first can be reached by a few vector accesses."""
        if any(distance % self.width for distance in distances):
            return False
        positions = [distance // self.width for distance in distances]
        if not self.writes:
            return len(windows(positions, self.code.vectors.width // self.width)) <= self.lanes // 2
        return len(set(positions)) == self.lanes and (
            self.mask is None or len(stretches(positions)) <= self.lanes // 4
        )

    def _in_a_pattern(self, first: ir.Value, distances: list[int]) -> Values:
        """An access whose lanes are at constant distances from the offset `first`."""
        code, positions = self.code, [distance // self.width for distance in distances]

        def fast() -> Values:
            start = code.at(self.pointer.allocation.base, first, self.type)
            if not self.writes and are_quads(positions):
                return [load_quads(code, [code.at(start, far) for far in distances[::QUAD]], self.type)]
            if not self.writes:
                return [load_windows(code, start, positions, code.vectors.width // self.width)]
            store_stretches(code, start, positions, self.operands[0], self.mask, self.is_private)
            return []

        tests = self.ramp_tests(
            code.add(first, LONG(min(distances))), max(distances) - min(distances) + self.width
        )
        return self.guarded(
            self.pointer, tests, fast, self.stray_lanes if self.mask is None else self.anywhere
        )

    def store_lanes(self, values: ir.Value, raw: ir.Value, mask: ir.Value | None, may_rewrite: bool) -> None:
        """Stores the active lanes side by side.

        A masked store is much slower than a plain one on AMD's CPUs, above all if it misses the cache. So we
        first test whether every lane is active.
        """

        def store(mask: ir.Value | None) -> Values:
            self.code.store_lanes(values, raw, mask, may_rewrite)
            return []

        if mask is None or self.mask is None or may_rewrite:
            store(mask)
        else:
            self.code.either(self.code.all(mask), lambda: store(None), lambda: store(mask))

    def _as_butterfly(self) -> tuple[Ramp, ir.Value] | None:
        """The `t` and the `j` of `a[t ^ j]`, as in a bitonic sort, if the access is of that form."""
        step = defined_by(self.op.operands[0], "index")
        flip = defined_by(step.operands[1], "xor") if step else None
        if not flip or len(self.pointer.terms) != 1 or self.pointer.terms[0].scale != self.width:
            return None
        for thread, flips in (flip.operands, flip.operands[::-1]):
            ramp = self.context.lowered(thread)
            is_wide = thread.type.size >= 4 * self.lanes
            if isinstance(ramp, Ramp) and ramp.stride == 1 and is_wide and not lane_count(flips.type):
                return ramp, self.context.number(flips)
        return None

    def _butterfly(self, ramp: Ramp, flips: ir.Value) -> Values:
        """One vector access for `a[t ^ j]`, with a shuffle.

        If the lanes of `t` are one aligned group, so are those of `t ^ j`, in another order.
        """
        code, low_bits = self.code, like(flips, self.lanes - 1)
        group = code.and_(code.xor(ramp.first, flips), code.not_(low_bits))
        (term,) = self.pointer.terms
        first = replace(self.pointer, terms=()).moved(code, group, term.is_signed, term.scale)
        is_aligned = code.is_zero(code.and_(ramp.first, low_bits))
        raw = code.at(first.allocation.base, first.offset, vector(self.type, self.lanes))

        def fast() -> Values:
            if not self.writes:
                return [code.xor_lanes(code.load(raw, align=1), flips)]
            mask = self.mask
            if mask is not None:
                mask = code.nonzero(code.xor_lanes(code.resize(mask, INT, is_signed=True), flips))
            code.store_lanes(code.xor_lanes(self.operands[0], flips), raw, mask, self.is_private)
            return []

        tests = [is_aligned, self.has_room(first, first.offset, self.width * self.lanes)]
        return self.guarded(first, tests, fast, self.stray_lanes)

    def _scattered(self) -> Values:
        """An access whose lanes have no pattern that is known for certain."""
        code, pointer = self.code, self.pointer
        if pointer.allocation.pitch and pointer.as_one_term(code):
            return self.anywhere()
        if not pointer.allocation.has_one_start:
            pointers = code.inttoptr(pointer.addresses(code, self.lanes), vector(BYTES, self.lanes))
            tests = self.bounds_tests(pointer, pointer.offsets(code, self.lanes), self.width)
            return self.guarded(pointer, tests, lambda: self.gather_or_scatter(pointers), self.stray_lanes)
        if (
            "row" in self.op.attributes
            and (positions := self.positions(self.width, False)).scale == self.width
        ):
            return self._in_rows(positions, self.op.attributes["row"])
        if "likely" in self.op.attributes and len(pointer.terms) == 1 and self._is_wide(pointer.terms[0]):
            return self._as_guessed(pointer.terms[0], self.op.attributes["likely"])
        return self.anywhere()

    def _is_wide(self, term: Term) -> bool:
        return not isinstance(term.subscript, Ramp) and element_of(term.subscript).width >= 32

    def _as_guessed(self, term: Term, stride: int) -> Values:
        """Tests whether the lanes are `stride` elements apart, as `guess_strides` expects, and else gathers.

        A clamp moves the lanes at the ends, so the middle one says where the group should start.
        """
        code, pointer = self.code, self.pointer
        starts = code.sub(term.subscript, steps(element_of(term.subscript), stride, self.lanes))
        start = code.lane(starts, INT(self.lanes // 2))
        guess = replace(pointer, terms=(replace(term, subscript=Ramp(start, stride, self.lanes)),))
        offset = guess.in_lane(code, INT(0)).offset
        reach = (stride * (self.lanes - 1) + 1) * self.width
        tests = [code.equal(starts, code.splat(start, self.lanes)), self.has_room(pointer, offset, reach)]
        tests += guess.wrap_tests(code)

        def fast() -> Values:
            first = code.at(pointer.allocation.base, offset, self.type)
            if stride:
                return self._side_by_side(first, stride)
            return [code.splat(code.load(first, align=1), self.lanes)]

        return self.guarded(pointer, tests, fast, self.anywhere, likely=False)

    def _in_rows(self, positions: Positions, row: int) -> Values:
        """Tests whether the lanes are side by side within rows of this length, and else gathers.

        Each row that the group meets has its first lane, its last, or one whose number is a multiple of the
        length. So those lanes say where each row starts, and the lanes that agree take part in its access.
        """
        code, lanes = self.code, self.lanes
        starts = code.sub(positions.subscripts, steps(element_of(positions.subscripts), 1, lanes))
        active = code.splat(BIT(1), lanes) if self.mask is None else self.mask
        samples = [*range(0, lanes, row), *([lanes - 1] if lanes % row else [])]
        rows = {
            start: code.equal(starts, code.splat(start, lanes))
            for start in (code.lane(starts, INT(lane)) for lane in samples)
        }

        def fast() -> Values:
            loaded = None
            for start, agrees in rows.items():
                raw = code.at(
                    positions.start, scaled(code, start, True, self.width), vector(self.type, lanes)
                )
                if self.writes:
                    code.store_lanes(self.operands[0], raw, code.and_(active, agrees), may_rewrite=False)
                else:
                    loaded = code.load_lanes(raw, code.and_(active, agrees), loaded)
            return [] if self.writes else [loaded]

        tests = [reduce(code.or_, rows.values()), *positions.tests]
        return self.guarded(self.pointer, tests, fast, self.anywhere, likely=False)
