"""16-bit and 8-bit floats, against NumPy's and against a search of the list of a format's numbers."""

import math
import operator
from bisect import bisect_left
from fractions import Fraction

import numpy as np
import pytest

import gpu2cpu_magic

ALL_BITS = np.arange(1 << 16, dtype=np.uint16)
with np.errstate(invalid="ignore"):
    VALUES = {
        "half": ALL_BITS.view(np.float16).astype(float),
        "bfloat16": (ALL_BITS.astype(np.uint32) << 16).view(np.float32).astype(float),
    }
TYPES = {"half": "half", "bfloat16": "nv_bfloat16"}


def ladder_of(values):
    """A format's finite numbers from 0 up, and then the one that its infinity or NaN stands in place of."""
    finite = [value for value in values[: len(values) // 2].tolist() if math.isfinite(value)]
    return [*finite, 2 * finite[-1] - finite[-2]]


LADDERS = {word: ladder_of(values) for word, values in VALUES.items()}


def rounded(exact, ladder, mode="rn"):
    """Python compares integers, fractions and floats exactly."""
    size, last = abs(exact), len(ladder) - 1
    above = min(bisect_left(ladder, size), last)
    if size >= ladder[-1] or ladder[above] != size:
        middle = (ladder[above - 1] + ladder[above]) / 2
        is_nearer = size > middle or (size == middle and above % 2 == 0)
        above -= not {"rn": is_nearer, "rz": False, "ru": exact > 0, "rd": exact < 0}[mode]
    return math.copysign(math.inf if above == last else ladder[above], exact)


def computed(word, expressions, *inputs, result=np.float64):
    """Each expression for each element. In it, `a`, `b` and `c` are the inputs, and 16 bits are a `One`."""
    c_types = {"u2": "One", "i8": "long long", "f8": "double", "f4": "float", "u1": "unsigned char"}
    named = list(zip("abc", (c_types[array.dtype.str[1:]] for array in inputs), strict=False))
    count = len(inputs[0])
    source = f"""typedef {TYPES[word]} One; typedef {TYPES[word]}2 Two;
    __global__ void k({c_types[np.dtype(result).str[1:]]} *out, int n,
                      {", ".join(f"const void *all_{name}" for name, _ in named)}) {{
        int i = blockIdx.x * 64 + threadIdx.x;
        if (i >= n) return;
        {"".join(f"{type} {name} = (({type} *)all_{name})[i];" for name, type in named)}
        {"".join(f"out[{row} * n + i] = {text};" for row, text in enumerate(expressions))}
    }}"""
    out = np.zeros((len(expressions), count), result)
    gpu2cpu_magic.compile(source).k[-(-count // 64), 64](out, count, *inputs)
    return dict(zip(expressions, out, strict=True))


def assert_all_same(found, wanted):
    assert [text for text in wanted if not same_bits(found[text], np.asarray(wanted[text], float))] == []


def same_bits(found, wanted):
    return np.array_equal(np.isnan(found), np.isnan(wanted)) and (
        found[~np.isnan(found)].tobytes() == wanted[~np.isnan(wanted)].tobytes()
    )


def test_every_half_converts_and_computes_as_numpys():
    kernel = gpu2cpu_magic.compile("""
        __global__ void k(const half *x, const double *near, half by, float *wide, half2 *pairs, half *sums) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            wide[i] = x[i];
            pairs[i] = make_half2(__double2half(near[i]), __float2half(near[i]));
            sums[i] = x[i] * by + hsqrt(x[i ^ 77]);
            if (x[i] < __int2half_rn(3)) sums[i] /= by;
        }""").k
    x, rng = np.arange(1 << 16, dtype=np.uint16).view(np.float16), np.random.default_rng(0)
    wide, pairs, sums = np.zeros(x.size, np.float32), np.zeros((x.size, 2), np.float16), np.zeros_like(x)
    with np.errstate(all="ignore"):
        near = (
            (x.astype(float) + np.roll(x, 1)) / 2 * (1 + rng.integers(-1, 2, x.size) * 1e-12)
        )  # Round ties.
        kernel[256, 256](x, near, 0.3, wide, pairs, sums)
        wanted = x * np.float16(0.3) + np.sqrt(x[np.arange(x.size) ^ 77])
        assert same_bits(wide, x.astype(np.float32))
        assert same_bits(pairs[:, 0], near.astype(np.float16))
        assert same_bits(pairs[:, 1], near.astype(np.float32).astype(np.float16))
        assert same_bits(sums, np.where(x < 3, wanted / np.float16(0.3), wanted))


def test_conversions_round_in_the_direction_that_they_name():
    kernel = gpu2cpu_magic.compile("""
        __global__ void k(const float *x, half (*halves)[3], int (*wholes)[4]) {
            int i = threadIdx.x;
            halves[i][0] = __float2half_rd(x[i]), halves[i][1] = __float2half_ru(x[i]);
            halves[i][2] = __float2half_rz(x[i]);
            half h = x[i];
            wholes[i][0] = __half2int_rd(h), wholes[i][1] = __half2short_ru(h);
            wholes[i][2] = __half2ushort_rz(h), wholes[i][3] = __half2int_rn(h);
        }""").k
    x = np.array([0, 2.5, -2.5, 0.3, -0.3, 1e-9, -1e-9, 2049, 40000, 65519, 7e4, -7e4, np.inf], np.float32)
    halves, wholes = np.zeros((x.size, 3), np.float16), np.zeros((x.size, 4), np.int32)
    kernel[1, x.size](x, halves, wholes)
    with np.errstate(over="ignore"):
        nearest = x.astype(np.float16)
        down = np.where(nearest > x, np.nextafter(nearest, np.float16(-np.inf)), nearest)
        up = np.where(nearest < x, np.nextafter(nearest, np.float16(np.inf)), nearest)
    assert same_bits(halves, np.stack([down, up, np.where(x < 0, up, down)], axis=1))
    roundings = (np.floor, np.int32), (np.ceil, np.int16), (np.trunc, np.uint16), (np.rint, np.int32)
    for found, (rounding, type) in zip(wholes.T, roundings, strict=True):
        wanted = np.clip(rounding(nearest.astype(float)), np.iinfo(type).min, np.iinfo(type).max)
        assert found.tolist() == wanted.tolist()


@pytest.mark.parametrize(("one", "two"), [("half", "half2"), ("nv_bfloat16", "nv_bfloat162")])
def test_saturation_and_tests_of_nans(one, two):
    results = {
        "__hadd_sat(a, b)": 1,
        "__hsub_sat(a, b)": 0,
        "__hmul_sat(a, a)": 0.25,
        "__hadd_sat(a, nan)": 0,
        "__hfma_relu(-a, b, a)": 0,
        "__hfma_relu(a, b, a)": 1.5,
        "__hfma_sat(a, b, a)": 1,
        "__hmax(a, nan)": 0.5,
        "__hmin_nan(a, b)": 0.5,
        "__hisnan(__hmax_nan(a, nan))": 1,
        "__hge(a, nan)": 0,
        "__hgeu(a, nan)": 1,
        "__hgeu(a, b)": 0,
        "__hlt2(pair, flipped).x": 1,
        "__hlt2(pair, flipped).y": 0,
        "__hblt2(pair, flipped)": 0,
        "__hbne2(pair, flipped)": 1,
    }
    stores = "".join(f"x[{at}] = {call};" for at, call in enumerate(results))
    x = np.zeros(len(results), np.float32)
    gpu2cpu_magic.compile(f"""
        __global__ void k(float *x, {one} a, {one} b) {{
            {one} nan = NAN;
            {two} pair(a, b), flipped(b, a);
            {stores}
        }}""").k[1, 1](x, 0.5, 2)
    assert dict(zip(results, x.tolist(), strict=True)) == results


def test_bfloat16_rounds_ties_to_even():
    source = (
        "__global__ void k(float *x, nv_bfloat16 y) { x[threadIdx.x] = nv_bfloat16(x[threadIdx.x]) * y; }"
    )
    x = np.array([257, 259, 258.5, -1e-3], np.float32)
    gpu2cpu_magic.compile(source).k[1, 4](x, 2.001)
    assert x.tolist() == [512, 520, 516, -131 / 2**16]


@pytest.mark.parametrize("word", TYPES)
def test_integers_of_every_length_are_rounded_once(word):
    rng = np.random.default_rng(1)
    ties = rng.integers(256, 4096, 600).astype(np.uint64) << rng.integers(0, 53, 600).astype(np.uint64)
    wholes = np.concatenate([ties - 1, ties, ties + 1, -ties - 1, ties >> 32, (ties >> 32) + 1]).view(
        np.int64
    )
    casts = {"short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "ll": "i8", "ull": "u8"}
    wanted = {
        f"__{name}2{word}_{mode}(a)": [rounded(x, LADDERS[word], mode) for x in wholes.astype(type).tolist()]
        for name, type in casts.items()
        for mode in ("rn", "rz", "ru", "rd")
    }
    assert_all_same(computed(word, list(wanted), wholes), wanted)


@pytest.mark.parametrize("word", TYPES)
def test_a_conversion_to_64_bits_saturates_and_marks_a_nan(word):
    bits = ALL_BITS[::32].copy()
    roundings = {"rn": round, "rz": math.trunc, "ru": math.ceil, "rd": math.floor}
    for name, least, most in ("ll", -(2**63), 2**63 - 1), ("ull", 0, 2**64 - 1):
        found = computed(word, [f"__{word}2{name}_{mode}(a)" for mode in roundings], bits, result=np.int64)
        for row, rounding in zip(found.values(), roundings.values(), strict=True):
            wanted = [
                2**63 if x != x else rounding(min(max(x, least), most)) for x in VALUES[word][bits].tolist()
            ]
            assert row.view(np.uint64).tolist() == [whole % 2**64 for whole in wanted]


@pytest.mark.parametrize("word", TYPES)
def test_a_multiply_add_is_rounded_once(word):
    """Numbers of few digits often have a tie for their product, which then the smallest `c` decides."""
    rng, values = np.random.default_rng(2), VALUES[word]
    a, b, c = rng.choice(ALL_BITS[np.isfinite(values) & (values != 0)], (3, 6000))
    b[::2] = b[::2] & (0xFF00 if word == "half" else 0xFFE0) | (0x200 if word == "half" else 0x40)
    exact = [Fraction(x) * Fraction(y) + Fraction(z) for x, y, z in values[[a, b, c]].T.tolist()]
    fused = np.array([rounded(number, LADDERS[word]) for number in exact])
    wanted = {
        "__hfma(a, b, c)": fused,
        "__hfma2_relu(Two(b, a), Two(c, b), Two(a, c)).y": np.where(fused > 0, fused, 0),
        "__hfma_sat(a, b, c)": np.where(fused > 0, np.minimum(fused, 1), 0),
    }
    assert_all_same(computed(word, list(wanted), a, b, c), wanted)


@pytest.mark.parametrize("word", TYPES)
def test_maths_is_correctly_rounded_for_every_number(word):
    names = ["sqrt", "exp", "exp2", "log", "log2", "log10", "sin", "cos", "tanh", "floor", "ceil", "rint"]
    x, digits, lowest = VALUES[word], *((11, -13) if word == "half" else (8, -125))
    wanted = {}
    with np.errstate(all="ignore"):
        exact = {name: getattr(np, name)(x) for name in names} | {"rcp": 1 / x, "rsqrt": 1 / np.sqrt(x)}
        for name, result in (exact | {"exp10": 10**x}).items():
            step = 2.0 ** (np.maximum(np.frexp(result)[1], lowest) - digits)
            near = np.rint(result / step) * step
            wanted[f"h{name}(a)"] = np.where(abs(near) >= LADDERS[word][-1], near * np.inf, near)
    assert_all_same(computed(word, list(wanted), ALL_BITS), wanted)


@pytest.mark.parametrize("word", TYPES)
def test_comparisons_of_pairs(word):
    special = np.array([0, 0x8000, 1, 0x3C00, 0xBC00, 0x7C00, 0x7F80, 0x7FFF], np.uint16)
    a, b, c = (grid.ravel() for grid in np.meshgrid(special, special, special))
    x, y, z = VALUES[word][[a, b, c]]
    wanted = {}
    for name, symbol in ("eq", "=="), ("ne", "!="), ("lt", "<"), ("ge", ">="):
        holds = getattr(operator, name)
        wanted[f"Two(a, b) {symbol} Two(b, c)"] = holds(x, y) & holds(y, z)
        for end in "", "u":
            low = np.where(np.isnan(x) | np.isnan(y), end == "u", holds(x, y))
            high = np.where(np.isnan(y) | np.isnan(z), end == "u", holds(y, z))
            wanted[f"__h{name}{end}2(Two(a, b), Two(b, c)).y"] = high
            wanted[f"__hb{name}{end}2(Two(a, b), Two(b, c))"] = low & high
            wanted[f"__h{name}{end}2_mask(Two(a, b), Two(b, c))"] = low * 0xFFFF + high * 0xFFFF0000
    wanted["__hmax(a, b)"] = np.where(x == y, np.where(np.signbit(x), y, x), np.fmax(x, y))
    wanted["__hmin(a, b)"] = np.where(x == y, np.where(np.signbit(x), x, y), np.fmin(x, y))
    assert_all_same(computed(word, list(wanted), a, b, c), wanted)


def eight_bit_values(kind):
    if kind == "e5m2":
        return VALUES["half"][::256]
    sizes = [(m + 8) * 2.0 ** (e - 10) if e else m * 2.0**-9 for e in range(16) for m in range(8)]
    return np.array([*sizes[:-1], np.nan, *np.negative(sizes[:-1]), np.nan])


@pytest.mark.parametrize("kind", ["e4m3", "e5m2"])
def test_8_bit_floats_round_to_nearest_and_saturate(kind):
    values, name = eight_bit_values(kind), f"__NV_{kind.upper()}"
    ladder = ladder_of(values)
    ties = np.convolve(ladder, [0.5, 0.5], "valid")
    x = np.concatenate([ladder, ties, ties * (1 + 1e-12), -ties * (1 - 1e-12), [1e300, -np.inf, 1e-300]])
    nearest = np.array([rounded(number, ladder) for number in x.tolist()])
    clipped = np.clip(nearest, -ladder[-2], ladder[-2])
    unsaturated = f"half(__nv_cvt_fp8_to_halfraw(__nv_cvt_double_to_fp8(a, __NV_NOSAT, {name}), {name}))"
    wanted = {
        f"float(__nv_fp8_{kind}(a))": clipped,
        f"int(__nv_fp8_{kind}(a))": clipped.astype(int),
        f"half2(__nv_fp8x2_{kind}(double2{{1, a}})).y": clipped,
        f"float4(__nv_fp8x4_{kind}(double4{{1, 2, a, 3}})).z": clipped,
        unsaturated: np.where(np.isinf(nearest) & (kind == "e4m3"), np.nan, nearest),
    }
    assert_all_same(computed("half", list(wanted), x), wanted)
    every = {f"float(*(__nv_fp8_{kind} *)&a)": values}
    assert_all_same(computed("half", list(every), np.arange(256, dtype=np.uint8)), every)


def test_a_scale_is_the_next_power_of_two():
    x = np.array([0, 2.0**-127, 1.5 * 2.0**-127, 1, -3, 4, 4.001, 3e38, np.inf, np.nan], np.float32)
    wanted = {
        "float(__nv_fp8_e8m0(a))": 2.0 ** np.array([-127, -127, -126, 0, 2, 2, 3, 127, 127, np.nan]),
        "__nv_cvt_float_to_e8m0(a, __NV_NOSAT, cudaRoundZero)": [0, 0, 0, 127, 128, 129, 129, 254, 255, 255],
    }
    assert_all_same(computed("half", list(wanted), x), wanted)
