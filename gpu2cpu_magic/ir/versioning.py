"""Loop versioning: a fast copy of a loop for the usual case, and a check that chooses between the two.

    loop        =>        if (checks) a copy of the loop that assumes what they show
                          else the loop as it was

The original is right for every input, so a check may be stricter than it need be, but never laxer.

Each copy lengthens the compile, so every pass that versions a loop first asks `fits_budget`.
"""

from collections.abc import Mapping
from functools import partial, reduce
from typing import Any

from .builder import Builder
from .nodes import Op, Operand, Region, Value, clone, substitute, walk
from .rewriting import take_results
from .types import lane_count

GROWTH_BUDGET = 600  # The operations that versioning one loop may add.
VECTOR_WEIGHT = 3  # A vectorised operation fills several registers, and may bring a mask or a guard.


def fits_budget(loop: Op, copies: int = 1) -> bool:
    """Whether the loop is small enough to be compiled this many more times."""
    ops = list(walk([loop]))
    is_vectorised = any(lane_count(result.type) for op in ops for result in op.results)
    return copies * len(ops) * (VECTOR_WEIGHT if is_vectorised else 1) <= GROWTH_BUDGET


def usual_regions(region: Region) -> list[Region]:
    """The region and those inside it, but for the general versions, which seldom run."""
    inner = (
        op.regions[:1] if "versions" in op.attributes else op.regions
        for op in region.ops
        if "rare" not in op.attributes
    )
    return [region, *(found for regions in inner for part in regions for found in usual_regions(part))]


def specialised(ops: list[Op], known: Mapping[Value, Operand]) -> list[Op]:
    """A copy of the operations, which uses what is `known` of some of their values in place of those.

    What computed those values is left for dead-code removal.
    """
    copies: dict[Any, Operand] = {}
    copy = [clone(op, copies) for op in ops]
    substitute(copy, {copies[value]: copies.get(answer, answer) for value, answer in known.items()})
    return copy


def all_of(checks: list[Operand], builder: Builder) -> Operand:
    """Builds the `and` of the checks."""
    return reduce(partial(builder.compute, "and"), checks)


def emit_versions(checks: list[Operand], fast: list[Op], general: list[Op], builder: Builder) -> Op:
    """Emits the `if` that runs `fast` when all the checks hold, and otherwise `general`.

    If each is one loop, then the `if` takes over the results of the general one.
    """
    sides = [Region(fast), Region(general)]
    results = []
    if len(fast) == len(general) == 1:
        results = take_results(general[0])
        sides = [Region().set([loop], loop.results) for loop in fast + general]
    branch = Op("if", [all_of(checks, builder)], results, sides, span=builder.span)
    branch.attributes["versions"] = 1
    builder.ops.append(branch)
    return branch
