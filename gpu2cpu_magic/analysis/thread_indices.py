"""How an index moves from thread to thread within a block, as questions to the affine analysis.

Most indices are something that is uniform across the block, plus multiples of `threadIdx`. A pass that knows
this can work out the index of every thread from that of the first, before the thread loop starts.
"""

from collections.abc import Callable
from typing import Any

from ..ir.builder import Builder
from ..ir.loops import counter_of
from ..ir.nodes import THREAD_INDEX, Op, Operand, walk, zero
from ..ir.types import I32, I64, U32, U64
from .affine import AffineAnalysis, AffineForm
from .flow import defined_in
from .ranges import Range, Ranges
from .slices import computed_outside
from .uniformity import ACROSS_BLOCK, Invariance

SMALL_INDEX = 1 << 16  # A test of a larger index, such as `i < n`, is true throughout nearly every block.
LARGEST_OFFSET = 1 << 20


def is_x_plus_uniform(index: Operand, is_uniform: Callable[[Operand], bool], ranges: Ranges) -> bool:
    """Whether the integer is exactly `threadIdx.x` plus something uniform, and fits in an `i64`."""
    affine = AffineAnalysis(is_uniform, ranges.of)
    varying = {term: multiple for term, multiple in affine.of(index).terms.items() if not is_uniform(term)}
    return varying == {THREAD_INDEX[0]: 1} and affine.is_exact(index) and ranges.of(index)[1] <= I64.highest


class ThreadIndices:
    """The indices of one thread loop that are affine in its *variables*: `threadIdx`, and loops' counters.

    The *origin* is where all the variables are 0. In a block of 256 threads, with `d` from -1 to 1, the index
    `first + threadIdx.x + d` is `first` at the origin, and has offsets from -1 to 256.
    """

    def __init__(self, loop: Op, ranges: Ranges) -> None:
        self._ranges = ranges
        self._inside = defined_in([loop])
        counters = filter(None, (counter_of(op) for op in walk([loop]) if op.code == "while"))
        self._variables: set[Operand] = {*THREAD_INDEX, *(counter.variable for counter in counters)}
        self._copies: dict[Any, Operand] = {variable: zero(variable.type) for variable in self._variables}
        self.is_uniform = Invariance([loop], ACROSS_BLOCK).is_uniform
        self._affine = AffineAnalysis(self.is_uniform, self._range_with_origin)

    def _range_with_origin(self, term: Operand) -> Range:
        """A term's range. A form must hold at the origin too, though a counter may never be 0."""
        low, high = self._ranges.of(term)
        return (min(low, 0), max(high, 0)) if term in self._variables else (low, high)

    def offsets(self, index: Operand) -> Range | None:
        """The least and the most that the variables add to the index's value at the origin.

        That addition may wrap around. None unless the index depends on `threadIdx`, and stays near.
        """
        form = self._affine.of(index)
        varying = {term: multiple for term, multiple in form.terms.items() if not self.is_uniform(term)}
        is_affine = index.type in (I32, U32, I64, U64) and self._variables.issuperset(varying)
        if not is_affine or varying.keys().isdisjoint(THREAD_INDEX):
            return None
        low, high = AffineForm(0, varying).bounds(self._ranges.of)
        return (low, high) if max(-low, high) < LARGEST_OFFSET else None

    def at_origin(self, operand: Operand, builder: Builder) -> Operand:
        """Computes an index, or something uniform, at the origin. `builder` is before the thread loop."""
        return computed_outside(operand, self._inside, builder, self._copies)
