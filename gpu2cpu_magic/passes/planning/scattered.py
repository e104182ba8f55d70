"""Tells the user of the accesses whose lanes are not side by side: a GPU's *uncoalesced* accesses."""

from ...analysis.lane_patterns import LanePatterns
from ...analysis.ranges import Ranges
from ...analysis.uniformity import Grouping, LaneUniformity
from ...ir.nodes import Op, Program, walk
from ...ir.pointers import is_in_own_copies
from ...ir.types import target_of
from ..remarks import LONGEST_QUOTE, Remark

A_FEW_LANES = Grouping(4, "x")


def scattered_accesses(loop: Op, patterns: LanePatterns, preface: str = "") -> list[Remark]:
    """A remark for each load or store of the loop whose lanes are neither in one place nor in a row."""
    remarks = []
    for op in walk([loop]):
        if op.code in ("load", "store") and op.span and _is_scattered(op, patterns):
            how = "gathers" if op.code == "load" else "scatters"
            access = op.span.text[:LONGEST_QUOTE]
            remarks.append(Remark(f"{preface}`{access}` {how}: its lanes are not side by side", op.span))
    return remarks


def scattered_along_x(program: Program, loops: list[Op]) -> list[Remark]:
    """The same for the usual plan, which helps to explain why another was chosen."""
    ranges = Ranges(program, in_all_lanes=True)
    remarks = []
    for loop in loops:
        patterns = LanePatterns(LaneUniformity(program, loop, A_FEW_LANES, ranges))
        remarks += scattered_accesses(loop, patterns, "with lanes along x, ")
    return list(dict.fromkeys(remarks))


def _is_scattered(access: Op, patterns: LanePatterns) -> bool:
    pointer = access.operands[0]
    distances = patterns.distances_of(pointer)
    if distances is None:
        return not is_in_own_copies(pointer)
    size = target_of(pointer.type).size
    return any(distances) and distances != [lane * size for lane in range(len(distances))]
