"""The pass that spares a recursive kernel the cost of resumable threads."""

from ...analysis.calls import calls_in, has_independent_calls
from ...ir.nodes import Program
from ..remarks import PassResult


def lane_calls(program: Program) -> PassResult:
    """Lets a kernel that still makes calls run in lanes, which take turns at each call (serialisation).

    A group of lanes comes to a call together. Each active lane then runs the function by itself, as plain
    code with a stack, and the group goes on together.

        %sum = call walk %node   =>   %sum = call walk %node by_lane=1

    No function may have a barrier, a warp operation or anything else by which threads wait for each other.
    Of the later passes, only those run that never move an access across a call.
    """
    result = PassResult()
    if not has_independent_calls(program):
        return result
    for function in program.all_functions:
        for call in calls_in(function.body.ops):
            call.attributes = call.attributes | {"by_lane": 1}
    for call in calls_in(program.kernel.body.ops):
        result.did(f"the lanes will call `{call.detail}` one after another", call.span)
    return result.without_repeats()
