"""`%%cuda2cpu --check`."""

COUNT = "__global__ void count(int *total) { *total += 1; }\n"


def test_a_checked_kernel_fails_the_cell_that_launches_it(run):
    assert "every launch will be checked" in run("%%cuda2cpu --check\n" + COUNT).stdout
    assert run("total = np.zeros(1, np.int32); count[1, 1](total); count.findings").result == []
    failed = run("count[1, 2](total)", fails=True)
    assert [(finding.kind, finding.line) for finding in failed.error.findings] == [("race", 2)]
    assert "[race]" in failed.stdout
    assert "Traceback" not in failed.stdout


def test_a_checked_program_fails_its_own(run):
    main = "int main() { int *p; cudaMallocManaged(&p, 4); count<<<1, 2>>>(p); cudaFree(p); }"
    failed = run("%%cuda2cpu --check\n" + COUNT + main, fails=True)
    assert [(finding.kind, finding.line) for finding in failed.error.findings] == [("race", 2)]
