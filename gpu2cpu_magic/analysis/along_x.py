"""Recognises the integers that are `threadIdx.x` plus something that the whole block agrees on."""

from collections.abc import Container

from ..ir.nodes import THREAD_BUILTINS, THREAD_INDEX, Op, Operand, defined_by
from ..ir.types import I64, Scalar
from .ranges import Ranges

NEAR = 1 << 16  # A test of a larger index, such as `i < n`, is true throughout nearly every block.


def path_from_x(operand: Operand, per_thread: Container[Operand], ranges: Ranges) -> list[Op] | None:
    """The additions and conversions that lead from `threadIdx.x` to it, if none of them can wrap around.

    `per_thread` has the values that are defined in the thread loop.
    """
    path: list[Op] = []
    while operand != THREAD_INDEX[0]:
        op, type = defined_by(operand, "add", "sub", "convert"), operand.type
        if not op or not isinstance(type, Scalar) or not type.is_integer:
            return None
        low, high = ranges.of(operand)
        differing = [each for each in op.operands if each in per_thread or each in THREAD_BUILTINS]
        if (low, high) == (type.lowest, type.highest) or high > I64.highest or len(differing) != 1:
            return None
        if op.code == "sub" and differing[0] is not op.operands[0]:
            return None
        path.insert(0, op)
        operand = differing[0]
    return path
