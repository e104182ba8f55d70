"""Links object files, ours and other compilers', into a program, a library or an archive."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...diagnostics import CompileError, Diagnostic
from ...system import IS_MAC
from ..executable import PROGRAM_FILE, RUNTIME_FILE, Executable, uses_runtime
from ..objects import DeviceCode, device_code_in, merged
from ..places import source_named
from . import device_linking, toolchain, toolkit
from .host_messages import linker_messages
from .host_text import c_string
from .runtime_library import PARTS, RuntimeLibrary, parts_called_by

SHARED_LIBRARY = re.compile(r".*\.(so(\.\d+)*|dylib)")
MAY_NAME_LIBRARY = re.compile(r"-l(?!(m|dl|rt|pthread|gomp|stdc\+\+)$)|-Wl,|-Xlinker|.*\.(o|a|so|dylib)$")
# Nothing refers to this section. It is a note in ELF, as neither `--gc-sections` nor `strip` removes those.
SECTION = "__DATA,__gpu2cpu,regular,no_dead_strip" if IS_MAC else '.note.gpu2cpu,"",%note'
LINKED = "nvcc_dlink_is_needed_for_"
NEEDS_PIC = "-fPIC"  # The linker advises this for code that only a program may hold.


@dataclass(slots=True)
class ObjectFile:
    """One source file, compiled."""

    machine_code: bytes
    device_code: DeviceCode = field(default_factory=DeviceCode)
    table: bytes = b""  # A second object file, of the instances of its kernel templates.


Part = ObjectFile | Path


def _link_symbols(code: DeviceCode) -> Iterator[str]:
    """A file that waits for a device link names a symbol of that link's, so that an archive gives it up."""
    yield ".data"
    yield from (f".quad {LINKED}{key}" for key in code.unlinked())
    for key in {key for keys in code.pickled if " " in keys for key in keys.split()}:
        yield f".weak {LINKED}{key}\n{LINKED}{key}: .byte 0"


class NotPositionIndependent(CompileError):
    """Some object file cannot be part of a shared library, as those of a plain `g++ -c` often cannot."""


class Linker:
    """Works in `folder`. `flags` are for the host's compiler, which runs the system's linker."""

    def __init__(self, flags: Sequence[str], folder: Path, runtime: RuntimeLibrary) -> None:
        self._flags, self._folder, self._runtime = flags, folder, runtime
        self._compiler = toolchain.compiler()

    def program(self, parts: Sequence[Part], needs_main: bool) -> Executable:
        """It is a shared library if it can be, as a native program needs libpython and the whole runtime."""
        code = self._all_device_code(parts)
        code = merged([code, device_linking.linked(code)])
        shared = [file for file in self._files_among(parts) if SHARED_LIBRARY.fullmatch(file.name)]
        if not any(map(uses_runtime, shared)):
            try:
                return self._loadable(parts, code, needs_main)
            except NotPositionIndependent:
                if not needs_main:
                    raise
        return Executable(self._with_toolkit(parts, code), b"", code.runnable(), code.sources)

    def _loadable(self, parts: Sequence[Part], code: DeviceCode, needs_main: bool) -> Executable:
        self._runtime.start(self._runtime_parts(parts, needs_main))
        runtime = self._runtime.finish()
        flags = toolchain.shared_library_flags(PROGRAM_FILE)
        if needs_main:
            flags.append(toolchain.REQUIRE_MAIN)
        inputs = [*self._paths(parts), self._written(RUNTIME_FILE, runtime)]
        if code.incomplete:
            inputs.append(self._holder(DeviceCode(dict.fromkeys(code.pickled, b""))))
        return Executable(self._link(flags, inputs, code), runtime, code.runnable(), code.sources)

    def shared_library(self, parts: Sequence[Part]) -> bytes:
        code = self._all_device_code(parts)
        return self._with_toolkit(parts, merged([code, device_linking.linked(code)]), "-shared")

    def _with_toolkit(self, parts: Sequence[Part], code: DeviceCode, *flags: str) -> bytes:
        inputs = [*self._paths(parts), self._holder(code), toolkit.complete()]
        return self._link([*flags, "-pthread"], inputs, code)

    def device_link(self, parts: Sequence[Part]) -> bytes:
        """An object file that has the parts' device code, linked, and none of their host code."""
        return self._holder(device_linking.linked(self._all_device_code(parts))).read_bytes()

    def object_file(self, compiled: ObjectFile) -> bytes:
        """One ordinary object file, with the device code inside it."""
        if compiled.device_code == DeviceCode():
            return compiled.machine_code
        inputs = [*self._paths([compiled]), self._holder(compiled.device_code)]
        return self._made_by([*self._compiler, "-r", "-nostdlib", *inputs, "-o"], "whole.o").read_bytes()

    def archive(self, parts: Sequence[Part]) -> bytes:
        members = [
            part if isinstance(part, Path) else self._written(f"member{number}.o", self.object_file(part))
            for number, part in enumerate(parts)
        ]
        archive = self._folder / "archive.a"
        self._run(["ar", "qcs", archive, *members], DeviceCode())
        return archive.read_bytes()

    # ---- What the parts hold

    def _files_among(self, parts: Sequence[Part]) -> Iterator[Path]:
        """The files among the parts, and the libraries that `-l` finds in the folders of `-L`."""
        yield from (part for part in parts if isinstance(part, Path))
        folders = [flag[2:] for flag in self._flags if flag.startswith("-L")]
        for name in (flag[2:] for flag in self._flags if flag.startswith("-l")):
            files = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"]
            candidates = (Path(folder, file) for folder in folders for file in files)
            if found := next(filter(Path.is_file, candidates), None):
                yield found

    def _all_device_code(self, parts: Sequence[Part]) -> DeviceCode:
        compiled = [part.device_code for part in parts if isinstance(part, ObjectFile)]
        return merged([*compiled, *map(device_code_in, self._files_among(parts))])

    def _runtime_parts(self, parts: Sequence[Part], needs_main: bool) -> list[str]:
        """The parts of the runtime that a program needs. A library that a flag names may call any of them."""
        if any(map(MAY_NAME_LIBRARY.match, self._flags)):
            return list(PARTS)
        contents = (part.read_bytes() if isinstance(part, Path) else part.machine_code for part in parts)
        called = [name for content in contents for name in parts_called_by(content)]
        return called if needs_main else [*called, "races"]  # Arrays from Python are managed memory.

    # ---- Running the tools

    def _paths(self, parts: Sequence[Part]) -> Iterator[Path]:
        for number, part in enumerate(parts):
            if isinstance(part, Path):
                yield part
                continue
            yield self._written(f"{number}.o", part.machine_code)
            if part.table:
                yield self._written(f"{number}-instances.o", part.table)

    def _holder(self, code: DeviceCode) -> Path:
        """An object file that holds only this device code."""
        packed = self._written("device-code", code.packed())
        head = [".balign 4", f".long 8, {packed.stat().st_size}, 1", '.asciz "gpu2cpu"']  # A note's.
        lines = [f".section {SECTION}", *head, f".incbin {c_string(str(packed))}", ".balign 4"]
        if not IS_MAC:
            lines.append('.section .note.GNU-stack,"",%progbits')  # Or the stack would be executable.
            lines += _link_symbols(code)
        source = self._written("device-code.s", "".join(f"{line}\n" for line in lines).encode())
        return self._made_by([*self._compiler, "-c", source, "-o"], "device-code.o")

    def _link(self, flags: Sequence[str], inputs: Sequence[Path], code: DeviceCode) -> bytes:
        """As with nvcc, the order of archives does not matter."""
        words: list[str | Path] = [*inputs, *self._flags]
        if not IS_MAC:
            words = ["-Wl,--start-group", *words, "-Wl,--end-group"]
        self._run([*self._compiler, *flags, *words, "-o", self._folder / PROGRAM_FILE], code)
        return (self._folder / PROGRAM_FILE).read_bytes()

    def _made_by(self, command: Sequence[str | Path], output: str) -> Path:
        self._run([*command, self._folder / output], DeviceCode())
        return self._folder / output

    def _run(self, command: Sequence[str | Path], code: DeviceCode) -> None:
        succeeded, said = toolchain.run_tool(command, self._folder)
        if not succeeded:
            errors = linker_messages(said, lambda name: source_named(code.sources, name))
            failure = NotPositionIndependent if NEEDS_PIC in said else CompileError
            raise failure(*errors or [Diagnostic(said[:2000].strip(), None, "link")])

    def _written(self, name: str, content: bytes) -> Path:
        (self._folder / name).write_bytes(content)
        return self._folder / name
