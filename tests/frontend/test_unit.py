"""What a unit tells the rest of the compiler, and the form of the IR that the passes rely on."""

import struct

import numpy as np
import pytest
import support

import gpu2cpu_magic
from gpu2cpu_magic import CompileError, frontend
from gpu2cpu_magic.frontend.c99.sequential import load_sequential
from gpu2cpu_magic.ir import types
from gpu2cpu_magic.ir.nodes import walk

PROGRAM = """
#include <iostream>
#warning mind the gap
namespace host { template <class T> struct Timer { auto operator()() -> T { return {}; } }; }
__constant__ float weights[3] = {1, 2}, bias;
__device__ int *cursor;
int on_the_host = std::rand();
struct Particle { float3 at; char kind; };

__global__ void later(void);
extern "C" __global__ void __launch_bounds__(2 * 64) step(const float *__restrict__ x, Particle p, size_t) {
    __shared__ float bias;
    bias = weights[0];
}
static __global__ void later() { *cursor = weights[1] + bias; }
int main() { for (auto &each : std::vector<int>{1'000}) later<<<1, 1>>>(); }
"""


def test_what_a_program_declares():
    unit = frontend.load(PROGRAM)
    assert sorted(unit.kernel_names) == ["later", "step"]
    assert unit.variable_names == ["weights", "bias", "cursor"]
    assert unit.has_main
    assert [warning.message for warning in unit.warnings] == ["#warning mind the gap"]


def test_a_kernels_signature():
    program = frontend.load(PROGRAM).program("step")
    x, p, nameless = program.signature
    assert (x.name, x.type, x.spelling) == ("x", types.Pointer(types.F32), "const float *x")
    assert (p.type.size, p.type.fields["kind"].offset, nameless.type) == (16, 12, types.U64)
    assert program.kernel.body.parameters[1].type == types.Pointer(p.type)
    assert program.most_threads == 128


def test_variables_are_shared_by_kernels_and_keep_their_names():
    unit = frontend.load(PROGRAM)
    step, later = unit.program("step").variables(), unit.program("later").variables()
    assert unit.variable("weights") in set(step) & set(later)
    assert unit.variable("weights").initial == struct.pack("ff", 1, 2)
    assert unit.variable("bias").name == "bias"
    assert sorted(variable.name for variable in step) == ["bias.1", "weights"]


def test_defines_headers_and_include_folders(tmp_path):
    (tmp_path / "on disk.h").write_bytes(b"\xef\xbb\xbf#pragma once\r\n// caf\xe9\r\nconst int C = 100;\r\n")
    source = """#include "cell"
    #include <on disk.h>
    #include "on disk.h"
    __device__ int sum = A + B(5) + C + D;"""
    unit = frontend.load(source, "x.cu", ["A", "B(n)=2*n"], [tmp_path], {"cell": "#define D 1000"})
    assert unit.variable("sum").initial == struct.pack("i", 1111)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_spans_survive_line_ends_splices_and_a_byte_order_mark(line_end):
    source = "\ufeff#define ONE \\\n 1\n__global__ void k(int *x) {\n  /* é */ x[ONE + 2] = 0;\n}"
    last = [op for op in support.program_of(source.replace("\n", line_end)).walk() if op.code == "store"][-1]
    assert (last.span.line, last.span.column, last.span.text) == (4, 11, "x[ONE + 2]")


def thread_ops(body, **options):
    source = f"__global__ void k(float *x, volatile int *v, int i, unsigned u) {{ {body} }}"
    return frontend.load(source, **options).program("k").block_body.ops[0].regions[0].ops


def test_variables_come_first_and_every_operation_has_a_span():
    ops = thread_ops("for (int j = 0; j < i; j++) { float2 t = {x[j]}; switch (j) { case 1: *v = t.x; } }")
    assert [op.result.name for op in ops[:6]] == ["x", "v", "i", "u", "j", "t"]
    assert sum(op.code == "local" for op in walk(ops)) == 6
    assert all(op.span for op in walk(ops))


def test_subscripts_keep_their_width_and_volatile_is_marked():
    ops = thread_ops("x[i] = v[u];")
    assert [op.operands[1].type for op in ops if op.code == "index"] == [types.U32, types.I32]
    assert [op.span.text for op in ops if op.detail == "volatile"] == ["v[u]"]


def test_loops_carry_their_hints():
    ops = thread_ops('_Pragma("unroll 4") while (i) i--; do {} while (u);')
    assert [op.attributes for op in ops if op.code == "while"] == [{"unroll": 4}, {"body_first": 1}]


@pytest.mark.parametrize(
    ("expression", "fused", "unfused"),
    [
        ("x[0] * x[1] + x[2]", ["fma"], ["mul", "add"]),
        ("x[2] - (x[0] * x[1])", ["fma"], ["mul", "sub"]),
        ("x[2] += x[0] * x[1]", ["fma"], ["mul", "add"]),
        ("x[0] * x[1] + 1.0", ["mul", "add"], ["mul", "add"]),
        ("(x[2] = x[0] * x[1]) + 1", ["mul", "add"], ["mul", "add"]),
        ("i * i + i", ["mul", "add"], ["mul", "add"]),
    ],
)
def test_multiply_add_is_fused_unless_switched_off(expression, fused, unfused):
    for switch, expected in ((True, fused), (False, unfused)):
        ops = thread_ops(f"x[3] = {expression};", fuse_multiply_add=switch)
        assert [op.code for op in ops if op.code in ("fma", "mul", "add", "sub")] == expected


def test_a_fused_multiply_add_rounds_once():
    x = np.array([1 + 2**-12, 1 + 2**-11, 0, 0], np.float32)
    support.interpret("__global__ void k(float *x) { x[2] = *x * *x - x[1]; x[3] = x[1] - *x * *x; }", x)
    assert list(x[2:]) == [2**-24, -(2**-24)]


def test_a_failed_assertion_quotes_its_condition():
    (trap,) = (op for op in walk(thread_ops("assert(i  < 3);")) if op.code == "trap")
    assert trap.attributes["message"] == "assertion `i < 3` failed"


def test_what_we_lack_stops_only_the_kernels_that_need_it():
    lacking, x = '__global__ void lacking(int *x) { asm("exit;"); }', np.zeros(1, np.int32)
    module = gpu2cpu_magic.compile(lacking + "__global__ void plain(int *x) { *x = 5; }")
    module.plain[1, 1](x)
    assert x[0] == 5
    for refused in (lambda: module.lacking[1, 1](x), lambda: gpu2cpu_magic.compile(lacking)):
        with pytest.raises(CompileError, match=r"PTX instruction `exit`.*\[unsupported\]"):
            refused()


def test_the_length_of_a_row_may_start_with_a_star():
    source = "double corner(int n, int *m, double a[n][*m]) { return a[1][0]; }"
    (program,) = load_sequential(source).programs
    assert [parameter.name for parameter in program.signature] == ["n", "m", "a"]


@pytest.mark.parametrize("head", ["S()", "S(void) noexcept", "S() noexcept(true)"])
def test_a_defaulted_constructor_serves_however_its_head_is_written(head):
    definition = f"struct S {{ {head} = default; __device__ S(int) {{}} int n = 3; }};"
    program = frontend.load(definition + "__global__ void k(int *p) { S s; *p = s.n; }").program("k")
    stored = [op.operands[1] for op in program.walk() if op.code == "store"]
    assert 3 in [getattr(operand, "value", None) for operand in stored]
