import numpy as np
import pytest
from offloading.sequential_c import DEVICES, HERE, kernels_of, offloaded

import gpu2cpu_magic
from gpu2cpu_magic import KernelError, offload

LOOPS = (HERE / "loops.c").read_text()


def floats(count):
    return np.arange(count, dtype=np.float32)


def journeys(function):
    return sorted(
        (transfer.array, "up" if transfer.is_upload else "down") for transfer in function.report.transfers
    )


def test_too_short_an_array_is_an_error_before_anything_runs():
    radius, (x, y, out) = floats(10), np.ones((3, 10), np.float32)
    with pytest.raises(
        ValueError, match=r"`float \*weight` has 99 elements, but `weight\[i\]\[j\]` on line 77 needs 100"
    ):
        offloaded(LOOPS).radial_smooth(10, 1, x, y, radius, floats(99), out)
    assert (radius == floats(10)).all()
    with pytest.raises(
        ValueError, match=r"starts at element 0, but `a\[i - 1\]` on line 1 goes back to element -1"
    ):
        offload("void f(int n, float *a) { for (int i = 0; i < n; i++) a[i] = a[i - 1]; }").f(3, floats(3))


def test_an_array_that_only_the_data_makes_too_short_loses_nothing():
    gather, index, out = offloaded(LOOPS).gather_valid, np.array([2, 2, -1, -1], np.int32), floats(2)
    gather(4, index, floats(3), out)
    assert out.tolist() == [2, 2]
    index[:] = 1
    with pytest.raises(ValueError, match=r"`float \*out` has 2 elements, but `out\[i\]` on line 51 needs 4"):
        gather(4, index, floats(3), out)
    assert out.tolist() == [2, 2]
    with pytest.raises(
        KernelError, match=r":51:\d+: error: this reads table\[1\], but table has 1 element \["
    ):
        gather(2, index, floats(1), out)


def test_arguments_are_checked_as_a_kernels_are():
    saxpy, frozen = offloaded(LOOPS).saxpy, floats(3)
    frozen.flags.writeable = False
    with pytest.raises(TypeError, match=r"`const float \*x` takes an array of np.float32"):
        saxpy(3, 1.0, np.zeros(3), frozen, floats(3))
    with pytest.raises(ValueError, match=r"`float \*out` is written"):
        saxpy(3, 1.0, frozen, frozen, frozen)
    with pytest.raises(AttributeError, match="did you mean saxpy"):
        offloaded(LOOPS).saxpi  # noqa: B018
    with pytest.raises(ValueError, match="the target must be auto, sequential"):
        offload(LOOPS, "cuda")


MISTAKES = """#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
int calls;
void f(int n) {
    float *a = malloc(n * sizeof(float));
    printf("%s %d\\n", "call", ++calls);
    assert(n != 1);
    a[2] = 1;
    free(a);
    if (n == 3) free(a);
    if (n == 4) a[0] = 1;
}"""


def test_the_hosts_own_code_prints_and_is_guarded(capsys):
    library = offload(MISTAKES)
    messages = ("n != 1", r"writes a\[2\], but a has 2 elements", "has been freed", "a has 0 elements")
    for n, message in enumerate(messages, 1):
        with pytest.raises(KernelError, match=message):
            library.f(n)
    assert capsys.readouterr().out == "call 1\ncall 2\ncall 3\ncall 4\n"
    assert library.symbols["calls"][0] == 4


@pytest.mark.parametrize("target", DEVICES)
def test_a_time_loop_makes_one_upload_and_one_download_for_each_array(target):
    jacobi = offloaded(LOOPS, target).jacobi
    jacobi(25, 40, *np.ones((2, 40, 40)))
    assert journeys(jacobi) == [("a", "down"), ("a", "up"), ("b", "down"), ("b", "up")]
    assert [task.runs for task in jacobi.report.tasks] == [25, 25]
    assert "Copying for each launch would have made 150" in repr(jacobi.report)


@pytest.mark.parametrize("target", DEVICES)
def test_only_what_is_needed_moves(target):
    library, out = offloaded(LOOPS, target), floats(1000)
    library.saxpy(10, 2, floats(1000), floats(1000), out)
    assert journeys(library.saxpy) == [("out", "down"), ("x", "up"), ("y", "up")]
    assert {transfer.bytes for transfer in library.saxpy.report.transfers} == {40}
    assert out.tolist() == [*range(0, 30, 3), *range(10, 1000)]
    library.gather_valid(2, np.array([-1, 0], np.int32), floats(1), out)
    assert ("out", "up") in journeys(library.gather_valid)


@pytest.mark.parametrize("target", DEVICES)
def test_a_with_block_chooses_the_device_and_keeps_arrays_on_it(target):
    saxpy, x, y = offloaded(LOOPS, "sequential").saxpy, floats(500), floats(500)
    with gpu2cpu_magic.on(target, keep=[x, y]):
        saxpy(500, 2, x, y, y)
        assert journeys(saxpy) == [("x", "up"), ("y", "up")]
        saxpy(400, 2, x[100:], y[100:], y[100:])
        assert not journeys(saxpy) and saxpy.report.tasks[0].target == f"{target}:0"
        with pytest.raises(ValueError, match="read-only"):
            y[0] = 1
    assert (y == x * np.where(x < 100, 3, 5)).all() and y.flags.writeable
    saxpy(500, 2, x, y, y)
    assert not kernels_of(saxpy)


def test_a_function_may_be_empty():
    assert offload("void f(void) {}").f() is None


def test_a_serial_loop_over_short_rows_makes_no_launch_for_each():
    source = """void f(int n, const int *start, const int *column, int *x) {
        for (int i = 0; i < n; i++) {
            int sum = 1;
            for (int k = start[i]; k < start[i + 1]; k++) sum += x[column[k]];
            x[i] = sum;
        }
    }"""
    f, count = offload(source).f, 6000
    x, start = np.zeros(count, np.int32), np.arange(count + 1, dtype=np.int32)
    f(count, start, np.maximum(start - 1, 0), x)
    assert (x == start[1:]).all() and not kernels_of(f)
