"""Facts about the calls that are left once a kernel's functions have been inlined."""

from ..ir.nodes import Op, Program, Value, clone_region, walk
from ..ir.operations import Effect, effect
from .flow import used_in
from .points_to import PointsTo, size_of
from .ranges import Ranges
from .uniformity import Grouping, LaneUniformity
from .waiting import needs_lock_step

MOST_VARIABLE_BYTES = 512  # For one thread, in all the functions that are to have lanes.


def calls_in(ops: list[Op]) -> list[Op]:
    return [op for op in walk(ops) if op.code == "call"]


def callee_operations(program: Program) -> list[Op]:
    """All that a call may come to run: the operations of every function but the kernel."""
    return [op for function in program.functions.values() for op in walk(function.body.ops)]


def has_independent_calls(program: Program) -> bool:
    """Whether the kernel makes calls, and a thread can run each to its end while all the others stand still.

    It can if no function waits for another thread, or reads anything by which one might signal.
    """
    if not program.functions or not calls_in(program.kernel.body.ops):
        return False
    used = used_in(op for function in program.functions.values() for op in function.body.ops)

    def involves_others(op: Op) -> bool:
        if op.code == "atomic":
            return op.result in used
        return op.code == "fence" or needs_lock_step(op) or Effect.BLOCK in effect(op)

    return not any(map(involves_others, callee_operations(program)))


def can_take_lanes(program: Program) -> bool:
    """Whether there can be versions of the functions that run a whole group of lanes.

    Those keep their variables on the CPU's own stack, which is small, and where no address can be looked up.
    """
    variables = [op.result for op in callee_operations(program) if op.code == "local"]
    if sum(size_of(variable) or 0 for variable in variables) > MOST_VARIABLE_BYTES:
        return False
    return not variables or PointsTo(program).exposed.isdisjoint(variables)


def reached_from(loop: Op, program: Program) -> dict[str, Op]:
    """A copy of each function that a thread loop may come to call, as the body of a loop like it."""
    reached: dict[str, Op] = {}
    pending = calls_in([loop])
    while pending:
        name = pending.pop().detail
        if name not in reached:
            function = program.functions[name]
            body = clone_region(function.body, {})
            reached[name] = Op("parallel", regions=[body], detail="threads", span=function.span)
            pending += calls_in(body.ops)
    return reached


def shapes_across_calls(
    program: Program, loop: Op, callees: dict[str, Op], grouping: Grouping, ranges: Ranges
) -> dict[Op, LaneUniformity]:
    """The vector shapes in a thread loop and its `callees`. A parameter varies if any argument does."""
    shapes: dict[Op, LaneUniformity] = {}
    varying: set[Value] = set()
    pending = [*callees.values(), loop]
    while pending:
        caller = pending.pop()
        shapes[caller] = LaneUniformity(program, caller, grouping, ranges, varying)
        for call in calls_in([caller]) if callees else ():
            callee = callees[call.detail]
            pairs = zip(callee.regions[0].parameters, call.operands, strict=True)
            differing = {
                parameter for parameter, argument in pairs if not shapes[caller].is_uniform(argument)
            }
            if not differing <= varying:
                varying |= differing
                pending += [] if callee in pending else [callee]
    return shapes
