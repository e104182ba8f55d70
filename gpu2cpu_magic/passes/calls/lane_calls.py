"""The pass that spares a recursive kernel the cost of resumable threads."""

from ...analysis.calls import calls_in, has_independent_calls
from ...ir.nodes import Program
from ..remarks import PassResult


def lane_calls(program: Program) -> PassResult:
    """Lets a kernel that still makes calls run in lanes, by marking the calls that involve no other thread.

    `vectorise` can then have a whole group make each call together, or else its lanes one after another.

        %sum = call walk %node   =>   %sum = call walk %node independent=1

    No function may have a barrier, a warp operation or anything else by which threads wait for each other.
    Of the later passes, only those run that never move an access across a call.
    """
    result = PassResult()
    if not has_independent_calls(program):
        return result
    for function in program.all_functions:
        for call in calls_in(function.body.ops):
            call.attributes = call.attributes | {"independent": 1}
    for call in calls_in(program.kernel.body.ops):
        result.did(f"`{call.detail}` waits for no other thread, so lanes can call it", call.span)
    return result.without_repeats()
