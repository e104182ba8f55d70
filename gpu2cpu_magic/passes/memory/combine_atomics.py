"""The pass that lets each core count on its own."""

from collections import defaultdict

from ...analysis.aliasing import Aliasing, accesses_in
from ...analysis.flow import contains, used_in
from ...analysis.points_to import Origin, is_private
from ...ir.nodes import Op, Program, Value, Variable
from ...ir.operations import strings_read
from ...ir.types import Scalar, scalar_of
from ..remarks import PassResult

MOST_ARRAYS = 4


def combine_atomics(program: Program) -> PassResult:
    """Has each core update its own copy of an array, and merge that in at the end (privatisation).

    A true atomic takes as long as twenty additions, and a hundred if cores must pass its cache line to and
    fro.

        atomicAdd(&bins[x[i]], 1);      =>   mine[x[i]] += 1;
                                             after the core's last block: bins[b] += mine[b] for each b

    The kernel must do nothing else with that array, use one kind of atomic on it, and ignore what that gives.
    Then only a sum of floats can tell, by its rounding, which on a GPU depends on the threads' order too.
    """
    result = PassResult()
    ops = program.kernel.body.ops
    if not contains(ops, "atomic"):
        return result
    aliasing = Aliasing(program)
    used = used_in(ops)
    updates: dict[tuple[Origin, str, Scalar], list[Op]] = defaultdict(list)
    for op in accesses_in(ops):
        array = aliasing.points_to.only(op.operands[0])
        is_global = isinstance(array, Value | Variable) and not is_private(array)
        if op.code == "atomic" and _may_be_merged(op) and is_global and op.result not in used:
            updates[array, op.detail, scalar_of(op.result.type)].append(op)

    for atomics in list(updates.values())[:MOST_ARRAYS]:
        rivals = strings_read(ops) + [op.operands[0] for op in accesses_in(ops) if op not in atomics]
        if not any(aliasing.may_overlap(atomics[0].operands[0], rival) for rival in rivals):
            for op in atomics:
                op.attributes = op.attributes | {"combined": 1}
                result.did("each core updates its own copy of this array, unless the array is huge", op.span)
    return result.without_repeats()


def _may_be_merged(atomic: Op) -> bool:
    """Whether updates of its kind may be grouped in any way."""
    kinds = ("add",) if scalar_of(atomic.result.type).is_float else ("add", "min", "max", "and", "or", "xor")
    return atomic.detail in kinds
