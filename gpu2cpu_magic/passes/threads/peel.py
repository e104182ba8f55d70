"""The pass that runs the threads at the ends of a row apart from those in its middle."""

from functools import partial, reduce
from math import gcd

from ...analysis.ranges import Ranges
from ...analysis.thread_indices import SMALL_INDEX, ThreadIndices, is_x_plus_uniform
from ...analysis.waiting import needs_lock_step
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Program, walk
from ...ir.rewriting import rewrite
from ...ir.types import I64
from ...ir.versioning import fits_budget, specialised
from ..planning.choose_lanes import LANES, NARROWEST_ROW
from ..remarks import PassResult, quoted
from ..scalar.dead_code import remove_dead_code
from ..thread_loops import block_regions, is_thread_loop
from .edge_tests import CLAMPS, EdgeTest, edge_tests

MOST_COPIES = 5  # One loop becomes up to three, and `block_guards` may yet double each of them.
SHORTEST_ROW = 4 * LANES  # A shorter one has too little middle.


def peel(program: Program) -> PassResult:
    """Runs the middle of a row of threads without the tests for its ends (index-set splitting).

    A test such as `t >= step` has one answer in nearly every group of lanes. Those groups need no masks, so
    they get a copy of the thread loop to themselves. The ends are said to be *peeled* off.

        for each thread {                 for each thread with threadIdx.x < 16 { as it was }
            if (t >= 4)              =>   for each thread with threadIdx.x >= 16 {
                x = s[t - 4];                 x = s[t - 4];
        }                                 }

    The middle starts and ends at multiples of its `grain`. The last steps of a reduction are all middle, with
    a smaller grain and so fewer lanes. The pass needs the barriers to be gone, and a known block shape.
    """
    result = PassResult()
    if not program.block or program.block[0] < NARROWEST_ROW:  # Its lanes will not lie along rows.
        return result
    ranges = Ranges(program)
    for loop, rewriter in rewrite(block_regions(program)):
        if _may_peel(loop) and (tests := _Row(loop, program.block[0], ranges, rewriter).split()):
            rewriter.erase()
            for test in tests:
                what = quoted(test.op, "this test")
                result.did(f"runs the middle of each row of threads without {what}", test.op.span)
    remove_dead_code(program)  # Even a loop that stays whole has had its boundaries worked out.
    return result.without_repeats()


def _may_peel(loop: Op) -> bool:
    """Whether it is a small thread loop with no loop inside, and no need of whole warps.

    Masks cost little beside the work of an inner loop, and `jam` wants whole rows for one.
    """
    is_small = is_thread_loop(loop) and fits_budget(loop, MOST_COPIES)
    return is_small and not any(op.code == "while" or needs_lock_step(op) for op in walk([loop]))


def _grain(start: Operand, stop: Operand) -> int:
    """The lanes for a range that is all middle: fewer, if it is one small group or too short for any."""
    if not isinstance(start, Constant) or not isinstance(stop, Constant):
        return LANES
    grain = gcd(int(start.value), int(stop.value), LANES)
    count = stop.value - start.value
    return grain if count == grain or count < NARROWEST_ROW else LANES


class _Row:
    """Cuts one thread loop's range, `first` to `end`, around a middle from `start` to `stop`."""

    def __init__(self, loop: Op, width: int, ranges: Ranges, builder: Builder) -> None:
        self.loop = loop
        self.width = width
        self.ranges = ranges
        self.builder = builder
        self.indices = ThreadIndices(loop, ranges)

    def split(self) -> list[EdgeTest]:
        """Emits a loop for each part, if that is worth it. Gives the tests that the middle does without."""
        tests = list(filter(self._find_middle, edge_tests(self.loop, self.indices.is_uniform)))
        first, end = self.loop.operands or (Constant(I64, 0), Constant(I64, self.width))
        start = self._extreme("max", [first, *(self._boundary(test) for test in tests if test.is_above)])
        stop = self._extreme("min", [end, *(self._boundary(test) for test in tests if not test.is_above)])
        grain = _grain(start, stop) if (start, stop) == (first, end) else LANES
        start = self._rounded_down(start, grain, plus=grain - 1)
        stop = self._rounded_down(stop, grain)
        if not tests or ((start, stop) != (first, end) and not self._is_long(start, stop)):
            return []

        stop = self._extreme("max", [stop, start])
        parts = [self._part(start, stop, tests)]
        parts[0].attributes["grain"] = grain
        if start != first:
            parts.insert(0, self._part(first, self._extreme("min", [start, end]), []))
        if stop != end:
            parts.append(self._part(stop, end, []))
        self.builder.ops += parts[::-1] if self.loop.attributes.get("order") == "downward" else parts
        return tests

    def _is_long(self, start: Operand, stop: Operand) -> bool:
        """Whether a middle may be long enough to pay for the loops at its ends."""
        if isinstance(start, Constant) and isinstance(stop, Constant):
            return self.width >= SHORTEST_ROW and stop.value - start.value >= 2 * LANES
        return self.width >= SHORTEST_ROW

    def _find_middle(self, test: EdgeTest) -> bool:
        """Whether the test cuts a row in two. If so, this settles which of its sides is the middle.

        That is the side that passes, unless a constant limit leaves more threads on the other.
        """
        lowest, highest = self.ranges.of(test.index)
        if max(-lowest, highest) >= SMALL_INDEX or test.limit.type.size != 4:
            return False
        if not is_x_plus_uniform(test.index, self.indices.is_uniform, self.ranges):
            return False
        is_equality = test.code in ("eq", "ne")
        may_choose = is_equality or not (test.code in CLAMPS or self.loop.operands)
        if may_choose and isinstance(test.limit, Constant):
            test.is_above = test.limit.value - lowest < highest - test.limit.value
            return True
        return not is_equality

    def _boundary(self, test: EdgeTest) -> Operand:
        """The first `threadIdx.x` of the middle, or the first after it."""
        past = 0 if test.is_above == test.includes_limit else 1
        low, high = self.ranges.of(test.index)
        least_limit, greatest_limit = self.ranges.of(test.limit)
        if least_limit == greatest_limit and high - low == self.width - 1:
            return Constant(I64, least_limit - low + past)
        builder = self.builder
        limit = builder.convert(self.indices.at_origin(test.limit, builder), I64)
        origin = builder.convert(self.indices.at_origin(test.index, builder), I64)
        return builder.compute("add", builder.compute("sub", limit, origin), Constant(I64, past))

    def _extreme(self, code: str, bounds: list[Operand]) -> Operand:
        """Builds the `min` or the `max` of the bounds. That of constants alone is a constant."""
        unknown: list[Operand] = [bound for bound in bounds if not isinstance(bound, Constant)]
        if numbers := [bound.value for bound in bounds if isinstance(bound, Constant)]:
            unknown.append(Constant(I64, min(numbers) if code == "min" else max(numbers)))
        return reduce(partial(self.builder.compute, code), unknown)

    def _rounded_down(self, bound: Operand, grain: int, plus: int = 0) -> Operand:
        if isinstance(bound, Constant):
            return Constant(I64, (int(bound.value) + plus) & -grain)
        raised = self.builder.compute("add", bound, Constant(I64, plus))
        return self.builder.compute("and", raised, Constant(I64, -grain))

    def _part(self, first: Operand, end: Operand, decided: list[EdgeTest]) -> Op:
        (copy,) = specialised([self.loop], {test.op.result: test.answer for test in decided})
        copy.operands = [first, end]
        return copy
