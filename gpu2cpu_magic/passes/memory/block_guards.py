"""The pass that checks a whole block's accesses before its threads make them."""

from typing import Any

from ...analysis.flow import contains, defined_in
from ...analysis.points_to import PointsTo
from ...analysis.ranges import Ranges
from ...analysis.slices import arithmetic_from, computed_outside
from ...analysis.subscripts import Subscripted, guarded_accesses, moves_evenly, step_between
from ...analysis.uniformity import ACROSS_BLOCK, Invariance
from ...ir.builder import Builder
from ...ir.nodes import BLOCK_INDEX, THREAD_INDEX, Constant, Op, Operand, Program, Shape, clone
from ...ir.rewriting import rewrite
from ...ir.types import I64, U32
from ...ir.versioning import all_of, emit_versions, fits_budget
from ...wording import counted
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import is_thread_loop

FEWEST_GROUPS = 8


def block_guards(program: Program) -> PassResult:
    """Checks only the lowest and highest element that a thread loop will reach (bounds-check hoisting).

    If a subscript moves evenly with `threadIdx`, those are at two corners of the block. What is left of the
    subscript is then one addition for each group of lanes. If a check fails, the loop runs with its guards.

        for each thread                       if (inside &a[first] && inside &a[first + 15 * n + 15])
            s[y][x] = a[first + y * n + x];   =>      the loop, with `load guarded=0`
                                              else the loop as it was

    Where `interior` has made two versions of the loop already, the checks join its own. The pass needs lanes,
    and a block shape that is known.
    """
    result = PassResult()
    if not program.block:
        return result
    points_to, ranges = PointsTo(program), Ranges(program)
    interiors = {op.regions[0] for op in program.walk() if _is_versioned(op)}
    for op, rewriter in rewrite(region for region in program.regions() if region not in interiors):
        loop = op.regions[0].ops[0] if _is_versioned(op) else op
        if not _is_worth_it(loop, program.block) or (loop is op and not fits_budget(loop)):
            continue
        accesses = _affine_accesses(loop, points_to, ranges)
        guards = sum(access.op.code != "prefetch" for access in accesses)
        if not guards:
            continue
        corners = _Corners(loop, program.block, rewriter)
        if loop is op:
            guarded = clone(loop, {})
            emit_versions(corners.unguard(accesses), [loop], [guarded], rewriter)
            rewriter.erase()
        else:
            op.operands = [all_of(op.operands + corners.unguard(accesses), rewriter)]
        result.did(f"checked {counted(guards, 'guard')} once for the whole block", accesses[-1].op.span)
    return swept(program, result.without_repeats())


def _is_versioned(op: Op) -> bool:
    """Whether it is an `if` that `interior` made, whose first side is still one thread loop."""
    return "alike" in op.attributes and len(op.regions[0].ops) == 1 and is_thread_loop(op.regions[0].ops[0])


def _is_worth_it(loop: Op, block: Shape) -> bool:
    """Whether it is a thread loop with many groups of lanes, and no loop inside to outweigh its guards."""
    if not is_thread_loop(loop) or loop.attributes.get("along") != "x" or "edge" in loop.attributes:
        return False
    groups = len(_columns(loop, block)) * block[1] * block[2]
    return groups >= FEWEST_GROUPS and not contains([loop], "while", "free")


def _columns(loop: Op, block: Shape) -> range:
    """What `threadIdx.x` may be in the first lane of a group."""
    lanes = loop.attributes["lanes"]
    first, end = loop.operands or (None, None)
    start = max(int(first.value), 0) // lanes * lanes if isinstance(first, Constant) else 0
    stop = min(int(end.value), block[0]) if isinstance(end, Constant) else block[0]
    return range(start, stop, lanes)


def _affine_accesses(loop: Op, points_to: PointsTo, ranges: Ranges) -> list[Subscripted]:
    """The thread loop's accesses whose subscripts move with `threadIdx`, and are affine in it.

    One under a condition is taken only if it moves with the block too. Otherwise the threads that skip it may
    be outside its array in every block, and the checks would always fail.
    """
    body = loop.regions[0]
    invariance = Invariance([loop], ACROSS_BLOCK)
    found = []
    for access in guarded_accesses(body.ops, points_to, ranges):
        if invariance.is_uniform(access.subscript) or not invariance.is_uniform(access.array):
            continue
        always_runs = access.op in body.ops and not access.op.mask
        may_pass = always_runs or any(arithmetic_from(axis, access.op.operands[0]) for axis in BLOCK_INDEX)
        if may_pass and moves_evenly(access.subscript, THREAD_INDEX, invariance):
            found.append(access)
    return found


class _Corners:
    """Works out, `before` a thread loop, what its subscripts are at the corners of the block.

    `ends` has the first and the last value of each axis of `threadIdx`. The *origin* is the corner where all
    three are at their first.
    """

    def __init__(self, loop: Op, block: Shape, before: Builder) -> None:
        self.body = loop.regions[0]
        self.before = before
        self.inside = defined_in([loop])
        columns = _columns(loop, block)
        ends = ((columns[0], columns[-1]), (0, block[1] - 1), (0, block[2] - 1))
        self.ends = dict(zip(THREAD_INDEX, ends, strict=True))
        self.at_origin: dict[Any, Operand] = {
            axis: Constant(U32, first) for axis, (first, _) in self.ends.items()
        }
        self.one_step_along = {
            axis: self.at_origin | {axis: Constant(U32, first + 1)} for axis, (first, _) in self.ends.items()
        }

    def unguard(self, accesses: list[Subscripted]) -> list[Operand]:
        """Takes the guards off these accesses, and gives the checks that must hold instead.

        Their new subscripts have 64 bits, so they reach exactly what was checked.
        """
        before = self.before
        top = Builder(span=before.span)
        checks: list[Operand] = []
        for access in accesses:
            array = computed_outside(access.array, self.inside, before, self.at_origin)
            origin = computed_outside(access.subscript, self.inside, before, self.at_origin)
            subscript = lowest = highest = before.convert(origin, I64)
            for axis, (first, last) in self.ends.items():
                if last > first:
                    moved = computed_outside(access.subscript, self.inside, before, self.one_step_along[axis])
                    step = step_between(origin, moved, before)
                    reach = before.compute("mul", step, Constant(I64, last - first))
                    lowest = before.compute("add", lowest, before.compute("min", reach, Constant(I64, 0)))
                    highest = before.compute("add", highest, before.compute("max", reach, Constant(I64, 0)))
                    steps = top.compute("sub", top.convert(axis, I64), Constant(I64, first))
                    subscript = top.compute("add", subscript, top.compute("mul", step, steps))
            access.op.operands[0] = access.pointer(array, subscript, top)
            if access.op.code != "prefetch":
                access.op.attributes = access.op.attributes | {"guarded": 0}
                checks += access.checks_between(array, lowest, highest, before)
        self.body.ops[:0] = top.ops
        return checks
