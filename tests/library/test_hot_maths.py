"""The float functions that are written out as polynomials."""

import numpy as np
import pytest
from library.accuracy import CUDA_BOUNDS, worst_errors
from library.elementwise import assert_within, edge_cases, evaluate, every_pair, sweep
from support import program_of

from gpu2cpu_magic.ir.nodes import walk

UNARY = [name for name in CUDA_BOUNDS if name != "pow"]


@pytest.mark.parametrize("name", CUDA_BOUNDS)
def test_error_is_within_cudas_bound(name):
    from_rounded, _ = worst_errors(name, stride=4099)
    assert from_rounded <= CUDA_BOUNDS[name]


def assert_right(bound, found, exact, label, *inputs):
    """Zeros, ones and infinities must be met exactly, not just nearly."""
    assert_within(bound, found, exact, label, *inputs)
    special = np.isin(np.abs(exact), [0, 1, np.inf])
    assert_within(0, found[special], exact[special], label, *(value[special] for value in inputs))


def test_special_values():
    limits = [88.72283, 88.72284, -103.97, -103.98, 128, -149, -150, 38.53, 38.54, 1e5, 100000.01, 4, 10]
    x = np.concatenate([edge_cases(np.float32), np.float32(limits)])
    found = evaluate([f"{name}f(x)" for name in UNARY], np.float32, x=x)
    exact = sweep([f"{name}((double)x)" for name in UNARY], np.float64, x=x)
    for name, ours, theirs in zip(UNARY, found.values(), exact.values(), strict=True):
        assert_right(CUDA_BOUNDS[name], ours, theirs, name, x)


def test_special_values_of_powf():
    x, y = every_pair(np.concatenate([edge_cases(np.float32), np.float32([2.5, 2**23 + 1, -(2**24)])]))
    (found,) = evaluate(["powf(x, y)"], np.float32, x=x, y=y).values()
    with np.errstate(all="ignore"):
        assert_right(1, found, np.float_power(x, y, dtype=np.float64), "powf", x, y)


def test_whole_powers_are_exact():
    pairs = [(x, y) for x in range(-4096, 4097) for y in range(25) if abs(x) ** y <= 2**24]
    x, y = np.float32(pairs).T
    (found,) = sweep(["powf(x, y)"], np.float32, x=x, y=y).values()
    assert found.tolist() == [x**y for x, y in pairs]


@pytest.mark.parametrize(("base", "exponents"), [(2, range(-149, 128)), (10, range(11))])
def test_powers_of_the_base_are_exact_both_ways(base, exponents):
    n = np.float32(exponents)
    power = np.float32([float(base) ** exponent for exponent in exponents])
    up, down = evaluate([f"exp{base}f(n)", f"log{base}f(power)"], np.float32, n=n, power=power).values()
    assert (up.tolist(), down.tolist()) == (power.tolist(), n.tolist())


def test_bounded_functions_stay_within_one():
    """Otherwise acosf(sinf(x)) or sqrtf(1 - c * c) could be NaN."""
    peaks = np.arange(64)[:, None] * np.pi / 2 + np.linspace(-1e-3, 1e-3, 20_001)
    x = np.concatenate([peaks.ravel(), np.linspace(3, 12, 200_000)]).astype(np.float32)
    for call, found in sweep(["sinf(x)", "cosf(x)", "tanhf(x)", "erff(x)"], np.float32, x=x).items():
        assert np.abs(found).max() == 1, call


def test_sine_and_cosine_keep_their_accuracy_near_their_zeros():
    x = (np.arange(70_000) * np.pi / 2).astype(np.float32)
    sine, cosine = sweep(["sinf(x)", "cosf(x)"], np.float32, x=x).values()
    assert_within(2, sine, np.sin(np.float64(x)), "sinf", x)
    assert_within(2, cosine, np.cos(np.float64(x)), "cosf", x)


def test_other_spellings_give_the_same_bits():
    same = {f"{name}(x)": f"{name}f(x)" for name in UNARY}
    same |= {f"__{name}f(x)": f"{name}f(x)" for name in UNARY if name not in ("exp2", "erf", "rsqrt")}
    same["sincosf(x, &spare_float, &other_float), spare_float"] = "sinf(x)"
    same["__sincosf(x, &spare_float, &other_float), other_float"] = "cosf(x)"
    same["pow(x, x)"] = "powf(x, x)"
    same["__powf(x, 3)"] = "exp2f(3 * log2f(x))"
    x = np.float32([0.3, 1.7, -2.5])
    found = evaluate(dict.fromkeys([*same, *same.values()]), np.float32, x=x)
    for call, other in same.items():
        assert_within(0, found[call], found[other], call, x)


@pytest.mark.parametrize("name", [name for name in CUDA_BOUNDS if name not in ("sin", "cos", "rsqrt")])
def test_no_branches_calls_to_libm_or_loops(name):
    arguments = "x[0], x[1]" if name == "pow" else "x[0]"
    program = program_of(f"__global__ void k(float *x) {{ *x = {name}f({arguments}); }}")
    codes = {op.code for function in program.all_functions for op in walk(function.body.ops)}
    assert "fma" in codes
    assert codes.isdisjoint({"if", "while", "libm"})
