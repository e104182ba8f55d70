"""Makes the atomic updates of a group of lanes, under one guard if they are all in one array."""

from functools import partial

from llvmlite import ir

from ....analysis.affine import lane_stride
from ..llvm.builder import BYTE, INT, Values, vector
from .accesses import is_one_lane
from .atomics import AtomicUpdater
from .lane_accesses import LaneAccess
from .scattered import Positions


class LaneAtomic(LaneAccess):
    """An atomic in a kernel that may have lanes."""

    def emit(self) -> Values:
        pointer = self.pointer
        if not self.context.lanes or (self.lanes and is_one_lane(self.op.mask)):
            return super().emit()
        if not self.has_one_guard():
            return self.lane_by_lane()

        start, tests = self.aligned_start()
        bits = self.context.active_bits(self.op)
        if not self.lanes:
            tests += self.bounds_tests(pointer, pointer.offset, self.width)
            update = partial(
                AtomicUpdater.all_in_one_place,
                pointer=start,
                operands=self.operands,
                bits=bits,
                lanes=self.context.lanes,
            )
            return self.guarded(pointer, tests, lambda: self.updating(update), self.lane_by_lane)

        positions = self.positions(self.width, moves_inactive=False)
        return self.guarded(
            pointer,
            tests + positions.tests,
            lambda: self.updating(partial(self._at, positions, bits)),
            self.lane_by_lane,
        )

    def has_one_guard(self) -> bool:
        """Whether one guard can serve all the lanes: they are in one array, whole elements apart."""
        pointer = self.pointer
        return pointer.allocation.has_one_start and not any(term.scale % self.width for term in pointer.terms)

    def aligned_start(self) -> tuple[ir.Value, list[ir.Value]]:
        """The address that the lanes count from, and the tests that it and the array are aligned."""
        allocation = self.pointer.allocation
        start = self.code.at(self.target(allocation), self.pointer.offset, self.type)
        return start, [self.is_aligned(start), self.is_aligned(allocation.base)]

    def start_of(self, positions: Positions, beyond: int = 0) -> ir.Value:
        """Where the subscripts count from, or so many bytes `beyond`, in what may be this core's copy."""
        code, allocation = self.code, self.pointer.allocation
        offset = code.sub(code.address(positions.start), code.address(allocation.base))
        return code.at(code.at(self.target(allocation), offset), beyond, ir.ArrayType(BYTE, positions.scale))

    def _at(self, positions: Positions, bits: ir.Value, updater: AtomicUpdater) -> ir.Value:
        """Lanes that are side by side cannot share an element, and so need not take turns."""
        code, start = self.code, self.start_of(positions)
        is_contiguous = lane_stride(self.op.operands[0]) == positions.scale == self.width
        if not (updater.is_private and is_contiguous and code.vectors.has_masked_loads):
            return updater.in_turn(start, positions.subscripts, self.operands, bits)
        first = code.at(
            code.gep(start, [code.lane(positions.subscripts, INT(0))]), 0, vector(self.type, self.lanes)
        )
        return updater.side_by_side(
            first, [code.splat(operand, self.lanes) for operand in self.operands], self.mask
        )
