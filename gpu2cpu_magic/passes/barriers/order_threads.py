"""The pass that does without a barrier by running the threads in the right order."""

from itertools import product

from ...analysis.affine import displacement
from ...analysis.aliasing import Conflicts, accesses_in, writes
from ...analysis.flow import contains
from ...ir.nodes import Op, Program, walk
from ...ir.operations import Effect, effect
from ...ir.rewriting import rewrite
from ...ir.types import target_of
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import block_regions, is_thread_loop
from .fuse_loops import forward_slots


def order_threads(program: Program) -> PassResult:
    """Joins two thread loops across a barrier, by choosing their threads' order (loop reversal and fusion).

    Some barriers only keep a thread from overwriting what its neighbour has yet to read: an anti-dependence.
    On a GPU, any thread may come first. Here we choose, as `memmove` does: if each reads from below, the
    highest goes first. What it read then needs no slot.

        for each thread { left[t] = s[t - 1]; }         for each thread, downward {
        for each thread { s[t] += left[t]; }       =>       s[t] += s[t - 1];
                                                        }

    It needs a block of one row.
    """
    if not program.block or program.block[1:] != (1, 1) or any(op.mask for op in program.walk()):
        return PassResult()
    result = PassResult()
    conflicts = Conflicts(program)
    for second, rewriter in rewrite(block_regions(program)):
        if len(rewriter.ops) < 2 or rewriter.ops[-1].code != "roll_call" or not is_thread_loop(second):
            continue
        first = rewriter.ops[-2]
        if is_thread_loop(first) and (order := _safe_order(first, second, conflicts)):
            barrier = rewriter.ops.pop()
            rewriter.erase()
            first.attributes["order"] = order
            first.regions[0].ops += second.regions[0].ops
            forward_slots(first.regions[0].ops)
            result.did(f"the threads run {order}, in place of this barrier", barrier.span)
    return swept(program, result.without_repeats())


def _safe_order(first: Op, second: Op, conflicts: Conflicts) -> str | None:
    """The order, "upward" or "downward", in which the threads may run both loops as one. None if neither.

    Threads may meet only where the first loop reads and the second writes. There each thread must have the
    element after that of the thread before, and the read and the write must be a fixed distance apart.
    """
    ops = [op for op in walk([first, second]) if op.code not in ("put", "yield")]
    if "order" in first.attributes or contains([first, second], "while", "atomic"):
        return None
    if any(effect(op) & (Effect.WARP | Effect.OTHER) for op in ops):
        return None
    orders = set()
    for early, late in product(accesses_in([first]), accesses_in([second])):
        pointers = early.operands[0], late.operands[0]
        if not (writes(early) or writes(late)) or not conflicts.may_meet(*pointers):
            continue
        read, written = (displacement(pointer, conflicts.affine) for pointer in pointers)
        if writes(early) or read.anchor != written.anchor:
            return None
        if any(conflicts.strides(pointer) != (target_of(pointer.type).size, 0, 0) for pointer in pointers):
            return None
        if read.offset != written.offset:
            orders.add("downward" if read.offset < written.offset else "upward")
    return orders.pop() if len(orders) == 1 else None
