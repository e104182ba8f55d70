"""The pass that cuts thread loops in two at their barriers."""

from ...analysis.flow import used_in
from ...analysis.points_to import Origin, PointsTo
from ...analysis.uniformity import partition_uniform
from ...ir.builder import Builder
from ...ir.nodes import FALSE, Op, Operand, Program
from ...ir.operations import OPERATIONS, Effect
from ...ir.rewriting import rewrite
from ...ir.types import BOOL
from ..remarks import PassResult, describe, on_line
from ..scalar.dead_code import swept
from ..thread_loops import block_regions, emit_slots, emit_thread_loop, has_barrier, is_thread_loop
from .minimum_cut import separate


def split_barriers(program: Program) -> PassResult:
    """Cuts a thread loop in two at each barrier that is directly inside it (loop fission).

    A barrier says: every thread does what comes before, and only then does any do what comes after. Two loops
    over the threads, one after the other, say exactly that.

        for each thread {            for each thread { x = a[t]; s[t] = x; kept[t] = x; }
            x = a[t]; s[t] = x;  =>  for each thread { out[t] = s[255 - t] + kept[t]; }
            __syncthreads();
            out[t] = s[255 - t] + x;
        }

    A value that crosses the barrier is kept for each thread, or computed again. The choice that keeps the
    fewest bytes is a minimum cut: the cheapest set of values that separates what cannot be computed again
    from what the second loop needs. What is the same for the whole block is computed once, outside. A loop or
    an `if` with a barrier inside gets a thread loop to itself, ready for `interchange`.
    """
    result = PassResult()
    points_to = PointsTo(program)
    for op, block in rewrite(block_regions(program)):
        if is_thread_loop(op) and has_barrier(op):
            block.erase()
            _split(op, block, points_to, result)
    return swept(program, result)


def _split(loop: Op, block: Builder, points_to: PointsTo, result: PassResult) -> None:
    """Emits a thread loop for each *stretch* of the code, which is what lies between two cuts."""
    result.changed = True
    uniform, ops, _ = partition_uniform(loop.regions[0].ops)
    block.ops += uniform
    stretches: list[list[Op]] = [[]]
    cuts: list[Op] = []  # What ends each stretch: a barrier, or an operation with one inside.
    votes: dict[Op, Operand] = {}
    for op in ops:
        if not has_barrier(op):
            stretches[-1].append(op)
        elif op.regions:
            stretches += [[op], []]
            cuts += [op, op]  # It ends the stretch before it, and then its own.
        else:
            if op.code == "barrier_count":
                votes[op] = emit_slots(block, BOOL, "vote", FALSE)
                Builder(stretches[-1], op.span).emit("put", votes[op], op.operands[0])
            stretches.append([])
            cuts.append(op)

    _place_local_arrays(stretches, block, points_to, result)
    cut_after = {op: cut for ops, cut in zip(stretches, cuts, strict=False) for op in ops}
    for value in separate(stretches, block):
        assert value.op
        cut = cut_after[value.op]
        reason = "a later thread loop needs it" if cut.regions else f"it crosses the barrier{on_line(cut)}"
        result.remark(f"kept {describe(value)} per thread: {reason}", value.op.span)

    for ops, ending in zip(stretches, [*cuts, None], strict=True):
        block.span = loop.span
        emit_thread_loop(block, ops, loop.mask)
        if ending and OPERATIONS[ending.code].effect is Effect.BLOCK and ending.detail != "round":
            block.span = ending.span
            block.emit("roll_call", mask=loop.mask)
            if ending in votes:
                block.ops.append(Op("count", [votes[ending]], ending.results, span=ending.span))
            result.remark("split the thread loop at this barrier", ending.span)


def _place_local_arrays(
    stretches: list[list[Op]], block: Builder, points_to: PointsTo, result: PassResult
) -> None:
    """Moves each local array into the stretch that uses it. If several do, each thread gets its own copy."""
    variables = [op for op in stretches[0] if op.code == "local"]
    if not variables:
        return
    users: dict[Origin, set[int]] = {op.result: set() for op in variables}
    for position, ops in enumerate(stretches):
        for operand in used_in(ops):
            for origin in points_to.of(operand) & users.keys():
                users[origin].add(position)

    for op in variables:
        stretches[0].remove(op)
        home = stretches[min(users[op.result], default=0)]
        is_confined = len(users[op.result]) <= 1 and op.result not in points_to.escaped
        if is_confined and not any(map(has_barrier, home)):
            home.insert(0, op)
            continue
        slots = emit_slots(block, op.attributes["content"], op.result.name)
        stretches[0].insert(0, Op("own", [slots], op.results, span=op.span))
        result.remark(f"{describe(op.result)} has a copy for each thread: it crosses a barrier", op.span)
