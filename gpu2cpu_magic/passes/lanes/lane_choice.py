"""How many lanes a thread loop gets, when no warp operation decides it."""

from collections.abc import Callable

from ...analysis.flow import free_inputs
from ...analysis.points_to import size_of
from ...analysis.ranges import Ranges
from ...analysis.uniformity import Grouping, Uniformity
from ...ir.nodes import Op, Operand, Program, Value, defined_by, walk
from ...ir.operations import OPERATIONS, accesses_memory, is_pure
from ...ir.types import F64, element_of, one_lane, target_of
from ..remarks import Remark

# One AVX-512 register of floats. Narrower CPUs use two or four registers, which hides their latency.
LANES = 16
NARROWEST_ROW = 4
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

    uniformity = Uniformity(program, loop, grouping, ranges)
    inner_loops = [op for op in walk([loop]) if op.code == "while"]
    if inner_loops and all(_only_gathers(each, uniformity) for each in inner_loops):
        return Remark("left without lanes: they would do little but gather", inner_loops[0].span)
    held = max(
        (bytes_held(each, lambda value: uniformity.of(value).is_varying) for each in inner_loops), default=0
    )
    is_crowded = program.vectors.register_bytes <= 512 < held * grouping.lanes
    is_crowded |= any(_own_doubles(each) * grouping.lanes > MOST_OWN_BYTES for each in inner_loops)
    return Grouping(LANES // 2, "x") if is_crowded and grouping.lanes == LANES else grouping


def _own_doubles(loop: Op) -> int:
    """The bytes of a thread's own arrays of doubles that a loop uses. Eight doubles fill any register."""
    arrays = (
        each for each in free_inputs([loop]) if isinstance(each, Value) and defined_by(each, "local", "own")
    )
    return sum(size_of(each) or 0 for each in arrays if element_of(target_of(each.type)) is F64)


def bytes_held(loop: Op, counts: Callable[[Operand], bool]) -> int:
    """For each lane, in the values that an innermost loop carries or keeps reading."""
    if any(op.code == "while" for op in walk(loop.regions[1].ops)):
        return 0
    kept = {*loop.regions[0].parameters, *free_inputs([loop])} - {*loop.operands}
    return sum(max(one_lane(each.type).size, 4) for each in kept if counts(each))


def _only_gathers(loop: Op, uniformity: Uniformity) -> bool:
    ops = list(walk([loop]))
    accesses = [op for op in ops if accesses_memory(op)]
    gathers = sum(uniformity.scatters(op.operands[0]) for op in accesses)
    work = sum(OPERATIONS[op.code].cost for op in ops if is_pure(op) and op.code not in ("index", "field"))
    return uniformity.is_divergent(loop) and 2 * gathers > len(accesses) and work < WORK_PER_GATHER * gathers
