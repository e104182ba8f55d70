"""Facts about the calls that are left once a kernel's functions have been inlined."""

from ..ir.nodes import Op, Program, walk
from ..ir.operations import Effect, effect
from .flow import used_in
from .waiting import needs_lock_step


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
