"""The pass that joins thread loops with no barrier between them."""

from typing import Any

from ..ir.nodes import Op, Operand, Program, substitute
from ..ir.operations import is_pure
from .dead_code import remove_dead_code
from .remarks import Remark, counted
from .thread_loops import block_regions, is_thread_loop


def fuse_loops(program: Program) -> list[Remark]:
    """Joins neighbouring thread loops that have no barrier between them.

    Splitting and interchange leave small loops that only move values from slot to slot. Once two loops are
    one, a value goes straight from where it is made to where it is used, and often needs no slot at all.

        for each thread { kept[t] = a[t]; }          for each thread { sum[t] = a[t]; }
        for each thread { sum[t] = kept[t]; }   =>
    """
    joined = 0
    for region in block_regions(program):
        ops: list[Op] = []
        for op in region.ops:
            previous = ops[-1] if ops and is_thread_loop(ops[-1]) else None
            if previous and is_thread_loop(op) and op.mask is previous.mask:
                previous.regions[0].ops += op.regions[0].ops
                joined += 1
            elif previous and (is_pure(op) or op.code == "per_thread"):
                ops.insert(-1, op)
            else:
                ops.append(op)
        region.ops = ops
        for loop in filter(is_thread_loop, ops):
            _forward_slots(loop.regions[0].ops)
    remove_dead_code(program)
    return [Remark(f"joined {counted(joined, 'thread loop')} to the one before")] if joined else []


def _forward_slots(ops: list[Op]) -> None:
    """Slots are only read and written directly in the thread loop, never inside its branches."""
    held: dict[Operand, Operand] = {}
    known: dict[Any, Operand] = {}
    for op in ops:
        if op.code == "put":
            held[op.operands[0]] = known.get(op.operands[1], op.operands[1])
        elif op.code == "get":
            known[op.result] = held.setdefault(op.operands[0], op.result)
    substitute(ops, known)
