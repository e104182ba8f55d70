"""Keeps masks as wide as the numbers that they choose between, for CPUs with no mask registers.

There, a comparison fills each lane with ones or zeros. Left alone, LLVM packs such a mask into bytes wherever
it outlives a basic block, and unpacks it at each use. Every guard ends a block.
"""

from llvmlite import ir

from .code import BIT, INT, LONG, Code, element_of, lanes_in


def is_mask(value: ir.Value) -> bool:
    return bool(lanes_in(value)) and element_of(value) == BIT


class WideMasks:
    """A mask is then a test of the signs of its wide form, which costs nothing to make again at each use."""

    def __init__(self, code: Code, is_long: bool) -> None:
        self._code, self._element = code, LONG if is_long else INT

    def widened(self, mask: ir.Value) -> ir.Value:
        return self._code.wide_masks.get(mask) or self._code.resize(mask, self._element, is_signed=True)

    def from_wide(self, wide: ir.Value) -> ir.Value:
        code = self._code
        wide = code.opaque(wide)  # Or LLVM would see that one bit would do.
        mask = code.icmp_signed("<", wide, wide.type(None))
        code.wide_masks[mask] = wide
        return mask
