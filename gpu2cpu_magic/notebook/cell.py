"""What running a cell of CUDA does.

A cell with `main` is a program, which is built and run. Any other cell defines its kernels and its
`extern "C"` host functions as Python variables.
"""

from argparse import Namespace
from collections.abc import Sequence

from IPython.core.error import UsageError

from ..diagnostics import CompileError
from ..frontend import Unit
from ..frontend.skimming.kernel_names import KernelName
from ..frontend.text.tokens import tokenise
from ..observers.checker.kernels import module_of
from ..passes.options import Options
from ..passes.pipeline import optional_passes
from ..programs.build.building import Input, Settings, read_device_code
from ..programs.build.toolchain import NoCompiler
from ..programs.parent.exports import HostFunction, callable_exports, host_functions
from ..programs.parent.on_gpu import target_of_program
from ..runtime.devices.targets import name_of, settled
from ..runtime.kernel import Kernel
from ..runtime.module import Module, kernels_of
from ..runtime.numba_target import NUMBA, NumbaOptions
from ..runtime.shapes import block_shape
from ..wording import listed
from .explorer.output import show_explorer
from .program import build, run_on_gpu, run_program
from .session import Session
from .showing import note, show_translation, warn

NO_KERNEL = "No `main` to run, and no __global__ function to launch"


def run_cell(session: Session, flags: Namespace, cell: str) -> None:
    text = "\n" + cell  # The magic is line 1.
    headers = {name: header for name, header in session.named_cells.items() if name != flags.name}
    run_files(session, flags, [Input("<cell>", text)], Settings(flags.defines, flags.folders, headers))
    if flags.name:
        session.named_cells[flags.name] = text


def run_files(
    session: Session, flags: Namespace, files: Sequence[Input], settings: Settings, is_timed: bool = False
) -> None:
    """Runs a cell, or a group of nvcc4jupyter's files, which is always a program.

    All that can fail comes before anything is defined, so a failed cell changes nothing.
    """
    shell = session.shell
    is_group = files[0].name != "<cell>"
    unit = read_device_code(files[0], settings, is_in_program=is_group or None)
    is_program = is_group or unit.has_main
    options, target = _options_and_target(flags, is_program)
    is_on_cpu = target in ("cpu", NUMBA)
    if not is_program:
        modules = [module_of(unit, options, target)]
        for warning in unit.take_warnings():
            warn(warning)
    elif is_on_cpu:
        session.warm_up()
        built = build(files, unit, settings, options, needs_main=True)
        modules = list(built.modules.values())
    else:
        modules = _modules_if_readable(unit, options, is_needed=bool(flags.name or flags.emit))
    kernels = [kernel for module in modules for kernel in kernels_of(module).values()]
    _check_against_kernels(flags, kernels)
    translations = [module.source(flags.emit) for module in modules if flags.emit]

    functions: list[HostFunction] = []
    if not is_program:
        functions = _host_functions(files, unit, settings, options, target)
    elif is_on_cpu:
        run_program(session, built, is_timed, flags.bench, flags.profile)
    else:
        run_on_gpu(files, settings, target, is_timed)

    # A program's kernels are defined only for %cuda_passes, so they hide none of the user's variables.
    taken = {name for name, value in shell.user_ns.items() if is_program and not isinstance(value, Kernel)}
    for kernel in reversed(kernels):  # So that a program's first instance of a template stands for it.
        name = KernelName.of(kernel.name)
        if name.word not in taken:
            owner = next(module for module in modules if kernel in kernels_of(module).values())
            shell.push({name.word: kernel if name.arguments else owner[name.stem]})
    shell.push({function.name: function for function in functions})
    if flags.name:
        shell.push({flags.name: modules[0]})

    if not is_program:
        _advise(flags, unit, kernels)
    for text in translations:
        show_translation(text, flags.emit)
    if not flags.quiet:
        names = [kernel.name for kernel in kernels if not kernel.program.obstacle]
        names += [function.name for function in functions] + [f"{name}<...>" for name in unit.template_names]
        print(_summary(flags, names, target, is_program))
    readable = [kernel for kernel in kernels if not kernel.obstacle]
    if readable and (flags.passes or not flags.quiet):
        show_explorer(shell, readable, flags.block, is_open=flags.passes)


def _summary(flags: Namespace, names: list[str], target: str, is_program: bool) -> str:
    outcome = f"{listed(names)}: ready" if names else NO_KERNEL
    parts = [f"{'The program ran' if is_program else outcome} on the {name_of(target)}"]
    if flags.check:
        parts.append("the checker found no error" if is_program else "every launch will be checked")
    if flags.name:
        parts.append(f"the module is `{flags.name}`")
    return "; ".join(parts)


def _options_and_target(flags: Namespace, is_program: bool) -> tuple[Options, str]:
    is_numba = flags.target == NUMBA
    # A program's launches are recorded, for --bench and --profile, as it runs on the CPU.
    on_cpu = ("check", "bench", "profile") if is_program and not is_numba else ("check",)
    needs_cpu = next((f"--{flag}" for flag in on_cpu if getattr(flags, flag)), "")
    settle = target_of_program if is_program and not is_numba else settled
    try:
        kind = NumbaOptions if is_numba else Options
        options = kind(disabled=optional_passes(flags.disable), observer="check" if flags.check else "")
        return options, settle(flags.target, needs_cpu)
    except ValueError as error:
        raise UsageError(str(error)) from None


def _modules_if_readable(unit: Unit, options: Options, is_needed: bool) -> list[Module]:
    """The module of a program that runs on a GPU, or none: nvcc may build what our front end cannot read."""
    try:
        return [Module(unit, options)]
    except CompileError:
        if is_needed:
            raise
        return []


def _advise(flags: Namespace, unit: Unit, kernels: list[Kernel]) -> None:
    """Says what cannot be launched, and what to do if the cell seems to have been meant as a program."""
    for kernel in kernels:
        if obstacle := kernel.program.obstacle:
            note(f"{kernel.name} cannot be launched: {obstacle.message}")
    if unit.template_names and not flags.name:
        note(f'to launch a template, give the cell --name m, and write m["{unit.template_names[0]}<...>"]')
    if not (unit.export_names or flags.name) and _has_launch(unit):
        note('this cell has no `main`; for Python to call a host function, write `extern "C"` before it')
    launch = f"{KernelName.of(kernels[0].name).stem if kernels else 'kernel'}[grid, block](...)"
    for flag in "bench", "profile":
        if getattr(flags, flag):
            advice = f"in a new cell, run %cuda_{flag} {launch}"
            note(f"this cell launches nothing for --{flag} to measure; {advice}")


def _check_against_kernels(flags: Namespace, kernels: list[Kernel]) -> None:
    for kernel in kernels:
        if KernelName.of(kernel.name).stem == flags.name:
            raise UsageError(f"--name {flags.name} would hide the kernel of that name; choose another")
        if flags.block:
            try:
                block_shape(flags.block, kernel.program)
            except ValueError as error:
                raise UsageError(f"--block does not suit {kernel.name}: {error}") from None


def _host_functions(
    files: Sequence[Input], unit: Unit, settings: Settings, options: Options, target: str
) -> list[HostFunction]:
    """Builds the cell's `extern "C"` functions for Python to call, or says why it cannot."""
    names = callable_exports(unit, note)
    if not names:
        return []
    if target not in ("cpu", NUMBA):
        note(f"`{names[0]}` is not defined: Python can call a host function only with --target cpu")
        return []
    try:
        built = build(files, unit, settings, options, needs_main=False)
    except NoCompiler as error:
        problem = error.diagnostics[0]
        note(f"`{names[0]}` is not defined: {problem.message}; {problem.notes[0]}")
        return []
    return host_functions(built.executable, unit, names, options)


def _has_launch(unit: Unit) -> bool:
    """Whether the source has `<<<` outside its comments and strings, of which only the start is looked at."""
    return "<<<" in "".join(token.value[:3] for token in tokenise(unit.source) if token.type != "space")
