"""`grade`, which checks the lessons' exercises."""

import numpy as np
import pytest

import gpu2cpu_magic
from gpu2cpu_magic.course import grade

SOURCE = r"""
__global__ void twice(const float *x, float *out) { out[threadIdx.x] = 2 * x[threadIdx.x]; }
__global__ void idle(const float *x, float *out) {}
__global__ void renamed(const float *x, float *y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
__global__ void fewer(float *out) {}
__global__ void reads_past(const float *x, float *out) { out[threadIdx.x] = 2 * x[threadIdx.x] + x[32]; }
__global__ void racy(const float *x, float *out) {
    int t = threadIdx.x;
    out[t] = t ? out[t - 1] + 2 : 0;
}
__global__ void lucky(const float *x, float *out) {
    __shared__ float copy[32];
    copy[31 - threadIdx.x] = x[31 - threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = 2 * copy[threadIdx.x];
    copy[(threadIdx.x + 31) % 32] = 0;
}
__global__ void skips(const float *x, float *out) {
    if (threadIdx.x < 16) __syncthreads();
    out[threadIdx.x] = 2 * x[threadIdx.x];
}
__global__ void padded(const float *x, float *out) {
    __shared__ float copy[64];
    copy[2 * threadIdx.x] = x[threadIdx.x];
    out[threadIdx.x] = 2 * copy[2 * threadIdx.x];
}
__global__ void shuffled(const float *x, float *out) {
    __shared__ float copy[32];
    copy[threadIdx.x] = __shfl_xor_sync(~0u, x[31 - threadIdx.x], 31);
    out[threadIdx.x] = 2 * copy[threadIdx.x];
    if (!threadIdx.x) printf("once\n");
}
"""


@pytest.fixture(scope="module")
def graded():
    module = gpu2cpu_magic.compile(SOURCE)

    def graded(name, **demands):
        x, out = np.arange(32, dtype=np.float32), np.zeros(32, np.float32)
        verdict = grade(module[name][1, 32], x, out, expect={"out": 2 * np.arange(32)}, **demands)
        assert not out.any()
        return verdict

    return graded


def test_a_right_kernel_passes_and_prints_once(graded, capsys):
    assert graded("twice", avoids="not side by side", worst_ratio=1) and graded("padded", worst_ratio=2)
    assert graded("shuffled", uses=["__shared__", "__shfl_xor_sync"]) and capsys.readouterr().out == "once\n"


@pytest.mark.parametrize(
    ("name", "demands", "reason"),
    [
        ("idle", {}, "out[1] is 0.0, not 2 (31 of 32 differ)"),
        ("renamed", {}, "needs an array that is called `out`"),
        ("fewer", {}, "takes 1 argument, but got 2"),
        ("reads_past", {}, "reads x[32]"),
        ("racy", {}, "[race]"),
        ("lucky", {}, "[race]"),
        ("skips", {}, "[divergent-barrier]"),
        ("padded", {"worst_ratio": 1}, "writes copy[2 * threadIdx.x]: 2-way bank conflict"),
        ("twice", {"uses": "__shared__"}, "to get it with `__shared__`"),
        ("shuffled", {"uses": "__syncthreads"}, "to get it with `__syncthreads`"),
        ("shuffled", {"avoids": "not side by side"}, "`x[31 - threadIdx.x]` gathers"),
    ],
)
def test_a_wrong_kernel_is_told_why(graded, name, demands, reason):
    verdict = graded(name, **demands)
    assert not verdict and reason in str(verdict)


@pytest.mark.parametrize(
    ("answer", "expect", "is_right"),
    [
        (12, 12, True),
        (0.1 + 0.2, 0.3, True),
        ("warp", "warp", True),
        ([1, 2], np.array([1.0, 2.0]), True),
        (100_001, 100_000, False),
        (100_001.0, 100_000, False),
        (None, 0, False),
        ("12", 12, False),
        ([12], 12, False),
        ([1], [1, 1], False),
        (["a", "b"], [1, 1], False),
    ],
)
def test_an_answer(answer, expect, is_right):
    verdict = grade(answer, expect=expect)
    assert bool(verdict) == is_right and ("Correct" in verdict._repr_html_()) == is_right


def test_a_wrong_answer_does_not_give_the_right_one_away_and_stays_text():
    html = grade("<script>", expect="secret")._repr_html_()
    assert "secret" not in html and "&lt;script&gt;" in html and "<script>" not in html


def test_the_picture_shows_the_first_wrong_element():
    found = np.arange(10_000).reshape(100, 100)
    wanted = np.where(found == 7777, -1, found)
    for shape in (100, 100), (10_000,):
        html = grade(found.reshape(shape), expect=wanted.reshape(shape))._repr_html_()
        assert ">7777<" in html and ">-1<" in html and ">9999<" not in html


def test_an_ode_model_is_not_taken_for_an_offloaded_function():
    with pytest.raises(TypeError, match="cannot run an ODE model; give it one of the results"):
        grade(gpu2cpu_magic.ode("A(0) = 1; dA/dt = -A"), expect={"A": [1.0]})
