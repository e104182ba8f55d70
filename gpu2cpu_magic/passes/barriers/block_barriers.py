"""The pass that makes `__syncthreads()` of a `cuda::barrier` that the whole block uses in step."""

from collections.abc import Iterator
from math import prod

from ...analysis.nesting import nested
from ...analysis.uniformity import ACROSS_BLOCK, Uniformity, VectorShape
from ...analysis.waiting import may_wait
from ...ir.nodes import Constant, Function, Op, Program, Variable, zero
from ...ir.pointers import root_of
from ..normalise.inline import inline, is_library
from ..normalise.lower_exits import lower_exits
from ..normalise.specialise import specialise
from ..normalise.ssa import ssa
from ..options import Options
from ..remarks import PassResult
from ..scalar.simplify import simplify
from ..thread_loops import thread_loops

PREFIX = (
    "__barrier_"  # Of the functions that touch a barrier's words: see `frontend/include/cuda/barrier.cuh`.
)
WAITING = ("wait", "sync_tile")
NEEDLESS = ("init", "arrive", "track_copies", "start_tile")
IN_STEP = "the whole block waits here together, so this is a plain barrier"


def block_barriers(program: Program, options: Options) -> PassResult:
    """Makes `__syncthreads()` of each wait at a `cuda::barrier`, if the whole block keeps in step.

    Such a barrier counts its arrivals in memory, and a thread waits for it in a spin loop, which needs
    resumable threads. But often it expects the whole block, and every thread arrives and waits at the same
    places. Once all the threads have come to the wait, all have arrived, so there is nothing to count.

        token = bar.arrive();
        work();                   =>   work();
        bar.wait(move(token));         __syncthreads();

    A `cuda::pipeline` that a block shares is made of such barriers, and so is a tile of several warps. The
    pass must come before `inline`. It changes all of a kernel's barriers, or none.
    """
    result = PassResult()
    outlined = _with_barriers_as_calls(program, options)
    if obstacle := next(_obstacles(outlined), None):
        result.remark(f"arrivals are counted in memory: {obstacle[0]}", obstacle[1].span)
        return result
    for function in program.functions.values():
        if step := _step_of(function):
            ops = [Op("barrier", detail="block", span=function.span)] if step in WAITING else []
            if step == "arrive":
                ops.append(Op("return", [zero(function.returns)], span=function.span))
            if step in WAITING + NEEDLESS:
                function.body.ops = ops
    for op in outlined.walk():
        if op.code == "call" and _step_of(outlined.functions[op.detail]) in WAITING:
            result.did(IN_STEP, op.span)
    result.changed = True
    return result.without_repeats()


def has_split_barriers(program: Program) -> bool:
    return any(map(is_barrier_step, program.functions.values()))


def is_barrier_step(function: Function) -> bool:
    return function.name.startswith(PREFIX) and is_library(function)


def _step_of(function: Function) -> str:
    """What one of the barrier's functions does, such as "arrive". It is empty for any other function."""
    if not is_barrier_step(function):
        return ""
    step = function.name.removeprefix(PREFIX)
    return next((known for known in WAITING + NEEDLESS if step.startswith(known)), step)


def _with_barriers_as_calls(source: Program, options: Options) -> Program:
    """A copy in SSA form, in which all but the barrier's functions have been inlined."""
    program = source.copy()
    lower_exits(program)
    inline(program, is_kept=is_barrier_step)
    ssa(program)
    specialise(program, options)
    simplify(program)
    return program


class _RaceFreeUniformity(Uniformity):
    """Where only the whole block synchronises, plain loads of one address differ only if they race."""

    def _result_shape(self, op: Op) -> VectorShape:
        if (op.code, op.detail) == ("load", ""):
            return self.of(op.operands[0])
        return super()._result_shape(op)


def _obstacles(program: Program) -> Iterator[tuple[str, Op]]:
    """Each reason to think that the block's threads do not all use each barrier alike, with its place."""
    assert program.block
    ops = thread_loops(program)[0].regions[0].ops
    uniformity = _RaceFreeUniformity(ops, ACROSS_BLOCK)
    for op, around in nested(ops):
        if op.code == "while" and may_wait(op):
            yield "this loop may wait for a thread that is past a barrier", op
        if op.code != "call":
            continue
        step = _step_of(program.functions[op.detail])
        if step.startswith("leave_pipeline"):  # That only counts a pipeline's members.
            continue
        if step not in WAITING + NEEDLESS:
            yield "this does more than arrive at a barrier and wait for it", op
        elif not (isinstance(home := root_of(op.operands[0]), Variable) and home.space == "shared"):
            yield "this barrier may not be in shared memory", op
        elif step == "init" and not _is_constant(op, prod(program.block)):
            yield "this barrier may not expect the whole block", op
        elif step == "arrive" and not _is_constant(op, 1):
            yield "this may count as several arrivals", op
        elif step in ("arrive", *WAITING) and any(uniformity.is_divergent(level.owner) for level in around):
            yield "some of the block's threads may not come here", op
        elif step in ("arrive", "wait") and not uniformity.is_uniform(op.operands[0]):
            yield "the threads may use different barriers here", op


def _is_constant(call: Op, number: int) -> bool:
    """Whether the call's last argument is that number."""
    return isinstance(last := call.operands[-1], Constant) and last.value == number
