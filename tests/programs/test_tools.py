"""The commands that stand in for compute-sanitizer, the profilers and nvidia-smi."""

import os

import pytest

from gpu2cpu_magic import commands
from gpu2cpu_magic.commands.tools import read_invocation
from gpu2cpu_magic.programs.build import toolkit

RACY = r"""#include <cstdio>
__global__ void shift(int *x) {
    __shared__ int s[64];
    s[threadIdx.x] = threadIdx.x;
    x[2 * threadIdx.x] = s[63 - threadIdx.x];
}
__global__ void other(int *x) { x[threadIdx.x] = 0; }
int main(int, char **words) {
    int *x;
    cudaMalloc(&x, 512);
    shift<<<1, 64>>>(x), other<<<1, 64>>>(x);
    cudaFree(x);
    puts(words[1]);
}"""


@pytest.fixture
def tool(command, monkeypatch):
    """Runs a tool by its name, on a machine that has none of NVIDIA's."""
    if any(map(toolkit.real_tool, toolkit.TOOLS)):
        pytest.skip("NVIDIA's own tools would answer")
    toolkit.prepare()
    monkeypatch.setenv("PATH", toolkit.variables()["PATH"])
    return lambda name, *words, **more: command(*words, program=name, **more)


def test_every_tool_has_a_script():
    assert set(toolkit.TOOLS) == set(commands.TOOLS)


def test_the_sanitizer_and_the_profilers_run_a_built_program(tool, command):
    assert tool("nvcc", "a.cu", "-o", "app", files={"a.cu": RACY}).returncode == 0
    flags = ["--tool", "racecheck", "--leak-check", "full", "--error-exitcode=7", "--show-backtrace", "yes"]
    ran = tool("compute-sanitizer", *flags, "./app", "--help")
    assert ran.returncode == 7 and "not NVIDIA's compute-sanitizer" in ran.stdout
    assert "\n--help\n" in ran.stdout and "a.cu:5:" in ran.stdout and "[race]" in ran.stdout
    assert ran.stdout.endswith("ERROR SUMMARY: 1 error\n")

    ran = tool("ncu", "--set", "full", "-k", "shift", "-f", "-o", "app", "app", "word")
    assert ran.returncode == 0 and ran.stdout.startswith("word\nThis is not NVIDIA's ncu")
    assert "shift[1, 64]" in ran.stdout and "other[" not in ran.stdout and "sectors" in ran.stdout
    assert tool("nsys", "stats", "app.nsys-rep").stdout == (command.folder / "app.txt").read_text()


def test_a_flags_value_is_not_taken_for_the_program():
    invocation = read_invocation(["--stats", "true", "-t", "cuda,nvtx", "--force=true", "python", "-u"], ())
    assert invocation == ({"stats": "true", "t": "cuda,nvtx", "force": "true"}, None, ["python", "-u"])


def test_another_compilers_program_goes_to_the_real_tool(tool, command):
    assert "`sh` is not one" in tool("nvprof", "sh").stderr
    (command.folder / "real").mkdir()
    for name in ("nvprof", "nvidia-smi"):
        (command.folder / "real" / name).write_text('#!/bin/sh\necho "real $*"\n')
        (command.folder / "real" / name).chmod(0o700)
    path = f"{os.environ['PATH']}:{command.folder / 'real'}"
    assert tool("nvprof", "--csv", "--", "sh", PATH=path).stdout == "real --csv -- sh\n"
    assert tool("nvidia-smi", "-q", PATH=path).stdout == "real -q\n"


def test_nvidia_smi_lists_the_cpu(tool):
    listing = tool("nvidia-smi").stdout
    assert listing.startswith("This is not NVIDIA's nvidia-smi") and "Device 0: CPU (" in listing
    ran = tool(
        "nvidia-smi", "--query-gpu=compute_cap,memory.used,power.draw", "--format=csv,noheader,nounits"
    )
    assert ran.stdout == "8.0, 0, [N/A]\n" and "gpu2cpu" in ran.stderr
