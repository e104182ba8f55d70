"""Makes and guards an access whose lanes may lie anywhere. The quicker ways fall back on this one."""

from collections.abc import Iterator
from typing import NamedTuple

from llvmlite import ir

from ..layout import Worker
from ..llvm.builder import BYTE, INT, LONG, Side, Values, element_of, like, steps, vector
from ..values.pointers import FatPointer, scaled
from .accesses import GuardedAccess
from .gathers import gather, gather_out_of_line, load_each, one_by_one, scatter, store_each

FARTHEST = 1 << 30  # Elements from a pointer to the start of its array, for a gather to stay in 32 bits.


class Positions(NamedTuple):
    """Each lane is `subscripts[lane] * scale` bytes from `start`, and `tests` say which lanes are inside."""

    start: ir.Value
    subscripts: ir.Value
    scale: int
    tests: list[ir.Value]


class ScatteredAccess(GuardedAccess):
    """An access with lanes, of whose places nothing is assumed."""

    def positions(
        self, reach: int, moves_inactive: bool = True, pointer: FatPointer | None = None
    ) -> Positions:
        """Where the lanes are, and which are inside, for accesses of `reach` bytes.

        A register holds twice as many 32-bit subscripts as 64-bit offsets, so `p[i]` keeps `i` in 32 bits
        where it can. If `p` is `before` elements into an array that has room for `count`, the test is then
        `(unsigned)(i + before) < count`. All but that sum and comparison is the same for every lane.
        """
        code, pointer, allocation = self.code, pointer or self.pointer, self.pointer.allocation
        term = pointer.as_one_term(code, self.is_inside and self.context.storage.is_fixed(self.op))
        if not term or not term.scale:
            offsets = pointer.offsets(code, self.lanes)
            if moves_inactive and not self.is_inside:
                offsets = self._where_active(offsets)
            return Positions(allocation.base, offsets, 1, self.bounds_tests(pointer, offsets, reach))
        if self.is_inside and term.is_signed:
            return Positions(code.at(allocation.base, pointer.offset), term.subscript, term.scale, [])

        scale = LONG(term.scale)
        downward = code.mul(code.lshr(pointer.offset, LONG(63)), LONG(term.scale - 1))
        before = code.sdiv(code.sub(pointer.offset, downward), scale)  # This rounds down.
        before = code.elementwise("smin", before, LONG(FARTHEST if term.is_signed else 0))
        before = code.elementwise("smax", before, LONG(-FARTHEST))
        lowest = code.sub(pointer.offset, code.mul(before, scale))
        room = code.elementwise("usub.sat", code.add(allocation.size, scale), LONG(reach))
        count = code.udiv(code.elementwise("usub.sat", room, lowest), scale)
        unwrapped = code.add(code.elementwise("smin", before, LONG(0)), LONG((1 << 31) - 1))
        count = code.trunc(code.smaller(count, unwrapped), INT)
        subscripts = code.add(term.subscript, code.splat(code.trunc(before, INT), self.lanes))
        subscripts = self._where_active(subscripts) if moves_inactive else subscripts
        tests = [code.below(subscripts, code.splat(count, self.lanes))]
        return Positions(code.at(allocation.base, lowest), subscripts, term.scale, tests)

    def _where_active(self, numbers: ir.Value) -> ir.Value:
        """Points the inactive lanes at the array's start, so that they can load too, with no branch."""
        return numbers if self.mask is None else self.code.select(self.mask, numbers, like(numbers, 0))

    def guarded_in_all_lanes(self, positions: Positions, fast: Side, slow: Side, *tests: ir.Value) -> Values:
        """Like `guarded`, but the inactive lanes must be inside too, as a gather loads through them."""
        return self.guarded(self.pointer, [*map(self.code.all, positions.tests), *tests], fast, slow)

    def anywhere(self, is_rare: bool = False) -> Values:
        """A gather or a scatter within one array."""
        code, positions = self.code, self.positions(self.width)
        if self.pointer.allocation.pitch:
            positions = self._in_own_copies(positions)

        def fast() -> Values:
            start = code.at(positions.start, 0, ir.ArrayType(BYTE, positions.scale))
            if self.context.program.vectors.has_gathers and self.width >= 4:
                return self.gather_or_scatter(code.at_each(start, positions.subscripts))
            if (is_rare or self.context.storage.is_long) and not self.writes:
                return [gather_out_of_line(code, code.at_each(start, positions.subscripts), self.type)]
            if not self.writes:
                return [load_each(code, self.each_pointer(positions), self.lanes)]
            subscripts, values = map(self.as_the_last_active, (positions.subscripts, self.operands[0]))
            store_each(code, self.each_pointer(positions._replace(subscripts=subscripts)), values)
            return []

        return self.guarded_in_all_lanes(positions, fast, self.stray_lanes)

    def _in_own_copies(self, positions: Positions) -> Positions:
        """Turns positions within an array into bytes, where each lane has a copy of that array."""
        code, allocation = self.code, self.pointer.allocation
        offset = code.sub(code.address(positions.start), code.address(allocation.base))
        start = code.at(allocation.base, code.mul(offset, LONG(allocation.row)))
        within = code.mul(positions.subscripts, like(positions.subscripts, positions.scale * allocation.row))
        subscripts = code.add(within, steps(element_of(within), allocation.pitch, self.lanes))
        return Positions(start, subscripts, 1, positions.tests)

    def each_pointer(self, positions: Positions) -> Iterator[ir.Value]:
        code = self.code
        start = code.opaque(code.address(positions.start))  # Or LLVM adds its parts up again for each lane.
        for subscript in one_by_one(code, positions.subscripts):
            yield code.at(start, scaled(code, subscript, True, positions.scale), self.type)

    def as_the_last_active(self, numbers: ir.Value) -> ir.Value:
        """Gives the inactive lanes the last active lane's number.

        They then repeat its store, which does no harm, where a branch round each could not be predicted.
        """
        if self.mask is None:
            return numbers
        last = self.code.lane(numbers, self.last_lane())
        return self.code.select(self.mask, numbers, self.code.splat(last, self.lanes))

    def gather_or_scatter(self, pointers: ir.Value) -> Values:
        if self.writes:
            scatter(self.code, pointers, self.operands[0], self.mask)
            return []
        return [gather(self.code, pointers, self.type, self.mask)]

    def stray_lanes(self) -> Values:
        """The slow path, which hands the lanes' offsets and data to a routine through the worker's record."""
        if not self.pointer.allocation.has_one_start:
            return self.lane_by_lane()
        return self.strays_at(
            self.pointer.pinned(self.code).offsets(self.code, self.lanes), self.site, self.operands
        )

    def strays_at(self, offsets: ir.Value, site: ir.Value, operands: Values) -> Values:
        """The slow path of this access or one like it, whose lanes are at these offsets."""
        code, worker = self.code, self.context.worker
        code.write(worker, Worker.OFFSETS, offsets)
        for operand in operands:
            code.write(worker, Worker.DATA, operand)
        _, *arguments = self.stray_arguments(self.pointer.allocation, self.context.culprit(self.op))
        self.context.call_slow_path("stray_lanes", site, *arguments, self.context.active_bits(self.op))
        return [] if self.writes else [code.read(worker, Worker.DATA, vector(self.type, self.lanes))]
