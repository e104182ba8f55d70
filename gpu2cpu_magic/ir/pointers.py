"""Follows a pointer back through the steps that computed it, such as `a` for `&a[i].x`."""

from collections.abc import Iterator

from .nodes import Op, Operand, defined_by
from .operations import POINTER_STEPS


def steps_of(pointer: Operand) -> Iterator[Op]:
    """The `index`, `field` and `cast` operations behind the pointer, last first.

    The first operand of each is the pointer that it starts from.
    """
    while step := defined_by(pointer, *POINTER_STEPS):
        yield step
        pointer = step.operands[0]


def root_of(pointer: Operand) -> Operand:
    """The pointer from which those steps start."""
    for step in steps_of(pointer):
        pointer = step.operands[0]
    return pointer


def is_in_own_copies(pointer: Operand) -> bool:
    """Whether each lane of the pointer is plainly in an array of its own."""
    return bool(defined_by(pointer, "own_copy") or defined_by(root_of(pointer), "local", "own"))
