"""The pass that joins thread loops with no barrier between them."""

from collections import Counter
from itertools import pairwise
from typing import Any

from ...ir.nodes import Op, Operand, Program, defined_by, substitute, walk
from ...ir.operations import is_pure
from ..remarks import PassResult
from ..scalar.dead_code import remove_dead_code
from ..thread_loops import block_regions, is_thread_loop


def fuse_loops(program: Program) -> PassResult:
    """Joins neighbouring thread loops that have no barrier between them (loop fusion).

    Splitting and interchange leave small loops that only move values from slot to slot. Once two loops are
    one, a value goes straight from where it is made to where it is used, and often needs no slot at all.

        for each thread { kept[t] = a[t]; }
        for each thread { sum[t] = kept[t]; }   =>   for each thread { sum[t] = a[t]; }

    The two loops must have the same mask. Where a barrier was, a `roll_call` stands, and keeps them apart.
    """
    result = PassResult()
    for region in block_regions(program):
        ops: list[Op] = []
        for op in region.ops:
            previous = ops[-1] if ops and is_thread_loop(ops[-1]) else None
            if previous and is_thread_loop(op) and op.mask is previous.mask:
                previous.regions[0].ops += op.regions[0].ops
                spans = (inner.span for inner in walk(op.regions[0].ops) if not is_pure(inner))
                result.did("joined this thread loop to the one before", next(spans, op.span))
            elif previous and (is_pure(op) or op.code == "per_thread"):
                ops.insert(-1, op)
                result.changed = True
            else:
                ops.append(op)
        region.ops = ops
        for loop in filter(is_thread_loop, ops):
            forward_slots(loop.regions[0].ops)
    result.changed |= remove_dead_code(program)
    uses = Counter(operand for op in program.walk() for operand in op.inputs)
    for region in block_regions(program):
        _skip_copies(region.ops, uses)
    result.changed |= remove_dead_code(program)  # Each skipped copy leaves a dead `get`.
    return result.without_repeats()


def forward_slots(ops: list[Op]) -> None:
    """Replaces each `get` in a thread loop with what the thread last put in that slot, or got from it.

    One sweep will do, as slots are only read and written directly in the loop, never inside its branches.
    """
    held: dict[Operand, Operand] = {}
    known: dict[Any, Operand] = {}
    for op in ops:
        if op.code == "put":
            held[op.operands[0]] = known.get(op.operands[1], op.operands[1])
        elif op.code == "get":
            known[op.result] = held.setdefault(op.operands[0], op.result)
    substitute(ops, known)


def _skip_copies(ops: list[Op], uses: Counter[Operand]) -> None:
    """Puts a value straight into its final slots, where it went into others only to cross a barrier."""
    loops = [op for op in ops if op.regions]
    for before, after in pairwise(loops):
        if not (is_thread_loop(before) and is_thread_loop(after) and before.mask is after.mask):
            continue
        earlier, later = before.regions[0].ops, after.regions[0].ops
        for copy in [op for op in later if op.code == "put"]:
            get = defined_by(copy.operands[1], "get")
            if not get or uses[get.operands[0]] != 2 or not _is_free_to_move(copy, ops, before, after):
                continue
            put = next((op for op in earlier if op.code == "put" and op.operands[0] is get.operands[0]), None)
            if put:
                earlier.append(Op("put", [copy.operands[0], put.operands[1]], span=copy.span))
                later.remove(copy)


def _is_free_to_move(put: Op, ops: list[Op], before: Op, after: Op) -> bool:
    """Whether nothing makes or reads its slots from the start of one loop up to it, in the next."""
    later = after.regions[0].ops
    between = ops[ops.index(before) : ops.index(after) + 1] + later[: later.index(put)]
    return not any(put.operands[0] in op.inputs + op.results for op in between)
