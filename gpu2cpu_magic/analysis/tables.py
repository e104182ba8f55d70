"""Finds the gathers from one small *table*, such as `levels[code & 15]` or `tile[y][k % 32]`.

A table fits in a few registers, and one permute then picks every lane's element out of those. Bytes and
shorts are widened to words for it.
"""

from collections.abc import Callable

from ..ir.nodes import Operand
from ..ir.pointers import is_in_own_copies, root_of, steps_of
from ..ir.types import BOOL, Scalar, lane_count, target_of
from ..ir.vectors import Vectors
from .alignment import field_offset, multiple_of
from .ranges import Ranges

MOST_REGISTERS = 4
WORD = 4


def _has_lanes(operand: Operand) -> bool:
    return bool(lane_count(operand.type))


def table_of(
    pointer: Operand, ranges: Ranges, vectors: Vectors, is_varying: Callable[[Operand], bool] = _has_lanes
) -> range | None:
    """The values that a pointer's one varying subscript may have, if they are few enough."""
    element = target_of(pointer.type)
    if not vectors.has_tables or not isinstance(element, Scalar) or element is BOOL or element.size > WORD:
        return None
    if is_in_own_copies(pointer) or is_varying(root_of(pointer)):
        return None
    varying = [step for step in steps_of(pointer) if step.code == "index" and is_varying(step.operands[1])]
    if len(varying) != 1 or target_of(varying[0].operands[0].type).size != element.size:
        return None
    low, high = ranges.of(varying[0].operands[1])
    return (
        range(low, high + 1)
        if low < high < 1 << 30 and low > -1 << 30 and (high - low) * WORD < MOST_REGISTERS * vectors.width
        else None
    )


def beside(pointer: Operand) -> tuple[int, int]:
    """How many other members lie before and after it, if the pointer is to one of a `float4` in a table.

    With the table widened by those, all four members share its loads.
    """
    member, *steps = steps_of(pointer)
    if member.code != "field":
        return 0, 0
    (subscript,) = (
        step.operands[1] for step in steps if step.code == "index" and _has_lanes(step.operands[1])
    )
    size = target_of(pointer.type).size
    place, count = field_offset(member) // size, target_of(member.operands[0].type).size // size
    return (place, count - 1 - place) if count <= multiple_of(subscript) else (0, 0)
