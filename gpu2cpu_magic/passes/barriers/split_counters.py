"""The pass that counts once for the block how far a pipeline has fetched ahead."""

from typing import Any

from ...analysis.nesting import Around, nested
from ...analysis.slices import arithmetic_from
from ...analysis.uniformity import ACROSS_BLOCK, Uniformity
from ...ir.nodes import Op, Operand, Program, Region, clone, substitute, zero
from ...ir.operations import effects, is_pure
from ..remarks import PassResult, describe
from ..scalar.dead_code import swept
from ..thread_loops import has_barrier, thread_loops


def split_counters(program: Program) -> PassResult:
    """Gives the counters of a loop that fetches tiles a loop of their own (loop distribution).

    A pipeline of several stages fetches ahead in an inner loop, whose counter lasts from tile to tile. That
    loop has effects, so each thread would keep its own copy of the counter, and lanes would have to gather.
    A loop that only counts can leave the thread loop, and its result is then known to be uniform.

        for (; next < k + 2; next++)           for (i = next; i < k + 2; i++) fetch(i);
            fetch(next);                 =>    for (; next < k + 2; next++) {}
        __syncthreads();                       __syncthreads();

    The loop that fetches gets a barrier that orders nothing, so that `interchange` moves it outside too. An
    `if` that fetches and counts is split in the same way.
    """
    result = PassResult()
    for threads in thread_loops(program):
        ops = threads.regions[0].ops
        steps = [(op, around) for op, around in nested(ops) if _is_step(op, around)]
        uniformity = Uniformity(ops if steps else [], ACROSS_BLOCK)  # The copies change no value's shape.
        for step, around in steps:
            if not any(uniformity.is_divergent(level.owner) for level in around):
                _split(around[-1].region, step, uniformity, result)
    return swept(program, result)


def _is_step(op: Op, around: Around) -> bool:
    """Whether it is a loop or an `if`, with results and effects, in the body of a loop that has a barrier."""
    if not (op.regions and op.results and around):
        return False
    outer, region = around[-1]
    return outer.code == "while" and region is outer.regions[1] and bool(effects([op])) and has_barrier(outer)


def _split(body: Region, step: Op, uniformity: Uniformity, result: PassResult) -> None:
    """Has a copy of the step give those of its results that are uniform, and that `body` hands on."""
    counters = [
        value
        for value in filter(uniformity.is_uniform, step.results)
        if any(carried is value or arithmetic_from(value, carried) for carried in body.yielded)
    ]
    if not counters:
        return
    copies: dict[Any, Operand] = {}
    counting = clone(step, copies)
    _drop_all_but_counting(step, counting, uniformity)
    substitute(body.ops, {counter: copies[counter] for counter in counters})
    body.ops.insert(body.ops.index(step), counting)
    if step.code == "while" and not has_barrier(step):
        work = step.regions[1]
        work.set([*work.statements, Op("barrier", detail="round", span=step.span)], work.yielded)
    for counter in counters:
        result.did(f"{describe(counter)} is counted once for the block, apart from the work", step.span)


def _drop_all_but_counting(original: Op, copy: Op, uniformity: Uniformity) -> None:
    """Removes the copy's effects and divergent branches. No uniform value depends on what those give."""
    for theirs, ours in zip(original.regions, copy.regions, strict=True):
        kept: list[Op] = []
        dropped: dict[Any, Operand] = {}
        for model, op in zip(theirs.ops, ours.ops, strict=True):
            if is_pure(op) or op.code == "yield" or (op.regions and not uniformity.is_divergent(model)):
                _drop_all_but_counting(model, op, uniformity)
                kept.append(op)
            else:
                dropped |= {value: zero(value.type) for value in op.results}
        ours.ops = kept
        substitute([copy], dropped)
