"""The ranks of implicit conversions ([over.ics.rank]): how well an argument suits a parameter."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple


class Category(IntEnum):
    """The kinds of implicit conversion, from best to worst."""

    EXACT = 0
    QUALIFICATION = 1  # `T *` to `const T *`.
    PROMOTION = 2  # `char` to `int`, or `float` to `double`.
    CONVERSION = 3  # Between any other numbers, or to a base.
    POINTER_TO_BOOL = 4
    USER_DEFINED = 5  # By a constructor or a conversion operator.


class ConversionRank(NamedTuple):
    """How good one conversion is. The `category` decides, and then the smaller `distance`, if both have one.

    A distance tells apart two references that bind alike, or two bases: see `lowering/conversions.py`.
    """

    category: Category
    distance: int | None = None

    def beats(self, other: ConversionRank) -> bool:
        if self.category != other.category or self.distance is None or other.distance is None:
            return self.category < other.category
        return self.distance < other.distance


EXACT = ConversionRank(Category.EXACT)
