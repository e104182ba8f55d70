"""Finds code in which threads wait for each other in ways that loops and masks cannot express.

A thread loop runs one thread, or one group of lanes, to its end before it starts the next. That fails for

- a *spin loop*, which waits for a write that a later thread has yet to make, and
- a `_sync` call that some lanes reach at one place or time, and the rest of their warp at another.

A kernel with either needs resumable threads. Both tests err toward "yes", which costs only speed.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ..ir.nodes import Constant, Op, Operand, Program, Region, Value, defined_by, walk
from ..ir.operations import OPERATIONS, Effect, effects
from ..ir.pointers import root_of
from .flow import condition_of
from .ranges import Ranges
from .slices import leading_to, sources_in
from .uniformity import LaneUniformity, warps_of


def needs_lock_step(op: Op) -> bool:
    """Whether the lanes of a warp must come to it together. For `printf`, that gives a GPU's order."""
    is_asked = op.detail == "volatile" or op.code == "printf" or "in_step" in op.attributes
    return is_asked or bool(OPERATIONS[op.code].effect & Effect.WARP)


def _without_casts(operand: Operand) -> Operand:
    while cast := defined_by(operand, "convert", "bitcast", "not"):
        operand = cast.operands[0]
    return operand


def _is_retry(loop: Op) -> bool:
    """Whether it is `do { guess = old; old = atomicCAS(p, guess, ...); } while (old != guess)`.

    One lane succeeds in every iteration of such a loop, so nobody waits.
    """
    comparison = defined_by(_without_casts(condition_of(loop)), "ne", "eq")
    if not comparison:
        return False
    sides = [_without_casts(side) for side in comparison.operands]
    for old, guess in (sides, sides[::-1]):
        exchange = defined_by(old, "atomic")
        is_swap = exchange and exchange.detail == "compare_exchange"
        if exchange and is_swap and _without_casts(exchange.operands[1]) is guess:
            return guess in loop.regions[0].parameters
    return False


def is_spin_loop(loop: Op) -> bool:
    """Whether its end may depend on what another thread writes while it runs."""
    inside = list(walk([loop]))
    is_fenced = any(op.code == "fence" for op in inside)
    signals = {
        op for op in inside if op.code in ("atomic", "call") or (op.code, op.detail) == ("load", "volatile")
    }
    if not (signals or is_fenced) or effects([loop]) & Effect.BLOCK or _is_retry(loop):
        return False

    stored = {_root(op.operands[0]) for op in inside if op.code == "store"}
    for value in deciding(loop):
        load = defined_by(value, "load")
        if value.op in signals or (load and (is_fenced or _may_be_among(load, stored))):
            return True
    return False


def deciding(loop: Op) -> set[Value]:
    """The loop's own values that its end depends on."""
    return leading_to([condition_of(loop)], sources_in([loop]))


def _root(pointer: Operand) -> Operand | None:
    """The parameter or variable that a pointer is in, if that is plain to see."""
    root = root_of(pointer)
    return None if isinstance(root, Value) and root.op and root.op.code != "local" else root


def _may_be_among(load: Op, stored: set[Operand | None]) -> bool:
    """Whether it may load what the loop stored, which can pass on what an atomic gave."""
    root = _root(load.operands[0])
    return bool(stored) and (root is None or not stored.isdisjoint((root, None)))


@dataclass(frozen=True, slots=True)
class _SyncPoint:
    """A barrier or a warp operation, and the regions around it with their owners, outermost first."""

    op: Op
    around: tuple[tuple[Op, Region], ...]


def _sync_points(ops: list[Op], around: tuple[tuple[Op, Region], ...] = ()) -> Iterator[_SyncPoint]:
    for op in ops:
        if OPERATIONS[op.code].effect & (Effect.WARP | Effect.BLOCK) and op.code != "active_mask":
            yield _SyncPoint(op, around)
        for region in op.regions:
            yield from _sync_points(region.ops, (*around, (op, region)))


def _may_match(first: Op, second: Op) -> bool:
    """Whether lanes at one call may take part in the other: they are of one kind, and may have one mask."""
    if first.code != second.code:
        return False
    masks = first.operands[0], second.operands[0]
    return masks[0] == masks[1] or not all(isinstance(mask, Constant) for mask in masks)


def matched_across_branches(program: Program, loop: Op) -> Op | None:
    """A `_sync` call that some lanes skip, and may make up for at another call or in another iteration."""
    points = list(_sync_points(loop.regions[0].ops))
    if not any(point.around and needs_lock_step(point.op) for point in points):
        return None
    uniformity = LaneUniformity(program, loop, warps_of(program.block), Ranges(program, in_all_lanes=True))
    for position, point in enumerate(points):
        if not needs_lock_step(point.op) or defined_by(point.op.operands[0], "active_mask"):
            continue
        divergent = [depth for depth, (owner, _) in enumerate(point.around) if uniformity.is_divergent(owner)]
        if not divergent:
            continue
        branch = point.around[: divergent[-1] + 1]
        for later in points[position + 1 :]:
            if not needs_lock_step(later.op) and later.around == branch[: len(later.around)]:
                break  # No call is matched across a barrier.
            if _may_match(point.op, later.op) and later.around[: len(branch)] != branch:
                return point.op
        if any(owner.code == "while" and not effects([owner]) & Effect.BLOCK for owner, _ in branch[:-1]):
            return point.op
    return None
