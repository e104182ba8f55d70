"""Stands in for nvcc: compiles files to objects, or links a program, and with `-run` runs it."""

import os
import shlex
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..diagnostics import Diagnostic
from ..programs import executable
from ..programs.build import toolchain, toolkit
from ..programs.build.building import Input, ProgramBuilder, builder
from ..programs.build.nvcc_flags import Command, read_nvcc_flags
from ..programs.parent.running import WorkerProcess, run_in_terminal, show
from ..system import IS_MAC
from ..version import __version__
from .usage import UsageError

USAGE = """usage: gpu2cpu nvcc FILE... [-o PROGRAM] [-c] [-run] [nvcc's other flags]

Builds a program that runs on the CPU. Flags that only choose or tune a GPU's code are accepted."""
# Build systems look for the words after "for", and for the second line.
VERSION = f"""gpu2cpu {__version__}, standing in on the CPU for nvcc: NVIDIA (R) Cuda compiler driver
Cuda compilation tools, release {toolkit.RELEASE}, V{toolkit.RELEASE}.0"""
ANSWERS = {"h": USAGE, "V": VERSION, "arch-ls": "compute_80", "code-ls": "sm_80"}
NOT_LOADABLE = Diagnostic(
    "this library can be linked into a program, but `dlopen` and ctypes cannot load it",
    None,
    "link",
    "warning",
    ('Python can call the `extern "C"` functions of a %%cuda2cpu cell',),
)


def main(words: list[str]) -> int:
    try:
        command = read_nvcc_flags([word for word in words if word != toolkit.IN_TOOLKIT])
    except ValueError as error:
        raise UsageError(error) from None
    switches = command.switches
    if answers := [answer for switch, answer in ANSWERS.items() if switch in switches]:
        print(answers[0])
        return 0
    only_compiles = not switches.isdisjoint(("c", "dc", "dw"))
    may_precede_a_linker = toolkit.IN_TOOLKIT in words and (only_compiles or "lib" in switches)
    if (may_precede_a_linker or "v" in switches) and not IS_MAC:
        toolkit.complete()
        if "v" in switches:
            print(_description(), file=sys.stderr)
    if not command.files:
        raise UsageError("there is no file to build")

    files = [Input(name) for name in command.files]
    command.settings.is_relocatable = not switches.isdisjoint(("dc", "rdc"))
    warn = (lambda _: None) if "w" in switches else show
    program = None
    with builder(command.settings, warn) as build:
        if not switches.isdisjoint(("E", "M", "MM")):
            _print_text(command, build, files)
        elif only_compiles:
            _compile_each(command, build, files)
        elif "dlink" in switches:
            _write(_output(command, "a_dlink.o"), build.device_link(files))
        elif "lib" in switches:
            _write(_output(command, "a.a"), build.archive(files))
        elif "shared" in switches:
            _write(_output(command, "a.out"), build.shared_library(files), 0o777)
            warn(NOT_LOADABLE)
        else:
            program = _link(command, build, files)
    if not program or "run" not in switches:
        return 0
    arguments = [str(_output(command, "a.out")), *command.program_arguments]
    return run_in_terminal(WorkerProcess(is_relayed=False, warms_up=False), program, arguments)


def _description() -> str:
    """What `nvcc -v` says of its toolkit, its architecture and its link. CMake reads all three."""
    top = toolkit.folder()
    libraries = f'"-L{top}/lib64"'
    linker = [word for word in toolchain.compiler() if not word.startswith("-")][-1]  # It may follow ccache.
    lines = [
        f"TOP={top}",
        f"PATH={os.environ.get('PATH', '')}",
        f'INCLUDES="-I{top}/include"',
        f"LIBRARIES={libraries}",
        "gpu2cpu compiles for the CPU, as if with -arch compute_80",
        f"{shlex.quote(linker)} {libraries} -lcudadevrt -lcudart_static -lrt -lpthread -ldl",
    ]
    return "\n".join(f"#$ {line}" for line in lines)


def _print_text(command: Command, build: ProgramBuilder, files: list[Input]) -> None:
    """Gives the preprocessed files, or their rules for make."""
    if "E" in command.switches:
        text = "".join(map(build.expanded, files))
    else:
        text = "".join(_rule(command, build, file, _object_name(file)) for file in files)
    if name := command.dependency_file or command.output:
        _write(_output(command, name), os.fsencode(text))
    else:
        sys.stdout.buffer.write(os.fsencode(text))


def _compile_each(command: Command, build: ProgramBuilder, files: list[Input]) -> None:
    if command.output and len(files) > 1:
        raise UsageError("-o names one file, but -c makes one for each source")
    for file in filter(build.is_source, files):
        path = _output(command, _object_name(file))
        _write(path, build.object_file(file))
        _write_dependencies(command, build, [file], path)


def _link(command: Command, build: ProgramBuilder, files: list[Input]) -> executable.Executable:
    path = _output(command, "a.out")
    program = build.build(files)
    _writing(path, partial(executable.save, program, path))
    _write_dependencies(command, build, list(filter(build.is_source, files)), path)
    return program


# ---- Rules for make


def _write_dependencies(command: Command, build: ProgramBuilder, files: list[Input], target: Path) -> None:
    if files and not command.switches.isdisjoint(("MD", "MMD")):
        rules = "".join(_rule(command, build, file, str(target)) for file in files)
        _write(Path(command.dependency_file or target.with_suffix(".d")), os.fsencode(rules))


def _rule(command: Command, build: ProgramBuilder, file: Input, target: str) -> str:
    """The rule that makes the target depend on a source and on its headers."""
    has_system_headers = command.switches.isdisjoint(("MM", "MMD"))
    needed = list(map(_for_make, build.dependencies(file, has_system_headers)))
    rule = f"{command.dependency_target or _for_make(target)} : " + " \\\n    ".join(needed) + "\n"
    if "MP" in command.switches:
        rule += "".join(f"\n{header}:\n" for header in needed[1:])
    return rule


def _for_make(path: str) -> str:
    return path.replace("$", "$$").replace(" ", "\\ ").replace("#", "\\#")


# ---- Files


def _object_name(file: Input) -> str:
    return Path(file.name).stem + ".o"


def _output(command: Command, usual: str) -> Path:
    path = Path(command.output) if command.output else Path(command.output_folder, usual)
    if any(path.resolve() == Path(name).resolve() for name in command.files):
        raise UsageError("the output would overwrite one of the inputs")
    return path


def _write(path: Path, content: bytes, mode: int = 0o666) -> None:
    _writing(path, partial(executable.write_anew, path, content, mode))


def _writing(path: Path, write: Callable[[], None]) -> None:
    try:
        write()
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
