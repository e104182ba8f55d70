"""Makes the additions that `atomic_runs` has marked. Each lane adds to all its elements in one turn."""

from llvmlite import ir

from ..llvm.builder import BYTE, INT, Values
from .atomics import AtomicUpdater
from .runs import RunAccess
from .scattered import Positions


class AtomicRun(RunAccess):
    """A run of additions, whose old values nothing wants."""

    def emit(self) -> Values:
        code, pointer, allocation = self.code, self.pointer, self.pointer.allocation
        if not allocation.has_one_start or any(term.scale % self.width for term in pointer.terms):
            return self._separately()
        positions = self.positions(self.reach, moves_inactive=False)
        start = code.at(self.target(allocation), pointer.offset, self.type)
        tests = [self.is_aligned(start), self.is_aligned(allocation.base), *positions.tests]
        tests += [*self._uniform_wrap_tests(), *self._varying_wrap_tests()]

        def fast() -> Values:
            self.updating(lambda updater: self._add(updater, positions))
            return []

        return self.guarded(pointer, tests, fast, self._separately)

    def _separately(self) -> Values:
        for member in self.members:
            member.lane_by_lane()
        return []

    def _add(self, updater: AtomicUpdater, positions: Positions) -> ir.Value:
        """A true atomic takes only one element, so memory that other cores see gets each member in turn."""
        code, allocation, bits = self.code, self.pointer.allocation, self.context.active_bits(self.op)
        offset = code.sub(code.address(positions.start), code.address(allocation.base))
        start = code.at(self.target(allocation), offset)
        steps = ir.ArrayType(BYTE, positions.scale)
        if updater.is_private:
            amounts = [member.operands[0] for member in self.members]
            updater.runs_in_turn(code.at(start, 0, steps), positions.subscripts, amounts, bits)
        else:
            for place, member in enumerate(self.members):
                updater.in_turn(
                    code.at(start, place * self.width, steps), positions.subscripts, member.operands, bits
                )
        return INT(0)
