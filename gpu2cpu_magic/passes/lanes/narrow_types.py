"""The pass that computes in bytes and shorts what would fit in them."""

from ...analysis.affine import is_integer
from ...analysis.ranges import Ranges
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Program, Region
from ...ir.operations import COMPARISONS
from ...ir.rewriting import rewrite
from ...ir.types import I16, I32, U8, U16, U32, Scalar, lane_count, one_lane, scalar_of
from ...ir.vectors import Vectors
from ..remarks import PassResult
from ..scalar.dead_code import swept

ON_BYTES = {
    "min",
    "max",
    "select",
    "and",
    "or",
    "xor",
    "add",
    "sub",
    *COMPARISONS,
}  # What CPUs can do to them.
ON_SHORTS = ON_BYTES | {"mul", "abs", "neg", "shl", "shr", "div"}
BY_CONSTANTS_ONLY = {"shl", "shr", "div"}


def narrow_types(program: Program) -> PassResult:
    """Does arithmetic on pixels in 8 or 16 bits, where no value can need more (bit-width reduction).

    C widens every byte to an `int` before it computes. A register holds four times as many bytes as ints, and
    the range analysis shows when the result is the same.

        %a: <32 x i32> = convert %red               %a: <32 x i16> = convert %red
        %b: <32 x i32> = mul %a, 77          =>     %b: <32 x i16> = mul %a, 77

    It starts from bytes and shorts that were widened, and follows them for as long as they fit. It needs
    lanes.
    """
    result = PassResult()
    narrow: dict[Operand, Operand] = {}  # For each `int`, the same number in a narrower type.
    for op in program.walk():
        if op.code == "convert" and _is_wide(op.result, program.vectors) and _is_narrow(op.operands[0]):
            source, target = scalar_of(op.operands[0].type), scalar_of(op.result.type)
            if target.lowest <= source.lowest:
                narrow[op.result] = op.operands[0]
    if not narrow:
        return result

    ranges = Ranges(program, in_all_lanes=True)

    def visit(region: Region) -> None:
        for op, before in rewrite([region]):
            for inner in op.regions:
                visit(inner)
            if op.code == "convert" and op.operands[0] in narrow and _keeps_its_value(op, ranges):
                op.operands = [narrow[op.operands[0]]]
                narrow[op.result] = op.operands[0]
            elif type := _narrowest_type(op, narrow, ranges):
                _narrow(op, type, narrow, before)
                result.did(f"this is computed in {type.bits} bits, which is enough for any value", op.span)

    visit(program.block_body)
    return swept(program, result.without_repeats())


def _is_wide(value: Operand, vectors: Vectors) -> bool:
    """Whether it is lanes of `int` that fill several registers."""
    return one_lane(value.type) in (I32, U32) and value.type.size > vectors.width


def _is_narrow(value: Operand) -> bool:
    return is_integer(value) and one_lane(value.type).size < 4


def _keeps_its_value(conversion: Op, ranges: Ranges) -> bool:
    """Whether it is between `int` and `unsigned`, and of a number that both can hold."""
    return one_lane(conversion.result.type) in (I32, U32) and ranges.of(conversion.operands[0])[0] >= 0


def _numbers(op: Op) -> list[Operand]:
    return op.operands[1:] if op.code == "select" else op.operands


def _narrowest_type(op: Op, narrow: dict[Operand, Operand], ranges: Ranges) -> Scalar | None:
    """The narrowest type that holds its operands and its result, if its vectors are narrow already."""
    if op.code not in ON_SHORTS:
        return None
    with_lanes = [operand for operand in _numbers(op) if lane_count(operand.type)]
    if not with_lanes or not all(operand in narrow for operand in with_lanes):
        return None
    if op.code in BY_CONSTANTS_ONLY and not (
        isinstance(right := op.operands[1], Constant)
        and 0 < right.value < (1 << 15 if op.code == "div" else 16)
    ):
        return None
    ends = [end for operand in (*_numbers(op), op.result) for end in ranges.of(operand)]
    types = (U8, I16, U16) if op.code in ON_BYTES else (I16, U16)
    return next((type for type in types if type.lowest <= min(ends) and max(ends) <= type.highest), None)


def _narrow(op: Op, type: Scalar, narrow: dict[Operand, Operand], before: Builder) -> None:
    """Computes the operation in the narrow type. It becomes a conversion of that, for other users."""
    numbers = [before.convert(narrow.get(operand, operand), type) for operand in _numbers(op)]
    if op.code in COMPARISONS:
        op.operands = numbers
        return
    conditions = op.operands[: len(op.operands) - len(numbers)]
    narrow[op.result] = before.compute(op.code, *conditions, *numbers, name=op.result.name)
    op.code, op.operands = "convert", [narrow[op.result]]
