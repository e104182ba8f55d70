"""Run real CUDA on a CPU, and watch the compiler work.

In a notebook, `%load_ext gpu2cpu_magic` adds these. Put `?` after one for its flags.

    %%cuda2cpu     compiles the cell: its kernels become variables, or its `main` runs
    %cuda_passes   shows a kernel after each pass of the compiler
    %cuda_bench    plots a launch's speedups
    %cuda_profile  shows how a launch would use a GPU's memory and warps
    %%c2gpu        takes sequential C, and runs its independent loops as kernels
    %%ode2gpu      takes differential equations, and integrates ensembles of them with generated CUDA

In a script:

    module = gpu2cpu_magic.compile("__global__ void twice(float *x) { x[threadIdx.x] *= 2; }")
    x = numpy.ones(32, numpy.float32)
    module.twice[1, 32](x)  # One block of 32 threads. `x` changes in place.

In a terminal, `gpu2cpu run main.cu` runs a whole program, and `gpu2cpu check main.cu` looks for its races
and other mistakes.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

if sys.platform == "win32":  # Before our own imports, which need POSIX's processes and signals.
    _ADVICE = (
        "gpu2cpu-magic needs Linux or macOS. On Windows, use WSL: run `wsl --install` in PowerShell, "
        "and then install Python, g++ and this package inside it."
    )
    # While `python -m` imports a package, the command's name is "-m".
    raise SystemExit(_ADVICE) if Path(sys.argv[0]).stem in ("gpu2cpu", "-m") else ImportError(_ADVICE)

from .diagnostics import CompileError, KernelError, KernelWarning
from .forks import compiling
from .ir.heap import DEFAULT_HEAP_LIMIT
from .programs.defaults import Profiler, set_defaults
from .runtime import cores  # noqa: F401  It notes which process we are in, to recognise a fork.
from .version import __version__ as __version__

if "ipykernel" in sys.modules:  # A notebook shows progress even if it never loads the extension.
    from .notebook.showing import show_progress_in_cells as _show_progress_in_cells

    _show_progress_in_cells()

if TYPE_CHECKING:
    from os import PathLike

    from .display.profile.report import Profile
    from .display.speedups.table import Speedups
    from .ensembles.model import Model
    from .offloading.library import Library
    from .runtime.kernel import Launch
    from .runtime.module import Module
    from .runtime.textures import Texture

__all__ = [
    "CompileError",
    "KernelError",
    "KernelWarning",
    "Profiler",
    "benchmark",
    "compile",
    "devices",
    "ode",
    "offload",
    "on",
    "profile",
    "reset_heap",
    "set_defaults",
    "surface",
    "texture",
]

# Each function imports what it needs, so that `%load_ext` is quick.


def compile(
    source: str, target: str = "cpu", check: bool = False, disable: str | Iterable[str] = ()
) -> Module:
    """Read CUDA source. Each kernel gets its machine code when it is first launched with a block shape.

    `target` is "cpu", "gpu", "opencl", one of `devices()`, or "auto" for a GPU if there is one. With "numba",
    Numba compiles each kernel's translation, which runs on the CPU too.
    With `check`, every launch looks for races, unwritten memory and other mistakes that a CPU would hide.
    `disable` names optional passes to leave out.
    """
    _check_arguments(source, "CUDA", check)
    with compiling:  # The imports too are most of a first compile.
        from .frontend import load
        from .observers.checker.kernels import module_of
        from .passes.options import Options
        from .passes.pipeline import optional_passes
        from .runtime.devices.targets import settled

        target = settled(target, "the checker" if check else "")
        options = Options(disabled=optional_passes(disable), observer="check" if check else "")
        unit = load(source, "<source>")
        module = module_of(unit, options, target)
    for warning in unit.warnings:
        warnings.warn(str(warning), KernelWarning, stacklevel=2)
    return module


def ode(model: str | PathLike[str], changes: str = "") -> Model:
    """Read a model of differential equations: its text, or the path of a file of such text or of SBML.

        model = ode('''
            k ~ uniform(0.1, 0.3)
            A(0) = 1
            dA/dt = -k*A
        ''')
        run = model.simulate(100_000, t_end=10, dt=0.01)

    Each line of `changes` replaces what the model says of its name. That is how SBML gets its distributions.
    """
    from .ensembles.model import Model
    from .ensembles.reading.sources import read_system, source_from
    from .frontend.text.tokens import source_of

    if not isinstance(changes, str):
        raise TypeError(f'changes must be lines such as "k ~ uniform(1, 2)", not {type(changes).__name__}')
    return Model(read_system(source_from(model), source_of("<changes>", changes)))


def reset_heap(size: int = DEFAULT_HEAP_LIMIT) -> None:
    """Free all that kernels have got from `malloc` and `new`, and give the device heap `size` bytes.

    This stands for CUDA's `cudaLimitMallocHeapSize`, in launches from Python on the CPU.
    """
    from .runtime.heap import replace_process_heap

    if isinstance(size, bool) or not isinstance(size, Integral):
        raise TypeError(f"size must be a whole number of bytes, not {type(size).__name__}")
    if size < 0:
        raise ValueError(f"size must be 0 or more, not {size}")
    replace_process_heap(int(size))


def texture(
    array: Any,
    address: str | Sequence[str] = "clamp",
    filter: str = "point",
    *,
    normalized_coords: bool = False,
    normalized_float: bool = False,
    border: float | Sequence[float] = 0,
    channels: int = 1,
) -> Texture:
    """A texture of a NumPy array, for a kernel's `cudaTextureObject_t`. It shares the array's memory.

        module.rotate[grid, block](texture(image, "border", "linear"), out)

    The array's last axis is x, unless there are 2 or 4 `channels`: that axis then holds those. Layers, and a
    cubemap's faces, lie along the first axis.

    `address` is "clamp", "border", "wrap" or "mirror", or one of those for each of x, y and z. The last two
    need `normalized_coords`, which run from 0 to 1. `filter` is "point" or "linear". `normalized_float` reads
    integers of 8 or 16 bits as floats from 0 to 1, or from -1 to 1.
    """
    from .runtime.textures import new_texture

    return new_texture(array, address, filter, normalized_coords, normalized_float, border, channels)


def surface(array: Any, *, channels: int = 1) -> Texture:
    """A surface of a NumPy array, for a kernel's `cudaSurfaceObject_t`. Its axes are as a texture's."""
    from .runtime.textures import new_surface

    return new_surface(array, channels)


def devices() -> dict[str, str]:
    """Each target that this computer has, such as "cpu" or "opencl:0", with the name of its device."""
    from .runtime.devices.targets import listed

    return listed()


def benchmark(
    launch: Launch | Callable[[Any], Any],
    /,
    *arguments: Any,
    vs: Any = None,
    passes: bool = False,
    targets: bool = False,
    sweep: Mapping[str, Iterable[Any]] | None = None,
) -> Speedups:
    """Time `launch(*arguments)` against the same kernel as plain loops on one core.

        benchmark(module.saxpy[blocks, 256], n, 2.0, x, y)

    The result prints as a table, and a notebook displays it as a plot. The launch's arrays are left as they
    were, but not any others that a rival in Python changes.

    `vs` adds a rival, a list of them, or a dict of them by label. Their results are compared with the
    launch's. A rival is one of:

        other[grid, block]                 another kernel, on the same arguments
        (other[grid, block], *arguments)   another kernel, on its own
        lambda n, a, x, y: a * x + y       Python, which takes the same arguments or none

    `passes=True` adds the compiler's passes one at a time. `targets=True` adds Numba and every OpenCL
    device. A GPU is timed whenever there is one, and so is the kernel's own target.

    With `sweep`, the first argument is a function that gives a launch, or a list of them, for each value:

        benchmark(lambda size: (saxpy[n // size, size], n, 2.0, x, y), sweep={"size": [32, 128, 512]})
    """
    from .display.arguments import read_launch, read_sweep
    from .display.measuring import speedups_of, sweep_over

    if sweep is None:
        return speedups_of(read_launch("benchmark", launch, arguments, vs, targets), passes)
    return sweep_over(*read_sweep(launch, arguments, vs, sweep, targets), passes)


def profile(launch: Launch, /, *arguments: Any, vs: Any = None) -> Profile:
    """Count how `launch(*arguments)` would use a GPU: sectors, bank conflicts, active lanes and divergence.

        profile(module.transpose[grid, block], n, a, b)

    The counts are modelled from the addresses of a run on copies of the arrays. They are not timings. The
    result prints as annotated source, and a notebook adds pictures.

    `vs` adds other launches to compare it with, in the forms that `benchmark` takes.
    """
    from .display.arguments import read_launch
    from .display.measuring import profile_of

    return profile_of(read_launch("profile", launch, arguments, vs, targets=False))


def offload(source: str, target: str = "auto", check: bool = False) -> Library:
    """Read sequential C. Its functions take NumPy arrays, and run their independent loops as kernels.

        lib = offload("void twice(int n, float *x) { for (int i = 0; i < n; i++) x[i] *= 2; }")
        lib.twice(len(x), x)
        lib.loops            # Each loop's verdict.
        lib.twice.report     # The latest call's tasks, timings and transfers.
        lib.source("cuda")

    With the target "auto", the first call of each size tries the devices and several block shapes, and later
    calls use the best. The other targets are "sequential", "cpu", "gpu", "opencl" and those of `devices()`.
    With `check`, a `forall` whose iterations are not independent is reported as a race.
    """
    from .display.offloaded.report import Report
    from .frontend.c99.sequential import load_sequential
    from .offloading.library import Library

    _check_arguments(source, "C", check)
    unit = load_sequential(source, "<source>")
    library = Library(unit, target, check, Report)
    for warning in unit.warnings:
        warnings.warn(str(warning), KernelWarning, stacklevel=2)
    return library


def on(target: str, keep: Iterable[Any] = ()) -> AbstractContextManager[None]:
    """Inside this `with` block, offloaded functions run on `target`, whatever their own is.

        with on("opencl", keep=[a, b]):
            for _ in range(100):
                lib.step(n, a, b)

    The arrays in `keep` stay on the device from call to call, and come back when the block ends. Until then
    they are read-only to Python, which may see their old content.
    """
    from .offloading.running import keeping

    return keeping.on(target, keep)


def _check_arguments(source: str, language: str, check: bool) -> None:
    if not isinstance(source, str):
        advice = "for a file, use path.read_text()"
        raise TypeError(f"source must be {language} text, not {type(source).__name__}; {advice}")
    if check not in (True, False):
        raise TypeError(f"check must be True or False, not {check!r}")


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext gpu2cpu_magic` calls."""
    from .notebook.magics import load

    load(shell)


def unload_ipython_extension(shell: Any) -> None:
    """What `%unload_ext gpu2cpu_magic` calls."""
    from .notebook.magics import unload

    unload(shell)
