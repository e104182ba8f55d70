"""The pass that lets each core count on its own."""

from collections import defaultdict

from ...analysis.aliasing import Conflicts, accesses_in
from ...analysis.points_to import Origin, is_private
from ...ir.nodes import Op, Program, Value, Variable
from ...ir.operations import strings_read
from ...ir.types import scalar_of
from ..remarks import PassResult

MOST_ARRAYS = 4


def combine_atomics(program: Program) -> PassResult:
    """Has each core add into a copy of its own of a small array of counts, and add that in at the end.

    Cores that update one cache line must pass it to and fro, which takes as long as a hundred additions.

        atomicAdd(&bins[x[i]], 1);      =>   mine[x[i]] += 1;
                                             after a row of blocks: atomicAdd(&bins[b], mine[b]) for each b

    Nothing can tell, as long as the kernel only adds integers to that array and ignores what `atomicAdd`
    gives. Floats are left alone, as their sum would be rounded differently.
    """
    conflicts, used = Conflicts(program), {each for op in program.walk() for each in op.inputs}
    counting, others = defaultdict[Origin, list[Op]](list), strings_read(program.kernel.body.ops)
    for op in accesses_in(program.kernel.body.ops):
        array = conflicts.origins.only(op.operands[0])
        is_count = op.code == "atomic" and op.detail == "add" and scalar_of(op.result.type).is_integer
        if (
            is_count
            and op.result not in used
            and isinstance(array, Value | Variable)
            and not is_private(array)
        ):
            counting[array].append(op)
        else:
            others.append(op.operands[0])
    result = PassResult()
    for atomics in list(counting.values())[:MOST_ARRAYS]:
        width = scalar_of(atomics[0].result.type).size
        rivals = others + [
            op.operands[0]
            for ops in counting.values()
            for op in ops
            if scalar_of(op.result.type).size != width
        ]
        if not any(conflicts.may_overlap(atomics[0].operands[0], each) for each in rivals):
            for op in atomics:
                op.attributes = op.attributes | {"combined": 1}
                result.did("each core counts on its own, if the array is small", op.span)
    return result.without_repeats()
