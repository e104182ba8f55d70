"""The pass that checks a loop's accesses before it starts."""

from typing import Any

from ...analysis.affine import AffineAnalysis, is_gather
from ...analysis.flow import contains, defined_in
from ...analysis.points_to import PointsTo, is_private
from ...analysis.ranges import Ranges
from ...analysis.slices import arithmetic_from, computed_outside, is_arithmetic
from ...analysis.subscripts import Subscripted, guarded_accesses, is_proved_inside, moves_evenly, step_between
from ...analysis.uniformity import Invariance
from ...ir.builder import Builder
from ...ir.loops import Counter, counter_of
from ...ir.nodes import Constant, Op, Operand, Program, Value, clone, walk
from ...ir.pointers import steps_of
from ...ir.rewriting import rewrite
from ...ir.types import BOOL, I64, one_lane, scalar_of
from ...ir.versioning import emit_versions, fits_budget
from ...wording import counted
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import thread_regions

FEWEST_ITERATIONS = 8
LARGEST_STEP = 1 << 9  # Elements of a shared or local array, in each iteration.
MOST_ITERATIONS = 1 << 21  # So that the copy need look for an interrupt only before it starts.


def hoist_guards(program: Program) -> PassResult:
    """Checks only the first and the last element that a loop will reach (bounds-check hoisting).

    If a subscript moves by the same amount in each iteration, and both its ends are inside the array, so is
    all between them. If the check fails, the loop runs as it was, and its own guards say where it went wrong.

        for (k = 0; k < n; k++)             if (inside &b[x] && inside &b[(n - 1) * n + x])
            sum += b[k * n + x];      =>        the loop, with `load guarded=0`
                                            else the loop as it was

    It needs an innermost loop that counts upward by a constant.
    """
    result = PassResult()
    points_to, ranges = PointsTo(program), Ranges(program)
    for loop, rewriter in rewrite(thread_regions(program)):
        counter = counter_of(loop) if loop.code == "while" else None
        if not counter or not _is_worth_it(loop, counter):
            continue
        in_tiles = _unproved_in_tiles(loop, counter, points_to, ranges)
        accesses = [
            access
            for access in _affine_accesses(loop, counter, points_to, ranges)
            if access.op not in in_tiles
        ]
        if accesses or in_tiles:
            _version(loop, counter, accesses, in_tiles, rewriter)
            rewriter.erase()
            result.did(f"moved {counted(len(accesses) + len(in_tiles), 'guard')} out of this loop", loop.span)
    return swept(program, result.without_repeats())


def _is_worth_it(loop: Op, counter: Counter) -> bool:
    """Whether it is a small innermost `for (k = ...; k < n; k += constant)` that may run for long.

    A guard that was made ahead of a `free` would miss a use of the freed block.
    """
    if "rare" in loop.attributes or contains(loop.regions[1].ops, "while", "free") or not fits_budget(loop):
        return False
    if not counter.counts_up:
        return False
    match counter.start, counter.limit, counter.amount:
        case Constant(value=start), Constant(value=limit), Constant(value=amount):
            return amount > 0 and limit - start >= FEWEST_ITERATIONS * amount
    return isinstance(counter.amount, Constant) and counter.amount.value > 0


def _affine_accesses(loop: Op, counter: Counter, points_to: PointsTo, ranges: Ranges) -> list[Subscripted]:
    """The loop's loads and stores whose subscripts are affine in its counter."""
    inside = defined_in([loop])
    invariance = Invariance([loop], {})
    return [
        access
        for access in guarded_accesses(loop.regions[1].ops, points_to, ranges)
        if access.op.code != "prefetch" and access.array not in inside
        if moves_evenly(access.subscript, [counter.variable], invariance)
    ]


def _unproved_in_tiles(loop: Op, counter: Counter, points_to: PointsTo, ranges: Ranges) -> list[Op]:
    """The guarded accesses to shared and local arrays, of which one subscript moves by a constant.

    Such an array is so small that a subscript which wrapped around would leave one of its ends far outside.
    """
    inside = defined_in([loop])
    affine = AffineAnalysis(lambda value: value not in inside, bits=32)
    found = []
    for op in loop.regions[1].ops:
        if op.code not in ("load", "store") or not all(map(is_private, points_to.of(op.operands[0]))):
            continue
        if is_proved_inside(op.operands[0], points_to, ranges) or is_gather(op.operands[0]):
            continue
        subscripts = [step.operands[1] for step in steps_of(op.operands[0]) if step.code == "index"]
        moving = [
            subscript
            for subscript in subscripts
            if arithmetic_from(counter.variable, subscript) or subscript is counter.variable
        ]
        if len(moving) > 1 or not is_arithmetic(op.operands[0], inside - {counter.variable}):
            continue
        forms = [affine.of(subscript).terms for subscript in moving]
        are_affine = all(term is counter.variable or term not in inside for terms in forms for term in terms)
        steps = [terms.get(counter.variable, 0) * ranges.of(counter.amount)[1] for terms in forms]
        if (
            are_affine
            and all(abs(step) <= LARGEST_STEP for step in steps)
            and all(one_lane(subscript.type).size >= 4 for subscript in moving)
        ):
            found.append(op)
    return found


def _count_iterations(counter: Counter, before: Builder) -> tuple[Operand, list[Operand]]:
    """Builds the number of the last iteration, and the checks that it is right and is not too large."""
    amount = before.convert(counter.amount, I64)
    limit = before.convert(counter.limit, I64)
    distance = before.compute("sub", limit, before.convert(counter.start, I64))
    last = before.compute("div", before.compute("sub", distance, Constant(I64, 1)), amount)
    # The counter must not wrap around past its limit, and go on.
    room = before.compute("sub", Constant(I64, scalar_of(counter.variable.type).highest + 1), amount)
    stops = before.compute("le", limit, room)
    return last, [stops, before.compute("lt", last, Constant(I64, MOST_ITERATIONS))]


def _version(
    loop: Op, counter: Counter, accesses: list[Subscripted], in_tiles: list[Op], before: Builder
) -> None:
    """Emits the checks, and the choice between the loop and a copy in which these accesses have no guards.

    The copy counts its iterations in 64 bits, and works its subscripts out from that count. So what it
    reaches is exactly what was checked.
    """
    last_iteration, checks = _count_iterations(counter, before)
    in_first: dict[Any, Operand] = {counter.variable: counter.start}
    in_second: dict[Any, Operand] = {counter.variable: before.compute("add", counter.start, counter.amount)}
    inside = defined_in([loop])
    fast = clone(loop, {})
    fast.attributes["short"] = 1
    copy_of = dict(zip(walk([loop]), walk([fast]), strict=True))
    iteration = Value(I64, "iteration")
    top = Builder(span=loop.span)
    for access in accesses:
        first = computed_outside(access.subscript, inside, before, in_first)
        step = step_between(first, computed_outside(access.subscript, inside, before, in_second), before)
        first = before.convert(first, I64)
        last = before.compute("add", first, before.compute("mul", step, last_iteration))
        lowest, highest = before.compute("min", first, last), before.compute("max", first, last)
        checks += access.checks_between(access.array, lowest, highest, before)
        subscript = top.compute("add", first, top.compute("mul", step, iteration))
        copy_of[access.op].operands[0] = access.pointer(access.array, subscript, top)
        copy_of[access.op].attributes["guarded"] = 0

    steps = before.compute("mul", before.convert(last_iteration, counter.amount.type), counter.amount)
    in_last: dict[Any, Operand] = {counter.variable: before.compute("add", counter.start, steps)}
    for op in in_tiles:
        for end in (in_first, in_last):
            checks.append(before.value("inside", BOOL, computed_outside(op.operands[0], inside, before, end)))
        copy_of[op].attributes["guarded"] = 0

    test, body = fast.regions
    fast.operands.append(Constant(I64, 0))
    test.parameters.append(iteration)
    following = top.compute("add", iteration, Constant(I64, 1))
    body.set(top.ops + body.statements, [*body.yielded, following])
    emit_versions(checks, [fast], [loop], before)
