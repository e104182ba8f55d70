"""What a mistake looks like in a cell's output."""

import warnings

import pytest

from gpu2cpu_magic import CompileError, KernelError, KernelWarning

SHIFT = """%%cuda2cpu --name module
__global__ void shift(const int *x, int *out) {
    out[threadIdx.x] = x[threadIdx.x + 1];
}"""


@pytest.fixture(autouse=True)
def shift(run):
    run(SHIFT)
    run("x, out = np.zeros(4, np.int32), np.zeros(4, np.int32)")


@pytest.fixture
def pythons_usual_filters(run):
    warnings.resetwarnings()
    run("%reload_ext gpu2cpu_magic")


def test_a_compile_error_is_only_its_message_with_the_cells_line(run):
    ran = run("%%cuda2cpu\n__global__ void k(int *x) {\n    x[0] = y;\n}", fails=True)
    assert isinstance(ran.error, CompileError)
    assert ran.stdout.strip() == str(ran.error)
    assert ran.stdout.startswith("<cell>:3:12: error:")


def test_a_kernel_error_is_only_its_message(run):
    ran = run("shift[1, 3](x, out[:2])", fails=True)
    assert isinstance(ran.error, KernelError)
    assert ran.stdout.strip() == str(ran.error)
    assert ran.stdout.startswith("<cell>:3:5: error:")


@pytest.mark.parametrize(
    ("cell", "kind"),
    [
        ("shift[1, 3](x)", TypeError),
        ("shift[1, 3](x, np.zeros(4))", TypeError),
        ("shift[1, 3](x, out[::2])", ValueError),
        ("shift[1, 2000](x, out)", ValueError),
        ("shift(x, out)", TypeError),
        ("module.shfit", AttributeError),
        ("module.symbols['nothing']", KeyError),
        ("%cuda_bench shift[1, 3](x)", TypeError),
        ("%cuda_bench shift[1, 3](x, nothing)", NameError),
        ("%cuda_bench shift[1, 3](x, out) --vs np.stack([])", ValueError),
        ("%cuda_passes nothing", NameError),
    ],
)
def test_a_mistake_in_python_shows_the_cell_and_no_other_frame(run, cell, kind):
    ran = run(cell, fails=True)
    assert type(ran.error) is kind
    assert str(ran.error) in ran.stdout
    assert ran.stdout.count("-> ") == 1 and ".py" not in ran.stdout


def test_the_users_own_frames_stay(run):
    ran = run("def helper():\n    shift[1, 3](x)\n\nhelper()", fails=True)
    assert "-> 2" in ran.stdout and "-> 4" in ran.stdout and ".py" not in ran.stdout


def test_other_code_keeps_its_traceback(run):
    assert "decoder.py" in run("import json; json.loads('{')", fails=True).stdout


def test_a_bug_of_ours_keeps_its_traceback(run):
    assert "kernel.py" in run("vars(shift)['program'] = None; shift[1, 3](x, out)", fails=True).stdout


def test_a_failure_inside_one_of_our_raise_statements_keeps_its_traceback(run):
    run("import gpu2cpu_magic\nclass Unprintable: __repr__ = None")
    assert "__init__.py" not in run("gpu2cpu_magic.compile('', check='yes')", fails=True).stdout
    assert "__init__.py" in run("gpu2cpu_magic.compile('', check=Unprintable())", fails=True).stdout


def test_a_warning_shows_plainly_once_for_each_run_of_a_cell(run, pythons_usual_filters):
    for _ in range(2):
        ran = run("for _ in range(3): shift[1, 4](x, out)")
        assert ran.stderr.startswith("<cell>:3:24: warning: thread (3,0,0)")
        assert ran.stderr.count("warning") == 1 and "KernelWarning" not in ran.stderr


def test_a_compilers_warning_shows_each_time(run, pythons_usual_filters):
    for _ in range(2):
        assert run("%%cuda2cpu\n#warning careful").stderr.startswith("<cell>:2:1: warning:")


def test_the_users_filters_win(run, pythons_usual_filters):
    warnings.simplefilter("ignore", KernelWarning)
    run("%reload_ext gpu2cpu_magic")
    assert run("shift[1, 4](x, out)").stderr == ""


def test_other_warnings_are_left_alone(run):
    with pytest.warns(UserWarning, match="not ours"):
        run("%reload_ext gpu2cpu_magic\nimport warnings; warnings.warn('not ours')")
