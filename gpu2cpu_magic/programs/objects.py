"""Device code inside ordinary object files, where nvcc keeps its *fat binary*.

It is a block of bytes in a section of its own, so `ar` and the linker carry it along without knowing what it
is. It starts with a mark, by which it is found again in an object, an archive, a library or a program.
"""

import pickle
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..diagnostics import CompileError, Diagnostic, Source
from ..version import __version__

MARK = re.compile(rb"\0gpu2cpu device code (\S+) (\d+)\n")  # With the version, and the length that follows.
NOT_LINKED = "this program's device code calls functions in other files, and has not been linked"
HOW_TO_LINK = "link with nvcc, or add the object file that `nvcc -dlink` makes of the others"


@dataclass(slots=True)
class DeviceCode:
    """That of one source file, or of several. Each .cu file is known by a *key*.

    `pickled` has kernels' IR and variables, so that only the worker need import the compiler. Files that have
    been linked share an entry, whose key is all of theirs with blanks between. `sources` is for messages.
    """

    pickled: dict[str, bytes] = field(default_factory=dict)
    sources: dict[str, Source] = field(default_factory=dict)
    relocatable: dict[str, bytes] = field(default_factory=dict)  # The front end's units, from `-rdc=true`.
    incomplete: set[str] = field(default_factory=set)  # Those that need another's functions or variables.

    def unlinked(self) -> set[str]:
        """The keys of the files that wait for a device link."""
        return self.incomplete - {key for keys in self.pickled for key in keys.split()}

    def runnable(self) -> dict[str, bytes]:
        """The entries for the worker. Each file is in one: that of the largest link which has it."""
        if self.unlinked():
            raise CompileError(Diagnostic(NOT_LINKED, None, "link", notes=(HOW_TO_LINK,)))
        chosen, taken = {}, set[str]()
        for keys in sorted(self.pickled, key=len, reverse=True):
            if new := [key for key in keys.split() if key not in taken]:
                chosen[" ".join(new)] = self.pickled[keys]
                taken.update(new)
        return chosen

    def packed(self) -> bytes:
        content = zlib.compress(pickle.dumps(self), level=1)
        return f"\0gpu2cpu device code {__version__} {len(content)}\n".encode() + content


def merged(parts: Iterable[DeviceCode]) -> DeviceCode:
    whole = DeviceCode()
    for part in parts:
        whole.pickled |= part.pickled
        whole.sources |= part.sources
        whole.relocatable |= part.relocatable
        whole.incomplete |= part.incomplete
    return whole


def device_code_in(path: Path) -> DeviceCode:
    """All that a file holds, which is nothing if gpu2cpu compiled no part of it."""
    content, parts = path.read_bytes(), []
    for mark in MARK.finditer(content):
        check_version(path, mark[1].decode())
        parts.append(pickle.loads(zlib.decompress(content[mark.end() : mark.end() + int(mark[2])])))
    return merged(parts)


def check_version(path: Path, version: str) -> None:
    if version != __version__:
        message = f"{path} was built by gpu2cpu {version}, and this is {__version__}; build it again"
        raise CompileError(Diagnostic(message, None, "link"))
