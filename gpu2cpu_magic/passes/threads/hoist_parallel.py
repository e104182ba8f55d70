"""The pass that does once what every thread, or every block, would do alike."""

from ...analysis.aliasing import Aliasing, accesses_in, only_loads_and_stores, writes
from ...analysis.flow import used_in
from ...analysis.uniformity import ACROSS_BLOCK, Sources, across_grid, partition_uniform
from ...ir.builder import Builder
from ...ir.loops import counter_of
from ...ir.nodes import THREAD_INDEX, THREAD_RANK, Constant, Op, Operand, Program, Region, Shape, walk
from ...ir.operations import Effect, effect, effects
from ...ir.rewriting import rewrite
from ...ir.types import U32
from ..remarks import PassResult
from ..thread_loops import block_regions, is_thread_loop, thread_loops


def hoist_parallel(program: Program) -> PassResult:
    """Runs once a loop that is the same for all threads, or all blocks (parallel loop-invariant code motion).

    The threads could all have run it at the same moment, before any went further. So it may move unless
    something *earlier* in the parallel loop writes what it reads.

        for each thread {                     total = sum of in[0 .. n];
            total = sum of in[0 .. n];   =>   for each thread {
            out[t] = in[t] / total;               out[t] = in[t] / total;
        }                                     }

    Atomics, `volatile` accesses and `printf` never move, and nothing moves past them.

    Likewise, rows of threads that never ask for `threadIdx.y` could all keep step with the first row, and
    would then only repeat what it does. So the first row alone runs. The pass needs the barriers to be gone.
    """
    result = PassResult()
    aliasing = Aliasing(program)
    for loop, before in rewrite(block_regions(program)):
        if is_thread_loop(loop) and not loop.mask and (moved := _hoist(loop, ACROSS_BLOCK, aliasing, before)):
            result.did("this loop is the same in every thread, so it runs once for each block", moved.span)
    for loop in thread_loops(program):
        span = next((op.span for op in loop.regions[0].ops), None)
        if program.block and _keep_first_row(loop, program.block):
            result.did("every row of threads does the same here, so only the first runs", span)
    for loop, before in rewrite([program.kernel.body]):
        if loop.code == "parallel" and (moved := _hoist(loop, across_grid(program), aliasing, before)):
            result.did("this loop is the same in every block too, so the blocks share it", moved.span)
    return result


def _keep_first_row(loop: Op, block: Shape) -> bool:
    """Limits the loop to index 0 along y and z, where its threads never ask for that index."""
    body = loop.regions[0]
    used = used_in(body.ops)
    unused = [THREAD_INDEX[axis] for axis in (1, 2) if block[axis] > 1 and THREAD_INDEX[axis] not in used]
    if not unused or loop.mask or THREAD_RANK in used or not only_loads_and_stores(body.ops):
        return False
    for index in unused:
        builder = Builder(span=loop.span)
        is_first = builder.compute("eq", index, Constant(U32, 0))
        builder.emit("if", is_first, regions=[Region(body.ops), Region()])
        body.ops = builder.ops
    return True


def _hoist(loop: Op, sources: Sources, aliasing: Aliasing, before: Builder) -> Op | None:
    """Moves the uniform statements out of a parallel loop, and gives the first `while` among them.

    With no `while` there is too little to gain, and nothing moves.
    """
    body = loop.regions[0]
    partition = partition_uniform(body.ops, sources, _free_to_move(body.ops, aliasing).__contains__)
    moved = next((op for op in walk(partition.uniform) if op.code == "while"), None)
    if moved:
        before.ops += partition.uniform
        body.ops = partition.others
    return moved


def _free_to_move(ops: list[Op], aliasing: Aliasing) -> set[Op]:
    """The statements that only read, and would read the same if they ran before all the others."""
    free: set[Op] = set()
    written: set[Operand] = set()
    for op in ops:
        inside = [inner for inner in walk([op]) if inner.code not in ("yield", "put", "roll_call")]
        if any(inner.code == "atomic" or effect(inner) & Effect.OTHER for inner in inside):
            break
        accesses = accesses_in([op])
        only_reads = not effects([op]) & ~Effect.READS and not any(map(is_thread_loop, inside))
        is_stale = any(aliasing.may_overlap(load.operands[0], old) for load in accesses for old in written)
        # A user who interrupts an endless loop expects to see what was written before it.
        delays_writes = written and any(inner.code == "while" and not counter_of(inner) for inner in inside)
        if only_reads and not is_stale and not delays_writes:
            free.add(op)
        written.update(access.operands[0] for access in accesses if writes(access))
    return free
