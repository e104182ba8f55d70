"""Projects as they are: CMake, Makefiles, and objects that other compilers make or link."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from gpu2cpu_magic.programs.build import toolkit
from gpu2cpu_magic.programs.build.nvcc_flags import read_nvcc_flags

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only nvcc can link on macOS")

PROJECT = Path(__file__).parent / "project"
PRINTED = f"hello\n{sum((2 * thread + 100) ** 2 for thread in range(4))}\n"


@pytest.fixture
def shell(command):
    """Runs a script in a copy of the project, after `eval "$(gpu2cpu toolkit)"`."""
    shutil.copytree(PROJECT, command.folder, dirs_exist_ok=True)
    exports = command("toolkit").stdout
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # It has cmake.

    def shell(script, files=None):
        return command("-ec", f'{exports}\nPATH="$PATH:{path}"\n{script}', program="sh", files=files)

    return shell


def test_cmake_builds_a_project_and_follows_its_headers(shell, command):
    built = shell("cmake -B build . && cmake --build build")
    assert built.returncode == 0, built.stderr
    assert "/usr/local/cuda" not in (command.folder / "build/CMakeCache.txt").read_text()
    ran = command("-f", "2", program="build/demo")  # It needs none of the toolkit's variables.
    assert (ran.returncode, ran.stdout, ran.stderr) == (3, PRINTED, "")
    rule = (command.folder / "build/CMakeFiles/kernels.dir/kernels.cu.o.d").read_text()
    assert "headers/offset.h" in rule and "gpu2cpu-" not in rule


def test_either_compiler_links_the_objects_of_both(shell):
    made = shell("""
        nvcc -dc -Iheaders maths.cu kernels.cu greeting.cu
        ar rcs libparts.a maths.o kernels.o greeting.o
        g++ -c -I"$CUDA_HOME/include" main.cpp
        nvcc -L. -lparts main.o -o by_nvcc
        nvcc -dlink libparts.a -o linked.o
        g++ main.o linked.o libparts.a -L"$CUDA_HOME/lib64" -lcudart -lcublas -Wl,--gc-sections -s -o by_gcc
        cp libparts.a libwhole.a && ar rs libwhole.a linked.o
        g++ main.o libwhole.a -lcudart -o by_archive""")
    assert (made.returncode, made.stderr) == (0, "")
    for program in ("by_nvcc", "by_gcc", "by_archive"):
        ran = shell(f"./{program} -f 2")
        assert (ran.returncode, ran.stdout, ran.stderr) == (3, PRINTED, "")
    assert "nvcc_dlink_is_needed" in shell("g++ main.o libparts.a -lcudart").stderr


def test_a_device_link_finds_what_no_file_defines(shell):
    failed = shell("nvcc -dc -Iheaders kernels.cu && nvcc -dlink kernels.o")
    assert failed.stderr.startswith("kernels.cu:3:")
    assert "`scaled(int)` is declared, but never defined" in failed.stderr


def test_linked_files_share_a_variable(shell):
    reader = """extern __constant__ int factor;
        void set_factor(int);
        __global__ void show() { printf("%d", factor); }
        int main() { set_factor(7), show<<<1, 1>>>(), cudaDeviceSynchronize(); }"""
    ran = shell("nvcc -lib -rdc=true maths.cu -o m.a && nvcc -rdc=true -run a.cu m.a", {"a.cu": reader})
    assert (ran.stdout, ran.stderr) == ("7", "")


@pytest.mark.parametrize("flags", ["-rdc=true -lcudadevrt", ""])
def test_a_kernel_launches_one_of_another_file(shell, flags):
    files = {
        "a.cu": '__global__ void child(int n) { printf("%d", n); }',
        "b.cu": """__global__ void child(int n);
        __global__ void parent() { child<<<1, 2>>>(7); }
        int main() { parent<<<1, 1>>>(), cudaDeviceSynchronize(); }""",
    }
    assert shell(f"nvcc {flags} -run a.cu b.cu", files).stdout == "77"


def test_linked_files_keep_their_private_names(shell):
    private = """const int N = {0};
        static __device__ int own();
        static __device__ int digit() {{ return own(); }}
        static __device__ int own() {{ return N + {0}; }}
        """
    files = {
        "a.cu": private.format(1) + "__device__ int theirs() { return digit(); }",
        "b.cu": private.format(3)
        + """__device__ int theirs();
        __global__ void show() { printf("%d%d", theirs(), digit()); }
        int main() { show<<<1, 1>>>(), cudaDeviceSynchronize(); }""",
    }
    assert shell("nvcc -rdc=true -run a.cu b.cu", files).stdout == "26"


@pytest.mark.parametrize("flag", ["-pie", "-no-pie"])
def test_a_crash_has_its_line_in_a_program_that_gcc_links(shell, flag):
    source = "int main() {\n  int *x;\n  cudaMalloc(&x, 4);\n  return *x;\n}"
    ran = shell(f"nvcc -c a.cu && g++ {flag} a.o -lcudart && ./a.out", {"a.cu": source})
    assert ran.stderr.startswith("a.cu:4:3: error: host code uses x, which is on the device")


def test_a_cpp_file_sees_cudas_keywords(shell):
    source = "__host__ __device__ int five() { return 5; }\nint main() { return five(); }"
    assert shell("nvcc -run a.cpp", {"a.cpp": source}).returncode == 5


def test_a_rule_names_the_headers_of_both_sides(shell):
    files = {
        "a.cu": '#ifdef __CUDA_ARCH__\n#include "d.h"\n#else\n#include "h x.h"\n#endif',
        "d.h": "",
        "h x.h": "",
    }
    rule = shell("nvcc -MM -MT out.o a.cu", files).stdout
    assert rule.startswith("out.o : a.cu \\\n    h\\ x.h \\\n") and rule.endswith("/d.h\n")


def test_a_toolkits_own_files_are_dropped(tmp_path):
    toolkit.prepare()
    (tmp_path / "flags.rsp").write_text(
        f'-isystem "{toolkit.folder()}/include" -I"my headers" -Xcompiler=-fPIE'
    )
    command = read_nvcc_flags(
        ["--options-file", str(tmp_path / "flags.rsp"), "/opt/libcudart_static.a", "a.o"]
    )
    settings = command.settings
    assert (command.files, settings.folders, settings.compiler_flags) == (["a.o"], ["my headers"], [])
