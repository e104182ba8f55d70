"""From source files to an executable."""

import os
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from ... import frontend
from ...diagnostics import CompileError, Diagnostic, Source, Span
from ...frontend.errors import MOST_CHARACTERS, room_to_recurse
from ...frontend.text.tokens import source_of
from ...runtime.shapes import check_static_shared
from .. import executable
from ..executable import PROGRAM_FILE, RUNTIME_FILE, Executable, ObjectFile
from ..protocol import source_named, span_on_line
from . import headers, toolchain
from .host_messages import compiler_messages, lacking, linker_messages
from .host_text import HostText, Word, c_string
from .host_uses import direct_uses
from .instances import Instances
from .rewriting import removed_names, rewrite
from .stubs import Stubs

LANGUAGES = {".cu": "cu", ".c": "c", **dict.fromkeys((".cpp", ".cc", ".cxx", ".C"), "c++")}
LINKABLE = (".o", ".obj", ".a", ".so", ".dylib")

NVCC_MACROS = ["-D__CUDACC__", "-D__NVCC__", "-D__CUDACC_VER_MAJOR__=13", "-D__CUDACC_VER_MINOR__=0"]
# nvcc does not optimise host code unless it is asked to. We do, and keep what such code may depend on.
FORGIVING = ["-fwrapv", "-fno-strict-aliasing", "-fno-delete-null-pointer-checks", "-ffp-contract=off"]
QUIET = [
    "-Wno-attributes",
    "-Wno-unused-result",
    "-Wno-write-strings",
    "-Wno-narrowing",
    "-Wno-unknown-pragmas",
]


@dataclass(slots=True)
class Settings:
    """What nvcc's flags ask for. `headers` has the text of those that are cells and not files."""

    defines: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    headers: Mapping[str, str] = field(default_factory=dict)
    forced_includes: list[str] = field(default_factory=list)
    language: str | None = None
    standard: str = "gnu++17"
    optimisation: str | None = None
    fuse_multiply_add: bool = True
    compiler_flags: list[str] = field(default_factory=list)
    linker_flags: list[str] = field(default_factory=list)
    gpu_flags: list[str] = field(default_factory=list)  # Those that mean something only to the real nvcc.


@dataclass(frozen=True, slots=True)
class Input:
    """A file, or (with its `text`) a cell."""

    name: str
    text: str | None = None

    def read(self) -> str:
        if self.text is not None:
            return self.text
        try:
            with open(self.name, encoding="utf-8-sig", errors="surrogateescape") as file:
                return file.read(MOST_CHARACTERS + 1)
        except OSError as error:
            raise CompileError(
                Diagnostic(f"cannot read `{self.name}`: {error.strerror}", None, "file")
            ) from None

    def path(self, for_cell: Path) -> str:
        """As a compiler must be given it. A cell is written out first."""
        if self.text is not None:
            return str(write_cell(for_cell, self.name, self.text))
        return os.path.join(".", self.name) if self.name.startswith(("-", "@")) else self.name


def write_cell(path: Path, name: str, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#line 1 {c_string(name)}\n{source_of(name, text).text}\n", "utf-8", "replace")
    return path


def read_device_code(file: Input, settings: Settings, is_in_program: bool | None = None) -> frontend.Unit:
    # nvcc preprocesses device code with the host's compiler, so both sides take the same branch of an #if.
    hosts = ["_OPENMP=201511"] if "-fopenmp" in settings.compiler_flags else []
    return frontend.load(
        file.read(),
        file.name,
        [*hosts, *settings.defines],
        settings.folders,
        settings.headers,
        settings.fuse_multiply_add,
        settings.forced_includes,
        is_in_program,
        relaxes_constexpr="-expt-relaxed-constexpr" in settings.gpu_flags,
    )


@contextmanager
def builder(settings: Settings, warn: Callable[[Diagnostic], None]) -> Iterator["Builder"]:
    with TemporaryDirectory(prefix="gpu2cpu-") as folder:
        yield Builder(settings, warn, Path(folder))


class Builder:
    """`units` has the device code of each .cu file that has been compiled, by its key."""

    def __init__(self, settings: Settings, warn: Callable[[Diagnostic], None], folder: Path) -> None:
        self.units: dict[str, frontend.Unit] = {}
        self._settings, self._warn, self._folder = settings, warn, folder
        self._device_code: dict[Input, frontend.Unit] = {}
        self._linked: frontend.Unit | None = None
        self._compiler = toolchain.compiler()
        self._sources = {name: source_of(name, text) for name, text in settings.headers.items()}
        headers.write_stand_ins(folder / "include")
        for name, text in settings.headers.items():
            write_cell(folder / "cells" / name, name, text)

    def build(
        self, files: Sequence[Input], needs_main: bool = True, first: frontend.Unit | None = None
    ) -> Executable:
        """`first` is the first file's device code, if that has been read."""
        self._device_code = {files[0]: first} if first else {}
        in_cuda = [each for each in files if self._language(each) == "cu"]
        if len(in_cuda) > 1:
            self._linked = frontend.link([self._device_code_of(each) for each in in_cuda])
        return self.link([self.compile(each) for each in files], needs_main)

    # ---- Compiling

    def compile(self, file: Input) -> ObjectFile | Path:
        """A file that another compiler made stays a path."""
        language = self._language(file)
        if not language:
            Input(file.name).read()
            return executable.load(Path(file.name)) or Path(file.name).absolute()
        self._sources[file.name] = source_of(file.name, file.read())
        path = file.path(self._folder / "cell" / "cell.cu")
        if language == "c":
            return ObjectFile(self._machine_code(["-x", "c", *self._preprocessor_flags(), path]))

        own = self._device_code_of(file) if language == "cu" else None  # First, as its limits are quick.
        text = self._preprocessed(path, is_cuda=language == "cu", is_cell=file.text is not None)
        key = sha256(os.fsencode(text.text + file.name)).hexdigest()[:16]
        stubs = Stubs(None, key, [], self._span_of)
        if own:
            unit = self._linked or own
            table, key = f"gpu2cpu_instances_{key}", next(iter(self.units), key) if self._linked else key
            self.units[key] = unit
            for name in unit.kernel_names:  # Their mistakes are found whether or not they are launched.
                unit.program_or_stand_in(name)
            stubs = Stubs(unit, key, own.variable_names, self._span_of, Instances(unit, key, table))
            self._warn_of_device_code(own)
        for word, instead in removed_names(text):
            message = f"current CUDA has removed `{word.value}`; use {instead}"
            self._warn(Diagnostic(message, self._span_of(word), "removed", "warning"))
        for warning in direct_uses(text, self._span_of):
            self._warn(warning)
        rewritten = self._folder / "rewritten.ii"
        rewritten.write_bytes(os.fsencode(rewrite(text, stubs)))
        machine_code = self._machine_code([f"-std={self._settings.standard}", rewritten])
        table_code = b""
        if stubs.instances and (table := stubs.instances.table_for(machine_code)):
            (path_of_table := self._folder / "instances.c").write_text(table)
            table_code = self._machine_code(["-x", "c", path_of_table])
        device_code = {key: _pickled(self.units[key])} if own else {}
        if own:  # The instances of templates have now been lowered too.
            self._warn_of_device_code(own)
        quoted = {
            name: source for name in {each.file for each in text.words} if (source := self._source(name))
        }
        return ObjectFile(machine_code, device_code, quoted, table_code)

    def _warn_of_device_code(self, own: frontend.Unit) -> None:
        for warning in own.take_warnings() + (self._linked.take_warnings() if self._linked else []):
            self._warn(warning)

    def _language(self, file: Input) -> str | None:
        """None for a file that is only to be linked."""
        suffix = Path(file.name).suffix if file.text is None else ".cu"
        if suffix in LINKABLE:
            return None
        if language := self._settings.language or LANGUAGES.get(suffix) or LANGUAGES.get(suffix.lower()):
            return language
        message = f"cannot tell what `{file.name}` is; its name should end in .cu, .cpp, .c or .o"
        raise CompileError(Diagnostic(message, None, "file"))

    def _device_code_of(self, file: Input) -> frontend.Unit:
        if file not in self._device_code:
            self._device_code[file] = read_device_code(file, self._settings, is_in_program=True)
        return self._device_code[file]

    def _preprocessor_flags(self) -> list[str]:
        settings = self._settings
        folders = [self._folder / "cells", toolchain.INCLUDE, self._folder / "include", *settings.folders]
        return [
            *(f"-D{each}" for each in settings.defines),
            *(f"-I{each}" for each in folders),
            "-idirafter",
            ".",
        ]

    def _preprocessed(self, path: str, is_cuda: bool, is_cell: bool) -> HostText:
        flags = ["-E", "-x", "c++", f"-std={self._settings.standard}", *self._preprocessor_flags()]
        # A cell is as if in the working folder, whose "error.h" must win over the system's.
        flags += ["-iquote", str(self._folder / "cells"), "-iquote", "."] * is_cell
        flags += [*NVCC_MACROS, "-include", str(toolchain.INCLUDE / "cuda_runtime.h")] * is_cuda
        flags += [word for each in self._settings.forced_includes for word in ("-include", each)]
        output = self._folder / "preprocessed.ii"
        for brevity in (["-DGPU2CPU_PLAIN_C"], []):  # See gpu2cpu_maths.h.
            self._run_compiler([*flags, *brevity, "-w", path, "-o", output])
            text = HostText(os.fsdecode(output.read_bytes()), self._is_ours)
            if not is_cuda or all(each.value != "std" for each in text.words):
                break
        for header, (file, line) in text.system_headers.items():  # A real toolkit's would not link.
            name = header.rpartition("include/")[2]
            if library := headers.lacking_library(name):
                place = Diagnostic("", span_on_line(self._source(file), line), "")
                raise CompileError(lacking(library, name, place))
        return text

    def _machine_code(self, arguments: Sequence[str | Path]) -> bytes:
        output, asked = self._folder / "compiled.o", self._settings.optimisation
        flags = ["-c", "-fPIC", "-g1", "-pipe", *FORGIVING, *QUIET, *arguments, "-o", output]
        said = self._run_compiler([asked or "-O1", *flags])
        if "-Wreturn-type" in said and not asked:  # Optimised, a function that lacks its `return` crashes.
            self._run_compiler(["-O0", *flags])
        for each in compiler_messages(said, self._source):
            self._warn(each)
        return output.read_bytes()

    def _run_compiler(self, flags: Sequence[str | Path]) -> str:
        command = [*self._compiler, *flags, *self._settings.compiler_flags]
        succeeded, said = toolchain.run_tool(command, self._folder)
        if not succeeded:
            errors = [each for each in compiler_messages(said, self._source) if each.severity == "error"]
            raise CompileError(*errors or [Diagnostic(said[:2000].strip(), None, "host")])
        return said

    def _is_ours(self, file: str) -> bool:
        return file.startswith((str(toolchain.INCLUDE), str(self._folder), "<built-in>", "<command"))

    def _source(self, name: str) -> Source | None:
        """The user's file of this name, as the compiler calls it."""
        if name not in self._sources:
            if self._is_ours(name) or toolchain.is_system_header(name) or not os.path.isfile(name):
                return None
            self._sources[name] = source_of(name, Input(name).read().encode(errors="replace").decode())
        return self._sources[name]

    def _span_of(self, word: Word) -> Span | None:
        return span_on_line(self._source(word.file), word.line, word.value)

    # ---- Linking

    def link(self, parts: Sequence[ObjectFile | Path], needs_main: bool = True) -> Executable:
        runtime, output = toolchain.runtime_library(self._folder), self._folder / PROGRAM_FILE
        (self._folder / RUNTIME_FILE).write_bytes(runtime)
        built, paths = Executable(b"", runtime, {}, {}), []
        for number, part in enumerate(parts):
            paths.append(part if isinstance(part, Path) else self._folder / f"{number}.o")
            if isinstance(part, ObjectFile):
                paths[-1].write_bytes(part.machine_code)
                if part.table:
                    paths.append(self._folder / f"{number}-instances.o")
                    paths[-1].write_bytes(part.table)
                built.device_code |= part.device_code
                built.sources |= part.sources
        settings = self._settings
        flags = [*toolchain.shared_library_flags(PROGRAM_FILE), *[toolchain.REQUIRE_MAIN] * needs_main]
        inputs: list[str | Path] = [
            *paths,
            self._folder / RUNTIME_FILE,
            *settings.compiler_flags,
            *settings.linker_flags,
        ]
        succeeded, said = toolchain.run_tool([*self._compiler, *flags, *inputs, "-o", output], self._folder)
        if not succeeded:
            errors = linker_messages(said, lambda name: source_named(built.sources, name))
            raise CompileError(*errors or [Diagnostic(said[:2000].strip(), None, "link")])
        built.library = output.read_bytes()
        return built


def _pickled(unit: frontend.Unit) -> bytes:
    programs = {name: unit.program_or_stand_in(name) for name in unit.kernel_names}
    for program in programs.values():
        check_static_shared(program)
    variables = {name: unit.variable(name) for name in unit.variable_names}
    with room_to_recurse(unit.source):
        return pickle.dumps((programs, variables))
