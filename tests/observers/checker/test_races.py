"""Each race, beside its correct twin. `@` in a case is where the twins differ."""

import numpy as np
import pytest
from observers.checker.checking import arrays, findings, kernel_of, launched, verdict

SYNC = "__syncthreads();"
LOCK = "if (!t) { while (atomicCAS(b, 0, 1)) {} *out += 1; @ }"
LAST = """__shared__ bool is_last;
    if (!t) { out[blockIdx.x] = i; @ is_last = atomicInc((unsigned *)b, 9) == gridDim.x - 1; }
    __syncthreads();
    if (is_last && !t) { *a = out[0] + out[1] + out[2]; *b = 0; }"""
FLAG = """volatile int *ready = b;
    if (t == 63) { *out = 7; @ *ready = 1; }
    if (t == 0) { while (!*ready) {} *a = *out; }"""

# The blocks, the kernel, what makes it race, and what makes it right.
TWINS = {
    "a later warp writes": (1, "s[t] = t; @ out[t] = s[63 - t];", "__syncwarp();", SYNC),
    "within a warp": (1, "s[t] = t; @ out[t] = s[t ^ 1];", "", "__syncwarp();"),
    "a vote is no barrier": (1, "s[t] = t; @ out[t] = s[t ^ 1];", "__any_sync(~0u, t);", "__syncwarp();"),
    "a shuffle ends reads": (1, "int v = a[t ^ 1]; @ a[t] = v;", "", "v = __shfl_xor_sync(~0u, v, 2);"),
    "half a warp": (1, "s[t] = t; __syncwarp(0xffffu << (t & 16)); out[t] = s[t ^ @];", "16", "15"),
    "order is passed on": (
        1,
        "if (!t) *s = 1; if (t < 2) __syncwarp(3); if (t == 1 || t == 2) @; if (t == 2) *out = *s;",
        "",
        "__syncwarp(6)",
    ),
    "blocks have their own shared memory": (2, "@[t] = i;", "out", "s"),
    "no barrier across blocks": (2, "b[i] = i; __syncthreads(); out[i] = b[i ^ @];", "64", "32"),
    "a sum": (2, "@;", "*out += t", "atomicAdd(out, t)"),
    "an atomic for one block": (2, "atomicAdd_block(out + @, 1);", "0", "blockIdx.x"),
    "a read before an atomic": (1, "atomicAdd(b, 1); @ if (!t) *out = *b;", "", SYNC),
    "a read after an atomic": (1, "out[atomicAdd(b, 1)] = t; @ if (t == 63) *a = *b;", "", SYNC),
    "a peek": (2, "if (i > *out) @;", "*out = i", "atomicMax(out, i)"),
    "a look before taking a flag": (
        2,
        "if (!b[t % 4]) @;",
        "atomicExch(b + t % 4, 1)",
        "out[i] = atomicExch(b + t % 4, 1)",
    ),
    "a look before setting a bit": (2, "if (!(*b & 1)) @(b, 1);", "atomicAdd", "atomicOr"),
    "a guess": (
        2,
        "for (;;) { int old = *out; @ break; }",
        "atomicExch(out, old + 1);",
        "if (atomicCAS(out, old, old + 1) == old)",
    ),
    "constants": (2, "if (t % 2) *out = -1; else *out = @;", "2", "-1"),
    "bytes": (1, "((char *)out)[t / @] = t;", "2", "1"),
    "a byte in a word": (1, "if (t == 5) ((char *)b)[@] = 1; if (t == 40) *out = b[1];", "7", "8"),
    "a wide store": (1, "if (t == 40) *(long long *)b = 1; if (t == 5) *out = b[@];", "1", "2"),
    "bit-fields": (
        1,
        "struct P { int x : 4, @; }; P *p = (P *)out; if (!t) p->x = 1; if (t == 1) p->y = 1;",
        "y : 4",
        "y",
    ),
    "the last block": (3, LAST, "", "__threadfence();"),
    "a fence for one block": (3, LAST, "__threadfence_block();", "__threadfence_system();"),
    "a lock": (3, LOCK, "atomicExch(b, 0);", "__threadfence(); atomicExch(b, 0);"),
    "a lock's release": (3, LOCK, "__threadfence(); *b = 0;", "__threadfence(); atomicExch(b, 0);"),
    "a flag": (1, FLAG, "", "__threadfence_block();"),
    "a fence after a barrier": (
        2,
        """if (i == 64) while (!atomicAdd(b, 0)) {}
        __syncthreads(); out[i] = blockIdx.x ? out[63 - t] : 1; @
        if (!i) { __threadfence(); atomicExch(b, 1); }""",
        "",
        SYNC,
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_race_is_one_error_and_its_twin_is_silent(name):
    blocks, body, wrong, right = TWINS[name]
    assert verdict(body.replace("@", wrong), blocks) == "race"
    assert verdict(body.replace("@", right), blocks) == ""


@pytest.mark.parametrize(("writer", "reader"), [(0, 1), (1, 0), (0, 40), (40, 0), (3, 70), (70, 3)])
def test_it_is_found_whoever_runs_first(writer, reader):
    kernel = kernel_of("if (i == a[0]) b[9] = 1;\nif (i == a[1]) *out = b[9];")
    a, b, out = arrays()
    a[:2] = writer, reader
    (found,) = launched(kernel, (2, 64), a, b, out)
    assert [(access.action, access.array, access.index, access.line) for access in found.accesses] == [
        ("write", "b", (9,), 1),
        ("read", "b", (9,), 2),
    ]
    assert [64 * access.block[0] + access.thread[0] for access in found.accesses] == [writer, reader]


def test_volatile_within_a_warp_is_a_warning_and_beyond_it_an_error():
    body = "volatile int *v = s; v[t] = a[t]; out[t] = v[t ^ b[0]];"
    for distance, severity in ((16, "warning"), (32, "error")):
        a, b, out = arrays()
        (found,) = launched(kernel_of(body), (1, 64), a, b + distance, out)
        assert (found.kind, found.severity) == ("race", severity)
        assert ("lock-step" in found.message) == (severity == "warning")


def test_the_same_computed_value_is_a_warning():
    assert verdict("*out = a[5];") == "race warning"


def test_arguments_that_overlap():
    kernel, (a, b, out) = kernel_of("out[t] = a[t + 1];"), arrays()
    assert launched(kernel, (1, 64), a, b, out) == []
    (found,) = launched(kernel, (1, 64), a, b, a)
    assert found.message.endswith("reads the same memory as a[32], in no fixed order")
    assert found.notes[-1] == "a and out overlap; give the kernel separate arrays"
    assert launched(kernel, (1, 64), a, b, a[1:]) == []


def test_a_launch_forgets_the_one_before():
    kernel, (a, b, out) = kernel_of("if (i == a[0]) b[9] = 1;\nif (i == a[1]) *out = b[9];"), arrays()
    for pair, count in (((0, 1), 1), ((5, 5), 0), ((70, 70), 0)):
        assert len(launched(kernel, (2, 64), np.resize(np.int32(pair), len(a)), b, out)) == count


def test_a_wait_that_cannot_end_is_an_error():
    (found,) = findings("if (!t) { atomicAdd(b, 1); while (atomicAdd(b, 0) < 2) {} }", 2)
    assert (found.kind, found.severity) == ("launch", "error")
    assert "none can wait for a later one" in found.notes[0]


def test_the_example_that_explains_the_detector():
    """It is worked by hand in `native/races.py`: thread 0 reads `s[1]`, and then thread 1 writes it."""
    (found,) = findings("s[t] = t; out[t] = s[1 - t];", block=2)
    assert found.count == 2
    assert (found.kind, {access.thread[0] for access in found.accesses}) == ("race", {0, 1})
    assert verdict("s[t] = t; __syncthreads(); out[t] = s[1 - t];", block=2) == ""


@pytest.mark.parametrize(("second_mask", "expected"), [("0b110", ""), ("0b100", "race")])
def test_order_passes_from_lane_to_lane(second_mask, expected):
    """The example of `native/happens_before.py`: lane 2 comes after lane 0, through lane 1."""
    body = f"""if (t == 0) *b = 1;
        if (t < 2) __syncwarp(0b011);
        if ({second_mask} >> t & 1) __syncwarp({second_mask});
        if (t == 2) *out = *b;"""
    assert verdict(body, block=3) == expected
