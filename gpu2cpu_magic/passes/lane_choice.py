"""How many lanes a thread loop gets, when no warp operation decides it."""

from ..analysis.ranges import Ranges
from ..analysis.uniformity import Grouping, Uniformity
from ..ir.nodes import Op, Program, walk
from ..ir.operations import OPERATIONS, accesses_memory, is_pure
from .remarks import Remark

# One AVX-512 register of floats. Narrower CPUs use two or four registers, which hides their latency.
LANES = 16
NARROWEST_ROW = 4
WORK_PER_GATHER = 4  # Cycles of arithmetic that it takes for a gather to pay.


def choose_grouping(program: Program, loop: Op, ranges: Ranges) -> Grouping | Remark:
    """The grouping, or the reason that the loop is better left without lanes."""
    if not program.block:
        return Grouping(LANES, "x")
    width, height, depth = program.block
    if width * height * depth < NARROWEST_ROW:
        return Remark("left without lanes: the block is too small", loop.span)
    if width < NARROWEST_ROW:
        return Grouping(LANES, "rank")
    grouping = Grouping(min(LANES, 1 << (width - 1).bit_length()), "x")

    uniformity = Uniformity(program, loop, grouping, ranges)
    inner_loops = [op for op in walk([loop]) if op.code == "while"]
    if inner_loops and all(_only_gathers(each, uniformity) for each in inner_loops):
        return Remark("left without lanes: they would do little but gather", inner_loops[0].span)
    return grouping


def _only_gathers(loop: Op, uniformity: Uniformity) -> bool:
    ops = list(walk([loop]))
    accesses = [op for op in ops if accesses_memory(op)]
    gathers = sum(uniformity.scatters(op.operands[0]) for op in accesses)
    work = sum(OPERATIONS[op.code].cost for op in ops if is_pure(op) and op.code not in ("index", "field"))
    return uniformity.is_divergent(loop) and gathers == len(accesses) and work < WORK_PER_GATHER * gathers
