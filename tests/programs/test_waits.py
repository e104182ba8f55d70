"""A missing wait, and a memset's value.

In the programs of `waits/`, a comment marks each line that is reported. Every other line must stay silent.
"""

import platform
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

from gpu2cpu_magic import KernelWarning
from gpu2cpu_magic.passes.options import Options
from gpu2cpu_magic.programs.build.building import Input, Settings, read_device_code
from gpu2cpu_magic.programs.parent import endings
from gpu2cpu_magic.programs.parent.exports import host_functions

CHECKED = Options(observer="check")

# For each mark, the kind and the severity in an ordinary run, and under the checker.
MARKS = {
    "race": (("race", "warning"), ("race", "error")),
    "checked race": (None, ("race", "error")),
    "checked mild race": (None, ("race", "warning")),
    "runtime": (("runtime", "warning"), ("runtime", "warning")),
}

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="other machines watch the host less"
)


@pytest.mark.parametrize("is_checked", [False, True], ids=["run", "check"])
@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("waits/*.cu")), ids=lambda path: path.stem)
def test_just_the_marked_lines_are_reported(run_program, monkeypatch, path, is_checked):
    monkeypatch.setattr(endings, "MOST_MESSAGES", 100)
    source = path.read_text()
    expected = {}
    for number, line in enumerate(source.splitlines(), 1):
        if (mark := line.partition("// <- ")[2]) and MARKS[mark][is_checked]:
            expected[number] = MARKS[mark][is_checked]
    ran = run_program(source, CHECKED if is_checked else None)
    assert {found.line: (found.kind, found.severity) for found in ran.errors + ran.warnings} == expected
    assert ran.status == 0


def test_a_function_that_python_calls_is_watched(build):
    source = """__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
        extern "C" void launch_only(float *x) { twice<<<1, 4>>>(x); }
        extern "C" float too_soon(float *x) { twice<<<1, 4>>>(x); return x[1]; }"""
    unit = read_device_code(Input("main.cu", source), Settings(), is_in_program=True)
    executable, _ = build(source, needs_main=False)
    launch_only, too_soon = host_functions(executable, unit, ["launch_only", "too_soon"], Options())
    x = np.ones(4, np.float32)
    launch_only(x)
    with pytest.warns(KernelWarning, match="main.cu:3:.*host code reads x without waiting for twice"):
        assert too_soon(x) == 4


def test_a_report_has_both_lines_and_a_cure(run_program):
    ran = run_program(
        """__global__ void fill(int *out) { out[threadIdx.x] = 1; }
        int main() {
            int *v, host[4];
            cudaStream_t side;
            cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
            cudaMallocManaged(&v, sizeof host);
            fill<<<1, 4, 0, side>>>(v);
            cudaMemcpy(host, v, sizeof host, cudaMemcpyDeviceToHost);
            printf("%d", v[3]);
            cudaFree(v);
            return *(volatile int *)nullptr;
        }""",
        CHECKED,
    )
    streams, host, crash = ran.errors
    assert streams.message == (
        "cudaMemcpy reads v in the default stream, and fill writes it in side, in no fixed order"
    )
    assert host.message == "host code reads v without waiting for fill, which writes it"
    assert (streams.line, host.line, crash.line, ran.status) == (8, 9, 11, -signal.SIGSEGV)
    for race in streams, host:
        assert race.notes[0].startswith("fill is started at main.cu:7:")
        assert race.notes[1].startswith("fill writes v at main.cu:1:")
        assert "cudaStreamSynchronize(side)" in race.notes[-1]
    assert "cudaStreamNonBlocking" in streams.notes[2]
