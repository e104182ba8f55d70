"""Runs our launch code, and NVIDIA's real bindings and NVRTC, over the stand-in driver in `stand_in/`.

A process keeps the first driver that it finds, so those tests get a process of their own.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def python_with_stand_in(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("gcc"):
        pytest.skip("the stand-in needs Linux and gcc")
    folder = tmp_path_factory.mktemp("driver")
    flags = ["-shared", "-fPIC", "-Wall", "-Werror", "-Wl,-soname,libcuda.so.1"]
    subprocess.run(["gcc", *flags, HERE / "stand_in/libcuda.c", "-o", folder / "libcuda.so.1"], check=True)
    search_path = os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))
    environment = os.environ | {"LD_LIBRARY_PATH": search_path}

    def python(*words):
        command = [sys.executable, *words]
        ran = subprocess.run(command, cwd=HERE.parents[2], env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    return python


def test_launches(python_with_stand_in, needs_nvrtc, tmp_path):
    """Those of test_launches.py that are marked `gpu` run on a real card too."""
    files = [HERE / "stand_in/cases.py", HERE / "test_launches.py"]
    chosen = "cases.py or gpu and not test_with_no_gpu"
    options = ["-rs", "-p", "runtime.devices.stand_in.card", f"--basetemp={tmp_path / 'run'}", "-k", chosen]
    said = python_with_stand_in("-m", "pytest", *options, *files)
    assert "there is no NVIDIA GPU" not in said


def test_the_cards_are_found_with_no_package_of_nvidias(python_with_stand_in):
    script = """if True:
        import sys
        sys.modules["cuda"] = None
        from gpu2cpu_magic.runtime.devices.targets import hardware_named
        print(hardware_named("gpu:1").name, hardware_named("gpu:1").architecture)"""
    assert python_with_stand_in("-c", script) == "GPU (Stand-in 75) 75\n"
