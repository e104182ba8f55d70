"""Follows a pointer back through the steps that computed it, such as `a` for `&a[i].x`."""

from collections.abc import Iterator

from .nodes import Constant, Op, Operand, defined_by
from .operations import POINTER_STEPS
from .types import Struct, target_of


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


def fixed_step(op: Op) -> int | None:
    """How far the operation moves a pointer, if that is a constant."""
    target = target_of(op.operands[0].type)
    match op:
        case Op(code="cast"):
            return 0
        case Op(code="index", operands=[_, Constant(value=subscript)]):
            return int(subscript) * target.size
        case Op(code="field") if isinstance(target, Struct):
            return target.fields[op.detail].offset
    return None


def fixed_offset(pointer: Operand) -> int | None:
    """How far the pointer is from its root, if that is a constant."""
    distances = [fixed_step(step) for step in steps_of(pointer)]
    return None if None in distances else sum(filter(None, distances))


def is_in_own_copies(pointer: Operand) -> bool:
    """Whether each lane of the pointer is plainly in an array of its own."""
    return bool(defined_by(pointer, "own_copy") or defined_by(root_of(pointer), "local", "own"))
