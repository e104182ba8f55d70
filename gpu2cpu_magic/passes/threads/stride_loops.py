"""The pass that makes a block's threads go through a grid-stride loop together."""

from typing import Any

from ...analysis.affine import AffineAnalysis
from ...analysis.aliasing import only_loads_and_stores
from ...analysis.flow import contains, defined_in
from ...analysis.ranges import Ranges
from ...analysis.slices import arithmetic_from, computed_outside
from ...analysis.thread_indices import is_x_plus_uniform
from ...analysis.uniformity import ACROSS_BLOCK, Invariance, partition_uniform
from ...ir.builder import Builder
from ...ir.loops import Counter, counter_of
from ...ir.nodes import (
    THREAD_INDEX,
    Op,
    Operand,
    Program,
    Region,
    Value,
    Variable,
    clone,
    defined_by,
    substitute,
    walk,
    zero,
)
from ...ir.operations import Effect, effects
from ...ir.pointers import root_of
from ...ir.rewriting import rewrite
from ...ir.types import U32, target_of
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import thread_loops

MOST_CARRIED = 12  # Each value that a loop carries will need a slot.


def stride_loops(program: Program) -> PassResult:
    """Takes a block's threads through each iteration of a grid-stride loop together (loop interchange).

    One thread's iterations are far apart in memory, which is hard on a CPU's caches. One iteration of all the
    threads reads neighbouring elements, as it does on a GPU.

        for (i = t; i < n; i += step)          for (first = 0; first < n; first += step) {
            sum += x[i];                  =>       if (first + t < n) sum += x[first + t];
                                                   barrier round;
                                               }

    `barrier round` orders nothing. It asks `split_barriers` and `interchange` to move the loop outside.

    The loop must start at `threadIdx.x` plus something uniform, and have a uniform limit and step. The
    same is done for a loop that takes a tile of threads through the planes of a volume.
    """
    result = PassResult()
    if contains(program.kernel.body.ops, "printf"):  # Its output would come in another order.
        return result
    ranges = Ranges(program)
    for threads in thread_loops(program):
        partition = partition_uniform(threads.regions[0].ops)
        varying = partition.varying | defined_in(partition.others)
        for loop, before in rewrite(threads.regions):
            if loop.code == "while" and (found := _grid_stride(loop, varying, ranges)):
                _take_in_step(loop, *found, varying, before)
                result.did("the block's threads take each iteration of this loop together", loop.span)

    for loop in _marching_loops(program):
        body = loop.regions[1]
        end = Builder(body.statements, loop.span)
        end.emit("barrier", detail="round")
        body.set(end.ops, body.yielded)
        result.did("the block's threads take each iteration of this loop together", loop.span)
    return swept(program, result)


def _marching_loops(program: Program) -> list[Op]:
    """The loops in which each thread of a tile goes through the planes of a volume, writing."""
    if not program.block or program.block[1] == 1:
        return []
    found = []
    for threads in thread_loops(program):
        loops = [op for op in walk([threads]) if op.code == "while"]
        counter = counter_of(loops[0]) if len(loops) == 1 else None
        if (
            not counter
            or not only_loads_and_stores(loops)
            or effects([threads]) & (Effect.WARP | Effect.BLOCK)
        ):
            continue
        is_uniform = Invariance([threads], ACROSS_BLOCK).is_uniform
        is_alike = all(map(is_uniform, (counter.start, counter.limit, counter.amount)))
        stores = [op.operands[0] for op in walk(loops) if op.code == "store"]
        if (
            is_alike
            and len(loops[0].operands) <= MOST_CARRIED
            and any(_marches(pointer, counter) for pointer in stores)
        ):
            found += loops
    return found


def _marches(pointer: Operand, counter: Counter) -> bool:
    """Whether neighbouring threads are side by side in global memory, and each iteration jumps."""
    terms = AffineAnalysis(bits=32).of(pointer).terms
    is_coalesced = terms.get(THREAD_INDEX[0]) == target_of(pointer.type).size
    jumps = counter.variable not in terms and bool(arithmetic_from(counter.variable, pointer))
    return is_coalesced and jumps and not isinstance(root_of(pointer), Variable)


def _grid_stride(loop: Op, varying: set[Operand], ranges: Ranges) -> tuple[Value, Operand] | None:
    """The counter and the step, if the loop is `for (i = first + threadIdx.x; i < limit; i += step)`."""
    test, body = loop.regions
    comparison = defined_by(test.yielded[0], "lt", "le")
    if not comparison or comparison.operands[1] in varying or effects([loop]) & (Effect.WARP | Effect.OTHER):
        return None
    conversion = defined_by(comparison.operands[0], "convert")
    counter = (conversion or comparison).operands[0]
    if not isinstance(counter, Value) or counter not in test.parameters or counter in test.yielded:
        return None
    only_compares = len(test.statements) == (2 if conversion else 1)
    gives_what_it_carries = all(value in test.parameters for value in test.yielded[1:])
    is_wide_enough = 4 <= counter.type.size <= comparison.operands[0].type.size
    if not (only_compares and gives_what_it_carries and is_wide_enough):
        return None
    position = test.parameters.index(counter)
    start = loop.operands[position]
    if not is_x_plus_uniform(start, lambda value: value not in varying, ranges) or ranges.of(start)[0] < 0:
        return None
    addition = defined_by(body.yielded[position], "add")
    if not addition or addition.operands[0] is not counter or addition.operands[1] in varying:
        return None
    step = addition.operands[1]
    # A thread that has left must not wrap around and come back while the first one is still going.
    return (counter, step) if ranges.of(step)[0] > ranges.of(THREAD_INDEX[0])[1] else None


def _take_in_step(loop: Op, counter: Value, step: Operand, varying: set[Operand], before: Builder) -> None:
    """Makes the loop count for the block's first thread, and puts each thread's own test inside it.

    The first thread has the lowest counter, so the block goes on for as long as that thread does.
    """
    test, body = loop.regions
    position = test.parameters.index(counter)
    start = computed_outside(loop.operands[position], varying, before, {THREAD_INDEX[0]: zero(U32)})
    ahead = before.convert(THREAD_INDEX[0], counter.type)
    first = Value(counter.type, "first")
    inside = Builder(span=loop.span)
    own: dict[Any, Operand] = {counter: inside.compute("add", first, ahead, name=counter.name)}
    inside.ops += [clone(op, own) for op in test.statements]
    substitute(body.ops, own)
    substitute(test.ops, {counter: first})

    others = [value for value in test.parameters if value is not counter]
    following = body.yielded[:position] + body.yielded[position + 1 :]
    sides = [Region().set(body.statements, following), Region().set([], others)]
    branch = inside.emit("if", own[test.yielded[0]], regions=sides)
    carried: list[Operand] = [branch.add_result(value.type, value.name) for value in others]
    inside.emit("barrier", detail="round")
    carried.insert(position, inside.compute("add", first, step))
    body.set(inside.ops, carried)
    test.parameters[position] = first
    loop.operands[position] = start
