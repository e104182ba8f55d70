"""What NVRTC and nvcc are given, and what is made of their answers. None of this needs a GPU."""

import shutil
import struct
import subprocess
from signal import SIGABRT, SIGSEGV

import numpy as np
import pytest

import gpu2cpu_magic
from gpu2cpu_magic import CompileError, frontend
from gpu2cpu_magic.programs.build.building import Input
from gpu2cpu_magic.programs.build.nvcc_flags import read_nvcc_flags
from gpu2cpu_magic.programs.parent import on_gpu
from gpu2cpu_magic.programs.parent.on_gpu import NativeProgram
from gpu2cpu_magic.programs.parent.running import Relay
from gpu2cpu_magic.runtime.arguments.binding import Binder
from gpu2cpu_magic.runtime.arguments.memory import bytes_at
from gpu2cpu_magic.runtime.devices import nvrtc
from gpu2cpu_magic.runtime.devices.ptx import ptx_of
from gpu2cpu_magic.runtime.devices.signatures import as_bytes, describing, signature_from

pytestmark = pytest.mark.usefixtures("needs_nvrtc")

WITH_HOST_CODE = """#include <cuda_runtime.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <iostream>
#include <vector>
#include "shapes.h"
using namespace std;
static vector<float> results;
void report(const vector<float> &all) {
#define LATE 3
    cout << all.size() << endl;
}
extern "C" void launch() { puts("host"); }
__constant__ float scale;
extern "C" __global__ void k(Box box, uint8_t *bytes, float *out) {
    assert(box.width < INT_MAX);
    float most = __shfl_down(-INFINITY, LATE) + __ballot(bytes[0]) + FLT_MAX + NAN + SIDES;
    out[0] = std::sqrt(most * M_PI) * scale + area(box) + OFFSET + sqrt(box.width) + pow(2, 3);
    printf("%f\\n", most);
}
int main() { k<<<1, 1>>>({1, 2}, nullptr, nullptr); }
"""
SHAPES = """#pragma once
#include <string>
const int SIDES = 4;
struct Box { int width, height; };
struct Label { std::string text; };
__host__ __device__ inline int area(Box box) { return box.width * box.height; }
"""


def compiled(text, *names, **settings):
    code = frontend.load(text, **settings).device_text
    return nvrtc.compile_text(code, names or code.kernels, 75)


def test_host_code_and_the_systems_headers_are_left_out():
    output = compiled(WITH_HOST_CODE, "k", "&scale", headers={"shapes.h": SHAPES}, defines=["OFFSET=1"])
    assert output.symbols == {"k": b"k", "&scale": b"scale"}
    assert "shfl.sync.down" in output.ptx and "vprintf" in output.ptx


def test_host_code_that_stands_close_to_device_code_is_left_out():
    source = """#include <cooperative_groups.h>
        #include <iostream>
        #include <limits>
        #ifdef __DRIVER_TYPES_H__
        static const char *name_of(cudaError_t error) { return cudaGetErrorName(error); }
        #endif
        #if __CUDA_ARCH__ < 800
        namespace card { __device__ int generation() { return 7; } }
        #elif !defined(__linux__)
        #error
        #endif
        namespace card {}
        using namespace card;
        __managed__ float least = 1;
        int cells = 100;
        const float step = 1.0f / cells;
        const float side = 1.5f;
        const float area = side * side;
        class Matrix {
        public:
            float *data;
            float (*scaling)(float);
            Matrix(int n) : data(nullptr) { cudaMalloc(&data, n); }
            void print(std::ostream &out) const { out << *data; }
            __device__ float &at(uint64_t i) { return data[i]; }
        };
        __global__ void k(Matrix m, float step) {
            m.at(generation()) = area * step;
            least = std::numeric_limits<float>::lowest();
        }"""
    code = frontend.load(source).device_text
    output = nvrtc.compile_text(code, (describing("k"), *(f"&{name}" for name in code.variables)), 75)
    assert output.symbols["&least"] == b"least"
    assert [parameter.type.size for parameter in signature_from(output.symbols[describing("k")])] == [16, 4]
    assert "0f40100000" in output.ptx and "+28]" in output.ptx  # 2.25, and the eighth float.


def test_an_error_is_on_the_users_own_line():
    with pytest.raises(CompileError) as caught:
        compiled(WITH_HOST_CODE, headers={"shapes.h": SHAPES.replace("box.height;", "box.depth;")})
    places = [(error.span.source.name, error.line, error.kind) for error in caught.value.diagnostics]
    assert places == [("shapes.h", 6, "nvrtc"), ("<cell>", 19, "nvrtc")]


def test_code_that_our_front_end_refuses_tells_its_parameters():
    source = """#include <cooperative_groups.h>
        #include <cuda_fp16.h>
        namespace cg = cooperative_groups;
        struct Pair { double a, b; __device__ double sum() const { return a + b; } };
        template <class T, int N> __global__ void fill(const T *in, half *out, Pair pair, size_t n, bool b) {
            out[cg::this_thread_block().thread_rank()] = __float2half(in[N] + pair.sum());
        }"""
    name = describing("fill<float, 2>")
    signature = signature_from(compiled(source, name).symbols[name])
    assert [parameter.spelling.rpartition("argument")[0] for parameter in signature] == [
        *("const f32 *", "void *", "bytes16 ", "u64 ", "bool "),
    ]
    for pair in np.array([1.0, 2.0]), np.array((1.0, 2.0), "f8,f8")[()], struct.pack("dd", 1, 2):
        bound = Binder("fill", signature[2:3], ()).bind([as_bytes(signature[2], pair)])
        assert bytes_at(*bound.values).view(np.float64).tolist() == [1, 2]
    with pytest.raises(TypeError, match="`argument3` takes 16 bytes"):
        as_bytes(signature[2], (1.0, 2.0))


def test_ptx_has_one_kernel_with_its_lines_and_its_resources():
    module = gpu2cpu_magic.compile("""__global__ void other(int *x) { atomicAdd(x, 1); }
        __global__ void k(float *x) {
            __shared__ float tile[100];
            tile[threadIdx.x] = x[threadIdx.x];
            __syncthreads();
            x[threadIdx.x] = tile[99 - threadIdx.x];
        }""")
    ptx = ptx_of(module._unit.device_text, "k")
    lines = {line.text.split()[0]: line.span and line.span.line for line in ptx.lines}
    assert (lines["st.shared.f32"], lines["bar.sync"], lines["st.global.f32"]) == (4, 5, 6)
    assert not any("atom" in line.text or "gpu2cpu" in line.text for line in ptx.lines)
    assert ptx.resources["bytes of shared memory"] == 400 and 0 < ptx.resources["registers per thread"] < 32


needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")


@needs_nvcc
def test_a_launch_that_fails_is_reported_unless_the_program_asks(tmp_path, capsys):
    """It fails for its shape on a GPU, and for want of a driver elsewhere."""
    source = """#include <cstdio>
        #include <cstdlib>
        __global__ void k() {}
        int main(int, char **words) {
            k<<<1, 2000>>>();
            puts(GREETING);
            if (*words[1] == 'a') return cudaGetLastError() ? 7 : 8;
            if (*words[1] == 'e') exit(0);
            if (*words[1] == 'r') cudaDeviceReset();
        }"""
    settings = read_nvcc_flags(['-DGREETING="a,b"', "-arch=sm_35", "--use_fast_math", "-O2"]).settings
    program = NativeProgram([Input("<cell>", source)], settings, tmp_path, 75)
    assert program.run(["program", "asks"], Relay()) == (7, [])
    for ending in "exits", "resets", "is done":
        status, (error,) = program.run(["program", ending], Relay())
        assert status == 0 and error.message.startswith("a launch failed: ")
    assert capsys.readouterr().out == "a,b\n" * 4


@needs_nvcc
def test_what_a_program_printed_survives_its_crash(tmp_path, capsys):
    source = """#include <cassert>
        #include <cstdio>
        #include <sys/resource.h>
        int deeper(volatile char *above) { volatile char own[4096] = {*above}; return deeper(own) + *own; }
        int main(int, char **words) {
            rlimit stack = {8 << 20, 8 << 20};  // With no limit, it would take all the machine's memory.
            setrlimit(RLIMIT_STACK, &stack);
            printf("a line\\nand a part");
            if (*words[1] == 'n') *(volatile int *)0 = 1;
            if (*words[1] == 's') deeper(words[1]);
            assert(false);
        }"""
    program = NativeProgram([Input("<cell>", source)], read_nvcc_flags([]).settings, tmp_path, 75)
    for crash, signal in ("null", SIGSEGV), ("stack", SIGSEGV), ("assert", SIGABRT):
        status, (error,) = program.run(["program", crash], Relay())
        assert (status, error.kind) == (-signal, "signal")
        assert capsys.readouterr().out.startswith("a line\nand a part")


@needs_nvcc
def test_a_program_gets_the_libraries_that_it_includes_and_its_cards_own_features(tmp_path, capsys):
    """The library is a small one of our own, as NVIDIA's may not be installed."""
    (tmp_path / "cublas_api.h").write_text('extern "C" int answer();')
    (tmp_path / "answer.c").write_text("int answer() { return 42; }")
    subprocess.run(["gcc", "-shared", "-fPIC", "answer.c", "-o", "libcublas.so"], cwd=tmp_path, check=True)
    (tmp_path / "main.cu").write_text("""#include "helpers.h"
        #if 0
        #include <cufft.h>
        #endif
        __global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }
        int main() { return answer(); }""")
    settings = read_nvcc_flags([f"-I{tmp_path}", f"-L{tmp_path}", "-arch=sm_90a"]).settings
    settings.headers = {"helpers.h": "#include <cublas_api.h>"}
    files = [Input(str(tmp_path / "main.cu")), Input("<cell>", "int unused;")]
    assert NativeProgram(files, settings, tmp_path, 90).run(["program"], Relay()) == (42, [])


@pytest.mark.parametrize(
    ("flags", "card", "wanted"),
    [
        ("-arch sm_90a", 90, "90a"),
        ("-gencode arch=compute_80,code=sm_80 -gencode=arch=compute_90a,code=sm_90a", 90, "90a"),
        ("--gpu-architecture=sm_100f", 103, "100f"),
        ("-arch=sm_90a", 75, "75"),
        ("-arch=sm_100f", 120, "120"),
        ("-arch=sm_80", 90, "90"),
    ],
)
def test_an_architectures_suffix_is_kept_for_the_cards_that_have_it(flags, card, wanted):
    assert on_gpu._generation(card, read_nvcc_flags(flags.split()).settings) == wanted


def test_relaxed_constexpr_is_kept_in_either_spelling():
    for flag in "--expt-relaxed-constexpr", "-expt-relaxed-constexpr":
        assert read_nvcc_flags([flag]).settings.gpu_flags == ["-expt-relaxed-constexpr"]


@needs_nvcc
def test_nvccs_errors_have_the_cells_lines(tmp_path):
    with pytest.raises(CompileError, match=r"<cell>:2:1: error: .*oops.*\[nvcc\]"):
        NativeProgram(
            [Input("<cell>", "\nint main() { oops(); }")], read_nvcc_flags([]).settings, tmp_path, 75
        )
