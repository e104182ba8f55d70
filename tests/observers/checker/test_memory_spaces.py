"""Pointers to local variables, and `extern __shared__` arrays."""

import pytest
from observers.checker.checking import findings, verdict

FUNCTIONS = """__device__ int *own(int x) { int v = x, *p = &v; return p; }
    __device__ int *given(int *p) { int v = *p; *p = v; return p; }
    __device__ const int &larger(int x, int y) { return x > y ? x : y; }
    __device__ void fill(int **p, int x) { int v[4] = {x}; *p = v + x % 2; }
    __device__ void add(int *p) { atomicAdd(p, 1); }
    struct Link { int v; Link *up; };
    __device__ int sum(Link *up, int n) {
        Link own = {n, up};
        return n ? sum(&own, n - 1) + sum(&own, n / 3) : up ? up->v : 0;
    }"""
SHARE = "__shared__ int *p[64]; int v = t; p[t] = &v; __syncthreads(); "
# The kernel, what makes it wrong at `@`, what makes it right, and some of the message.
LOCALS = {
    "another thread's": (
        SHARE + "out[t] = *p[@];",
        "0",
        "t",
        "v, which is a local variable of thread (0,0,0)",
    ),
    "a shuffled pointer": (
        "int v[2] = {t}; out[t] = *(int *)__shfl_xor_sync(~0u, (size_t)v, @);",
        "1",
        "0",
        "of thread (1,0,0)",
    ),
    "a returned address": ("out[t] = *@;", "own(t)", "given(&i)", "v, a local variable whose function"),
    "a write through one": ("*@ = 1;", "own(t)", "given(&i)", "writes v"),
    "a reference to a parameter": ("out[t] = @(t, 5);", "larger", "max", "has ended"),
    "an array left in a pointer": ("int *p = a; @; out[t] = *p;", "fill(&p, t)", "sum(0, 4)", "v[0]"),
    "a block that has ended": (
        "int *p; { int v = t; p = &v; @ }",
        "} { out[t] = *p;",
        "out[t] = *p;",
        "ended",
    ),
    "a branch's array": (
        "int *p = a; if (t % 2) { int v[2]; v[0] = t; p = @; } out[t] = *p;",
        "v",
        "a + *v",
        "reads v[0]",
    ),
    "a loop that is left": (
        "int *p; for (int k = 0;; k++) { int v = k, *q = k ? &v : a; if (*q) { p = @; break; } } b[t] = *p;",
        "q",
        "a",
        "has ended",
    ),
    "an atomic": ("int c = 0; add(@); out[t] = c;", "&c", "b", "updates c with an atomic"),
}


@pytest.mark.parametrize("name", LOCALS)
def test_a_misused_local_is_an_error_and_its_twin_is_silent(name):
    body, wrong, right, words = LOCALS[name]
    found = findings(body.replace("@", wrong), before=FUNCTIONS)
    assert {(finding.kind, finding.severity) for finding in found} == {("local-pointer", "error")}
    assert words in found[0].message
    assert verdict(body.replace("@", right), 1, before=FUNCTIONS) == ""


def test_a_function_that_is_called_in_a_loop_has_its_variables_anew():
    before = "__device__ int pick(int k) { int x = k, y = 2 * k, *p = k % 2 ? &x : &y; return *p; }"
    assert verdict("for (int k = 0; k < 3; k++) out[i] += pick(k);", 2, before=before) == ""


def test_a_variable_lives_through_the_exits_of_inner_loops_and_switches():
    body = """for (int k = 0; k < 4; k++) {
        int x = k, y = t, *p = k % 2 ? &x : &y;
        if (k == 1) continue;
        for (;;) { int z = *p, *q = t ? &z : p; if (*q >= 0) break; }
        switch (k) { case 0: { int z = 1; given(&z); break; } default: break; }
        if (k == 2) goto last;
        *p += 1;
        last: out[t] += *p;
    }"""
    assert verdict(body, before=FUNCTIONS) == ""


EXTERNS = """extern __shared__ int left[]; extern __shared__ float right[];
    __device__ void twice() { extern __shared__ int own[]; own[threadIdx.x] *= 2; }
    """
SYNC = " __syncthreads(); "


def externs(body):
    return findings(body.replace("|", SYNC), 2, shared_bytes=512, before=EXTERNS)


@pytest.mark.parametrize(
    "body",
    [
        "left[t] = 1; right[t] = 2; | out[i] = left[63 - t] + right[63 - t];",
        "left[t] = t; | int v = left[63 - t]; | right[t] = v; | out[i] = right[t] + left[t];",
        "left[t] = 0; right[t] = 0; | atomicAdd(left, 1); | atomicAdd(right + 1, 1);",
    ],
)
def test_extern_arrays_that_are_used_as_if_apart(body):
    (found,) = externs(body)
    assert (found.kind, found.severity) == ("race", "warning")
    assert "writes right[" in found.message and "which overwrites left[" in found.message
    assert found.notes[-1].startswith("all extern __shared__ arrays start at one address")


@pytest.mark.parametrize(
    "body",
    [
        "left[t] = 1; right[64 + t] = 2; | out[i] = left[63 - t] + right[127 - t];",
        "for (int k = 0; k < 2; k++) { left[t] = k; | b[i] = left[63 - t]; |"
        "right[t] = k; | out[i] = right[63 - t]; | }",
        "left[t] = t; | twice(); | out[i] = left[63 - t]; right[64 + t] = 1; b[i] = right[64 + t];",
    ],
)
def test_one_buffer_may_be_carved_up_reused_or_handed_over(body):
    assert externs(body) == []
