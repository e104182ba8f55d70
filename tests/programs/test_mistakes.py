"""What a CPU would hide fails as on a GPU, with a message on the user's line."""

import signal
from pathlib import Path

import pytest

from gpu2cpu_magic import CompileError

NEED_NO_CHECKER = ("bounds", "device", "freed", "host", "launch")
FILL = "__global__ void fill(int *x, int at) { x[at] = 1; }\n"


def program(body, before=FILL):
    """The body starts on line 3."""
    return before + "int main() { int *d; cudaMalloc(&d, 16);\n" + body + "\n}\n"


@pytest.mark.parametrize(
    "path",
    [path for kind in NEED_NO_CHECKER for path in sorted(Path(__file__).parent.glob(f"faults/{kind}_*.cu"))],
    ids=lambda path: path.stem,
)
def test_a_fault_is_reported_on_its_line(run_program, path):
    lines = path.read_text().splitlines()
    error = run_program(path.read_text()).errors[0]
    assert error.kind == lines[0].removeprefix("// expect: ")
    assert "// <- here" in lines[error.span.line - 1] or "d_out[5]" in error.span.text


def test_an_error_that_is_fetched_is_the_programs_business(run_program):
    ran = run_program(
        program("""fill<<<0, 1>>>(d, 0); cudaGetLastError();
        if (cudaMemset(d, 0, 17)) puts("refused");""")
    )
    assert (ran.status, ran.stdout, ran.errors, ran.warnings) == (0, "refused\n", [], [])


def test_it_is_explained_if_the_program_then_fails(run_program):
    ran = run_program(program("if (cudaMemset(d + 1, 0, 16)) exit(3);"))
    assert ran.status == 3
    assert ran.error.message == "cudaMemset writes 16 bytes from byte 4, but d has 16"


def test_synchronising_does_not_fetch_a_bad_shape(run_program):
    ran = run_program(
        program("for (int i = 0; i < 99; i++) fill<<<1, 2048>>>(d, 0);\nreturn cudaDeviceSynchronize();")
    )
    assert (ran.status, ran.error.span.line) == (0, 3)
    assert ran.error.message == "fill did not run: blockDim.x is 2048, but must be from 1 to 1024"


def test_a_kernel_that_is_called_like_a_function(run_program):
    ran = run_program(program("fill(d, 0);"))
    assert ran.error.message == "fill did not run: it was called without <<<grid, block>>>"
    assert (ran.error.span.line, ran.error.span.text) == (3, "fill")


def test_a_copy_past_a_host_array_stops_at_its_end(run_program):
    ran = run_program(
        program("""int from[2] = {7, 8}, to[1]; cudaMemset(d, 0, 16);
        int first = cudaMemcpy(d, from, 16, cudaMemcpyHostToDevice);
        int second = cudaMemcpy(to, d + 1, 12, cudaMemcpyDeviceToHost);
        printf("%d %d %d", first, second, to[0]);""")
    )
    assert (ran.status, ran.stdout, ran.error.span.line) == (0, "0 0 8\n", 5)
    assert ran.error.message == "cudaMemcpy writes 12 bytes, but the host's array has room for 4"
    assert [warning.message for warning in ran.warnings] == [
        "cudaMemcpy reads 16 bytes, but the host's array has room for 8"
    ]


def test_a_copy_in_the_wrong_direction(run_program):
    error = run_program(program("int h; cudaMemcpy(&h, d, 4, cudaMemcpyHostToDevice);")).error
    assert error.message == "cudaMemcpy says host to device, but its pointers go from device to host"


def test_main_starts_with_memory_that_python_has_not_used(run_program):
    ran = run_program("""int main() {
        int dirty = 0;
        for (int bytes = 64; bytes < 1 << 23; bytes *= 2) {
            char *volatile array = (char *)malloc(bytes);
            for (int i = 0; i < bytes; i++) dirty += array[i] != 0;
        }
        printf("%d", dirty);
    }""")
    assert ran.stdout == "0\n"


def test_a_signal_wakes_the_program(run_program):
    ran = run_program("""#include <signal.h>
        #include <unistd.h>
        int main() { signal(SIGALRM, [](int) {}), ualarm(200000, 0); return sleep(20) > 0 ? 7 : 0; }""")
    assert ran.status == 7


def test_only_a_far_write_sticks(run_program):
    ran = run_program(
        program("""fill<<<1, 1>>>(d, 4); printf("%d ", cudaDeviceSynchronize());
        fill<<<1, 1>>>(d, 1 << 28); printf("%d", cudaDeviceSynchronize());""")
    )
    assert ran.stdout == "0 700\n"
    assert "writes x[4], but x has 4 elements" in ran.error.message


def test_a_host_pointer_inside_a_struct(run_program):
    kernel = "struct Box { int *p; }; __global__ void get(Box box, int *out) { *out = *box.p; }\n"
    error = run_program(program("int mine = 1; get<<<1, 1>>>({&mine}, d);", kernel)).error
    assert (error.kind, error.notes[1:]) == (
        "host-pointer",
        ("the kernel is `get`, and the launch is at main.cu:3:15",),
    )


def test_a_stored_pointer_keeps_its_allocations_bounds(run_program):
    kernel = "struct Box { int *p; }; __global__ void put(Box box) { box.p[4] = 1; }\n"
    assert (
        "writes d[4], but d has 4 elements"
        in run_program(program("put<<<1, 1>>>({d});", kernel)).error.message
    )


def test_a_kernels_output_waits_for_the_host(run_program):
    kernel = '__global__ void say(int n) { printf("device %d\\n", n); }\n'
    ran = run_program(
        program('say<<<1, 1>>>(1); puts("host"); cudaDeviceSynchronize(); say<<<1, 1>>>(2);', kernel)
    )
    assert ran.stdout == "host\ndevice 1\ndevice 2\n"
    assert ["without waiting" in warning.message for warning in ran.warnings] == [True]


def test_a_pointer_prints_alike_on_both_sides(run_program):
    kernel = '__global__ void say(int *x) { printf("%*d%% %p\\n", 2, 1, x); }\n'
    ran = run_program(program('printf(" 1%% %p\\n", d); say<<<1, 1>>>(d); cudaDeviceSynchronize();', kernel))
    host, device = ran.stdout.splitlines()
    assert host == device


def test_removed_names_work_with_a_warning(run_program):
    ran = run_program(
        program(
            "cudaDeviceProp p; cudaGetDeviceProperties(&p, 0);\n"
            "return !p.clockRate + cudaThreadSynchronize();"
        )
    )
    assert ran.status == 0
    assert {(warning.span.text, warning.span.line) for warning in ran.warnings} == {
        ("clockRate", 4),
        ("cudaThreadSynchronize", 4),
    }


def test_a_missing_return_does_not_crash(run_program):
    ran = run_program(program("greet(); greet();", 'int greet() { puts("hello"); }\n'))
    assert (ran.status, ran.stdout, ran.warnings[0].span.line) == (0, "hello\nhello\n", 1)


@pytest.mark.parametrize(
    ("body", "number", "words"),
    [
        ("*(volatile int *)0 = 1;", signal.SIGSEGV, "null pointer"),
        ("volatile int zero = 0; if (zero == 0) raise(SIGFPE);", signal.SIGFPE, "divided an integer by zero"),
        ("throw 1;", signal.SIGABRT, "uncaught exception"),
        ("volatile char large[1 << 29]; large[0] = 1; return large[1];", signal.SIGSEGV, "stack overflowed"),
        ("cudaMallocManaged(&d, 4); cudaFree(d); return *d;", signal.SIGSEGV, "d, which has been freed"),
        ("free(d);", signal.SIGSEGV, "frees device memory"),
        (
            "cudaMemcpy((void *)main, d, 16, cudaMemcpyDefault);",
            signal.SIGSEGV,
            "this copy reaches host memory",
        ),
    ],
)
def test_a_crash_is_put_into_words(run_program, body, number, words):
    ran = run_program(program(f'printf("so far");\n{body}', '#include "signal.h"\n'))
    assert ran.status == -number
    assert words in ran.error.message
    if "stack" not in words:
        assert (ran.stdout, ran.error.span.line) == ("so far\n", 4)


@pytest.mark.parametrize(
    ("source", "kind", "line", "words"),
    [
        (program("fill<<<1,\n1>>>(d, 0);\n\nfill<<<1, 1>>>(d, missing);"), "host", 6, "missing"),
        (program("fill<<<1, 1>>>(d);"), "host", 3, "fill"),
        (program("fill<<<1, 1>>>(d, 0)\ncudaFree(d);"), "host", 3, "expected ';'"),
        (program("fill<<1, 1>>(d, 0);"), "syntax", 3, "three of each bracket"),
        (program("fill<<<1, 1>>(d, 0);"), "syntax", 3, "three of each bracket"),
        (program("fill<<<1, 1>>>;"), "syntax", 3, "three of each bracket"),
        (program("return threadIdx.x;"), "type", 3, "`threadIdx` exists only in device code"),
        (program("__syncthreads();"), "type", 3, "`__syncthreads` exists only in device code"),
        (program("fill<<<1>>>(d, 0);"), "syntax", 3, "a grid and a block"),
        (
            program("return twice(1);", "__device__ int twice(int x) { return 2 * x; }\n"),
            "type",
            3,
            "`twice`",
        ),
        (program("later();", "void later();\n"), "link", 3, "`later()` is declared, but never defined"),
        (program("", "#include <cudnn_frontend.h>\n"), "unsupported", 1, "cuDNN"),
        (program("cub::DeviceSpmv::CsrMV(d);", "#include <cub/cub.cuh>\n"), "unsupported", 3, "CUB"),
        (program("", "#include <absent.h>\n"), "preprocessor", 1, "cannot find the header `absent.h`"),
        (program("", '#include "absent.h"\n'), "preprocessor", 1, "cannot find the header `absent.h`"),
        (program("texture<float, 2> image;"), "unsupported", 3, "references, which CUDA 12 removed"),
        (
            program("k<<<1, 1>>>(d);", "template <class T> __global__ void k(T x) { x *= 2; }\n"),
            "type",
            1,
            "`*`",
        ),
        (
            "struct S {\n#ifdef __CUDA_ARCH__\nint more;\n#endif\nint x; };\n"
            "__global__ void k(S *s) { s->x = 1; }",
            *("host", 6, "`*s` has 8 bytes on the device"),
        ),
    ],
)
def test_a_program_is_refused(build, source, kind, line, words):
    with pytest.raises(CompileError) as raised:
        build(source)
    error = raised.value.diagnostics[0]
    assert (error.kind, error.span.line) == (kind, line)
    assert words in error.message


def test_cublas_names_the_argument_that_is_wrong(run_program):
    ran = run_program(
        program(
            """cublasHandle_t h; cublasCreate(&h); float one = 1, host[4], *x = (float *)d;
            cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, 2, 1, 1, &one, x, 1, x, 1, &one, x, 2);
            cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, 2, 3, 1, &one, x, 2, x, 1, &one, x, 2);
            cublasSaxpy(h, 4, &one, host, 1, x, 1);
            cublasSdot(h, 4, x, 1, x, 1, x);
            cublasDestroy(h); cublasSscal(h, 4, &one, x, 1);
            return cudaGetLastError();""",
            before="#include <cublas_v2.h>\n",
        )
    )
    assert ran.status == 0
    assert [(error.span.line, error.message) for error in ran.errors] == [
        (4, "cublasSgemm has 1 as the leading dimension of A, whose columns are 2 long"),
        (5, "cublasSgemm needs 24 bytes for C, but d has 16"),
        (6, "cublasSaxpy needs x to be in device memory"),
        (7, "cublasSdot needs the result to be on the host"),
        (8, "cublasSscal was given a cuBLAS handle that was never created, or has been destroyed"),
    ]


def test_a_grids_barrier_needs_a_cooperative_launch(run_program):
    before = (
        "#include <cooperative_groups.h>\n__global__ void k() { cooperative_groups::this_grid().sync(); }\n"
    )
    error = run_program(program("k<<<2, 32>>>(); cudaDeviceSynchronize();", before)).error
    assert "needs a launch by cudaLaunchCooperativeKernel" in error.message
    assert error.span.line == 2


def test_what_we_lack_is_refused_only_when_it_is_launched(run_program):
    ran = run_program("""#include <cstdio>
        #include <cub/cub.cuh>
        #include <mma.h>
        using namespace nvcuda;
        __global__ void never(float *x) { wmma::experimental::precision::b1 *bits; }
        template <int n> __global__ void later(float *x) { *x = cub::BlockRadixRank<n, 4, false>::X; }
        __global__ void first(float x) { printf("%g\\n", x); }
        int main(int count, char **) {
            if (count > 1) never<<<1, 1>>>(nullptr);
            first<<<1, 1>>>(2);
            cudaDeviceSynchronize();
            later<32><<<1, 32>>>(nullptr);
            puts("not reached");
        }""")
    assert (ran.status, ran.stdout, ran.error.kind, ran.error.line) == (1, "2\n", "unsupported", 6)
    assert "CUB" in ran.error.message


def test_a_misaligned_vector_is_a_warning_and_the_program_goes_on(run_program):
    ran = run_program("""__global__ void fill(float4 *v) { v[threadIdx.x] = make_float4(1, 2, 3, 4); }
        int main() {
            float *x, last;
            cudaMalloc(&x, 1024);
            fill<<<1, 8>>>((float4 *)(x + 1));
            int error = cudaMemcpy(&last, x + 32, 4, cudaMemcpyDeviceToHost);
            printf("%d %g", error, last);
        }""")
    (warning,) = ran.warnings
    assert (ran.stdout, ran.errors, warning.kind, warning.line) == ("0 4\n", [], "misaligned", 1)
    assert warning.notes[-1] == "the kernel is `fill`, and the launch is at main.cu:5:13"


def test_a_value_whose_type_the_host_does_not_tell_is_refused(build):
    source = """template <auto V> struct Constant { static constexpr int bytes = sizeof(V); };
        template <class C> __global__ void k(int *out) { *out = C::bytes; }
        int main() { k<Constant<(short)3>><<<1, 1>>>(nullptr); }"""
    with pytest.raises(CompileError, match=r"`auto` parameters of their own are not supported"):
        build(source)
