"""Run real CUDA on a CPU, and watch the compiler work."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from .diagnostics import CompileError, KernelError, KernelWarning
from .notebook.defaults import Profiler, set_defaults
from .runtime import cores  # noqa: F401  It notes which process we are in, to recognise a fork.

if TYPE_CHECKING:
    from .notebook.speedups import Speedups
    from .runtime.kernel import Launch
    from .runtime.module import Module

__version__ = "0.1.0"
__all__ = ["CompileError", "KernelError", "KernelWarning", "Profiler", "benchmark", "compile", "set_defaults"]

# Each function imports what it needs, so that `%load_ext` is quick.


def compile(source: str, target: str = "cpu", *, disable: str | Iterable[str] = ()) -> Module:
    """Read CUDA source. Each kernel gets its machine code when it is first launched with a block shape.

    `disable` names optional passes to leave out.
    """
    from .frontend import load
    from .passes.pipeline import Options, optional_passes
    from .runtime.module import Module, check_target

    if not isinstance(source, str):
        raise TypeError(
            f"source must be CUDA text, not {type(source).__name__}; for a file, use path.read_text()"
        )
    check_target(target)
    options, unit = Options(disabled=optional_passes(disable)), load(source, "<source>")
    module = Module(unit, options)
    for each in unit.warnings:
        warnings.warn(str(each), KernelWarning, stacklevel=2)
    return module


def benchmark(launch: Launch, /, *arguments: Any) -> Speedups:
    """Time `launch(*arguments)` against the same kernel as plain loops on one core.

        benchmark(module.saxpy[blocks, 256], n, 2.0, x, y)

    The result prints as a table, and a notebook displays it as a plot. The arrays are left as they were.
    """
    from .notebook.speedups import compare
    from .runtime.kernel import Launch

    if not isinstance(launch, Launch):
        raise TypeError(
            f"launch must be a kernel with its shape, not {type(launch).__name__}; "
            "write benchmark(kernel[grid, block], *arguments)"
        )
    return compare(launch, arguments)


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext gpu2cpu_magic` calls."""
    from .notebook.magics import load

    load(shell)


def unload_ipython_extension(shell: Any) -> None:
    from .notebook.magics import unload

    unload(shell)
