"""The pass that marks the loads from arrays which the kernel never writes."""

from ...analysis.aliasing import Aliasing, accesses_in, freed_in, writes
from ...analysis.points_to import is_private
from ...analysis.slices import following, sources_in
from ...ir import nodes
from ...ir.nodes import Program, Value, Variable
from ...ir.operations import Effect, effects
from ...ir.pointers import root_of
from ..remarks import PassResult, describe


def read_only(program: Program) -> PassResult:
    """Marks each load from an array that nothing in the launch writes (an invariant load).

    Such a load gives the same whenever it is made. So if its address is the same for the whole block, so is
    its value, and it can be made once, outside the thread loops. A loop that it bounds then needs no masks.

        n = lengths[blockIdx.x];      =>   load %lengths[blockIdx.x] read_only=1

    Unless the launch's arrays are `apart`, a store through any argument rules out all of them. Only a kernel
    with barriers has anything to gain.
    """
    result = PassResult()
    ops = program.kernel.body.ops
    if not effects(ops) & Effect.BLOCK:
        return result
    aliasing = Aliasing(program)
    accesses = accesses_in(ops)
    targets = [op.operands[0] for op in accesses if writes(op)] + freed_in(ops)
    written = set().union(*map(aliasing.regions, targets))
    loads = [op for op in accesses if op.code == "load" and not op.detail and "aligned" not in op.attributes]
    varying = following(nodes.THREAD_BUILTINS, sources_in(ops))
    for load in loads:
        array = aliasing.points_to.only(load.operands[0])
        is_global = isinstance(array, Value | Variable) and not is_private(array)
        if (
            is_global
            and load.result not in varying
            and written.isdisjoint(aliasing.regions(load.operands[0]))
        ):
            load.attributes = load.attributes | {"read_only": 1}
            name = describe(root_of(load.operands[0]))
            result.did(f"nothing writes {name}, so this load may be made once for the whole block", load.span)
    return result.without_repeats()
