"""The pass that gathers several neighbouring elements for the price of one."""

from itertools import count
from typing import Any

from ...analysis.aliasing import Conflicts, writes
from ...analysis.runs import LONGEST_RUN, may_be_in_a_run, runs_in
from ...ir.builder import Builder
from ...ir.loops import Counter, counter_of
from ...ir.nodes import Constant, Op, Operand, Program, Region, Value, clone, regions_within, walk
from ...ir.types import I32, U32
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import thread_loops

LARGEST_LOOP = 60  # Operations.


def combine_gathers(program: Program) -> PassResult:
    """Has each lane load up to four neighbouring elements at once, and then sorts them into four vectors.

    A gather takes one load for each lane, however small the element. Where each thread walks along a row of
    its own, four rounds of the loop are written out, so that their gathers can be one.

        for (k = 0; k < n; k++)             for (k = 0; k + 3 < n; k += 4)
            sum += a[row * n + k];     =>       sum += a[row * n + k], then + 1, + 2 and + 3, loaded together
                                            the rounds that are left

    The members of a struct and the colours of a pixel go the same way, and so do stores.
    The pass needs lanes.
    """
    conflicts, result, numbers = Conflicts(program), PassResult(), count(1)
    for threads in thread_loops(program):
        for region in regions_within(threads.regions[0]):
            builder = Builder()
            for op in region.ops:
                builder.span = op.span
                if op.code == "while" and (counter := _short_step(op, conflicts)):
                    _four_at_a_time(op, counter, builder, conflicts)
                builder.ops.append(op)
            region.ops = builder.ops
        for region in regions_within(threads.regions[0]):
            runs = list(runs_in(region.ops, conflicts))
            region.ops = _brought_together(region.ops, runs)
            for run in runs:
                number = next(numbers)
                for place, op in enumerate(run):
                    op.attributes = op.attributes | {"run": number, "place": place}
                result.did(f"each lane {run[0].code}s {len(run)} neighbours at once", run[0].span)
    return swept(program, result.without_repeats())


def _brought_together(ops: list[Op], runs: list[list[Op]]) -> list[Op]:
    """Loads go where the earliest was, after the arithmetic of all their addresses. Stores go to the last."""
    run_of, waiting = {op: run for run in runs for op in run}, set(ops)
    position = {op: position for position, op in enumerate(ops)}
    ordered: list[Op] = []

    def add(group: list[Op]) -> None:
        waiting.difference_update(group)
        for operand in (each for op in group for each in op.operands):
            if isinstance(operand, Value) and operand.op and operand.op in waiting:
                add(run_of.get(operand.op, [operand.op]))
        ordered.extend(group)

    for op in ops:
        group = run_of.get(op, [op])
        if op in waiting and (not writes(op) or op is max(group, key=position.__getitem__)):
            add(group)
    return ordered


def _short_step(loop: Op, conflicts: Conflicts) -> Counter | None:
    """The counter of a small innermost loop that gathers, if it goes up by one."""
    counter, inner = counter_of(loop), list(walk(loop.regions[1].ops))
    if not counter or len(inner) > LARGEST_LOOP or any(op.code == "while" for op in inner):
        return None
    type = counter.variable.type
    is_plain = type in (I32, U32) and (counter.test.code, counter.step.code) == ("lt", "add")
    gathers = any(may_be_in_a_run(op, conflicts) for op in loop.regions[1].ops)
    return counter if is_plain and gathers and counter.amount == Constant(type, 1) else None


def _four_at_a_time(loop: Op, counter: Counter, before: Builder, conflicts: Conflicts) -> None:
    """Puts a loop of whole fours before this one, if that lets gathers be combined."""
    (test, body), type = loop.regions, counter.variable.type
    position = test.parameters.index(counter.variable)
    fours = clone(loop, {})
    parameters, rounds = fours.regions[0].parameters, Builder(span=loop.span)
    carried: list[Operand] = [*parameters]
    for round in range(1, LONGEST_RUN + 1):
        copies: dict[Any, Operand] = dict(zip(test.parameters, carried, strict=True))
        rounds.ops += [clone(op, copies) for op in test.statements + body.statements]
        carried = [copies.get(each, each) for each in body.yielded]
        carried[position] = rounds.compute("add", parameters[position], Constant(type, round))
    if not any(len({op.span for op in run}) < len(run) for run in runs_in(rounds.ops, conflicts)):
        return

    left_over = before.compute(
        "and", before.compute("sub", counter.limit, counter.start), Constant(type, LONGEST_RUN - 1)
    )
    is_entered = before.compute("lt", counter.start, counter.limit)
    end = before.compute("select", is_entered, before.compute("sub", counter.limit, left_over), counter.start)
    (comparison,) = fours.regions[0].statements
    comparison.operands[1], fours.results = end, []
    fours.regions[0].set([comparison], [comparison.result, *parameters])
    fours.regions[1] = Region().set(rounds.ops, carried)
    before.ops.append(fours)
    loop.operands = [fours.add_result(each.type, each.name) for each in parameters]
    loop.attributes = loop.attributes | {"rare": 1}
