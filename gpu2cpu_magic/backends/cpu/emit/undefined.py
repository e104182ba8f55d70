"""Writes the checker's test of whether an integer operation is one that C++ leaves undefined.

It must agree with `ir/undefined.py`. A signed overflow, or a shift by exactly the width, is *mild*: programs
that work on a GPU often count on what it gives there. The other cases, such as a division by zero, are
*grave*.
"""

from llvmlite import ir

from ....ir.types import Scalar
from ....ir.undefined import DIVISIONS, SHIFTS
from ..llvm.builder import BIT, LONG, CodeBuilder, like

DEFINED, MILD, GRAVE = 0, 1, 2


def severity(code: CodeBuilder, operation: str, type: Scalar, left: ir.Value, right: ir.Value) -> ir.Value:
    """Computes `DEFINED`, `MILD` or `GRAVE` for these operands. A negation has its operand on both sides."""

    def equals(value: ir.Value, number: int) -> ir.Value:
        return code.equal(value, like(value, number))

    if operation in DIVISIONS:
        is_grave = equals(right, 0)
        if type.is_signed:
            is_grave = code.or_(is_grave, code.and_(equals(left, type.lowest), equals(right, -1)))
        return code.select(is_grave, LONG(GRAVE), LONG(DEFINED))
    if operation in SHIFTS:
        is_grave = code.icmp_unsigned(">", right, like(right, type.bits))
        return code.select(is_grave, LONG(GRAVE), _mild_if(code, equals(right, type.bits)))
    if operation == "neg":
        return _mild_if(code, equals(left, type.lowest))
    pair = ir.LiteralStructType([left.type, BIT])
    result = code.intrinsic(f"s{operation}.with.overflow", pair, [left, right], left.type)
    return _mild_if(code, code.extract_value(result, 1))


def _mild_if(code: CodeBuilder, condition: ir.Value) -> ir.Value:
    return code.select(condition, LONG(MILD), LONG(DEFINED))
