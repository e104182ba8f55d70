"""Barriers that not every thread comes to."""

import pytest
from observers.checker.checking import HEAD, arrays, findings, verdict
from support import compiled

from gpu2cpu_magic import KernelError

TREE = "s[t] = a[t]; __syncthreads(); for (int half = 32; half; half /= 2) "
STEP = "s[t] += s[t + half];"


@pytest.mark.parametrize(
    "body",
    [
        TREE + f"if (t < half) {{ {STEP} __syncthreads(); }}",
        TREE + f"if (t < half) {{ {STEP} __syncthreads(); }} if (t) return; out[0] = s[0];",
        "if (t < 40) { __syncthreads(); out[t] = 1; __syncthreads(); } return;",
        "for (int j = t; j < 100; j += 64) out[j] = __syncthreads_count(1);",
        "if (blockIdx.x == 0 && t == 9) return; if (t != 9) __syncthreads();",
    ],
)
def test_skipping_a_barrier_and_ending_is_a_warning(body):
    assert verdict(body.replace("out[", "out[128 * blockIdx.x + "), 2) == "divergent-barrier warning"


@pytest.mark.parametrize(
    "body",
    [
        TREE + f"{{ if (t < half) {STEP} __syncthreads(); }}",
        TREE + f"{{ if (t >= half) return; {STEP} __syncthreads(); }}",
        TREE + f"if (t < half) {{ {STEP} __syncthreads(); }} else return;",
        "for (int r = 0; r < 4; r++) { __syncthreads(); if (t % 4 == r) return; }",
        "if (i >= 100) return; __syncthreads(); if (t) return; __syncthreads();",
        "if (blockIdx.x) __syncthreads();",
        "for (int r = 0; r < 4; r++) for (int c = 0; c < r; c++) if (c != blockIdx.x) __syncthreads();",
    ],
)
def test_an_early_return_or_a_whole_block_may_skip_one(body):
    assert verdict(body, 2) == ""


def test_the_warning_names_both_threads_and_counts_those_that_skip():
    (found,) = findings("\nif (t < 40)\n    __syncthreads();", 3)
    assert (found.line, found.count) == (3, 3 * 24)
    assert found.message == (
        "thread (40,0,0) of block (0,0,0) skips this barrier and ends, while thread (39,0,0) waits at it"
    )
    assert "move it out of the `if`" in found.notes[-1]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("if (t < 5) __syncthreads();\nelse __syncthreads();", "the one on line 1"),
        ("if (t < 5) meet(); else meet();", "another call of it"),
        ("for (int r = 0; r < 2; r++) if (t % 2 == r) meet();", "another iteration"),
        ("for (int r = 0; r < 2; r++) { if (t / 32 == r) continue; meet(); }", "another iteration"),
        (
            "for (int r = 0; r < 2; r++) for (int c = 0; c < 1 + (t % 2 == r); c++) meet();",
            "another iteration",
        ),
    ],
)
def test_waiting_apart_is_an_error_as_it_is_unchecked(body, words):
    before = "__device__ void meet() { __syncthreads(); } "
    (found,) = findings(body, before=before)
    assert (found.kind, found.severity) == ("divergent-barrier", "error")
    assert words in found.message
    with pytest.raises(KernelError, match="divergent-barrier"):
        compiled(f"{before}{HEAD}{body} }}")[1, 64](*arrays())
