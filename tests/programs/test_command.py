"""The `gpu2cpu` command, as a shell runs it."""

import os
import signal
import subprocess
import sys

import pytest

from gpu2cpu_magic.programs.build.building import Settings
from gpu2cpu_magic.programs.build.nvcc_flags import read_nvcc_flags

HELLO = """// COMMENT
#include <stdio.h>
#define SAY(text) \\
    printf(text " %d\\n", 40 + 2)
__global__ void hello() { SAY("hello"); }
int main() { hello<<<1, 1>>>(); cudaDeviceSynchronize(); }
"""

PARTS = {
    "my headers/parts.h": """#pragma once
        #ifdef __cplusplus
        void scale_on_device(float *x, int n);
        extern "C"
        #endif
        float read_number(const char *name);""",
    "kernels.cuh": "static __global__ void scale(float *x) { x[threadIdx.x] *= FACTOR; }",
    "device part.cu": """#include "kernels.cuh"
        #include "parts.h"
        void scale_on_device(float *x, int n) { scale<<<1, n>>>(x); cudaDeviceSynchronize(); }""",
    "reader.c": """#include <stdio.h>
        #include <cuda_runtime.h>
        float read_number(const char *name) {
            float class = 0;
            fscanf(fopen(name, "r"), "%f", &class);
            return class + cudaDeviceSynchronize();
        }""",
    "main.cpp": """#include <cuda_runtime.h>
        #include <iostream>
        #include <parts.h>
        int main(int count, char **words) {
            float *x;
            cudaMallocManaged(&x, 8);
            x[0] = read_number(words[1]);
            std::cin >> x[1];
            scale_on_device(x, 2);
            std::cout << x[0] << ' ' << x[1] << ' ' << words[2] << '\\n';
            return count;
        }""",
    "number.txt": "1.5",
}


def test_several_files_with_arguments_and_input(command):
    words = [
        "run",
        "main.cpp",
        "-I",
        "my headers",
        "device part.cu",
        "-DFACTOR=4",
        "-DT=1",
        "-DN=2",
        "reader.c",
    ]
    ran = command(*words, "--", "number.txt", "$(echo a); -b", files=PARTS, stdin="2\n")
    assert (ran.returncode, ran.stdout, ran.stderr) == (3, "6 8 $(echo a); -b\n", "")


def test_nvcc_builds_objects_and_a_program_that_outlives_its_sources(command):
    flags = ["-O3", "-arch=sm_75", "-gencode", "arch=compute_80,code=sm_80", "-I", "my headers", "-DFACTOR=2"]
    assert command("nvcc", "-c", *flags, "device part.cu", "reader.c", files=PARTS).stderr == ""
    assert (
        command(
            "nvcc", *flags, "main.cpp", "device part.o", "reader.o", "-o", "a b", "-lcudart", "-lm"
        ).stderr
        == ""
    )
    for name in ("kernels.cuh", "device part.cu", "device part.o"):
        (command.folder / name).unlink()
    ran = command("number.txt", "--help", program="./a b", stdin="5")
    assert (ran.returncode, ran.stdout, ran.stderr) == (3, "3 10 --help\n", "")


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + HELLO.replace("\n", "\r\n").encode(),
        HELLO.encode().replace(b"COMMENT", "café".encode("latin-1") + "向量加法".encode("gbk")),
    ],
    ids=["mark and CRLF", "Latin-1 and GBK"],
)
def test_a_file_may_be_saved_in_any_way(command, content):
    ran = command("run", 'it\'s "é".cu', files={'it\'s "é".cu': content})
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "hello 42\n", "")


LINKED = {
    "shared.h": """#pragma once
        typedef struct Pair { int a, b; } Pair;
        const int BASE = 10;
        inline __device__ int first(Pair pair) { return pair.a; }
        extern __constant__ int offset;
        __device__ int join(Pair pair);""",
    "join.cu": """#include "shared.h"
        #define DIGIT 9
        typedef int number;
        __constant__ int offset;
        __device__ int join(Pair pair) { return first(pair) * BASE + pair.b + offset; }""",
    "main.cu": """#include "shared.h"
        #ifndef DIGIT
        #define DIGIT 2
        #endif
        typedef float number;
        __global__ void show() { Pair pair = {4, DIGIT}; printf("%d\\n", (TYPE)join(pair)); }
        int main() {
            int hundred = 100;
            cudaMemcpyToSymbol(offset, &hundred, 4), show<<<1, 1>>>(), cudaDeviceSynchronize();
        }""",
}


def test_device_code_is_linked_across_files(command):
    ran = command("nvcc", "-rdc=true", "-run", "join.cu", "main.cu", "-DTYPE=int", files=LINKED)
    assert (ran.stdout, ran.stderr) == ("142\n", "")
    assert "define differently" in command("run", "join.cu", "main.cu", "-DTYPE=number").stderr
    assert "in one command" in command("nvcc", "-c", "main.cu", "-DTYPE=int").stderr


def test_our_error_makes_the_status_1(command):
    ran = command("run", "a.CU", files={"a.CU": HELLO.replace("<<<1,", "<<<0,")})
    assert (ran.returncode, ran.stdout) == (1, "")
    assert ran.stderr.startswith("a.CU:6:14: error: hello did not run: gridDim.x is 0")


def test_a_kernel_needs_no_compiler_but_a_program_does(command):
    ran = command("run", "a.cu", files={"a.cu": HELLO}, CXX="no-such-compiler")
    assert ran.returncode == 1 and "CXX names `no-such-compiler`" in ran.stderr and "to get one" in ran.stderr
    ran = command("passes", "a.cu", "--block", "32", CXX="no-such-compiler")
    assert (
        ran.returncode == 0
        and "hello, for blocks of 32 threads" in ran.stdout
        and "== vectorise" in ran.stdout
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "absent.cu"], "cannot read `absent.cu`"),
        (["run", "notes.txt"], "cannot tell what `notes.txt` is"),
        (["run", "empty.cu"], "no `main`"),
        (["run", "empty.cu", "-O3"], "does not take -O3"),
        (["nvcc", "empty.cu", "-o", "empty.cu"], "would overwrite"),
    ],
)
def test_a_bad_command_is_explained(command, words, message):
    ran = command(*words, files={"empty.cu": "", "notes.txt": ""})
    assert ran.returncode in (1, 2) and message in ran.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_program_ends_with_the_command(tmp_path, number):
    (tmp_path / "a.cu").write_text('int main() { puts("started"); for (;;) {} }')
    words = [sys.executable, "-m", "gpu2cpu_magic", "run", tmp_path / "a.cu"]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as process:
        assert process.stdout.readline() == b"started\n"
        process.send_signal(number)
        assert process.communicate(timeout=60)[0] == b""  # The pipe closes only when the program is gone.
    assert os.listdir(tmp_path) == ["a.cu"]


def test_nvcc_flags():
    line = "-o=x a.cu -DA=1,2 -D B,C -UC -I i,j --std c++14 -Xcompiler -fopenmp,-Wall -G"
    command = read_nvcc_flags([*line.split(), "--fmad=false", "-lcublas", "-lz"])
    settings = command.settings
    assert (command.output, command.files, settings.defines) == ("x", ["a.cu"], ["A=1,2", "B"])
    assert (settings.folders, settings.standard, settings.fuse_multiply_add) == (["i", "j"], "gnu++14", False)
    assert (settings.compiler_flags, settings.linker_flags) == (["-fopenmp", "-Wall"], ["-lz"])


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("-ptx", "not supported"),
        ("-acrh=sm_75", "did you mean -arch"),
        ("-o", "needs a value"),
        ("@absent.rsp", "cannot read the options file"),
        ("-fsanitize=address", "build without it"),
    ],
)
def test_a_bad_nvcc_flag(flag, message):
    with pytest.raises(ValueError, match=message):
        read_nvcc_flags([flag])


def test_a_makefiles_flags_do_not_reach_the_hosts_compiler():
    line = "-MMD -MP -MF a.d -lto -Wmissing-launch-bounds --Ofast-compile max -Xcompiler -static a.cu"
    command = read_nvcc_flags(line.split())
    assert (command.files, command.settings) == (["a.cu"], Settings())


def test_device_code_sees_the_hosts_macros(command):
    check = "#if !_OPENMP || !(__x86_64__ || __aarch64__)\n#error\n#endif\n"
    ran = command("nvcc", "-run", "-Xcompiler", "-fopenmp", "a.cu", files={"a.cu": check + HELLO})
    assert (ran.stdout, ran.stderr) == ("hello 42\n", "")


def test_emit_and_devices(command):
    files = {"a.cu": "#include <vector>\n__global__ void k(int *x) { *x = N; }\nint main() {}"}
    ran = command("emit", "a.cu", "--to", "opencl", "-DN=3", files=files)
    assert ran.returncode == 0 and "__kernel void k(__global int *x) {\n    *x = 3;\n}\n" in ran.stdout
    assert command("emit", "a.cu", "--to", "metal").returncode == 2
    assert command("devices").stdout.startswith("cpu       CPU (")


LAUNCHES_AS_IT_ENDS = r"""#include <cstdio>
__global__ void flip(float *x) {
    __shared__ float s[64];
    s[threadIdx.x] = x[threadIdx.x] + threadIdx.x;
    __syncthreads();
    x[threadIdx.x] = s[blockDim.x - 1 - threadIdx.x];
}
struct Owner {
    float *x;
    ~Owner() {
        flip<<<1, 64>>>(x);
        cudaDeviceSynchronize();
        printf("%g\n", x[63]);
        cudaFree(x);
    }
} owner;
int main() {
    cudaMallocManaged(&owner.x, 256);
    cudaMemset(owner.x, 0, 256);
    flip<<<1, 32>>>(owner.x);
}
"""


def test_a_destructor_may_launch_what_has_yet_to_be_compiled(command, tmp_path):
    """The first run fills the cache with our own routines, so that the second starts LLVM only in `main`."""
    settings = {"GPU2CPU_CACHE_DIR": str(tmp_path / "cache"), "MALLOC_PERTURB_": "165"}
    files = {"hello.cu": HELLO, "late.cu": LAUNCHES_AS_IT_ENDS}
    assert command("run", "hello.cu", files=files, **settings).stdout == "hello 42\n"
    ran = command("run", "late.cu", **settings)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "31\n", "")
