"""The `gpu2cpu` command. The program owns standard output, so our messages go to standard error."""

import argparse
import json
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .backends.forms import FORMS
from .diagnostics import Diagnostic, Reported
from .programs.parent.endings import CheckedLedger
from .programs.parent.running import Worker, ending, run_in_terminal, show
from .version import __version__

if TYPE_CHECKING:
    from .passes.pipeline import Options
    from .runtime.module import Module

# Each command imports the compiler itself. By then a worker is warming up on another core.

NVCC_USAGE = """usage: gpu2cpu nvcc FILE... [-o PROGRAM] [-c] [-run] [nvcc's other flags]

Builds a program that runs on the CPU. Flags that only choose or tune a GPU's code are accepted."""


class UsageError(Exception):
    pass


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "gpu2cpu",
        description="Run CUDA programs on the CPU, check them, and translate them.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"gpu2cpu {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    epilog = "The program's own arguments follow --."
    run = commands.add_parser("run", help="build a program and run it", epilog=epilog)
    check = commands.add_parser(
        "check", help="run a program, and look for races and other mistakes", epilog=epilog
    )
    check.add_argument("--json", metavar="FILE", help="also write the findings to this file")
    for each in (run, check):
        each.add_argument("files", nargs="+", metavar="FILE", help=".cu, .cpp and .c files")
        each.add_argument("--target", default="cpu", help="cpu (the default), gpu, or auto for either")
    passes = commands.add_parser("passes", help="show each kernel's IR after each compiler pass")
    passes.add_argument("file", metavar="FILE")
    passes.add_argument("--block", metavar="X,Y,Z", help="the block shape to compile for")
    emit = commands.add_parser(
        "emit", help="translate a file's kernels, or make kernels from a .c file's loops"
    )
    emit.add_argument("file", metavar="FILE")
    emit.add_argument("--to", choices=FORMS, required=True)
    for flag, name, metavar, help, parsers in (
        ("-D", "defines", "NAME[=VALUE]", "define a macro", (run, check, passes, emit)),
        ("-I", "folders", "FOLDER", "find headers here", (run, check, passes, emit)),
        ("--disable", "disable", "PASS", "leave out an optional pass", (run, check, passes)),
    ):
        for each in parsers:
            each.allow_abbrev = False
            each.add_argument(flag, dest=name, metavar=metavar, help=help, action="append", default=[])
    commands.add_parser("devices", help="list the targets that this computer has")
    commands.add_parser("nvcc", help="build a program, from nvcc's usual command line")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So that temporary files go.
    try:
        if words[:1] == ["nvcc"]:
            return _nvcc(words[1:])
        end = words.index("--") if "--" in words else len(words)
        flags, more = _parser().parse_known_args(words[:end])
        if flags.command in ("run", "check") and not any(each.startswith("-") for each in more):
            return (_check if flags.command == "check" else _run)(flags, flags.files + more, words[end + 1 :])
        if more:
            word = next((each for each in more if each.startswith("-")), more[0])
            advice = f"see gpu2cpu {flags.command} --help"
            if flags.command == "run":
                advice = "the program's arguments follow --, and nvcc's flags go to `gpu2cpu nvcc -run`"
            raise UsageError(f"{flags.command} does not take {word}; {advice}")
        return {"passes": _passes, "emit": _emit, "devices": _devices}[flags.command](flags)
    except UsageError as error:
        print(f"gpu2cpu: error: {error}", file=sys.stderr)
        return 2
    except Reported as error:
        for each in error.diagnostics:
            show(each)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _options(flags: argparse.Namespace) -> "Options":
    from .passes.pipeline import Options, optional_passes

    try:
        return Options(
            disabled=optional_passes(flags.disable), observer="check" if flags.command == "check" else ""
        )
    except ValueError as error:
        raise UsageError(error) from None


def _run(
    flags: argparse.Namespace, files: list[str], arguments: list[str], checks: CheckedLedger | None = None
) -> int:
    worker = Worker(is_relayed=False)
    from .programs.build.building import Input, Settings, builder

    inputs, settings = [Input(each) for each in files], Settings(flags.defines, flags.folders)
    words = [str(Path(files[0]).with_suffix("")), *arguments]
    if flags.target != "cpu":
        from .programs.parent.on_gpu import built_by_nvcc, target_of_program

        try:
            target = target_of_program(flags.target, "the checker" * bool(checks))
        except ValueError as error:
            raise UsageError(error) from None
        if target != "cpu":
            worker.close()
            with built_by_nvcc(inputs, settings, target) as native:
                return ending(*native.run(words, None))
    options = _options(flags) if flags.disable or checks else None
    with builder(settings, show) as build:
        program = build.build(inputs)
    return run_in_terminal(worker, program, words, options, checks)


def _check(flags: argparse.Namespace, files: list[str], arguments: list[str]) -> int:
    if flags.json and Path(flags.json).suffix in (".cu", ".cpp", ".c", ".h", ".cuh"):
        raise UsageError(
            f"--json would overwrite {flags.json}; name a file for the findings, such as found.json"
        )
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
            Path(path).write_text(json.dumps([each.as_dict() for each in findings], indent=2) + "\n")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _module(flags: argparse.Namespace, options: "Options") -> "Module":
    from .programs.build.building import Input, Settings, read_device_code
    from .runtime.module import Module

    unit = read_device_code(Input(flags.file), Settings(flags.defines, flags.folders))
    if not unit.kernel_names:
        raise UsageError(f"{flags.file} has no __global__ function")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # The output is long, and often goes to `head` or `less`.
    module = Module(unit, options)
    for warning in unit.warnings:
        print(warning, file=sys.stderr)
    return module


def _emit(flags: argparse.Namespace) -> int:
    from .passes.pipeline import Options

    if flags.file.endswith(".c"):
        return _emit_from_c(flags)
    print(_module(flags, Options()).source(flags.to), end="")
    return 0


def _emit_from_c(flags: argparse.Namespace) -> int:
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
    for each in unit.warnings:
        show(each)
    for verdict in library._verdicts:
        print(f"{verdict._span}: note: {verdict!r}", file=sys.stderr)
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

    module = _module(flags, _options(flags))
    for name in module._unit.kernel_names:
        try:
            passes = Passes(module[name], flags.block and tuple(map(int, flags.block.split(","))))
        except ValueError as error:
            raise UsageError(f"--block {flags.block} does not suit {name}: {error}") from None
        print(passes.text(sys.maxsize), end="\n\n")
    return 0


def _nvcc(words: list[str]) -> int:
    from .programs import executable
    from .programs.build.building import Input, builder
    from .programs.build.nvcc_flags import read_nvcc_flags

    try:
        command = read_nvcc_flags(words)
    except ValueError as error:
        raise UsageError(error) from None
    switches, files = command.switches, [Input(each) for each in command.files]
    if switches & {"h", "V"}:
        print(
            NVCC_USAGE
            if "h" in switches
            else f"gpu2cpu {__version__}, standing in for nvcc release 13.0 on the CPU"
        )
        return 0
    if not files:
        raise UsageError("there is no file to build")
    links = switches.isdisjoint(("c", "dc", "dw"))
    if command.output and len(files) > 1 and not links:
        raise UsageError("-o names one file, but -c makes one for each source")
    outputs = ["a.out"] if links else [Path(each.name).stem + ".o" for each in files]
    paths = [Path(each) for each in ([command.output] if command.output else outputs)]
    if any(path.resolve() == Path(each.name).resolve() for path in paths for each in files):
        raise UsageError("the output would overwrite one of the inputs")

    with builder(command.settings, (lambda _: None) if "w" in switches else show) as build:
        built = [build.build(files)] if links else [build.compile(each) for each in files]
    for path, each in zip(paths, built, strict=True):
        try:
            if not isinstance(each, Path):
                executable.save(each, path)
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None
    if "run" in switches and isinstance(built[0], executable.Executable):
        return run_in_terminal(
            Worker(is_relayed=False), built[0], [str(paths[0]), *command.program_arguments]
        )
    return 0
