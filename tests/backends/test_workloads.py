"""The benchmark's kernels agree with their OpenMP twins, on this CPU and on plainer ones."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

import gpu2cpu_magic
from benchmarks.against_openmp import HERE, agree, build_twins, result_of, twin_of
from benchmarks.suites import SUITES


@pytest.mark.skipif(sys.platform == "darwin", reason="Apple's compiler has no OpenMP")
@pytest.mark.parametrize("suite", SUITES, ids=lambda suite: suite.title)
def test_the_workloads_agree_with_their_twins(suite, tmp_path):
    twins, module = build_twins(suite, tmp_path), gpu2cpu_magic.compile((HERE / suite.kernels).read_text())
    verdicts = {}
    for case in suite.cases():
        ours = result_of(lambda case=case: module[case.name](case.grid, case.block, case.args), case)
        verdicts[case.name] = agree(case, ours, result_of(twin_of(twins, case), case))
        assert not agree(case, ours, ours + 1 + ours.mean())
    assert verdicts.keys() == module._kernels.keys() and all(verdicts.values()), verdicts


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the CPU named here is an x86")
@pytest.mark.thorough
def test_results_are_the_same_without_wide_vectors():
    tests = Path(__file__).parents[1]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        tests / "passes/test_traps.py",
        tests / "meaning/test_warps.py",
    ]
    done = subprocess.run(
        command, env=os.environ | {"NUMBA_CPU_NAME": "generic"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
