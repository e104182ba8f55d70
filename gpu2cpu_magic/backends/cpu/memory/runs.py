"""Makes the loads or the stores of a *run* together. LLVM calls this an interleaved access group.

A run is two to four accesses to neighbouring elements, which the pass `combine_gathers` has marked, such as
`p[i].x`, `p[i].y` and `p[i].z`. Each lane loads its neighbours at once, and shuffles then sort them into one
vector for each access:

    x0 y0 z0  x1 y1 z1  ...     =>     x0 x1 ...     y0 y1 ...     z0 z1 ...
"""

from llvmlite import ir

from ....ir.nodes import Op
from ..llvm.builder import LONG, Values, like, steps, vector
from ..values.context import Context
from .gathers import joined, load_runs, store_runs
from .lane_accesses import FARTHEST, LaneAccess, Positions


class RunAccess(LaneAccess):
    """The accesses of one run. What it inherits describes the first, which has the lowest address."""

    def __init__(self, context: Context, ops: list[Op]) -> None:
        super().__init__(context, ops[0])
        self.members = [self, *(LaneAccess(context, op) for op in ops[1:])]
        self.length = len(ops)
        self.is_inside = all(member.is_inside for member in self.members)
        for member in self.members:
            member.operands = [self.code.splat(operand, self.lanes) for operand in member.operands]

    def emit(self) -> Values:
        code, reach = self.code, self.length * self.width
        if not self.pointer.allocation.has_one_start:
            return self._separately()
        if ramp := self.pointer.as_ramp(code):
            first, stride = ramp
            # A subscript may count bytes, so the last member's can be that much beyond the first's.
            tests = self.ramp_tests(first, stride * (self.lanes - 1) + reach, beyond=reach - self.width)
            tests += self._uniform_wrap_tests()
            start = code.at(self.pointer.allocation.base, first, self.type)
            return self.guarded(self.pointer, tests, lambda: self._spaced(start, stride), self._separately)
        positions = self.positions(reach)
        wrap_tests = [*self._uniform_wrap_tests(), *self._varying_wrap_tests()]
        return self.guarded_in_all_lanes(
            positions, lambda: self._by_lanes(positions), self._separately, *wrap_tests
        )

    def _uniform_wrap_tests(self) -> list[ir.Value]:
        """Tests that no subscript which the lanes share wraps around between the first member and the last.

        An unsigned `n + 1` may be 0, and `a[n + 1]` is then gigabytes below `a[n]`.
        """
        first, last = self.pointer.offset, self.members[-1].pointer.offset
        if self.is_inside or first is last:
            return []
        return [self.code.icmp_signed(">", self.code.sub(last, first), LONG(-FARTHEST))]

    def _varying_wrap_tests(self) -> list[ir.Value]:
        """The same for the lanes' own subscripts. `positions` keeps a single one far from its limit."""
        code, first, last = self.code, self.pointer, self.members[-1].pointer
        if self.is_inside or len(first.terms) == 1 or all(term.is_signed for term in first.terms):
            return []
        gaps = code.sub(last.offsets(code, self.lanes), first.offsets(code, self.lanes))
        return [code.icmp_signed("==", gaps, like(gaps, (self.length - 1) * self.width))]

    def _separately(self) -> Values:
        """The slow path, which makes each access on its own.

        Inactive lanes may overhang a shared array in every block, so there each tries its own fast path.
        """
        has_edges = self.is_private and self.mask is not None
        access = LaneAccess.emit if has_edges else LaneAccess.stray_lanes
        return [result for member in self.members for result in access(member)]

    def _spaced(self, start: ir.Value, stride: int) -> Values:
        """The lanes' runs start `stride` bytes apart.

        Runs of four words are quicker to transpose than to load as one vector, even if they have no gaps.
        """
        code = self.code
        if stride == self.length * self.width and (self.length < 4 or self.width < 4):
            return self._without_gaps(start)
        if self.writes and self.mask is not None:
            return self._by_lanes(Positions(start, steps(LONG, stride, self.lanes), 1, []))
        pointers = (code.at(start, lane * stride, self.type) for lane in range(self.lanes))
        if not self.writes:
            return load_runs(code, pointers, self.length)
        store_runs(code, pointers, [member.operands[0] for member in self.members])
        return []

    def _without_gaps(self, start: ir.Value) -> Values:
        """One long vector access covers every lane's run."""
        code, length, count = self.code, self.length, self.length * self.lanes
        raw = code.at(start, 0, vector(self.type, count))
        if not self.writes:
            whole = code.load(raw, align=1)
            return [code.permute(whole, list(range(first, count, length))) for first in range(length)]
        vectors = [member.operands[0] for member in self.members]
        whole = joined(code, [*vectors, vectors[-1]] if length == 3 else vectors)
        order = [member * self.lanes + lane for lane in range(self.lanes) for member in range(length)]
        values, mask = code.permute(whole, order), self.mask
        if mask is not None:
            mask = code.permute(mask, [position // length for position in range(count)])
        self.store_lanes(values, raw, mask, self.is_private)
        return []

    def _by_lanes(self, positions: Positions) -> Values:
        """One access for each lane's run, wherever that is."""
        if not self.writes:
            return load_runs(self.code, self.each_pointer(positions), self.length)
        vectors = [self.as_the_last_active(member.operands[0]) for member in self.members]
        positions = positions._replace(subscripts=self.as_the_last_active(positions.subscripts))
        store_runs(self.code, self.each_pointer(positions), vectors)
        return []
