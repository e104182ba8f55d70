"""The pass that prepares a kernel for the general way of running it."""

from ...analysis.waiting import is_spin_loop, matched_across_branches, may_wait, needs_lock_step
from ...ir.builder import Builder
from ...ir.nodes import Program, walk
from ...ir.operations import Effect, effect
from ...ir.rewriting import rewrite
from ..remarks import PassResult, Remark
from ..thread_loops import thread_loops
from .product_shuffles import product_shuffles


def why_resumable(program: Program, has_lanes: bool) -> Remark | None:
    """The reason that loops over the threads cannot run this kernel, if there is one."""
    spins_are_safe = "safe_spins" in program.kernel.body.ops[-1].attributes
    for op in walk(program.kernel.body.ops):
        if op.code == "call" and "independent" not in op.attributes:
            return Remark(f"`{op.detail}` is not inlined, so each thread needs a call stack", op.span)
        if op.code == "while" and not spins_are_safe and may_wait(op):
            return Remark("this loop may be waiting for another thread, which must get its turn", op.span)
        if needs_lock_step(op) and not has_lanes:
            return Remark("a warp must come here together, and lanes are off", op.span)
    for loop in thread_loops(program):
        if call := matched_across_branches(program, loop):
            return Remark("lanes that skip this call may meet it from another branch or iteration", call.span)
    return None


def resumable_threads(program: Program, reason: Remark) -> PassResult:
    """Makes each thread a function that can stop and be resumed (a coroutine).

    A thread stops at barriers, at warp operations, and at each `pause` that this pass puts in; a scheduler
    then picks who runs next. That can run anything, such as one warp that waits for another's flag, but
    it is several times slower than loops and lanes, and is used only where they cannot do the job.

        while (atomicAdd(&flag, 0) == 0) {}   =>   while (atomicAdd(&flag, 0) == 0) { pause spin; }

    The scheduler resumes the lanes of a warp that are earliest in the code, which keeps them in lock-step.
    A thread that is spinning comes last.
    """
    product_shuffles(program)
    ops = list(program.walk())
    can_signal = any(op.code in ("atomic", "fence") or op.detail == "volatile" for op in ops)
    keeps_step = any(map(needs_lock_step, ops))
    for op in (op for op in ops if op.code == "while"):
        body = op.regions[1]
        builder = Builder(body.statements, op.span)
        if can_signal and is_spin_loop(op):
            builder.emit("pause", detail="spin")
        elif keeps_step and any(needs_lock_step(inner) or inner.code == "call" for inner in walk([op])):
            builder.emit("pause", detail="step")  # Or one lane would run an iteration ahead of the others.
        body.set(builder.ops, body.yielded)
    for op, before in rewrite(program.regions()):
        if needs_lock_step(op) and not effect(op) & Effect.WARP:
            before.emit("pause", detail="step")
    for loop in thread_loops(program):
        loop.attributes["resumable"] = 1
    return PassResult(True, [Remark(f"threads are resumable: {reason.message}", reason.span)])
