"""The identities that `simplify` knows. Each holds for every input, NaN and wrap-around included."""

import math

from ...ir.arithmetic import fit
from ...ir.builder import Builder
from ...ir.nodes import FALSE, TRUE, Constant, Number, Op, Operand, defined_by, zero
from ...ir.operations import evaluate
from ...ir.types import BOOL, Array, Scalar, lane_count, one_lane, scalar_of, target_of

OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "le": "gt", "gt": "le"}


def simpler(op: Op, builder: Builder) -> Operand | None:
    """Something simpler with the same value as a pure operation. New operations go to `builder`."""
    match op.code:
        case "index" | "cast":
            return _pointer(op, builder)
        case "select":
            return _select(op, builder)
        case "field" | "own_copy" | "address" | "pointer" | "peek" | "inside" | "ramp" | "spread" | "any":
            return None
    if (folded := _fold(op)) is not None:
        return folded
    type = scalar_of(op.operands[0].type)
    if op.code in ("convert", "bitcast"):
        return _conversion(op, builder)
    if op.code == "not":
        return _negation(op, builder)
    return _integer(op, type, builder) if len(op.operands) == 2 and not type.is_float else None


def _fold(op: Op) -> Constant | None:
    numbers = [operand.value for operand in op.operands if isinstance(operand, Constant)]
    if len(numbers) < len(op.operands) or not isinstance(op.result.type, Scalar):
        return None
    value = evaluate(op.code, op.result.type, scalar_of(op.operands[-1].type), numbers, op.detail)
    return None if math.isnan(value) else Constant(op.result.type, value)  # A constant has no NaN payload.


def _pointer(op: Op, builder: Builder) -> Operand | None:
    pointer = op.operands[0]
    if op.code == "index" and (flat := _flat_subscript(op)):
        return builder.index(builder.value("cast", op.result.type, flat[0]), flat[1])
    if op.code == "index" and op.operands[1] != zero(op.operands[1].type):
        return None
    if pointer.type == op.result.type:
        return pointer
    if op.code == "cast" and (inner := defined_by(pointer, "cast")):
        return builder.value("cast", op.result.type, inner.operands[0])
    return None


def _flat_subscript(op: Op) -> tuple[Operand, Operand] | None:
    """The `tile` and the `i` of `tile[i / w][i % w]`, if its rows have `w` elements."""
    row = defined_by(op.operands[0], "index")
    rows = target_of(row.operands[0].type) if row else None
    if (
        not row
        or not isinstance(rows, Array)
        or isinstance(rows.element, Array)
        or lane_count(op.result.type)
    ):
        return None
    whole = _put_together(row.operands[1], rows.count, op.operands[1])
    return (row.operands[0], whole) if whole else None


def _put_together(quotient: Operand, factor: Number, remainder: Operand) -> Operand | None:
    """The `i` that `quotient * factor + remainder` is, if those are `i / factor` and `i % factor`."""
    division, rest = defined_by(quotient, "div"), defined_by(remainder, "rem")
    if not division or not rest or division.operands != rest.operands:
        return None
    whole, divisor = division.operands
    return whole if isinstance(divisor, Constant) and divisor.value == factor > 0 else None


def _select(op: Op, builder: Builder) -> Operand | None:
    condition, chosen, otherwise = op.operands
    if isinstance(condition, Constant) or chosen == otherwise:
        return otherwise if condition == FALSE else chosen
    if negation := defined_by(condition, "not"):
        return builder.compute("select", negation.operands[0], otherwise, chosen)
    if (test := defined_by(condition, "lt", "le", "gt", "ge")) and {chosen, otherwise} == {*test.operands}:
        is_least = (test.code in ("lt", "le")) == (chosen == test.operands[0])
        if not scalar_of(chosen.type).is_float:
            return builder.compute("min" if is_least else "max", *test.operands)
    if (total := _conditional_sum(condition, chosen, otherwise, builder)) is not None:
        return total
    if otherwise in (FALSE, condition):
        return builder.compute("and", condition, chosen)
    if chosen in (TRUE, condition):
        return builder.compute("or", condition, otherwise)
    if chosen == FALSE:
        return builder.compute("and", builder.compute("not", condition), otherwise)
    if otherwise == TRUE:
        return builder.compute("or", builder.compute("not", condition), chosen)
    return None


def _conditional_sum(condition: Operand, chosen: Operand, total: Operand, builder: Builder) -> Operand | None:
    """Sums the uniform part of `if (w < warp) total += counts[w]` apart from the lanes (reassociation)."""
    addition, type = defined_by(chosen, "add"), total.type
    if not addition or addition.operands[0] != total or not lane_count(type) or scalar_of(type).is_float:
        return None
    amount = addition.operands[1]
    if lane_count(condition.type) or lane_count(amount.type):
        return None
    amount = builder.compute("select", condition, amount, zero(amount.type))
    earlier = defined_by(total, "add")
    if earlier and not lane_count(earlier.operands[1].type):
        total, amount = earlier.operands[0], builder.compute("add", earlier.operands[1], amount)
    return builder.compute("add", total, amount)


def _conversion(op: Op, builder: Builder) -> Operand | None:
    (source,) = op.operands
    if source.type == op.result.type:
        return source
    if (found := _sum_in_its_own_type(op, builder)) is not None:
        return found
    inner = defined_by(source, op.code)
    if not inner:
        return None
    first, middle, last = (scalar_of(operand.type) for operand in (inner.operands[0], source, op.result))
    if op.code == "bitcast":
        return builder.value("bitcast", op.result.type, inner.operands[0])
    if first.is_float or middle.is_float:
        return None
    holds_all = middle.lowest <= first.lowest and first.highest <= middle.highest
    keeps_enough_bits = last.is_integer and middle.bits >= last.bits
    return builder.convert(inner.operands[0], last) if holds_all or keeps_enough_bits else None


def _sum_in_its_own_type(op: Op, builder: Builder) -> Operand | None:
    """Removes the conversions there and back in `i += blockDim.x`, which hide that `i` is a counter."""
    total, type = defined_by(op.operands[0], "add"), op.result.type
    if op.code != "convert" or not total or not isinstance(type, Scalar) or not type.is_integer:
        return None
    if not scalar_of(total.result.type).is_integer or total.result.type.size < type.size:
        return None
    for term, other in (total.operands, total.operands[::-1]):
        widening = defined_by(term, "convert")
        if widening and widening.operands[0].type is type and not getattr(widening.operands[0], "op", 0):
            return builder.compute("add", widening.operands[0], builder.convert(other, type))
    return None


def _negation(op: Op, builder: Builder) -> Operand | None:
    if inner := defined_by(op.operands[0], "not"):
        return inner.operands[0]
    comparison = defined_by(op.operands[0], *OPPOSITES)
    if not comparison:
        return None
    if comparison.code not in ("eq", "ne") and scalar_of(comparison.operands[0].type).is_float:
        return None  # With a NaN, `a < b` and `a >= b` are both false.
    return builder.compute(OPPOSITES[comparison.code], *comparison.operands)


def _integer(op: Op, type: Scalar, builder: Builder) -> Operand | None:
    left, right = op.operands
    if left == right:
        match op.code:
            case "and" | "or" | "min" | "max":
                return left
            case "sub" | "xor" | "ne" | "lt" | "gt":
                return zero(one_lane(op.result.type))
    product = defined_by(left, "mul") if op.code == "add" else None
    factor = product.operands[1] if product else None
    if (
        product
        and isinstance(factor, Constant)
        and (whole := _put_together(product.operands[0], factor.value, right))
    ):
        return whole
    if not isinstance(right, Constant):
        return None
    all_ones = fit(type, -1)
    match op.code, right.value:
        case ("add" | "sub" | "or" | "xor" | "shl" | "shr", 0) | ("mul" | "div", 1):
            return left
        case ("mul" | "and", 0):
            return right
        case ("and" | "or", value) if value == all_ones:
            return left if op.code == "and" else right
        case ("ne" | "eq", 0):
            widened = defined_by(left, "convert")
            if widened and one_lane((truth := widened.operands[0]).type) is BOOL:
                return truth if op.code == "ne" else builder.compute("not", truth)
        case ("add", value) if not lane_count(left.type):
            inner = defined_by(left, "add")
            if inner and isinstance(inner.operands[1], Constant):
                total = Constant(type, fit(type, inner.operands[1].value + value))
                return builder.compute("add", inner.operands[0], total)
    return None
