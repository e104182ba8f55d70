"""The pass that lets each core count on its own."""

from collections import defaultdict

from ...analysis.aliasing import Aliasing, accesses_in
from ...analysis.flow import used_in
from ...analysis.points_to import Origin, is_private
from ...ir.nodes import Op, Program, Value, Variable
from ...ir.operations import strings_read
from ...ir.types import scalar_of
from ..remarks import PassResult

MOST_ARRAYS = 4


def combine_atomics(program: Program) -> PassResult:
    """Has each core count in its own copy of a small array, and add that in at the end (privatisation).

    Cores that update one cache line must pass it to and fro, which takes as long as a hundred additions.

        atomicAdd(&bins[x[i]], 1);      =>   mine[x[i]] += 1;
                                             after a row of blocks: atomicAdd(&bins[b], mine[b]) for each b

    Nothing can tell, as long as the kernel only adds integers of one width to that array, and ignores what
    `atomicAdd` gives. Floats are left alone, as their sum would be rounded differently.
    """
    result = PassResult()
    aliasing = Aliasing(program)
    ops = program.kernel.body.ops
    used = used_in(ops)
    counts: dict[Origin, list[Op]] = defaultdict(list)
    other_pointers = strings_read(ops)
    for op in accesses_in(ops):
        array = aliasing.points_to.only(op.operands[0])
        adds_integer = op.code == "atomic" and op.detail == "add" and scalar_of(op.result.type).is_integer
        is_global = isinstance(array, Value | Variable) and not is_private(array)
        if adds_integer and is_global and op.result not in used:
            counts[array].append(op)
        else:
            other_pointers.append(op.operands[0])
    widths = {op: scalar_of(op.result.type).size for atomics in counts.values() for op in atomics}
    for atomics in list(counts.values())[:MOST_ARRAYS]:
        rivals = other_pointers + [op.operands[0] for op in widths if widths[op] != widths[atomics[0]]]
        if not any(aliasing.may_overlap(atomics[0].operands[0], rival) for rival in rivals):
            for op in atomics:
                op.attributes = op.attributes | {"combined": 1}
                result.did("each core counts in its own copy of this array, if the array is small", op.span)
    return result.without_repeats()
