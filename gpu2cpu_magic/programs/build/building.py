"""From source files to an executable."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from ... import frontend
from ...diagnostics import CompileError, Diagnostic, Source, Span
from ...frontend.errors import MOST_CHARACTERS
from ...frontend.text.tokens import source_of
from ..executable import Executable
from ..places import span_on_line
from . import headers, thrust, toolchain
from .closures import Closures
from .device_branches import with_device_branches
from .device_linking import device_code_of
from .functors import FOR_FUNCTORS, Functors, includes_algorithms
from .host_messages import compiler_messages, would_nvcc_accept
from .host_text import HostText, Word, c_string
from .host_uses import direct_uses
from .instances import Instances
from .linking import SHARED_LIBRARY, Linker, ObjectFile, Part
from .rewriting import removed_names, rewrite
from .runtime_library import RuntimeLibrary
from .stubs import Stubs

LANGUAGES = {".cu": "cu", ".c": "c", **dict.fromkeys((".cpp", ".cc", ".cxx", ".C"), "c++")}
LINKABLE = (".o", ".obj", ".a")
IN_RULE = re.compile(r"(?:\\[ #]|\S)+")  # A file's name in a rule for make.

AS_ON_DEVICE = "-D__CUDA_ARCH__=800"  # As in the device library's macros.h.
NVCC_MACROS = [
    "-D__NVCC__",
    "-D__CUDACC_VER_MAJOR__=13",
    "-D__CUDACC_VER_MINOR__=0",
    "-D__CUDACC_VER_BUILD__=0",
]
# A header that .cpp and .cu files share may use these before it includes any of CUDA's.
EMPTY_IN_CPP = ["-D__host__=", "-D__device__=", "-D__global__="]
EXTENDED_LAMBDAS = "__CUDACC_EXTENDED_LAMBDA__"  # We need no flag for them, so this is always defined.
# nvcc does not optimise host code unless it is asked to. We do, and keep what such code may depend on.
FORGIVING = ["-fwrapv", "-fno-strict-aliasing", "-fno-delete-null-pointer-checks", "-ffp-contract=off"]
BEFORE_CPP17 = ("gnu++11", "gnu++14")
QUIET = ["attributes", "unused-result", "write-strings", "narrowing", "unknown-pragmas"]  # Warnings.

Result = TypeVar("Result")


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
    is_relocatable: bool = False  # Whether device code is linked only after each file is compiled.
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
            message = f"cannot read `{self.name}`: {error.strerror}"
            raise CompileError(Diagnostic(message, None, "file")) from None

    def path(self, for_cell: Path) -> str:
        """The path to give to a compiler. A cell is first written to `for_cell`."""
        if self.text is not None:
            return str(write_cell(for_cell, self.name, self.text))
        return os.path.join(".", self.name) if self.name.startswith(("-", "@")) else self.name


def write_cell(path: Path, name: str, text: str) -> Path:
    """Writes a cell's text to a file, with a `#line` that makes messages give the cell's name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#line 1 {c_string(name)}\n{source_of(name, text).text}\n", "utf-8", "replace")
    return path


def read_device_code(file: Input, settings: Settings, is_in_program: bool | None = None) -> frontend.Unit:
    """Gives a file to the front end, with nvcc's flags."""
    # nvcc preprocesses device code with the host's compiler, so both sides take the same branch of an #if.
    hosts = ["_OPENMP=201511"] if "-fopenmp" in settings.compiler_flags else []
    return frontend.load(
        file.read(),
        file.name,
        [*hosts, EXTENDED_LAMBDAS, *settings.defines],
        settings.folders,
        settings.headers,
        settings.fuse_multiply_add,
        settings.forced_includes,
        is_in_program,
        relaxes_constexpr="-expt-relaxed-constexpr" in settings.gpu_flags,
    )


@contextmanager
def builder(
    settings: Settings, warn: Callable[[Diagnostic], None], is_checked: bool = False
) -> Iterator["ProgramBuilder"]:
    """Only a program that is built with `is_checked` can be run under the checker.

    Warnings are given at the end, and not at all if the program needs something that we lack.
    """
    warnings: list[Diagnostic] = []
    try:
        with TemporaryDirectory(prefix="gpu2cpu-") as folder, ExitStack() as held:
            runtime = RuntimeLibrary(Path(folder), held)
            if is_checked:
                runtime.start(["races"])
            yield ProgramBuilder(settings, warnings.append, Path(folder), runtime)
    except CompileError as error:
        if error.diagnostics[0].kind == "unsupported":
            warnings.clear()
        raise
    finally:
        for warning in warnings:
            warn(warning)


class ProgramBuilder:
    """Compiles and links files, in a folder of its own.

    `units` has the device code of each .cu file that has been compiled, by its key.
    """

    def __init__(
        self, settings: Settings, warn: Callable[[Diagnostic], None], folder: Path, runtime: RuntimeLibrary
    ) -> None:
        self.units: dict[str, frontend.Unit] = {}
        self._settings, self._warn, self._folder, self._runtime = settings, warn, folder, runtime
        self._device_code: dict[Input, frontend.Unit] = {}
        self._linked: frontend.Unit | None = None
        self._compiler = toolchain.compiler()
        self._linker = Linker(settings.compiler_flags + settings.linker_flags, folder, runtime)
        self._sources = {name: source_of(name, text) for name, text in settings.headers.items()}
        self._cccl: Path | None = None  # Thrust's folder, from when a file first includes Thrust.
        headers.write_stand_ins(folder / "include")
        for name, text in settings.headers.items():
            write_cell(folder / "cells" / name, name, text)

    def build(
        self, files: Sequence[Input], needs_main: bool = True, first: frontend.Unit | None = None
    ) -> Executable:
        """Compiles and links them all. `first` is the first file's device code, if that has been read."""
        self._runtime.start(["core"])
        self._device_code = {files[0]: first} if first else {}
        in_cuda = [file for file in files if self._language(file) == "cu"]
        if len(in_cuda) > 1 and not self._settings.is_relocatable:
            self._linked = frontend.link(list(map(self._device_code_of, in_cuda)))
        return self._linker.program(list(map(self.compile, files)), needs_main)

    # ---- What else nvcc makes

    def is_source(self, file: Input) -> bool:
        return self._language(file) is not None

    def object_file(self, file: Input) -> bytes:
        compiled = self.compile(file)
        assert isinstance(compiled, ObjectFile)
        return self._linker.object_file(compiled)

    def device_link(self, files: Sequence[Input]) -> bytes:
        return self._linker.device_link(list(map(self.compile, files)))

    def archive(self, files: Sequence[Input]) -> bytes:
        return self._linker.archive(list(map(self.compile, files)))

    def shared_library(self, files: Sequence[Input]) -> bytes:
        return self._linker.shared_library(list(map(self.compile, files)))

    def expanded(self, file: Input, action: str = "-E") -> str:
        """What the host's preprocessor makes of a file."""
        language, output = self._language(file) or "c++", self._folder / "expanded"

        def run() -> str:
            flags = self._preprocessor_flags(language)
            self._run_compiler([action, *flags, "-w", file.path(output), "-o", output])
            return os.fsdecode(output.read_bytes())

        return self._with_thrust_if_needed(run)

    def dependencies(self, file: Input, has_system_headers: bool) -> list[str]:
        """The file and the headers that it includes for the host or for the device, but for ours."""
        rule = self.expanded(file, "-M" if has_system_headers else "-MM").replace("\\\n", "")
        words = IN_RULE.findall(rule.partition(": ")[2])
        paths = [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]
        if self._language(file) == "cu":
            seen = set(map(os.path.realpath, paths))
            paths += [path for path in self._device_code_of(file).header_names() if path not in seen]
        return [path for path in paths if not self._is_ours(path)]

    # ---- Compiling

    def compile(self, file: Input) -> Part:
        """Compiles one file. One that is only to be linked stays a path."""
        language = self._language(file)
        if not language:
            Input(file.name).read()  # For its error, if it cannot be read.
            return Path(file.name).absolute()
        self._sources[file.name] = source_of(file.name, file.read())
        path = file.path(self._folder / "cell" / "cell.cu")
        if language == "c":
            return ObjectFile(self._machine_code([*self._preprocessor_flags("c"), path]))

        own = self._device_code_of(file) if language == "cu" else None  # First, as its limits are quick.
        text = self._with_thrust_if_needed(partial(self._preprocessed, path, language, file.text is not None))
        stubs = self._stubs(own, sha256(os.fsencode(text.text + file.name)).hexdigest()[:16])
        for warning in [*removed_names(text, self._span_of), *direct_uses(text, self._span_of)]:
            self._warn(warning)
        functors = Functors(text)
        rewritten = self._written("rewritten.ii", os.fsencode(rewrite(text, stubs, functors)))
        usual = "-O2" if functors.may_be_called else "-O1"  # An algorithm's loop is the device's work.
        wrapping = ["-fwrapv"] if functors.may_be_called else []  # As the device's integers do.
        flags = [f"-std={self._settings.standard}", *wrapping]
        compiled = ObjectFile(self._machine_code([*flags, rewritten], usual))
        if stubs.instances and (table := stubs.instances.table_for(compiled.machine_code)):
            compiled.table = self._machine_code(["-x", "c", self._written("instances.c", table.encode())])
        if own:
            unit = self.units[stubs.key]
            compiled.device_code = device_code_of(unit, stubs.key, self._settings.is_relocatable)
            self._warn_of_device_code(own)  # The instances of templates have now been lowered too.
        names = {word.file for word in text.words}
        compiled.device_code.sources = {name: source for name in names if (source := self._source(name))}
        return compiled

    def _stubs(self, own: frontend.Unit | None, file_key: str) -> Stubs:
        """Lowers a file's kernels. Files that are linked share one unit, under the first one's key."""
        if not own:
            return Stubs(None, file_key, [], self._span_of)
        key = next(iter(self.units), file_key) if self._linked else file_key
        unit = self.units[key] = self._linked or own
        for name in unit.kernel_names:  # Their mistakes are found whether or not they are launched.
            unit.program_or_stand_in(name)
        self._warn_of_device_code(own)
        closures = Closures(own.closures, self._span_of)
        instances = Instances(unit, key, f"gpu2cpu_instances_{file_key}", closures)
        return Stubs(unit, key, own.variable_names, self._span_of, instances)

    def _warn_of_device_code(self, own: frontend.Unit) -> None:
        for warning in own.take_warnings() + (self._linked.take_warnings() if self._linked else []):
            self._warn(warning)

    def _language(self, file: Input) -> str | None:
        """One of "cu", "c++" and "c", or None for a file that is only to be linked."""
        suffix = Path(file.name).suffix if file.text is None else ".cu"
        if suffix in LINKABLE or SHARED_LIBRARY.fullmatch(file.name):
            return None
        if language := self._settings.language or LANGUAGES.get(suffix) or LANGUAGES.get(suffix.lower()):
            return language
        message = f"cannot tell what `{file.name}` is; its name should end in .cu, .cpp, .c or .o"
        raise CompileError(Diagnostic(message, None, "file"))

    def _device_code_of(self, file: Input) -> frontend.Unit:
        if file not in self._device_code:
            self._device_code[file] = read_device_code(file, self._settings, is_in_program=True)
            if self._settings.is_relocatable:
                self._device_code[file].allow_undefined()
        return self._device_code[file]

    def _preprocessor_flags(self, language: str) -> list[str]:
        settings = self._settings
        flags = ["-x", "c"] if language == "c" else ["-x", "c++", f"-std={settings.standard}"]
        flags += NVCC_MACROS
        if language == "cu":
            runtime = toolchain.INCLUDE / "cuda_runtime.h"
            flags += ["-D__CUDACC__", f"-D{EXTENDED_LAMBDAS}", "-include", str(runtime)]
        else:
            flags += EMPTY_IN_CPP
        ours = [toolchain.INCLUDE, self._folder / "include"]
        if self._cccl:
            ours = [self._folder / "wrappers", *ours, self._cccl]
        folders = [self._folder / "cells", *ours, *settings.folders]
        flags += [f"-D{define}" for define in settings.defines] + [f"-I{folder}" for folder in folders]
        flags += [word for header in settings.forced_includes for word in ("-include", header)]
        return [*flags, "-idirafter", "."]

    def _with_thrust_if_needed(self, preprocess: Callable[[], Result]) -> Result:
        """Thrust joins the include path only when a file has been refused for the lack of it."""
        try:
            return preprocess()
        except CompileError as error:
            first = error.diagnostics[0]
            if first.message != thrust.NOT_INSTALLED.message or not (cccl := thrust.installed()):
                raise
            if self._cccl:
                raise CompileError(replace(first, message=thrust.NO_SUCH_HEADER, notes=())) from None
        self._cccl = cccl
        self._raise_standard()
        thrust.write_wrappers(self._folder / "wrappers", cccl, [toolchain.INCLUDE, self._folder / "include"])
        return self._with_thrust_if_needed(preprocess)

    def _raise_standard(self) -> bool:
        """Thrust and CUB need C++17, where older Makefiles ask for less. Says whether this one did."""
        is_older = self._settings.standard in BEFORE_CPP17
        if is_older:
            self._settings = replace(self._settings, standard="gnu++17")
        return is_older

    def _preprocessed(self, path: str, language: str, is_cell: bool) -> HostText:
        flags = ["-E", *self._preprocessor_flags(language)]
        if is_cell:  # It is as if in the working folder, whose "error.h" must win over the system's.
            flags += ["-iquote", str(self._folder / "cells"), "-iquote", "."]
        output = self._folder / "preprocessed.ii"
        # The first is quicker to compile: see gpu2cpu_maths.h.
        for brevity in ([],) if self._cccl else (["-DGPU2CPU_PLAIN_C"], []):
            self._run_compiler([*flags, *brevity, "-w", path, "-o", output])
            text = HostText(os.fsdecode(output.read_bytes()), self._is_ours)
            if language != "cu" or all(word.value != "std" for word in text.words):
                break
        if includes_algorithms(text) and self._raise_standard():
            return self._preprocessed(path, language, is_cell)
        if includes_algorithms(text) and text.words and text.words[0].start < text.text.index(FOR_FUNCTORS):
            flags += ["-include", FOR_FUNCTORS]  # A functor may come before the user's own `#include`.
            self._run_compiler([*flags, "-w", path, "-o", output])
            text = HostText(os.fsdecode(output.read_bytes()), self._is_ours)
        for header, (file, line) in text.system_headers.items():  # A real toolkit's would not link.
            if error := headers.lacking(header.rpartition("include/")[2]):
                raise CompileError(replace(error, span=span_on_line(self._source(file), line)))
        if language == "cu" and includes_algorithms(text) and self._asks_for_architecture(text):
            self._run_compiler([*flags, AS_ON_DEVICE, "-w", path, "-o", output])
            for_device = HostText(os.fsdecode(output.read_bytes()), self._is_ours)
            return HostText(with_device_branches(text, for_device), self._is_ours)
        return text

    def _asks_for_architecture(self, text: HostText) -> bool:
        sources = filter(None, map(self._source, text.files))
        return any("__CUDA_ARCH__" in source.text for source in sources)

    def _machine_code(self, arguments: Sequence[str | Path], usual: str = "-O1") -> bytes:
        """Runs the host's compiler, passes on its warnings, and returns the object file."""
        output, asked = self._folder / "compiled.o", self._settings.optimisation
        quiet = [f"-Wno-{warning}" for warning in QUIET]
        flags = ["-c", "-fPIC", "-g1", "-pipe", *FORGIVING, *quiet, *arguments, "-o", output]
        said = self._run_compiler([asked or usual, *flags])
        if "-Wreturn-type" in said and not asked:  # Optimised, a function that lacks its `return` crashes.
            self._run_compiler(["-O0", *flags])
        for warning in compiler_messages(said, self._source):
            self._warn(warning)
        return output.read_bytes()

    def _run_compiler(self, flags: Sequence[str | Path]) -> str:
        command = [*self._compiler, *flags, *self._settings.compiler_flags]
        succeeded, said = toolchain.run_tool(command, self._folder)
        if not succeeded and would_nvcc_accept(said):
            succeeded, said = toolchain.run_tool([*command, "-fpermissive", "-w"], self._folder)
        if not succeeded:
            errors = [found for found in compiler_messages(said, self._source) if found.severity == "error"]
            raise CompileError(*errors or [Diagnostic(said[:2000].strip(), None, "host")])
        return said

    def _written(self, name: str, content: bytes) -> Path:
        (self._folder / name).write_bytes(content)
        return self._folder / name

    def _is_ours(self, file: str) -> bool:
        libraries = (
            toolchain.INCLUDE,
            self._folder,
            *(self._cccl / part for part in thrust.PARTS if self._cccl),
        )
        return file.startswith((*map(str, libraries), "<built-in>", "<command"))

    def _source(self, name: str) -> Source | None:
        """The user's file of this name, as the compiler calls it."""
        if name not in self._sources:
            if self._is_ours(name) or toolchain.is_system_header(name) or not os.path.isfile(name):
                return None
            self._sources[name] = source_of(name, Input(name).read().encode(errors="replace").decode())
        return self._sources[name]

    def _span_of(self, word: Word) -> Span | None:
        return span_on_line(self._source(word.file), word.line, word.value)
