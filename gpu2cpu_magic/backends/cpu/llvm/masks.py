"""Keeps masks as wide as the numbers that they choose between, for CPUs with no mask registers.

On AVX2 and Neon, a comparison fills each lane with ones or with zeros:

    x < 2, for x = <1, 5, 0, 7>     LLVM's mask:  <1, 0, 1, 0>      four bits
                                    wide form:    <-1, 0, -1, 0>    four ints, as the CPU has it

Left alone, LLVM packs such a mask into bytes wherever it outlives a basic block, and unpacks it at each use.
Every guard ends a basic block. So we compute with the wide form, and define the mask as `wide < 0`, which
costs nothing to work out again at each use.
"""

from llvmlite import ir

from ....ir.nodes import Op, Operand, walk
from ....ir.operations import COMPARISONS
from ....ir.types import lane_count, one_lane
from .builder import BIT, INT, LONG, CodeBuilder, element_of, lanes_in


def is_mask(value: ir.Value) -> bool:
    return bool(lanes_in(value)) and element_of(value) == BIT


def _lasting_masks(loop: Op) -> set[Operand]:
    """The values that may be masks worth widening.

    That leaves out those that only choose between numbers, which LLVM works out again where they are used.
    """
    return {operand for op in walk([loop]) if op.code not in ("select", "convert") for operand in op.inputs}


def _chooses_between_longs(loop: Op) -> bool:
    """Whether the loop compares more 64-bit numbers than 32-bit ones."""
    tests = (op for op in walk([loop]) if op.code in COMPARISONS and lane_count(op.result.type))
    sizes = [one_lane(op.operands[0].type).size for op in tests]
    return sizes.count(8) > sizes.count(4)


class WideMasks:
    """Converts the masks of one thread loop to their wide form and back."""

    def __init__(self, code: CodeBuilder, loop: Op) -> None:
        self._code = code
        self._element = LONG if _chooses_between_longs(loop) else INT
        self.lasting = _lasting_masks(loop)

    def widened(self, mask: ir.Value) -> ir.Value:
        return self._code.wide_masks.get(mask) or self._code.resize(mask, self._element, is_signed=True)

    def from_wide(self, wide: ir.Value) -> ir.Value:
        """The mask that a wide form stands for. `widened` will give that form back."""
        code = self._code
        wide = code.opaque(wide)  # Or LLVM would see that one bit would do.
        mask = code.icmp_signed("<", wide, wide.type(None))
        code.wide_masks[mask] = wide
        return mask
