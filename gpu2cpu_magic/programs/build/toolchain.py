"""The system's C++ compiler, and the CUDA runtime that it builds once and the disk cache keeps."""

import os
import platform
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

from ...backends.cpu import layout
from ...diagnostics import CompileError, Diagnostic
from ...ir.nodes import MOST_BLOCKS, MOST_THREADS
from ...runtime import disk_cache, shapes
from ...system import IS_MAC
from ..executable import PROGRAM_FILE, RUNTIME_FILE
from ..protocol import HEAP_TAG, Prepared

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


def run_tool(command: Sequence[str | Path], folder: Path) -> tuple[bool, str]:
    """Runs a compiler or a linker, and returns whether it succeeded and what it said.

    Its temporary files go in `folder`, in case it is killed.
    """
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"LC_ALL": "C", "TMPDIR": str(folder)},
        process_group=0,
    ) as process:
        try:
            said = process.communicate(timeout=LONGEST_COMPILE)[0]
        except subprocess.TimeoutExpired:
            message = f"the C++ compiler took more than {LONGEST_COMPILE} s"
            raise CompileError(Diagnostic(message, None, "limit")) from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    return process.returncode == 0, said.decode(errors="replace")


def is_system_header(path: str) -> bool:
    return bool(re.search(r"^/usr/(local/)?(include|lib)|/include/c\+\+/|\.sdk/|/sysroot/", path))


def shared_library_flags(name: str) -> list[str]:
    """Flags that link a library as a program is linked: its own names win, and none may be missing."""
    if IS_MAC:
        return ["-dynamiclib", "-pthread", "-install_name", f"@loader_path/{name}"]
    return ["-shared", "-pthread", f"-Wl,-soname,{name},-Bsymbolic,--no-undefined"]


def _layout_header() -> str:
    """The constants that the runtime shares with Python, so that each is written once."""
    records: list[type[IntEnum]] = [layout.Launch, layout.Stop, layout.Ending, layout.Entry, Prepared]
    numbers = {
        "MOST_THREADS": MOST_THREADS,
        "MOST_RESIDENT": layout.MOST_RESIDENT,
        "MOST_SHARED_BYTES": shapes.MOST_SHARED_BYTES,
        "MOST_PRINTED_BYTES": layout.MOST_PRINTED_BYTES,
        "HEAP_TAG": HEAP_TAG,
        "MOST_BLOCKS[]": "{{{}, {}, {}}}".format(*MOST_BLOCKS),
        "LARGEST_BLOCK[]": "{{{}, {}, {}}}".format(*shapes.LARGEST_BLOCK),
    }
    lines = [f"constexpr int64_t {name} = {value};" for name, value in numbers.items()]
    for record in records:
        words = ", ".join(f"{name} = {member.value}" for name, member in record.__members__.items())
        lines.append(f"struct {record.__name__} {{ static constexpr int {words}; }};")
    lines.append(f'constexpr char PROGRAM_FILE[] = "{PROGRAM_FILE}";')
    lines.append(f'constexpr char RUNTIME_FILE[] = "{RUNTIME_FILE}";')
    return "#include <cstdint>\nnamespace layout {\n" + "\n".join(lines) + "\n}\n"


def runtime_library(folder: Path) -> bytes:
    """The CUDA runtime in `host/`, as a shared library. All its files are compiled as one."""
    command = compiler()
    sources = [file.relative_to(HOST) for file in sorted(HOST.rglob("*.cpp"))]
    text = _layout_header() + "".join(f'#include "{name}"\n' for name in sources)
    files = [Path(command[0]), *sorted(HOST.rglob("*.*")), *sorted(INCLUDE.iterdir())]
    key = repr((text, command, [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]))
    if library := disk_cache.fetch(key):
        return library
    source, output = folder / "runtime.cpp", folder / RUNTIME_FILE
    source.write_text(text)
    flags = ["-std=gnu++17", "-O1", "-fPIC", f"-I{HOST}", f"-I{INCLUDE}", *shared_library_flags(RUNTIME_FILE)]
    succeeded, said = run_tool([*command, *flags, source, "-o", output, "-ldl"], folder)
    if not succeeded:
        message = f"{command[0]} could not build the CUDA runtime, which needs C++17"
        raise CompileError(Diagnostic(message, None, "compiler", notes=(said[:2000].strip(),)))
    library = output.read_bytes()
    disk_cache.keep(key, library)
    return library
