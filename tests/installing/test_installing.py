"""An installed copy works from another folder, with the checkout out of its reach."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]

SCRIPT = '''
import numpy as np

import gpu2cpu_magic
from gpu2cpu_magic.notebook.explorer.controls import Explorer

module = gpu2cpu_magic.compile("""
#include <math_constants.h>
__global__ void turn(float *x) { x[threadIdx.x] = cosf(CUDART_PI_F * threadIdx.x); }
""")
x = np.zeros(4, np.float32)
module.turn[1, 4](x)
Explorer([module.turn], None, lambda passes: None)  # It reads its stylesheet.
print(gpu2cpu_magic.__file__, x.tolist())
'''
PROGRAM = r"""
#include <cstdio>
#include <cuda_runtime.h>

__global__ void sum(int *total) { atomicAdd(total, threadIdx.x); }

int main() {
    int *total;
    cudaMallocManaged(&total, sizeof(int));
    *total = 0;
    sum<<<2, 101>>>(total);
    cudaDeviceSynchronize();
    printf("%d\n", *total);
}
"""


def output(*command, **settings):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **settings).stdout


def committed_copy(folder):
    """Of the working tree, so that a file that git ignores is missing, as it would be from a clone."""
    shutil.copytree(ROOT / "gpu2cpu_magic", folder / "gpu2cpu_magic")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Copy"]):
        output(*git, *words)
    return folder


@pytest.mark.skipif(not shutil.which("git") or not shutil.which("g++"), reason="needs git and g++")
@pytest.mark.parametrize("kind", ["wheel", "git URL"])
def test_an_installed_copy_runs_a_kernel_and_a_program(kind, tmp_path):
    source, home, work = committed_copy(tmp_path / "source"), tmp_path / "venv", tmp_path / "my work"
    venv.create(home)
    python = home / "bin/python"

    # It borrows our dependencies. A folder that is added in this way does not bring in an editable install.
    (packages,) = home.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    wanted = f"git+{source.as_uri()}"
    if kind == "wheel":
        output(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source)
        (wanted,) = tmp_path.glob("*.whl")
    output(*PIP, "--python", python, "install", *OFFLINE, "--ignore-installed", wanted)

    def files(folder):
        found = (
            path.relative_to(folder) for path in (folder / "gpu2cpu_magic").rglob("[!.]*") if path.is_file()
        )
        return {path for path in found if "__pycache__" not in path.parts}

    assert files(packages) == files(source)
    shutil.rmtree(source)
    work.mkdir()
    (work / "script.py").write_text(SCRIPT)
    (work / "main.cu").write_text(PROGRAM)
    printed = output(python, "script.py", cwd=work)
    assert printed == f"{packages / 'gpu2cpu_magic/__init__.py'} [1.0, -1.0, 1.0, -1.0]\n"
    assert output(home / "bin/gpu2cpu", "run", "main.cu", cwd=work) == "10100\n"
