"""A cell shows each of the front end's warnings once."""

import pytest

from gpu2cpu_magic import KernelWarning

KERNEL = '__global__ void k(int x) { printf("%f", std::max(x, 1)); }\n'


def warnings_of(run, cell):
    with pytest.warns(KernelWarning) as caught:
        run(f"%%cuda2cpu\n{cell}")
    return [str(warning.message) for warning in caught if warning.category is KernelWarning]


def test_a_cell_of_kernels_may_use_std_max(run):
    (only,) = warnings_of(run, KERNEL + 'extern "C" int twice(int x) { return 2 * x; }')
    assert "`%f` does not print" in only


def test_a_cell_with_a_main_is_a_program(run):
    of_format, of_call = warnings_of(run, KERNEL + "int main() {}")
    assert "`std::max` is a host function" in of_call
    assert "`%f` does not print" in of_format
