"""Tells the two halves of a double buffer apart: `tile[b]` and `tile[b ^ 1]`, say.

Such subscripts differ because one is odd whenever the other is even. So each is written modulo 2, as a sum.
"""

from collections.abc import Collection

from ..ir.nodes import Constant, Operand, Variable, defined_by
from ..ir.pointers import root_of, steps_of
from ..ir.types import I32, target_of
from .affine import is_integer
from .ranges import Ranges

ONE = Constant(I32, 1)
DEEPEST = 6  # Operations behind a subscript that are looked at.


def in_different_buffers(
    first: Operand, second: Operand, ranges: Ranges, changing: Collection[Operand]
) -> bool:
    """Whether the pointers are surely in different rows of one array, whatever the `changing` values are."""
    if not isinstance(root_of(first), Variable) or root_of(first) is not root_of(second):
        return False
    ours, theirs = _row_of(first, ranges), _row_of(second, ranges)
    if not ours or not theirs:
        return False
    return _parity(ours) ^ _parity(theirs) == {ONE} and _parity(ours).isdisjoint(changing)


def _row_of(pointer: Operand, ranges: Ranges) -> Operand | None:
    """The pointer's first subscript, if the others keep it within that row."""
    steps = list(steps_of(pointer))
    if not steps or steps[-1].code != "index":
        return None
    row = steps[-1]
    (lowest, highest), (low, high) = ranges.of(row.result), ranges.of(pointer)
    room = target_of(row.operands[0].type).size - target_of(pointer.type).size
    is_known = lowest >= 0 and low >= 0
    return row.operands[1] if is_known and low >= lowest and high - highest <= room else None


def _parity(number: Operand, depth: int = DEEPEST) -> set[Operand]:
    """The terms whose sum is odd just when the number is."""
    if isinstance(number, Constant):
        return {ONE} if int(number.value) % 2 else set()
    op = defined_by(number, "add", "sub", "xor", "and", "rem", "convert") if depth else None
    match op and (op.code, op.operands):
        case ("add" | "sub" | "xor", [left, right]):
            return _parity(left, depth - 1) ^ _parity(right, depth - 1)
        case ("and", [whole, Constant(value=1)]) | ("rem", [whole, Constant(value=2)]):
            return _parity(whole, depth - 1)
        case ("convert", [source]) if is_integer(source):
            return _parity(source, depth - 1)
    return {number}
