"""Source that is too large or too deep is refused quickly, and source that is merely large compiles."""

import sys
import time

import numpy as np
import pytest
import support

from gpu2cpu_magic import CompileError, frontend
from gpu2cpu_magic.frontend import errors


def kernel(body, before=""):
    return f"{before}\n__global__ void k(int *x) {{ {body} }}"


def doubling(first, each, count):
    return first + "".join(each.format(n + 1, n) for n in range(count))


TOO_MUCH = {
    "characters": lambda: " " * (errors.MOST_CHARACTERS + 1),
    "macros": lambda: kernel("A40;", doubling("#define A0 1\n", "#define A{0} A{1} + A{1}\n", 40)),
    "arguments": lambda: kernel("F(F(F(F(1))));", "#define F(a) " + "a " * 1000),
    "pastes": lambda: kernel("F(" * 60 + "a" + ")" * 60, "#define G(a) a##a\n#define F(a) G(a)"),
    "brackets": lambda: kernel("x[0] = " + "(" * 5000 + "1" + ")" * 5000 + ";"),
    "negations": lambda: kernel("x[0] = " + "!" * 50_000 + "1;"),
    "branches": lambda: kernel("if (*x) " * 200 + ";"),
    "pointers": lambda: kernel("int " + "*" * 5000 + "p;"),
    "array": lambda: kernel("int a[1 << 30][1 << 30];"),
    "local": lambda: kernel("int a[1 << 20];"),
    "copy": lambda: kernel(
        "S30 s = *(S30 *)x;", doubling("struct S0 {};", "struct S{0} {{ S{1} a, b; }};", 30)
    ),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_too_much_is_refused_in_seconds(name):
    source, usual, start = TOO_MUCH[name](), sys.getrecursionlimit(), time.process_time()
    with pytest.raises(CompileError) as caught:
        frontend.load(source).program("k")
    assert caught.value.diagnostics[0].kind == "limit"
    assert time.process_time() - start < 15
    assert sys.getrecursionlimit() == usual


def test_a_header_that_includes_itself():
    with pytest.raises(CompileError, match="nested more than 100 deep"):
        frontend.load('#include "a"', headers={"a": '#include "a"'})


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("x[0] = " + "(" * 200 + "7" + ")" * 200 + ";", 7),
        ("x[0] = " + " + ".join(["x[0]"] * 3000) + ";", 3000),
        ("".join(f"if (*x == {100 - n}) *x = {n}; else " for n in range(100)) + ";", 99),
        ("x[0] = " + "(int[]){" * 60 + "5" + "}[0]" * 60 + ";", 5),
        ("const int t[] = {" + "3, " * 5000 + "}; x[0] = t[4999] + sizeof t;", 20003),
    ],
    ids=["brackets", "sum", "else-if", "literals", "table"],
)
def test_large_code_within_the_limits(body, expected):
    x = np.ones(1, np.int32)
    support.interpret(kernel(body), x)
    assert x[0] == expected


@pytest.mark.parametrize(
    ("declaration", "use", "words"),
    [
        ("template <int N> __device__ void f() { f<N + 1>(); }", "f<0>();", "nested more than 200"),
        ("template <int N> __device__ auto f() { return f<N + 1>(); }", "f<0>();", "nested more than 200"),
        ("template <class T> __device__ void f(T t) { f(&t); }", "f(0);", "levels of pointers|nested more"),
        ("template <int N> struct S { S<N + 1> next; };", "S<0> s;", "nested more than 200"),
        ("template <int N> struct S { static const int v = S<N + 1>::v; };", "S<0>::v;", "nested more than"),
        (
            "template <long N> __device__ void f() { f<2 * N>(); f<2 * N + 1>(); }",
            "f<1>();",
            "5,000 instances",
        ),
        ("template <class... T> __device__ void f(T... t) { f(t..., t...); }", "f(1);", "4,096 elements"),
        (
            "template <class...> struct P; template <class T> __device__ void f(T *) { f((P<T, T> *)0); }",
            "f((int *)0);",
            "nested more than 200",
        ),
        ("template <int N> struct S { __device__ S<N + 1> operator->(); };", "S<0>()->x;", "leads to more"),
        ("constexpr int f() { while (true) {} return 1; }", "int a[f()];", "more than 200,000 steps"),
    ],
)
def test_a_runaway_template_or_constant(declaration, use, words):
    with pytest.raises(CompileError, match=words) as caught:
        frontend.load(f"{declaration}\n__global__ void k() {{ {use} }}").program("k")
    assert caught.value.diagnostics[0].span
    assert caught.value.diagnostics[0].kind == "limit" and len(str(caught.value)) < 3000
