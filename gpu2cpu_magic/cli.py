"""The `gpu2cpu` command. The program owns standard output, so our messages go to standard error."""

import argparse
import json
import shlex
import signal
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from .backends.forms import FORMS
from .commands import TOOLS
from .commands.usage import UsageError
from .diagnostics import Diagnostic, Reported
from .programs.parent.endings import CheckedLedger
from .programs.parent.running import WorkerProcess, ending, run_in_terminal, show
from .system import IS_MAC
from .version import __version__

if TYPE_CHECKING:
    from .passes.options import Options
    from .runtime.module import Module

# Each command imports the compiler itself. By then a worker is warming up on another core.


def _parser() -> argparse.ArgumentParser:
    description = "Run CUDA programs on the CPU, check them, and translate them."
    parser = argparse.ArgumentParser("gpu2cpu", description=description, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"gpu2cpu {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    add_command = partial(commands.add_parser, allow_abbrev=False)
    epilog = "The program's own arguments follow --."
    run = add_command("run", help="build a program and run it", epilog=epilog)
    check = add_command("check", help="run a program, and look for races and other mistakes", epilog=epilog)
    check.add_argument("--json", metavar="FILE", help="also write the findings to this file")
    for command in (run, check):
        command.add_argument("files", nargs="+", metavar="FILE", help=".cu, .cpp and .c files")
        command.add_argument(
            "--target", default="cpu", help="cpu (the default), gpu, auto for either, or numba"
        )
    passes = add_command("passes", help="show each kernel's IR after each compiler pass")
    passes.add_argument("file", metavar="FILE")
    passes.add_argument("--block", metavar="X,Y,Z", help="the block shape to compile for")
    emit = add_command("emit", help="translate a file's kernels, or make kernels from a .c file's loops")
    emit.add_argument("file", metavar="FILE")
    emit.add_argument("--to", choices=FORMS, required=True)
    for command in (run, check, passes, emit):
        add_repeatable = partial(command.add_argument, action="append", default=[])
        add_repeatable("-D", dest="defines", metavar="NAME[=VALUE]", help="define a macro")
        add_repeatable("-I", dest="folders", metavar="FOLDER", help="find headers here")
        if command is not emit:
            add_repeatable("--disable", metavar="PASS", help="leave out an optional pass")
    commands.add_parser("devices", help="list the targets that this computer has")
    commands.add_parser("nvcc", help="build a program, from nvcc's usual command line")
    commands.add_parser("toolkit", help='let make and CMake find our nvcc: eval "$(gpu2cpu toolkit)"')
    for tool in ("compute-sanitizer", "ncu", "nvidia-smi"):
        commands.add_parser(tool, help="stand in for NVIDIA's tool of this name")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So that temporary files go.
    try:
        return _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except UsageError as error:
        print(f"gpu2cpu: error: {error}", file=sys.stderr)
        return 2
    except Reported as error:
        for diagnostic in error.diagnostics:
            show(diagnostic)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _dispatch(words: list[str]) -> int:
    if words[:1] == ["nvcc"]:  # Its command line is nvcc's, which argparse cannot read.
        from .commands import nvcc

        return nvcc.main(words[1:])
    if words and words[0] in TOOLS:
        status: int = import_module(f".commands.{TOOLS[words[0]]}", __package__).main(words[0], words[1:])
        return status
    end = words.index("--") if "--" in words else len(words)
    flags, leftover = _parser().parse_known_args(words[:end])
    unknown_flags = [word for word in leftover if word.startswith("-")]
    if flags.command in ("run", "check") and not unknown_flags:  # Files that follow a flag are left over.
        command = _check if flags.command == "check" else _run
        return command(flags, flags.files + leftover, words[end + 1 :])
    if leftover:
        advice = f"see gpu2cpu {flags.command} --help"
        if flags.command == "run":
            advice = "the program's arguments follow --, and nvcc's flags go to `gpu2cpu nvcc -run`"
        raise UsageError(f"{flags.command} does not take {(unknown_flags or leftover)[0]}; {advice}")
    return {"passes": _passes, "emit": _emit, "devices": _devices, "toolkit": _toolkit}[flags.command](flags)


def _options(flags: argparse.Namespace) -> "Options":
    from .passes.options import Options
    from .passes.pipeline import optional_passes

    try:
        disabled = optional_passes(getattr(flags, "disable", ()))
    except ValueError as error:
        raise UsageError(error) from None
    if getattr(flags, "target", "") == "numba":
        from .runtime.numba_target import NumbaOptions

        return NumbaOptions(disabled=disabled)
    return Options(disabled=disabled, observer="check" if flags.command == "check" else "")


def _run(
    flags: argparse.Namespace, files: list[str], arguments: list[str], checks: CheckedLedger | None = None
) -> int:
    """Builds a program and runs it, under the checker if there is a ledger for its `checks`."""
    worker = WorkerProcess(is_relayed=False)
    from .programs.build.building import Input, Settings, builder

    inputs = [Input(name) for name in files]
    settings = Settings(flags.defines, flags.folders)
    words = [str(Path(files[0]).with_suffix("")), *arguments]
    if flags.target != "cpu":
        from .programs.parent.on_gpu import built_by_nvcc, target_of_program
        from .runtime.devices.targets import settled

        settle = settled if flags.target == "numba" else target_of_program
        try:
            target = settle(flags.target, "the checker" if checks else "")
        except ValueError as error:
            raise UsageError(error) from None
        if target not in ("cpu", "numba"):
            worker.close()
            with built_by_nvcc(inputs, settings, target) as native:
                return ending(*native.run(words, None))
    options = _options(flags) if flags.disable or checks or flags.target == "numba" else None
    with builder(settings, show, is_checked=checks is not None) as build:
        program = build.build(inputs)
    return run_in_terminal(worker, program, words, options, checks)


def _check(flags: argparse.Namespace, files: list[str], arguments: list[str]) -> int:
    if flags.json and Path(flags.json).suffix in (".cu", ".cpp", ".c", ".h", ".cuh"):
        advice = "name a file for the findings, such as found.json"
        raise UsageError(f"--json would overwrite {flags.json}; {advice}")
    ledger = CheckedLedger(show)
    try:
        status = _run(flags, files, arguments, ledger)
    except Reported as error:
        _save(error.diagnostics, flags.json)
        raise
    _save(ledger.findings, flags.json)
    return status


def _save(findings: Sequence[Diagnostic], path: str | None) -> None:
    try:
        if path:
            Path(path).write_text(json.dumps([finding.as_dict() for finding in findings], indent=2) + "\n")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _module(flags: argparse.Namespace) -> "Module":
    """Reads the file's kernels, for a command that prints them."""
    from .programs.build.building import Input, Settings, read_device_code
    from .runtime.module import Module

    options = _options(flags)
    unit = read_device_code(Input(flags.file), Settings(flags.defines, flags.folders))
    if not unit.kernel_names:
        raise UsageError(f"{flags.file} has no __global__ function")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # The output is long, and often goes to `head` or `less`.
    module = Module(unit, options)
    for warning in unit.warnings:
        print(warning, file=sys.stderr)
    return module


def _emit(flags: argparse.Namespace) -> int:
    if flags.file.endswith(".c"):
        return _emit_from_c(flags)
    print(_module(flags).source(flags.to), end="")
    return 0


def _emit_from_c(flags: argparse.Namespace) -> int:
    """Prints the kernels that are made from sequential C, with each loop's verdict on standard error."""
    from .display.offloaded.report import Report
    from .frontend.c99.sequential import load_sequential
    from .offloading.library import FORMS, Library
    from .programs.build.building import Input

    if flags.to not in FORMS:
        raise UsageError(f"sequential C can be translated to {' or '.join(FORMS)}, but not to {flags.to}")
    unit = load_sequential(Input(flags.file).read(), flags.file, flags.defines, flags.folders)
    if not unit.programs:
        raise UsageError(f"{flags.file} has no function to translate; `main` is left out")
    library = Library(unit, "auto", False, Report)
    for warning in unit.warnings:
        show(warning)
    for verdict in library._verdicts:
        print(f"{verdict.span}: note: {verdict!r}", file=sys.stderr)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    print(library.source(flags.to), end="")
    return 0


def _devices(_: argparse.Namespace) -> int:
    from .runtime.devices.targets import listed

    for target, name in listed().items():
        print(f"{target:10}{name}")
    return 0


def _passes(flags: argparse.Namespace) -> int:
    from .display.explorer.steps import Passes
    from .runtime.module import kernels_of

    module = _module(flags)
    for name in list(kernels_of(module)):
        try:
            passes = Passes(module[name], flags.block and tuple(map(int, flags.block.split(","))))
        except ValueError as error:
            raise UsageError(f"--block {flags.block} does not suit {name}: {error}") from None
        print(passes.text(sys.maxsize), end="\n\n")
    return 0


def _toolkit(_: argparse.Namespace) -> int:
    """Builds the toolkit's folder, and prints the shell's commands that lead to it."""
    from .programs.build import toolkit

    toolkit.prepare()
    if not IS_MAC:
        toolkit.complete()
    for name, value in toolkit.variables().items():
        print(f"export {name}={shlex.quote(value)}")
    return 0
