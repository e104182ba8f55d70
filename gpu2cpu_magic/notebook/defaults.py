"""nvcc4jupyter's two public names. This file is imported with the package, so it stays light."""

from enum import Enum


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
    if profiler is not None and profiler not in (*Profiler, *(each.value for each in Profiler)):
        raise ValueError(f"profiler must be Profiler.NCU or Profiler.NSYS, not {profiler!r}")
    given = {"compiler_args": compiler_args, "profiler_args": profiler_args}
    for name, value in given.items():
        if value is not None and not isinstance(value, str):
            raise TypeError(f"{name} must be one string, not {type(value).__name__}")
    given["profiler"] = None if profiler is None else Profiler(profiler).value
    DEFAULTS.update({name: value for name, value in given.items() if value is not None})
