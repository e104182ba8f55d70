"""Each `CHECK(...)` in `cases/` must be reached once and hold: in our IR, compiled, and under g++."""

from contextlib import nullcontext
from pathlib import Path

import pytest
import support

from gpu2cpu_magic import KernelWarning

CASES = sorted(Path(__file__).with_name("cases").glob("*.cu"))
PORTABLE = [case for case in CASES if not case.name.startswith("cuda_")]
NOT_FOR_NVCC = ("cuda_library", "functions")  # They also check code that nvcc rejects or warns of.
CHECK = '#define CHECK(...) printf("%d %d\\n", __LINE__, (int)(bool)(__VA_ARGS__))'


def source_of(case):
    """The macro takes the place of the case's opening comment, which keeps the line numbers."""
    return "\n".join([CHECK, *case.read_text().split("\n")[1:]])


def assert_all_hold(case, printed):
    lines = case.read_text().split("\n")
    wanted = [number for number, line in enumerate(lines, 1) if "CHECK(" in line]
    results = [tuple(map(int, line.split())) for line in printed.splitlines()]
    assert [f"{number}: {lines[number - 1].strip()}" for number, holds in results if not holds] == []
    assert sorted(number for number, _ in results) == wanted


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_interpreted(case):
    outcome = support.interpret(source_of(case))
    assert not outcome.faults
    assert_all_hold(case, outcome.output)


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_compiled(case, capsys):
    with pytest.warns(KernelWarning, match=r"\[type\]") if case.stem in NOT_FOR_NVCC else nullcontext():
        kernel = support.compiled(source_of(case))
    kernel[1, 1]()
    assert_all_hold(case, capsys.readouterr().out)


@pytest.mark.parametrize("case", PORTABLE, ids=lambda path: path.stem)
def test_gcc_agrees(case, run_with_gcc):
    assert_all_hold(case, run_with_gcc(source_of(case)))


def test_a_conversion_function_does_not_move_what_is_returned():
    """This is C++17's rule, which nvcc follows and GCC does not."""
    source = """struct Target { int x; };
    struct Source {
        __device__ operator Target() & { return {1}; }
        __device__ operator Target() && { return {2}; }
    };
    __device__ Target returned(Source source) { return source; }
    __global__ void k() { printf("%d", returned(Source()).x); }"""
    assert support.interpret(source).output == "1"
