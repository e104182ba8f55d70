"""Arithmetic on floats, and conversions.

A 16-bit float is worked on as a `float`, and rounded again. An instruction that may be approximate on a GPU
is as exact here as the library's function.
"""

import re

from . import integers
from .instruction import Instruction, Meaning
from .types import F32, F64, PRED, TYPES, Type, packed, unpacked

ROUNDINGS = {"": "rn", "rn": "rn", "rz": "rz", "rp": "ru", "rm": "rd"}  # As CUDA's functions name them.
TO_WHOLE = {"rni": "rint", "rzi": "trunc", "rpi": "ceil", "rmi": "floor"}
# `{f}` is f or d, for the type, and `{r}` is the rounding.
ROWS = {
    "add": "__{f}add_{r}(a, b)",
    "sub": "__{f}sub_{r}(a, b)",
    "mul": "__{f}mul_{r}(a, b)",
    "div": "__{f}div_{r}(a, b)",
    "rcp": "__{f}rcp_{r}(a)",
    "sqrt": "__{f}sqrt_{r}(a)",
    "fma": "__{fma}_{r}(a, b, c)",
    "mad": "__{fma}_{r}(a, b, c)",
    "abs": "fabs(a)",
    "neg": "-a",
    "min": "fmin(a, b)",
    "max": "fmax(a, b)",
    "min.NaN": "a != a || b != b ? a + b : fmin(a, b)",
    "max.NaN": "a != a || b != b ? a + b : fmax(a, b)",
    "copysign": "copysign(b, a)",
    "rsqrt": "rsqrt(a)",
    "sin": "sin(a)",
    "cos": "cos(a)",
    "lg2": "log2(a)",
    "ex2": "exp2(a)",
    "tanh": "tanh(a)",
}
TESTS = {
    "finite": "isfinite(a)",
    "infinite": "isinf(a)",
    "number": "a == a",
    "notanumber": "a != a",
    "normal": "isfinite(a) && __ptx_flushed(a) == a",  # PTX counts zero as normal.
    "subnormal": "a == a && __ptx_flushed(a) != a",
}
LIMITS = {"sat": "__ptx_within_unit", "relu": "__ptx_not_negative"}


def flushed(value: str, type: Type, flushes: bool) -> str:
    """With `.ftz`, a subnormal number counts as zero."""
    if not flushes:
        return value
    return f"__ptx_flushed({value}, 0x1p-14f)" if type.half_word == "half" else f"__ptx_flushed({value})"


def _limited(value: str, limit: str) -> str:
    return f"{LIMITS[limit]}({value})" if limit else value


def _arithmetic(instruction: Instruction) -> None:
    if not re.search(r"f\d", instruction.modifiers[-1] if instruction.modifiers else ""):
        integers.arithmetic(instruction)
        return
    type, rounding = instruction.take_type(), ROUNDINGS[instruction.take("r[nzpm]")]
    flushes, limit = bool(instruction.take("ftz")), instruction.take("sat|relu")
    instruction.take("approx|full")
    meaning = ROWS.get(instruction.take_mnemonic()) or instruction.refuse()
    # In a `double`, the multiply-add of 16-bit floats is rounded only once.
    working = F64 if type is F64 or (type.half_word and "fma" in meaning) else F32
    f, fma = ("d", "fma") if working is F64 else ("f", "fmaf")
    meaning = _limited(meaning.format(f=f, fma=fma, r=rounding), limit)
    result, *operands = instruction.expect(1 + len(set(re.findall(r"\b[abc]\b", meaning))))
    inputs = [unpacked(instruction.read(operand, type), type) for operand in operands]
    outputs = []
    for place, numbers in enumerate(zip(*inputs, strict=True)):
        outputs.append(instruction.let(f"result_{place}", working, "0"))
        instruction.lines.append("{")
        for name, number in zip("abc", numbers, strict=False):
            instruction.let(name, working, flushed(number, type, flushes))
        instruction.emit(f"{outputs[-1]} = {flushed(meaning, type, flushes)}")
        instruction.lines.append("}")
    instruction.write(result, type, packed(outputs, type))


def _test(instruction: Instruction) -> None:
    type, meaning = instruction.take_type(), TESTS[instruction.need("|".join(TESTS))]
    result, operand = instruction.expect(2)
    instruction.name_operands([operand], [type])
    instruction.write(result, PRED, meaning)


def _convert(instruction: Instruction) -> None:
    """`cvt`. One that makes a pair from two floats takes the high one first."""
    target, source = instruction.take_type(), instruction.take_type()
    if target.byte_kind:
        instruction.need("satfinite")
    is_from_two = target.name.endswith("x2") and source is F32
    result, *operands = instruction.expect(3 if is_from_two else 2)
    numbers = [
        number for one in reversed(operands) for number in unpacked(instruction.read(one, source), source)
    ]
    flushes = bool(instruction.take("ftz"))
    numbers = [flushed(number, F32, flushes and source is F32) for number in numbers]
    if whole := instruction.take("|".join(TO_WHOLE)):
        numbers = [f"{TO_WHOLE[whole]}({number})" for number in numbers]
    if target.is_integer:
        value = _to_integer(numbers[0], source, target, bool(instruction.take("sat")))
    elif target.name == "tf32":
        instruction.need("rna")
        value = f"__float_to_tf32_bits({numbers[0]})"
    else:
        limit, rounding = instruction.take("sat|relu"), ROUNDINGS[instruction.take("r[nzpm]")]
        numbers = [_limited(_to_float(number, source, target, rounding), limit) for number in numbers]
        numbers = [flushed(number, F32, flushes and target is F32) for number in numbers]
        value = packed(numbers, target, "" if rounding == "rn" else rounding)
    instruction.write(result, target, value)


def _to_integer(number: str, source: Type, target: Type, saturates: bool) -> str:
    """A float always stops at the limits of the target's type. An integer does so only with `.sat`."""
    if not source.is_integer:
        between = TYPES[f"{target.name[0]}{max(target.bits, 32)}"]
        word = {"s32": "int", "u32": "uint", "s64": "ll", "u64": "ull"}[between.name.replace("b", "u")]
        number, saturates = f"__{'double' if source is F64 else 'float'}2{word}_rz({number})", True
        source = between
    if not saturates:
        return number
    lowest, highest = _limits(target)
    if lowest > _limits(source)[0]:
        number = f"max({number}, ({source.in_c}){lowest}ll)"
    return f"min({number}, ({source.in_c}){highest}ull)" if highest < _limits(source)[1] else number


def _limits(type: Type) -> tuple[int, int]:
    lowest = -(1 << type.bits - 1) if type.is_signed else 0
    return lowest, lowest + (1 << type.bits) - 1


def _to_float(number: str, source: Type, target: Type, rounding: str) -> str:
    """The number as a float. If that is to be rounded to the nearest of 16 bits, it waits till then."""
    if target.half_word and rounding == "rn":
        return f"(double){number}" if source.is_integer else number
    word = "double" if target is F64 else "float"
    if source.is_integer and (source.bits == 64 or (source.bits == 32 and target is not F64)):
        theirs = {32: "int", 64: "ll"}[source.bits]
        return f"__{'' if source.is_signed else 'u'}{theirs}2{word}_{rounding}({number})"
    return (
        f"__double2float_{rounding}({number})" if source is F64 and target is not F64 else f"({word}){number}"
    )


MEANINGS: dict[str, Meaning] = {
    **{mnemonic.partition(".")[0]: _arithmetic for mnemonic in ROWS},
    "testp": _test,
    "cvt": _convert,
}
