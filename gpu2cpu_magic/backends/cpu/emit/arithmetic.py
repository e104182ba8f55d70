"""The pure operations on numbers, with or without lanes. Each must match `ir/arithmetic.py` to the bit.

LLVM leaves division by zero, long shifts and overflowing conversions undefined. None of them reaches it.
"""

from llvmlite import ir

from ....ir.arithmetic import c_function, integer_for_nan, saturating_type, to_bits
from ....ir.nodes import Constant, Op
from ....ir.operations import COMPARISONS
from ....ir.types import BOOL, U32, Scalar, scalar_of
from .code import BIT, INT, Code, element_of, lanes_in, like, llvm_type, vector

ON_INTEGERS = {"add": "add", "sub": "sub", "mul": "mul", "neg": "neg", "xor": "xor"} | {
    each: f"{each}_" for each in ("and", "or", "not")
}
ON_FLOATS = {each: f"f{each}" for each in ("add", "sub", "mul", "div", "neg")}
INTRINSICS = {"abs": "fabs", "count_ones": "ctpop", "reverse_bits": "bitreverse"} | {
    each: each for each in ("fma", "sqrt", "floor", "ceil", "trunc", "rint", "copysign")
}


def constant(code: Code, number: Constant) -> ir.Value:
    type = scalar_of(number.type)
    if number.value != number.value:  # A NaN keeps its bits.
        return code.bitcast(ir.IntType(type.bits)(to_bits(type, number.value)), llvm_type(type))
    return llvm_type(type)(number.value)


def compute(code: Code, op: Op, operands: list[ir.Value]) -> ir.Value:
    """The operands all have the result's lanes."""
    type, first = scalar_of(op.operands[-1].type), operands[0]
    if method := (ON_FLOATS if type.is_float else ON_INTEGERS).get(op.code):
        return code.xor(first, like(first, -1)) if op.code == "not" else getattr(code, method)(*operands)
    match op.code:
        case "select":
            return code.select(*operands)
        case "convert":
            return convert(code, first, type, scalar_of(op.result.type))
        case "bitcast":
            return code.bitcast(first, llvm_type(op.result.type))
        case "libm":
            return _libm(code, op.detail, type, operands)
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
            wide = [code.resize(each, ir.IntType(2 * type.bits), type.is_signed) for each in operands]
            return code.trunc(code.lshr(code.mul(*wide), like(wide[0], type.bits)), first.type)
    if op.code in COMPARISONS:
        return compare(code, COMPARISONS[op.code], type, *operands)
    return code.elementwise(INTRINSICS[op.code], *operands)


def compare(code: Code, sign: str, type: Scalar, left: ir.Value, right: ir.Value) -> ir.Value:
    if type.is_float:
        return (code.fcmp_unordered if sign == "!=" else code.fcmp_ordered)(sign, left, right)
    return (code.icmp_signed if type.is_signed else code.icmp_unsigned)(sign, left, right)


def extreme(code: Code, which: str, type: Scalar, left: ir.Value, right: ir.Value) -> ir.Value:
    takes_right = compare(code, "<" if which == "min" else ">", type, right, left)
    if type.is_float:
        takes_right = code.or_(takes_right, code.fcmp_unordered("!=", left, left))
    return code.select(takes_right, right, left)


def convert(code: Code, value: ir.Value, source: Scalar, target: Scalar) -> ir.Value:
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


def _saturated(code: Code, value: ir.Value, source: Scalar, target: Scalar) -> ir.Value:
    """A float as the nearest integer of the type. LLVM's own function takes the lanes one by one."""
    type = vector(llvm_type(target), lanes_in(value))
    result = (code.fptosi if target.is_signed else code.fptoui)(value, type)
    for sign, edge, instead in (
        (">=", target.highest + 1, target.highest),
        ("<=", target.lowest, target.lowest),
    ):
        beyond = code.fcmp_ordered(sign, value, like(value, float(edge)))
        result = code.select(beyond, like(result, instead), result)
    is_nan = code.fcmp_unordered("!=", value, value)
    return code.select(is_nan, like(result, integer_for_nan(source, target)), result)


def _libm(code: Code, name: str, type: Scalar, operands: list[ir.Value]) -> ir.Value:
    c_function(name, type, len(operands))  # This raises if there is no such function, where LLVM would abort.

    def call(arguments: list[ir.Value]) -> ir.Value:
        return code.declared(name, llvm_type(type), arguments, "nobuiltin nounwind readnone")

    if not lanes_in(operands[0]):
        return call(operands)
    results = code.variable(operands[0])
    with code.count(INT(0), INT(lanes_in(operands[0]))) as lane:
        one = call([code.lane(each, lane) for each in operands])
        code.store(code.insert_element(code.load(results), one, lane), results)
    return code.load(results)


def _divide(code: Code, op: Op, type: Scalar, left: ir.Value, right: ir.Value) -> ir.Value:
    divisor = op.operands[1]
    if isinstance(divisor, Constant) and divisor.value not in (0, -1):
        return getattr(code, "us"[type.is_signed] + op.code)(left, right)
    by_zero = code.icmp_unsigned("==", right, like(right, 0))
    negates = code.icmp_signed("==", right, like(right, -1)) if type.is_signed else like(by_zero, 0)
    safe = code.select(code.or_(by_zero, negates), like(right, 1), right)
    if lanes_in(left) and type.bits <= 32:  # No CPU divides integers in lanes, and doubles are exact here.
        doubles = vector(ir.DoubleType(), lanes_in(left))
        there, back = (code.sitofp, code.fptosi) if type.is_signed else (code.uitofp, code.fptoui)
        quotient = back(code.fdiv(there(left, doubles), there(safe, doubles)), left.type)
    else:
        quotient = (code.sdiv if type.is_signed else code.udiv)(left, safe)
    if op.code == "rem":
        return code.select(by_zero, left, code.sub(left, code.mul(quotient, safe)))
    return code.select(by_zero, like(left, -1), code.select(negates, code.neg(left), quotient))


def _shift(code: Code, which: str, type: Scalar, value: ir.Value, count: ir.Value) -> ir.Value:
    if type.bits == 64:
        count = code.and_(count, like(count, U32.highest))
    last = like(count, element_of(count).width - 1)
    if which == "shr" and type.is_signed:
        return code.ashr(value, code.smaller(count, last))
    shifted = (code.shl if which == "shl" else code.lshr)(value, count)
    return code.select(code.icmp_unsigned("<=", count, last), shifted, like(value, 0))
