"""The pass that checks a loop's accesses before it starts."""

from functools import reduce
from typing import Any

from ...analysis.flow import defined_in
from ...analysis.points_to import PointsTo, size_of
from ...analysis.slices import computed_outside
from ...analysis.subscripts import Subscripted, fixed_and_linear, subscripted
from ...ir.builder import Builder
from ...ir.loops import Counter, counter_of
from ...ir.nodes import Constant, Op, Operand, Program, Region, Value, clone, regions_within, walk
from ...ir.types import BOOL, I32, I64, U32, scalar_of
from ..remarks import PassResult, counted
from ..scalar.dead_code import swept
from ..thread_loops import thread_loops

LARGEST_LOOP = 200  # Operations. The loop is compiled twice.
FEWEST_ROUNDS = 8
MOST_ROUNDS = 1 << 21  # So that the copy need look for an interrupt only before it starts.


def hoist_guards(program: Program) -> PassResult:
    """Checks the first and the last element that a loop will reach, in place of every one.

    If a subscript moves by the same amount in each round, and both its ends are inside the array, so is all
    between them. If the check fails, the loop runs as it was, and its own guards say where it went wrong.

        for (k = 0; k < n; k++)             if (inside &b[x] && inside &b[(n - 1) * n + x])
            sum += b[k * n + x];      =>        the loop, with `load guarded=0`
                                            else the loop as it was
    """
    result, origins = PassResult(), PointsTo(program)
    for region in (region for loop in thread_loops(program) for region in regions_within(loop.regions[0])):
        builder = Builder()
        for op in region.ops:
            builder.span = op.span
            counter = counter_of(op) if op.code == "while" else None
            if counter and _is_worth_it(op, counter) and (walks := _walks(op, counter, origins)):
                op = _checked_first(op, counter, walks, builder)
                result.did(f"moved {counted(len(walks), 'guard')} out of this loop", op.span)
            builder.ops.append(op)
        region.ops = builder.ops
    return swept(program, result.without_repeats())


def _is_worth_it(loop: Op, counter: Counter) -> bool:
    inner = list(walk(loop.regions[1].ops))
    if "rare" in loop.attributes or len(inner) > LARGEST_LOOP or any(op.code == "while" for op in inner):
        return False
    if counter.variable.type not in (I32, U32) or (counter.test.code, counter.step.code) != ("lt", "add"):
        return False
    match counter.start, counter.limit, counter.amount:
        case Constant(value=start), Constant(value=limit), Constant(value=amount):
            return amount > 0 and limit - start >= FEWEST_ROUNDS * amount
    return isinstance(counter.amount, Constant) and counter.amount.value > 0


def _walks(loop: Op, counter: Counter, origins: PointsTo) -> list[Subscripted]:
    """Ranges usually settle the guards of a fixed-size array."""
    inside, ops = defined_in([loop]), list(walk(loop.regions[1].ops))
    fixed, linear = fixed_and_linear(ops, [counter.variable], inside)
    return [
        each
        for op in ops
        if op.code in ("load", "store") and size_of(origins.only(op.operands[0])) is None
        if (each := subscripted(op)) and each.array not in inside
        if each.subscript in linear or each.subscript in fixed or each.subscript not in inside
    ]


def _checked_first(loop: Op, counter: Counter, walks: list[Subscripted], before: Builder) -> Op:
    """The copy counts its rounds in 64 bits, so what it reaches is exactly what was checked."""
    amount = before.convert(counter.amount, I64)
    distance = before.compute("sub", before.convert(counter.limit, I64), before.convert(counter.start, I64))
    last_round = before.compute("div", before.compute("sub", distance, Constant(I64, 1)), amount)
    second = before.compute("add", counter.start, counter.amount)
    # The counter must not wrap around past its limit, and go on.
    room = before.compute("sub", Constant(I64, scalar_of(counter.variable.type).highest + 1), amount)
    checks: list[Operand] = [before.compute("le", before.convert(counter.limit, I64), room)]
    checks.append(before.compute("lt", last_round, Constant(I64, MOST_ROUNDS)))

    fast, round = clone(loop, {}), Value(I64, "round")
    fast.attributes["short"] = 1
    twins = dict(zip(walk([loop]), walk([fast]), strict=True))
    top, inside = Builder(span=loop.span), defined_in([loop])
    rounds: list[dict[Any, Operand]] = [{counter.variable: value} for value in (counter.start, second)]
    for each in walks:
        first, next = (computed_outside(each.subscript, inside, before, copies) for copies in rounds)
        step = before.convert(before.convert(before.compute("sub", next, first), I32), I64)
        first = before.convert(first, I64)
        last = before.compute("add", first, before.compute("mul", step, last_round))
        checks += [
            before.value("inside", BOOL, each.pointer(each.array, end, before)) for end in (first, last)
        ]
        checks.append(
            before.compute("eq", last, before.convert(before.convert(last, each.subscript.type), I64))
        )
        twin = twins[each.access]
        twin.operands[0] = each.pointer(
            each.array, top.compute("add", first, top.compute("mul", step, round)), top
        )
        twin.attributes["guarded"] = 0

    test, body = fast.regions
    fast.operands.append(Constant(I64, 0))
    test.parameters.append(round)
    following = top.compute("add", round, Constant(I64, 1))
    body.set(top.ops + body.statements, [*body.yielded, following])
    is_safe = reduce(lambda a, b: before.compute("and", a, b), checks)
    results, loop.results = loop.results, []
    for result in results:
        loop.add_result(result.type, result.name)
    sides = [Region().set([each], each.results) for each in (fast, loop)]
    return Op("if", [is_safe], results, sides, span=loop.span)
