import numpy as np
import pytest
from offloading.sequential_c import kernels_of

from gpu2cpu_magic import CompileError, KernelError, offload


def function_of(body):
    return f"#include <stdio.h>\nvoid f(int n, int m, float *a, float *b, int *k) {{\n{body}\n}}"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("a[i] = a[i-1] + 1;", "`a[i]` needs `a[i-1]` from the iteration before"),
        ("a[i] = a[i - 3];", "`a[i]` needs `a[i - 3]` from an earlier iteration"),
        ("a[i] = a[i + 1];", "`a[i + 1]` must be read before the next iteration overwrites it as `a[i]`"),
        ("a[i / 2] = i;", "several iterations write the same element, as `a[i / 2]`, and the last must win"),
        (
            "a[k[i]] = 1;",
            "`a[k[i]]` may be the same element in two iterations: `k[i]` is known only as it runs",
        ),
        (
            "a[i * i] = 1;",
            "`a[i * i]` may be the same element in two iterations: its subscript is not affine",
        ),
        ("a[m++] = 1;", "`m` needs its value from the iteration before"),
        ("if (a[i]) break;", "the `break` on line 3 can end it early"),
        ("i += k[i];", "its body changes the counter `i`"),
        ('printf("%d", i);', "line 3 prints"),
        ("if (a[i]) exit(1);", "line 3 can end the program"),
        (
            "a[i % m] = 1;",
            "`a[i % m]` may be the same element in two iterations: its subscript is not affine",
        ),
        (
            "{ a[0] = b[i]; b[i] = a[0]; }",
            "several iterations write the same element, as `a[0]`, and the last must win",
        ),
        (
            "{ b[i] = a[i - 1];\na[i] = 1; }",
            "`a[i - 1]` reads what the iteration before wrote as `a[i]`, on line 4",
        ),
    ],
)
def test_why_a_loop_stays_serial(body, reason):
    (verdict,) = offload(function_of(f"for (int i = 1; i < n; i++) {body}")).loops
    assert (verdict.line, verdict.parallel, verdict.reason) == (3, False, reason)
    assert repr(verdict) == f"line 3 stays serial: {reason}"


@pytest.mark.parametrize(("subscript", "x"), [("i * n + j", "j"), ("j * n + i", "i")])
def test_the_loop_with_unit_stride_becomes_x(subscript, x):
    loops = offload(
        function_of(f"for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[{subscript}] = 1;")
    ).loops
    assert sum(loop.reason.endswith(f"one thread for each `{x}`, along `threadIdx.x`") for loop in loops) == 1


def test_a_row_that_runs_over_is_found_at_the_call():
    library = offload(
        function_of("for (int i = 0; i < 9; i++)\nfor (int j = 0; j < m; j++) a[i * n + j] = i;"), "cpu"
    )
    assert library.loops[0].parallel and "if `m <= n" in library.loops[0].reason
    for m, launched in ((10, [3]), (11, [])):
        a, expected = np.zeros((2, 100), np.float32)
        for i in range(9):
            expected[i * 10 : i * 10 + m] = i
        library.f(10, m, a, None, None)
        assert (a == expected).all() and kernels_of(library.f) == launched
    assert "Line 3 was sequential, as `m <= n" in repr(library.f.report)


def test_an_array_may_be_passed_twice_if_no_threads_meet():
    f, a = (
        offload(function_of("for (int i = 0; i < n; i++) a[i] = 2 * b[i];"), "cpu").f,
        np.ones(101, np.float32),
    )
    f(100, 0, a, a, None)
    assert kernels_of(f) and (a[:100] == 2).all()
    f(100, 0, a[1:], a, None)
    assert not kernels_of(f) and (a == 2.0 ** np.arange(1, 102)).all()


def test_writing_over_the_array_of_subscripts_is_sequential():
    f = offload("void f(int *k, int *a) { for (int i = 0; i < k[0]; i++) a[i] = 3; }", "cpu").f
    a = np.full(9, 9, np.int32)
    f(a, a)
    assert a.tolist() == [3] * 3 + [9] * 6


def test_foralls_nest_and_take_reductions_and_a_block():
    source = """long f(int n, int *a) {
        long sum = 0;
        forall (int z = 0; z < n; z++) reduce(+: sum) block(6, 4, 2)
            forall (int y = 0; y < n; y++)
                forall (int x = 0; x < 5; x++) sum += a[(z * n + y) * 5 + x] *= 2;
        return sum;
    }"""
    library, a = offload(source, "cpu"), np.arange(11 * 11 * 5, dtype=np.int32)
    assert library.f(11, a) == a.sum() == 604 * 605
    assert [loop.reason.split()[-1] for loop in library.loops] == [f"`threadIdx.{axis}`" for axis in "zyx"]
    assert library.f.report.tasks[0].block == (6, 4, 2)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "#pragma gpu2cpu kernel\nfor (int i = 1; i < n; i++) a[i] = a[i - 1];",
            "cannot become a kernel: `a\\[i\\]` needs",
        ),
        ("forall (int i = 0; i < n; i++) m = m * 2 + i;", "cannot become a kernel: `m` needs its value"),
        ("forall (int i = 0; i < n; i++) if (a[i]) return;", "cannot become a kernel: the `return`"),
        ("forall (int i = 0; i < n; i++) block(8, 8) a[i] = 0;", "2 sizes, but the kernel has 1 dimension"),
        ("forall (int i = 0; i < n; i++) block(2048) a[i] = 0;", "at most 1,024 threads"),
        ("forall (int i = 0; i < n; i++) reduce(+: total) a[i] = 0;", "`total`"),
        (
            "float t[2] = {1, 2};\n#pragma omp parallel for firstprivate(t)\n"
            "for (int i = 0; i < n; i++) t[0] = a[i], a[i] = t[0] + t[1];",
            "cannot each have a copy of `t`",
        ),
        (
            "float t[m];\n#pragma omp parallel for private(t)\n"
            "for (int i = 0; i < n; i++) a[i] = t[0] = b[i];",
            "cannot each have a copy of `t`",
        ),
    ],
)
def test_a_directive_that_cannot_be_met_says_why(body, message):
    with pytest.raises(CompileError, match=message):
        offload(function_of(body))


@pytest.mark.parametrize("start", ["forall", "#pragma omp parallel for\nfor"])
def test_the_checker_catches_a_false_promise(start):
    f = offload(function_of(f"{start} (int i = 0; i < n; i++) a[k[i]] = i;"), check=True).f
    a, k = np.zeros(300, np.float32), np.arange(300, dtype=np.int32)[::-1].copy()
    f(300, 0, a, None, k)
    assert (a == k).all()
    k[7] = k[290]
    with pytest.raises(KernelError, match=r"(?s)a\[9\].*\[race\].*line 3 promises"):
        f(300, 0, a, None, k)


def test_rows_that_always_overlap_are_launched_in_turn():
    loops = offload(
        function_of("for (int i = 0; i < n; i++)\nfor (int j = 0; j < 20; j++) a[i * 10 + j]++;")
    ).loops
    assert not loops[0].parallel
    assert loops[1].reason == "its iterations are independent; one thread for each `j`, along `threadIdx.x`"


def test_a_parallel_verdict_gives_its_conditions_and_what_becomes_of_the_variables():
    body = "float t;\nfor (int i = 0; i < n; i++) t = b[i], a[i] = b[i] = t, m += k[i];"
    (verdict,) = offload(function_of(body)).loops
    assert verdict.reason == (
        "its iterations are independent if `b` and `a` overlap no other array; `m` is a reduction (a sum); "
        "each thread has its own `t`; one thread for each `i`, along `threadIdx.x`"
    )
