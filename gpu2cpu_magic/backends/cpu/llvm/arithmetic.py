"""Writes the pure operations on numbers, with or without lanes.

Each must match `ir/arithmetic.py` to the bit, so that the interpreter and the machine code agree. The IR
gives every input a result, while LLVM leaves division by zero, long shifts and overflowing conversions
undefined. So those cases are picked out by a `select`, and never depend on what LLVM does.
"""

from llvmlite import ir

from ....ir.arithmetic import c_function, integer_for_nan, saturating_type, to_bits
from ....ir.nodes import Constant, Op
from ....ir.operations import COMPARISONS
from ....ir.types import BOOL, U32, Scalar, scalar_of
from . import native
from .builder import BIT, INT, CodeBuilder, element_of, lanes_in, like, llvm_type, vector

# The operations that are one method of the builder, and the intrinsics that LLVM names otherwise than we do.
ON_INTEGERS = {name: name for name in ("add", "sub", "mul", "neg", "xor")} | {"and": "and_", "or": "or_"}
ON_FLOATS = {name: f"f{name}" for name in ("add", "sub", "mul", "div", "neg")}
INTRINSICS = {"abs": "fabs", "count_ones": "ctpop", "reverse_bits": "bitreverse"}


def constant(code: CodeBuilder, number: Constant) -> ir.Value:
    type = scalar_of(number.type)
    if number.value != number.value:  # A NaN keeps its bits.
        return code.bitcast(ir.IntType(type.bits)(to_bits(type, number.value)), llvm_type(type))
    return llvm_type(type)(number.value)


def compute(code: CodeBuilder, op: Op, operands: list[ir.Value]) -> ir.Value:
    """The result of a pure operation, whose operands all have the result's lanes."""
    type, first = scalar_of(op.operands[-1].type), operands[0]
    if method := (ON_FLOATS if type.is_float else ON_INTEGERS).get(op.code):
        return getattr(code, method)(*operands)
    match op.code:
        case "not":
            return code.xor(first, like(first, -1))
        case "select":
            return code.select(*operands)
        case "convert":
            return convert(code, first, type, scalar_of(op.result.type))
        case "bitcast":
            return code.bitcast(first, vector(llvm_type(scalar_of(op.result.type)), lanes_in(first)))
        case "libm":
            return _libm(code, op.detail, type, operands)
        case "dot_bytes":
            return native.dot_bytes(code, type.is_signed, *operands)
        case "from_half":
            return native.from_half(code, first)
        case "to_half":
            return native.to_half(code, first)
        case "min" | "max":
            return extreme(code, op.code, type, *operands)
        case "div" | "rem":
            return _divide(code, op, type, *operands)
        case "shl" | "shr":
            return _shift(code, op.code, type, *operands)
        case "abs" if not type.is_float:
            return code.elementwise("abs", first, BIT(0)) if type.is_signed else first
        case "leading_zeros":
            return code.elementwise("ctlz", first, BIT(0))
        case "mul_high":
            wide = [code.resize(operand, ir.IntType(2 * type.bits), type.is_signed) for operand in operands]
            return code.trunc(code.lshr(code.mul(*wide), like(wide[0], type.bits)), first.type)
    if op.code in COMPARISONS:
        return compare(code, COMPARISONS[op.code], type, *operands)
    return code.elementwise(INTRINSICS.get(op.code, op.code), *operands)


def compare(code: CodeBuilder, sign: str, type: Scalar, left: ir.Value, right: ir.Value) -> ir.Value:
    if type.is_float:
        return (code.fcmp_unordered if sign == "!=" else code.fcmp_ordered)(sign, left, right)
    return (code.icmp_signed if type.is_signed else code.icmp_unsigned)(sign, left, right)


def extreme(
    code: CodeBuilder, which: str, type: Scalar, left: ir.Value, right: ir.Value, may_be_nan: bool = True
) -> ir.Value:
    """The "min" or the "max". If just one of the two is NaN, it is the other.

    That is one instruction, unless `left` `may_be_nan`.
    """
    chosen = code.select(compare(code, "<" if which == "min" else ">", type, right, left), right, left)
    if not (type.is_float and may_be_nan):
        return chosen
    return code.select(code.fcmp_unordered("!=", left, left), right, chosen)


def convert(code: CodeBuilder, value: ir.Value, source: Scalar, target: Scalar) -> ir.Value:
    type = vector(llvm_type(target), lanes_in(value))
    if target is BOOL:
        return compare(code, "!=", source, value, value.type(None))
    if target.is_float and source.is_float:
        return (code.fpext if target.size > source.size else code.fptrunc)(value, type)
    if target.is_float:
        return (code.sitofp if source.is_signed else code.uitofp)(value, type)
    if not source.is_float:
        return code.resize(value, llvm_type(target), source.is_signed)
    return code.resize(_saturated(code, value, source, saturating_type(target)), llvm_type(target))


def _saturated(code: CodeBuilder, value: ir.Value, source: Scalar, target: Scalar) -> ir.Value:
    """A float cut to an integer, which stops at the type's limits.

    LLVM has an intrinsic for this, but it takes the lanes one by one.
    """
    type = vector(llvm_type(target), lanes_in(value))
    result = (code.fptosi if target.is_signed else code.fptoui)(value, type)
    lowest, highest = target.lowest, target.highest
    for sign, edge, limit in (">=", highest + 1, highest), ("<=", lowest, lowest):
        beyond = code.fcmp_ordered(sign, value, like(value, float(edge)))
        result = code.select(beyond, like(result, limit), result)
    is_nan = code.fcmp_unordered("!=", value, value)
    return code.select(is_nan, like(result, integer_for_nan(source, target)), result)


def _libm(code: CodeBuilder, name: str, type: Scalar, operands: list[ir.Value]) -> ir.Value:
    """Calls one of the system's maths functions, once for each lane."""
    c_function(name, type, len(operands))  # This raises if there is no such function, where LLVM would abort.

    def call(arguments: list[ir.Value]) -> ir.Value:
        return code.call_named(name, llvm_type(type), arguments, "nobuiltin nounwind readnone")

    if not lanes_in(operands[0]):
        return call(operands)
    results = code.variable(operands[0])
    with code.for_range(INT(0), INT(lanes_in(operands[0]))) as lane:
        result = call([code.lane(operand, lane) for operand in operands])
        code.store(code.insert_element(code.load(results), result, lane), results)
    return code.load(results)


def _divide(code: CodeBuilder, op: Op, type: Scalar, left: ir.Value, right: ir.Value) -> ir.Value:
    """An integer quotient or remainder. The divisors 0 and -1, on which a CPU may trap, are replaced by 1."""
    divisor = op.operands[1]
    if isinstance(right, ir.Constant) and isinstance(divisor, Constant) and divisor.value not in (0, -1):
        return getattr(code, f"s{op.code}" if type.is_signed else f"u{op.code}")(left, right)
    by_zero = code.equal(right, like(right, 0))
    negates = code.icmp_signed("==", right, like(right, -1)) if type.is_signed else like(by_zero, 0)
    safe = code.select(code.or_(by_zero, negates), like(right, 1), right)
    if lanes_in(left) and type.bits <= 32:  # No CPU divides integers in lanes, and doubles are exact here.
        doubles = vector(ir.DoubleType(), lanes_in(left))
        to_double, to_integer = (code.sitofp, code.fptosi) if type.is_signed else (code.uitofp, code.fptoui)
        quotient = to_integer(code.fdiv(to_double(left, doubles), to_double(safe, doubles)), left.type)
    else:
        quotient = (code.sdiv if type.is_signed else code.udiv)(left, safe)
    if op.code == "rem":
        return code.select(by_zero, left, code.sub(left, code.mul(quotient, safe)))
    return code.select(by_zero, like(left, -1), code.select(negates, code.neg(left), quotient))


def _shift(code: CodeBuilder, which: str, type: Scalar, value: ir.Value, count: ir.Value) -> ir.Value:
    """A shift as a GPU does it: a count past the width shifts every bit out."""
    if type.bits == 64:
        count = code.and_(count, like(count, U32.highest))
    last = like(count, element_of(count).width - 1)
    if which == "shr" and type.is_signed:
        return code.ashr(value, code.smaller(count, last))
    shifted = (code.shl if which == "shl" else code.lshr)(value, count)
    return code.select(code.icmp_unsigned("<=", count, last), shifted, like(value, 0))
