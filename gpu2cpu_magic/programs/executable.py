"""What building makes, and the file in which `gpu2cpu nvcc` keeps a program."""

import os
import pickle
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..diagnostics import Source
from ..version import __version__
from .objects import check_version, device_code_in, merged

PROGRAM_FILE, RUNTIME_FILE = "gpu2cpu-program.so", "libgpu2cpu.so"
MARK = b"# Built by gpu2cpu "
STARTER = "gpu2cpu_magic.programs.starting"
ELF = b"\x7fELF"


@dataclass(slots=True)
class Executable:
    """The host code as a shared library, and the CUDA runtime as another. A Python worker loads them.

    With no `runtime`, it is *native*: `library` is a program that the system's linker has made, which is the
    worker itself. See host/embedding.cpp. Its `path` is where it lies, if it has been saved.
    """

    library: bytes
    runtime: bytes
    device_code: dict[str, bytes]  # See `objects.DeviceCode`.
    sources: dict[str, Source]
    path: str = ""

    @property
    def is_native(self) -> bool:
        return not self.runtime


def python_command(*arguments: str) -> list[str]:
    return [sys.executable, "-P", *arguments]


def python_script(*arguments: str) -> str:
    """The start of a script that runs this Python. The caller adds the script's own arguments."""
    return "#!/bin/sh\nexec " + shlex.join(python_command(*arguments))


def write_anew(path: Path, content: bytes, mode: int = 0o666) -> None:
    if path.is_file():
        path.unlink()  # An older build may still be running.
    path.touch(mode)
    path.write_bytes(content)


def save(built: Executable, path: Path) -> None:
    """Unless it is native, the file is a shell script of two lines, with the program behind them."""
    if built.is_native:
        return write_anew(path, built.library, 0o777)
    script = python_script("-m", STARTER) + ' "$0" "$0" "$@"\n'
    write_anew(path, script.encode() + MARK + __version__.encode() + b"\n" + pickle.dumps(built), 0o777)


def load(path: Path) -> Executable | None:
    """The program in a file, or None if gpu2cpu had no part in it."""
    content = path.read_bytes()
    if content.startswith(ELF):
        return _native(path, content)
    script, mark, rest = content.partition(MARK)
    if not mark or not script.startswith(b"#!"):
        return None
    version, _, pickled = rest.partition(b"\n")
    check_version(path, version.decode())
    built: Executable = pickle.loads(pickled)
    return built


def _native(path: Path, content: bytes) -> Executable | None:
    """Its device code is in its own file, and in those of its libraries that use our runtime."""
    libraries = _libraries_of(path)
    if not any(library.name == RUNTIME_FILE for library in libraries):
        return None
    code = merged(map(device_code_in, [path, *filter(uses_runtime, libraries)]))
    return Executable(content, b"", code.runnable(), code.sources, str(path.absolute()))


def _libraries_of(program: Path) -> Sequence[Path]:
    """The shared libraries that the system's loader finds for a program."""
    listing = subprocess.run(["ldd", program.absolute()], capture_output=True).stdout
    lines = os.fsdecode(listing).splitlines()
    places = (line.rpartition(" => ")[2].rpartition(" (0x")[0].strip() for line in lines)
    return [Path(place) for place in places if os.path.isfile(place)]


def uses_runtime(library: Path) -> bool:
    """Whether a shared library has our kernels, or is linked with our runtime."""
    content = library.read_bytes()
    return b"gpu2cpu" in content and content.startswith(ELF) and library.name != RUNTIME_FILE
