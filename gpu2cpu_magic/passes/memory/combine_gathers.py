"""The pass that gathers several neighbouring elements for the price of one."""

from itertools import count
from typing import Any

from ...analysis.aliasing import Aliasing, writes
from ...analysis.flow import contains
from ...analysis.runs import LONGEST_RUN, may_be_in_a_run, runs_in
from ...ir.builder import Builder
from ...ir.loops import Counter, counter_of
from ...ir.nodes import Constant, Op, Operand, Program, Region, Value, clone, walk
from ...ir.rewriting import rewrite
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import thread_regions

LARGEST_BODY = 60  # Operations, in a loop that is to be unrolled.


def combine_gathers(program: Program) -> PassResult:
    """Has each lane load up to four neighbouring elements at once (load and store coalescing).

    A gather takes one load for each lane, however small the element. One wider load for each lane, sorted
    afterwards into four vectors, does the work of four gathers. Where each thread walks along a row of its
    own, the loop is unrolled four times, so that its gathers can be combined.

        for (k = 0; k < n; k++)             for (k = 0; k + 3 < n; k += 4)
            sum += a[row * n + k];     =>       sum += a[row * n + k], then + 1, + 2 and + 3, loaded together
                                            the iterations that are left

    The members of a struct and the colours of a pixel go the same way, and so do stores.
    The pass needs lanes.
    """
    result = PassResult()
    aliasing = Aliasing(program)
    for loop, before in rewrite(thread_regions(program)):
        if loop.code == "while" and (counter := _gathering_counter(loop, aliasing)):
            result.changed |= _unroll_by_four(loop, counter, before, aliasing)
    numbers = count(1)
    for region in thread_regions(program):
        runs = list(runs_in(region.ops, aliasing))
        region.ops = _brought_together(region.ops, runs)
        for run, number in zip(runs, numbers, strict=False):
            for place, op in enumerate(run):
                op.attributes = op.attributes | {"run": number, "place": place}
            result.did(f"each lane {run[0].code}s {len(run)} neighbouring elements at once", run[0].span)
    return swept(program, result.without_repeats())


def _brought_together(ops: list[Op], runs: list[list[Op]]) -> list[Op]:
    """The operations, reordered so that the members of each run are next to each other.

    Loads go where the earliest was, after the arithmetic of all their addresses. Stores go to the latest.
    """
    run_of = {op: run for run in runs for op in run}
    position = {op: position for position, op in enumerate(ops)}
    waiting = set(ops)
    ordered: list[Op] = []

    def add(group: list[Op]) -> None:
        waiting.difference_update(group)
        for operand in (operand for op in group for operand in op.operands):
            if isinstance(operand, Value) and operand.op and operand.op in waiting:
                add(run_of.get(operand.op, [operand.op]))
        ordered.extend(group)

    for op in ops:
        group = run_of.get(op, [op])
        if op in waiting and (not writes(op) or op is max(group, key=position.__getitem__)):
            add(group)
    return ordered


def _gathering_counter(loop: Op, aliasing: Aliasing) -> Counter | None:
    """The counter of a small innermost loop that gathers, if it goes up by one."""
    counter = counter_of(loop)
    body = loop.regions[1]
    if not counter or contains(body.ops, "while") or len(list(walk(body.ops))) > LARGEST_BODY:
        return None
    type = counter.variable.type
    gathers = any(may_be_in_a_run(op, aliasing) for op in body.ops)
    return counter if counter.counts_up and gathers and counter.amount == Constant(type, 1) else None


def _unroll_by_four(loop: Op, counter: Counter, before: Builder, aliasing: Aliasing) -> bool:
    """Puts a loop of whole fours before this one, if copies of one gather then make a run. Says if it did."""
    test, body = loop.regions
    type = counter.variable.type
    position = test.parameters.index(counter.variable)
    fours = clone(loop, {})
    parameters = fours.regions[0].parameters
    unrolled = Builder(span=loop.span)
    carried: list[Operand] = [*parameters]
    for iterations_done in range(1, LONGEST_RUN + 1):
        copies: dict[Any, Operand] = dict(zip(test.parameters, carried, strict=True))
        unrolled.ops += [clone(op, copies) for op in test.statements + body.statements]
        carried = [copies.get(value, value) for value in body.yielded]
        carried[position] = unrolled.compute("add", parameters[position], Constant(type, iterations_done))
    if not any(len({op.span for op in run}) < len(run) for run in runs_in(unrolled.ops, aliasing)):
        return False

    iterations = before.compute("sub", counter.limit, counter.start)
    left_over = before.compute("and", iterations, Constant(type, LONGEST_RUN - 1))
    is_entered = before.compute("lt", counter.start, counter.limit)
    end = before.compute("select", is_entered, before.compute("sub", counter.limit, left_over), counter.start)
    (comparison,) = fours.regions[0].statements
    comparison.operands[1] = end
    fours.regions[0].set([comparison], [comparison.result, *parameters])
    fours.regions[1] = Region().set(unrolled.ops, carried)
    fours.results = [Value(parameter.type, parameter.name, fours) for parameter in parameters]
    before.ops.append(fours)
    loop.operands = [*fours.results]
    loop.attributes = loop.attributes | {"rare": 1}
    return True
