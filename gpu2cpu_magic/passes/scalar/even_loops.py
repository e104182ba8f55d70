"""The pass that gives all threads the same number of iterations, where they share out a tile."""

from collections.abc import Sequence
from typing import Any

from ...analysis.flow import contains, used_in
from ...analysis.ranges import Ranges
from ...analysis.thread_indices import SMALL_INDEX
from ...ir.builder import Builder
from ...ir.loops import Counter, counter_of
from ...ir.nodes import (
    FALSE,
    Constant,
    Op,
    Operand,
    Program,
    Region,
    Value,
    clone,
    regions_within,
    walk,
    zero,
)
from ...ir.operations import Effect, effects
from ...ir.rewriting import rewrite
from ...ir.versioning import fits_budget
from ...wording import counted
from ..remarks import PassResult
from .dead_code import swept

MOST_ITERATIONS = 16


def even_loops(program: Program) -> PassResult:
    """Counts from 0 in a loop whose trip count is known but for the last iteration (loop normalisation).

    Threads fill a tile by each taking every so-manyth element. Each starts at its own index, so the loop
    looks divergent. But the range of that index shows how many iterations they all make.

        for (i = t; i < 324; i += 128)          for (k = 0; k < 2; k++) tile[t + 128 * k] = ...;
            tile[i] = ...;                =>    if (t + 256 < 324) tile[t + 256] = ...;

    The loop then needs no masks, and its subscripts have ranges. The block's shape must be known.
    """
    result = PassResult()
    loops = {
        op: counter
        for op in walk(program.kernel.body.ops)
        if op.code == "while" and (counter := _shares_out(op))
    }
    if not loops or not program.block:
        return result
    ranges = Ranges(program, in_all_lanes=True)
    for loop, before in rewrite(regions_within(program.kernel.body)):
        if loop in loops and (rounds := _rounds(loops[loop], ranges)):
            _rewrite(loop, loops[loop], *rounds, before)
            before.erase()
            result.did(
                f"every thread makes {counted(rounds[0], 'iteration')} of this loop, so they count alike",
                loop.span,
            )
    return swept(program, result.without_repeats())


def _shares_out(loop: Op) -> Counter | None:
    """The counter of a small innermost loop with a constant step, and a constant limit or length."""
    counter = counter_of(loop)
    if not counter or not counter.counts_up or isinstance(counter.start, Constant):
        return None
    if counter.test.result in used_in(loop.regions[1].ops) | {*loop.regions[0].yielded[1:]}:
        return None
    length = counter.length
    is_fixed = (length or isinstance(counter.limit, Constant)) and isinstance(counter.amount, Constant)
    is_plain = not contains(loop.regions[1].ops, "while") and not effects([loop]) & ~(
        Effect.READS | Effect.WRITES
    )
    return counter if is_fixed and is_plain and (length or fits_budget(loop, copies=4)) else None


def _rounds(counter: Counter, ranges: Ranges) -> tuple[int, bool] | None:
    """How many iterations every thread makes, and whether some make one more. None if they differ by more."""
    (first, last), (_, limit), (step, _) = map(ranges.of, (counter.start, counter.limit, counter.amount))
    if first < 0 or not 0 < step < SMALL_INDEX or limit >= SMALL_INDEX:
        return None
    fewest, most = len(range(last, limit, step)), len(range(first, limit, step))
    if counter.length:
        most = fewest = len(range(0, counter.length, step))
    return (fewest, most > fewest) if 0 < fewest <= MOST_ITERATIONS and most <= fewest + 1 else None


def _rewrite(loop: Op, counter: Counter, rounds: int, has_extra: bool, before: Builder) -> None:
    """Emits the loop that all threads take, and an `if` for the last iteration, with the loop's results."""
    test, body = loop.regions
    type, position = counter.variable.type, test.parameters.index(counter.variable)

    def iteration(carried: list[Operand], builder: Builder) -> list[Operand]:
        """Emits a copy of the body, and gives what that hands on."""
        copies: dict[Any, Operand] = dict(zip(test.parameters, carried, strict=True))
        builder.ops += [clone(op, copies) for op in body.statements]
        return [copies.get(value, value) for value in body.yielded]

    def results(carried: list[Operand]) -> list[Operand]:
        last: dict[Operand, Operand] = dict(zip(test.parameters, carried, strict=True))
        return [last.get(value, value) for value in test.yielded[1:]]

    def index(round: Operand, builder: Builder) -> Operand:
        return builder.compute(
            "add", counter.start, builder.compute("mul", round, counter.amount), name=counter.variable.name
        )

    parameters = [
        Value(value.type, "round" if value is counter.variable else value.name) for value in test.parameters
    ]
    testing, inside = Builder(span=loop.span), Builder(span=loop.span)
    goes_on = testing.compute("lt", parameters[position], Constant(type, rounds))
    following = iteration(_with(parameters, position, index(parameters[position], inside)), inside)
    following[position] = inside.compute("add", parameters[position], Constant(type, 1))
    regions = [
        Region(parameters=parameters).set(testing.ops, [goes_on, *parameters]),
        Region().set(inside.ops, following),
    ]
    even = before.emit("while", *_with(loop.operands, position, zero(type)), regions=regions)

    after = _with(
        [even.add_result(value.type, value.name) for value in parameters],
        position,
        index(Constant(type, rounds), before),
    )
    extra = Builder(span=loop.span)
    has_more = before.compute("lt", after[position], counter.limit) if has_extra else FALSE
    with_extra = results(iteration(after, extra))
    sides = [Region().set(extra.ops, with_extra), Region().set([], results(after))]
    before.ops.append(Op("if", [has_more], loop.results, sides, span=loop.span))


def _with(values: Sequence[Operand], position: int, value: Operand) -> list[Operand]:
    return [*values[:position], value, *values[position + 1 :]]
