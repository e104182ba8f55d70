"""Every input has a result, and it is the same on every engine."""

from itertools import product

import numpy as np
import pytest
from support import ENGINES, run_everywhere

import gpu2cpu_magic
from gpu2cpu_magic import frontend
from gpu2cpu_magic.passes.options import Options
from gpu2cpu_magic.runtime.module import Module

INTEGERS = {
    "signed char": np.int8,
    "unsigned char": np.uint8,
    "short": np.int16,
    "int": np.int32,
    "unsigned": np.uint32,
    "long long": np.int64,
    "unsigned long long": np.uint64,
}
FLOATS = {"float": np.float32, "double": np.float64}
INT_MIN, INT_MAX = -(2**31), 2**31 - 1


def edges(dtype):
    if np.dtype(dtype).kind == "f":
        return np.array([0, -0.0, 1, -2.5, 0.1, 3e9, -3e9, 2e19, 1e-40, np.inf, -np.inf, np.nan], dtype)
    limits = np.iinfo(dtype)
    return np.array(
        [0, 1, 7, 31, 32, 64, limits.max, limits.max - 6, limits.min, -1 if limits.min else 3], dtype
    )


def elementwise(expressions, inputs, result):
    """A column for each expression. `inputs` has the C type and the values of `a`, `b` and so on."""
    names = "abc"[: len(inputs)]
    parameters = "".join(f"const {type} *{name}s, " for name, (type, _) in zip(names, inputs, strict=True))
    loads = "".join(f"auto {name} = {name}s[i]; " for name in names)
    stores = "".join(f"out[i * {len(expressions)} + {k}] = {text}; " for k, text in enumerate(expressions))
    out = np.zeros((len(inputs[0][1]), len(expressions)), (INTEGERS | FLOATS)[result])
    source = f"__global__ void k({parameters}{result} *out) {{ int i = threadIdx.x; {loads}{stores} }}"
    arrays = [np.array(values, (INTEGERS | FLOATS)[type]) for type, values in inputs]
    run_everywhere(source, *arrays, out, block=len(out))
    return out


@pytest.mark.parametrize("type", INTEGERS)
def test_integer_operators_on_edge_values(type):
    left, right = zip(*product(edges(INTEGERS[type]), repeat=2), strict=True)
    expressions = [
        f"a {sign} b" for sign in ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "<", ">="]
    ] + ["-a", "~a", "a / -1", "a % 3"]
    out = elementwise(expressions, [(type, left), (type, right)], type)
    np.testing.assert_array_equal(out[:, 2], np.array(left) * np.array(right))


@pytest.mark.parametrize("type", FLOATS)
def test_float_operators_on_edge_values(type):
    left, right = zip(*product(edges(FLOATS[type]), repeat=2), strict=True)
    expressions = [f"a {sign} b" for sign in ["+", "-", "*", "/", "<", "<=", "==", "!="]]
    expressions += [
        "fmin(a, b)",
        "fmax(a, b)",
        "sqrt(a)",
        "floor(a)",
        "rint(a)",
        "fabs(a)",
        "!a",
        "fmod(a, b)",
    ]
    out = elementwise(expressions, [(type, left), (type, right)], type)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(out[:, 3], np.array(left) / np.array(right))
        np.testing.assert_array_equal(out[:, 8], np.fmin(left, right))


def test_division_never_traps():
    out = elementwise(["a / b", "a % b"], [("int", [7, INT_MIN, -7]), ("int", [0, -1, 2])], "int")
    assert out.tolist() == [[-1, 7], [INT_MIN, 0], [-3, -1]]


@pytest.mark.parametrize("source", FLOATS)
@pytest.mark.parametrize("target", ["int", "unsigned", "long long", "unsigned long long"])
def test_a_float_saturates_as_an_integer(source, target):
    limits = np.iinfo(INTEGERS[target])
    out = elementwise(
        ["a"], [(source, [2.9, -0.9, 1e30, -1e30, np.inf, np.nan, float(limits.max + 1)])], target
    )
    top_bit = limits.min or limits.max // 2 + 1
    of_nan = top_bit if limits.bits == 64 or source == "double" else 0
    assert out[:, 0].tolist() == [2, 0, limits.max, limits.min, limits.max, of_nan, limits.max]


@pytest.mark.parametrize("source", FLOATS)
def test_a_narrow_integer_keeps_the_low_bits_of_a_32_bit_one(source):
    types = ["signed char", "unsigned char", "short", "unsigned short", "bool"]
    expressions = [*(f"({type})a" for type in types), f"(unsigned char)({source})300"]
    out = elementwise(expressions, [(source, [256, 300.9, 40000, -1.5, -200, 1e30, -1e30, np.nan])], "int")
    assert out.T.tolist() == [
        [0, 44, 64, -1, 56, -1, 0, 0],
        [0, 44, 64, 0, 0, 255, 0, 0],
        [256, 300, -25536, -1, -200, -1, 0, 0],
        [256, 300, 40000, 0, 0, 65535, 0, 0],
        [1] * 8,
        [44] * 8,
    ]


def test_a_shift_reads_the_low_32_bits_of_its_count():
    counts = [63, 64, -1, 2**32 + 1, -(2**32) + 2]
    expressions = ["a << b", "a >> b", "(int)a << b", "abs((int)a << 28)"]
    out = elementwise(expressions, [("long long", [-8] * 5), ("long long", counts)], "long long")
    assert out.T.tolist() == [[0, 0, 0, -16, -32], [-1, -1, -1, -4, -2], [0, 0, 0, -16, -32], [INT_MIN] * 5]


def test_promotions_and_wrapping():
    expressions = ["a + a", "(a - 201u) >> 28", "b + 1", "b < 1u + b", "-1 < 1u", "(size_t)b + 1 >> 31"]
    out = elementwise(expressions, [("unsigned char", [200]), ("int", [INT_MAX])], "long long")
    assert out.tolist() == [[400, 15, INT_MIN, 1, 0, 1]]


def test_float_stays_float_and_nothing_is_reassociated():
    out = elementwise(
        ["(a + b) - a", "(a + 1.0) - a", "(a - a) + b"], [("float", [1e8]), ("float", [1])], "double"
    )
    assert out.tolist() == [[0, 1, 1]]


def test_multiply_add_is_fused():
    x = 1 + 2.0**-12
    out = elementwise(["a * a + b", "__fmul_rn(a, a) + b"], [("float", [x]), ("float", [-1])], "double")
    assert out.tolist() == [[2.0**-11 + 2.0**-24, 2.0**-11]]


@pytest.mark.parametrize("engine", [*ENGINES, "checked", "not fused"])
def test_multiply_add_is_fused_across_overloaded_operators(engine):
    source = """
    struct V { float x; __device__ void operator+=(V v) { x += v.x; } };
    __device__ V operator*(float t, V v) { return {t * v.x}; }
    __device__ V operator*(V v, float t) { return {__fmul_rn(t, v.x)}; }
    __device__ V operator-(V a, V b) { return {a.x - b.x}; }
    __global__ void k(float t, V *v) {
        V a{t}, one{1}, twice_used = t * a;
        v[0] += t * a;
        v[1] = t * a - one;
        v[2] = one - t * a;
        v[3] = a * t - one;
        v[4] = twice_used - one;
        v[5] = twice_used;
    }"""
    unit = frontend.load(source, fuse_multiply_add=engine != "not fused")
    module = Module(unit, ENGINES.get(engine, Options()))
    if engine == "checked":
        module = gpu2cpu_magic.compile(source, check=True)
    out, rounded = np.full(6, -1, np.float32), 2.0**-11
    module.k[1, 1](1 + 2.0**-12, out)
    fused = rounded + 2.0**-24 * (engine != "not fused")
    assert out.tolist() == [fused, fused, -fused, rounded, rounded, 1 + rounded]


def test_struct_layout_is_lp64():
    source = """
    struct Mixed { char c; double d; short s; };
    __global__ void k(long *out) {
        out[0] = sizeof(Mixed); out[1] = offsetof(Mixed, s); out[2] = sizeof(long); out[3] = alignof(float4);
    }"""
    out = np.zeros(4, np.int64)
    run_everywhere(source, out)
    assert out.tolist() == [24, 16, 8, 16]
