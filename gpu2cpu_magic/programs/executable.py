"""What building makes, and the files in which `gpu2cpu nvcc` keeps it."""

import pickle
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..diagnostics import CompileError, Diagnostic, Source
from ..version import __version__

PROGRAM_FILE, RUNTIME_FILE = "gpu2cpu-program.so", "libgpu2cpu.so"
MARK = b"# Built by gpu2cpu "
STARTER = "gpu2cpu_magic.programs.starting"


@dataclass(slots=True)
class ObjectFile:
    """One source file, compiled.

    `device_code` has, under a key for the file, its kernels' IR and its variables. They are pickled, so that
    only the worker need import the compiler. `sources` is for messages to quote.
    """

    machine_code: bytes
    device_code: dict[str, bytes] = field(default_factory=dict)
    sources: dict[str, Source] = field(default_factory=dict)
    table: bytes = b""  # A second object file, of the instances of its kernel templates.


@dataclass(slots=True)
class Executable:
    """The host code as a shared library, and the CUDA runtime as another."""

    library: bytes
    runtime: bytes
    device_code: dict[str, bytes]
    sources: dict[str, Source]


def python_script(*arguments: str) -> str:
    """The start of a script that runs this Python. The caller adds the script's own arguments."""
    return "#!/bin/sh\nexec " + shlex.join([sys.executable, "-P", *arguments])


def save(built: ObjectFile | Executable, path: Path) -> None:
    """Writes it to a file. An executable is a shell script of two lines, with the program behind them."""
    is_program = isinstance(built, Executable)
    script = python_script("-m", STARTER) + ' "$0" "$@"\n' if is_program else ""
    if path.is_file():
        path.unlink()  # An older build may still be running.
    path.touch(0o777 if is_program else 0o666)
    path.write_bytes(script.encode() + MARK + __version__.encode() + b"\n" + pickle.dumps(built))


def load(path: Path) -> Any:
    """What `save` wrote, or None for a file that some other compiler made."""
    script, mark, rest = path.read_bytes().partition(MARK)
    if not mark or (script and not script.startswith(b"#!")):
        return None
    version, _, content = rest.partition(b"\n")
    if version.decode() != __version__:
        message = f"{path} was built by gpu2cpu {version.decode()}, and this is {__version__}; build it again"
        raise CompileError(Diagnostic(message, None, "link"))
    return pickle.loads(content)
