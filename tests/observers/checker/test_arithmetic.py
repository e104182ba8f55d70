"""Integer arithmetic that C++ leaves undefined."""

from itertools import product

import numpy as np
import pytest
from observers.checker.checking import findings, launched, verdict

import gpu2cpu_magic
from gpu2cpu_magic.ir.types import I32, I64, U32
from gpu2cpu_magic.ir.undefined import Undefined, undefined_case

OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "shl": "<<", "shr": ">>"}
MILD = (Undefined.SIGNED_OVERFLOW, Undefined.SHIFT_BY_WIDTH)


@pytest.mark.parametrize(
    ("name", "type", "dtype"), [("int", I32, np.int32), ("unsigned", U32, np.uint32), ("long", I64, np.int64)]
)
def test_each_operator_at_the_edges_of_its_type(name, type, dtype):
    lines = [f"out[{place}] = x {symbol} y;" for place, symbol in enumerate(OPERATORS.values())]
    source = f"__global__ void k({name} x, {name} y, {name} *out) {{" + "\n".join([*lines, "out[7] = -x; }"])
    kernel = gpu2cpu_magic.compile(source, check=True).k
    edges = [type.lowest, -1, 0, 2, type.bits - 1, type.bits, type.bits + 1, type.highest]
    for x, y in product([edge for edge in edges if edge >= type.lowest], repeat=2):
        cases = [undefined_case(code, type, [x, y]) for code in OPERATORS]
        cases.append(undefined_case("neg", type, [x]))
        wanted = {line: "warning" if case in MILD else "error" for line, case in enumerate(cases, 1) if case}
        found = launched(kernel, (1, 1), x, y, np.zeros(8, dtype))
        assert {finding.line: finding.severity for finding in found} == wanted, (x, y)


def test_the_reports():
    body = """out[t] = 840 / t;
        b[t] = 1 << t;
        out[64 + t] = a[t + 100] * 20000000;
        b[64 + t] = 1u >> t - 1 % 64 * (t < 20) - t / 20 * 20;
        b[128 + t] = (-2147483647 - a[1]) / (t == 3 ? -1 : 1);"""
    messages = {finding.line: (finding.severity, finding.message) for finding in findings(body)}
    thread = "thread ({},0,0) of block (0,0,0) ".format
    assert messages == {
        1: ("error", thread(0) + "divides by zero, in 840 / 0"),
        2: ("error", thread(33) + "shifts an int by 33 bits, where the count must be from 0 to 31"),
        3: ("warning", thread(8) + "computes 108 * 20000000, but 2160000000 does not fit in an int"),
        4: ("error", thread(0) + "shifts an unsigned int by -1 bits, where the count must be from 0 to 31"),
        5: ("error", thread(3) + "computes -2147483648 / (-1), whose quotient does not fit in an int"),
    }


# The kernel, what makes it wrong at `@`, and what makes it right.
TWINS = {
    "an idle thread drops its quotient": ("int q = 9 / (t < 50 ? 3 : 0); if (t < @) out[t] = q;", "51", "50"),
    "through shared memory": ("s[t] = 7 % t; __syncthreads(); out[t] = s[t | @];", "0", "1"),
    "a branch": ("if (@ 12 % t == 0) out[t] = 1;", "", "t &&"),
    "a struct that is copied": ("int2 v = {t, 5 / (t + @)}; ((int2 *)out)[t] = v;", "0", "1"),
    "a compound assignment": ("a[t] /= t + @;", "0", "1"),
}


@pytest.mark.parametrize("name", TWINS)
def test_an_undefined_result_is_an_error_where_it_is_used(name):
    body, wrong, right = TWINS[name]
    assert verdict(body.replace("@", wrong)) == "arithmetic"
    assert verdict(body.replace("@", right)) == ""


def test_an_undefined_result_that_goes_into_a_recursive_call():
    before = "__device__ int gcd(int x, int y) { int r = x % y; return x < 2 ? x : gcd(y, r); }"
    assert verdict("out[t] = gcd(12, 8);", before=before) == "arithmetic"


def test_what_is_defined_or_dropped_is_silent():
    body = """unsigned h = t * 2654435761u + 0xffffffffu;
        int far = 2147483647 + t, bits = 1 << 31 | -t << 30 | 1 << t % 32;
        char c = 127; c += t; c++;
        short w = 32767; w++;
        out[t] = (t ? 0 : far) + (h ^ bits ^ c ^ w ^ __mul24(t, 0x7fffff) ^ __funnelshift_l(t, t, 32)) / 2;
        int bit = 1 << t % 32; a[t] = ((1 << t % 32) - 1) ^ (bit & bit - 1) ^ (bit & -bit);
        b[t] = 1.0f / t + abs(-2147483647 - 1 + t) + __hadd(2147483647, t);"""
    assert verdict(body) == ""


def test_constants_are_not_folded_out_of_sight():
    body = """const int side = 50000; out[t] = 1 << 40;
        const long cells = side * side;
        b[t] = (-2147483647 - 1) / -1;
        b[t] = 5 % 0;
        const int bits = 32, mask = bits < 32 ? (1 << bits) - 1 : -1; if (bits < 32) b[t] = 1 << bits;"""
    found = findings(body)
    assert sorted((finding.line, finding.severity) for finding in found) == [
        (1, "error"),
        (2, "warning"),
        (3, "error"),
        (4, "error"),
    ]


def test_a_signed_hash_is_one_warning_at_its_first_step():
    (found,) = findings("int h = t + 5;\nh *= 1103515245;\nh = h * 69069 + 12345;\nout[t] = h & 0x7fff;")
    assert (found.severity, found.line, found.count) == ("warning", 2, 64)
    assert "use an unsigned type" in found.notes[-1]


def test_a_zero_that_comes_of_another_mistake_is_not_reported_again():
    assert verdict("int n; out[t] = 5 / n;") == "uninitialized"
    assert verdict("out[t] = 5 / a[t + 200];") == "out-of-bounds"
