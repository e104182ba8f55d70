"""The pass that makes one store of two that are on the two sides of an `if`."""

from ...analysis.aliasing import Aliasing, accesses_in, only_loads_and_stores
from ...analysis.flow import defined_in
from ...analysis.slices import computed_outside
from ...ir.builder import Builder
from ...ir.nodes import Op, Operand, Program, Region, regions_within
from ...ir.rewriting import rewrite
from ..remarks import PassResult
from ..scalar.dead_code import swept


def join_stores(program: Program) -> PassResult:
    """Stores after an `if` what both of its sides would store in the same place (store sinking).

    With lanes, each side's store would need a mask, and on many CPUs that takes ten times as long.

        if (x > 0) y[i] = x;
        else y[i] = slope * x;      =>   y[i] = x > 0 ? x : slope * x;

    Nothing that follows a store on its own side may touch that place. The new store has the line of the `if`,
    as one that is out of bounds could have been either side's.
    """
    result = PassResult()
    aliasing = Aliasing(program)
    for branch, rewriter in rewrite(reversed(regions_within(program.block_body))):
        if branch.code != "if":
            continue
        rewriter.move_past()
        first, second = (_final_stores(side, aliasing) for side in branch.regions)
        for place in filter(second.__contains__, first):
            pointer = _join(branch, [first[place], second[place]], rewriter)
            aliasing.note_copy(pointer, place)
            result.did("both sides store to one place, so one store follows this `if`", branch.span)
    return swept(program, result.without_repeats())


def _final_stores(side: Region, aliasing: Aliasing) -> dict[Operand, Op]:
    """The stores that nothing later in the region can notice, by the representatives of their pointers."""
    stores: dict[Operand, Op] = {}
    later: set[Operand] = set()
    for op in reversed(side.statements):
        if not only_loads_and_stores([op]):
            break
        if op.code == "store" and not any(aliasing.may_overlap(op.operands[0], pointer) for pointer in later):
            stores[aliasing.representative(op.operands[0])] = op
        later.update(access.operands[0] for access in accesses_in([op]))
    return stores


def _join(branch: Op, stores: list[Op], after: Builder) -> Operand:
    """Has each side yield what it stored, and stores that after the `if`. Gives the new store's pointer.

    Equal addresses are arithmetic on values from before the `if`, so that can be done again after it.
    """
    pointer = computed_outside(stores[0].operands[0], defined_in([branch]), after, {})
    for side, store in zip(branch.regions, stores, strict=True):
        side.set([op for op in side.statements if op is not store], [*side.yielded, store.operands[1]])
    after.store(pointer, branch.add_result(stores[0].operands[1].type))
    if stores[0].attributes == stores[1].attributes:
        after.ops[-1].attributes = stores[0].attributes
    return pointer
