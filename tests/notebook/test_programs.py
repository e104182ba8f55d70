"""Cells with host code: programs, nvcc4jupyter's magics, and host functions called from Python."""

import os
import shutil
import signal
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from IPython.core.error import UsageError

import gpu2cpu_magic
from gpu2cpu_magic import KernelError, KernelWarning
from gpu2cpu_magic.programs.defaults import DEFAULTS
from gpu2cpu_magic.programs.parent.running import MOST_OUTPUT_BYTES, Relay

PROGRAM = """__global__ void say(int n) { if (threadIdx.x + threadIdx.y == 0) printf("%d\\n", n * VALUE); }
int main() { say<<<1, 4>>>(1); say<<<1, dim3(8, 2)>>>(2); say<<<1, 4>>>(3); cudaDeviceSynchronize(); }"""


def test_a_program_runs_and_the_explorer_shows_its_last_launch(run):
    ran = run(f"%%cuda2cpu --passes -DVALUE=5\n{PROGRAM}")
    assert ran.stdout.startswith("5\n10\n15\nThe program ran on the CPU (") and ran.stderr == ""
    assert "say, as last launched: blocks of 4 threads" in ran.displays[0]["text/plain"]


def test_a_programs_kernel_hides_no_variable(run, shell):
    shell.push({"say": 3, "FLAGS": "-O3 -arch=sm_75 -DVALUE=2"})
    assert run(f'%%cuda -c "$FLAGS"\n{PROGRAM}').stdout.startswith("2\n4\n6\n")
    assert shell.user_ns["say"] == 3


def test_failures_fail_the_cell_on_its_own_lines(run):
    ran = run('%%cu\nint main() { printf("partial"); return 4; }', fails=True)
    assert isinstance(ran.error, KernelError) and "exit status 4" in str(ran.error)
    assert ran.stdout.startswith("partial\n") and "Traceback" not in ran.stdout
    assert "<cell>:3:10: error:" in str(
        run("%%cuda2cpu\nint main() {\n  return nothing;\n}", fails=True).error
    )


def test_a_flood_is_cut(run):
    ran = run('%%cuda2cpu --quiet\nint main() { for (int i = 0; i < 50000; i++) printf("%99d\\n", i); }')
    assert len(ran.stdout) == MOST_OUTPUT_BYTES + 1 and "cut off after 1 MB" in ran.stderr


def test_interrupt_ends_the_program_and_its_children(run, monkeypatch):
    """The child holds a pipe open for as long as it lives."""
    printed = []

    def interrupt(self, stream, content):
        printed.append(content)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    monkeypatch.setattr(Relay, "write", interrupt)
    path = os.environ["IPYTHONDIR"] + "/pipe"
    os.mkfifo(path)
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    body = f'fopen("{path}", "w"); if (fork()) puts("up"); for (;;) pause();'
    cell = f"#include <unistd.h>\nint main() {{ {body} }}"
    assert isinstance(run(f"%%cuda2cpu\n{cell}", fails=True).error, KeyboardInterrupt)
    os.set_blocking(reader, True)
    assert (printed, os.read(reader, 1)) == ([b"up\n"], b"")
    os.close(reader)


def test_groups(run, monkeypatch):
    monkeypatch.setitem(DEFAULTS, "compiler_args", "")
    gpu2cpu_magic.set_defaults(compiler_args="-DVALUE=7", profiler=gpu2cpu_magic.Profiler.NCU)
    run('%%cuda_group_save -n "util.h" -g shared\nint value();')
    run('%%cuda_group_save -n util.cu -g "shared"\n#include "util.h"\nint value() { return VALUE; }')
    main = '#include "util.h"\nint main() { printf("%d\\n", value()); }'
    run(f"%%cuda_group_save --name main.cu --group first\n{main}")
    assert run("%cuda_group_run -g first").stdout.startswith("7\n")
    ran = run(f'%%cuda -p -a "--set full" -c "-DVALUE=8"\n{main}')
    assert ran.stdout.startswith("8\n") and "not ncu but" in ran.stderr
    run("%%cuda_group_save -n main.cu -g first\nint main() { oops; }")
    assert str(run("%cuda_group_run -g first", fails=True).error).startswith("main.cu:2:14: error:")
    run("%cuda_group_delete -g first")
    assert "there is no group 'first'" in str(run("%cuda_group_run -g first", fails=True).error)


@pytest.mark.parametrize(
    "line",
    [
        "%%cuda_group_save -n ../a.cu -g g",
        "%%cuda_group_save -n a.py -g g",
        "%%cuda -l gdb",
        "%%cuda --name a.cu",
        "%%cuda -c -ptx",
    ],
)
def test_a_bad_line(run, line):
    assert isinstance(run(f"{line}\nint main() {{}}", fails=True).error, UsageError)


def test_timeit_shows_the_time_and_not_the_output(run, monkeypatch):
    monkeypatch.setattr("gpu2cpu_magic.notebook.program.TIMED_RUNS", 2)
    ran = run('%%cuda -t\nint main() { puts("hidden"); }')
    assert "of 2 runs, 1 loop each" in ran.stdout and "hidden" not in ran.stdout


def test_nvcc_is_on_the_path_only_on_request(run, shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = shutil.which("nvcc")
    run("%cuda_nvcc")
    run(f"%%writefile x.cu\n{PROGRAM}")
    assert shell.getoutput("nvcc -DVALUE=3 x.cu -o x && ./x") == ["3", "6", "9"]
    run("%unload_ext gpu2cpu_magic")
    assert shutil.which("nvcc") == before


HOST_FUNCTIONS = """%%cuda2cpu
__global__ void add(const float *x, float *y, int n) { int i = threadIdx.x; if (i < n) y[i] += x[i]; }
extern "C" void direct(const float *x, float *y, int n) { add<<<1, 32>>>(x, y, n); }
extern "C" {
double copying(const float *x, size_t n) {
    static int calls;
    float *d, first;
    cudaMalloc(&d, n * 4), cudaMemcpy(d, x, n * 4, cudaMemcpyHostToDevice);
    add<<<1, 32>>>(d, d, n);
    cudaMemcpy(&first, d, 4, cudaMemcpyDeviceToHost), cudaFree(d);
    return first + 100 * calls++;
}
void crash(int *p) { *p = 1; }
float *refused() { return 0; }
}"""


def test_host_functions(run, shell):
    assert "Python cannot call `refused`" in run(HOST_FUNCTIONS).stderr
    direct, copying, crash = (shell.user_ns[name] for name in ("direct", "copying", "crash"))
    x, y = np.arange(1, 5, dtype=np.float32), np.ones(4, np.float32)
    direct(x, y, 3)
    direct(x, x, 4)
    assert (x.tolist(), y.tolist()) == ([2, 4, 6, 8], [2, 3, 4, 1])
    assert [copying(x, 4), copying(x[1:], 3)] == [4, 108]
    with pytest.raises(TypeError, match=r"`float \*y`"):
        direct(x, np.ones(4), 4)
    with (
        pytest.raises(KernelError, match=r"writes y\[2\], but y has 2 elements"),
        pytest.warns(KernelWarning),
    ):
        direct(x, y[:2], 3)
    with pytest.raises(KernelError, match="null pointer"):
        crash(None)
    assert copying(x, 4) == 4


def test_kernels_are_defined_without_a_compiler(run, shell, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert "`direct` is not defined: host code needs a C++ compiler" in run(HOST_FUNCTIONS).stderr
    assert "add" in shell.user_ns and "direct" not in shell.user_ns


def test_a_host_function_needs_c_linkage(run):
    kernel = "%%cuda2cpu\n__global__ void k() { for (int i = 0; i < 1 << 2; i++) {} } // k<<<1, 1>>>\n"
    assert run(kernel).stderr == ""
    assert 'write `extern "C"`' in run(kernel + "void solve() { k<<<1, 1>>>(); }").stderr


def test_a_header_in_the_working_folder_wins_over_the_systems(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "error.h").write_text("#define VALUE 4")
    assert run(f'%%cuda\n#include "error.h"\n{PROGRAM}').stdout.startswith("4\n8\n12\n")


def test_set_defaults_may_be_imported_from_nvcc4jupyter(run, monkeypatch):
    monkeypatch.setitem(DEFAULTS, "compiler_args", "")
    installed = SimpleNamespace(_default_compiler_args="-DVALUE=9")
    monkeypatch.setitem(sys.modules, "nvcc4jupyter.parsers", installed)
    assert run(f"%%cuda\n{PROGRAM}").stdout.startswith("9\n")
    run("from nvcc4jupyter import Profiler, set_defaults\nset_defaults(Profiler.NCU, '-DVALUE=6')")
    assert run(f"%%cuda\n{PROGRAM}").stdout.startswith("6\n")
    run("%unload_ext gpu2cpu_magic")
    assert "nvcc4jupyter" not in sys.modules


@pytest.mark.parametrize("magic, line", [("cuda_run", ""), ("cuda", "--name a.cu --compile true")])
def test_nvcc4jupyters_first_magics_name_their_successors(shell, magic, line):
    with pytest.raises(UsageError, match=r"%%cuda_group_save .* %cuda_group_run"):
        shell.run_cell_magic(magic, line, "# anything")


def test_overloads_are_one_variable_and_a_lambda_is_profiled(run):
    overloads = "__global__ void put(int *x) { *x = 1; }\n__global__ void put(float *x) { *x = 2; }"
    assert "put(int *), put(float *): ready" in run(f"%%cuda2cpu\n{overloads}").stdout
    assert run("x = np.zeros(1, np.float32); put[1, 1](x); x[0]").result == 2
    run("%cuda_passes put\n%cuda_profile put[1, 1](x)")
    ran = run(f"""%%cuda2cpu --profile\n{overloads}
    template <class F> __global__ void each(F f) {{ f(); }}
    int main() {{
        int *x;
        cudaMalloc(&x, 4);
        put<<<1, 1>>>(x);
        each<<<1, 1>>>([=] __device__ {{ *x += 1; }});
        cudaFree(x);
    }}""")
    shown = "".join(display["text/plain"] for display in ran.displays)
    assert "put(int *)[1, 1]" in shown and "each<lambda_9_" in shown
