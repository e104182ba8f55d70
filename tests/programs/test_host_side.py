"""What the host's compiler is given: stand-ins for CUDA's headers, and stubs for kernels."""

import re
import subprocess

import pytest

from gpu2cpu_magic.frontend import library
from gpu2cpu_magic.frontend.text.cuda_headers import HEADERS, RUNTIME_GUARDS, macros_of
from gpu2cpu_magic.frontend.text.preprocessor import Preprocessor
from gpu2cpu_magic.frontend.text.tokens import source_of
from gpu2cpu_magic.programs.build import headers, runtime_library, toolchain
from gpu2cpu_magic.programs.parent.endings import Ledger
from gpu2cpu_magic.programs.parent.running import Relay, WorkerProcess
from gpu2cpu_magic.system import predefined_macros

GUARDS = {*RUNTIME_GUARDS, *(guard for header in HEADERS.values() for guard in header.guards)}


def macros_on_host(text, folder):
    headers.write_stand_ins(folder)
    flags = ["-E", "-dM", "-x", "c++", "-D__CUDACC__", f"-I{toolchain.INCLUDE}", f"-I{folder}", "-"]
    text = f"#include <cuda_runtime.h>\n{text}"
    listed = subprocess.run(
        [*toolchain.compiler(), *flags], input=text, capture_output=True, text=True, check=True
    )
    return dict(re.findall(r"#define (\w+) ?(.*)", listed.stdout))


@pytest.mark.parametrize("header", HEADERS)
def test_host_and_device_see_the_same_guards(header, tmp_path):
    text, device = f"#include <{header}>\n", Preprocessor(library.macros())
    device.run(source_of("main.cu", text))
    wanted = {*RUNTIME_GUARDS, *(name for name, value in macros_of(header).items() if value == "")}
    assert GUARDS & macros_on_host(text, tmp_path).keys() == wanted
    assert GUARDS & device.macros.keys() == wanted


@pytest.mark.parametrize(
    ("header", "version"),
    [("curand.h", "CURAND_VERSION"), ("cublas_v2.h", "CUBLAS_VERSION"), ("cufft.h", "CUFFT_VERSION")],
)
def test_a_librarys_header_gives_its_version(header, version, tmp_path):
    host, wanted = macros_on_host(f"#include <{header}>\n", tmp_path), macros_of(header)
    assert version in wanted
    assert {name: host[name] for name in wanted} == {name: str(value) for name, value in wanted.items()}


def test_the_systems_macros_are_those_of_the_hosts_compiler(tmp_path):
    host = macros_on_host("", tmp_path)
    for name, value in predefined_macros().items():
        assert host.get(host[name], host[name]) == str(value), name


def test_headers_bring_in_what_nvidias_do(run_program):
    ran = run_program("""
        #include <cuda.h>
        #include <curand.h>
        #include <mma.h>
        static const char *owner(cudaError_t) { return "runtime"; }
        #if defined CURAND_H_ && defined __CUDA_FP16_H__
        static const char *owner(curandStatus_t) { return "random"; }
        __global__ void show(half x, nv_bfloat16 y) { printf("%g\\n", float(x) + float(y)); }
        #endif
        int main() {
            uint8_t room;
            printf("%s %s %d\\n", owner(cudaSuccess), owner(CURAND_STATUS_SUCCESS), *new (&room) uint8_t(7));
            show<<<1, 1>>>(__float2half(1.5f), __float2bfloat16(2));
            cudaDeviceSynchronize();
        }""")
    assert (ran.stdout, ran.errors, ran.warnings) == ("runtime random 7\n3.5\n", [], [])


def test_a_kernel_template_takes_parameters_of_every_kind(run_program):
    ran = run_program("""
        union Word { unsigned long long whole; unsigned halves[2]; };
        struct Opaque;
        enum class Step : char { Three = 3 };
        struct Odd { int value; int operator&() const { return 0; } };
        template <int Times>
        __global__ void sum(Word *one, const volatile Word *other, Word copy, Word (*rows)[2], Word **list,
                            Opaque *opaque, void *any, cudaStream_t stream, Step step, Odd odd) {
            int total = one->whole + other->whole + copy.whole + rows[0][1].whole + (int)step + odd.value;
            printf("%d\\n", Times * total);
        }
        __global__ void plain(Odd odd) { printf("%d\\n", odd.value); }
        int main() {
            Word *words;
            cudaMallocManaged(&words, 2 * sizeof(Word));
            words[0].whole = 10, words[1].whole = 200;
            sum<2><<<1, 1>>>(words, words, *words, (Word (*)[2])words, 0, 0, 0, 0, Step::Three, {4000});
            plain<<<1, 1>>>({5});
            cudaDeviceSynchronize();
        }""")
    assert (ran.stdout, ran.errors, ran.warnings) == ("8466\n5\n", [], [])


@pytest.mark.parametrize(
    ("culprit", "encoding", "main"),
    [
        ("main.cu", "utf-16", "main.cu"),
        ("main.cu", "utf-16-be", "main.cu"),
        ("util.h", "utf-16", "main.cu"),
        ("util.h", "utf-16", "main.cpp"),
    ],
)
def test_a_file_in_utf_16_is_called_that(command, culprit, encoding, main):
    files = {main: '#include "util.h"\r\nint main() { return none; }\r\n', "util.h": "int none;\r\n"}
    ran = command("run", main, files=files | {culprit: files[culprit].encode(encoding)})
    assert ran.returncode == 1
    assert f"{culprit}` is saved as UTF-16" in ran.stderr and "save it as UTF-8" in ran.stderr


def test_each_file_of_the_runtime_is_in_one_part():
    listed = [f"{name}.cpp" for part in runtime_library.PARTS.values() for name in part.files.split()]
    listed.append("embedding.cpp")  # Only a native program has it.
    assert sorted(listed) == sorted(
        str(file.relative_to(toolchain.HOST)) for file in toolchain.HOST.rglob("*.cpp")
    )


@pytest.mark.parametrize("part", [part for part in runtime_library.PARTS if part != "core"])
def test_each_function_of_a_part_brings_that_part_in(part):
    files = runtime_library.PARTS[part].files.split()
    source = "".join((toolchain.HOST / f"{name}.cpp").read_text() for name in files)
    source += runtime_library.PARTS[part].generated()
    names = re.findall(
        r"^\w[\w *]+?(?:gpu2cpu::)?\b((?:cuda|cublas|cufft|register_|submit_|share_|refuse_in_)\w+)\(",
        source,
        re.MULTILINE,
    )
    assert names
    for name in names:
        called = runtime_library.parts_called_by(name.encode())
        assert part in called, name
        assert {other.partition("_")[0] for other in called} == {"core", part.partition("_")[0]}, name


@pytest.mark.parametrize(
    ("source", "is_checked", "is_watched"),
    [
        ("int main() { int *x; cudaMalloc(&x, 4); }", False, False),
        ("int main() { int *x; cudaMalloc(&x, 4); }", True, True),
        ("int main() { int *x; cudaMallocHost(&x, 4); }", False, True),
        ("__managed__ int x; int main() { return x; }", False, True),
    ],
)
def test_a_program_gets_only_the_parts_of_the_runtime_that_it_needs(build, source, is_checked, is_watched):
    runtime = build(source, is_checked)[0].runtime
    assert (b"gpu2cpu_note_launch" in runtime) == is_watched
    assert b"cudaGraphLaunch" not in runtime


def test_a_library_from_another_compiler_may_call_any_part_of_the_runtime(command):
    (command.folder / "lib.c").write_text(
        "int cudaGraphCreate(void **, unsigned); int make(void) { void *g; return cudaGraphCreate(&g, 0); }"
    )
    subprocess.run([*toolchain.compiler(), "-x", "c", "-fPIC", "-c", "lib.c"], cwd=command.folder, check=True)
    subprocess.run(["ar", "rc", "libmake.a", "lib.o"], cwd=command.folder, check=True)
    files = {"main.cu": 'extern "C" int make(); int main() { printf("%d", make()); }'}
    assert command("nvcc", "main.cu", "-L.", "-lmake", "--run", files=files).stdout == "0"


@pytest.mark.parametrize(("arguments", "no_alias"), [("a, a + 1, b", True), ("a, b, b + 1", False)])
def test_pointers_into_one_allocation_alias_only_if_one_is_written(build, arguments, no_alias):
    source = f"""
    __global__ void add(const int *x, const int *y, int *sum) {{ *sum = *x + *y; }}
    int main() {{
        int *a, *b;
        cudaMalloc(&a, 8), cudaMalloc(&b, 8);
        add<<<1, 1>>>({arguments});
    }}"""
    worker = WorkerProcess(is_relayed=True)
    worker.load(build(source)[0], ["main"])
    assert worker.watch(Ledger(print), Relay()) == 0
    assert [launch.no_alias for launch in worker.latest_launches.values()] == [no_alias]


def test_a_kernel_may_be_defined_outside_its_namespace(run_program):
    ran = run_program("""#include <cstdio>
        namespace a::b { __global__ void show(int); template <int N> __global__ void fixed(); }
        __global__ void a::b::show(int x) { printf("%d", x); }
        namespace a { template <int N> __global__ void b::fixed() { printf("%d", N); } }
        int main() { a::b::show<<<1, 1>>>(4), a::b::fixed<2><<<1, 1>>>(), cudaDeviceSynchronize(); }""")
    assert (ran.stdout, ran.errors) == ("42\n", [])
