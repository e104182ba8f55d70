"""The pass that runs the threads at the ends of a row apart from those in its middle."""

from dataclasses import dataclass
from functools import partial, reduce
from math import gcd
from typing import Any

from ...analysis.along_x import NEAR, path_from_x
from ...analysis.flow import defined_in
from ...analysis.linear import Linear
from ...analysis.ranges import Ranges
from ...analysis.waiting import needs_lock_step
from ...ir.builder import Builder
from ...ir.nodes import FALSE, THREAD_BUILTINS, TRUE, Constant, Op, Operand, Program, clone, substitute, walk
from ...ir.operations import COMPARISONS, MIRRORED
from ...ir.types import I64
from ..lanes.lane_choice import LANES, NARROWEST_ROW
from ..remarks import PassResult
from ..scalar.dead_code import remove_dead_code
from ..thread_loops import block_regions, is_thread_loop

LARGEST_LOOP = 120  # Operations. The loop is compiled up to three times.
SHORTEST_ROW = 4 * LANES  # A shorter one has too little middle.


def peel(program: Program) -> PassResult:
    """Gives the middle of a row of threads a copy of the thread loop without the tests for its ends.

    A test such as `t >= step` has one answer in nearly every group of lanes. Those groups need no masks.

        for each thread {                 for each thread with threadIdx.x < 16 { as it was }
            if (t >= 4)              =>   for each thread with threadIdx.x >= 16 {
                x = s[t - 4];                 x = s[t - 4];
        }                                 }

    The middle starts and ends at multiples of its `grain`. The last steps of a reduction are all middle, with
    a smaller grain and so fewer lanes. The pass needs the barriers to be gone.
    """
    if not program.block or program.block[0] < NARROWEST_ROW:  # Its lanes will not lie along rows.
        return PassResult()
    result, ranges = PassResult(), Ranges(program)
    for region in block_regions(program):
        block = Builder()
        for op in region.ops:
            block.span = op.span
            if is_thread_loop(op) and _is_plain(op):
                _Row(op, program.block[0], block, ranges).split(result)
            else:
                block.ops.append(op)
        region.ops = block.ops
    remove_dead_code(program)  # Even a loop that stays whole has had its boundaries worked out.
    return result.without_repeats()


def _is_plain(loop: Op) -> bool:
    """An inner loop makes up for its masks, and `jam` wants whole rows."""
    ops = list(walk([loop]))
    is_special = any(op.code == "while" or needs_lock_step(op) for op in ops)
    return len(ops) <= LARGEST_LOOP and not is_special


def _grain(start: Operand, stop: Operand) -> int:
    """Fewer lanes will do for a range that is one small group, or too few threads for any."""
    if not isinstance(start, Constant) or not isinstance(stop, Constant):
        return LANES
    grain, count = gcd(int(start.value), int(stop.value), LANES), stop.value - start.value
    return grain if count == grain or count < NARROWEST_ROW else LANES


@dataclass(frozen=True, slots=True)
class _Test:
    """`index CODE limit`. The middle of the row is above the limit, or else below it."""

    op: Op
    code: str
    index: Operand
    limit: Operand
    is_above: bool

    @property
    def answer(self) -> Operand:
        """What it gives in the middle."""
        if self.code in ("min", "max"):
            return self.index
        return TRUE if self.code in (("gt", "ge", "ne") if self.is_above else ("lt", "le", "ne")) else FALSE

    @property
    def takes_in_a_tie(self) -> bool:
        """Whether an index that equals the limit gives that answer too."""
        return self.code in (("ge", "lt", "max") if self.is_above else ("le", "gt", "min"))


class _Row:
    def __init__(self, loop: Op, width: int, block: Builder, ranges: Ranges) -> None:
        self.loop, self.width, self.block, self.ranges = loop, width, block, ranges
        self.linear = Linear(loop, ranges)
        self.per_thread: set[Operand] = {
            *THREAD_BUILTINS,
            *(each for each in defined_in([loop]) if not self.linear.is_agreed(each)),
        }
        self.outside: dict[Any, Operand] = {}

    def split(self, result: PassResult) -> None:
        tests = [test for op in walk([self.loop]) if (test := self._as_test(op))]
        first, end = self.loop.operands or (Constant(I64, 0), Constant(I64, self.width))
        start = self._extreme("max", [first, *(self._boundary(each) for each in tests if each.is_above)])
        stop = self._extreme("min", [end, *(self._boundary(each) for each in tests if not each.is_above)])
        grain = _grain(start, stop) if (start, stop) == (first, end) else LANES
        start, stop = self._rounded(start, grain, is_up=True), self._rounded(stop, grain, is_up=False)
        is_short = (
            isinstance(start, Constant)
            and isinstance(stop, Constant)
            and stop.value - start.value < 2 * LANES
        )
        is_worth_it = (start, stop) == (first, end) or (self.width >= SHORTEST_ROW and not is_short)
        if not tests or not is_worth_it:
            self.block.ops.append(self.loop)
            return

        stop = self._extreme("max", [stop, start])
        parts = [self._copy(first, self._extreme("min", [start, end]), [])] if start != first else []
        parts.append(self._copy(start, stop, tests))
        parts[-1].attributes["grain"] = grain
        parts += [self._copy(stop, end, [])] if stop != end else []
        self.block.ops += parts[::-1] if self.loop.attributes.get("order") == "downward" else parts
        for test in tests:
            result.did("threads in the middle of a row skip this test", test.op.span)

    def _as_test(self, op: Op) -> _Test | None:
        """A test that holds in the middle, unless a constant limit leaves more threads on its other side."""
        if op.code not in (*COMPARISONS, "min", "max"):
            return None
        is_mirrored = op.operands[0] not in self.per_thread
        index, limit = op.operands[::-1] if is_mirrored else op.operands
        lowest, highest = self.ranges.of(index)
        if limit in self.per_thread or max(-lowest, highest) >= NEAR or limit.type.size != 4:
            return None
        if path_from_x(index, self.per_thread, self.ranges) is None:
            return None
        code = MIRRORED.get(op.code, op.code) if is_mirrored else op.code
        is_above = code in ("gt", "ge", "max")
        has_no_side = code in ("eq", "ne")
        if isinstance(limit, Constant) and code in COMPARISONS and (has_no_side or not self.loop.operands):
            is_above = limit.value - lowest < highest - limit.value
        elif has_no_side:
            return None
        return _Test(op, code, index, limit, is_above)

    def _boundary(self, test: _Test) -> Operand:
        """The first `threadIdx.x` of the middle, or the first after it."""
        past = int(test.is_above != test.takes_in_a_tie)
        (low, high), limits = self.ranges.of(test.index), self.ranges.of(test.limit)
        if limits[0] == limits[1] and high - low == self.width - 1:
            return Constant(I64, limits[0] - low + past)
        block = self.block
        limit, start = (
            block.convert(self.linear.at_origin(each, block, self.outside), I64)
            for each in (test.limit, test.index)
        )
        return block.compute("add", block.compute("sub", limit, start), Constant(I64, past))

    def _extreme(self, which: str, operands: list[Operand]) -> Operand:
        numbers = [each.value for each in operands if isinstance(each, Constant)]
        known: list[Operand] = [Constant(I64, (min if which == "min" else max)(numbers))] if numbers else []
        return reduce(
            partial(self.block.compute, which),
            [each for each in operands if not isinstance(each, Constant)] + known,
        )

    def _rounded(self, x: Operand, grain: int, is_up: bool) -> Operand:
        if isinstance(x, Constant):
            return Constant(I64, (int(x.value) + (grain - 1) * is_up) & -grain)
        raised = self.block.compute("add", x, Constant(I64, (grain - 1) * is_up))
        return self.block.compute("and", raised, Constant(I64, -grain))

    def _copy(self, first: Operand, end: Operand, decided: list[_Test]) -> Op:
        copies: dict[Any, Operand] = {}
        copy = clone(self.loop, copies)
        substitute([copy], {copies[each.op.result]: copies.get(each.answer, each.answer) for each in decided})
        copy.operands = [first, end]
        return copy
