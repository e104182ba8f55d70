"""The pass that makes neighbours along y the lanes of a vector."""

from ...analysis.affine import AffineAnalysis
from ...analysis.ranges import Ranges
from ...analysis.waiting import needs_lock_step
from ...ir import nodes
from ...ir.nodes import Op, Program, substitute
from ...ir.operations import accesses_memory
from ...ir.types import target_of
from ..remarks import PassResult
from ..thread_loops import thread_loops
from .choose_lanes import plans_for
from .scattered import scattered_along_x

CLEAR_GAIN = 1.3
NARROWEST = 8  # Along y.


def swap_axes(program: Program) -> PassResult:
    """Exchanges x and y, if neighbours along y would make cheaper lanes (loop interchange).

    Lanes are neighbours along x. A kernel that takes its row from `threadIdx.x` has them far apart in memory.
    A GPU calls such accesses uncoalesced, and is slow at them too. But a CPU is free to choose.

        block (8, 32)                          =>     block (32, 8)
        c[threadIdx.x * n + threadIdx.y]              c[threadIdx.y * n + threadIdx.x]

    Nothing can tell, unless the kernel depends on how its threads form warps. Messages name the user's
    thread.
    """
    result = PassResult()
    if not program.block or program.block[1] < NARROWEST:
        return result
    ops = list(program.walk())
    if any(needs_lock_step(op) or nodes.THREAD_RANK in op.operands for op in ops):
        return result
    if not program.takes_dearer_plans and not _has_a_neighbour_along_y(ops):
        return result

    swapped = program.copy()
    _swap(swapped)
    usual, other = _cycles(program), _cycles(swapped)
    if other * CLEAR_GAIN < usual or program.takes_dearer_plans:
        result.remarks += scattered_along_x(program, thread_loops(program))
        _swap(program)
        figures = f"about {other:.3g} cycles for each thread, against {usual:.3g} along x"
        result.did(
            f"the lanes will lie along y: on {program.vectors.name} that is {figures}", program.kernel.span
        )
    return result


def _has_a_neighbour_along_y(ops: list[Op]) -> bool:
    """Whether some access goes on by one element with `threadIdx.y`."""
    affine = AffineAnalysis(bits=32)
    pointers = [op.operands[0] for op in ops if accesses_memory(op)]
    return any(
        affine.of(pointer).terms.get(nodes.THREAD_INDEX[1]) == target_of(pointer.type).size
        for pointer in pointers
    )


def _swap(program: Program) -> None:
    assert program.block
    x, y, _ = nodes.THREAD_INDEX
    width, height, depth = program.block
    substitute(program.kernel.body.ops, {x: y, y: x})
    program.block = height, width, depth
    program.kernel.body.ops[-1].attributes["swapped"] = 1


def _cycles(program: Program) -> float:
    ranges = Ranges(program, in_all_lanes=True)
    return sum(
        min(plan.cycles for plan in plans_for(program, loop, ranges)) for loop in thread_loops(program)
    )
