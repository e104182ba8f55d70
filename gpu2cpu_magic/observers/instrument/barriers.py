"""Adds what the checker needs in order to find barrier divergence: a thread that misses a barrier.

A thread that has ended holds up no barrier, but only one that left by an early `return` was meant to. So each
barrier gets a name, and each `note return` has the names of the barriers that it comes too late to excuse.

    if (t < half) { ...; __syncthreads(); }        if %low { ...; barrier {"barrier 0"} }
    if (t > 0) return;                        =>   if %rest { note return {"barrier 0"} }

Threads may also wait at one barrier in different iterations of a loop, if some iteration can do without it.
Such a barrier is marked `counted`, and a `note rounds` before it has a hash of its loops' iteration counts.
"""

from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Program, Region, Value, regions_within, walk
from ...ir.operations import Effect, effect
from ...ir.types import I64
from ...passes.thread_loops import has_barrier, thread_loops
from .marks import add_mark

HASH_FACTOR = Constant(I64, 0x2545F4914F6CDD1D)  # Mixes an outer loop's count into an inner one's.


def _is_barrier(op: Op) -> bool:
    return bool(effect(op) & Effect.BLOCK)


def note_returns(program: Program) -> None:
    """Notes each `return` of the kernel, before `lower_exits` makes it look like any other branch."""
    if not any(map(_is_barrier, program.walk())):
        return
    for region in regions_within(program.kernel.body):
        if region.ops and region.ops[-1].code == "return":
            region.ops.insert(-1, Op("note", detail="return", span=region.ops[-1].span))


def mark_barriers(program: Program) -> None:
    """Names the barriers. Runs after `inline`, as each call of a function has barriers of its own."""
    for number, op in enumerate(filter(_is_barrier, program.walk())):
        add_mark(op, f"barrier {number}")
    for loop in thread_loops(program):
        _mark_returns(loop.regions[0], (), is_in_loop=False)
        _count_iterations(loop.regions[0], None)


def _mark_returns(region: Region, passed: tuple[str, ...], is_in_loop: bool) -> None:
    """Marks each `return` with the barriers that it has `passed`. In a loop, they are also ahead of it."""
    for op in region.ops:
        if (op.code, op.detail) == ("note", "return"):
            op.attributes["marks"] = passed
        for inner in op.regions:
            _mark_returns(inner, passed, is_in_loop or op.code == "while")
        if not is_in_loop:
            passed += tuple(barrier.attributes["marks"][0] for barrier in filter(_is_barrier, walk([op])))


def _count_iterations(region: Region, counter: Value | None) -> None:
    """Gives a counter to each loop that may skip a barrier. `counter` is the innermost so far."""
    code = Builder()
    for op in region.ops:
        code.span = op.span
        own = counter
        if counter and _is_barrier(op):
            code.emit("note", code.load(counter), detail="rounds")
            add_mark(op, "counted")
        elif op.code == "while" and _may_skip_a_barrier(op):
            own, step = code.local(I64), Builder(span=op.span)
            start = code.compute("mul", code.load(counter), HASH_FACTOR) if counter else HASH_FACTOR
            code.store(own, start)
            step.store(own, step.compute("add", step.load(own), Constant(I64, 1)))
            op.regions[0].ops[:0] = step.ops
        for inner in op.regions:
            _count_iterations(inner, own)
        code.ops.append(op)
    region.ops = code.ops


def _may_skip_a_barrier(loop: Op) -> bool:
    return any(op.regions and has_barrier(op) for region in loop.regions for op in region.ops)
