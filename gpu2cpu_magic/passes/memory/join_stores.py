"""The pass that makes one store of two that are on the two sides of an `if`."""

from ...analysis.aliasing import Conflicts, accesses_in
from ...analysis.flow import defined_in
from ...analysis.slices import computed_outside
from ...ir.builder import Builder
from ...ir.nodes import Op, Operand, Program, Region, regions_within
from ...ir.operations import Effect, effects
from ..remarks import PassResult
from ..scalar.dead_code import swept


def join_stores(program: Program) -> PassResult:
    """Stores after an `if` what both of its sides would store in the same place.

    With lanes, each side's store would need a mask, and on many CPUs that takes ten times as long.

        if (x > 0) y[i] = x;
        else y[i] = slope * x;      =>   y[i] = x > 0 ? x : slope * x;
    """
    result, conflicts = PassResult(), Conflicts(program)
    for region in reversed(regions_within(program.block_body)):
        builder = Builder()
        for op in region.ops:
            builder.ops.append(op)
            if op.code != "if":
                continue
            first, second = (_final_stores(side, conflicts) for side in op.regions)
            for place in [each for each in first if each in second]:
                builder.span = op.span  # A stray store could be either side's.
                _join(op, [first[place], second[place]], builder)
                result.did("both sides store here, so one store follows the `if`", builder.span)
                conflicts.note(builder.ops[-1].operands[0], like=first[place].operands[0])
        region.ops = builder.ops
    return swept(program, result.without_repeats())


def _final_stores(side: Region, conflicts: Conflicts) -> dict[Operand, Op]:
    """By their places, those that nothing later in the region can notice."""
    stores: dict[Operand, Op] = {}
    later: set[Operand] = set()
    for op in reversed(side.statements):
        if effects([op]) & ~(Effect.READS | Effect.WRITES) or any(
            each.code == "atomic" for each in accesses_in([op])
        ):
            break
        if op.code == "store" and not any(conflicts.may_overlap(op.operands[0], each) for each in later):
            stores[conflicts.representative(op.operands[0])] = op
        later.update(each.operands[0] for each in accesses_in([op]))
    return stores


def _join(branch: Op, stores: list[Op], after: Builder) -> None:
    """Equal addresses are arithmetic on values from before the `if`, which is done again after it."""
    pointer = computed_outside(stores[0].operands[0], defined_in([branch]), after, {})
    for side, store in zip(branch.regions, stores, strict=True):
        side.set([op for op in side.statements if op is not store], [*side.yielded, store.operands[1]])
    after.store(pointer, branch.add_result(stores[0].operands[1].type))
    if stores[0].attributes == stores[1].attributes:
        after.ops[-1].attributes = stores[0].attributes
