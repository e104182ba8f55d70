"""The system's C++ compiler, and how it is run."""

import os
import platform
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...diagnostics import CompileError, Diagnostic
from ...system import IS_MAC

INCLUDE, HOST = Path(__file__).parents[1] / "include", Path(__file__).parents[1] / "host"
REQUIRE_MAIN = "-Wl,-u,_main" if IS_MAC else "-Wl,--require-defined=main"
LONGEST_COMPILE = 300  # Seconds.

INSTALLERS = {
    **dict.fromkeys(("debian", "ubuntu"), "sudo apt install g++"),
    **dict.fromkeys(("fedora", "rhel"), "sudo dnf install gcc-c++"),
    "arch": "sudo pacman -S gcc",
    "suse": "sudo zypper install gcc-c++",
    "alpine": "sudo apk add g++",
}


class NoCompiler(CompileError):
    """There is no C++ compiler. Kernels that are launched from Python can do without one."""


def _how_to_install() -> str:
    if IS_MAC:
        return "run `xcode-select --install`"
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        for family in [release["ID"], *release.get("ID_LIKE", "").split()]:
            if family in INSTALLERS:
                return f"run `{INSTALLERS[family]}`"
    return "install g++ or clang++"


def compiler() -> list[str]:
    """The command for the C++ compiler. `CXX` may have arguments, as in `ccache g++`."""
    chosen = os.environ.get("CXX", "").strip()
    if Path(chosen.partition(" ")[0]).name == "nvcc":  # A Makefile may export that, and we are nvcc.
        chosen = ""
    command = [chosen] if shutil.which(chosen) else shlex.split(chosen) or ["c++"]
    if found := shutil.which(command[0]):
        return [found, *command[1:]]
    problem = f"CXX names `{chosen}`, which was not found" if chosen else "there is no `c++` on the PATH"
    notes = (
        f"to get one, {_how_to_install()}; in a conda environment, run `conda install cxx-compiler`",
        "kernels that are launched from Python need no compiler",
    )
    message = f"host code needs a C++ compiler, but {problem}"
    raise NoCompiler(Diagnostic(message, None, "compiler", notes=notes))


class Tool:
    """A compiler or a linker, which runs from when this is made, and at most until its `with` ends.

    Its temporary files go in `folder`, in case it is killed.
    """

    def __init__(self, command: Sequence[str | Path], folder: Path) -> None:
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"LC_ALL": "C", "TMPDIR": str(folder)},
            process_group=0,
        )

    def __enter__(self) -> "Tool":
        return self

    def __exit__(self, *_: object) -> None:
        with self._process as process:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)

    def wait(self) -> tuple[bool, str]:
        """Returns whether it succeeded, and what it said."""
        try:
            said = self._process.communicate(timeout=LONGEST_COMPILE)[0]
        except subprocess.TimeoutExpired:
            message = f"the C++ compiler took more than {LONGEST_COMPILE} s"
            raise CompileError(Diagnostic(message, None, "limit")) from None
        return self._process.returncode == 0, said.decode(errors="replace")


def run_tool(command: Sequence[str | Path], folder: Path) -> tuple[bool, str]:
    with Tool(command, folder) as tool:
        return tool.wait()


def is_system_header(path: str) -> bool:
    return bool(re.search(r"^/usr/(local/)?(include|lib)|/include/c\+\+/|\.sdk/|/sysroot/", path))


def shared_library_flags(name: str) -> list[str]:
    """Flags that link a library as a program is linked: its own names win, and none may be missing."""
    if IS_MAC:
        return ["-dynamiclib", "-pthread", "-install_name", f"@loader_path/{name}"]
    return ["-shared", "-pthread", f"-Wl,-soname,{name},-Bsymbolic,--no-undefined"]
