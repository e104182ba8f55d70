"""Privatised histograms: a core counts in its own copy of an array, and adds that to the array at the end.

The pass `combine_atomics` marks the atomics for which that is allowed. Whether it pays depends on the array's
size, so it is decided as the kernel runs.
"""

from dataclasses import dataclass

from llvmlite import ir

from ..layout import CACHE_LINE
from ..llvm.builder import BYTE, LONG, CodeBuilder, vector
from .pointers import Allocation

MOST_BYTES = 16 * 1024  # In a larger array, cores seldom contend for one cache line.
ASSUMED_ITERATIONS = 16  # A guess at how many updates a thread makes if it has a loop.


@dataclass(frozen=True, slots=True)
class PrivateHistogram:
    """One core's `copy` of an array. `size` is the array's, or 0 if the array must be updated directly."""

    array: Allocation
    copy: ir.Value
    size: ir.Value
    type: ir.IntType

    @classmethod
    def cleared(
        cls, code: CodeBuilder, array: Allocation, copy: ir.Value, type: ir.IntType, updates: ir.Value
    ) -> "PrivateHistogram":
        """Starts a copy, which is used only if about one update is coming for each word.

        With fewer updates, clearing and merging would cost more than the copy saves.
        """
        is_misaligned = code.nonzero(code.and_(code.address(array.base), LONG(type.width // 8 - 1)))
        most_bytes = code.smaller(code.mul(updates, LONG(4)), LONG(MOST_BYTES))
        is_unfit = code.or_(is_misaligned, code.icmp_unsigned(">", array.size, most_bytes))
        size = code.select(is_unfit, LONG(0), array.size)
        code.fill(copy, BYTE(0), code.add(size, LONG(CACHE_LINE)))
        return cls(array, copy, size, type)

    def merge(self, code: CodeBuilder) -> None:
        """Adds the counts that are not 0 into the array, looking for them a cache line at a time.

        This needs no guard, as only an element that passed its own can be other than 0.
        """
        width = self.type.width // 8
        with code.for_range(LONG(0), self.size, CACHE_LINE) as line:
            counts = code.load(code.at(self.copy, line, vector(self.type, CACHE_LINE // width)), align=width)
            with code.for_each_lane(code.bits(code.nonzero(counts))) as lane:
                offset = code.add(line, code.mul(code.zext(lane, LONG), LONG(width)))
                count = code.load(code.at(self.copy, offset, self.type))
                code.atomic_rmw("add", code.at(self.array.base, offset, self.type), count, "monotonic")
