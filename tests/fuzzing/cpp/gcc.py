"""What programs print under g++. Many share one run of the compiler, each in its own namespace."""

import hashlib
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from fuzzing.cpp.helpers import HEADERS

FLAGS = ["-std=c++17", "-w", "-fsigned-char", "-fno-exceptions", "-fno-rtti", "-pipe"]
PRELUDE = f"{HEADERS}#include <cstdio>\n#define __device__\n#define __global__\n"
SEPARATOR = "<end of program>"


class InvalidProgram(Exception):
    """g++ refused a program, or the program crashed. That is a fault of the generator."""


def outputs(
    sources: Sequence[str], cache: Path, options: Sequence[str] = (), compiler: str = "g++"
) -> list[str]:
    """Compiles only the sources whose output is not yet in the cache folder."""
    command = [compiler, *FLAGS, *options]
    cache.mkdir(parents=True, exist_ok=True)
    files = {source: cache / _digest(source, command) for source in sources}
    missing = [source for source, file in files.items() if not file.exists()]
    if missing:
        for source, output in zip(missing, _run(missing, command), strict=True):
            files[source].write_text(output)
    return [files[source].read_text() for source in sources]


def _digest(source: str, command: Sequence[str]) -> str:
    return hashlib.sha256("\n".join([*command, source]).encode()).hexdigest()


def _run(sources: Sequence[str], command: Sequence[str]) -> list[str]:
    namespaces = [f"namespace program{n} {{\n#line 1\n{source}}}\n" for n, source in enumerate(sources)]
    calls = [f'program{n}::test(); printf("{SEPARATOR}");\n' for n in range(len(sources))]
    text = "".join([PRELUDE, *namespaces, "int main() {\n", *calls, "}\n"])
    with tempfile.TemporaryDirectory() as folder:
        executable = str(Path(folder, "programs"))
        _check([*command, "-xc++", "-", "-o", executable], text)
        return _check([executable]).split(SEPARATOR)[:-1]


def _check(command: list[str], text: str = "") -> str:
    result = subprocess.run(command, input=text, capture_output=True, text=True, timeout=600)
    if result.returncode:
        raise InvalidProgram(result.stderr or f"exit status {result.returncode}")
    return result.stdout
