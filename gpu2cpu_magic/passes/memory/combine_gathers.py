"""The pass that gathers several neighbouring elements for the price of one."""

from itertools import count
from typing import Any

from ...analysis.affine import is_gather
from ...analysis.aliasing import Aliasing, writes
from ...analysis.flow import contains
from ...analysis.ranges import Ranges
from ...analysis.runs import longest_run, may_be_in_a_run, runs_in
from ...analysis.tables import table_of
from ...ir.builder import Builder
from ...ir.loops import Counter, counter_of, whole_groups
from ...ir.nodes import Constant, Op, Operand, Program, Value, clone, substitute, walk
from ...ir.rewriting import rewrite
from ...ir.vectors import Vectors
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import thread_regions

LARGEST_UNROLLED = 400  # Operations.
LARGEST_BODY = 60  # Operations, in a loop that is to be unrolled.


def combine_gathers(program: Program) -> PassResult:
    """Has each lane load several neighbouring elements at once (load and store coalescing).

    A gather takes one load for each lane, however small the element. One wider load for each lane, sorted
    afterwards into four vectors, does the work of four gathers. Where each thread walks along a row of its
    own, the loop is unrolled four times, so that its gathers can be combined.

        for (k = 0; k < n; k++)             for (k = 0; k + 3 < n; k += 4)
            sum += a[row * n + k];     =>       sum += a[row * n + k], then + 1, + 2 and + 3, loaded together
                                            the iterations that are left

    The members of a struct and the colours of a pixel go the same way, and so do stores.
    A CPU that can permute freely takes up to sixteen at a time. The pass needs lanes.
    """
    result = PassResult()
    aliasing = Aliasing(program)
    looked_up = _from_tables(program)
    for loop, before in rewrite(thread_regions(program)):
        if loop.code == "while" and (counter := _gathering_counter(loop, aliasing, looked_up)):
            result.changed |= _unroll(loop, counter, before, aliasing, program.vectors)
    numbers = count(1)
    for region in thread_regions(program):
        runs = [run for run in runs_in(region.ops, aliasing, program.vectors) if run[0] not in looked_up]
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


def _from_tables(program: Program) -> set[Op]:
    """The gathers that will be one permute each, and so are better left alone."""
    gathers = [op for op in program.walk() if op.code == "load" and is_gather(op.operands[0])]
    ranges = Ranges(program) if gathers else None
    return {op for op in gathers if ranges and table_of(op.operands[0], ranges, program.vectors)}


def _gathering_counter(loop: Op, aliasing: Aliasing, looked_up: set[Op]) -> Counter | None:
    """The counter of a small innermost loop that gathers, if it goes up by one."""
    counter = counter_of(loop)
    body = loop.regions[1]
    if not counter or contains(body.ops, "while") or len(list(walk(body.ops))) > LARGEST_BODY:
        return None
    type = counter.variable.type
    gathers = any(may_be_in_a_run(op, aliasing) for op in body.ops if op not in looked_up)
    return counter if counter.counts_up and gathers and counter.amount == Constant(type, 1) else None


def _iterations_together(loop: Op, counter: Counter, vectors: Vectors) -> int:
    """As many as make the longest run, if the loop is small and has that many."""
    most = LARGEST_UNROLLED // len(loop.regions[1].ops)
    if isinstance(counter.start, Constant) and isinstance(counter.limit, Constant):
        most = min(most, int(counter.limit.value - counter.start.value))
    together = longest_run(vectors, 4)
    while together > max(most, 4):
        together //= 2
    return together


def _longest_run_in(ops: list[Op], aliasing: Aliasing, vectors: Vectors) -> int:
    return max(map(len, runs_in(ops, aliasing, vectors)), default=1)


def _unroll(loop: Op, counter: Counter, before: Builder, aliasing: Aliasing, vectors: Vectors) -> bool:
    """Puts a loop of several iterations at a time before this one, if its runs are longer. Says if so."""
    test, body = loop.regions
    position = test.parameters.index(counter.variable)
    together = _iterations_together(loop, counter, vectors)
    unrolled = Builder(span=loop.span)
    carried: list[Operand] = [*test.parameters]
    for done in range(1, together + 1):
        copies: dict[Any, Operand] = dict(zip(test.parameters, carried, strict=True))
        unrolled.ops += [clone(op, copies) for op in test.statements + body.statements]
        carried = [copies.get(value, value) for value in body.yielded]
        carried[position] = unrolled.compute("add", counter.variable, Constant(counter.variable.type, done))
    if _longest_run_in(unrolled.ops, aliasing, vectors) <= _longest_run_in(body.ops, aliasing, vectors):
        return False

    groups = whole_groups(loop, counter, together, before)
    groups.regions[1].set(unrolled.ops, carried)
    substitute(groups.regions[1].ops, dict(zip(test.parameters, groups.regions[0].parameters, strict=True)))
    return True
