"""What a learner reads, and what an autograder is given."""

import json

import pytest
from observers.checker.checking import arrays, findings, kernel_of, launched

import gpu2cpu_magic
from gpu2cpu_magic.observers.checker import launch as checker

TILES = """int sum = 0;
    for (int m = 0; m < 2; m++) {{
        s[t] = a[t + m]; {}
        sum += s[63 - t]; {}
    }} out[t] = sum;"""
SCAN = "for (int d = 1; d < 64; d *= 2) { if (t >= d) a[t] += a[t - d]; __syncthreads(); }"
SORT = """for (int k = 2; k <= 64; k *= 2) {
        for (int j = k / 2; j; j /= 2)
            if (t < (t ^ j) && a[t] < a[t ^ j]) { int v = a[t]; a[t] = a[t ^ j]; a[t ^ j] = v; }
        __syncthreads();
    }"""
CONVERGING = """int left = t % 4;
    do { if (!t) *s = 0;
        __syncthreads(); if (left && left--) *s = 1; __syncthreads();
    } while (*s);"""


def test_a_report_in_full():
    source = """__global__ void flip(int *out) {
    __shared__ int tile[2][32];
    tile[threadIdx.y][threadIdx.x] = threadIdx.x;
    out[32 * threadIdx.y + threadIdx.x] = tile[1 - threadIdx.y][threadIdx.x];
}"""
    kernel = gpu2cpu_magic.compile(source, check=True).flip
    (found,) = launched(kernel, (1, (32, 2)), arrays()[2])
    assert str(found).split("\n") == [
        "<source>:3:5: error: thread (0,1,0) of block (0,0,0) writes tile[1][0], and thread (0,0,0) reads it,"
        " in no fixed order [race]",
        "    3 |     tile[threadIdx.y][threadIdx.x] = threadIdx.x;",
        "      |     ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~",
        "note: this happened 64 times",
        "note: the other thread's read is at <source>:4:43",
        "    4 |     out[32 * threadIdx.y + threadIdx.x] = tile[1 - threadIdx.y][threadIdx.x];",
        "      |                                           ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~",
        "note: put __syncthreads() between line 3 and line 4",
    ]
    data = json.loads(json.dumps(found.as_dict()))
    assert [data[key] for key in ("kind", "severity", "line", "column", "count")] == [
        "race",
        "error",
        3,
        5,
        64,
    ]
    assert data["accesses"][1] == {
        **{"action": "read", "array": "tile", "index": [1, 0]},
        **{"thread": [0, 0, 0], "block": [0, 0, 0], "line": 4},
    }


@pytest.mark.parametrize(
    ("blocks", "body", "cure"),
    [
        (1, TILES.format("", "__syncthreads();"), "put __syncthreads() between line 3 and line 4"),
        (1, TILES.format("__syncthreads();", ""), "starts too soon: put __syncthreads() after line 4"),
        (1, "for (int d = 64; d; d /= 2) if (t < d) a[t] += a[t + d];", "this loop has no barrier"),
        (1, SCAN, "read into a variable, then call"),
        (1, "if (!t) *s = a[5];\nout[t] = *s;", "between line 1 and line 2"),
        (1, "*s = 0;\natomicAdd(s, 1);", "between line 1 and line 2"),
        (1, "*s = a[t];\nout[t] = *s;", "give each thread an element of its own"),
        (1, "int old = out[a[t] % 8];\n\n\nout[a[t] % 8] = old + 1;", "atomicAdd"),
        (2, "if (i > *out) *out = i;", "atomicMax"),
        (2, "out[t] += i;", "should the subscript depend on blockIdx?"),
        (2, "if (!i) *out = 0; __syncthreads(); atomicAdd(out, 1);", "before the launch"),
        (2, "atomicAdd(b, 1); out[i] = *b;", "the value that the atomic returns"),
        (2, "a[i] = a[i + 1];", "write to a second array"),
        (2, "if (!t) { while (atomicCAS(b, 0, 1)) {}\n*out += 1;\natomicExch(b, 0); }", "__threadfence()"),
        (1, "if (t < 32) { a[t] += a[t + 2]; __syncwarp();\na[t] += a[t + 1]; }", "since Volta"),
        (1, "s[t] = t;\nif (!t) s[64] = 0;\nout[t] = s[t + 1];", "between line 2 and line 3"),
        (1, TILES.format("", ""), "between line 3 and line 4; the loop may also need one"),
        (1, "for (int d = 1; d < 64; d *= 2) a[2 * d * t % 256] += a[d];", "this loop has no barrier"),
        (1, SORT, "this loop has no barrier"),
        (1, "for (int j = t; j < 200; j += 64) a[j] = a[j + 1];", "write to a second array"),
        (2, "*b += 1;\nif (!t) *b += 2;", "atomicAdd"),
        (2, "if (*b) return; if (a[i] == 70) *b = 1;", "declare it volatile"),
        (2, "if (!t) *out = 0;\n*out += a[i];", "before the launch"),
        (2, "if (!t) *out = 0;\n*out += a[i];", "use atomicAdd"),
        (2, "*out = max(*out, a[i]);", "use atomicMax"),
        (2, "*out *= a[i];", "use atomicCAS in a loop"),
        (2, "atomicExch(out, *out + a[i]);", "use atomicAdd"),
        (2, "*out = atomicAdd(out, a[i]);", "do not assign that"),
        (2, "out[*b] = a[i];\n(*b)++;", "k = atomicAdd(count, 1)"),
        (1, "atomicAdd(b, 1);\nout[*b] = a[i];", "k = atomicAdd(count, 1)"),
        (2, "atomicAdd(b, a[i]); __syncthreads();\nif (!i) *b /= 128;", "total in a later kernel"),
        (1, "int v = a[t];\na[t] = a[63 - t];\na[63 - t] = v;", "let only one of each pair do it"),
        (2, "if (!t) *out = a[i];", "each block writes its own result"),
        (2, "for (int k = 0; k < 128; k++) out[k] += a[k];", "each thread runs this whole loop"),
        (2, "for (int k = i; k < 256; k += blockDim.x) out[k] += a[k];", "step by blockDim.x * gridDim.x"),
        (2, "for (int k = t; k < 256; k += blockDim.x) out[k] += a[i];", "use atomicAdd"),
        (2, "out[blockIdx.x * gridDim.x + t] += a[t];", "these threads get the same index"),
        (1, "__shared__ int v;\nv = a[t];\nout[t] = v;", "drop __shared__"),
        (1, "s[t] = t; __threadfence();\nout[t] = s[63 - t];", "makes no thread wait"),
        (1, "s[t] = t; __syncwarp();\nout[t] = s[63 - t];", "only for one warp"),
        (1, "atomicAdd(s, 1); __syncthreads();\nout[t] = *s;", "set it to 0"),
        (5, "if (i <= 256) out[i] = a[i];", "lets the limit itself through"),
        (5, "out[i] = 1;\nb[i] = a[i];", "`if (i < n)`"),
        (5, "s[i] = 1;", "should the subscript be threadIdx.x?"),
    ],
)
def test_one_mistake_is_one_report_with_its_cure(blocks, body, cure):
    (found,) = findings(body, blocks)
    assert any(cure in note for note in found.notes), found.notes


def test_threads_that_the_kernel_cannot_tell_apart_need_no_atomic():
    (found,) = findings("out[t] += a[t];", block=(32, 2))
    assert found.notes[-1].startswith("the kernel never uses threadIdx.y")


def test_a_barrier_for_a_function_goes_between_its_calls():
    before = """__device__ int swap(int *s, int t, int v) { s[t] = v; __syncthreads();
        return s[63 - t]; }"""
    (found,) = findings("\nint v = swap(s, t, t);\nout[t] = swap(s, t, v);", before=before)
    assert found.notes[-1] == "put __syncthreads() between line 3 and line 4"


def test_a_struct_that_is_copied_counts_once():
    (found,) = findings("((int4 *)out)[t / 2] = make_int4(i + 1, i + 1, i + 1, i + 1);")
    assert found.count == 32


def test_separate_mistakes_are_separate_reports_with_errors_first():
    found = findings("*b = a[5];\n*out += t;\nint v; a[64 + t] = v;")
    assert [(finding.severity, finding.kind, finding.line) for finding in found] == [
        ("error", "race", 2),
        ("error", "uninitialized", 3),
        ("warning", "race", 1),
    ]


def test_a_race_that_a_skipped_barrier_allows_is_the_barriers_error():
    (found,) = findings("if (t < 50) { s[t] = t;\n__syncthreads(); }\nout[t] = s[t % 50];")
    assert (found.kind, found.severity, found.line) == ("divergent-barrier", "error", 2)
    assert found.notes[0] == "so the read of s[0] on line 3 races with the write on line 1"


def test_a_race_that_makes_threads_skip_a_barrier_comes_first():
    found = findings(CONVERGING)[0]
    assert found.kind == "race"
    assert found.notes[-1].endswith("after line 4, before the loop is back at line 2")


def test_a_launch_that_needs_too_much_memory_is_stopped(monkeypatch):
    monkeypatch.setattr(checker, "memory_bytes", lambda: 1 << 16)
    found = launched(kernel_of("out[t] = a[t + 1];"), (1, 64), *arrays())
    assert [finding.kind for finding in found] == ["limit"]
