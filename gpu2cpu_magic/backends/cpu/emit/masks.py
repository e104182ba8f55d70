"""Keeps masks as wide as the numbers that they choose between, for CPUs with no mask registers.

There, a comparison fills each lane with ones or zeros. Left alone, LLVM packs such a mask into bytes wherever
it outlives a basic block, and unpacks it at each use. Every guard ends a block.
"""

from llvmlite import ir

from ....ir.nodes import Op, Operand, walk
from ....ir.operations import COMPARISONS
from ....ir.types import lane_count, one_lane
from .code import BIT, INT, LONG, Code, element_of, lanes_in


def is_mask(value: ir.Value) -> bool:
    return bool(lanes_in(value)) and element_of(value) == BIT


def _lasting_masks(loop: Op) -> set[Operand]:
    """All but those that only choose between numbers, which LLVM works out again where they are used."""
    return {each for op in walk([loop]) if op.code not in ("select", "convert") for each in op.inputs}


def _chooses_between_longs(loop: Op) -> bool:
    tests = (op for op in walk([loop]) if op.code in COMPARISONS and lane_count(op.result.type))
    sizes = [one_lane(op.operands[0].type).size for op in tests]
    return sizes.count(8) > sizes.count(4)


class WideMasks:
    """A mask is then a test of the signs of its wide form, which costs nothing to make again at each use."""

    def __init__(self, code: Code, loop: Op) -> None:
        self.lasting, is_long = _lasting_masks(loop), _chooses_between_longs(loop)
        self._code, self._element = code, LONG if is_long else INT

    def widened(self, mask: ir.Value) -> ir.Value:
        return self._code.wide_masks.get(mask) or self._code.resize(mask, self._element, is_signed=True)

    def from_wide(self, wide: ir.Value) -> ir.Value:
        code = self._code
        wide = code.opaque(wide)  # Or LLVM would see that one bit would do.
        mask = code.icmp_signed("<", wide, wide.type(None))
        code.wide_masks[mask] = wide
        return mask
