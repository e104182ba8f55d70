"""Takes an access apart into an array and a subscript, for the passes that check many accesses at once."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import reduce

from ..ir.arithmetic import fit
from ..ir.builder import Builder
from ..ir.nodes import Constant, Op, Operand, defined_by
from ..ir.operations import is_pure
from ..ir.types import I32, I64, U32, lane_count, with_lanes


@dataclass(frozen=True, slots=True)
class Subscripted:
    """An access to `array[subscript]`, or to a field of that. With lanes, `subscript` is the first lane's."""

    access: Op
    array: Operand
    subscript: Operand
    ramp: Op | None
    fields: list[str]

    def pointer(self, array: Operand, subscript: Operand, builder: Builder) -> Operand:
        """The same access at a 64-bit subscript."""
        if self.ramp:
            assert isinstance(self.ramp.operands[1], Constant)
            stride = Constant(I64, fit(I32, self.ramp.operands[1].value))
            type = with_lanes(I64, lane_count(self.ramp.result.type))
            subscript = builder.value("ramp", type, subscript, stride)
        return reduce(builder.field, self.fields, builder.index(array, subscript))


def subscripted(access: Op) -> Subscripted | None:
    """None unless its subscript is a 32-bit number, or a ramp of them."""
    pointer, fields = access.operands[0], list[str]()
    while field := defined_by(pointer, "field"):
        pointer, fields = field.operands[0], [field.detail, *fields]
    step = defined_by(pointer, "index")
    if not step or lane_count(step.operands[0].type):
        return None
    ramp = defined_by(step.operands[1], "ramp")
    found = Subscripted(
        access, step.operands[0], ramp.operands[0] if ramp else step.operands[1], ramp, fields
    )
    keeps_its_type = found.pointer(found.array, Constant(I64, 0), Builder()).type == access.operands[0].type
    return found if found.subscript.type in (I32, U32) and keeps_its_type else None


def fixed_and_linear(
    ops: Iterable[Op], counters: Iterable[Operand], inside: Container[Operand]
) -> tuple[set[Operand], set[Operand]]:
    """Of a loop's values, those that never change, and those that move in step with its counters.

    The steps are equal modulo 2³², whatever wraps around on the way.
    """
    fixed, linear = set[Operand](), set(counters)
    for op in filter(is_pure, ops):
        moves = [each in linear for each in op.operands]
        if not all(each in linear or each in fixed or each not in inside for each in op.operands):
            continue
        if not any(moves):
            fixed.add(op.result)
        elif op.result.type in (I32, U32) and (
            op.code in ("add", "sub", "convert") or (op.code == "mul" and not all(moves))
        ):
            linear.add(op.result)
    return fixed, linear
