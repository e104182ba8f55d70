"""The cost model that decides how many lanes a thread loop gets, when no warp operation decides it.

The usual answer is `LANES` neighbours along x. A loop gets fewer if its rows are short, or if that many lanes
would not fit their values in the registers or the cache. It gets none if they would do little but gather.
"""

from ...analysis.aliasing import accesses_in
from ...analysis.flow import contains, free_inputs
from ...analysis.points_to import size_of
from ...analysis.ranges import Ranges
from ...analysis.uniformity import Grouping, LaneUniformity
from ...ir.nodes import Op, Program, defined_by, walk
from ...ir.operations import OPERATIONS, is_pure
from ...ir.types import F64, element_of, target_of
from ..remarks import Remark

# One AVX-512 register of floats. Narrower CPUs use two or four registers, which hides their latency.
LANES = 16
NARROWEST_ROW = 4
FEW_REGISTERS = 512  # Bytes: all that AVX2 has.
MOST_OWN_BYTES = 16 << 10  # For a group of lanes: half of a first-level cache.
WORK_PER_GATHER = 4  # Cycles of arithmetic that it takes for a gather to pay.


def choose_grouping(program: Program, loop: Op, ranges: Ranges) -> Grouping | Remark:
    """The grouping, or the reason that the loop is better left without lanes."""
    if not program.block:
        return Grouping(LANES, "x")
    width, height, depth = program.block
    if width * height * depth < NARROWEST_ROW:
        return Remark("left without lanes: the block is too small", loop.span)
    if loop.attributes.get("grain", LANES) < NARROWEST_ROW:
        return Remark("left without lanes: too few threads run", loop.span)
    if width < NARROWEST_ROW:
        return Grouping(LANES, "rank")
    grouping = Grouping(min(loop.attributes.get("grain", LANES), 1 << (width - 1).bit_length()), "x")

    inner_loops = [op for op in walk([loop]) if op.code == "while"]
    if not inner_loops:
        return grouping
    uniformity = LaneUniformity(program, loop, grouping, ranges)
    if all(_only_gathers(inner, uniformity) for inner in inner_loops):
        return Remark("left without lanes: they would do little but gather", inner_loops[0].span)
    held = max(_bytes_held(inner, uniformity) for inner in inner_loops)
    crowds_registers = program.vectors.register_bytes <= FEW_REGISTERS < held * LANES
    crowds_cache = max(map(_own_doubles, inner_loops)) * LANES > MOST_OWN_BYTES
    if grouping.lanes == LANES and (crowds_registers or crowds_cache):
        return Grouping(LANES // 2, "x")
    return grouping


def _own_doubles(loop: Op) -> int:
    """The bytes of a thread's own arrays of doubles that a loop uses. Eight doubles fill any register."""
    arrays = [op.result for value in free_inputs([loop]) if (op := defined_by(value, "local", "own"))]
    return sum(size_of(array) or 0 for array in arrays if element_of(target_of(array.type)) is F64)


def _bytes_held(loop: Op, uniformity: LaneUniformity) -> int:
    """One lane's bytes of the varying values that an innermost loop carries, or keeps reading."""
    if contains(loop.regions[1].ops, "while"):
        return 0
    held = {*loop.regions[0].parameters, *free_inputs([loop])} - {*loop.operands}
    return sum(max(value.type.size, 4) for value in held if uniformity.of(value).is_varying)


def _only_gathers(loop: Op, uniformity: LaneUniformity) -> bool:
    """Whether it is a divergent loop whose accesses mostly gather, with little arithmetic to pay for them."""
    accesses = accesses_in([loop])
    gathers = sum(uniformity.scatters(op.operands[0]) for op in accesses)
    arithmetic = [op for op in walk([loop]) if is_pure(op) and op.code not in ("index", "field")]
    work = sum(OPERATIONS[op.code].cost for op in arithmetic)
    return uniformity.is_divergent(loop) and 2 * gathers > len(accesses) and work < WORK_PER_GATHER * gathers
