"""Where each operation stands: inside which others, and between which barriers."""

from collections.abc import Iterator
from typing import NamedTuple

from ..ir.nodes import FALSE, TRUE, Op, Operand, Region, walk
from ..ir.operations import Effect, effect
from .flow import condition_of


class Level(NamedTuple):
    """One of the regions around an operation, and the operation that owns it."""

    owner: Op
    region: Region


Around = tuple[Level, ...]  # Outermost first.


def nested(ops: list[Op], around: Around = ()) -> Iterator[tuple[Op, Around]]:
    """Each operation at every depth, with the regions around it."""
    for op in ops:
        yield op, around
        for region in op.regions:
            yield from nested(region.ops, (*around, Level(op, region)))


def conditions_to_reach(around: Around) -> dict[Operand, Operand]:
    """The conditions that must be true, or false, for a thread to come inside these regions."""
    needed: dict[Operand, Operand] = {}
    for owner, region in around:
        is_first = region is owner.regions[0]
        if owner.code == "if":
            needed[condition_of(owner)] = TRUE if is_first else FALSE
        elif owner.code == "while" and not is_first:
            needed[condition_of(owner)] = TRUE
    return needed


def phase_of(op: Op, around: Around) -> list[Op]:
    """All that a block's threads may do while one of them is at `op`: the code between two barriers.

    `around` starts with the thread loop, whose two ends count as barriers.
    """
    statement = op
    for level in reversed(around):
        ops = level.region.ops
        here = ops.index(statement)
        barriers = [position for position, other in enumerate(ops) if effect(other) & Effect.BLOCK]
        if level is around[0]:
            barriers += [-1, len(ops)]
        earlier = [position for position in barriers if position < here]
        later = [position for position in barriers if position > here]
        if earlier and later:
            return list(walk(ops[max(earlier) + 1 : min(later)]))
        statement = level.owner
    raise ValueError("the operation is in no thread loop")
