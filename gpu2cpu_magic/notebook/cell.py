"""What running a `%%cuda2cpu` cell does."""

import sys
import warnings
from argparse import Namespace

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

from .. import frontend
from ..diagnostics import KernelWarning
from ..passes.pipeline import Options, optional_passes
from ..runtime.kernel import Kernel
from ..runtime.module import Module, check_target
from ..runtime.shapes import block_shape
from .viewer import folded_viewer, open_viewer
from .wording import device_name

MOST_NAMES_IN_SUMMARY = 8


def run_cell(shell: InteractiveShell, flags: Namespace, cell: str, named_cells: dict[str, str]) -> None:
    """All that can fail comes before anything is defined, so a failed cell changes nothing."""
    options = _options(flags)
    text = "\n" + cell  # The magic is line 1.
    headers = {name: each for name, each in named_cells.items() if name != flags.name}
    unit = frontend.load(text, defines=flags.defines, include_dirs=flags.folders, headers=headers)
    module = Module(unit, options)
    kernels = [module[name] for name in unit.kernel_names]
    _check_against_kernels(flags, kernels)
    for each in unit.warnings:
        warnings.warn(str(each), KernelWarning, stacklevel=1)
    viewer = None
    if kernels and (flags.passes or not flags.quiet):
        viewer = (open_viewer if flags.passes else folded_viewer)(shell, kernels, flags.block)

    shell.push({each.name: each for each in kernels})
    if flags.name:
        shell.push({flags.name: module})
        named_cells[flags.name] = text

    for note in _notes(flags, unit):
        print(f"note: {note}", file=sys.stderr, flush=True)
    if not flags.quiet:
        print(_summary(unit.kernel_names, flags.name))
    if viewer:
        viewer.show()


def _options(flags: Namespace) -> Options:
    try:
        check_target(flags.target)
        return Options(disabled=optional_passes(flags.disable))
    except ValueError as error:
        raise UsageError(str(error)) from None


def _check_against_kernels(flags: Namespace, kernels: list[Kernel]) -> None:
    for kernel in kernels:
        if kernel.name == flags.name:
            raise UsageError(f"--name {flags.name} would hide the kernel of that name; choose another")
        if flags.block:
            try:
                block_shape(flags.block, kernel._program)
            except ValueError as error:
                raise UsageError(f"--block does not suit {kernel.name}: {error}") from None


def _notes(flags: Namespace, unit: frontend.Unit) -> list[str]:
    launch = f"{unit.kernel_names[0] if unit.kernel_names else 'kernel'}[grid, block](...)"
    notes = []
    if unit.has_main:
        notes.append("`main` was not run: host programs are not supported.")
        notes[-1] += f" The kernels are defined; launch them from Python: {launch}" * bool(unit.kernel_names)
    if flags.bench:
        notes.append(
            f"this cell launches nothing for --bench to time; in a new cell, run %cuda_bench {launch}"
        )
    return notes


def _summary(names: list[str], module_name: str | None) -> str:
    listed = ", ".join(names[:MOST_NAMES_IN_SUMMARY])
    if len(names) > MOST_NAMES_IN_SUMMARY:
        listed += f" and {len(names) - MOST_NAMES_IN_SUMMARY} more"
    what = f"{listed}: ready" if names else "No __global__ function to launch"
    return f"{what} on the {device_name()}" + f"; the module is `{module_name}`" * bool(module_name)
