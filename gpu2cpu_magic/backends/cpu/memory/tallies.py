"""A core's own copy of an array of counts: see the pass `combine_atomics`."""

from dataclasses import dataclass

from llvmlite import ir

from ..emit.code import BYTE, LONG, Code, vector
from ..layout import CACHE_LINE
from .pointers import Allocation

MOST_BYTES = 16 * 1024  # Cores seldom meet in a larger array.
ROUNDS = 16  # A guess at the updates of a thread that has a loop.


@dataclass(frozen=True, slots=True)
class Tally:
    """`size` is that of the array, or 0 if it must be updated directly."""

    array: Allocation
    copy: ir.Value
    size: ir.Value
    type: ir.IntType

    @classmethod
    def cleared(
        cls, code: Code, array: Allocation, copy: ir.Value, type: ir.IntType, updates: ir.Value
    ) -> "Tally":
        """A copy repays clearing and handing in only if about one update is coming for each word."""
        is_odd = code.nonzero(code.and_(code.address(array.base), LONG(type.width // 8 - 1)))
        is_unfit = code.or_(
            is_odd,
            code.icmp_unsigned(">", array.size, code.smaller(code.mul(updates, LONG(4)), LONG(MOST_BYTES))),
        )
        size = code.select(is_unfit, LONG(0), array.size)
        code.fill(copy, BYTE(0), code.add(size, LONG(CACHE_LINE)))
        return cls(array, copy, size, type)

    def hand_in(self, code: Code) -> None:
        """A cache line at a time. Only an element that passed its guard can be other than 0."""
        width = self.type.width // 8
        with code.count(LONG(0), self.size, CACHE_LINE) as line:
            counts = code.load(code.at(self.copy, line, vector(self.type, CACHE_LINE // width)), align=width)
            with code.each_lane(code.bits(code.nonzero(counts))) as lane:
                offset = code.add(line, code.mul(code.zext(lane, LONG), LONG(width)))
                count = code.load(code.at(self.copy, offset, self.type))
                code.atomic_rmw("add", code.at(self.array.base, offset, self.type), count, "monotonic")
