"""nvcc4jupyter's two public names. This file is imported with the package, so it stays light."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from importlib.util import find_spec
from types import ModuleType


class Profiler(Enum):
    """The profiler that `%%cuda -p` asks for: Nsight Compute or Nsight Systems."""

    NCU = "ncu"
    NSYS = "nsys"


DEFAULTS = {"profiler": Profiler.NCU.value, "compiler_args": "", "profiler_args": ""}


def set_defaults(
    profiler: Profiler | None = None, compiler_args: str | None = None, profiler_args: str | None = None
) -> None:
    """Set what `-l`, `-c` and `-a` are in a `%%cuda` or `%cuda_group_run` that does not give them.

    One that is None stays as it was.
    """
    if profiler is not None and profiler not in (*Profiler, *(choice.value for choice in Profiler)):
        raise ValueError(f"profiler must be Profiler.NCU or Profiler.NSYS, not {profiler!r}")
    given = {"compiler_args": compiler_args, "profiler_args": profiler_args}
    for name, value in given.items():
        if value is not None and not isinstance(value, str):
            raise TypeError(f"{name} must be one string, not {type(value).__name__}")
    given["profiler"] = None if profiler is None else Profiler(profiler).value
    DEFAULTS.update({name: value for name, value in given.items() if value is not None})


def current_defaults() -> dict[str, str]:
    """The defaults, with the flags that a notebook may have given to the real nvcc4jupyter's function."""
    theirs = getattr(sys.modules.get("nvcc4jupyter.parsers"), "_default_compiler_args", "")
    return DEFAULTS | {"compiler_args": DEFAULTS["compiler_args"] or theirs}


@contextmanager
def importable_as_nvcc4jupyter() -> Iterator[None]:
    """Makes `from nvcc4jupyter import set_defaults` work, but never hides the real package."""
    name = "nvcc4jupyter"
    if name in sys.modules or find_spec(name):
        yield
        return
    sys.modules[name] = stand_in = ModuleType(name, "gpu2cpu_magic's stand-in")
    vars(stand_in).update(Profiler=Profiler, set_defaults=set_defaults)
    try:
        yield
    finally:
        sys.modules.pop(name, None)
