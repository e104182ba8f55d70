"""The pass that checks a loop's accesses before it starts."""

from typing import Any

from ...analysis.flow import contains, defined_in
from ...analysis.points_to import PointsTo
from ...analysis.slices import computed_outside
from ...analysis.subscripts import Subscripted, guarded_accesses, moves_evenly, step_between
from ...analysis.uniformity import Invariance
from ...ir.builder import Builder
from ...ir.loops import Counter, counter_of
from ...ir.nodes import Constant, Op, Operand, Program, Value, clone, walk
from ...ir.rewriting import rewrite
from ...ir.types import I64, scalar_of
from ...ir.versioning import emit_versions, fits_budget
from ...wording import counted
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import thread_regions

FEWEST_ITERATIONS = 8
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
    points_to = PointsTo(program)
    for loop, rewriter in rewrite(thread_regions(program)):
        counter = counter_of(loop) if loop.code == "while" else None
        if not counter or not _is_worth_it(loop, counter):
            continue
        if accesses := _affine_accesses(loop, counter, points_to):
            _version(loop, counter, accesses, rewriter)
            rewriter.erase()
            result.did(f"moved {counted(len(accesses), 'guard')} out of this loop", loop.span)
    return swept(program, result.without_repeats())


def _is_worth_it(loop: Op, counter: Counter) -> bool:
    """Whether it is a small innermost `for (k = ...; k < n; k += constant)` that may run for long."""
    if "rare" in loop.attributes or contains(loop.regions[1].ops, "while") or not fits_budget(loop):
        return False
    if not counter.counts_up:
        return False
    match counter.start, counter.limit, counter.amount:
        case Constant(value=start), Constant(value=limit), Constant(value=amount):
            return amount > 0 and limit - start >= FEWEST_ITERATIONS * amount
    return isinstance(counter.amount, Constant) and counter.amount.value > 0


def _affine_accesses(loop: Op, counter: Counter, points_to: PointsTo) -> list[Subscripted]:
    """The loop's loads and stores whose subscripts are affine in its counter."""
    inside = defined_in([loop])
    invariance = Invariance([loop], {})
    return [
        access
        for access in guarded_accesses(loop.regions[1].ops, points_to)
        if access.op.code != "prefetch" and access.array not in inside
        if moves_evenly(access.subscript, [counter.variable], invariance)
    ]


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


def _version(loop: Op, counter: Counter, accesses: list[Subscripted], before: Builder) -> None:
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

    test, body = fast.regions
    fast.operands.append(Constant(I64, 0))
    test.parameters.append(iteration)
    following = top.compute("add", iteration, Constant(I64, 1))
    body.set(top.ops + body.statements, [*body.yielded, following])
    emit_versions(checks, [fast], [loop], before)
