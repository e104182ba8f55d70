"""`%load_ext` and `%%cuda2cpu`."""

import subprocess
import sys
import warnings
from importlib.util import find_spec

import pytest
from IPython.core.error import UsageError

from gpu2cpu_magic import CompileError

FILL = "__global__ void fill(int *out) { out[threadIdx.x] = VALUE; }"
LAUNCH = "out = np.zeros(2, np.int32); fill[1, 2](out); out.tolist()"


def test_loading_imports_nothing_heavy(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    script = """if True:
        import sys, IPython
        IPython.InteractiveShell.instance().run_line_magic("load_ext", "gpu2cpu_magic")
        print(*sys.modules)
    """
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "gpu2cpu_magic.notebook.magics" in loaded
    assert not loaded & {"numpy", "llvmlite", "numba", "ipywidgets", "matplotlib", "pycparser", "pcpp"}


def test_a_cell_defines_its_kernels_and_names_the_device(run):
    ran = run(f"%%cuda2cpu --target auto\n#define VALUE 7\n{FILL}\n__global__ void idle() {{}}")
    (summary,) = ran.stdout.splitlines()
    assert summary.startswith("fill, idle: ready on the CPU (")
    assert "%cuda_passes fill" in ran.displays[0]["text/plain"]
    assert run(LAUNCH).result == [7, 7]


def test_a_cell_says_which_of_its_kernels_cannot_be_launched(run):
    ran = run(f'%%cuda2cpu -DVALUE\n{FILL}\n__global__ void odd() {{ asm("exit;"); }}')
    assert ran.stdout.startswith("fill: ready") and "odd cannot be launched: the PTX" in ran.stderr
    assert run(LAUNCH).result == [1, 1]


def test_quiet_shows_nothing(run):
    ran = run(f"%%cuda2cpu --quiet -DVALUE\n{FILL}")
    assert (ran.stdout, ran.stderr, ran.displays) == ("", "", [])
    assert run(LAUNCH).result == [1, 1]


@pytest.mark.parametrize("flag", ["-DVALUE=5", "-D VALUE=5", '-D "VALUE=2 + 3"', "-D VALUE={five}"])
def test_defines(run, flag):
    run("five = 5")
    run(f"%%cuda2cpu {flag}\n{FILL}")
    assert run(LAUNCH).result == [5, 5]


def test_flags_do_not_outlast_their_cell(run):
    run(f"%%cuda2cpu -DVALUE=5\n{FILL}")
    assert isinstance(run(f"%%cuda2cpu\n{FILL}", fails=True).error, CompileError)


def test_an_include_folder_may_have_blanks(run, tmp_path):
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers" / "value.h").write_text("#define VALUE 9")
    run(f'%%cuda2cpu -I "{tmp_path}/my headers"\n#include <value.h>\n{FILL}')
    assert run(LAUNCH).result == [9, 9]


def test_disable_leaves_out_passes(run):
    run(f"%%cuda2cpu -DVALUE --disable vectorise --disable simplify\n{FILL}")
    names = run("{step.name for step in fill.passes(32)}").result
    assert "specialise" in names and not names & {"vectorise", "simplify"}


def test_a_named_cell_is_a_module(run):
    run(f"%%cuda2cpu --name module\n__constant__ int VALUE;\n{FILL}")
    assert run(f"module.symbols['VALUE'][:] = 4; {LAUNCH}").result == [4, 4]
    assert run("module.fill is fill").result


def test_a_named_cell_is_a_header_even_after_a_reload(run):
    run("%%cuda2cpu --name helpers\n__device__ int twice(int x) { return 2 * x; }")
    run("%reload_ext gpu2cpu_magic")
    run(f'%%cuda2cpu -D VALUE=twice(4)\n#include "helpers"\n{FILL}')
    assert run(LAUNCH).result == [8, 8]


def test_a_mistake_in_a_header_cell_has_that_cells_line(run):
    run("%%cuda2cpu --name helpers\n\n__device__ int broken() { return nothing; }")
    ran = run(f'%%cuda2cpu -D VALUE=broken()\n#include "helpers"\n{FILL}', fails=True)
    assert ran.stdout.startswith("helpers:3:")


def test_a_failed_cell_changes_nothing(run):
    run(f"%%cuda2cpu --name module -DVALUE=1\n{FILL}")
    run(f"%%cuda2cpu --name module -DVALUE=2\n{FILL}\n__global__ void broken() {{ nothing; }}", fails=True)
    run(f"%%cuda2cpu --name module -DVALUE=3 --block 2000\n{FILL}", fails=True)
    assert run(LAUNCH).result == [1, 1]
    assert run("module.fill is fill and 'broken' not in dir()").result
    run('%%cuda2cpu -DVALUE=1\n#include "module"')


def test_bench_points_to_the_line_magic(run):
    assert "%cuda_bench fill[grid, block](...)" in run(f"%%cuda2cpu --bench -DVALUE\n{FILL}").stderr


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        ("--pases", "did you mean --passes?"),
        ("--pass", "did you mean --passes?"),
        ("-O3", "it has --target, --passes"),
        ("fill", "CUDA starts on the next line"),
        ("--target tpu", "cpu, gpu, opencl, auto"),
        ("--disable vectorize", "Did you mean 'vectorise'?"),
        ("--disable ssa", "the optional passes are"),
        ("--block 16x16", "such as 256 or 16,16"),
        ("--block 64,64", "use a smaller block"),
        ("--block 0", "must be from 1"),
        ("--block", "as in --block X,Y,Z"),
        ("--name my-cell", "a Python variable"),
        ("--name fill", "choose another"),
        ('-D "OPEN', "close or remove it"),
    ],
)
def test_a_bad_flag_gets_its_fix(run, flags, fix):
    ran = run(f"%%cuda2cpu -DVALUE {flags}\n{FILL}", fails=True)
    assert isinstance(ran.error, UsageError)
    assert fix in ran.stderr


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("%%cuda2cpu?", "--block X,Y,Z"),
        ("%cuda_passes?", "--at PASS"),
        ("%cuda_bench?", "--sweep NAME=VALUES"),
        ("import gpu2cpu_magic; help(gpu2cpu_magic)", "module.twice[1, 32](x)"),
    ],
)
def test_a_question_gets_help(run, question, answer):
    assert answer in run(question).stdout


def test_unloading_removes_the_hooks_however_often_they_were_loaded(shell, run):
    run("%reload_ext gpu2cpu_magic\n%reload_ext gpu2cpu_magic\n%unload_ext gpu2cpu_magic")
    hooks = [shell.showtraceback, warnings.showwarning, *shell.events.callbacks["pre_run_cell"]]
    assert not any(hook.__module__.startswith("gpu2cpu_magic") for hook in hooks)


def test_emit_shows_a_translation_that_no_text_can_break_out_of(run):
    ran = run('%%cuda2cpu --quiet --emit openmp\n__global__ void k() { printf("```<b>"); }')
    (shown,) = ran.displays
    assert "#pragma omp parallel for" in shown["text/plain"]
    assert shown["text/markdown"] == f"````c\n{shown['text/plain']}````"


def test_a_refused_translation_defines_nothing(run, shell):
    ran = run("%%cuda2cpu --emit numba\n__global__ void k() { __syncwarp(); }", fails=True)
    assert "<cell>:2:23: error: warp functions" in ran.stdout and "k" not in shell.user_ns


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--target opencl", "a whole program needs the cpu or a gpu"),
        ("--target gpu --bench", "--bench runs on the CPU"),
    ],
)
def test_a_target_that_does_not_suit_a_program(run, flags, words):
    assert words in run(f"%%cuda2cpu {flags}\nint main() {{}}", fails=True).stderr


@pytest.mark.skipif(not find_spec("pyopencl"), reason="there is no pyopencl")
def test_the_summary_names_the_device_and_a_benchmark_has_its_bars(run):
    ran = run("%%cuda2cpu --target opencl\n__global__ void k(int *x) { x[threadIdx.x] = 7; }")
    assert ran.stdout.startswith("k: ready on the OpenCL device (")
    assert run("x = np.zeros(2, np.int32); k[1, 2](x); x.tolist()").result == [7, 7]
    run("%%cuda2cpu\n__global__ void k(int *x) { x[threadIdx.x] = 7; }")
    for flags, devices in ("", 0), ("--targets", 1):
        rows = run(f"%cuda_bench k[1, 2](x) {flags}").result.rows
        assert min(sum(row.label.startswith("OpenCL") for row in rows), 1) == devices
