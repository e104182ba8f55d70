"""The pass that updates a thread's neighbouring elements together."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import count

from ...analysis.affine import displacement, is_gather
from ...analysis.aliasing import Aliasing
from ...analysis.flow import contains, used_in
from ...analysis.points_to import is_private
from ...ir.nodes import Op, Operand, Program
from ...ir.operations import is_pure
from ...ir.pointers import is_in_own_copies, root_of
from ...ir.types import lane_count, target_of
from ..remarks import PassResult
from ..thread_loops import thread_regions

LONGEST_RUN = 4


def atomic_runs(program: Program) -> PassResult:
    """Adds to several neighbouring elements with one short vector (store coalescing, for atomics).

    Lanes that may share an element must take turns. Where a thread adds to each part of a force or a sum, one
    turn does for all the parts.

        atomicAdd(&sums[2 * bin], g);                 sums[2 * bin .. 2 * bin + 1] += <g, h>
        atomicAdd(&sums[2 * bin + 1], h);      =>

    The memory must be shared, or a copy from `combine_atomics`, and nothing may use the old values.
    """
    result = PassResult()
    if not contains(program.block_body.ops, "atomic"):
        return result
    aliasing, used = Aliasing(program), used_in(program.block_body.ops)
    numbers = count(1 + max(op.attributes.get("run", 0) for op in program.walk()))
    for region in thread_regions(program):
        for run in list(_runs_in(region.ops, aliasing, used)):
            last = max(map(region.ops.index, run))
            region.ops[: last + 1] = [op for op in region.ops[: last + 1] if op not in run] + run
            number = next(numbers)
            for place, op in enumerate(run):
                op.attributes = op.attributes | {"run": number, "place": place}
            result.did(f"each lane adds to {len(run)} neighbouring elements at once", run[0].span)
    return result.without_repeats()


def _runs_in(ops: list[Op], aliasing: Aliasing, used: set[Operand]) -> Iterator[list[Op]]:
    """The runs among additions that have only arithmetic, and loads of other arrays, between them."""
    waiting: list[Op] = []
    for op in ops:
        if _may_wait(op, aliasing, used):
            waiting.append(op)
        elif not is_pure(op) and op.code != "prefetch" and not _reads_elsewhere(op, waiting, aliasing):
            yield from _neighbours_among(waiting, aliasing)
            waiting = []
    yield from _neighbours_among(waiting, aliasing)


def _may_wait(op: Op, aliasing: Aliasing, used: set[Operand]) -> bool:
    """Whether it is a scattered addition that no other core sees, and whose result is ignored."""
    if op.code != "atomic" or op.detail != "add" or op.result in used:
        return False
    pointer = op.operands[0]
    is_unseen = "combined" in op.attributes or is_private(aliasing.points_to.only(pointer))
    is_one_array = not lane_count(root_of(pointer).type) and not is_in_own_copies(pointer)
    return is_unseen and is_one_array and is_gather(pointer)


def _reads_elsewhere(op: Op, atomics: list[Op], aliasing: Aliasing) -> bool:
    if op.code != "load" or op.detail:
        return False
    return not any(aliasing.may_overlap(op.operands[0], atomic.operands[0]) for atomic in atomics)


def _neighbours_among(atomics: list[Op], aliasing: Aliasing) -> Iterator[list[Op]]:
    """Sorts the additions into runs, each in order of address."""
    groups: dict[Hashable, dict[int, Op]] = defaultdict(dict)
    for op in atomics:
        anchor, offset = displacement(op.operands[0], aliasing.affine)
        groups[anchor, op.operands[0].type, op.mask].setdefault(offset, op)
    for members in groups.values():
        while members:
            offset = min(members)
            run = [members.pop(offset)]
            width = target_of(run[0].operands[0].type).size
            while len(run) < LONGEST_RUN and offset + len(run) * width in members:
                run.append(members.pop(offset + len(run) * width))
            if len(run) > 1:
                yield run
