"""The CUDA runtime in `host/`, as a shared library. It is built once, and kept in the disk cache.

That is most of the first program's wait. So, as with an archive, a program gets only the parts that it calls,
and they are compiled while the program itself is. The parts are few, as each must read the C++ library's
headers anew.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from enum import IntEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ...backends.cpu import layout
from ...diagnostics import CompileError, Diagnostic
from ...ir.heap import DEFAULT_HEAP_LIMIT
from ...ir.nodes import MOST_BLOCKS, MOST_THREADS
from ...runtime import disk_cache, shapes, textures
from ..executable import PROGRAM_FILE, RUNTIME_FILE, Executable
from ..protocol import HEAP_TAG, Prepared
from . import blas_text
from .toolchain import HOST, INCLUDE, Tool, compiler, shared_library_flags


class Part(NamedTuple):
    """Files that are compiled together, and a pattern for the names by which a program calls them.

    `generated` gives the text that follows the files.
    """

    files: str
    names: bytes
    generated: Callable[[], str] = str


PARTS = {
    "core": Part(
        """absent allocation checks copies crashes device errors heap kernels launch start streams
        races/ordering""",
        b"",  # Every program needs it.
    ),
    "races": Part(
        "races/host_memory races/imports races/races races/sampling races/system_calls races/watch",
        b"cudaMallocManaged|cudaMallocHost|cudaHostAlloc|cudaHostRegister|register_managed_variable",
    ),
    "algorithms": Part("algorithms", b"submit_algorithm|share_variable|refuse_in_functor"),
    "placement": Part(
        "pools hints", rb"cuda(\w*Pool|MallocAsync|Mem(Advise|Prefetch|Range)|StreamAttachMem)"
    ),
    "textures": Part(
        "textures/arrays textures/objects", rb"cuda\w*(Array|ChannelDesc|TextureObject|SurfaceObject)"
    ),
    "graphs": Part(
        "graphs/actions graphs/capture graphs/instances graphs/memory graphs/structure",
        rb"cuda\w*(Graph|Capture|Capturing)",
    ),
    "blas": Part("blas/calls blas/elements blas/handles blas/methods blas/solvers", b"cublas"),
    "blas_routines": Part("", b"cublas", blas_text.usual_definitions),
    "blas_lt": Part("blas/lt blas/lt_methods", b"cublasLt"),
    "blas_rare": Part(
        "blas/legacy",
        rb"cublas(Xt|\w+_64|Init|Shutdown|Alloc|Free|GetError|SetKernelStream)|gpu2cpu_legacy",
        blas_text.rare_definitions,
    ),
    "fft": Part("fft", b"cufft(?!(Double)?(Real|Complex))"),
}
# -O1 would take a quarter longer, to save a launch a hundredth of a microsecond.
FLAGS = ["-std=gnu++17", "-Og", "-fPIC", "-fvisibility-inlines-hidden", "-pipe", "-pthread"]
FLAGS += [f"-I{HOST}", f"-I{INCLUDE}"]


def parts_called_by(machine_code: bytes) -> list[str]:
    """The parts that an object file needs. It has the names of all that it calls."""
    return [name for name, part in PARTS.items() if re.search(part.names, machine_code)]


def ready_for_checker(program: Executable) -> Executable:
    """The same program, with the part of the runtime that the checker needs. A native one has them all."""
    if program.is_native:
        return program
    with TemporaryDirectory(prefix="gpu2cpu-") as folder, ExitStack() as held:
        runtime = RuntimeLibrary(Path(folder), held)
        runtime.start(["races", *parts_called_by(program.library)])
        return replace(program, runtime=runtime.finish())


def _layout_header() -> str:
    """The constants that the runtime shares with Python, so that each is written once."""
    records: list[type[IntEnum]] = [layout.Launch, layout.Stop, layout.Ending, layout.Entry, Prepared]
    records += [layout.Child, textures.Descriptor, textures.Use]
    numbers = {
        "MOST_THREADS": MOST_THREADS,
        "MOST_RESIDENT": layout.MOST_RESIDENT,
        "MOST_SHARED_BYTES": shapes.MOST_SHARED_BYTES,
        "MOST_PRINTED_BYTES": layout.MOST_PRINTED_BYTES,
        "MANY_BLOCKS": shapes.MANY_BLOCKS,
        "HEAP_TAG": HEAP_TAG,
        "DESCRIPTOR_MARK": textures.MARK,
        "DEFAULT_HEAP_LIMIT": DEFAULT_HEAP_LIMIT,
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


class RuntimeLibrary:
    """Builds it in `folder`. Any compiler that is still running is killed when `held` closes."""

    def __init__(self, folder: Path, held: ExitStack) -> None:
        self._folder, self._held, self._compiler = folder, held, compiler()
        self._header = _layout_header()
        files = [Path(self._compiler[0]), *sorted(HOST.rglob("*.*")), *sorted(INCLUDE.iterdir())]
        files += sorted(Path(__file__).parent.glob("blas_*.py"))
        stamps = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        self.version = repr((self._header, self._compiler, stamps))
        self._objects: dict[str, bytes | Tool] = {}  # Each part's machine code, or else its compiler.

    def start(self, parts: Iterable[str]) -> None:
        """Starts to compile those of the parts that the disk cache lacks, and does not wait."""
        for part in parts:
            if part not in self._objects:
                self._objects[part] = disk_cache.fetch(self.version + part) or self._start_compiler(part)

    def _start_compiler(self, part: str) -> Tool:
        source = self._folder / f"runtime-{part}.cpp"
        includes = [f'#include "{name}.cpp"\n' for name in PARTS[part].files.split()]
        source.write_text(self._header + "".join(includes) + PARTS[part].generated())
        command: list[str | Path] = [*self._compiler, "-c", *FLAGS, source, "-o", self._object_path(part)]
        return self._held.enter_context(Tool(command, self._folder))

    def _object_path(self, part: str) -> Path:
        return self._folder / f"runtime-{part}.o"

    def finish(self) -> bytes:
        """Waits for the parts that were started, and gives the library that they make."""
        key = self.version + repr(sorted(self._objects))
        if not (library := disk_cache.fetch(key)):
            library = self._link([])
            disk_cache.keep(key, library)
        return library

    def finish_for_native_programs(self, flags: Sequence[str]) -> bytes:
        """As `finish`, with embedding.cpp. That is linked last, so that its constructor runs last."""
        source = self._folder / "runtime-embedding.cpp"
        source.write_text(self._header + '#include "embedding.cpp"\n')
        return self._link([*FLAGS, source, *flags])

    def _link(self, last: Sequence[str | Path]) -> bytes:
        paths = [self._object_file(part) for part in PARTS if part in self._objects]
        output = self._folder / RUNTIME_FILE
        command: list[str | Path] = [*self._compiler, *shared_library_flags(RUNTIME_FILE), *paths, *last]
        self._wait_for(self._held.enter_context(Tool([*command, "-o", output, "-ldl"], self._folder)))
        return output.read_bytes()

    def _object_file(self, part: str) -> Path:
        found, path = self._objects[part], self._object_path(part)
        if isinstance(found, Tool):
            self._wait_for(found)
            self._objects[part] = path.read_bytes()
            disk_cache.keep(self.version + part, path.read_bytes())
        else:
            path.write_bytes(found)
        return path

    def _wait_for(self, tool: Tool) -> None:
        succeeded, said = tool.wait()
        if not succeeded:
            message = f"{self._compiler[0]} could not build the CUDA runtime, which needs C++17"
            raise CompileError(Diagnostic(message, None, "compiler", notes=(said[:2000].strip(),)))
