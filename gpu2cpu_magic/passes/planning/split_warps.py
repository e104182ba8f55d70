"""The pass that frees a loop from the 32 lanes that a warp operation elsewhere needs."""

from ...analysis.flow import contains
from ...analysis.ranges import Ranges
from ...analysis.uniformity import warps_of
from ...ir.nodes import Op, Program, Region, walk
from ...ir.rewriting import rewrite
from ..barriers.minimum_cut import separate
from ..remarks import PassResult
from ..thread_loops import block_regions, emit_thread_loop, is_thread_loop
from .choose_lanes import first_span, needs_whole_warps, plans_for, price
from .costs import Facts

CLEAR_GAIN = 1.3


def split_warps(program: Program) -> PassResult:
    """Gives a costly loop a thread loop of its own, if a warp's 32 lanes would not suit it (loop fission).

    One shuffle makes a whole thread loop run 32 lanes wide. Where eight threads share each sparse row, those
    are four rows, which end at different times and lie in different places. With eight lanes there is just
    one.

        for each thread {                       for each thread { for (e ...) sum += ...; kept[t] = sum; }
            for (e ...) sum += ...;       =>    for each thread { sum = kept[t]; sum += shuffle(sum); }
            sum += shuffle(sum);
        }

    The pass needs the barriers to be gone.
    """
    result = PassResult()
    ranges = None
    for loop, block in rewrite(block_regions(program)):
        if not is_thread_loop(loop) or not (end := _free_start(loop)):
            continue
        ranges = ranges or Ranges(program, in_all_lanes=True)
        stretches = [loop.regions[0].ops[:end], loop.regions[0].ops[end:]]
        alone = Op("parallel", regions=[Region(stretches[0])], detail="threads", span=loop.span)
        in_warps = price(Facts(program, [alone], ranges), alone, warps_of(program.block))
        cheapest = min(plans_for(program, alone, ranges), key=lambda plan: plan.cycles)
        if cheapest.cycles * CLEAR_GAIN < in_warps.cycles or program.takes_dearer_plans:
            block.erase()
            separate(stretches, block)
            for ops in stretches:
                emit_thread_loop(block, ops, None)
            result.did(
                f"the code before the warp operations will run apart from them, with {cheapest}",
                first_span(alone),
            )
    return result


def _free_start(loop: Op) -> int:
    """How many statements there are up to the last inner loop before any warp operation. 0 if none can go."""
    ops = loop.regions[0].ops
    if (
        loop.mask
        or loop.attributes
        or loop.operands
        or contains(ops, "local", "own", "printf", "active_mask")
    ):
        return 0
    if any(op.detail == "volatile" for op in walk(ops)):
        return 0
    first = next((position for position, op in enumerate(ops) if needs_whole_warps(op)), 0)
    end = max((position + 1 for position in range(first) if contains([ops[position]], "while")), default=0)
    return 0 if contains(ops[:end], "put", "atomic") else end
