"""The pass that runs the threads at the ends of a row apart from those in its middle."""

from dataclasses import dataclass
from functools import partial, reduce
from math import gcd
from typing import Any

from ..analysis.along_x import NEAR, path_from_x
from ..analysis.flow import defined_in
from ..analysis.linear import Linear
from ..analysis.ranges import Ranges
from ..analysis.waiting import needs_lock_step
from ..ir.builder import Builder
from ..ir.nodes import FALSE, THREAD_BUILTINS, TRUE, Constant, Op, Operand, Program, clone, substitute, walk
from ..ir.operations import COMPARISONS, MIRRORED
from ..ir.types import I64
from .dead_code import remove_dead_code
from .lane_choice import LANES
from .remarks import Remark
from .thread_loops import block_regions, is_thread_loop

LARGEST_LOOP = 120  # Operations. The loop is compiled up to three times.
NARROWEST_ROW = 4 * LANES  # A shorter one has too little middle.


def peel(program: Program) -> list[Remark]:
    """Gives the middle of a row of threads a copy of the thread loop without the tests for its ends.

    A test such as `t >= step` has one answer in nearly every group of lanes. Those groups need no masks.

        for each thread {                 for each thread with threadIdx.x < 16 { as it was }
            if (t >= 4)              =>   for each thread with threadIdx.x >= 16 {
                x = s[t - 4];                 x = s[t - 4];
        }                                 }

    The middle starts and ends at multiples of its `grain`. It needs the barriers to be gone.
    """
    remarks, ranges = list[Remark](), Ranges(program)
    for region in block_regions(program) if program.block else ():
        block = Builder()
        for op in region.ops:
            block.span = op.span
            if program.block and is_thread_loop(op) and _is_plain(op):
                remarks += _Row(op, program.block[0], block, ranges).split()
            else:
                block.ops.append(op)
        region.ops = block.ops
    remove_dead_code(program)
    return list(dict.fromkeys(remarks))


def _is_plain(loop: Op) -> bool:
    """An inner loop makes up for its masks, and `jam` wants whole rows."""
    ops = list(walk([loop]))
    is_special = any(op.code == "while" or needs_lock_step(op) for op in ops)
    return len(ops) <= LARGEST_LOOP and not is_special


@dataclass(frozen=True, slots=True)
class _Test:
    """In the middle, which is above the limit or else below it, `op` gives `answer`."""

    op: Op
    index: Operand
    limit: Operand
    is_above: bool
    takes_in_a_tie: bool
    answer: Operand


class _Row:
    def __init__(self, loop: Op, width: int, block: Builder, ranges: Ranges) -> None:
        self.loop, self.width, self.block, self.ranges = loop, width, block, ranges
        self.linear = Linear(loop, ranges)
        self.per_thread: set[Operand] = {
            *THREAD_BUILTINS,
            *(each for each in defined_in([loop]) if not self.linear.is_agreed(each)),
        }
        self.outside: dict[Any, Operand] = {}

    def split(self) -> list[Remark]:
        tests = [test for op in walk([self.loop]) if (test := self._as_test(op))]
        first, end = self.loop.operands or (Constant(I64, 0), Constant(I64, self.width))
        low = self._extreme("max", [first, *(self._boundary(each) for each in tests if each.is_above)])
        high = self._extreme("min", [end, *(self._boundary(each) for each in tests if not each.is_above)])
        grain = LANES
        if isinstance(low, Constant) and isinstance(high, Constant) and (low, high) == (first, end):
            grain = gcd(int(low.value), int(high.value), LANES) if high.value - low.value < LANES else LANES
        low, high = self._rounded(low, grain, is_up=True), self._rounded(high, grain, is_up=False)
        is_whole = (low, high) == (first, end)
        is_short = (
            isinstance(low, Constant) and isinstance(high, Constant) and high.value - low.value < 2 * LANES
        )
        if not tests or not (is_whole or (self.width >= NARROWEST_ROW and not is_short)):
            self.block.ops.append(self.loop)
            return []

        high = self._extreme("max", [high, low])
        parts = [self._copy(first, self._extreme("min", [low, end]), [])] if low != first else []
        parts.append(self._copy(low, high, tests))
        parts[-1].attributes["grain"] = grain
        parts += [self._copy(high, end, [])] if high != end else []
        self.block.ops += parts[::-1] if self.loop.attributes.get("order") == "downward" else parts
        return [Remark("threads in the middle of a row skip this test", each.op.span) for each in tests]

    def _as_test(self, op: Op) -> _Test | None:
        if op.code not in (*COMPARISONS, "min", "max"):
            return None
        is_mirrored = op.operands[0] not in self.per_thread
        index, limit = op.operands[::-1] if is_mirrored else op.operands
        low, high = self.ranges.of(index)
        if limit in self.per_thread or max(-low, high) >= NEAR or limit.type.size != 4:
            return None
        if path_from_x(index, self.per_thread, self.ranges) is None:
            return None
        code = MIRRORED.get(op.code, op.code) if is_mirrored else op.code
        if code in ("min", "max"):
            return _Test(op, index, limit, code == "max", True, index)
        is_above = code in ("gt", "ge")
        if isinstance(limit, Constant) and (not self.loop.operands or code in ("eq", "ne")):
            is_above = limit.value - low < high - limit.value  # The middle is the longer side.
        elif code in ("eq", "ne"):
            return None
        holds = code in (("gt", "ge", "ne") if is_above else ("lt", "le", "ne"))
        return _Test(
            op,
            index,
            limit,
            is_above,
            code in (("ge", "lt") if is_above else ("le", "gt")),
            TRUE if holds else FALSE,
        )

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
