"""Systems that we are not running on. Each test makes a new Python believe that it is on one."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def python_on(system, processor, code):
    """Libraries are imported first, as they would look for that system's own modules."""
    disguise = (
        "import platform, runpy, sys, numba, platformdirs\n"
        f"sys.platform = {system!r}; platform.machine = lambda: {processor!r}\n"
    )
    return subprocess.run([sys.executable, "-c", disguise + code], cwd=ROOT, capture_output=True, text=True)


def test_an_import_on_windows_points_to_wsl():
    last_line = python_on("win32", "AMD64", "import gpu2cpu_magic").stderr.splitlines()[-1]
    assert last_line.startswith("ImportError: ") and "wsl --install" in last_line


@pytest.mark.parametrize("command", ["gpu2cpu.exe", "-m"])
def test_the_command_on_windows_says_only_that(command):
    ran = python_on("win32", "AMD64", f"sys.argv[0] = {command!r}; import gpu2cpu_magic.cli")
    (line,) = ran.stderr.splitlines()
    assert "wsl --install" in line and ran.returncode == 1


ASK = """
from gpu2cpu_magic import frontend
frontend.load('''
#if !({condition})
#error
#endif
__global__ void k() {{ static_assert({assertion}); }}''').program("k")
"""


@pytest.mark.parametrize(
    ("system", "processor", "condition", "assertion"),
    [
        (
            "linux",
            "x86_64",
            "__linux__ && __x86_64__ && !__aarch64__ && CHAR_MIN == -128",
            "char(200) < 0 && std::is_same_v<int64_t, long>",
        ),
        (
            "linux",
            "aarch64",
            "__linux__ && __aarch64__ && !__x86_64__ && __CHAR_UNSIGNED__ && CHAR_MIN == 0",
            "char(200) == 200 && std::numeric_limits<char>::max() == 255",
        ),
        (
            "darwin",
            "arm64",
            "__APPLE__ && __aarch64__ && !__linux__ && !__unix__ && CHAR_MAX == 127",
            "char(200) < 0 && std::is_same_v<decltype(INT64_C(1) + int64_t()), long long>",
        ),
    ],
)
def test_device_code_follows_the_hosts_system(system, processor, condition, assertion):
    ran = python_on(system, processor, ASK.format(condition=condition, assertion=assertion))
    assert ran.returncode == 0, ran.stderr
