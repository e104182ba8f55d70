"""Named rounding modes, against exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from library.elementwise import assert_within, edge_cases, evaluate, every_pair, sweep

MODES = ("rn", "rz", "ru", "rd")
WHOLE = {"rn": round, "rz": math.trunc, "ru": math.ceil, "rd": math.floor}


def rounded(exact, mode, dtype):
    info = np.finfo(dtype)
    size = abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, int(info.minexp)) - int(info.nmant))
    result = abs(WHOLE[mode](exact / step) * step)
    if result > float(info.max):
        result = math.inf if mode in ("rn", "ru" if exact > 0 else "rd") else info.max
    return float(result) * (1 if exact > 0 else -1)


def root(x):
    """Exact if it can be, and otherwise closer to the truth than to any double."""
    scaled = int(x * 4**700)
    whole = math.isqrt(scaled)
    return (whole + Fraction(whole * whole != scaled, 2)) / 2**700


def expected(function, mode, *operands):
    dtype = operands[0].dtype
    with np.errstate(all="ignore"):
        plain = function(*(np.float64(operand) for operand in operands))
    if not np.isfinite(operands).all() or np.isnan(plain):
        return plain
    try:
        exact = function(*(Fraction(float(operand)) for operand in operands))
    except ZeroDivisionError:
        return plain
    return rounded(exact, mode, dtype) if exact else plain


def operands_of(dtype):
    random = np.random.default_rng(1)
    anywhere = random.integers(0, 256, (2, 100 * np.dtype(dtype).itemsize), np.uint8).view(dtype)
    close = random.normal(size=(2, 100)).astype(dtype)
    return np.hstack([every_pair(edge_cases(dtype)), anywhere, close])


ARITHMETIC = {
    "add_{}(a, b)": lambda a, b: a + b,
    "sub_{}(a, b)": lambda a, b: a - b,
    "mul_{}(a, b)": lambda a, b: a * b,
    "div_{}(a, b)": lambda a, b: a / b,
    "rcp_{}(a)": lambda a: 1 / a,
    "sqrt_{}(a)": lambda a: root(a) if isinstance(a, Fraction) else np.sqrt(a),
}


@pytest.mark.parametrize(("prefix", "dtype"), [("__f", np.float32), ("__d", np.float64)])
def test_arithmetic(prefix, dtype):
    a, b = operands_of(dtype)
    cases = {prefix + call.format(mode): (call, mode) for call in ARITHMETIC for mode in MODES}
    for expression, found in sweep(cases, dtype, a=a, b=b).items():
        call, mode = cases[expression]
        operands = zip(a, b, strict=True) if call.endswith("(a, b)") else zip(a)
        wanted = np.array([expected(ARITHMETIC[call], mode, *case) for case in operands])
        if mode == "rd" and call.startswith(("add", "sub")):
            # IEEE 754: rounding down, a sum that cancels is -0. Only 0 + 0 stays positive.
            other = b if call.startswith("add") else -b
            wanted[(wanted == 0) & (np.signbit(a) | np.signbit(other))] = -0.0
        assert_within(0, found, wanted, expression, a, b)


def test_multiply_add_rounds_once():
    a, b, c = np.random.default_rng(2).normal(size=(3, 60)).astype(np.float32)
    c[:20], c[20:40], b[20:40] = -(a * b)[:20], c[20:40] * 1e-30, 1
    results = evaluate([f"__fmaf_{mode}(a, b, c)" for mode in MODES], np.float32, a=a, b=b, c=c)
    for mode, found in zip(MODES, results.values(), strict=True):
        wanted = [expected(lambda a, b, c: a * b + c, mode, *triple) for triple in zip(a, b, c, strict=True)]
        assert_within(0, found, wanted, mode, a, b, c)


def test_rn_forms_are_never_fused():
    x = np.float32([1 + 2**-12])
    calls = ["__fmul_rn(x, x) - 1.0f", "__fadd_rn(x * x, -1.0f)", "__fmaf_rn(x, x, -1.0f)"]
    found = [result[0] for result in evaluate(calls, np.float32, x=x).values()]
    assert found == [2**-11, 2**-11, 2**-11 + 2**-24]


INTEGERS = {"int": np.int32, "uint": np.uint32, "ll": np.int64, "ull": np.uint64}
FLOATS = {"float": np.float32, "double": np.float64}


@pytest.mark.parametrize("source", FLOATS)
def test_floats_to_integers(source):
    halves = [1.5, 2.5, -1.5, -2.5, 7.3, -7.7, 2**31, 2**32, -(2**31) - 0.5, 2**63, 2**64]
    x = np.concatenate([edge_cases(FLOATS[source]), FLOATS[source](halves)])
    cases = {f"__{source}2{name}_{mode}(x)": (name, mode) for name in INTEGERS for mode in MODES}
    for call, found in evaluate(cases, np.uint64, x=x).items():
        name, mode = cases[call]
        info = np.iinfo(INTEGERS[name])
        of_nan = 0 if (source, info.bits) == ("float", 32) else info.min or 1 << info.bits - 1
        wanted = [WHOLE[mode](max(info.min, min(info.max, value))) for value in x[~np.isnan(x)].tolist()]
        wanted.insert(np.isnan(x).argmax(), of_nan)
        assert found.tolist() == [number % 2**64 for number in wanted], call


@pytest.mark.parametrize("source", INTEGERS)
def test_integers_to_floats(source):
    info = np.iinfo(INTEGERS[source])
    x = np.random.default_rng(3).integers(info.min, info.max, 24, INTEGERS[source])
    x[:5] = [info.min or 1, info.max, info.max // 2 + 2, 2**24 + 1, 7]
    targets = FLOATS if info.bits == 64 else ["float"]
    cases = {f"__{source}2{name}_{mode}(x)": (mode, FLOATS[name]) for name in targets for mode in MODES}
    for call, found in evaluate(cases, np.float64, x=x).items():
        assert found.tolist() == [rounded(Fraction(value), *cases[call]) for value in x.tolist()], call


def test_doubles_to_floats():
    x = np.concatenate([edge_cases(np.float64), [0.1, -0.1, 1e-45, -1e-45, 3.4028235e38, 1 + 2**-24]])
    results = evaluate([f"__double2float_{mode}(x)" for mode in MODES], np.float32, x=x)
    for mode, found in zip(MODES, results.values(), strict=True):
        wanted = [rounded(Fraction(v), mode, np.float32) if 0 < abs(v) < math.inf else v for v in x]
        assert_within(0, found, wanted, mode, x)


def test_the_same_bits_as_another_type():
    wanted = {
        "__float_as_int(x)": -0x40400000,
        "__float_as_uint(x)": 0xBFC00000,
        "__int_as_float(0x40400000)": 3,
        "__uint_as_float(0xc0400000u)": -3,
        "__double_as_longlong(x)": -0x4008 << 48,
        "__longlong_as_double(0x4008ll << 48)": 3,
        "__double2hiint(x)": -0x40080000,
        "__double2loint(0.1)": 0x9999999A - 2**32,
        "__hiloint2double(0x3fb99999, 0x9999999a) == 0.1": 1,
    }
    found = evaluate(wanted, np.int64, x=np.float32([-1.5]))
    assert {call: values[0] for call, values in found.items()} == wanted
