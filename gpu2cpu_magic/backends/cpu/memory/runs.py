"""Makes the loads or the stores of a *run* together. LLVM calls this an interleaved access group.

A run is a few accesses to neighbouring elements, which the pass `combine_gathers` has marked, such as
`p[i].x`, `p[i].y` and `p[i].z`. Each lane loads its neighbours at once, and shuffles then sort them into one
vector for each access:

    x0 y0 z0  x1 y1 z1  ...     =>     x0 x1 ...     y0 y1 ...     z0 z1 ...
"""

from collections.abc import Iterable, Iterator

from llvmlite import ir

from ....ir.nodes import Constant, Op, Operand
from ....ir.pointers import steps_of
from ....ir.types import target_of
from ..layout import CACHE_LINE
from ..llvm.builder import BYTE, INT, LONG, Values, like, vector
from ..values.context import Context
from .gathers import load_each, store_each
from .lane_accesses import LaneAccess
from .scattered import FARTHEST, Positions
from .shuffling import cut_up, dealt, interleaved, load_runs, packed, store_runs

LINES_AHEAD = 3
MOST_WRITTEN_OUT = 4  # Members whose slow paths are not made a loop.


def _moving_steps(pointer: Operand) -> list[tuple[Operand, int]]:
    """The subscripts of a pointer that are not constants, each with the bytes that it counts."""
    steps = [step.operands for step in steps_of(pointer) if step.code == "index"]
    return [
        (subscript, target_of(array.type).size)
        for array, subscript in steps
        if not isinstance(subscript, Constant)
    ]


class RunAccess(LaneAccess):
    """The accesses of one run. What it inherits describes the first, which has the lowest address."""

    def __init__(self, context: Context, ops: list[Op]) -> None:
        super().__init__(context, ops[0])
        self.members = [self, *(LaneAccess(context, op) for op in ops[1:])]
        self.reach = len(ops) * self.width  # In bytes.
        # Bytes and shorts are moved a word at a time.
        self.is_in_words = self.width < 4 and self.reach % 4 == 0
        self.unit = INT if self.is_in_words else self.type
        self.length = self.reach // 4 if self.is_in_words else len(ops)  # In those units.
        self.is_inside = all(member.is_inside for member in self.members)
        for member in self.members:
            member.operands = [self.code.splat(operand, self.lanes) for operand in member.operands]

    def emit(self) -> Values:
        code, reach = self.code, self.reach
        if not self.pointer.allocation.has_one_start:
            return self._separately()
        if spread := self.pointer.as_spread(code):
            first, distances = spread
            lowest = code.add(first, LONG(min(distances))) if min(distances) else first
            # A subscript may count bytes, so the last member's can be that much beyond the first's.
            tests = self.ramp_tests(
                lowest, max(distances) - min(distances) + reach, beyond=reach - self.width
            )
            tests += self._uniform_wrap_tests()
            start = code.at(self.pointer.allocation.base, first, self.type)
            return self.guarded(self.pointer, tests, lambda: self._spaced(start, distances), self._separately)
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
        return [code.icmp_signed("==", gaps, like(gaps, self.reach - self.width))]

    def _separately(self) -> Values:
        """The slow path, which makes each access on its own.

        Inactive lanes may overhang a shared array in every block, so there each tries its own fast path.
        """
        has_edges = self.is_private and self.mask is not None
        is_long = len(self.members) > MOST_WRITTEN_OUT and self.pointer.allocation.has_one_start
        if is_long and not has_edges and self._share_subscripts():
            return self._strays_in_turn()
        access = LaneAccess.emit if has_edges else LaneAccess.stray_lanes
        return [result for member in self.members for result in access(member)]

    def _share_subscripts(self) -> bool:
        """Whether the members are neighbours whatever wraps around, as those of a struct are."""
        first, *others = (_moving_steps(member.op.operands[0]) for member in self.members)
        return all(steps == first for steps in others)

    def _strays_in_turn(self) -> Values:
        """The members' slow paths as one loop, which is far less to compile. Their sites are consecutive."""
        code, count = self.code, len(self.members)
        data = code.buffer(ir.ArrayType(vector(self.type, self.lanes), count), "members")

        def held(place: ir.Value) -> ir.Value:
            return code.gep(data, [INT(0), place])

        for place, member in enumerate(self.members if self.writes else ()):
            code.store(member.operands[0], held(INT(place)))
        first = self.pointer.pinned(code).offsets(code, self.lanes)
        with code.for_range(INT(0), INT(count)) as place:
            number = code.zext(place, LONG)
            offsets = code.add(first, code.splat(code.mul(number, LONG(self.width)), self.lanes))
            stored = [code.load(held(place))] if self.writes else []
            for loaded in self.strays_at(offsets, code.add(self.site, number), stored):
                code.store(loaded, held(place))
        return [] if self.writes else [code.load(held(INT(place))) for place in range(count)]

    def _spaced(self, start: ir.Value, distances: list[int]) -> Values:
        """The lanes' runs start at these many bytes from `start`.

        Runs of four words or more are quicker to transpose than to load as one vector, unless the CPU can
        pick any elements out of two registers.
        """
        code, mask, reach = self.code, self.mask, self.reach
        has_no_gaps = distances == [lane * reach for lane in range(self.lanes)]
        if has_no_gaps and (self.length < 4 or code.vectors.has_permutes):
            return self._without_gaps(start)

        def in_all_lanes() -> Values:
            return self._transposing(code.at(start, distance, self.type) for distance in distances)

        if not self.writes or mask is None:
            return in_all_lanes()
        positions = Positions(start, vector(LONG, self.lanes)(distances), 1, [])
        return code.either(code.all(mask), in_all_lanes, lambda: self._by_lanes(positions))

    def _without_gaps(self, start: ir.Value) -> Values:
        """One long vector access covers every lane's run."""
        code, count, mask = self.code, self.length * self.lanes, self.mask
        raw = code.at(start, 0, vector(self.unit, count))

        def hidden(whole: ir.Value) -> ir.Value:
            """LLVM has its own recipe for interleaved bytes, which is slower than permuting them freely."""
            return code.opaque(whole) if self.unit == BYTE and code.vectors.has("avx512vbmi") else whole

        if not self.writes:
            return self._loaded(dealt(code, hidden(code.load(raw, align=1)), self.length))
        if mask is not None:
            mask = code.permute(mask, [position // self.length for position in range(count)])
        self.store_lanes(hidden(interleaved(code, self._stored())), raw, mask, self.is_private)
        return []

    def _stored(self) -> list[ir.Value]:
        """The members' values, in the units that are moved."""
        values = [member.operands[0] for member in self.members]
        return packed(self.code, values) if self.is_in_words else values

    def _loaded(self, units: list[ir.Value]) -> list[ir.Value]:
        return cut_up(self.code, units, self.type) if self.is_in_words else units

    def _transposing(self, pointers: Iterable[ir.Value], vectors: Values = ()) -> Values:
        """One access at each lane's pointer. A store is of the members' values, unless it is given others."""
        pointers = (self.code.at(pointer, 0, self.unit) for pointer in self._looking_ahead(pointers))
        if self.writes and self.length == 1:
            store_each(self.code, pointers, (vectors or self._stored())[0])
            return []
        if self.writes:
            store_runs(self.code, pointers, list(vectors) or self._stored())
            return []
        if self.length == 1:
            return self._loaded([load_each(self.code, pointers, self.lanes)])
        return self._loaded(load_runs(self.code, pointers, self.length))

    def _looking_ahead(self, pointers: Iterable[ir.Value]) -> Iterator[ir.Value]:
        """Lanes with long runs are walking along rows, and those are too many for the CPU to follow."""
        for pointer in pointers:
            if self.reach >= CACHE_LINE // 2 and not self.is_private:
                self.code.prefetch(self.code.at(pointer, LINES_AHEAD * CACHE_LINE))
            yield pointer

    def _by_lanes(self, positions: Positions) -> Values:
        """One access for each lane's run, wherever that is."""
        if not self.writes:
            return self._transposing(self.each_pointer(positions))
        vectors = list(map(self.as_the_last_active, self._stored()))
        positions = positions._replace(subscripts=self.as_the_last_active(positions.subscripts))
        return self._transposing(self.each_pointer(positions), vectors)
