"""The pass that runs a loop without masks for as long as all its lanes go on."""

from ...analysis.flow import contains
from ...analysis.ranges import Ranges
from ...analysis.uniformity import Grouping, LaneUniformity
from ...ir.arithmetic import fit
from ...ir.builder import Builder
from ...ir.loops import Counter, counter_of
from ...ir.nodes import (
    THREAD_INDEX,
    THREAD_RANK,
    Constant,
    Op,
    Program,
    Value,
    clone,
    regions_within,
    substitute,
)
from ...ir.rewriting import rewrite
from ...ir.types import I32, I64, U32, U64, scalar_of
from ...ir.versioning import fits_budget
from ..planning.choose_lanes import grouping_of
from ..planning.costs import iterations_of
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import thread_loops

FEWEST_ITERATIONS = 3


def full_rounds(program: Program) -> PassResult:
    """Runs the iterations that every lane of a group takes as a loop of their own (index-set splitting).

    Threads that share out a row, each starting at its own index, leave their loop at different times. But
    they differ only in the last iteration. Until then one test serves them all, and nothing needs a mask.

        for (i = lane; i < n; i += 32)         for (first = 0; first + 31 < n; first += 32)
            sum += x[i];                 =>        sum += x[first + lane];
                                               for (i = first + lane; i < n; i += 32)
                                                   sum += x[i];

    The counter must go up by one from lane to lane, and the limit must be uniform.
    """
    result = PassResult()
    ranges = None
    for threads in thread_loops(program):
        grouping = grouping_of(program, threads)
        if grouping.lanes == 1 or "edge" in threads.attributes or not contains([threads], "while"):
            continue
        ranges = ranges or Ranges(program, in_all_lanes=True)
        uniformity = LaneUniformity(program, threads, grouping, ranges)
        for loop, before in rewrite(reversed(regions_within(threads.regions[0]))):
            counter = counter_of(loop) if loop.code == "while" else None
            if counter and _is_shared_out(counter, uniformity) and _is_worth_it(loop, ranges):
                _split(loop, counter, uniformity, grouping, before)
                result.did("while every lane goes on, this loop runs without masks", loop.span)
    return swept(program, result.without_repeats())


def _is_shared_out(counter: Counter, uniformity: LaneUniformity) -> bool:
    """Whether the loop is `for (i = lane + something uniform; i < n; i += step)`."""
    counts_up = (counter.test.code, counter.step.code) == ("lt", "add") and counter.variable.type in (
        I32,
        U32,
        I64,
        U64,
    )
    return counts_up and uniformity.of(counter.variable).stride == 1 and uniformity.is_uniform(counter.limit)


def _is_worth_it(loop: Op, ranges: Ranges) -> bool:
    return fits_budget(loop) and iterations_of(loop, ranges) >= FEWEST_ITERATIONS


def _split(
    loop: Op, counter: Counter, uniformity: LaneUniformity, grouping: Grouping, before: Builder
) -> None:
    """Emits the loop of full rounds. The old loop then starts where that one ends."""
    type, lanes = scalar_of(counter.variable.type), grouping.lanes
    thread = THREAD_INDEX[0] if grouping.along == "x" else THREAD_RANK
    lane = before.convert(before.compute("and", thread, Constant(U32, lanes - 1), name="lane"), type)
    if uniformity.of(counter.start).alignment >= lanes:  # This form shows that the result is not negative.
        start = before.compute("and", counter.start, Constant(type, fit(type, -lanes)))
    else:
        start = before.compute("sub", counter.start, lane)

    # Keeping clear of both ends of the type shows the range analysis that nothing wraps around.
    limit = before.compute("max", counter.limit, Constant(type, type.lowest + lanes - 1))
    limit = before.compute("min", limit, Constant(type, type.highest // 2))
    end = before.compute("sub", limit, Constant(type, lanes - 1))

    position = loop.regions[0].parameters.index(counter.variable)
    full = clone(loop, {})
    full.attributes["full_rounds"] = 1
    test, body = full.regions
    first = Value(type, "first")
    inside = Builder(span=loop.span)
    substitute(
        body.ops, {test.parameters[position]: inside.compute("add", first, lane, name=counter.variable.name)}
    )
    inside.ops += body.statements
    following = body.yielded[:]
    following[position] = inside.compute("add", first, counter.amount)
    body.set(inside.ops, following)

    full.operands[position], test.parameters[position] = start, first
    comparing = Builder(span=loop.span)
    goes_on = comparing.compute("lt", first, end)
    test.set(comparing.ops, [goes_on, *test.parameters])
    full.results = [Value(parameter.type, parameter.name, full) for parameter in test.parameters]
    before.ops.append(full)

    loop.operands = [*full.results]
    loop.operands[position] = before.compute("add", full.results[position], lane)
    loop.attributes = loop.attributes | {"rare": 1}
