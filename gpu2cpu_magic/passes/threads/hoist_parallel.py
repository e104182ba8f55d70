"""The pass that does once what every thread, or every block, would do alike."""

from ...analysis.aliasing import Conflicts, accesses_in, writes
from ...analysis.flow import free_inputs
from ...ir.builder import Builder
from ...ir.loops import counter_of
from ...ir.nodes import (
    BLOCK_INDEX,
    THREAD_BUILTINS,
    THREAD_INDEX,
    THREAD_RANK,
    Constant,
    Op,
    Operand,
    Program,
    Region,
    Shape,
    walk,
)
from ...ir.operations import Effect, effect, effects
from ...ir.types import U32
from ..remarks import PassResult
from ..thread_loops import block_regions, is_thread_loop, thread_loops


def hoist_parallel(program: Program) -> PassResult:
    """Moves out of a parallel loop a loop that is the same for all its threads, or all its blocks.

    The threads could all have run it at the same moment, before any went further. So it may move unless
    something *earlier* in the parallel loop writes what it reads.

        for each thread {                     total = sum of in[0 .. n];
            total = sum of in[0 .. n];   =>   for each thread {
            out[t] = in[t] / total;               out[t] = in[t] / total;
        }                                     }

    Atomics, `volatile` accesses and `printf` never move, and nothing moves past them.

    Likewise, rows of threads that never ask for `threadIdx.y` could all keep step with the first row, and
    would then only repeat what it does. So the first row alone runs.
    """
    conflicts, result = Conflicts(program), PassResult()
    for region in block_regions(program):
        for loop in [op for op in region.ops if is_thread_loop(op) and not op.mask]:
            for op in _lift(loop, region, set(THREAD_BUILTINS), conflicts):
                result.did("this loop is the same in every thread, so it runs once", op.span)
    for loop in thread_loops(program):
        _one_row_for_all(loop, program.block or (1, 1, 1), result)
    shared = [each for each in program.variables() if each.space == "shared"]
    for op in _lift(program.kernel.body.ops[-1], program.kernel.body, {*BLOCK_INDEX, *shared}, conflicts):
        result.did("it is the same in every block too", op.span)
    return result


def _one_row_for_all(loop: Op, block: Shape, result: PassResult) -> None:
    ops = list(walk(loop.regions[0].ops))
    used = {each for op in ops for each in op.inputs}
    idle = [
        index
        for index, size in zip(THREAD_INDEX[1:], block[1:], strict=True)
        if size > 1 and index not in used
    ]
    is_plain = not effects(ops) & ~(Effect.READS | Effect.WRITES) and all(op.code != "atomic" for op in ops)
    if not idle or not is_plain or loop.mask or THREAD_RANK in used:
        return
    for index in idle:
        builder = Builder(span=loop.span)
        is_first = builder.compute("eq", index, Constant(U32, 0))
        builder.emit("if", is_first, regions=[Region(loop.regions[0].ops), Region()])
        loop.regions[0].ops = builder.ops
    result.did("every row of threads does the same here, so only the first runs", ops[0].span)


def _lift(loop: Op, outside: Region, differing: set[Operand], conflicts: Conflicts) -> list[Op]:
    """Gives the loops that it moved. Without one, there is too little to gain."""
    body, written = loop.regions[0], set[Operand]()
    lifted: list[Op] = []
    for op in body.ops:
        inside = [each for each in walk([op]) if each.code != "yield"]
        if any(effect(each) & Effect.OTHER and each.code not in ("put", "roll_call") for each in inside):
            break
        if any(each.code == "atomic" for each in inside):
            break
        accesses = accesses_in([op])
        only_reads = not effects([op]) & ~Effect.READS and not any(map(is_thread_loop, inside))
        is_stale = any(
            conflicts.may_overlap(each.operands[0], other) for each in accesses for other in written
        )
        # A user who interrupts an endless loop expects to see what was written before it.
        holds_up = written and any(each.code == "while" and not counter_of(each) for each in inside)
        if only_reads and not is_stale and not holds_up and differing.isdisjoint(free_inputs([op])):
            lifted.append(op)
        else:
            differing.update(op.results)
            written.update(each.operands[0] for each in accesses if writes(each))
    loops = [op for op in walk(lifted) if op.code == "while"]
    if loops:
        position, gone = outside.ops.index(loop), set(lifted)
        outside.ops[position:position] = lifted
        body.ops = [op for op in body.ops if op not in gone]
    return loops[:1]
