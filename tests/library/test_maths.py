"""The rest of the Math API, against NumPy and mpmath."""

import math

import mpmath
import numpy as np
import pytest
from library.elementwise import assert_within, edge_cases, evaluate, every_pair, sweep

PRECISIONS = pytest.mark.parametrize(("f", "dtype"), [("f", np.float32), ("", np.float64)])
INF, NAN = math.inf, math.nan


@pytest.fixture(autouse=True)
def quiet_and_precise():
    with np.errstate(all="ignore"), mpmath.workdps(40):
        yield


@PRECISIONS
def test_exact_functions(f, dtype):
    extra = [1.5, 2.5, -2.5, 7.3, np.nextafter(dtype(0.5), 0), 2 ** np.finfo(dtype).nmant + 1]
    x, y = every_pair(np.concatenate([edge_cases(dtype), dtype(extra)]))
    spare = "spare_float" if f else "spare_double"
    fraction, whole = np.modf(x)
    wanted = {
        f"fabs{f}(x)": np.abs(x),
        f"floor{f}(x)": np.floor(x),
        f"ceil{f}(x)": np.ceil(x),
        f"trunc{f}(x)": np.trunc(x),
        f"rint{f}(x)": np.rint(x),
        f"nearbyint{f}(x)": np.rint(x),
        f"round{f}(x)": whole + np.copysign(np.abs(fraction) >= 0.5, x),
        f"sqrt{f}(x)": np.sqrt(x),
        "rsqrt((double)x)": 1 / np.sqrt(np.float64(x)),
        f"fmin{f}(x, y) + 0": np.fmin(x, y) + 0,
        f"fmax{f}(x, y) + 0": np.fmax(x, y) + 0,
        f"fdim{f}(x, y)": np.where(x <= y, 0, x - y),
        f"copysign{f}(x, y)": np.copysign(x, y),
        f"fmod{f}(x, y)": np.fmod(x, y),
        f"nextafter{f}(x, y)": np.nextafter(x, y),
        f"modf{f}(x, &{spare})": fraction,
        spare: whole,
        f"frexp{f}(x, &spare_int)": np.frexp(x)[0],
        "spare_int": np.where(np.isfinite(x), np.frexp(x)[1], 0),
        "isnan(x)": np.isnan(x),
        "isinf(x)": np.isinf(x),
        "isfinite(x)": np.isfinite(x),
        "signbit(x)": np.signbit(x),
        f'nan{f}("")': x * NAN,
    }
    for call, found in sweep(wanted, dtype, x=x, y=y).items():
        assert_within(0, found, wanted[call], call, x, y)


@PRECISIONS
def test_scaling_rounds_once(f, dtype):
    values = np.concatenate([edge_cases(dtype), dtype([1.25, 1 + np.finfo(dtype).eps, -0.7])])
    steps = [
        0,
        1,
        -1,
        127,
        128,
        276,
        -149,
        -150,
        -277,
        1023,
        1024,
        2097,
        -1074,
        -1075,
        -2098,
        2**31 - 1,
        -(2**31),
    ]
    x, n = np.repeat(values, len(steps)), np.tile(np.int32(steps), len(values))
    calls = [f"{name}{f}(x, n)" for name in ("ldexp", "scalbn", "scalbln")]
    for call, found in sweep(calls, dtype, x=x, n=n).items():
        assert_within(0, found, np.ldexp(x, n), call, x, n)


@PRECISIONS
def test_results_that_are_integers(f, dtype):
    tiny = np.finfo(dtype).smallest_subnormal
    wanted = {
        f"lround{f}(x)": [3, -4, 0, 0],
        f"llround{f}(x * 2199023255552)": [5 << 40, -7 << 40, 0, 0],
        f"lrint{f}(x)": [2, -4, 0, 0],
        f"llrint{f}(x - 1)": [2, -4, -1, -1],
        f"ilogb{f}(x)": [1, 1, -(2**31), math.log2(tiny)],
        f"ilogb{f}(x * INFINITY)": [2**31 - 1, 2**31 - 1, -(2**31), 2**31 - 1],
        f"remquo{f}(x * 14, 3.0{f}, &spare_int)": [-1, -1, 0, 0],
        "spare_int": [12 % 8, -(16 % 8), 0, 0],
        f"remquo{f}(x * 2, -2.0{f}, &spare_int), spare_int": [-2, 4, 0, 0],
    }
    found = evaluate(wanted, np.int64, x=dtype([2.5, -3.5, 0, tiny]))
    assert {call: values.tolist() for call, values in found.items()} == wanted


@PRECISIONS
def test_each_name_reaches_its_own_c_function(f, dtype):
    x, y = dtype([0.3, 0.6, 0.85]), dtype([1.25, -2.5, 0.5])
    unary = "sin cos tan asin acos atan sinh cosh tanh asinh atanh exp exp2 expm1 log log2 log10 log1p cbrt"
    wanted = {f"{name}{f}(x)": getattr(math, name) for name in [*unary.split(), "erf", "erfc", "lgamma"]}
    wanted |= {f"acosh{f}(1 / x)": lambda x: math.acosh(dtype(1) / dtype(x)), f"tgamma{f}(x)": math.gamma}
    wanted |= {f"exp10{f}(x)": lambda x: 10**x, f"logb{f}(x)": lambda x: math.frexp(x)[1] - 1}
    binary = {f"{name}{f}(x, y)": getattr(math, name) for name in ("atan2", "hypot", "remainder", "pow")}
    for call, found in evaluate(wanted | binary, dtype, x=x, y=y).items():
        exact = map(binary[call], x.tolist(), y.tolist()) if call in binary else map(wanted[call], x.tolist())
        assert_within(32, found, list(exact), call, x, y)


def inverse_erfc(q):
    if q > 1:
        return -inverse_erfc(2 - q)
    if q > 1e-10:
        return mpmath.erfinv(1 - q)
    return mpmath.findroot(lambda x: mpmath.log(mpmath.erfc(x) / q), mpmath.sqrt(-mpmath.log(q)))


def spread(low, high):
    return np.random.default_rng(1).uniform(low, high, 60)


PROBABILITIES = [*spread(0, 1), *10 ** spread(-38, 0), 1e-300, 1e-320]
# A function's definition, the arguments to try, and its greatest error in double precision.
SPECIAL = {
    "rcbrt": (lambda x: mpmath.sign(x) / mpmath.cbrt(abs(x)), [*spread(-9, 9), *10 ** spread(-320, 308)], 1),
    "sinpi": (mpmath.sinpi, [*spread(-3, 3), *spread(0, 1e4), 1e-30], 2),
    "cospi": (mpmath.cospi, [*spread(-3, 3), *spread(0, 1e4), 1e-30], 2),
    "erfcx": (lambda x: mpmath.exp(x * x) * mpmath.erfc(x), [*spread(-26, 30), *spread(0, 9), 1e9], 4),
    "erfinv": (mpmath.erfinv, [*spread(-1, 1), *(1 - 10 ** spread(-7, 0)), 1e-30], 5),
    "erfcinv": (inverse_erfc, [*PROBABILITIES, *spread(1, 2)], 6),
    "normcdf": (mpmath.ncdf, [*spread(-37, 9), *spread(-3, 3)], 5),
    "normcdfinv": (lambda p: -mpmath.sqrt(2) * inverse_erfc(2 * p), PROBABILITIES, 8),
    "cyl_bessel_i0": (lambda x: mpmath.besseli(0, x), [*spread(-30, 30), *spread(0, 713)], 6),
    "cyl_bessel_i1": (lambda x: mpmath.besseli(1, x), [*spread(-30, 30), *spread(0, 713)], 6),
}


@pytest.mark.parametrize("name", SPECIAL)
@pytest.mark.thorough
def test_special_functions(name):
    definition, arguments, bound = SPECIAL[name]
    x = np.array(arguments)
    narrow = np.float32(x)
    narrow[(narrow == 0) | np.isinf(narrow)] = 0.75
    double, single = sweep([f"{name}(x)", f"{name}f(narrow)"], np.float64, x=x, narrow=narrow).values()
    for ulps, found, at in [(bound, double, x), (1, np.float32(single), narrow)]:
        assert_within(ulps, found, [float(definition(mpmath.mpf(value))) for value in at.tolist()], name, at)


@PRECISIONS
@pytest.mark.thorough
def test_special_functions_at_their_ends(f, dtype):
    x = dtype([0.0, -0.0, 1, -1, 2, INF, -INF, NAN])
    _ = None  # An ordinary value.
    wanted = {
        "rcbrt": [INF, -INF, 1, -1, _, 0.0, -0.0, NAN],
        "sinpi": [0.0, -0.0, 0.0, -0.0, 0.0, NAN, NAN, NAN],
        "cospi": [1, 1, -1, -1, 1, NAN, NAN, NAN],
        "erfcx": [1, 1, _, _, _, 0.0, INF, NAN],
        "erfinv": [0.0, -0.0, INF, -INF, NAN, NAN, NAN, NAN],
        "erfcinv": [INF, INF, 0.0, NAN, -INF, NAN, NAN, NAN],
        "normcdf": [0.5, 0.5, _, _, _, 1, 0.0, NAN],
        "normcdfinv": [-INF, -INF, INF, NAN, NAN, NAN, NAN, NAN],
        "cyl_bessel_i0": [1, 1, _, _, _, INF, INF, NAN],
        "cyl_bessel_i1": [0.0, -0.0, _, _, _, INF, -INF, NAN],
    }
    results = evaluate([f"{name}{f}(x)" for name in wanted], dtype, x=x)
    for (name, values), found in zip(wanted.items(), results.values(), strict=True):
        known = [value is not None for value in values]
        assert_within(0, found[known], np.array(values, float)[known], name, x[known])


def test_bessel_functions_of_any_order():
    n, x = np.int32([0, 1, 2, 5, 5, 30, 30, 128, 128]), np.array([2, 0.5, 1e-3, 20, 3, 29.5, 1, 127.9, 300])
    found = evaluate(["jn(n, x)", "jn(n, -x)", "yn(n, x)", "jnf(n, 0)", "ynf(n, 0)"], np.float64, n=n, x=x)
    j, y = (
        [float(f(*pair)) for pair in zip(n.tolist(), x, strict=True)]
        for f in (mpmath.besselj, mpmath.bessely)
    )
    wanted = [j, j * (-1.0) ** n, y, n == 0, [-INF] * len(n)]
    np.testing.assert_allclose(list(found.values()), wanted, rtol=1e-13)


@PRECISIONS
def test_lengths_neither_overflow_nor_vanish(f, dtype):
    info = np.finfo(dtype)
    x = dtype([1, -0.3, info.max / 16, info.smallest_normal * 4, 0, INF])
    lengths = {
        f"norm3d{f}(x, 2 * x, -2 * x)": 3,
        f"norm4d{f}(x, 2 * x, 2 * x, 4 * x)": 5,
        f"norm{f}(1, &x)": 1,
    }
    wanted = {call: length * np.abs(np.float64(x)) for call, length in lengths.items()}
    wanted |= {"r" + call: 1 / length for call, length in wanted.items()}
    wanted[f"rhypot{f}(x, x)"] = 1 / np.hypot(np.float64(x), x)
    wanted[f"norm3d{f}(NAN, x, NAN)"] = np.where(np.isinf(x), INF, NAN)
    for call, found in evaluate(wanted, dtype, x=x).items():
        assert_within(2, found, wanted[call], call, x)


def test_saturation_and_division():
    x = np.float32([-1, -0.0, 0.25, 7, NAN])
    saturated, divided = evaluate(["__saturatef(x)", "__fdividef(x, 4)"], np.float32, x=x).values()
    assert_within(0, saturated, [0, 0, 0.25, 1, 0], "__saturatef", x)
    assert_within(0, divided, x / 4, "__fdividef", x)
