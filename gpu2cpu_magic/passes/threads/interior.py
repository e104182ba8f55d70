"""The pass that decides `i < n` once for a whole block."""

from functools import reduce
from typing import Any

from ...analysis.linear import FIXED, Linear
from ...analysis.ranges import Ranges
from ...ir.arithmetic import fit
from ...ir.builder import Builder
from ...ir.nodes import (
    FALSE,
    THREAD_BUILTINS,
    TRUE,
    Constant,
    Op,
    Operand,
    Program,
    Region,
    Value,
    clone,
    substitute,
    walk,
)
from ...ir.operations import COMPARISONS, MIRRORED
from ...ir.types import scalar_of
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import block_regions, is_thread_loop

LARGEST_LOOP = 600  # Operations. The loop is compiled twice.
LOW_EDGE = (
    16  # A constant up to this is taken to be the lower edge of an array, and any other limit the upper.
)


def interior(program: Program) -> PassResult:
    """Gives the blocks that touch no edge a copy of the thread loop without the edge tests.

    A test such as `i < n` or `x > 0` has one answer throughout nearly every block. One check of the block's
    lowest and highest index says so, and then its threads need no masks.

        for each thread {                 if (first + 255 < n)
            if (first + t < n)       =>       for each thread { y[first + t] = 0; }
                y[first + t] = 0;         else
        }                                     the loop as it was

    A clamp such as `max(x - 1, 0)` goes the same way. It needs the barriers to be gone.
    """
    result = PassResult()
    ranges = Ranges(program)
    for region in block_regions(program):
        block = Builder()
        for op in region.ops:
            block.span = op.span
            is_worth_it = is_thread_loop(op) and sum(1 for _ in walk([op])) <= LARGEST_LOOP
            block.ops.append(_Edges(op, block, ranges).split(result) if is_worth_it else op)
        region.ops = block.ops
    return swept(program, result.without_repeats())


class _Edges:
    def __init__(self, loop: Op, block: Builder, ranges: Ranges) -> None:
        self.loop, self.block, self.ranges, self.linear = loop, block, ranges, Linear(loop, ranges)
        self.outside: dict[Any, Operand] = {}
        self.checks: list[Operand] = []
        self.by_thread: set[Operand] = set(THREAD_BUILTINS)
        for op in walk([loop]):
            if not self.by_thread.isdisjoint(op.operands):
                self.by_thread.update(op.results)

    def split(self, result: PassResult) -> Op:
        tests = (op for op in walk([self.loop]) if op.code in (*COMPARISONS, "min", "max"))
        decided = {op.result: answer for op in tests if (answer := self._away_from_the_edge(op))}
        if not decided:
            return self.loop
        is_interior = reduce(lambda a, b: self.block.compute("and", a, b), self.checks)
        assert isinstance(is_interior, Value)
        is_interior.name = "interior"
        copies: dict[Any, Operand] = {}
        fast = clone(self.loop, copies)
        substitute([fast], {copies[value]: copies.get(answer, answer) for value, answer in decided.items()})
        self.loop.attributes["edge"] = 1
        for op in walk([self.loop]):
            if not decided.keys().isdisjoint(op.results):
                result.did("this edge is looked for once in each block", op.span)
        sides = [Region([fast]), Region([self.loop])]
        return Op("if", [is_interior], regions=sides, attributes={"alike": 1}, span=self.loop.span)

    def _away_from_the_edge(self, op: Op) -> Operand | None:
        """What a test gives in the interior. This also writes the check for that."""
        is_mirrored = self.linear.is_agreed(op.operands[0])
        index, limit = op.operands[::-1] if is_mirrored else op.operands
        reach = self.linear.reach(index)
        if not reach or reach == FIXED or index not in self.by_thread or not self.linear.is_agreed(limit):
            return None
        low, high = self.ranges.of(index)
        if high - low <= reach[1] - reach[0]:  # It is the same in every block, as in `t < s`.
            return None

        is_above = isinstance(limit, Constant) and limit.value <= LOW_EDGE
        code = MIRRORED.get(op.code, op.code) if is_mirrored else op.code
        if code in ("min", "max") and is_above != (code == "max"):
            return None
        # A tie counts as the interior if it gives the same answer.
        ties = ("ge", "lt", "max") if is_above else ("le", "gt", "min")
        check = ("ge" if code in ties else "gt") if is_above else ("le" if code in ties else "lt")

        block, type = self.block, scalar_of(index.type)
        block.span = op.span
        origin, edge = (self.linear.at_origin(each, block, self.outside) for each in (index, limit))
        lowest, highest = (block.compute("add", origin, Constant(type, fit(type, each))) for each in reach)
        self.checks.append(block.compute(check, lowest if is_above else highest, edge))
        self.checks.append(block.compute("le", lowest, highest))  # Nothing wraps around between them.
        if code in ("min", "max"):
            return index
        return TRUE if code in ("ne", *(("gt", "ge") if is_above else ("lt", "le"))) else FALSE
