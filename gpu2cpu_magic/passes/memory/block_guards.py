"""The pass that checks a whole block's accesses before its threads make them."""

from functools import partial, reduce
from typing import Any

from ...analysis.flow import defined_in
from ...analysis.points_to import PointsTo, size_of
from ...analysis.slices import arithmetic_from, computed_outside
from ...analysis.subscripts import Subscripted, fixed_and_linear, subscripted
from ...ir.builder import Builder
from ...ir.nodes import (
    BLOCK_INDEX,
    THREAD_INDEX,
    THREAD_RANK,
    Constant,
    Op,
    Operand,
    Program,
    Region,
    Shape,
    clone,
    regions_within,
    walk,
)
from ...ir.types import BOOL, I32, I64, U32, scalar_of
from ..remarks import PassResult, counted
from ..scalar.dead_code import swept
from ..thread_loops import is_thread_loop

LARGEST_LOOP = 150  # Operations. A loop with no copy for the edges is compiled twice.
FEWEST_GROUPS = 8


def block_guards(program: Program) -> PassResult:
    """Checks the lowest and the highest element that a thread loop will reach, in place of every one.

    If a subscript moves evenly with `threadIdx`, those are at two corners of the block. What is left of the
    subscript is then one addition for each group of lanes. If a check fails, the loop runs with its guards.

        for each thread                       if (inside &a[first] && inside &a[first + 15 * n + 15])
            s[y][x] = a[first + y * n + x];   =>      the loop, with `load guarded=0`
                                              else the loop as it was

    It needs lanes, and a block shape that is known.
    """
    result, origins = PassResult(), PointsTo(program)
    versions = {op.regions[0] for op in program.walk() if _has_an_edge_copy(op)}
    for region in (each for each in regions_within(program.block_body) if each not in versions):
        builder = Builder()
        for op in region.ops:
            builder.span = op.span
            loop = op.regions[0].ops[0] if _has_an_edge_copy(op) else op
            if program.block and _is_worth_it(loop, program.block, is_copied=loop is op):
                corners = _Corners(loop, program.block, builder)
                if accesses := corners.choose(origins):
                    if loop is op:
                        op = Op("if", regions=[Region([loop]), Region([clone(loop, {})])], span=op.span)
                    op.operands = [
                        reduce(partial(builder.compute, "and"), op.operands + corners.unguard(accesses))
                    ]
                    count = sum(each.access.code != "prefetch" for each in accesses)
                    message = f"checked {counted(count, 'guard')} once for the whole block"
                    result.did(message, accesses[-1].access.span)
            builder.ops.append(op)
        region.ops = builder.ops
    return swept(program, result.without_repeats())


def _has_an_edge_copy(op: Op) -> bool:
    """Whether it is an `if` that `interior` made. Its second loop serves when a check fails, too."""
    return "alike" in op.attributes and [is_thread_loop(each) for each in op.regions[0].ops] == [True]


def _is_worth_it(loop: Op, block: Shape, is_copied: bool) -> bool:
    if not is_thread_loop(loop) or loop.attributes.get("along") != "x" or "edge" in loop.attributes:
        return False
    ops = list(walk([loop]))
    groups = len(_columns(loop, block)) * block[1] * block[2]
    is_short = len(ops) <= LARGEST_LOOP or not is_copied
    return groups >= FEWEST_GROUPS and is_short and not any(op.code == "while" for op in ops)


def _columns(loop: Op, block: Shape) -> range:
    """What `threadIdx.x` may be in the first lane of a group."""
    lanes, (first, end) = loop.attributes["lanes"], loop.operands or (None, None)
    start = max(int(first.value), 0) // lanes * lanes if isinstance(first, Constant) else 0
    return range(start, min(int(end.value), block[0]) if isinstance(end, Constant) else block[0], lanes)


class _Corners:
    def __init__(self, loop: Op, block: Shape, before: Builder) -> None:
        self.body, self.before = loop.regions[0], before
        self.inside: set[Operand] = {*defined_in([loop]), THREAD_RANK}
        columns = _columns(loop, block)
        ends = ((columns[0], columns[-1]), (0, block[1] - 1), (0, block[2] - 1))
        self.ends = dict(zip(THREAD_INDEX, ends, strict=True))
        self._at: dict[Operand | None, dict[Any, Operand]] = {
            moved: {index: Constant(U32, first + (index is moved)) for index, (first, _) in self.ends.items()}
            for moved in (None, *THREAD_INDEX)
        }

    def choose(self, origins: PointsTo) -> list[Subscripted]:
        """Under a condition, an access may be out of reach in every block for the threads that skip it."""
        fixed, linear = fixed_and_linear(walk(self.body.ops), THREAD_INDEX, self.inside)
        found = [
            each
            for op in walk(self.body.ops)
            if op.code in ("load", "store", "prefetch") and size_of(origins.only(op.operands[0])) is None
            if (each := subscripted(op)) and (each.array in fixed or each.array not in self.inside)
            if each.subscript in linear
            if (op in self.body.ops and not op.mask)
            or any(arithmetic_from(index, op.operands[0]) for index in BLOCK_INDEX)
        ]
        return found if any(each.access.code != "prefetch" for each in found) else []

    def unguard(self, accesses: list[Subscripted]) -> list[Operand]:
        """Gives the checks. The new subscripts have 64 bits, so they reach exactly what was checked."""
        before, top, checks = self.before, Builder(span=self.before.span), list[Operand]()
        for each in accesses:
            array = computed_outside(each.array, self.inside, before, self._at[None])
            origin = computed_outside(each.subscript, self.inside, before, self._at[None])
            subscript = lowest = highest = before.convert(origin, I64)
            for index, (first, last) in self.ends.items():
                if last > first:
                    moved = computed_outside(each.subscript, self.inside, before, self._at[index])
                    step = before.convert(before.convert(before.compute("sub", moved, origin), I32), I64)
                    reach = before.compute("mul", step, Constant(I64, last - first))
                    lowest = before.compute("add", lowest, before.compute("min", reach, Constant(I64, 0)))
                    highest = before.compute("add", highest, before.compute("max", reach, Constant(I64, 0)))
                    steps = top.compute("sub", top.convert(index, I64), Constant(I64, first))
                    subscript = top.compute("add", subscript, top.compute("mul", step, steps))
            each.access.operands[0] = each.pointer(array, subscript, top)
            if each.access.code != "prefetch":
                each.access.attributes = each.access.attributes | {"guarded": 0}
                type = scalar_of(origin.type)
                checks += [
                    before.value("inside", BOOL, each.pointer(array, end, before))
                    for end in (lowest, highest)
                ]
                checks.append(before.compute("ge", lowest, Constant(I64, type.lowest)))
                checks.append(before.compute("le", highest, Constant(I64, type.highest)))
        self.body.ops[:0] = top.ops
        return checks
