"""The pass that does without a barrier by running the threads in the right order."""

from ...analysis.affine import displacement
from ...analysis.aliasing import Conflicts, accesses_in, writes
from ...ir.nodes import Op, Operand, Program, walk
from ...ir.operations import Effect, effects
from ...ir.types import target_of
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import block_regions, is_thread_loop
from .fuse_loops import forward_slots


def order_threads(program: Program) -> PassResult:
    """Joins two thread loops whose barrier only keeps a thread from overwriting what its neighbour will read.

    On a GPU, any thread may come first. Here we choose, as `memmove` does: if each reads from below, the
    highest goes first. What it read then needs no slot.

        for each thread { left[t] = s[t - 1]; }         for each thread, downward {
        for each thread { s[t] += left[t]; }       =>       s[t] += s[t - 1];
                                                        }

    It needs a block of one row.
    """
    if not program.block or program.block[1:] != (1, 1) or any(op.mask for op in program.walk()):
        return PassResult()
    result, conflicts = PassResult(), Conflicts(program)
    for region in block_regions(program):
        ops: list[Op] = []
        for op in region.ops:
            is_split = (
                len(ops) > 1
                and ops[-1].code == "roll_call"
                and is_thread_loop(op)
                and is_thread_loop(ops[-2])
            )
            if is_split and (order := _safe_order(ops[-2], op, conflicts)):
                result.did(f"the threads run {order}, in place of this barrier", ops.pop().span)
                ops[-1].attributes["order"] = order
                ops[-1].regions[0].ops += op.regions[0].ops
                forward_slots(ops[-1].regions[0].ops)
            else:
                ops.append(op)
        region.ops = ops
    return swept(program, result.without_repeats())


def _safe_order(first: Op, second: Op, conflicts: Conflicts) -> str | None:
    """Threads may meet only where the first loop reads and the second writes, a fixed distance apart."""
    ops = list(walk([first, second]))
    is_plain = not effects(op for op in ops if op.code != "put" and not op.regions) & (
        Effect.WARP | Effect.OTHER
    )
    if not is_plain or "order" in first.attributes or any(op.code in ("while", "atomic") for op in ops):
        return None
    orders = set()
    for early in accesses_in([first]):
        for late in accesses_in([second]):
            read, written = early.operands[0], late.operands[0]
            if not (writes(early) or writes(late)) or not conflicts.may_meet(read, written):
                continue
            (anchor, source), (other_anchor, target) = displacement(read), displacement(written)
            if (
                writes(early)
                or anchor != other_anchor
                or not all(_is_in_step(each, conflicts) for each in (read, written))
            ):
                return None
            if source != target:
                orders.add("downward" if source < target else "upward")
    return orders.pop() if len(orders) == 1 else None


def _is_in_step(pointer: Operand, conflicts: Conflicts) -> bool:
    """Whether each thread has the element after that of the thread before."""
    return conflicts.strides(pointer) == (target_of(pointer.type).size, 0, 0)
