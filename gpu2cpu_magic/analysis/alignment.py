"""Finds the largest power of two that each integer and each address is sure to be a multiple of.

This is known-bits analysis, kept to the low bits that are zero. It is optimistic: a value that a loop carries
starts as a multiple of everything, and is lowered until nothing changes.

A pointer that comes from outside, as an argument or from memory, is trusted to be aligned for the numbers
that it points to, and for nothing wider. A `float4 *` often starts as a `float *` on the host.
"""

from collections.abc import Callable, Mapping

from ..ir.nodes import Constant, Op, Operand, Program, Value, Variable
from ..ir.types import Array, Pointer, Scalar, Struct, Type, target_of
from .flow import phi_operands

WIDEST_ACCESS = 16  # The most bytes that a GPU's thread moves at once.


def power_of_two_in(number: int, most: int = WIDEST_ACCESS) -> int:
    """The largest power of two, up to `most`, that divides the number."""
    return min(number & -number or most, most)


def widest_number(type: Type) -> int:
    """The size of the largest number or pointer that a type holds."""
    match type:
        case Struct(fields=fields):
            return max((widest_number(field.type) for field in fields.values()), default=1)
        case Array(element=element):
            return widest_number(element)
    return type.size


class Multiples:
    """The power of two that each value is a multiple of, up to `WIDEST_ACCESS`.

    `assumed` has what is taken for granted about some of the kernel's parameters.
    """

    def __init__(self, program: Program, assumed: Mapping[Operand, int] | None = None) -> None:
        self._known: dict[Operand, int] = dict(assumed or {})
        self._has_changed = True
        while self._has_changed:
            self._has_changed = False
            for function in program.all_functions:
                self._visit(function.body.ops)

    def of(self, operand: Operand) -> int:
        return self._known.get(operand) or _of_leaf(operand)

    def _lower(self, value: Operand, multiple: int) -> None:
        """Notes one more thing that the value may be."""
        if multiple < self._known.get(value, WIDEST_ACCESS + 1):
            self._known[value] = multiple
            self._has_changed = True

    def _visit(self, ops: list[Op]) -> None:
        for op in ops:
            if op.code == "while":
                for carried, start in zip(op.regions[0].parameters, op.operands, strict=True):
                    self._lower(carried, self.of(start))
            for region in op.regions:
                self._visit(region.ops)
            for value, source in phi_operands(op):
                self._lower(value, self.of(source))
            for result in () if op.regions else op.results:
                self._lower(result, min(_of_result(op, self.of), WIDEST_ACCESS))


def multiple_of(number: Operand, depth: int = 8) -> int:
    """The same for one integer, from only the last few operations that made it."""
    op = number.op if isinstance(number, Value) else None
    if not op or op.regions or not depth:
        return _of_leaf(number)
    return min(_of_result(op, lambda operand: multiple_of(operand, depth - 1)), WIDEST_ACCESS)


def _of_leaf(operand: Operand) -> int:
    match operand:
        case Variable():
            return WIDEST_ACCESS
        case Constant(value=int(number)):
            return power_of_two_in(number)
    return _trusted(operand.type)


def _of_result(op: Op, of: Callable[[Operand], int]) -> int:
    type = op.results[0].type
    if isinstance(type, Scalar) and not type.is_integer:
        return 1
    multiples = [of(operand) for operand in op.operands]
    match op.code:
        case "local":
            return WIDEST_ACCESS
        case "cast" | "convert" | "neg" | "address" | "pointer" | "recall":
            return multiples[0]
        case "add" | "sub" | "or" | "min" | "max" | "rem" | "ramp":
            return min(multiples)
        case "spread":
            return min(multiples[0], *map(power_of_two_in, op.attributes["offsets"]))
        case "and":
            return max(multiples)
        case "select":
            return min(multiples[1:])
        case "mul":
            return multiples[0] * multiples[1]
        case "shl" if isinstance(count := op.operands[1], Constant) and 0 <= count.value < 64:
            return multiples[0] << int(count.value)
        case "index":
            return min(multiples[0], power_of_two_in(multiples[1] * target_of(op.operands[0].type).size))
        case "field":
            return min(multiples[0], power_of_two_in(field_offset(op)))
    return _trusted(type)


def field_offset(step: Op) -> int:
    """The bytes by which a `field` operation moves its pointer."""
    struct = target_of(step.operands[0].type)
    assert isinstance(struct, Struct)
    return struct.fields[step.detail].offset


def _trusted(type: Type) -> int:
    """What is assumed of a value of this type when nothing else is known."""
    return widest_number(type.target) if isinstance(type, Pointer) else 1
