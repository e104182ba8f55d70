"""Makes the additions that `atomic_runs` has marked. Each lane adds to all its elements in one turn."""

from llvmlite import ir

from ..llvm.builder import INT, Values
from .atomics import AtomicUpdater
from .lane_atomics import LaneAtomic
from .runs import RunAccess
from .scattered import Positions


class AtomicRun(RunAccess, LaneAtomic):
    """A run of additions, whose old values nothing wants."""

    def emit(self) -> Values:
        if not self.has_one_guard():
            return self._separately()
        positions = self.positions(self.reach, moves_inactive=False)
        _, tests = self.aligned_start()
        tests += [*positions.tests, *self._uniform_wrap_tests(), *self._varying_wrap_tests()]

        def fast() -> Values:
            self.updating(lambda updater: self._add(updater, positions))
            return []

        return self.guarded(self.pointer, tests, fast, self._separately)

    def _separately(self) -> Values:
        for member in self.members:
            member.lane_by_lane()
        return []

    def _add(self, updater: AtomicUpdater, positions: Positions) -> ir.Value:
        """A true atomic takes only one element, so memory that other cores see gets each member in turn."""
        bits = self.context.active_bits(self.op)
        if updater.is_private:
            amounts = [member.operands[0] for member in self.members]
            updater.runs_in_turn(self.start_of(positions), positions.subscripts, amounts, bits)
        else:
            for place, member in enumerate(self.members):
                start = self.start_of(positions, place * self.width)
                updater.in_turn(start, positions.subscripts, member.operands, bits)
        return INT(0)
