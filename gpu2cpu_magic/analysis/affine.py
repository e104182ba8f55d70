"""How far apart addresses are: those of two pointers, such as `&a[i]` and `&a[i + 1]`, or of one's lanes."""

from collections import Counter
from collections.abc import Hashable

from ..ir.arithmetic import fit
from ..ir.nodes import Constant, Operand, defined_by
from ..ir.operations import POINTER_STEPS
from ..ir.types import I32, I64, Struct, lane_count, scalar_of, target_of

DEEPEST_SUM = 6


def displacement(pointer: Operand) -> tuple[Hashable, int]:
    """An anchor, and a number of bytes. Pointers with equal anchors differ only by their numbers."""
    steps: list[Hashable] = []
    distance = 0
    while step := defined_by(pointer, *POINTER_STEPS):
        pointer = step.operands[0]
        target = target_of(pointer.type)
        if step.code == "field":
            assert isinstance(target, Struct)
            distance += target.fields[step.detail].offset
        elif step.code == "index":
            terms: Counter[Hashable] = Counter()
            subscript = step.operands[1]
            constant = _add_terms(subscript, 1, terms, DEEPEST_SUM)
            distance += int(fit(I32 if scalar_of(subscript.type).size == 4 else I64, constant)) * target.size
            if terms:
                steps.append((subscript.type, target.size, frozenset(terms.items())))
    return (pointer, *steps), distance


def lane_stride(pointer: Operand) -> int | None:
    """The bytes from each lane of a pointer to the next, if they are known to be evenly spaced."""
    stride = 0
    while step := defined_by(pointer, *POINTER_STEPS):
        pointer, *subscripts = step.operands
        for each in (each for each in subscripts if lane_count(each.type)):
            ramp = defined_by(each, "ramp")
            if not ramp or not isinstance(ramp.operands[1], Constant):
                return None
            stride += int(fit(I32, ramp.operands[1].value)) * target_of(pointer.type).size
    return None if lane_count(pointer.type) else stride


def is_gather(pointer: Operand) -> bool:
    return lane_stride(pointer) is None


def _add_terms(operand: Operand, factor: int, terms: Counter[Hashable], depth: int) -> int:
    """Gives the constant part of `factor * operand`, and puts the rest in `terms`.

    Adding a constant does not count as depth, so that `i` and `i + 1` are taken apart equally far.
    """
    offset = 0
    while (
        (op := defined_by(operand, "add", "sub"))
        and isinstance(last := op.operands[1], Constant)
        and last.type.size >= 4
    ):
        offset += factor * int(last.value) * (1 if op.code == "add" else -1)
        operand = op.operands[0]
    return offset + _take_apart(operand, factor, terms, depth)


def _take_apart(operand: Operand, factor: int, terms: Counter[Hashable], depth: int) -> int:
    if isinstance(operand, Constant):
        return factor * int(operand.value)
    op, size = defined_by(operand, "add", "sub", "mul", "convert", "ramp"), scalar_of(operand.type).size
    if op and depth and size >= 4:
        left, right = op.operands[0], op.operands[-1]
        source = scalar_of(left.type)
        match op.code:
            case "add" | "sub":
                other = factor if op.code == "add" else -factor
                return _add_terms(left, factor, terms, depth - 1) + _add_terms(right, other, terms, depth - 1)
            case "mul" if isinstance(right, Constant):
                return _add_terms(left, factor * int(right.value), terms, depth - 1)
            case "convert" if source.is_integer and source.size == size:
                return _add_terms(left, factor, terms, depth - 1)
            case "ramp" if isinstance(right, Constant):
                terms["lane"] += factor * int(right.value)
                return _add_terms(left, factor, terms, depth - 1)
    terms[operand] += factor
    return 0
