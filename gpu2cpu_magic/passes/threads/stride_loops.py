"""The pass that makes a block's threads go through a grid-stride loop together."""

from typing import Any

from ...analysis.along_x import path_from_x
from ...analysis.flow import defined_in
from ...analysis.ranges import Ranges
from ...ir.builder import Builder
from ...ir.nodes import (
    THREAD_BUILTINS,
    THREAD_INDEX,
    Op,
    Operand,
    Program,
    Region,
    Value,
    clone,
    defined_by,
    substitute,
)
from ...ir.operations import Effect, effects
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import in_first_thread, partition_uniform, thread_loops


def stride_loops(program: Program) -> PassResult:
    """Has all the threads of a block finish one round of a grid-stride loop before any starts the next.

    One thread's rounds are far apart in memory, which is hard on a CPU's caches. One round of all the threads
    reads neighbouring elements, as it does on a GPU.

        for (i = t; i < n; i += step)          for (first = 0; first < n; first += step) {
            sum += x[i];                  =>       if (first + t < n) sum += x[first + t];
                                                   barrier round;
                                               }

    `barrier round` orders nothing. It asks `split_barriers` and `interchange` to move the loop outside.
    """
    if any(op.code == "printf" for op in program.walk()):  # Its output would come in another order.
        return PassResult()
    result, ranges = PassResult(), Ranges(program)
    for threads in thread_loops(program):
        ops = threads.regions[0].ops
        per_thread: set[Operand] = {*defined_in(partition_uniform(ops)[1]), *THREAD_BUILTINS}
        builder = Builder()
        for op in ops:
            builder.span = op.span
            if op.code == "while" and _take_in_step(op, builder, per_thread, ranges):
                result.did("the block's threads go through this loop round by round", op.span)
            builder.ops.append(op)
        threads.regions[0].ops = builder.ops
    return swept(program, result)


def _counter(loop: Op, per_thread: set[Operand], ranges: Ranges) -> tuple[Value, Op] | None:
    """The variable and the step of `for (i = ...; i < limit; i += amount)`, if only `i` differs by thread."""
    test, body = loop.regions
    comparison = defined_by(test.yielded[0], "lt", "le")
    if not comparison or comparison.operands[1] in per_thread:
        return None
    widening = defined_by(comparison.operands[0], "convert")
    variable = (widening or comparison).operands[0]
    if not isinstance(variable, Value) or variable not in test.parameters or variable in test.yielded:
        return None
    if len(test.statements) != 1 + bool(widening) or comparison.operands[0].type.size < variable.type.size:
        return None
    step = defined_by(body.yielded[test.parameters.index(variable)], "add")
    if not step or step.operands[0] is not variable or step.operands[1] in per_thread:
        return None
    # A thread that has left must not wrap around and come back while the first one is still going.
    least_step, width = ranges.of(step.operands[1])[0], ranges.of(THREAD_INDEX[0])[1] + 1
    is_safe = variable.type.size >= 4 and least_step >= width
    return (variable, step) if is_safe else None


def _take_in_step(loop: Op, before: Builder, per_thread: set[Operand], ranges: Ranges) -> bool:
    """The first thread has the lowest counter, so the block goes on for as long as that thread does."""
    test, body = loop.regions
    found = _counter(loop, per_thread, ranges)
    if not found or effects([loop]) & (Effect.WARP | Effect.OTHER):
        return False
    (variable, step), position = found, test.parameters.index(found[0])
    start = loop.operands[position]
    path = path_from_x(start, per_thread, ranges)
    if (
        path is None
        or ranges.of(start)[0] < 0
        or any(each not in test.parameters for each in test.yielded[1:])
    ):
        return False

    lowest = in_first_thread(start, path, before)
    ahead = before.convert(THREAD_INDEX[0], variable.type)
    first = Value(variable.type, "first")
    inside = Builder(span=loop.span)
    own: dict[Any, Operand] = {variable: inside.compute("add", first, ahead, name=variable.name)}
    inside.ops += [clone(op, own) for op in test.statements]
    substitute(body.ops, own)
    substitute(test.ops, {variable: first})

    others = [each for each in test.parameters if each is not variable]
    following = [each for k, each in enumerate(body.yielded) if k != position]
    sides = [Region().set(body.statements, following), Region().set([], others)]
    branch = inside.emit("if", own[test.yielded[0]], results=[each.type for each in others], regions=sides)
    for result, each in zip(branch.results, others, strict=True):
        result.name = each.name
    inside.emit("barrier", detail="round")
    carried: list[Operand] = [*branch.results]
    carried.insert(position, inside.compute("add", first, step.operands[1]))
    body.set(inside.ops, carried)
    test.parameters[position], loop.operands[position] = first, lowest
    return True
