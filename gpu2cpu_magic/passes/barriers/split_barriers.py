"""The pass that cuts thread loops in two at their barriers."""

from typing import Any

from ...analysis.points_to import PointsTo
from ...ir.builder import Builder
from ...ir.nodes import FALSE, Op, Operand, Program, walk
from ...ir.operations import OPERATIONS, Effect
from ...ir.types import BOOL
from ..remarks import PassResult, Remark, describe, on_line
from ..scalar.dead_code import swept
from ..thread_loops import (
    block_regions,
    emit_slots,
    emit_thread_loop,
    has_barrier,
    is_thread_loop,
    partition_uniform,
)
from .minimum_cut import separate


def split_barriers(program: Program) -> PassResult:
    """Cuts a thread loop in two at each barrier that is directly inside it.

    A barrier says: every thread does what comes before, and only then does any do what comes after. Two loops
    over the threads, one after the other, say exactly that.

        for each thread {            for each thread { x = a[t]; s[t] = x; kept[t] = x; }
            x = a[t]; s[t] = x;  =>  for each thread { out[t] = s[255 - t] + kept[t]; }
            __syncthreads();
            out[t] = s[255 - t] + x;
        }

    A value that crosses the cut is kept for each thread, or computed again; a minimum cut chooses, so that
    the fewest bytes are kept. What is the same for the whole block is computed once, outside. A loop or an
    `if` with a barrier inside gets a thread loop to itself, ready for `interchange`.
    """
    result = PassResult()
    origins = PointsTo(program)
    for region in block_regions(program):
        ops, block = region.ops, Builder()
        for op in ops:
            if is_thread_loop(op) and has_barrier(op):
                block.span = op.span
                result.changed = True
                result.remarks += _split(op, block, origins)
            else:
                block.ops.append(op)
        region.ops = block.ops
    return swept(program, result)


def _split(loop: Op, block: Builder, origins: PointsTo) -> list[Remark]:
    uniform, ops = partition_uniform(loop.regions[0].ops)
    block.ops += uniform
    stretches: list[list[Op]] = [[]]
    cuts: list[Op] = []  # What ends each stretch: a barrier, or an operation with one inside.
    votes: dict[Op, Operand] = {}
    for op in ops:
        if not has_barrier(op):
            stretches[-1].append(op)
        elif op.regions:
            stretches += [[op], []]
            cuts += [op, op]
        else:
            if op.code == "barrier_count":
                votes[op] = emit_slots(block, BOOL, "vote", FALSE)
                Builder(stretches[-1], op.span).emit("put", votes[op], op.operands[0])
            stretches.append([])
            cuts.append(op)

    remarks = _place_local_arrays(stretches, block, origins)
    ends = {
        result: cut for ops, cut in zip(stretches, cuts, strict=False) for op in ops for result in op.results
    }
    for value in separate(stretches, block):
        cut = ends[value]
        crossed = cut if value.op is not cut and not cut.regions else None
        reason = f"it crosses the barrier{on_line(crossed)}" if crossed else "a later thread loop needs it"
        remarks.append(
            Remark(f"kept {describe(value)} per thread: {reason}", value.op.span if value.op else None)
        )

    for ops, ending in zip(stretches, [*cuts, None], strict=True):
        block.span = loop.span
        emit_thread_loop(block, ops, loop.mask)
        if ending and OPERATIONS[ending.code].effect is Effect.BLOCK and ending.detail != "round":
            block.span = ending.span
            block.emit("roll_call", mask=loop.mask)
            if ending in votes:
                block.ops.append(Op("count", [votes[ending]], ending.results, span=ending.span))
            remarks.append(Remark("split the thread loop at this barrier", ending.span))
    return remarks


def _place_local_arrays(stretches: list[list[Op]], block: Builder, origins: PointsTo) -> list[Remark]:
    """An array that one stretch uses moves into it. One that outlives a stretch gains a thread dimension."""
    variables = [op for op in stretches[0] if op.code == "local"]
    if not variables:
        return []
    users: dict[Any, set[int]] = {op.result: set() for op in variables}
    for position, ops in enumerate(stretches):
        for op in walk(ops):
            for origin in (origin for each in op.operands for origin in origins.of(each) if origin in users):
                users[origin].add(position)

    remarks = []
    for op in variables:
        stretches[0].remove(op)
        home = stretches[min(users[op.result], default=0)]
        if (
            len(users[op.result]) <= 1
            and op.result not in origins.escaped
            and not any(map(has_barrier, home))
        ):
            home.insert(0, op)
            continue
        slots = emit_slots(block, op.attributes["content"], op.result.name)
        stretches[0].insert(0, Op("own", [slots], op.results, span=op.span))
        remarks.append(
            Remark(f"{describe(op.result)} has a copy for each thread: it crosses a barrier", op.span)
        )
    return remarks
