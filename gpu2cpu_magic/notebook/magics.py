"""The magics, and loading them into a shell."""

from __future__ import annotations

import inspect
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class, needs_local_scope, no_var_expand

from ..interrupts import interrupts_deferred
from ..programs.defaults import importable_as_nvcc4jupyter
from .flags import flags_help, read_flags
from .messages import plain_warnings, short_tracebacks
from .nvcc4jupyter import NvccMagics
from .session import Session
from .showing import DisplayResults, show_progress_in_cells

if TYPE_CHECKING:
    from ..display.profile.report import Profile
    from ..display.speedups.table import Speedups


def python_magic(method: Any) -> Any:
    """Makes a line magic whose line is Python: it sees local variables, and its braces are left alone."""
    return line_magic(no_var_expand(needs_local_scope(method)))


@magics_class
class Gpu2CpuMagics(Magics):
    """Our own magics. Each docstring is the help that `?` shows. Closing `hooks` undoes `load`."""

    shell: InteractiveShell

    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        self.session = Session(shell)
        self.hooks = ExitStack()
        shell.ast_transformers.append(DisplayResults(shell))  # It stays for as long as the magics do.

    @cell_magic
    def cuda2cpu(self, line: str, cell: str) -> None:
        """Compile the cell's CUDA, for the CPU unless --target says otherwise.

        A cell with `main` runs as a program. Any other defines its kernels as Python variables.
        Launch one from a later cell, and NumPy arrays change in place:

            saxpy[blocks, 256](n, 2.0, x, y)
        """
        with interrupts_deferred():
            from .cell import run_cell

        run_cell(self.session, read_flags(line), cell)

    cuda2cpu.__doc__ = f"{inspect.getdoc(cuda2cpu)}\n\n{flags_help()}"

    @cell_magic
    def c2gpu(self, line: str, cell: str) -> None:
        """Read the cell's sequential C, and run its independent loops as kernels.

        Each loop gets a verdict, and each function becomes a Python variable that takes NumPy arrays:

            saxpy(n, 2.0, x, y)
            saxpy.report        # That call's tasks, timings and transfers.
        """
        with interrupts_deferred():
            from .c_cell import run_c_cell

        run_c_cell(self.session, read_flags(line, "%%c2gpu"), cell)

    c2gpu.__doc__ = f"{inspect.getdoc(c2gpu)}\n\n{flags_help('%%c2gpu')}"

    @cell_magic
    def ode2gpu(self, line: str, cell: str) -> None:
        """Read a model of differential equations, and bind it to a name.

            %%ode2gpu model
            k ~ uniform(0.1, 0.3)
            A(0) = 1
            dA/dt = -k*A

        Then run `model.simulate(100_000, t_end=10, dt=0.01)`, or `model.transitions` likewise.
        """
        with interrupts_deferred():
            from .ode_cell import run_model_cell

        run_model_cell(self.shell, read_flags(line, "%%ode2gpu"), cell)

    ode2gpu.__doc__ = f"{inspect.getdoc(ode2gpu)}\n\n{flags_help('%%ode2gpu')}"

    @python_magic
    def cuda_passes(self, line: str, local_ns: dict[str, Any]) -> None:
        """Show a kernel's IR after each compiler pass, for the block shape of its latest launch.

            %cuda_passes saxpy
            %cuda_passes saxpy --at vectorise

        --at PASS  open at that pass, or at assembly, PTX, numba, openmp, opencl or cuda
        """
        from .explorer.output import show_explorer
        from .expressions import read_kernels_and_pass

        kernels, start = read_kernels_and_pass(line, self.shell.user_ns | local_ns)
        show_explorer(self.shell, kernels, None, is_open=True, start=start)

    @python_magic
    def cuda_bench(self, line: str, local_ns: dict[str, Any]) -> Speedups:
        """Plot how much faster a launch is than plain loops on one core. Its arrays are left as they were.

            %cuda_bench saxpy[blocks, 256](n, 2.0, x, y)
            %cuda_bench saxpy[blocks, 256](n, 2.0, x, y) --vs 2 * x + y
            %cuda_bench saxpy[n // size, size](n, 2.0, x, y) --sweep size=32, 128, 512

        --vs EXPRESSION      add a bar for Python, or for another launch; repeat it for several
        --passes             add the compiler's passes one at a time
        --targets            add Numba and every OpenCL device; a GPU is timed whenever there is one
        --sweep NAME=VALUES  time the line for each value of a variable

        A result that differs from the launch's is flagged. For the numbers, write
        `speedups = %cuda_bench ...` and see `speedups.rows`.
        """
        from .expressions import run_benchmark

        return run_benchmark(line, self.shell.user_ns | local_ns)

    @python_magic
    def cuda_profile(self, line: str, local_ns: dict[str, Any]) -> Profile:
        """Show how a launch would use a GPU: sectors, bank conflicts, active lanes and divergence, by line.

            %cuda_profile transpose[grid, block](n, a, b)
            %cuda_profile transpose[grid, block](n, a, b) --vs tiled[grid, block](n, a, b)

        --vs LAUNCH  compare it with another launch; repeat it for several

        The counts are modelled from a run on copies of the arrays. They are not timings. For the numbers,
        write `counts = %cuda_profile ...` and see `counts.accesses` and `counts.lines`.
        """
        from .expressions import run_profile

        return run_profile(line, self.shell.user_ns | local_ns)


def load(shell: InteractiveShell) -> None:
    """Registers the magics and the hooks. A second load keeps the cells that were named before it."""
    magics = _registered(shell) or Gpu2CpuMagics(shell)
    shell.register_magics(magics, NvccMagics(magics.session))
    magics.hooks.close()
    magics.hooks.callback(magics.session.close)
    magics.hooks.enter_context(short_tracebacks(shell))
    magics.hooks.enter_context(plain_warnings(shell))
    magics.hooks.enter_context(importable_as_nvcc4jupyter())
    show_progress_in_cells()


def unload(shell: InteractiveShell) -> None:
    """Removes the hooks and ends any worker. The magics stay, as IPython cannot unregister one."""
    if magics := _registered(shell):
        magics.hooks.close()


def _registered(shell: Any) -> Gpu2CpuMagics | None:
    return shell.magics_manager.registry.get(Gpu2CpuMagics.__name__)
