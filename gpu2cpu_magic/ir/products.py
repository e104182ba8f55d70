"""What the operation `product` means: a warp multiplies two small matrices, as a tensor core does.

The sums are tiles of 8 by 8. Lane `4 * row + quarter` has two of each: columns `2 * quarter` and the next.
A factor comes in *slices*, which are four steps of k each. There, the same lane has step `quarter` of that
row of A, or of that column of B. So for a lane of any tile, slice after slice:

    for step in 0 to 3:
        sum[side] += a in lane (4 * row + step)  *  b in lane (4 * (2 * quarter + side) + step)

Each step is one multiply-add, in that order, so every way of running it gives the same bits.
"""

from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from .nodes import Op

TILE, QUAD = 8, 4
Item = TypeVar("Item")


class Sum(NamedTuple):
    """Which of a lane's sums one is: in which tile, and the left or the right of its pair."""

    column: int
    row: int
    side: int


class Product(Generic[Item]):
    """Sorts a product's operands after the first, or whatever stands for them.

    `a[slice][row]` is for a row of tiles, and `b[slice][column]` for a column.
    """

    def __init__(self, op: Op, items: Sequence[Item]) -> None:
        self.rows, self.columns = op.attributes["tiles"]
        self.sums = dict(zip(self._places(), items, strict=False))
        factors = items[len(self.sums) :]
        self.slices = len(factors) // (self.rows + self.columns)
        self.a = _cut(factors[: self.slices * self.rows], self.rows)
        self.b = _cut(factors[self.slices * self.rows :], self.columns)

    def _places(self) -> Iterator[Sum]:
        for column in range(self.columns):
            yield from (Sum(column, row, side) for row in range(self.rows) for side in (0, 1))


def _cut(items: Sequence[Item], length: int) -> list[Sequence[Item]]:
    return [items[start : start + length] for start in range(0, len(items), length)]


def lane_of_a(lane: int, step: int) -> int:
    return lane // QUAD * QUAD + step


def lane_of_b(lane: int, step: int, side: int) -> int:
    return QUAD * (2 * (lane % QUAD) + side) + step
